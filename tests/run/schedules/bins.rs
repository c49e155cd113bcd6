//! Combining stores: private bins, queues, and sums of floats that must not stall.

use serde_json::{Value, json};

use crate::common::{BACKENDS, Folder, Outcome};

/// A folder with a program that has these `//@` lines, globals and steps.
fn folder(directives: &[&str], globals: &str, control: &str) -> Folder {
    let lines: String = directives.iter().map(|line| format!("//@ {line}\n")).collect();
    Folder::program(&format!("{lines}PROGRAM p;\nINTERFACE\n{globals}\nCODE\nCONTROL\n{control}"))
}

/// The outputs on the CPU, on the GPU, and on the GPU without its optional features.
fn outputs_everywhere(folder: &Folder) -> [Value; 3] {
    let [first, second] = BACKENDS.map(|backend| folder.results(&["--backend", backend]).1);
    let mut plain =
        folder.command(&["run", "p.cgis", "--format", "json", "--backend", "wgpu", "--outputs", "plain.json"]);
    Outcome::of(plain.env("CGIS_PLAIN_GPU", "1")).report();
    [first, second, folder.read_json("plain.json")]
}

/// Asserts that the schedule has `phrase` in it, and that all devices agree exactly. Returns their outputs.
#[track_caller]
fn check(folder: &Folder, phrase: &str) -> Value {
    let listing = folder.cgis(&["emit", "p.cgis", "--target", "ssa"]).stdout;
    let schedules: Vec<&str> = listing.lines().filter(|line| line.starts_with("schedule:")).collect();
    assert!(schedules.iter().any(|line| line.contains(phrase)), "{schedules:?}");
    let [first, second, third] = outputs_everywhere(folder);
    assert!(first == second && first == third, "{}", folder.read("p.cgis"));
    first
}

#[test]
fn a_large_histogram_gets_private_bins_by_itself() {
    let globals = "extern in int values<N> : uint8; extern out int bins<4>;";
    let folder = folder(&["N = 1200000", "values = x % 6"], globals, "forall (v in values) bins[v - 1] += v;");
    assert_eq!(check(&folder, "private bins")["bins"], json!([200_000, 400_000, 600_000, 800_000]));
}

#[test]
fn a_small_launch_keeps_its_simple_schedule() {
    let globals = "extern in int values<N>; extern out int bins<4>;";
    let folder = folder(&["N = 1000", "values = x % 4"], globals, "forall (v in values) bins[v] += 1;");
    assert_eq!(check(&folder, "in storage order")["bins"], json!([250, 250, 250, 250]));
}

#[test]
fn points_are_summed_by_their_nearest_centre() {
    for centres in ["K = 12", "K = 100"] {
        let directives = ["N = 5004", centres, "points = [x % 17, x % 5, x % 11]", "centres = [x % 16, x % 3, x % 7]"];
        let globals = "extern in float3 points<N>, centres<K>; extern out float4 totals<K>; extern out int labels<N>;";
        let control = "forall (p in points, label in labels) #HINT(private_bins=4, per_thread=4) {
            float least = 1e30;
            for (int i = 0; i < K; i++) {
                float3 off = centres[i] - p;
                if (off \\ off < least) least = off \\ off, label = i;
            }
            totals[label] += [p, 1];
        }";
        check(&folder(&directives, globals, control), "private bins in workgroup memory in 4 copies");
    }
}

#[test]
fn neighbours_that_name_one_bin_lose_no_term() {
    // The last thread has fewer positions than the others, and every fifth position stores nothing.
    let control =
        "forall (v in values) #HINT(private_bins=1, per_thread=8) if (v != 0) sums[indexX(v) / 1001] += [1, v];";
    let folder =
        folder(&["values = x % 5 * 0.25"], "extern in float values<3004>; extern out float2 sums<4>;", control);
    assert_eq!(
        check(&folder, "8 elements at a time")["sums"],
        json!([[800.0, 500.0], [801.0, 500.25], [801.0, 500.5], [1.0, 0.75]])
    );
}

#[test]
fn the_pairs_of_few_points_are_split_among_threads() {
    let pairs = |points: &str, hint: &str| {
        let control = format!("forall (i < N) {hint} for (int j = i + 1; j < N; j++) bins[(j - i + p[j]) % 3] += 1;");
        folder(&[points, "p = 3 * x"], "extern in int p<N>; extern out int bins<3>;", &control)
    };
    let hinted = pairs("N = 300", "#HINT(private_bins=2, share_loop=8)");
    assert_eq!(check(&hinted, "8 threads take each position's iterations")["bins"], json!([14_850, 15_050, 14_950]));
    let listing = pairs("N = 16384", "").cgis(&["emit", "p.cgis", "--target", "ssa"]).stdout;
    assert!(listing.contains("16 threads take each position's iterations"), "{listing}");
}

#[test]
fn a_sum_along_an_axis_becomes_a_loop() {
    let directives = ["a = (x + 2 * y) % 5"];
    let globals = "extern in float a<128,128>; extern out float c<128,128>;";
    let spellings = [
        "forall (x < 128, y < 128, k < 128) #HINT(tile=32) c[x, y] += a[k, y] * a[x, k];",
        "forall (x < 128, y < 128) #HINT(tile=32) for (int k = 0; k < 128; k++) c[x, y] += a[k, y] * a[x, k];",
    ];
    for control in spellings {
        let folder = folder(&directives, globals, control);
        let corner: i32 = (0..128).map(|k| k % 5 * (2 * k % 5)).sum();
        assert_eq!(check(&folder, "tiles of 32")["c"][0][0], f64::from(corner));
    }
    let listing = folder(&directives, globals, spellings[1]).cgis(&["emit", "p.cgis", "--target", "ssa"]).stdout;
    assert!(!listing.contains("atomic"), "{listing}");
}

