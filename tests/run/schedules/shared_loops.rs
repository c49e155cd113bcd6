//! Loops that threads share.

use serde_json::{Value, json};

use crate::common::{BACKENDS, Folder};

/// Rows of 3 to 5 entries, with one of 70 more in every 16, and one of 9,000 more.
const SPARSE: &str = "//@ N = 1000
//@ E = 17340
//@ starts = 4 * x + x % 2 + 70 * (x / 16) + (x > 700 ? 9000 : 0)
//@ columns = x * 37 % N
//@ entries = x % 7 - 3
//@ v = x % 5
PROGRAM p;
INTERFACE
extern in int starts<(N + 1)>, columns<E>;
extern in float entries<E>, v<N>;";

const DENSE: &str = "//@ a = (x * 7 + y * 13) % 11
PROGRAM p;
INTERFACE
extern in float a<W,H>;";

const DEALT: &str = "dealt out evenly";
const SIMPLE: &str = "a thread, in storage order";

fn program(head: &str, globals: &str, control: &str) -> Folder {
    Folder::program(&format!("{head}\n{globals}\nCODE\nCONTROL\n{control}\n"))
}

fn dense([width, height]: [u32; 2], globals: &str, control: &str) -> Folder {
    program(&format!("//@ W = {width}\n//@ H = {height}\n{DENSE}"), globals, control)
}

/// Asserts that a large GPU would get a schedule with `phrase` in it.
#[track_caller]
fn assert_schedule(folder: &Folder, phrase: &str) {
    let listing = folder.cgis(&["emit", "p.cgis", "--target", "ssa"]).stdout;
    let schedules: Vec<&str> = listing.lines().filter(|line| line.starts_with("schedule:")).collect();
    assert!(schedules.iter().any(|line| line.contains(phrase)), "{schedules:?}\n{}", folder.read("p.cgis"));
}

/// The same, and that both back ends agree exactly. Returns their outputs.
#[track_caller]
fn check(folder: &Folder, phrase: &str) -> Value {
    assert_schedule(folder, phrase);
    let [first, second] = BACKENDS.map(|backend| folder.results(&["--backend", backend]).1);
    assert!(first == second, "{}", folder.read("p.cgis"));
    first
}

#[test]
fn short_and_huge_rows_are_dealt_out_in_every_spelling() {
    let term = "entries[e] * v[columns[e]]";
    let bodies = [
        format!("float t = 0; for (int e = starts[i]; e < starts[i + 1]; e++) t += {term}; r[i] = t;"),
        format!("float t = 0; int e = starts[i + 1]; while (e != starts[i]) {{ e--; t += {term}; }} r[i] = t;"),
        format!(
            "float t = v[i]; int n = starts[i + 1] - starts[i];
             for (int k = 0; k <= n - 1; k++) {{ int e = starts[i] + k; t += {term}; }} r[i] = t - v[i];"
        ),
        format!("for (int e = starts[i]; e < starts[i + 1]; e++) r[i] += {term};"),
    ];
    let outputs = bodies.map(|body| {
        let control = format!("forall (i < N) #HINT(share_loop=256) {{ {body} }}");
        check(&program(SPARSE, "extern out float r<N>;", &control), DEALT)
    });
    assert!(outputs.iter().all(|output| *output == outputs[0]));
}

#[test]
fn many_short_rows_are_shared_and_few_are_unrolled() {
    let sums =
        |term: &str| format!("forall (y < H) {{ float t = 0; for (int x = 0; x < W; x++) t += {term}; r[y] = t; }}");
    let globals = "extern in float flat<(W * H)>; extern out float r<H>;";
    for term in ["a[x, y]", "flat[y * W + x]"] {
        assert_schedule(&dense([32, 1 << 17], globals, &sums(term)), "shared among 8 threads");
        assert_schedule(&dense([32, 1 << 10], globals, &sums(term)), SIMPLE);
    }
    assert_schedule(&dense([32, 1 << 17], globals, &sums("flat[y + x * H]")), SIMPLE);
}

#[test]
fn several_right_hand_sides_stay_side_by_side() {
    let control = "forall (c < 8, i < N) #HINT(share_loop=32) {
        float t = 0;
        for (int e = starts[i]; e < starts[i + 1]; e++) t += entries[e] * v[columns[e] + c];
        r[c, i] = t;
    }";
    check(&program(SPARSE, "extern out float r<8,N>;", control), DEALT);
}

