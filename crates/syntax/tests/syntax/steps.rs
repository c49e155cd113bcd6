//! Kernels in a `forall`, procedures of steps, and the words that mean something only in their places.

use cgis_syntax::ast::{self, BorderKind, Flow};
use cgis_syntax::{AstNode, SyntaxKind, format};
use expect_test::expect;

use crate::{all, first, in_body, in_control, sketch};

#[test]
fn a_body_is_calls_alone_or_one_kernel() {
    let calls = |body: &str| {
        let forall: ast::Forall = first(&in_control(&format!("forall (a in A) #HINT(h) {body}")));
        assert_eq!(forall.hints().count(), 1);
        assert_eq!(forall.kernel().is_some(), forall.calls().is_empty());
        (forall.calls().len(), forall.loose_hints().len())
    };
    assert_eq!(calls("f(a);"), (1, 0));
    assert_eq!(calls("{ f(a); ; #HINT(h) print(\"a\", a); }"), (2, 1));
    for kernel in ["a = 1;", "{ f(a); #HINT(h) a++; }", "{ { f(a); } }", "if (a > 0) f(a);", "{}", ";"] {
        assert_eq!(calls(kernel), (0, 0), "{kernel}");
    }
}

#[test]
fn a_bound_is_any_expression() {
    let forall: ast::Forall = first(&in_control("forall (x < W - 1, y < a < b ? 1 : 2) S[x, y].v.xy min= 1;"));
    let bounds: Vec<String> = forall.counters().map(|it| it.bound().unwrap().syntax().to_string()).collect();
    assert_eq!(bounds, ["W - 1", "a < b ? 1 : 2"]);
}

#[test]
fn a_scan_has_an_axis_and_a_direction() {
    let scans = ["", "x", "z reverse", "reverse"].map(|words| {
        let scan: ast::Forall = first(&in_control(&format!("scan {words} (y in A, reverse in B) f(y, reverse);")));
        (scan.axis(), scan.reverse_token().is_some())
    });
    assert_eq!(scans, [(None, false), (Some(0), false), (Some(2), true), (None, true)]);
}

#[test]
fn a_parameter_has_a_flow_and_a_border() {
    let params =
        all::<ast::Param>("procedure f(inplace inplace a<_> zero, in inplace zero, out int wrap<_> mirror) {}");
    let found: Vec<_> = params.iter().map(|it| (it.flow().unwrap(), it.border().and_then(|it| it.kind()))).collect();
    assert_eq!(
        found,
        [(Flow::Inplace, Some(BorderKind::Zero)), (Flow::In, None), (Flow::Out, Some(BorderKind::Mirror))]
    );
    let gathers = all::<ast::Gather>(&in_body("gather zero: l<-1>; gather zero clamp: r<1>;"));
    let borders: Vec<_> = gathers.iter().map(|it| it.border().and_then(|it| it.kind())).collect();
    assert_eq!(borders, [None, Some(BorderKind::Clamp)]);
}

#[test]
fn steps_is_a_keyword_only_before_a_name() {
    let text = "steps a() {} steps steps() {} template<T> steps b() {} template<T> steps() {} procedure steps() {}";
    let found: Vec<_> = all::<ast::Procedure>(text).iter().map(|it| (it.is_steps(), it.is_template())).collect();
    assert_eq!(found, [(true, false), (true, false), (true, true), (false, true), (false, false)]);
}

#[test]
fn elsewhere_the_words_are_names() {
    let text = in_control("scan x; scan reverse = {3}; steps sort; scan(i < n); steps(1); x = steps max (1); scan++;");
    let kinds: Vec<_> = first::<ast::SourceFile>(&text).items().skip(4).map(|it| it.syntax().kind()).collect();
    use SyntaxKind::{AssignStmt, CallStmt, VarDecl};
    assert_eq!(kinds, [VarDecl, VarDecl, VarDecl, CallStmt, CallStmt, AssignStmt, AssignStmt]);
}

#[test]
fn a_local_stream_may_stand_at_the_margin() {
    let steps: ast::Procedure =
        first("steps f(in int a<n>) {\n    int k;\nintern float t<n> : half;\n    print(\"k\", k);\n}");
    expect![[r#"Block[{ VarDecl[int Var[k] ;] LocalData[Data[intern float Declarator[t SizeList[< n >] : Layout[half]] ;]] CallStmt[Call[print ArgList[( StringLiteral["k"] , k )]] ;] }]"#]].assert_eq(&sketch(steps.body().unwrap().syntax()));
}

#[test]
fn steps_are_formatted_like_control() {
    let text = "template <T>steps f(in T a<n>){intern T t<(n/2)>;intern float2 u<n>;forall(x<n,y<2)t[x]+=a[y];\
                forall(e in t){T k=e;e=k*k;}forall(e in t)if(e>0)print( \"e\" ,e);scan x reverse(e in a,s in t)add(e,s);}\
                procedure g(inplace int s < _ >wrap){gather s  zero :l<-1>;s[0]min=1;}";
    expect![[r#"
        template<T> steps f(in T a<n>) {
            intern T      t<(n / 2)>;
            intern float2 u<n>;
            forall (x < n, y < 2) t[x] += a[y];
            forall (e in t) { T k = e; e = k * k; }
            forall (e in t)
                if (e > 0) print("e", e);
            scan x reverse (e in a, s in t) add(e, s);
        }
        procedure g(inplace int s<_> wrap) { gather s zero: l<-1>; s[0] min= 1; }
    "#]]
    .assert_eq(&String::from_utf8(format(text.as_bytes()).unwrap()).unwrap());
}
