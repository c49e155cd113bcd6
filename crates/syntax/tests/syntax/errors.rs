//! The wording, place and fix of each error.

use std::fmt::Write;

use cgis_syntax::parse;
use expect_test::{Expect, expect};

use crate::{in_body, in_control};

/// Each case must give one error, shown between `«` and `»`; its fix must leave none.
fn check(frame: fn(&str) -> String, cases: &[&str], expect: Expect) {
    let start = frame("\0").find('\0').unwrap_or(0);
    let mut report = String::new();
    for case in cases {
        let text = frame(case);
        let broken = parse(&text);
        let [error] = broken.errors() else { panic!("{case}: {:#?}", broken.errors()) };
        let inner =
            |text: &str| text[start..text.len() - (broken.text().len() - start - case.len())].replace('\n', "⏎");
        let (before, after) = (&text[..error.range.start().into()], &text[error.range.end().into()..]);
        let marked = inner(&format!("{before}«{}»{after}", &text[error.range]));
        _ = writeln!(report, "{marked}\n    {:?}: {} ({})", error.kind, error.message, error.label);
        if let Some(help) = &error.help {
            _ = writeln!(report, "    help: {help}");
        }
        if let Some((range, replacement)) = &error.fix {
            let mended = broken.reparse(*range, replacement);
            assert_eq!(mended.errors(), [], "{}", mended.text());
            _ = writeln!(report, "    fix: {}", inner(mended.text()));
        }
    }
    expect.assert_eq(&report);
}

