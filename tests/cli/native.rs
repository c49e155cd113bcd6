//! Machine code on the CPU: choosing it, doing without it, and stopping it. These need Linux and a C compiler.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::assert_says;
use crate::common::c_hosts::{compiler, succeed};
use crate::common::waiting::eventually;
use crate::common::{Folder, Outcome};

const CHOICE: &str = "CGIS_CPU_CODE";
const RUN: [&str; 6] = ["run", "p.cgis", "--backend", "cpu", "--format", "json"];

/// A stencil with borders, a loop that lanes leave at different times, a sum, and sums in which positions meet.
const WAVES: &str = "\
//@ W = 203
//@ H = 37
//@ image = sin(x * 0.37) + v
//@ bins = 0
PROGRAM waves;
INTERFACE
extern in float image<W,H>;
extern out float smooth<W,H>, total;
extern inout float bins<7>;
CODE
import \"std/reduce.cgish\";
CONTROL
forall (x < W, y < H) {
    float value = image[x - 1, y] + image[x + 2, y + 1] + 3;
    while (value < 90) value = value * 1.7 + exp(-value);
    smooth[x, y] = value;
    bins[x % 7] += ln(value);
}
forall (s in smooth) sum(s, total);
";

const ENDLESS: &str = "\
//@ N = 5000
//@ values = x
PROGRAM endless;
INTERFACE
extern inout int values<N>;
CODE
CONTROL
forall (v in values)
    for (int round = 0; round < 3; round++)
        while (v % 2 == 1 and v != 4) v += 2;
";

/// The device's name and all outputs of a run with these variables.
fn run_with(folder: &Folder, variables: &[(&str, &str)]) -> (String, Value) {
    let mut command = folder.command(&[&RUN[..], &["--outputs", "outputs.json"]].concat());
    let report = Outcome::of(command.envs(variables.iter().copied())).report();
    assert_eq!(report["diagnostics"], json!([]));
    (report["device"]["name"].as_str().unwrap().to_owned(), folder.read_json("outputs.json"))
}

/// The ways in which this machine can run kernels, as the error for another one lists them.
fn choices(folder: &Folder) -> Vec<String> {
    let error = Outcome::of(folder.command(&RUN).env(CHOICE, "MMX")).error("device");
    assert_says(&error["message"], "CGIS_CPU_CODE is `MMX`");
    error["help"].as_str().unwrap().split_once(": ").unwrap().1.split(", ").map(str::to_owned).collect()
}

#[test]
fn each_instruction_set_gives_the_bits_of_the_interpreter_on_any_threads() {
    let folder = Folder::program(WAVES);
    let (name, expected) = run_with(&folder, &[(CHOICE, "interpreter")]);
    assert_says(&name, "interpreted");
    let sets = choices(&folder);
    assert!(sets.len() > 1, "this processor has no machine code: {sets:?}");
    assert!(run_with(&folder, &[]).0.ends_with(&sets[0]));
    for (set, threads) in sets.iter().flat_map(|set| [(set, "1"), (set, "5")]) {
        let (_, got) = run_with(&folder, &[(CHOICE, &set.to_lowercase()), ("RAYON_NUM_THREADS", threads)]);
        assert!(got == expected, "{set} on {threads} threads");
    }
}

#[test]
fn without_executable_memory_the_interpreter_runs() {
    let folder = Folder::program(WAVES);
    folder.write(
        "refuse.c",
        "#define _GNU_SOURCE
         #include <errno.h>
         #include <sys/mman.h>
         #include <sys/syscall.h>
         #include <unistd.h>
         int mprotect(void* start, size_t bytes, int rights) {
             if (rights & PROT_EXEC) return errno = EACCES, -1;
             return (int)syscall(SYS_mprotect, start, bytes, rights);
         }\n",
    );
    succeed(compiler(&folder, &["cc"]).args(["-shared", "-fPIC", "refuse.c", "-o", "refuse.so"]));
    let (name, got) = run_with(&folder, &[("LD_PRELOAD", folder.path("refuse.so").to_str().unwrap())]);
    assert_says(&name, "interpreted");
    assert!(got == run_with(&folder, &[]).1);
}

#[test]
fn no_memory_is_both_writable_and_executable() {
    let folder = Folder::program(ENDLESS);
    let mut child = folder.command(&[&RUN[..], &["--timeout", "60"]].concat()).stdout(Stdio::null()).spawn().unwrap();
    let maps = || std::fs::read_to_string(format!("/proc/{}/maps", child.id())).unwrap();
    // A mapping without a file has only five fields.
    let is_made_code = |line: &str| line.contains(" r-xp ") && line.split_whitespace().count() == 5;
    let running = eventually(|| Some(maps()).filter(|maps| maps.lines().any(is_made_code)));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!running.contains(" rwx"), "{running}");
}

#[test]
fn a_time_out_stops_an_endless_loop_and_names_it() {
    let folder = Folder::program(ENDLESS);
    for set in choices(&folder) {
        let error =
            Outcome::of(folder.command(&[&RUN[..], &["--timeout", "0.5"]].concat()).env(CHOICE, &set)).error("timeout");
        assert_eq!(error["line"], 10, "{set}: {error}");
    }
}

#[test]
fn each_way_counts_the_operations_of_an_open_ended_loop() {
    let folder = Folder::program(
        "//@ N = 1000\n//@ a = x\nPROGRAM p; INTERFACE extern inout float a<N>; CODE CONTROL
         forall (r in a) { float first = r; while (r > 0) r -= 1; if (first > 989) r = sqrt(first) + 1; }",
    );
    for set in choices(&folder) {
        let report = Outcome::of(folder.command(&[&RUN[..], &["--repeat", "2"]].concat()).env(CHOICE, &set)).report();
        // Each round has a test and a subtraction, each element two more tests, and ten take the branch.
        assert_eq!(report["kernels"][0]["operations"], 999 * 1000 + 2 * 1000 + 2 * 10, "{set}");
    }
}
