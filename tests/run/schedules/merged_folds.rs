//! Folds that `--fuse` merges with the maps around them, against the CPU running each call by itself.

use serde_json::Value;

use crate::common::Folder;

const HEAD: &str = "\
PROGRAM p;
INTERFACE
struct { float top, total; } Running;
extern in float image<W,H>, gain<W>;
extern inout float result<W,H>, means<H>;
extern inout float change;
intern float top<H>, total<1,H>, lows<W,1>, highs<W,1>, rest<W,H>, way<W,H>, pushed<W,H>;
intern Running running<H>;
CODE
import \"std/reduce.cgish\";
procedure start(in float v, out Running r) { r.top = v, r.total = 1; }
procedure online(in Running later, reduce Running r) {
    float most = r.top max later.top;
    r.total = r.total * exp(r.top - most) + later.total * exp(later.top - most);
    r.top = most;
}
procedure push(in float p, out float q) { gather p: a<-1,0>, b<1,0>, c<0,-1>, d<0,1>; q = 5 * p - a - b - c - d; }
procedure relax(inout float u, out float step) { gather u: a<-1,0>, b<1,0>; step = (a + b) / 2 - u; u += step; }
procedure advance(inout float x, inout float r, in float p, in float q, in float by) { x += by * p, r -= by * q; }
CONTROL
";

const SOFTMAX: &str = "\
forall (v in image) HINT maximum(v, top);
forall (v in image, r in result) r = exp(v - top[indexY(v)]);
forall (r in result) sum(r, total);
forall (r in result) r *= W / total[0, indexY(r)];";

const GRADIENTS: &str = "\
float before = 0, along = 0;
forall (b in image, x in result, r in rest, p in way) x = 0, r = b, p = b;
forall (r in rest) sum(r * r, change);
for (int i = 0; i < 4 and change > 1e-20; i++) {
    forall (p in way, q in pushed) HINT { push(p, q); sum(p * q, along); }
    before = change;
    forall (x in result, r in rest, p in way, q in pushed) { advance(x, r, p, q, before / along); sum(r * r, change); }
    forall (p in way, r in rest) p = r + change / before * p;
}";

fn folder(control: &str, [width, height]: [u32; 2], hints: &str) -> Folder {
    let control = control.replace("HINT", &format!("#HINT({hints})"));
    Folder::program(&format!("{HEAD}{control}\n//@ W = {width}\n//@ H = {height}\n//@ steps 2\n"))
}

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Object(fields) => fields.values().flat_map(numbers).collect(),
        number => vec![number.as_f64().unwrap()],
    }
}

/// Asserts that some steps run under a schedule with `phrase` in its description, and give the CPU's results.
#[track_caller]
fn check(control: &str, extents: [u32; 2], hints: &str, phrase: &str) {
    let folder = folder(control, extents, hints);
    let (_, expected) = folder.results(&["--backend", "cpu"]);
    let (report, outputs) = folder.results(&["--backend", "wgpu", "--fuse"]);
    let kernels = report["kernels"].as_array().unwrap();
    let schedules: Vec<&str> = kernels.iter().filter_map(|it| it["schedule"]["description"].as_str()).collect();
    assert!(schedules.iter().any(|schedule| schedule.contains(phrase)), "{schedules:?}");
    for (found, expected) in numbers(&outputs).into_iter().zip(numbers(&expected)) {
        assert!((found - expected).abs() <= 1e-3 * (expected.abs() + 0.1), "{found} is not {expected}");
    }
}

#[test]
fn a_softmax_holds_its_rows_in_registers() {
    check(SOFTMAX, [1024, 3], "threads=64", "each row in the registers of 64 threads");
    check(SOFTMAX, [37, 21], "per_thread=5", "each row in the registers of 8 threads");
}

#[test]
fn long_rows_are_read_again() {
    check(SOFTMAX, [1000, 3], "threads=32, per_thread=8", "each row in 4 pieces");
}

