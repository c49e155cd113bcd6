//! Outlines, links, folds, selections and colours.

use expect_test::{Expect, expect};

use super::{PROGRAM, at, show};
use crate::fixture::Fixture;
use crate::{FileRange, TextRange, TextSize};

/// The coloured tokens of the first `piece` of `text`.
fn check_colours(text: &str, piece: &str, expected: Expect) {
    let fixture = at(text, &format!("$0{piece}"));
    let tokens = fixture.analysis().coloured_tokens(fixture.main, TextRange::at(fixture.cursor, TextSize::of(piece)));
    let words = tokens.into_iter().map(|it| {
        let marks = [(it.declared, " declared"), (it.written, " written")].map(|(on, mark)| if on { mark } else { "" });
        format!(
            "{} {:?}{}\n",
            fixture.text(FileRange { file: fixture.main, range: it.range }),
            it.class,
            marks.concat()
        )
    });
    expected.assert_eq(&words.collect::<String>());
}

/// The outline of `text`, one entry a line.
fn outline_of(text: &str) -> String {
    let (fixture, mut lines) = (Fixture::new(text), String::new());
    for entry in fixture.analysis().outline(fixture.main) {
        entry.walk(None, &mut |it, container| {
            lines += format!("{}/{} {:?} {}", container.unwrap_or_default(), it.name, it.kind, it.detail).trim_end();
            lines += "\n";
        });
    }
    lines
}

