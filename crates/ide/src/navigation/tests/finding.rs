//! Definitions, references, highlights and calls.

use expect_test::{Expect, expect};

use super::{PROGRAM, SHARED, at, show};
use crate::fixture::Fixture;
use crate::{Analysis, CallEdge, File, FileRange, Occurrence, TextSize};

type Feature<T> = fn(&Analysis, File, TextSize) -> T;

/// Where `feature` leads from each of the marked places.
fn check_jumps(feature: Feature<Option<FileRange>>, marks: &[&str], expected: Expect) {
    let lines = marks.iter().map(|marked| {
        let fixture = at(PROGRAM, marked);
        let target = feature(&fixture.analysis(), fixture.main, fixture.cursor);
        target.map_or("nowhere".into(), |place| show(&fixture, place)) + "\n"
    });
    expected.assert_eq(&lines.collect::<String>());
}

fn check_mentions(feature: Feature<Vec<Occurrence>>, fixture: Fixture, expected: Expect) {
    let found = feature(&fixture.analysis(), fixture.main, fixture.cursor);
    let lines = found.iter().map(|it| format!("{:?} {}\n", it.role, show(&fixture, it.place)));
    expected.assert_eq(&lines.collect::<String>());
}

fn check_calls(fixture: Fixture, expected: Expect) {
    let analysis = fixture.analysis();
    let node = analysis.call_node(fixture.main, fixture.cursor).unwrap();
    let edge =
        |it: CallEdge| format!("{} in {} ×{}", it.other.name, fixture.name(it.other.place.file), it.ranges.len());
    let [callers, callees] = [Analysis::incoming_calls, Analysis::outgoing_calls]
        .map(|calls| calls(&analysis, node.place.file, node.focus.start()).into_iter().map(edge).collect::<Vec<_>>());
    expected.assert_eq(&format!("{callers:?} > {} > {callees:?}", node.name));
}

