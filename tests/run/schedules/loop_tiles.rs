//! Loops whose loads go through tiles in workgroup memory, and divisions that become multiplications.

use crate::common::values::difference;
use crate::common::{BACKENDS, Folder};

const MATRICES: &str = "extern in float a<K,M>, b<N,K>; extern out float c<N,M>;";
const FORMULAS: [&str; 2] = ["a = (x * 3 + y) % 7 - 3", "b = (x + y * 5) % 9 - 4"];
const PRODUCT: &str = "float total = 0; for (int k = 0; k < K; k++) total += a[k, y] * b[x, k]; c[x, y] = total;";

/// A folder with a program that has these `//@` lines, globals and steps.
fn folder(directives: &[&str], globals: &str, control: &str) -> Folder {
    let lines: String = directives.iter().map(|line| format!("//@ {line}\n")).collect();
    Folder::program(&format!(
        "{lines}PROGRAM p;\nINTERFACE\nimport \"std/math.cgish\";\n{globals}\nCODE\nCONTROL\n{control}"
    ))
}

fn product(sizes: [&str; 3], hint: &str) -> Folder {
    folder(&[&sizes[..], &FORMULAS].concat(), MATRICES, &format!("forall (x < N, y < M) {hint} {{ {PRODUCT} }}"))
}

fn emitted(folder: &Folder, target: &str) -> String {
    folder.cgis(&["emit", "p.cgis", "--target", target]).stdout
}

#[track_caller]
fn assert_schedule(folder: &Folder, phrase: &str) {
    let listing = emitted(folder, "ssa");
    let schedule = listing.lines().find(|line| line.starts_with("schedule:"));
    assert!(schedule.is_some_and(|line| line.contains(phrase)), "{schedule:?}");
}

/// Asserts that the schedule has `phrase` in it, and that the GPU agrees with the CPU.
#[track_caller]
fn check(folder: &Folder, phrase: &str, tolerance: f64) {
    assert_schedule(folder, phrase);
    let [first, second] = BACKENDS.map(|backend| folder.results(&["--backend", backend]).1);
    assert_eq!(difference("outputs", &first, &second, tolerance), None);
}

#[test]
fn the_tiles_of_a_product_shrink_with_it() {
    assert_schedule(&product(["N = 4096", "M = 4096", "K = 4096"], ""), "tiles of 128 × 128");
    assert_schedule(&product(["N = 4096", "M = 4096", "K = 32"], ""), "results a thread");
    assert_schedule(&product(["N = 512", "M = 512", "K = 512"], ""), "tiles of 32 × 64");
    for (side, hint) in [(100, ""), (4096, "#HINT(no_tiles)")] {
        let sizes = ["N", "M", "K"].map(|size| format!("{size} = {side}"));
        let listing = emitted(&product(sizes.each_ref().map(String::as_str), hint), "ssa");
        assert!(listing.contains("schedule:") && !listing.contains("tiles of"), "{listing}");
    }
}

#[test]
fn a_product_is_right_whether_or_not_its_tiles_divide_it() {
    for sizes in [["N = 64", "M = 32", "K = 96"], ["N = 44", "M = 37", "K = 70"], ["N = 35", "M = 50", "K = 67"]] {
        check(&product(sizes, "#HINT(tile=32, per_thread=16, threads=64)"), "tiles of 32 × 32", 0.0);
    }
}

#[test]
fn a_flat_product_up_to_a_scalar_gets_two_axes() {
    let globals = "extern in int a<2100>, b<1400>, terms; extern inout int c<600>;";
    let control = "forall (r in c) #HINT(tile=16, per_thread=16) {
        int row = indexX(r) / 20, column = indexX(r) % 20, k = terms;
        while (k > 0) { k--; r = r * 3 + a[row * 70 + k] * b[k * 20 + column]; }
    }";
    for terms in ["terms = 0", "terms = 70", "terms = 90"] {
        check(&folder(&[terms, "a = x % 11", "b = x % 13", "c = x"], globals, control), "tiles of 16 ×", 0.0);
    }
}

#[test]
fn a_branch_around_the_loop_keeps_its_stores_from_the_other_positions() {
    let globals = "extern in int a<80,40>; extern inout int c<40,40>;";
    let control = "forall (x < 40, y < 40) #HINT(tile=8, threads=16, per_thread=4) if (x < y) {
        int least = 1000;
        for (int k = 0; k < 80; k++) least = least min a[k, x] + a[k, y];
        c[y, x] = least;
    }";
    check(&folder(&["a = (x * 7 + y * y) % 31", "c = -1"], globals, control), "tiles of 8 × 8", 0.0);
}

