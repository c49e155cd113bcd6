//! Hovers, and a program that the other features of typing share.

mod library;
mod steps;
pub(crate) mod values;

use crate::fixture::Fixture;
use crate::{HoverSection, TextRange, TextSize};

/// A sound program that has a little of everything.
pub(crate) const PROGRAM: &str = "
//@ gain = 0.5 * 3
//@ heat = u * random
//@ steps 2
PROGRAM p;
INTERFACE
struct { float3 at; uint age, id; } Body;
extern in float gain; // how far to go
// All that moves.
// Never <empty>.
extern inout Body bodies<W,H>;
intern float heat<32,16>;
extern out float total;
CODE
const int STEP = 2 * 4;
template<T> copy(in T from, out T to) { T held = from; to = held; }
instance copy<float> keep;
procedure move(inout Body b, // the one to move
               in float by) {
    gather b: left<-1,0>, up<0,-1>;
    float2 shift = b.at.xy * STEP, spare;
    if (left.age < b.id) b.at.x += shift \\ shift + by;
    for (int i = 0; i < STEP; i++) #HINT(max_count=4, cpu:max_count=8) b.age = sqrt(by);
}
procedure add(in float next, reduce float sum) { sum += next; }
CONTROL
forall (each in bodies) move(each, gain);
forall (h in heat) add(h, total);
";

/// [`PROGRAM`] with the cursor where `marked` has it.
pub(crate) fn at(marked: &str) -> String {
    with_cursor(PROGRAM, marked)
}

/// `text` with the cursor where `marked` has it.
fn with_cursor(text: &str, marked: &str) -> String {
    assert!(text.contains(&marked.replace("$0", "")), "there is no `{marked}`");
    text.replacen(&marked.replace("$0", ""), marked, 1)
}

fn sections(text: &str) -> Vec<String> {
    use HoverSection::*;
    let fixture = Fixture::new(text);
    let sections = fixture.analysis().hover(fixture.main, fixture.cursor).into_iter().flat_map(|it| it.sections);
    sections.map(|(Code(text) | Prose(text) | Comment(text) | Drawing(text))| text).collect()
}

/// The hover at the cursor has these sections; one that ends in `…` only starts so.
#[track_caller]
fn check(text: &str, expected: &[&str]) {
    let mut found = sections(text);
    for (found, expected) in found.iter_mut().zip(expected) {
        if expected.strip_suffix('…').is_some_and(|start| found.starts_with(start)) {
            *found = (*expected).into();
        }
    }
    assert_eq!(found, expected);
}

#[test]
fn expressions_show_their_types_and_conversions() {
    check(&at("xy $0* STEP"), &["float2", "The right side is converted from `int` to `float2`.", "Multiplies…"]);
    check(&at("b.at.$0xy"), &["float2"]);
    check(&at("0.5 * $03"), &["int", "Here it is converted from `int` to `float`."]);
    check(&at("$0sqrt"), &["float", "Here it is converted from `float` to `uint`. The value is…", "The square…"]);
}

#[test]
fn names_show_their_declarations_and_comments() {
    check(&at("//@ $0gain"), &["extern in float gain", "how far to go"]);
    check(&at("<W,$0H>"), &["int H // size"]);
    check(&at("< $0STEP"), &["const int STEP = 2 * 4", "Its value is `8`."]);
    check(&at("inout $0Body b,"), &["struct {\n    float3 at;\n    uint age, id;\n} Body"]);
    check(&at("$0move(each"), &["procedure move(inout Body b, in float by)"]);
    check(&at("$0keep"), &["instance copy<float> keep"]);
    check(&at("< $0b.id"), &["inout Body b", "the one to move"]);
    check(&at("+ by$0;"), &["in float by"]);
    check(&at("b.$0id"), &["uint id"]);
    check(&at("move($0each"), &["Body each in bodies"]);
    check(&at("to = $0held"), &["T held"]);
    check(&at("$0spare").replace("spare;", "spare = ;"), &["float2 spare"]);
}

#[test]
fn streams_show_their_flow_size_and_users() {
    check(
        &at("in $0bodies"),
        &[
            "extern inout Body bodies<W,H>",
            "All that moves.\nNever <empty>.",
            "An input and an output. `W` × `H` elements of 20 bytes.",
            "Read by `move`. Written by `move`.",
            "On wgpu it has 3 buffers to itself.",
            "buffer bodies.at <W,H>…",
        ],
    );
    check(
        &at("in $0heat"),
        &[
            "intern float heat<32,16>",
            "Internal to the program. 32 × 16 elements of 4 bytes, 2.0 KiB in all.",
            "Read by `add`. Written by no step.",
            "On wgpu it has a buffer to itself.",
            "buffer heat <32,16>…",
        ],
    );
}