#[test]
fn definitions() {
    let marks = ["left.$0age", "twice$0(by", "$0N = 4", "+ ha$0lf", "$0round++", "in $0T from", "\"l$0ib", "at.$0x"];
    check_jumps(
        Analysis::definition,
        &marks,
        expect![[r#"
        main.cgis: struct { float3 at; int «age»; } Body;
        lib.cgish: procedure «twice»(in float once, out float both) { both = once * 2; }
        main.cgis: extern inout Body bodies<«N»>;
        main.cgis: //@ let «half» = N / 2
        main.cgis: int «round» = 0;
        lib.cgish: template<«T»> copy(in T from, out T to) { T held = from; to = held; }
        lib.cgish: «»template<T> copy(in T from, out T to) { T held = from; to = held; }
        nowhere
    "#]],
    );
}

#[test]
fn type_definitions() {
    let marks = ["grow($0each", "+ $0left", "in $0bodies)", "to = $0held", "$0gain)"];
    check_jumps(
        Analysis::type_definition,
        &marks,
        expect![[r#"
        main.cgis: struct { float3 at; int age; } «Body»;
        main.cgis: struct { float3 at; int age; } «Body»;
        main.cgis: struct { float3 at; int age; } «Body»;
        lib.cgish: template<«T»> copy(in T from, out T to) { T held = from; to = held; }
        nowhere
    "#]],
    );
}

#[test]
fn a_field_of_a_type_variable_is_found_through_the_instances() {
    let text = "PROGRAM p; INTERFACE
        struct { int n; } A;
        struct { int n; } B;
        CODE
        template<T> inner(inout T a) { a.n += 1; }
        template<T> outer(inout T a) { inner(a); }
        template<T> other(inout T b) { b.n = 2; }
        template<T> idle(inout T c) { c.n = 3; }
        instance outer<A> first;
        instance other<B> second;
        CONTROL";
    let definition = |marked| {
        let fixture = at(text, marked);
        fixture.analysis().definition(fixture.main, fixture.cursor).map(|place| show(&fixture, place))
    };
    assert_eq!(definition("a.$0n").unwrap(), "main.cgis: struct { int «n»; } A;");
    assert_eq!(definition("b.$0n").unwrap(), "main.cgis: struct { int «n»; } B;");
    assert_eq!(definition("c.$0n"), None);
    for marked in ["a.$0n", "$0n; } A"] {
        let expected = expect![[r#"
            Declaration main.cgis: struct { int «n»; } A;
            Write main.cgis: template<T> inner(inout T a) { a.«n» += 1; }
        "#]];
        check_mentions(Analysis::references, at(text, marked), expected);
    }
}

#[test]
fn references_reach_run_lines() {
    check_mentions(
        Analysis::references,
        at(PROGRAM, "int $0age"),
        expect![[r#"
        Write main.cgis: //@   bodies.«age» = x + half
        Declaration main.cgis: struct { float3 at; int «age»; } Body;
        Write main.cgis: b.«age» += STEP + left.age;
        Read main.cgis: b.age += STEP + left.«age»;
    "#]],
    );
    check_mentions(
        Analysis::references,
        at(PROGRAM, "spots<$0N>"),
        expect![[r#"
        Read main.cgis: //@ let half = «N» / 2
        Write main.cgis: //@   «N» = 4
        Declaration main.cgis: extern inout Body bodies<«N»>;
        Read main.cgis: intern float3 spots<«N»>;
    "#]],
    );
}

#[test]
fn references_reach_all_programs_that_share_a_fragment() {
    check_mentions(
        Analysis::references,
        at(SHARED, "A) $0fill"),
        expect![[r#"
        Read a.cgis: CODE import "cell.cgish"; CONTROL forall (c in A) «fill»(c);
        Read b.cgis: CODE import "cell.cgish"; const int LIMIT = 1; procedure other() {} CONTROL forall (c in B) «fill»(c);
        Declaration cell.cgish: procedure «fill»(out Cell made) { made.n = 1; }
    "#]],
    );
}

#[test]
fn references_survive_half_typed_code() {
    let fixture = Fixture::new("//- a.cgish\nprocedure f(in int a$0, out int b) {\nb = a + ;\nif (a >\n}");
    check_mentions(
        Analysis::references,
        fixture,
        expect![[r#"
        Declaration a.cgish: procedure f(in int «a», out int b) {
        Read a.cgish: b = «a» + ;
        Read a.cgish: if («a» >
    "#]],
    );
}

#[test]
fn a_stream_is_read_and_written_through_its_iterators() {
    check_mentions(
        Analysis::highlights,
        at(PROGRAM, "Body $0bodies"),
        expect![[r#"
        Write main.cgis: //@   «bodies».age = x + half
        Declaration main.cgis: extern inout Body «bodies»<N>;
        Declaration main.cgis: forall («each» in bodies) grow(each, gain);
        Write main.cgis: forall (each in «bodies») grow(each, gain);
        Write main.cgis: forall (each in bodies) grow(«each», gain);
        Declaration main.cgis: forall («p» in bodies.at, s in spots) keep(p, s);
        Read main.cgis: forall (p in «bodies».at, s in spots) keep(p, s);
        Read main.cgis: forall (p in bodies.at, s in spots) keep(«p», s);
    "#]],
    );
}

#[test]
fn highlights_keep_to_one_file_and_one_symbol() {
    check_mentions(
        Analysis::highlights,
        at(PROGRAM, "$0twice(by"),
        expect![[r#"
        Read main.cgis: b.at.x = «twice»(by);
    "#]],
    );
    check_mentions(
        Analysis::highlights,
        at(PROGRAM, "int $0round"),
        expect![[r#"
        Declaration main.cgis: int «round» = 0;
        Read main.cgis: while («round» < 3) {
        Write main.cgis: «round»++;
    "#]],
    );
    check_mentions(
        Analysis::highlights,
        at(PROGRAM, "keep(p, $0s"),
        expect![[r#"
        Declaration main.cgis: forall (p in bodies.at, «s» in spots) keep(p, s);
        Write main.cgis: forall (p in bodies.at, s in spots) keep(p, «s»);
    "#]],
    );
}

#[test]
fn calls() {
    check_calls(
        at(PROGRAM, "$0grow(each"),
        expect![[r#"["CONTROL in main.cgis ×1"] > grow > ["twice in lib.cgish ×1"]"#]],
    );
    check_calls(at(PROGRAM, "$0keep(p"), expect![[r#"["CONTROL in main.cgis ×1"] > keep > ["copy in lib.cgish ×1"]"#]]);
    check_calls(at(PROGRAM, "T> $0copy"), expect![[r#"["keep in main.cgis ×1"] > copy > []"#]]);
    check_calls(
        at(PROGRAM, "CON$0TROL"),
        expect![[r#"[] > CONTROL > ["grow in main.cgis ×1", "keep in main.cgis ×1"]"#]],
    );
    check_calls(at(SHARED, "$0fill(out"), expect![[r#"["CONTROL in a.cgis ×1", "CONTROL in b.cgis ×1"] > fill > []"#]]);
    check_calls(
        at(&PROGRAM.replace("N = 4", "gain = twice(twice(1.0))"), "$0twice(by"),
        expect![[r#"["//@   gain = twice(twice(1.0)) in main.cgis ×2", "grow in main.cgis ×1"] > twice > []"#]],
    );
}
