//! Small programs for each feature, and a search for panics.

mod finding;
mod renaming;
mod shape;

use crate::fixture::Fixture;
use crate::{FileRange, TextRange, TextSize};

/// A sound program that has one of everything.
const PROGRAM: &str = r#"//- main.cgis
//@ let half = N / 2
//@ run small
//@   N = 4
//@   bodies.age = x + half
PROGRAM orbit;
INTERFACE
struct { float3 at; int age; } Body;
extern in float gain;
extern inout Body bodies<N>;
intern float3 spots<N>;
CODE
import "lib.cgish";
const int STEP = 2;
instance copy<float3> keep;
procedure grow(inout Body b, in float by) {
    gather b: left<-1>;
    b.age += STEP + left.age;
    b.at.x = twice(by);
}
CONTROL
int round = 0;
while (round < 3) {
    forall (each in bodies) grow(each, gain);
    round++;
}
forall (p in bodies.at, s in spots) keep(p, s);
//- lib.cgish
template<T> copy(in T from, out T to) { T held = from; to = held; }
procedure twice(in float once, out float both) { both = once * 2; }
"#;

/// Two programs, which each declare what their fragment needs.
const SHARED: &str = r#"//- a.cgis
PROGRAM a; INTERFACE struct { int n; } Cell; extern out Cell A<8>;
CODE import "cell.cgish"; CONTROL forall (c in A) fill(c);
//- b.cgis
PROGRAM b; INTERFACE struct { int n, m; } Cell; extern out Cell B<8>;
CODE import "cell.cgish"; const int LIMIT = 1; procedure other() {} CONTROL forall (c in B) fill(c);
//- c.cgis
PROGRAM c; INTERFACE struct { int n; } Cell; CODE procedure fill() {} CONTROL
//- cell.cgish
procedure fill(out Cell made) { made.n = 1; }
"#;

/// `text` with a cursor, placed by `marked`: a piece of it with `$0` inside.
#[track_caller]
fn at(text: &str, marked: &str) -> Fixture {
    let plain = marked.replace("$0", "");
    assert!(text.contains(&plain), "there is no `{plain}`");
    Fixture::new(&text.replacen(&plain, marked, 1))
}

/// A place as its file and its line, with the place itself marked.
fn show(fixture: &Fixture, FileRange { file, range }: FileRange) -> String {
    let analysis = fixture.analysis();
    let text = file.text(analysis.db());
    let before = text[..range.start().into()].rsplit('\n').next().unwrap().trim_start();
    let after = text[range.end().into()..].split('\n').next().unwrap();
    format!("{}: {before}«{}»{after}", fixture.name(file), &text[range])
}

#[test]
fn the_sample_programs_are_sound() {
    for (text, name) in [(PROGRAM, "main.cgis"), (SHARED, "a.cgis"), (SHARED, "b.cgis"), (SHARED, "c.cgis")] {
        let fixture = Fixture::new(text);
        let analysis = fixture.analysis();
        let errors = cgis_hir::check(analysis.db(), fixture.file(name)).iter().filter(|it| it.is_error());
        assert_eq!(errors.map(|it| it.message.as_str()).collect::<Vec<_>>(), [""; 0]);
    }
}

#[test]
fn no_offset_of_damaged_text_panics() {
    let mut random = fastrand::Rng::with_seed(4);
    let (main, fragment) = PROGRAM.strip_prefix("//- main.cgis\n").unwrap().split_once("//- ").unwrap();
    for _ in 0..4 {
        let mut text = main.to_owned();
        for _ in 0..4 {
            let start = text.floor_char_boundary(random.usize(..text.len()));
            let end = text.floor_char_boundary(start + random.usize(..12));
            let pieces = ["", "", "{", ")", "\"", "é", "\n//@ ", "/*", "\r", " CONTROL ", "struct ", "<"];
            text.replace_range(start..end, random.choice(pieces).unwrap());
        }
        let fixture = Fixture::new(&format!("{text}\n//- {fragment}"));
        let (analysis, file) = (fixture.analysis(), fixture.main);
        analysis.folds(file);
        analysis.import_links(file);
        for entry in analysis.outline(file) {
            entry.walk(None, &mut |entry, _| {
                assert!(entry.place.range.contains_range(entry.focus), "{text}");
                assert!(entry.children.iter().all(|it| entry.place.range.contains_range(it.place.range)), "{text}");
            });
        }
        for offset in (0..=text.len()).filter(|&at| text.is_char_boundary(at)).map(|at| TextSize::new(at as u32)) {
            analysis.definition(file, offset);
            analysis.type_definition(file, offset);
            analysis.highlights(file, offset);
            analysis.call_node(file, offset);
            analysis.incoming_calls(file, offset);
            analysis.outgoing_calls(file, offset);
            analysis.coloured_tokens(file, TextRange::at(offset, 9.into()));
            assert!(analysis.selections(file, offset).is_sorted_by(|a, b| b.contains_range(*a)), "{text}");
            if analysis.prepare_rename(file, offset).is_ok_and(|name| name.start() == offset) {
                _ = analysis.rename(file, offset, random.choice(["x", "by", "a_much_longer_name"]).unwrap());
            }
        }
    }
}