#[test]
fn the_edges_of_some_nodes_push_and_write() {
    let control = "forall (i < N) #HINT(share_loop=256, no_private_bins) {
        if (v[i] > 1) for (int e = starts[i]; e < starts[i + 1]; e++) { r[columns[e]] += v[i]; row[e] = i; }
    }";
    check(&program(SPARSE, "extern out float r<N>; extern out int row<E>;", control), DEALT);
}

#[test]
fn a_loop_may_pick_out_one_entry_and_mark_elements() {
    let control = "forall (i < N) #HINT(share_loop=256) {
        float sum = 0, own = 1;
        for (int e = starts[i]; e < starts[i + 1]; e++) {
            if (columns[e] % 3 == i % 3) own = entries[e]; else sum += entries[e];
            if (e % 97 == 0) marks[columns[e]] = 1;
        }
        r[i] = sum * own;
    }";
    check(&program(SPARSE, "extern out float r<N>; extern out int marks<N> : uint8;", control), DEALT);
}

#[test]
fn the_first_of_equal_maxima_wins() {
    let control = "forall (y < H) #HINT(threads=32, share_loop=128) {
        float most = -1; int at = -1;
        for (int x = 0; x < W; x++) if (x != y and a[x, y] > most) { most = a[x, y]; at = x; }
        r[y] = at;
    }";
    assert_eq!(check(&dense([3001, 3], "extern out int r<H>;", control), "further pass")["r"], json!([3, 9, 4]));
}

#[test]
fn later_loops_use_the_results_of_earlier_ones() {
    for (share, phrase) in [(16, "among 16 threads"), (1024, "further pass")] {
        let control = format!(
            "forall (y < H) #HINT(share_loop={share}) {{
                float most = a[0, y], sum = 0;
                for (int x = 1; x < W; x++) most max= a[x, y];
                for (int x = 0; x < W; x++) sum += most - a[x, y];
                for (int x = 0; x < W; x++) r[x, y] = a[x, y] * sum;
            }}"
        );
        check(&dense([1100, 7], "extern out float r<W,H>;", &control), phrase);
    }
}

#[test]
fn a_loop_that_only_a_wrapping_counter_ends_runs_to_its_end() {
    let control = "forall (y < H) #HINT(share_loop=8) {
        int count = 0;
        for (int k = 2147483600 + int(a[0, y]); k != -2147483600; k++) count++;
        r[y] = count;
    }";
    assert_eq!(check(&dense([1, 2], "extern out int r<H>;", control), "among 8 threads")["r"], json!([96, 94]));
}

#[test]
fn iterations_that_need_their_order_keep_it() {
    let loops = [
        "float t = 0; for (int x = 0; x < W; x++) t = -t + a[x, y]; r[0, y] = t;",
        "float t = 0; for (int x = 0; x < W; x++) { t += a[x, y]; r[x, y] = t; }",
        "for (int x = 0; x < W; x++) r[x / 8, y] = a[x, y];",
        "for (int x = 0; x < W; x++) r[int(a[x, y]), y] += 1;",
    ];
    for body in loops {
        let control = format!("forall (y < H) #HINT(share_loop=32, no_private_bins) {{ {body} }}");
        check(&dense([300, 5], "extern out float r<W,H>;", &control), SIMPLE);
    }
}

#[test]
fn only_large_launches_that_gain_are_shared_without_a_hint() {
    let rows = "forall (y < H) { float t = 0; for (int x = 0; x < W; x++) t += a[x, y]; r[y] = t; }";
    let columns = "forall (x < W) { float t = 0; for (int y = 0; y < H; y++) t += a[x, y]; r[x] = t; }";
    let escape =
        "forall (y < H) { float z = a[0, y]; int n = 0; while (n < 999 and z < 99) z = z * z + 0.1, n++; r[y] = n; }";
    let cases = [
        ([4096, 4096], rows, "shared among"),
        ([64, 1 << 18], columns, "further pass"),
        ([1 << 18, 64], columns, SIMPLE),
        ([200, 100], rows, SIMPLE),
        ([1, 1 << 20], escape, SIMPLE),
    ];
    for (sizes, control, phrase) in cases {
        let result = if control == columns { "extern out float r<W>;" } else { "extern out float r<H>;" };
        assert_schedule(&dense(sizes, result, control), phrase);
    }
    let large = SPARSE.replace("N = 1000", "N = 100000").replace("E = 17340", "E = 900000");
    let control = "forall (i < N) { for (int e = starts[i]; e < starts[i + 1]; e++) r[i] += entries[e]; }";
    assert_schedule(&program(&large, "extern out float r<N>;", control), DEALT);
}
