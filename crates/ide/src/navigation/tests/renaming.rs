//! What a rename changes, and what it refuses.

use expect_test::{Expect, expect};

use super::{PROGRAM, SHARED, at, show};

/// For each marked place and new name, the places that change or the refusal.
fn check(text: &str, renames: &[(&str, &str)], expected: Expect) {
    let lines = renames.iter().map(|(marked, name)| {
        let fixture = at(text, marked);
        match fixture.analysis().rename(fixture.main, fixture.cursor, name) {
            Ok(renaming) => renaming.places.into_iter().map(|place| show(&fixture, place) + "\n").collect(),
            Err(reason) => format!("no: {reason}\n"),
        }
    });
    expected.assert_eq(&lines.collect::<String>());
}

#[test]
fn every_kind_of_name() {
    let renames = [("$0half", "h"), ("$0small", "tiny"), ("$0orbit", "o"), ("$0N =", "COUNT"), ("$0twice", "double")];
    check(
        PROGRAM,
        &renames,
        expect![[r#"
        main.cgis: //@ let «half» = N / 2
        main.cgis: //@   bodies.age = x + «half»
        main.cgis: //@ run «small»
        main.cgis: PROGRAM «orbit»;
        main.cgis: //@ let half = «N» / 2
        main.cgis: //@   «N» = 4
        main.cgis: extern inout Body bodies<«N»>;
        main.cgis: intern float3 spots<«N»>;
        lib.cgish: procedure «twice»(in float once, out float both) { both = once * 2; }
        main.cgis: b.at.x = «twice»(by);
    "#]],
    );
}

#[test]
fn name_spaces_and_scopes_are_apart() {
    check(
        PROGRAM,
        &[("$0keep", "Body"), ("$0once", "gain"), ("$0each", "p")],
        expect![[r#"
        main.cgis: instance copy<float3> «keep»;
        main.cgis: forall (p in bodies.at, s in spots) «keep»(p, s);
        lib.cgish: procedure twice(in float «once», out float both) { both = once * 2; }
        lib.cgish: procedure twice(in float once, out float both) { both = «once» * 2; }
        main.cgis: forall («each» in bodies) grow(each, gain);
        main.cgis: forall (each in bodies) grow(«each», gain);
    "#]],
    );
}

#[test]
fn what_a_fragment_needs_changes_in_each_program() {
    check(
        SHARED,
        &[("int $0n", "count")],
        expect![[r#"
        a.cgis: PROGRAM a; INTERFACE struct { int «n»; } Cell; extern out Cell A<8>;
        b.cgis: PROGRAM b; INTERFACE struct { int «n», m; } Cell; extern out Cell B<8>;
        cell.cgish: procedure fill(out Cell made) { made.«n» = 1; }
    "#]],
    );
}

#[test]
fn a_field_changes_in_the_templates_that_are_given_its_struct() {
    let text = "PROGRAM p; INTERFACE
        struct { int n; } A;
        struct { int n; } B;
        CODE instance first<A> f; instance second<B> s;
        template<T> first(inout T a) { a.n = a.n + 1; }
        template<T> second(inout T b) { b.n = 2; }
        CONTROL";
    check(
        text,
        &[("$0n; } A", "count")],
        expect![[r#"
        main.cgis: struct { int «n»; } A;
        main.cgis: template<T> first(inout T a) { a.«n» = a.n + 1; }
        main.cgis: template<T> first(inout T a) { a.n = a.«n» + 1; }
    "#]],
    );
    check(
        &text.replace("second<B>", "first<B>"),
        &[("$0n; } A", "count")],
        expect![[r#"
        no: that would be an error at main.cgis:4: in `first<B>`, `B` has no field `count`
    "#]],
    );
}

#[test]
fn only_names_are_given_and_taken() {
    let names = ["forall", "float3", "sin", "_", "", "2x", "a b", "é"].map(|name| ("$0gain", name));
    check(
        PROGRAM,
        &names,
        expect![[r#"
        no: `forall` is a reserved word
        no: `float3` is a reserved word
        no: `sin` is a reserved word
        no: `_` is a reserved word
        no: `` is not a name: use the letters A to Z, digits and `_`, and do not start with a digit
        no: `2x` is not a name: use the letters A to Z, digits and `_`, and do not start with a digit
        no: `a b` is not a name: use the letters A to Z, digits and `_`, and do not start with a digit
        no: `é` is not a name: use the letters A to Z, digits and `_`, and do not start with a digit
    "#]],
    );
    check(
        PROGRAM,
        &[("$0float3", "a"), ("at.$0x", "a"), ("= $02", "a")],
        expect![[r#"
        no: `float3` is part of the language, so it cannot be renamed
        no: `x` has no declaration to rename
        no: there is no name here to rename
    "#]],
    );
}

#[test]
fn clashes() {
    let renames = [
        ("float $0by", "left"),
        ("$0STEP", "held"),
        ("$0each", "gain"),
        ("int $0age", "at"),
        ("$0grow", "twice"),
        ("$0gain", "N"),
        ("$0half", "spots"),
        ("$0round", "s"),
    ];
    check(
        PROGRAM,
        &renames,
        expect![[r#"
            no: `left` is already the name of the variable at main.cgis:16
            no: `held` is already the name of the variable at lib.cgish:1
            no: `gain` is already the name of the scalar at main.cgis:8
            no: `at` is already the name of the field at main.cgis:7
            no: `twice` is already the name of the procedure at lib.cgish:2
            no: that would be an error at main.cgis:9: `N` is already the name of a scalar
            no: that would be an error at main.cgis:1: `spots` is already the name of a stream
            no: `s` is already the name of the iterator at main.cgis:26
        "#]],
    );
    check(
        "PROGRAM p; INTERFACE intern int a<N>, b<M>; CODE CONTROL",
        &[("$0M>", "N")],
        expect![[r#"
        no: `N` is already the name of the size at main.cgis:1
    "#]],
    );
    check(
        "//@ run a\n//@ run b\nPROGRAM p; INTERFACE CODE CONTROL",
        &[("run $0a", "b")],
        expect![[r#"
        no: that would be an error at main.cgis:2: there is a run `b` already
    "#]],
    );
}

#[test]
fn a_clash_in_another_program() {
    check(
        SHARED,
        &[("A) $0fill", "other"), ("$0made", "LIMIT"), ("int $0n", "m")],
        expect![[r#"
        no: that would be an error at b.cgis:2: `other` is already the name of a procedure
        no: `LIMIT` is already the name of the constant at b.cgis:2
        no: that would be an error at b.cgis:1: `m` is already the name of a field
    "#]],
    );
}

#[test]
fn a_clash_beside_a_syntax_error() {
    let text = "//- a.cgish\nprocedure f(in int a) { int b = ; }";
    check(
        text,
        &[("int $0b", "a"), ("int $0b", "c")],
        expect![[r#"
        no: `a` is already the name of the parameter at a.cgish:1
        a.cgish: procedure f(in int a) { int «b» = ; }
    "#]],
    );
}

#[test]
fn captures() {
    check(
        PROGRAM,
        &[("$0half", "x"), ("$0N =", "random")],
        expect![[r#"
        no: `x` means something else at main.cgis:4, and this would capture it
        no: at main.cgis:1, `random` would no longer mean this size
    "#]],
    );
    let text = "PROGRAM p; INTERFACE struct { int n; } S; CODE template<T> f(in T a, in S b) {} CONTROL";
    check(
        text,
        &[("<$0T", "S"), ("$0S;", "T")],
        expect![[r#"
        no: `S` is already the name of the struct at main.cgis:1
        no: `T` is already the name of the type variable at main.cgis:1
    "#]],
    );
    let text = "PROGRAM p; INTERFACE intern int a<2,2,2>; CODE procedure f(in int i, out int o) { o = i; }
        CONTROL forall (e in a) f(indexZ(e), e);";
    check(
        text,
        &[("$0f(in", "indexZ")],
        expect![[r#"
        no: `indexZ` means something else at main.cgis:2, and this would capture it
    "#]],
    );
}
