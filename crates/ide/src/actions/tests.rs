//! Applies actions, and checks what comes of them. `«…»` marks the selection, and `«»` a cursor.

mod fixes;
mod kernels;
mod refactorings;

use cgis_hir::{Diagnostic, check as diagnostics};

use super::{Action, layout::lines};
use crate::fixture::Fixture;
use crate::{FileRange, TextRange};

/// The actions for a range of the main file.
fn actions(fixture: &Fixture, range: TextRange) -> Vec<Action> {
    fixture.analysis().actions(FileRange { file: fixture.main, range }, |kind| kind != super::ActionKind::FixAll)
}

/// The files of `marked`, and the actions for its selection.
fn offered(marked: &str) -> (Fixture, Vec<Action>) {
    let fixture = Fixture::new(&marked.replace('«', "$0").replace('»', ""));
    let selected = marked.split(['«', '»']).nth(1).unwrap();
    let found = actions(&fixture, TextRange::at(fixture.cursor, crate::TextSize::of(selected)));
    (fixture, found)
}

/// Applies an action, and returns the new texts of the files that it changes. No error is new, and its own is gone.
#[track_caller]
fn apply(fixture: &mut Fixture, action: &Action) -> String {
    let found = |fixture: &Fixture| {
        let analysis = fixture.analysis();
        diagnostics(analysis.db(), analysis.context(fixture.main)).to_vec()
    };
    let (before, mut texts) = (found(fixture), Vec::new());
    for edits in action.edits.chunk_by(|a, b| a.0.file == b.0.file) {
        let old = edits[0].0.file.text(fixture.analysis().db()).to_string();
        let mut new = old.clone();
        edits
            .iter()
            .rev()
            .for_each(|(place, text)| new.replace_range(std::ops::Range::<usize>::from(place.range), text));
        fixture.replace(&fixture.name(edits[0].0.file), &old, &new);
        texts.push(new);
    }
    texts.sort();
    let (after, text) = (found(fixture), texts.concat());
    let count = |all: &[Diagnostic], one: &Diagnostic| all.iter().filter(|it| it.message == one.message).count();
    for error in after.iter().filter(|it| it.is_error()) {
        assert!(count(&after, error) <= count(&before, error), "new: {}\n{text}", error.message);
    }
    if let Some(fixed) = &action.diagnostic {
        assert!(count(&after, fixed) < count(&before, fixed), "still: {}\n{text}", fixed.message);
    }
    text
}

/// The action whose title starts so gives `expected`, whatever the line ends are.
#[track_caller]
fn check(title: &str, marked: &str, expected: &str) {
    for line_end in ["\n", "\r\n"] {
        let with_ends = |text: &str| {
            let end = |line: &str| if line.starts_with("//- ") { "\n" } else { line_end };
            lines(text).into_iter().map(|line| format!("{line}{}", end(line))).collect::<String>()
        };
        let (mut fixture, found) = offered(&with_ends(marked));
        let titles: Vec<&String> = found.iter().map(|action| &action.title).collect();
        let action = found.iter().find(|it| it.title.starts_with(title)).unwrap_or_else(|| panic!("only {titles:?}"));
        assert_eq!(apply(&mut fixture, action), with_ends(expected));
    }
}

/// A fragment of this text.
fn fragment(text: &str) -> String {
    format!("//- a.cgish\n{text}")
}

/// [`check`] for a fragment.
#[track_caller]
fn check_code(title: &str, marked: &str, expected: &str) {
    check(title, &fragment(marked), expected);
}

/// [`check_code`] for the body of a procedure on one line.
#[track_caller]
fn check_body(title: &str, marked: &str, expected: &str) {
    let whole = |body| format!("procedure f(in float3 value, out float r) {{ {body} }}");
    check_code(title, &whole(marked), &whole(expected));
}

/// No action's title starts so.
#[track_caller]
fn refuses(title: &str, marked: &str) {
    let (_, found) = offered(marked);
    assert!(found.iter().all(|action| !action.title.starts_with(title)), "{found:?}");
}