#[test]
fn tiles_take_a_long_sum_in_chunks() {
    let globals = "extern in float a<K,16>, b<16,K>; extern out float c<16,16>; extern out int counts<16,16>;";
    let control = "forall (x < 16, y < 16, k < K) #HINT(tile=16) c[x, y] += a[k, y] * b[x, k], counts[x, y] += 1;";
    // The chunks divide only the first of these.
    for terms in [60_000, 60_001] {
        let folder = folder(&[&format!("K = {terms}"), "a = 0.1", "b = 1"], globals, control);
        assert!(folder.cgis(&["emit", "p.cgis", "--target", "ssa"]).stdout.contains("as 4 loops; tiles of"));
        for outputs in outputs_everywhere(&folder) {
            let error = outputs["c"][3][5].as_f64().unwrap() / (0.1 * f64::from(terms)) - 1.0;
            assert!(error.abs() < 2e-4 && outputs["counts"][3][5] == terms, "{error} for {terms} terms: {outputs}");
        }
    }
}

#[test]
fn a_target_that_is_a_few_times_too_large_is_sliced() {
    let control = "forall (i < 70001) #HINT(private_bins=1) pairs[i * 7 % 203, i % 199] += i;";
    check(&folder(&[], "extern out int pairs<200,199>;", control), "slices of the target");
}

#[test]
fn a_far_larger_target_gets_a_cache() {
    let globals = "intern float2 bins<300000>; extern out float2 picked<1000>;";
    let control =
        "forall (i < 50000) #HINT(private_bins=1, threads=32) bins[i % 3 == 0 ? 0 : i * 77 % 1003 * 300] += [i % 5, 1];
        forall (i < 1000) picked[i] = bins[i * 300];";
    check(&folder(&[], globals, control), "a cache of");
}

#[test]
fn bins_that_no_store_changes_keep_their_bits() {
    let globals = "extern in float nothing; extern inout float sums<3>, tops<3>; extern out float signs<3>;";
    let control = "forall (i < 1000) #HINT(private_bins=2) {
            sums[i % 2] += i % 2 == 0 ? -nothing : nothing;
            tops[i % 2] max= i % 2 == 0 ? -1 - i : nothing / nothing;
        }
        forall (sum in sums, sign in signs) sign = 1 / sum < 0 ? -1 : 1;";
    let outputs = check(&folder(&["nothing = 0", "sums = -0.0", "tops = -5"], globals, control), "private bins");
    assert_eq!((&outputs["signs"], &outputs["tops"]), (&json!([-1.0, 1.0, -1.0]), &json!([-1.0, -5.0, -5.0])));
}

#[test]
fn particles_hand_their_stores_to_neighbouring_threads() {
    let globals = "extern in int2 places<N>; extern out float3 grid<130,130>; extern out int counts<130,130>;";
    let control = "forall (p in places) #HINT(tile=5, no_private_bins)
        if (p.x != 7)
            for (int j = -1; j <= 1; j++)
                for (int i = -1; i <= 1; i++) {
                    grid[p.x + i, p.y + j] += [i, j, 0.25];
                    counts[p.x + i, p.y + j] += 1;
                }";
    check(
        &folder(&["N = 3001", "places = [x * 7 % 131, x % 130]"], globals, control),
        "neighbouring threads, 5 at a time",
    );
}

/// Asserts that some steps bring the first of so many bins from `start` to near `expected`, on all devices.
#[track_caller]
fn check_sum(bins: u32, start: f32, steps: &str, expected: f64) {
    let globals = format!("intern float bins<{bins}>; extern out float sum;");
    let control = format!("forall (bin in bins) bin = {start}; {steps} sum = bins[0];");
    for outputs in outputs_everywhere(&folder(&[], &globals, &control)) {
        let sum = outputs["sum"].as_f64().unwrap();
        assert!((sum - expected).abs() < 2e-4 * expected, "{sum} for {expected}: {control}");
    }
}

#[test]
fn sums_of_like_terms_do_not_drift() {
    check_sum(1, 0.0, "forall (i < 1000000) bins[0] += 99 + i % 2 * 2;", 1e8);
    check_sum(200_000, 0.0, "forall (i < 1000000) bins[0] += 100;", 1e8);
}

#[test]
fn no_hint_leaves_a_long_sum_to_one_thread() {
    check_sum(1, 0.0, "forall (i < 1000000) #HINT(share_loop=1) bins[0] += 99 + i % 2 * 2;", 1e8);
}

#[test]
fn sums_go_on_above_two_to_the_24() {
    check_sum(1, 16_777_216.0, "forall (i < 100000) bins[0] += 1;", 16_877_216.0);
    check_sum(200_000, 16_777_216.0, "forall (i < 100000) bins[0] += 1;", 16_877_216.0);
    check_sum(1, 16_777_216.0, "int n = 100000; forall (i < n) bins[0] -= 0.25;", 16_752_216.0);
}