#[test]
fn outline() {
    let lines = outline_of(PROGRAM);
    expect![[r#"
        /half Symbol(Let)
        /small Run run
        /orbit Program
        /INTERFACE Section
        INTERFACE/Body Symbol(Struct)
        Body/at Symbol(Field) float3
        Body/age Symbol(Field) int
        INTERFACE/gain Symbol(Scalar) in float
        INTERFACE/bodies Symbol(Stream) inout Body<N>
        bodies/N Symbol(Size)
        INTERFACE/spots Symbol(Stream) intern float3<N>
        /CODE Section
        CODE/STEP Symbol(Constant) int
        CODE/keep Symbol(Instance) copy<float3>
        CODE/grow Symbol(Procedure) (inout Body b, in float by)
        /CONTROL Section
        CONTROL/round Symbol(ControlVariable) int
        CONTROL/forall grow Step bodies
        CONTROL/forall keep Step bodies.at, spots
    "#]]
    .assert_eq(&lines);
}

#[test]
fn search_puts_the_closest_first() {
    let text = "//- a.cgish\nprocedure boiler() {} procedure unblur() {} procedure Blur() {} procedure bold_user() {}
        //- b.cgish\nprocedure blurry() {} procedure blur() {}";
    let found = Fixture::new(text).analysis().workspace_symbols("blur");
    let names: Vec<&str> = found.iter().map(|(entry, _)| entry.name.as_str()).collect();
    assert_eq!(names, ["blur", "Blur", "blurry", "unblur", "bold_user"]);
}

#[test]
fn only_imports_that_exist_are_links() {
    let fixture = Fixture::new("//- a.cgish\nimport \"gone.cgish\"; import \"b.cgish\";\n//- b.cgish\n");
    let [link] = fixture.analysis().import_links(fixture.main)[..] else { panic!("not one link") };
    assert_eq!(link.target, fixture.file("b.cgish"));
    assert!(show(&fixture, FileRange { file: fixture.main, range: link.range }).ends_with("\"«b.cgish»\";"));
}

#[test]
fn folds() {
    let text = "//@ N = 1\n//@ M = 1\n//@ run a\n//@ N = 2\n//@ run b\nPROGRAM p; INTERFACE\n// one\n// two\nCODE
        import \"a\";\nimport \"b\";\n/* long\n*/\nprocedure f() {\nif (true) {\n;\n} else {\n;\n}\n}\nCONTROL\n";
    let fixture = Fixture::new(text);
    let folds = fixture.analysis().folds(fixture.main);
    let folds: Vec<String> =
        folds.iter().map(|it| format!("{}-{} {:?}", it.first_line, it.last_line, it.kind)).collect();
    expect!["0-1 Region, 2-3 Region, 6-7 Comment, 8-19 Region, 9-10 Imports, 11-12 Comment, 13-18 Code, 14-15 Code, 16-17 Code"].assert_eq(&folds.join(", "));
}

#[test]
fn selections() {
    let fixture = Fixture::new("//- a.cgish\nprocedure f() { g(1, a$0 * 2); }\n");
    let ranges = fixture.analysis().selections(fixture.main, fixture.cursor);
    let texts: Vec<String> =
        ranges.into_iter().map(|range| fixture.text(FileRange { file: fixture.main, range })).collect();
    expect![[r#"
        a
        a * 2
        1, a * 2
        (1, a * 2)
        g(1, a * 2)
        g(1, a * 2);
        { g(1, a * 2); }
        procedure f() { g(1, a * 2); }
        procedure f() { g(1, a * 2); }
    "#]]
    .assert_eq(&texts.join("\n"));
}

#[test]
fn colours() {
    check_colours(
        PROGRAM,
        "//@ let half = N",
        expect![[r#"
        //@ Keyword
        let Keyword
        half Symbol(Let) declared
        N Symbol(Size)
    "#]],
    );
    check_colours(
        PROGRAM,
        "bodies.age = x",
        expect![[r#"
        bodies Symbol(Stream) written
        age Symbol(Field) written
        x BuiltinValue
    "#]],
    );
    check_colours(
        PROGRAM,
        "b, in float by",
        expect![[r#"
        b Symbol(Parameter) declared written
        in Keyword
        float BuiltinType
        by Symbol(Parameter) declared
    "#]],
    );
    check_colours(
        PROGRAM,
        "b.at.x = twice",
        expect![[r#"
        b Symbol(Parameter) written
        at Symbol(Field) written
        x Member
        = Operator
        twice Symbol(Procedure)
    "#]],
    );
    check_colours(
        PROGRAM,
        "s in spots) keep(p, s",
        expect![[r#"
        s Symbol(Iterator) declared
        in Keyword
        spots Symbol(Stream)
        keep Symbol(Instance)
        p Symbol(Iterator)
        s Symbol(Iterator) written
    "#]],
    );
}

#[test]
fn unreserved_keywords_are_coloured_by_their_place() {
    let text = "//- a.cgish\nprocedure f(in int wrap) { gather wrap wrap: l<1>; while (true) #HINT(unroll) break; }";
    check_colours(
        text,
        "wrap wrap",
        expect![[r#"
        wrap Symbol(Parameter)
        wrap Keyword
    "#]],
    );
    check_colours(
        text,
        "#HINT(unroll) break;",
        expect![[r#"
        #HINT Annotation
        unroll Annotation
        break Keyword
    "#]],
    );
}

const STEPS: &str = "PROGRAM p; INTERFACE intern int K<8>; CODE
steps order(inout int keys<n>) { intern int spare<n>; forall (i < n) spare[i] = i; sort(keys, spare); }
CONTROL order(K); print(\"first\", K[0]);";

#[test]
fn a_procedure_of_steps_has_an_outline_of_its_own() {
    let lines = outline_of(STEPS);
    expect![[r#"
        /p Program
        /INTERFACE Section
        INTERFACE/K Symbol(Stream) intern int<8>
        /CODE Section
        CODE/order Symbol(Procedure) (inout int keys<n>)
        order/spare Symbol(LocalStream) intern int<n>
        order/forall Step i < n
        order/sort Step keys, spare
        /CONTROL Section
        CONTROL/order Step K
    "#]]
    .assert_eq(&lines);
}

#[test]
fn colours_in_a_procedure_of_steps() {
    check_colours(
        STEPS,
        "steps order",
        expect![[r#"
        steps Keyword
        order Symbol(Procedure) declared
    "#]],
    );
    check_colours(
        STEPS,
        "(i < n) spare[i] = i; sort",
        expect![[r#"
        i Symbol(Counter) declared
        < Operator
        n Symbol(KernelSize)
        spare Symbol(LocalStream) written
        i Symbol(Counter)
        = Operator
        i Symbol(Counter)
        sort BuiltinFunction
    "#]],
    );
}