#[test]
fn a_fold_of_structs_joins_the_map_that_reads_it() {
    let control = "forall (v in image) HINT online(start(v), running);
        forall (x < W, y < H) result[x, y] = image[x, y] - running[y].top - ln(running[y].total);";
    check(control, [300, 5], "per_thread=8", "each row in the registers of 64 threads");
}

#[test]
fn a_layer_norm_computes_on_its_results_between_the_folds() {
    let control = "forall (v in image) HINT sum(v, top);
        forall (m in means, t in top) m = 0.5 * m + t / W;
        forall (v in image) sum((v - means[indexY(v)]) * (v - means[indexY(v)]), total);
        forall (y < H) top[y] = 1 / sqrt(total[0, y] / W + 1e-5);
        forall (x < W, y < H) result[x, y] = (image[x, y] - means[y]) * top[y] * gain[x];";
    check(control, [96, 11], "per_thread=12", "each row in the registers of 8 threads");
}

#[test]
fn columns_are_scaled_to_their_ranges() {
    let control = "forall (v in image) HINT { minimum(v, lows); maximum(v, highs); }
        forall (x < W, y < H) result[x, y] = (image[x, y] - lows[x, 0]) / (highs[x, 0] - lows[x, 0] + 1);";
    check(control, [45, 50], "per_thread=8", "each column in the registers of 8 threads");
}

#[test]
fn a_round_of_conjugate_gradients_is_three_dispatches() {
    check(GRADIENTS, [64, 40], "threads=64", "6 kernels in 3 dispatches");
    check(GRADIENTS, [37, 21], "threads=64", "6 kernels in 3 dispatches");
}

#[test]
fn a_round_over_counters_with_its_own_variables_is_merged_too() {
    let control = "forall (x < W, y < H) { rest[x, y] = image[x, y]; way[x, y] = image[x, y]; }
        forall (r in rest) sum(r * r, change);
        for (int i = 0; i < 3; i++) {
            forall (x < W, y < H) HINT pushed[x, y] = 3 * way[x, y] - way[x - 1, y] - way[x + 1, y];
            float along = 0;
            forall (x < W, y < H) sum(way[x, y] * pushed[x, y], along);
            float by = change / along;
            forall (x < W, y < H) { result[x, y] += by * way[x, y]; rest[x, y] -= by * pushed[x, y]; }
            float next = 0;
            forall (r in rest) sum(r * r, next);
            forall (x < W, y < H) way[x, y] = rest[x, y] + next / change * way[x, y];
            change = next;
        }";
    check(control, [64, 40], "threads=64", "7 kernels in 3 dispatches");
}

#[test]
fn many_partial_results_are_merged_first() {
    check(GRADIENTS, [64, 40], "threads=4", "6 kernels in 5 dispatches");
}

#[test]
fn a_sweep_in_place_shares_a_pass_with_its_residual() {
    let control = "forall (u in result, s in rest) HINT { relax(u, s); maximum(abs(s), change); }";
    check(control, [64, 40], "threads=64", "2 kernels in 2 dispatches");
}

#[test]
fn a_scalar_between_independent_folds_takes_no_dispatch() {
    let control = "float first = 0, second = 0;
        forall (v in image) HINT sum(v, first);
        float mean = first / (W * H);
        forall (v in image) sum(v * v, second);
        change += sqrt(second / (W * H) - mean * mean);
        forall (v in image, r in result) r = (v - mean) / change;";
    check(control, [50, 30], "threads=64", "5 kernels in 2 dispatches");
}

#[test]
fn the_result_of_another_row_is_named_as_the_obstacle() {
    let control = "forall (v in image) HINT sum(v, top);\nforall (v in image, r in result) r = v / top[indexY(v) + 1];";
    let (report, _) = folder(control, [64, 8], "threads=64").results(&["--backend", "wgpu", "--fuse"]);
    let obstacle = &report["kernels"][0]["schedule"]["obstacles"][0];
    assert!(obstacle["reason"].as_str().unwrap().contains("`top` is written, and also read"), "{obstacle}");
    assert_eq!(obstacle["line"], HEAD.lines().count() + 2);
}
