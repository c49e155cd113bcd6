//! Filters, chains of them and sweeps in blocks of registers, against the CPU running each call by itself.

use serde_json::{Value, json};

use crate::common::Folder;
use crate::common::values::difference;

const HEAD: &str = "\
PROGRAM p;
INTERFACE
struct { float height; double speed; float trail[2]; } Wave;
extern inout float image<W,H>;
extern in float weights<5>;
extern out float result<W,H>;
intern float rows<W,H>;
intern float grey<W,H> : unorm8;
extern inout Wave waves<W,H>;
CODE
procedure blur(in int2 at, in int2 along, in float source<_,_> BORDER, in float taps<_>, out float total) {
    total = 0;
    for (int i = -2; i <= 2; i++) total += taps[i + 2] * source[at + i * along];
}
procedure relax(inout float c) { gather c BORDER: w<-1,0>, e<1,0>, n<0,-1>, se<1,1>; c = (c + w + e + n + se) / 5; }
procedure ripple(inout Wave c, in float push) {
    gather c: w<-1,0>, s<0,1>;
    c.speed += double(w.height + s.height - 2 * c.height + s.trail[1]) / 4;
    c.trail[1] = c.trail[0], c.trail[0] = c.height;
    c.height += float(c.speed) + push;
}
CONTROL
";

const DIAGONALS: &str = "\
forall (r in rows) HINT blur(indexXY(r), [1, 1], image, weights, r);
forall (r in result) blur(indexXY(r), [1, -1], rows, weights, r);";
const SWEEPS: &str = "for (int i = 0; i < 7; i++) forall (c in image) HINT relax(c);";

/// Two rows of a quad in each thread.
const QUADS: &str = "tile=2, per_thread=8";

fn folder(control: &str, border: &str, [width, height]: [u32; 2], hints: &str) -> Folder {
    let hint = if hints.is_empty() { String::new() } else { format!("#HINT({hints})") };
    let text = format!("{HEAD}{control}").replace("HINT", &hint).replace("BORDER", border);
    let inputs = "//@ image = (7 * x + 13 * y) % 31 / 32.0\n//@ weights = (x + 1) / 16.0";
    Folder::program(&format!("{text}\n//@ W = {width}\n//@ H = {height}\n{inputs}\n"))
}

/// Asserts that the GPU gives the CPU's results, and returns the schedule of its last kernel.
#[track_caller]
fn run(folder: &Folder) -> Value {
    let (_, expected) = folder.results(&["--backend", "cpu"]);
    let (report, got) = folder.results(&["--backend", "wgpu", "--fuse"]);
    assert_eq!(difference("", &expected, &got, 1e-5), None, "{}", folder.read("p.cgis"));
    report["kernels"].as_array().unwrap().last().unwrap()["schedule"].clone()
}

/// The schedules that a large GPU gets.
fn listed(folder: &Folder) -> Vec<String> {
    let listing = folder.cgis(&["emit", "p.cgis", "--target", "ssa", "--fuse"]).stdout;
    listing.lines().filter_map(|line| line.strip_prefix("schedule: ")).map(str::to_owned).collect()
}

#[test]
fn large_stencils_are_merged_by_themselves_and_small_ones_are_not() {
    let separable = DIAGONALS.replace("[1, 1]", "[1, 0]").replace("[1, -1]", "[0, 1]");
    for (control, phrase) in [(&separable[..], "through 2 calls"), (SWEEPS, "sweeps a launch")] {
        let has_phrase = |size, hints| listed(&folder(control, "", size, hints)).iter().any(|it| it.contains(phrase));
        assert!(has_phrase([2048, 2048], ""), "{phrase}");
        assert!(!has_phrase([2048, 2048], "no_tiles"), "{phrase}");
        assert!(!has_phrase([64, 64], ""), "{phrase}");
    }
}

#[test]
fn a_filter_that_repeats_on_the_same_input_is_not_swept() {
    let is_swept = |source: &str| {
        let folder = Folder::program(&format!(
            "PROGRAM p; INTERFACE extern inout float a<2048,2048>, r<2048,2048>; CODE CONTROL
             for (int i = 0; i < 9; i++)
                 forall (x < 2046, y < 2046) r[x + 1, y + 1] = a[x, y + 1] + {source}[x + 2, y + 1];"
        ));
        listed(&folder).iter().any(|schedule| schedule.contains("sweeps a launch"))
    };
    assert!(!is_swept("a") && is_swept("r"));
}

#[test]
fn a_producer_is_computed_again_around_each_block_under_every_border() {
    for (border, size) in [("", [12, 7]), ("", [13, 6]), ("wrap", [12, 5]), ("mirror", [9, 6]), ("zero", [8, 3])] {
        let schedule = run(&folder(DIAGONALS, border, size, QUADS));
        assert_eq!(schedule["description"], "blocks of 4 × 2 in each thread's registers, through 2 calls");
    }
}