#[test]
fn foreign_expressions() {
    let cases = [
        "b = a&&c;",
        "b = a || c;",
        "b = (!a);",
        "x = 1.0f;",
        "x = 2f;",
        "u = 255u;",
        "x = max(a, b ? c : d) * 2;",
        "x = (float)i + 1;",
        "x = (int)(a + b);",
        "x = (unsigned int)a.b;",
        "n = 1L << 40;",
        "x = !a + 1;",
        "x = -a.b ** -2 * 3;",
        "x = min(a,b);",
        "x = i++;",
        "x = y = 0;",
        "if (a = b) x = 1;",
        "v = {1, 2};",
    ];
    check(
        in_body,
        &cases,
        expect![[r#"
            b = a«&&»c;
                Syntax: CGiS has no `&&` (not an operator)
                help: write `and`
                fix: b = a and c;
            b = a «||» c;
                Syntax: CGiS has no `||` (not an operator)
                help: write `or`
                fix: b = a or c;
            b = («!»a);
                Syntax: CGiS has no `!` (not an operator)
                help: write `not`
                fix: b = (not a);
            x = «1.0f»;
                Syntax: numbers have no suffixes (has the suffix `f`)
                help: write `1.0`: `1` is an `int`, `0x1` a `uint` and `1.0` a `float`
                fix: x = 1.0;
            x = «2f»;
                Syntax: numbers have no suffixes (has the suffix `f`)
                help: write `2.0`: `1` is an `int`, `0x1` a `uint` and `1.0` a `float`
                fix: x = 2.0;
            u = «255u»;
                Syntax: numbers have no suffixes (has the suffix `u`)
                help: write `0xFF`: `1` is an `int`, `0x1` a `uint` and `1.0` a `float`
                fix: u = 0xFF;
            x = «max»(a, b ? c : d) * 2;
                Syntax: `max` is an operator, not a function (not a function)
                help: write it between its operands: `(a max b)`
                fix: x = (a max (b ? c : d)) * 2;
            x = «(float)»i + 1;
                Syntax: CGiS has no casts (a cast)
                help: convert with `float(…)`
                fix: x = float(i) + 1;
            x = «(int)»(a + b);
                Syntax: CGiS has no casts (a cast)
                help: convert with `int(…)`, which rounds down; `int(trunc(…))` rounds towards zero, as a cast does
                fix: x = int(a + b);
            x = «(unsigned int)»a.b;
                Syntax: CGiS has no casts (a cast)
                help: convert with `uint(…)`
                fix: x = uint(a.b);
            n = «1L» << 40;
                Syntax: numbers have no suffixes (has the suffix `L`)
                help: write `long(1)`: `1` is an `int`, `0x1` a `uint` and `1.0` a `float`
                fix: n = long(1) << 40;
            x = «!»a + 1;
                Syntax: CGiS has no `!` (not an operator)
                help: write `not`
                fix: x = (not a) + 1;
            x = -a.b «**» -2 * 3;
                Syntax: CGiS has no `**` (not an operator)
                help: write `x * x`, or `pow(x, y)` with `import "std/math.cgish";`
                fix: x = -pow(a.b, -2) * 3;
            x = «min»(a,b);
                Syntax: `min` is an operator, not a function (not a function)
                help: write it between its operands: `(a min b)`
                fix: x = a min b;
            x = i«++»;
                Syntax: `++` gives no value (used as a value)
                help: make it a statement of its own
            x = y «=» 0;
                Syntax: an assignment is not a value (cannot stand in an expression)
                help: compare with `==`, or make each assignment a statement of its own
            if (a «=» b) x = 1;
                Syntax: an assignment is not a value (cannot stand in an expression)
                help: compare with `==`, or make each assignment a statement of its own
            v = «{»1, 2};
                Syntax: expected an expression, found `{` (expected an expression)
                help: vectors stand in `[…]`; `{…}` only initialises a struct, an array or a matrix where it is declared
        "#]],
    );
}

#[test]
fn foreign_statements() {
    let cases = [
        "return x + 1;",
        "return (a + b) / 2;",
        "float a[] = {1, 2};",
        "float[2] a;",
        "float a[2, 3];",
        "++i;",
        "for (;; --v.x) ;",
        "switch (k) { case 1: x = 1; break; }",
        "unsigned int u;",
        "static float x;",
        "const float x;",
        "long long n;",
        "unsigned long n;",
        "float *p;",
        "x = (double)i;",
        "elif (a) { x = 1; }",
        "\n#pragma unroll\n",
        "if (a) #hint(h) x = 1;",
    ];
    check(
        in_body,
        &cases,
        expect![[r#"
            «return» x + 1;
                Syntax: `return` takes no value (has a value)
                help: assign the value to an `out` parameter
            «return» (a + b) / 2;
                Syntax: `return` takes no value (has a value)
                help: assign the value to an `out` parameter
            float a[«]» = {1, 2};
                Syntax: expected a length, found `]` (expected a length)
                help: an array has a fixed length, as in `a[4]`; a stream is `a<N>`, or `a<_>`
            float«[»2] a;
                Syntax: an array's length stands after its name (a length)
                help: write it as in `float a[4]`
            float a[2«,» 3];
                Syntax: expected `]`, found `,` (expected `]`)
                help: give each length its own brackets, as in `a[3][5]`
            «++»i;
                Syntax: `++` stands after its variable (stands before it)
                help: write `i++`
                fix: i++;
            for (;; «--»v.x) ;
                Syntax: `--` stands after its variable (stands before it)
                help: write `v.x--`
                fix: for (;; v.x--) ;
            «switch» (k) { case 1: x = 1; break; }
                Syntax: CGiS has no `switch` (not a statement)
                help: write a chain of `if` and `else if`
            «unsigned» int u;
                Syntax: CGiS has no `unsigned` (not allowed here)
                help: write `uint`
                fix: uint u;
            «static» float x;
                Syntax: CGiS has no qualifier `static` (not allowed here)
                help: remove it
                fix: float x;
            const float x«;»
                Syntax: expected `=`, found `;` (expected `=`)
            «long» long n;
                Syntax: CGiS has no `long long` (not allowed here)
                help: a `long` has 64 bits
                fix: long n;
            «unsigned» long n;
                Syntax: CGiS has no `unsigned` (not allowed here)
                help: write `ulong`
                fix: ulong n;
            float «*»p;
                Syntax: CGiS has no pointers or references (not a name)
                help: a parameter can be a stream, as in `in float a<_>`, or be `out` or `inout`
            x = «(double)»i;
                Syntax: CGiS has no casts (a cast)
                help: convert with `double(…)`
                fix: x = double(i);
            «elif» (a) { x = 1; }
                Syntax: `elif` is not a keyword (taken for a call)
                help: only `if`, `else`, `for`, `while`, `do` and `forall` take a block
            ⏎«#pragma» unroll⏎
                Syntax: CGiS has no preprocessor (a directive)
                help: steer the compiler with `#HINT(…)`
            if (a) «#hint»(h) x = 1;
                Syntax: a hint starts with `#HINT` (not `#HINT`)
                fix: if (a) #HINT(h) x = 1;
        "#]],
    );
}

#[test]
fn foreign_items() {
    let cases = [
        "void f(in float x) {}",
        "float f(float x) { return x; }",
        "__global__ void k(in float a) {}",
        "f(in int i) {}",
        "#define N \\\n 4",
        "#include <math.h>",
        "enum Colour { RED, GREEN = 2 };",
        "struct S { int i; };",
        "typedef struct { int i; } S;",
        "template <typename T> f() {}",
        "template <T> procedure f() {}",
        "procedure f();",
        "procedure f(int i) {}",
        "procedure f(in float a[]) {}",
        "uniform float gain;",
        "intern float a = 1;",
        "intern float a<N>=1;",
    ];
    check(
        str::to_owned,
        &cases,
        expect![[r#"
            «void» f(in float x) {}
                Syntax: a procedure is declared with `procedure`, and has no result type (not CGiS)
                help: write `procedure name(in float x, out float y)`
                fix: procedure f(in float x) {}
            «float» f(float x) { return x; }
                Syntax: a procedure is declared with `procedure`, and has no result type (not CGiS)
                help: write `procedure name(in float x, out float result)`, which can be called as a value
            «__global__ void» k(in float a) {}
                Syntax: a procedure is declared with `procedure`, and has no result type (not CGiS)
                help: write `procedure name(in float x, out float y)`
                fix: procedure k(in float a) {}
            «f»(in int i) {}
                Syntax: expected `procedure`, found `f` (expected `procedure`)
                help: start with `procedure`
                fix: procedure f(in int i) {}
            «#define» N \⏎ 4
                Syntax: CGiS has no preprocessor (a directive)
                help: declare a constant, as in `const float PI = 3.14159;`, or a procedure
            «#include» <math.h>
                Syntax: CGiS has no preprocessor (a directive)
                help: write `import "file.cgish";`
            «enum» Colour { RED, GREEN = 2 };
                Syntax: CGiS has no `enum` (not a type)
                help: declare constants, as in `const int RED = 0, GREEN = 1;`
            struct «S» { int i; };
                Syntax: a struct's name stands after its fields (stands before them)
                help: write `struct { … } name;`
                fix: struct { int i; } S;
            «typedef» struct { int i; } S;
                Syntax: expected `struct`, found `typedef` (expected `struct`)
                help: `struct { … } name;` declares a type by itself
                fix: struct { int i; } S;
            template <«typename» T> f() {}
                Syntax: CGiS has no qualifier `typename` (not allowed here)
                help: remove it
                fix: template <T> f() {}
            template <T> «procedure» f() {}
                Syntax: expected the template's name, found `procedure` (expected the template's name)
                help: remove `procedure`
                fix: template <T> f() {}
            procedure f()«;»
                Syntax: expected `{`, found `;` (expected `{`)
                help: a procedure needs no prototype: it may be called before its declaration
            procedure f(«int» i) {}
                Syntax: this parameter has no flow (expected `in`, `out`, `inout` or `reduce`)
                help: write `in` before the type of a parameter that is only read
            procedure f(in float a[«]») {}
                Syntax: expected a length, found `]` (expected a length)
                help: an array has a fixed length, as in `a[4]`; a stream is `a<N>`, or `a<_>`
            «uniform» float gain;
                Syntax: expected `extern` or `intern`, found `uniform` (expected `extern` or `intern`)
                help: start with `extern in`, `extern out` or `extern inout` if the host touches it, else with `intern`
            intern float a «=» 1;
                Syntax: data takes no initial value (not allowed here)
                help: set it in a `//@ name = value` line, or declare a `const`
            intern float a<N«>=»1;
                Syntax: data takes no initial value (not allowed here)
                help: set it in a `//@ name = value` line, or declare a `const`
        "#]],
    );
}

#[test]
fn tokens() {
    let cases = [
        "x = 1 $ 2;",
        "x = 'a';",
        "x = a\u{a0}+ b;",
        "x = a − b;",
        "float größe;",
        "x = \u{fffd};",
        "x = 0xZ;",
        "float min;",
        "in = 1;",
        "x = sin;",
    ];
    check(
        in_body,
        &cases,
        expect![[r#"
        x = 1 «$» 2;
            Syntax: the character `$` has no meaning here (not CGiS)
            help: remove it
        x = «'»a';
            Syntax: the character `'` has no meaning here (not CGiS)
            help: paths stand in double quotes, and there are no character literals
        x = a« »+ b;
            Syntax: the character U+00A0 has no meaning here (not CGiS)
            help: write a plain space
            fix: x = a + b;
        x = a «−» b;
            Syntax: the character U+2212 has no meaning here (not CGiS)
            help: write the ASCII minus sign
            fix: x = a - b;
        float «größe»;
            Syntax: `größe` is not a valid name (not ASCII)
            help: names are made of ASCII letters, digits and `_`
        x = «�»;
            Syntax: this text is not UTF-8 (an invalid byte)
            help: save the file as UTF-8; only comments may hold other bytes
        x = «0xZ»;
            Syntax: `0xZ` is neither a number nor a name (not a number)
            help: numbers look like `42`, `0x2A`, `4.2` or `1e-3`, and names do not start with a digit
        float «min»;
            Syntax: `min` is reserved, so it cannot be a name (not a name)
            help: choose another name
        «in» = 1;
            Syntax: `in` is reserved, so it cannot be a name (not a name)
            help: choose another name
        x = «sin»;
            Syntax: expected an expression, found `sin` (expected an expression)
            help: `sin` is a built-in function: call it as `sin(…)`
    "#]],
    );
    check(
        str::to_owned,
        &["import \"a.cgish;", "procedure p() { /* x = 1; }"],
        expect![[r#"
        import «"a.cgish;»
            Syntax: this string never ends (it starts here)
            help: close it with `"` on the same line
        procedure p() { «/*» x = 1; }
            Syntax: this comment never ends (it starts here)
            help: close it with `*/`
    "#]],
    );
}

#[test]
fn statements() {
    let cases = [
        "x = 1\n y = 2;",
        "x = (1 + 2;",
        "x = 1);",
        "x = 2 *;",
        "x - 1;",
        "x = a ? b;",
        "else x = 1;",
        "break;",
        "if a > b { x = 1; }",
        "do x = 1; until (a);",
        "for (int i = 0, i < 3) ;",
        "float s<4>;",
        "show(S);",
        "intern float x;",
        "gather c l<1>;",
        "gather c: l<k>;",
        "lookup t: v<0>;",
        "writeback t -= v<i>;",
        "writeback t += v<i - 1>;",
    ];
    check(
        in_body,
        &cases,
        expect![[r#"
            x = 1«»⏎ y = 2;
                Syntax: missing `;` (expected `;` here)
                help: add `;`
                fix: x = 1;⏎ y = 2;
            x = (1 + 2«»;
                Syntax: missing `)` (expected `)` here)
                help: add `)`
                fix: x = (1 + 2);
            x = 1«)»;
                Syntax: a `)` too many (closes nothing)
                help: remove it
                fix: x = 1;
            x = 2 *«;»
                Syntax: expected an expression, found `;` (expected an expression)
            x «-» 1;
                Syntax: expected `=`, found `-` (expected `=`)
                help: an expression is not a statement: assign its value, or call a procedure
            x = a ? b«;»
                Syntax: expected `:`, found `;` (expected `:`)
            «else» x = 1;
                Syntax: this `else` follows no `if` (has no `if`)
                help: put braces around the statements between `if` and `else`, with no `;` after them
            «break»;
                Syntax: `break` stands outside any loop (not in a loop)
                help: remove it, or leave with `return;`
            if «a» > b { x = 1; }
                Syntax: expected `(`, found `a` (expected `(`)
            do x = 1; «until» (a);
                Syntax: expected `while`, found `until` (expected `while`)
            for (int i = 0, i «<» 3) ;
                Syntax: expected `;`, found `<` (expected `;`)
                help: a loop's header reads `for (int i = 0; i < n; i += 1)`
            float s«<»4>;
                Syntax: a variable cannot be a stream (a stream's size)
                help: declare an array, as in `a[4]`, or a stream in INTERFACE, with `intern`
            «show»(S);
                Syntax: `show` is a step, and cannot stand in a kernel (in a kernel)
                help: a kernel works on one position; move this to CONTROL, or to a procedure of `steps`
            «intern» float x;
                Syntax: expected a statement, found `intern` (expected a statement)
                help: declare the stream in INTERFACE, or among the steps of a procedure of steps
            gather c «l»<1>;
                Syntax: expected `:`, `clamp:`, `wrap:`, `mirror:` or `zero:`, found `l` (expected `:`, `clamp:`, `wrap:`, `mirror:` or `zero:`)
            gather c: l<«k»>;
                Syntax: expected a whole number, found `k` (expected a whole number)
                help: offsets are fixed; `S[i]` reads at a computed position
            lookup t: v<«0»>;
                Syntax: expected a variable that holds the position, found `0` (expected a variable that holds the position)
                help: an entry is `e<i>`, with names alone; `S[i + 1]` reads at any position
            writeback t «-=» v<i>;
                Syntax: expected `:`, `+=`, `min` or `max`, found `-=` (expected `:`, `+=`, `min` or `max`)
            writeback t += v<i «-» 1>;
                Syntax: expected `>`, found `-` (expected `>`)
                help: an entry is `e<i>`, with names alone; `S[i + 1] = e;` stores at any position
        "#]],
    );
}

#[test]
fn globals_and_code_items() {
    let cases = [
        "extern float a;",
        "intern in float a;",
        "extern in a<N>;",
        "intern float a<N b;",
        "intern float a<N, b<N>;",
        "intern float a b;",
        "intern float a<2 * N>;",
        "intern float a : R;",
        "intern float a<N> : packing(1);",
        "struct {} s;",
        "struct { int i; s;",
        "const int a = 1, b;",
        "intern float a<N>[2];",
        "procedure f(in const float x) {}",
        "import lib;",
        "imprt \"a\";",
        "#HINT(n=x)",
        "instance t<int i;",
        "t<int> i;",
        "<T> f() {}",
        "procedure f() { if (a) { }",
        "procedure f() {} }",
        "procedure f() {};",
        "procedure f() { if (a) x = 1; }\n  y = 2;\n}",
        "x = 1;",
    ];
    check(
        str::to_owned,
        &cases,
        expect![[r#"
            extern «float» a;
                Syntax: expected `in`, `out` or `inout`, found `float` (expected `in`, `out` or `inout`)
                help: say what the host does with it: sets it (`in`), reads it (`out`), or both (`inout`)
            intern «in» float a;
                Syntax: expected a type, found `in` (expected a type)
                help: only `extern` data has a flow, and only one
            extern in «a»<N>;
                Syntax: a declaration needs a type and a name (only one word)
                help: write the type before the name, as in `float x`
            intern float a<N «b»;
                Syntax: expected `>`, found `b` (expected `>`)
            intern float a<N«», b<N>;
                Syntax: missing `>` (expected `>` here)
                help: add `>`
                fix: intern float a<N>, b<N>;
            intern float a«» b;
                Syntax: missing `,` (expected `,` here)
                help: add `,`
                fix: intern float a, b;
            intern float a<2 «*» N>;
                Syntax: expected `>`, found `*` (expected `>`)
                help: put a computed size in parentheses, as in `<(N + 1)>`
            intern float a «:» R;
                Syntax: only a stream has a layout (follows a scalar)
                help: give it a size, as in `a<N>`, or remove the layout
            intern float a<N> : packing(1)«;»
                Syntax: expected channel letters, such as `RG`, found `;` (expected channel letters, such as `RG`)
            struct {«}» s;
                Syntax: a struct needs a field (no field)
                help: add one, as in `float x;`
            struct { int i; «s»;
                Syntax: expected `}`, found `s` (expected `}`)
            const int a = 1, b«;»
                Syntax: expected `=`, found `;` (expected `=`)
            intern float a<N>«[»2];
                Syntax: an array's length stands before the stream's sizes (a length)
                help: write it as in `a[4]<N>`
            procedure f(in «const» float x) {}
                Syntax: `const` stands only before a declaration with a value (not allowed here)
                help: remove it; an `in` parameter is a copy, so the caller's value is safe
                fix: procedure f(in float x) {}
            import «lib»;
                Syntax: expected a path in double quotes, found `lib` (expected a path in double quotes)
            «imprt» "a";
                Syntax: expected `import`, found `imprt` (expected `import`)
                help: start with `import`
                fix: import "a";
            #HINT(n=«x»)
                Syntax: expected a whole number, found `x` (expected a whole number)
            instance t<int«» i;
                Syntax: missing `>` (expected `>` here)
                help: add `>`
                fix: instance t<int> i;
            «t»<int> i;
                Syntax: expected `instance`, found `t` (expected `instance`)
                help: start with `instance`
                fix: instance t<int> i;
            «<»T> f() {}
                Syntax: expected `template`, found `<` (expected `template`)
                help: start with `template`
                fix: template <T> f() {}
            procedure f() { if (a) { }«»
                Syntax: missing `}` (a block is still open here)
                help: close each `{` with a `}`
                fix: procedure f() { if (a) { }⏎}
            procedure f() {} «}»
                Syntax: a `}` too many (closes nothing)
                help: remove it
                fix: procedure f() {} 
            procedure f() {}«;»
                Syntax: a `;` too many (ends nothing)
                help: remove it
                fix: procedure f() {}
            procedure f() { if (a) x = 1; }⏎  «y» = 2;⏎}
                Syntax: this statement stands outside the procedure (the body has already ended)
                help: look for a missing `{` or a `}` too many above
            «x» = 1;
                Syntax: expected `PROGRAM`, a global or a procedure, found `x` (expected `PROGRAM`, a global or a procedure)
                help: statements stand in a procedure's body or after `CONTROL`
        "#]],
    );
}

#[test]
fn steps() {
    let cases = [
        "forall (a : A) k(a);",
        "forall (a in A; b in B) k(a, b);",
        "forall (a in A k(a);",
        "forall (a in A)\nforall (b in B) k(b);",
        "forall (a in A) forall (b in B) k(b);",
        "while (go) forall (a in A) if (a > 0) break;",
        "forall (i < 4, a in A) k(a);",
        "forall (a < 2, b < 2, c < 2, d < 2) k(a);",
        "forall (int i < 4) k(i);",
        "forall (i <= 4) k(i);",
        "forall (int i = 0; i < f(n); i++) k(i);",
        "scan (i < 4) k(i);",
        "scan x (i < 4) k(i);",
        "scan w (a in A) k(a);",
        "scan reverse x (a in A) k(a);",
        "scan (a in A) {}",
        "scan (a in A) { k(a); a = 1; }",
        "if (go) { intern float t<4>; }",
        "k(\"text\");",
        "print(\"a\" + b);",
        "printf(\"%d\", i);",
        "steps late() {}",
        "forall (a in A[0]) k(a);",
        "matmatmul(A, B);",
        "lookup t: v<i>;",
        "k<<<1, 2>>>(A);",
        "procedure late() {}",
    ];
    check(
        in_control,
        &cases,
        expect![[r#"
            forall (a «:» A) k(a);
                Syntax: expected `in`, found `:` (expected `in`)
            forall (a in A«;» b in B) k(a, b);
                Syntax: expected `,`, found `;` (expected `,`)
            forall (a in A «k»(a);
                Syntax: expected `)`, found `k` (expected `)`)
            forall (a in A)«»⏎forall (b in B) k(b);
                Syntax: expected a call or a statement, found `forall` (expected a call or a statement)
            forall (a in A) «forall» (b in B) k(b);
                Syntax: `forall` is a step, and cannot stand in a kernel (in a kernel)
                help: a kernel works on one position; move this to CONTROL, or to a procedure of `steps`
            while (go) forall (a in A) if (a > 0) «break»;
                Syntax: `break` stands outside any loop (not in a loop)
                help: the body of a `forall` is a kernel; leave it with `return;`
            forall (i < 4, «a» in A) k(a);
                Syntax: a `forall` has counters or iterators, not both (the other kind)
                help: read a stream at a counter with `S[i]`, or take an iterator's position with `indexX(a)`
            forall (a < 2, b < 2, c < 2, «d» < 2) k(a);
                Syntax: a `forall` has at most three counters (a fourth)
                help: count the others with a `for` loop in the body
            forall («int» i < 4) k(i);
                Syntax: a counter is declared without a type (a type)
                help: remove it: every counter is an `int`
                fix: forall (i < 4) k(i);
            forall (i «<=» 4) k(i);
                Syntax: expected `<`, found `<=` (expected `<`)
                help: a counter runs from 0 to below its bound; write `i < n + 1` to include `n`
            forall (int i «=» 0; i < f(n); i++) k(i);
                Syntax: expected `<` or `in`, found `=` (expected `<` or `in`)
                help: a counter starts at 0 and needs only its bound: `forall (i < n)`
            «scan» (i < 4) k(i);
                Syntax: `scan` takes no counters (needs streams)
                help: name the stream to scan and the one for the results, as in `scan (a in A, s in Sums) add(a, s);`
            scan x («i» < 4) k(i);
                Syntax: `scan` takes no counters (needs streams)
                help: name the stream to scan and the one for the results, as in `scan (a in A, s in Sums) add(a, s);`
            scan «w» (a in A) k(a);
                Syntax: expected `(`, found `w` (expected `(`)
                help: `scan` may be followed by one axis, `x`, `y` or `z`, and then by `reverse`
            scan reverse «x» (a in A) k(a);
                Syntax: expected `(`, found `x` (expected `(`)
                help: `scan` may be followed by one axis, `x`, `y` or `z`, and then by `reverse`
            scan (a in A) {«}»
                Syntax: expected a call, found `}` (expected a call)
                help: `scan` calls a reduction: a procedure with a `reduce` parameter
            scan (a in A) { k(a); «a» = 1; }
                Syntax: expected a call, found `a` (expected a call)
                help: `scan` calls a reduction: a procedure with a `reduce` parameter
            if (go) { «intern» float t<4>; }
                Syntax: expected a statement, found `intern` (expected a statement)
                help: declare the stream in INTERFACE, or among the steps of a procedure of steps
            k(«"text"»);
                Syntax: expected an expression, found `"text"` (expected an expression)
                help: a string stands only as a whole argument of `print` or `assert`
            print(«"a"» + b);
                Syntax: expected an expression, found `"a"` (expected an expression)
                help: a string stands only as a whole argument of `print` or `assert`
            printf(«"%d"», i);
                Syntax: CGiS has no `printf` (a string)
                help: write `print("rho", rho);`, which puts a space between its arguments
            «steps» late() {}
                Syntax: this belongs in the `CODE` section (stands outside it)
                help: move it there
            forall (a in A«[»0]) k(a);
                Syntax: a single element cannot be named here (an index)
                help: name the whole stream, or a field of it
            matmatmul(A, B«)»;
                Syntax: expected `,`, found `)` (expected `,`)
            «lookup» t: v<i>;
                Syntax: `lookup` stands only in a kernel (among steps)
                help: move it into a procedure, or into the body of a `forall`
            k«<<<»1, 2>>>(A);
                Syntax: CGiS has no `<<<…>>>` launches (not an assignment)
                help: run a kernel with `forall (i < n) kernel(i);` or `forall (a in A) kernel(a);`
            «procedure» late() {}
                Syntax: this belongs in the `CODE` section (stands outside it)
                help: move it there
        "#]],
    );
}

#[test]
fn parameters_and_procedures_of_steps() {
    let cases = [
        "procedure f(inplace float x) {}",
        "procedure f(in float x wrap) {}",
        "procedure f(in float s<_> repeat) {}",
        "procedure f(in float s<_> wrap zero, in int i) {}",
        "procedure steps f() {}",
        "steps f(reduce float x) {}",
        "steps f(inplace float s<_>) {}",
        "steps f(in float s<_> zero) {}",
        "steps f() { float t<4>; }",
        "steps f() { intern float t; }",
        "steps f() { intern float t<4> = 1; }",
        "steps f() { forall (i < 4) { intern float t<4>; } }",
        "steps f() { gather x: l<1>; }",
        "steps f() { if (a) {}\nsteps g() {}",
    ];
    check(
        str::to_owned,
        &cases,
        expect![[r#"
        procedure f(«inplace» float x) {}
            Syntax: only a stream parameter can be `inplace` (this one is a value)
            help: write `inout`, or give it sizes, as in `a<_>`
            fix: procedure f(inout float x) {}
        procedure f(in float x «wrap») {}
            Syntax: only a stream parameter has a border (follows a value)
            help: name it where the neighbours are read, as in `gather x wrap: left<-1>;`
            fix: procedure f(in float x) {}
        procedure f(in float s<_> «repeat») {}
            Syntax: expected `,` or `)`, found `repeat` (expected `,` or `)`)
            help: a stream may have one border: `clamp`, `wrap`, `mirror` or `zero`
        procedure f(in float s<_> wrap «zero», in int i) {}
            Syntax: expected `,` or `)`, found `zero` (expected `,` or `)`)
            help: a stream may have one border: `clamp`, `wrap`, `mirror` or `zero`
        procedure «steps» f() {}
            Syntax: a procedure of steps starts with `steps` alone (after `procedure`)
            help: remove `procedure`
            fix: steps f() {}
        steps f(«reduce» float x) {}
            Syntax: a procedure of steps takes no `reduce` parameter (only a kernel does)
            help: write `inout`; its steps may still reduce into it, or work on it in place
            fix: steps f(inout float x) {}
        steps f(«inplace» float s<_>) {}
            Syntax: a procedure of steps takes no `inplace` parameter (only a kernel does)
            help: write `inout`; its steps may still reduce into it, or work on it in place
            fix: steps f(inout float s<_>) {}
        steps f(in float s<_> «zero») {}
            Syntax: a procedure of steps takes no border (a border)
            help: name it on the parameter of the kernel that reads the stream
            fix: steps f(in float s<_>) {}
        steps f() { float t«<»4>; }
            Syntax: a variable cannot be a stream (a stream's size)
            help: start the declaration with `intern`, or declare an array, as in `a[4]`
        steps f() { intern float t«;» }
            Syntax: expected a stream's sizes, found `;` (expected a stream's sizes)
            help: give it a size, as in `a<n>`, or remove `intern` to declare a variable
        steps f() { intern float t<4> «=» 1; }
            Syntax: data takes no initial value (not allowed here)
            help: a local stream starts as zero; fill it with a `forall`
        steps f() { forall (i < 4) { «intern» float t<4>; } }
            Syntax: expected a statement, found `intern` (expected a statement)
            help: declare the stream in INTERFACE, or among the steps of a procedure of steps
        steps f() { «gather» x: l<1>; }
            Syntax: `gather` stands only in a kernel (among steps)
            help: move it into a procedure, or into the body of a `forall`
        steps f() { if (a) {}«»⏎steps g() {}
            Syntax: missing `}` (a block is still open here)
            help: close each `{` with a `}`
            fix: steps f() { if (a) {}⏎}⏎steps g() {}
    "#]],
    );
}

#[test]
fn sections() {
    let cases = [
        "INTERFACE CODE CONTROL",
        "PROGRAM p; INTERFACE CONTROL",
        "PROGRAM p; INTERFACE CODE",
        "PROGRAM p; CODE INTERFACE CONTROL",
        "PROGRAM p; INTERFACE CODE CODE CONTROL",
        "PROGRAM p; INTERFACE procedure a() {} procedure b() {} CONTROL",
        "PROGRAM p; INTERFACE CODE show(A); k = 1; show(B);",
        "PROGRAM p; INTERFACE CODE intern int i; CONTROL",
        "program p; INTERFACE CODE CONTROL",
        "PROGRAM p; INTERFACE\ncode\nCONTROL",
        "PROGRAM p; INTERFACE CODE: CONTROL",
        "PROGRAM p; INTERFACE\nCOED\nprocedure a() {} CONTROL",
        "intern int i; PROGRAM p; INTERFACE CODE CONTROL",
    ];
    check(
        str::to_owned,
        &cases,
        expect![[r#"
        «INTERFACE» CODE CONTROL
            Syntax: expected `PROGRAM name;`, found `INTERFACE` (expected `PROGRAM name;`)
            help: a program is `PROGRAM name;`, then `INTERFACE`, `CODE` and `CONTROL`, each once, even if empty
        PROGRAM p; INTERFACE «CONTROL»
            Syntax: expected `CODE`, found `CONTROL` (expected `CODE`)
            help: a program is `PROGRAM name;`, then `INTERFACE`, `CODE` and `CONTROL`, each once, even if empty
        PROGRAM p; INTERFACE CODE«»
            Syntax: expected `CONTROL`, found the end of the file (expected `CONTROL`)
            help: a program is `PROGRAM name;`, then `INTERFACE`, `CODE` and `CONTROL`, each once, even if empty
        PROGRAM p; «CODE» INTERFACE CONTROL
            Syntax: expected `INTERFACE`, found `CODE` (expected `INTERFACE`)
            help: a program is `PROGRAM name;`, then `INTERFACE`, `CODE` and `CONTROL`, each once, even if empty
        PROGRAM p; INTERFACE CODE «CODE» CONTROL
            Syntax: a second `CODE` (this section has already begun)
            help: a program is `PROGRAM name;`, then `INTERFACE`, `CODE` and `CONTROL`, each once, even if empty
        PROGRAM p; INTERFACE «procedure» a() {} procedure b() {} CONTROL
            Syntax: this belongs in the `CODE` section (stands outside it)
            help: move it there, or write `CODE` before it
        PROGRAM p; INTERFACE CODE «show»(A); k = 1; show(B);
            Syntax: this belongs in the `CONTROL` section (stands outside it)
            help: move it there, or write `CONTROL` before it
        PROGRAM p; INTERFACE CODE «intern» int i; CONTROL
            Syntax: this belongs in the `INTERFACE` section (stands outside it)
            help: move it there
        «program» p; INTERFACE CODE CONTROL
            Syntax: expected `PROGRAM`, found `program` (expected `PROGRAM`)
            help: write it in capitals
            fix: PROGRAM p; INTERFACE CODE CONTROL
        PROGRAM p; INTERFACE⏎«code»⏎CONTROL
            Syntax: expected `CODE`, found `code` (expected `CODE`)
            help: write it in capitals
            fix: PROGRAM p; INTERFACE⏎CODE⏎CONTROL
        PROGRAM p; INTERFACE CODE«:» CONTROL
            Syntax: expected the section's first item, found `:` (expected the section's first item)
            help: remove it: the keyword stands alone
            fix: PROGRAM p; INTERFACE CODE CONTROL
        PROGRAM p; INTERFACE⏎«COED»⏎procedure a() {} CONTROL
            Syntax: expected a global or `CODE`, found `COED` (expected a global or `CODE`)
        intern int i; «PROGRAM» p; INTERFACE CODE CONTROL
            Syntax: `PROGRAM` must be the first word (comes too late)
            help: a program is `PROGRAM name;`, then `INTERFACE`, `CODE` and `CONTROL`, each once, even if empty
    "#]],
    );
}

#[test]
fn run_lines() {
    let cases = ["W 64", "W =", "steps many", "show 5", "swap a", "run a b", "expect a = 1 within", "until a && b"];
    check(
        |line| format!("//@ {line}"),
        &cases,
        expect![[r#"
        «W» 64
            Run: expected a setting, found `W` (expected a setting)
            help: write `name = value`, or start with `run`, `let`, `each`, `require`, `steps`, `swap`, `until`, `show every` or `expect`
        W =«»
            Run: expected an expression, found the end of the line (expected an expression)
        steps «many»
            Run: expected a whole number, found `many` (expected a whole number)
        show «5»
            Run: expected `every`, found `5` (expected `every`)
        swap a«»
            Run: expected a name, found the end of the line (expected a name)
        run a «b»
            Run: expected the end of the line, found `b` (expected the end of the line)
        expect a = 1 within«»
            Run: expected a number, found the end of the line (expected a number)
        until a «&&» b
            Run: CGiS has no `&&` (not an operator)
            help: write `and`
            fix: until a and b
    "#]],
    );
}