#[test]
fn a_convolution_layer_is_a_product_of_pixels_and_filters() {
    let globals = "extern in float image<9,6,70>, weights<3,70,8>; extern out float result<9,6,8>;";
    let control = "forall (x < 9, y < 6, f < 8) #HINT(tile=32, per_thread=8) {
        float total = 0;
        for (int c = 0; c < 70; c++) for (int i = 0; i < 3; i++) total += image[x + i - 1, y, c] * weights[i, c, f];
        result[x, y, f] = total max 0;
    }";
    let directives = ["image = (x + 2 * y + z) % 5 - 2", "weights = (x + y * z) % 3 - 1"];
    check(&folder(&directives, globals, control), "tiles of 32 ×", 0.0);
}

#[test]
fn a_correlation_slides_either_way_and_clamps_at_both_ends() {
    let globals = "extern in int signal<301>, taps<75>; extern out int result<301>;";
    for index in ["x + k - 20", "x - k + 20"] {
        let control = format!(
            "forall (x < 301) #HINT(tile=16, per_thread=12, threads=8) {{
                int total = 0;
                for (int k = 0; k < 75; k++) total += signal[{index}] * taps[k];
                result[x] = total;
            }}"
        );
        let folder = folder(&["signal = x * x % 17 + 1", "taps = x % 7 + 1"], globals, &control);
        check(&folder, "tiles of 16 iterations in workgroup memory, 12 results a thread", 0.0);
    }
}

#[test]
fn the_first_of_the_nearest_long_vectors_is_found() {
    let globals = "extern in float queries<70,50>, points<70,P>; extern out int nearest<50>;";
    let control = "forall (q < 50) #HINT(tile=8, per_thread=1) {
        float least = 1e30;
        int best = -1;
        for (int p = 0; p < P; p++) if (p != q) {
            float squared = 0;
            for (int k = 0; k < 70; k++) squared += (queries[k, q] - points[k, p]) * (queries[k, q] - points[k, p]);
            if (squared < least) least = squared, best = p;
        }
        nearest[q] = best;
    }";
    for points in ["P = 40", "P = 37"] {
        let directives = [points, "queries = (x * y) % 5", "points = (x * y + y) % 5"];
        check(&folder(&directives, globals, control), "tiles of 8 iterations", 0.0);
    }
}

#[test]
fn each_spelling_of_gravity_takes_one_inverse_root() {
    let pulls = [
        "d * (m / (s * sqrt(s)))",
        "m * d / (r * r * r)",
        "d * m * pow(s, -1.5)",
        "m * d / pow(s, 1.5)",
        "m / s * (d / r)",
        "d * (m / s / r)",
    ];
    for (pull, ty) in pulls.into_iter().zip(["float", "float", "double"].into_iter().cycle()) {
        let globals = format!("extern in {ty}3 places<131>; extern in {ty} masses<131>; extern out {ty}3 pulls<131>;");
        let control = format!(
            "forall (p in places, total in pulls) #HINT(tile=32, per_thread=2, threads=32) {{
                total = 0;
                for (int i = 0; i < 131; i++) if (i != indexX(p)) {{
                    {ty}3 d = places[i] - p;
                    {ty} m = masses[i], s = d \\ d, r = sqrt(s);
                    total += {pull};
                }}
            }}"
        );
        let folder = folder(&["places = [x % 5, x % 7, x % 11]", "masses = x % 3 + 1"], &globals, &control);
        check(&folder, "tiles of 32 iterations in workgroup memory, 2 results a thread", 1e-4);
        let shader = emitted(&folder, "wgsl");
        let divides = shader.lines().any(|line| line.contains("sqrt(") || line.contains(" / ") && !line.contains('u'));
        assert!(shader.contains("inverseSqrt(") && !divides, "{pull}\n{shader}");
    }
}

#[test]
fn a_quotient_keeps_its_sign_where_the_root_is_not_taken() {
    let control = "forall (v in values) v = v > 0 ? 1 / sqrt(v) : 8 / v;";
    let folder = folder(&["values = x * 6 - 2"], "extern inout float values<2>;", control);
    for backend in BACKENDS {
        assert_eq!(folder.results(&["--backend", backend]).1["values"], serde_json::json!([-4.0, 0.5]));
    }
}
