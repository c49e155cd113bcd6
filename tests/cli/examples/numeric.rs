//! The numeric examples. All but the Fourier transform expect closed forms, which stand in their `//@` lines.

mod fft;

use serde_json::json;

use super::{assert_noticed, example};

/// Each program, with a piece of its text and a wrong one.
const SLIPS: [(&str, &str, &str); 17] = [
    ("dot.cgis", "sum(a * b,", "sum(a * a,"),
    ("dot.cgis", "sum(b * b,", "sum(a * b,"),
    ("spmv.cgis", "operand[c]", "operand[c + 1]"),
    ("cg.cgis", "r + kept * d", "r + 0.9 * kept * d"),
    ("cg.cgis", "error > goal and", "error > 0 and"),
    ("cg.cgis", "here zero:", "here:"),
    ("multigrid.cgis", "cycle(correction, coarse_force);", ""),
    ("multigrid.cgis", "(at - 1) >> 1", "at >> 1"),
    ("multigrid.cgis", "sheet<_,_> zero", "sheet<_,_>"),
    ("fft.cgis", "-PI * k", "PI * k"),
    ("matmul.cgis", "b[at.x, k]", "b[k, at.x]"),
    ("sort.cgis", "gap > 0", "gap > 1"),
    ("sort.cgis", "list[middle] < query", "list[middle] <= query"),
    ("compact.cgis", "primes[s - 1]", "primes[s]"),
    ("compact.cgis", "divisor <= number", "divisor < number"),
    ("nbody.cgis", "masses[i]", "masses[0]"),
    ("nbody.cgis", "+ size * size", "+ size"),
];

/// Each program, with the settings that make its first run small.
const SHRUNK: [(&str, &[&str]); 9] = [
    ("dot.cgis", &["N=9"]),
    ("spmv.cgis", &["M=9", "N=7"]),
    ("cg.cgis", &["W=8", "H=5"]),
    ("multigrid.cgis", &["W=7", "H=3"]),
    ("fft.cgis", &["W=8", "H=4"]),
    ("matmul.cgis", &["K=3", "M=4", "N=5"]),
    ("sort.cgis", &["N=9", "Q=3"]),
    ("compact.cgis", &["N=9", "W=8", "H=5"]),
    ("nbody.cgis", &["N=9", "W=8", "H=5", "leaps=1"]),
];

/// The report of this example's first run on the CPU, with these settings.
fn first_run(name: &str, settings: &[&str]) -> serde_json::Value {
    let flags = settings.iter().flat_map(|setting| ["--set", setting]).chain(["--backend", "cpu"]);
    example(name).run(&flags.collect::<Vec<_>>()).report()
}

#[test]
fn the_expectations_notice_a_slip() {
    assert_noticed(&SLIPS);
}

#[test]
fn the_first_runs_make_nothing_up() {
    for (name, settings) in SHRUNK {
        assert_eq!(first_run(name, settings)["generated"], json!([]), "{name}");
    }
}

#[test]
fn multigrid_needs_no_more_cycles_on_a_finer_grid() {
    let cycles = |width, height| {
        let settings = [width, height, "load=1", "tolerance=1e-8"];
        first_run("multigrid.cgis", &settings)["scalars"]["cycles"].as_i64().unwrap()
    };
    let few = cycles("W=15", "H=15");
    assert!((4..10).contains(&few), "{few}");
    assert!(cycles("W=127", "H=127") <= few + 1);
}

#[test]
fn compact_finds_the_primes_up_to_ten_thousand() {
    assert_eq!(first_run("compact.cgis", &["N=10000", "W=8", "H=5"])["scalars"]["count"], 1229);
}