const SAMPLE: &str = "\
//@ N = 8
PROGRAM sample;
INTERFACE
struct { float2 at; int age; } Cell;
extern in float heights<N>, table<16>;
extern out float results<N>, marks<N>;
CODE
const float SCALE = 2;
procedure halve(in float whole, out float half) { half = whole / 2; }
template<T> order(inout T low, inout T high, in bool flip) {
    T kept = low;
    if (flip) { low = high; high = kept; }
}
procedure work(in float h, in int k, in float t<n>, out float r, out float m<_>) {
    gather h: left<-1>;
    lookup t: first<k>;
    float sum = left * SCALE, spare, last = first; // the start
    Cell cell = { [1, 2], 3 };
    for (int i = 0; i < n; i++) {
        float part;
        halve(t[i], part);
        if (part < 0) continue; else spare = part + last;
        while (true) { part -= 1; if (part < 1) break; }
        last = part, sum += spare;
    }
    { float twin = sum; cell.at.x = twin; }
    float twin = halve(cell.at.x + h);
    order(twin, sum, cell.age > k);
    do #HINT(max_count=4) sum /= 2; while (sum > 1);
    r = sum + twin;
    writeback m: sum<k>;
}
CONTROL
forall (a in heights, b in results) work(a, indexX(a), table, b, marks);
";

const STEPS: &str = "\
steps settle(inout float s<n>) {
    intern float t<n>;
    forall (i < n) { t[i] = s[i]; while (n > 1) s[i] += t[i]; }
}
CONTROL
settle(marks);
";

const PASTED: &str = "\
#define N (1 + 2)
enum Mode { A, B = 2 };
const mat2 M = mat2(1, 2, 3, 4);
float f(const vec2 p, int &k, float w[2]) {
    float[2] v = float[](1.f, 2u), u[] = {1};
    switch (k) { case A: if (!k) break; default: { p.yx *= M; } }
    if (p == vec2(0)) return (int)M[0][k] ** 2;
    return fmax(k, 0) + p.s ^ 2;
}
procedure g(float a, out float r) { return roundf(a) + (unsigned)a; }
";

#[test]
fn no_damage_to_foreign_text_panics_or_gives_overlapping_edits() {
    let (mut random, mut seen) = (fastrand::Rng::with_seed(7), 0);
    let words: Vec<&str> = PASTED.split_inclusive(|letter: char| !letter.is_alphanumeric()).collect();
    let iterations = std::env::var("CGIS_MUTANTS").map_or(60, |count| count.parse().unwrap());
    for _ in 0..iterations {
        let mut damaged = words.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..damaged.len());
            match random.usize(..8) {
                0 => damaged.truncate(at + 1),
                1..4 => damaged[at] = "",
                _ => damaged[at] = words[random.usize(..words.len())],
            }
        }
        let text = damaged.concat();
        let fixture = Fixture::new(&fragment(&text));
        let all = TextRange::up_to(crate::TextSize::of(&**fixture.main.text(fixture.analysis().db())));
        for action in actions(&fixture, all) {
            assert!(action.edits.is_sorted_by(|a, b| a.0.range.end() <= b.0.range.start()), "{action:?}");
            seen += 1;
        }
    }
    assert!(seen > iterations, "{seen}");
}

#[test]
fn no_selection_of_damaged_text_panics_or_gives_overlapping_edits() {
    let (mut random, mut seen) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..20 {
        let mut text = SAMPLE.replace("CONTROL\n", STEPS);
        for _ in 0..3 {
            let at = random.usize(..text.len() - 8);
            let inserted = ["", "q", " #HINT(no_FBO) ", "table", "gather h: g<1>;", "g(", "\r"][random.usize(..7)];
            text.replace_range(at..at + random.usize(..8), inserted);
        }
        let (fixture, end) = (Fixture::new(&text), text.len() as u32);
        for start in 0..=end {
            let range = TextRange::new(start.into(), end.min(start + random.u32(..2) * random.u32(..40)).into());
            for action in actions(&fixture, range) {
                assert!(action.edits.is_sorted_by(|a, b| a.0.range.end() <= b.0.range.start()), "{action:?}");
                seen += 1;
            }
        }
    }
    assert!(seen > 50, "{seen}");
}