#[test]
fn sweeps_give_what_single_launches_do_under_every_border() {
    for (border, size) in [("", [16, 9]), ("wrap", [6, 2]), ("mirror", [12, 8]), ("zero", [11, 4])] {
        let schedule = run(&folder(SWEEPS, border, size, &format!("{QUADS}, sweeps=3")));
        assert_eq!(schedule["description"], "blocks of 4 × 2 in each thread's registers, 3 sweeps a launch");
    }
}

#[test]
fn beyond_the_edge_a_sweep_sees_the_cell_at_the_edge() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern inout int a<8>; CODE
        procedure add_left(inout int c) { gather c: left<-1>; c += left + 1; }
        CONTROL for (int i = 0; i < 3; i++) forall (c in a) #HINT(sweeps=3, tile=4) add_left(c);
        //@ a = x",
    );
    let (report, outputs) = folder.results(&["--backend", "wgpu"]);
    assert_eq!(outputs["a"], json!([7, 8, 12, 19, 27, 35, 43, 51]));
    assert_eq!(report["kernels"][0]["schedule"]["settings"]["sweeps"], 3);
    assert_eq!(report["kernels"][0]["launches"], 3);
}

#[test]
fn each_spelling_of_a_repeated_stencil_is_swept() {
    let mean = "(image[x, y + 1] + image[x + 2, y + 1] + image[x + 1, y] + image[x + 1, y + 2]) / 4";
    let rounds = [
        "forall (r in result) HINT blur(indexXY(r), [1, 1], image, weights, r); swap(image, result);".to_owned(),
        format!("forall (x < W - 2, y < H - 2) HINT result[x + 1, y + 1] = {mean}; swap(image, result);"),
        format!("forall (y < H - 2, x < W - 2) HINT image[x + 1, y + 1] = {mean};"),
        "forall (x < W, y < H) HINT if (x > 0 and y < H - 1) image[x, y] = image[x - 1, y + 1] / 2;".to_owned(),
        "forall (x < W, y < H) HINT image[x, y] = image[(x + W - 1) % W, y] - image[x, y == H - 1 ? 0 : y + 1];"
            .to_owned(),
        "forall (c in waves, v in image) HINT ripple(c, v);".to_owned(),
    ];
    for round in rounds {
        let control = format!("for (int i = 0; i < 5; i++) {{ {round} }}");
        let schedule = run(&folder(&control, "", [12, 9], &format!("{QUADS}, sweeps=2")));
        assert_eq!(schedule["settings"]["sweeps"], 2, "{round}");
    }
}

#[test]
fn a_picture_in_one_dimension_is_swept_in_blocks_of_rows() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern inout int a<120>; CODE CONTROL
        for (int round = 0; round < 4; round++) forall (i < 120) #HINT(sweeps=2, tile=2, per_thread=8)
            if (i % 12 > 0 and i / 12 < 9) a[i] = a[i - 1] + 3 * a[i + 12];
        //@ a = x * x % 17",
    );
    assert_eq!(run(&folder)["description"], "blocks of 4 × 2 in each thread's registers, 2 sweeps a launch");
}

#[test]
fn a_stream_with_a_format_rounds_though_it_is_not_stored() {
    let control = "forall (g in grey) HINT g = image[indexXY(g) + [1, 0]] * 1.3;
        forall (r in result) blur(indexXY(r), [1, 1], grey, weights, r);";
    assert!(run(&folder(control, "", [8, 5], QUADS))["description"].as_str().unwrap().ends_with("through 2 calls"));
}

#[test]
fn windows_that_are_too_long_to_unroll_keep_their_loop() {
    for bound in ["67", "301", "int(weights[4] * 16)"] {
        let control = format!(
            "forall (x < W, y < H) HINT {{
                float total = 0;
                for (int j = {bound}; j >= 0; j--) total += image[x + 1, y - j + 3] - weights[j] * image[x, y + j];
                result[x, y] = total;
            }}"
        );
        assert_eq!(
            run(&folder(&control, "", [8, 21], QUADS))["description"],
            "blocks of 4 × 2 in each thread's registers"
        );
    }
}

#[test]
fn what_keeps_sweeps_apart_is_named_with_its_line() {
    let control = "for (int i = 0; i < 4; i++) forall (x < W, y < H) HINT
        image[x, y] = image[x + int(weights[4] * 4), y];";
    let schedule = run(&folder(control, "", [8, 5], "sweeps=2"));
    let obstacles = schedule["obstacles"].to_string();
    assert!(obstacles.contains("`image` is not read at a constant distance from the position"), "{obstacles}");
    assert_eq!(schedule["obstacles"][0]["line"], HEAD.lines().count() + 2);
}

#[test]
fn a_plain_map_obeys_its_hints() {
    let steps = ["forall (c in image) HINT c *= 2;", "forall (c in image) HINT relax(c);"];
    for (step, elements) in steps.into_iter().zip([7, 3]) {
        let schedule = run(&folder(step, "", [37, 11], &format!("threads=32, per_thread={elements}")));
        let expected = format!("workgroups of 32 threads, {elements} elements a thread");
        assert!(schedule["description"].as_str().unwrap().starts_with(&expected), "{schedule}");
    }
}