#[test]
fn gathers_draw_their_stencil() {
    check(&at("$0gather"), &["Reads neighbours…", "     -1   0\n-1   ·    up\n 0  left  b"]);
    check(&at("($0left"), &["Body left // variable", "      -1     0\n-1    ·      up\n 0  [left]   b"]);
}

#[test]
fn words_show_the_manual() {
    check(&at("$0if (left"), &["Runs a statement…"]);
    check(&at("$0const"), &["Names a value…"]);
    check(&at("x $0+= shift"), &["Short for `a = a + (b)`.…"]);
    check(&at("$0steps"), &["Executes CONTROL…"]);
    check(&at("$0random"), &["float", "A number from 0…"]);
    check(&at("$0for (int"), &["Sets up once…", "This loop runs exactly 8 iterations."]);
    check(&at("the $0one"), &[]);
    check(&at("left<-1,0$0>"), &[]);
}

#[test]
fn hints_show_their_effect_under_each_profile() {
    let effects = "- `wgpu` (selected): an innermost loop without `continue` is unrolled up to 4 times\n\
                   - `cpu`: overridden by `cpu:max_count=8`\n- `NV30`: nothing; it has no loops…";
    let verdict = "This loop runs exactly 8 iterations, so the count is too low.";
    check(&at("$0max_count=4"), &["max_count=4", "States…", effects, verdict]);
    check(
        &at("cpu:$0max"),
        &[
            "cpu:max_count=8",
            "States…",
            "- `wgpu` (selected): nothing; it is for `cpu`…",
            "This loop runs exactly 8 iterations, so the count holds.",
        ],
    );
    check(&at("$0cpu:"), &["The CPU back end."]);
    check(&PROGRAM.replace("max_count=4", "$0no_FBO"), &["no_FBO", "On a GPU…", "This one is ignored…"]);
    let loose = PROGRAM.replace("CODE", "#HINT($0no_texture_reuse) CODE");
    check(&loose, &["no_texture_reuse", "Promises…", "- `wgpu` (selected): nothing; it has no textures…"]);
}

#[test]
fn a_fragment_sees_its_programs_declarations() {
    check(
        "//- main.cgis\nPROGRAM p; INTERFACE struct {\n/* a count */\nint n; } Cell; CODE import \"a.cgish\"; CONTROL
         //- a.cgish\nprocedure f(inout Cell c) { c.$0n += 1; }",
        &["int n", "a count"],
    );
}

#[test]
fn no_offset_of_mutated_text_makes_a_feature_of_typing_panic() {
    const PIECES: [&str; 12] = ["", ".", "(", "}", "\"", "#", "é", "/*", "\n//@ ", ",", "<", " forall "];
    let mut state = 7u32;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as usize % bound
    };
    for _ in 0..8 {
        let mut text = PROGRAM.to_owned();
        for _ in 0..8 {
            let [start, end] = [below(text.len()), below(9)];
            let range = text.floor_char_boundary(start)..text.floor_char_boundary(start + end);
            text.replace_range(range, PIECES[below(PIECES.len())]);
        }
        let fixture = Fixture::new(&text);
        let (analysis, whole) = (fixture.analysis(), TextRange::up_to(TextSize::of(&text)));
        assert!(analysis.inlay_hints(fixture.main, whole).is_sorted_by_key(|hint| hint.offset));
        for offset in (0..=text.len()).filter(|&at| text.is_char_boundary(at)).map(|at| TextSize::new(at as u32)) {
            assert!(analysis.hover(fixture.main, offset).is_none_or(|it| it.range.contains_inclusive(offset)));
            assert!(analysis.completions(fixture.main, offset, true).is_none_or(|it| it.range.end() == offset));
            assert!(analysis.signature_help(fixture.main, offset).is_none_or(|it| it.label.contains('(')));
        }
    }
}

#[test]
fn sizes_of_parameters_and_combining_writebacks() {
    let text = "PROGRAM p; INTERFACE CODE const int ONE = 1;
        procedure f(inout int grid<_,rows>) { int i = ONE; writeback grid max rows<i,i>; } CONTROL\n//@ run steps";
    let at = |marked: &str| text.replacen(&marked.replace("$0", ""), marked, 1);
    check(&at("max $0rows"), &["int rows // size", "The size of `grid` along y."]);
    check(&at("<$0_"), &["The size of `grid` along x. A name …"]);
    check(&at("m$0ax"), &["Keeps the greatest …"]);
    check(&at("= $0ONE"), &["const int ONE = 1"]);
    check(&at("run $0steps"), &["Starts a named run. …"]);
    check(&at("PROGRAM $0p"), &["Names the program. …"]);
}
