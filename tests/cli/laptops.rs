//! Runs on an imitation of a laptop's GPU, which `tests/laptop/layer.rs` makes of the driver that is there.

use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Folder, Outcome, c_hosts};
use crate::{DOUBLE, assert_says};

/// Each position loops for as long as its input says. Then the results are folded.
const STIR: &str = "\
PROGRAM stir;
INTERFACE
extern in int turns<N>;
extern inout uint hash<N>;
extern out uint total;
CODE
procedure stir(in int n, inout uint h) {
    int i = 0;
    while (i != n) {
        h = h * 0x19660D + (h >> 7);
        i++;
    }
}
procedure add(in uint h, reduce uint sum) { sum += h; }
CONTROL
forall (n in turns, h in hash) stir(n, h);
forall (h in hash) add(h, total);
//@ N = 1000
//@ turns = x % 10
//@ hash = uint(x)
";

/// `cgis run p.cgis` on a laptop with these quirks.
fn on_laptop(folder: &Folder, quirks: &str, args: &[&str]) -> Command {
    let layer = json!({"file_format_version": "1.1.0", "layer": {
        "name": "VK_LAYER_CGIS_laptop",
        "type": "GLOBAL",
        "library_path": c_hosts::built("liblaptop_gpu.so"),
        "api_version": "1.4.0",
        "implementation_version": "1",
        "description": "A laptop's GPU",
        "functions": {"vkGetInstanceProcAddr": "laptop_instance_function", "vkGetDeviceProcAddr": "laptop_device_function"},
    }});
    folder.write("layers/laptop.json", layer.to_string());
    folder.write("submits.txt", "");
    let mut command = folder.command(&[&["run", "p.cgis", "--format", "json", "--outputs", "out.json"], args].concat());
    command.env("VK_LAYER_PATH", folder.path("layers")).env("VK_INSTANCE_LAYERS", "VK_LAYER_CGIS_laptop");
    command.env("LAPTOP_GPU", quirks).env("LAPTOP_GPU_LOG", folder.path("submits.txt"));
    command.env("RUST_BACKTRACE", "1").env_remove("CGIS_WATCHDOG").env_remove("WGPU_BACKEND");
    command
}

fn run(folder: &Folder, quirks: &str, args: &[&str]) -> Outcome {
    Outcome::of(&mut on_laptop(folder, quirks, args))
}

/// Runs on the laptop, which must give what the CPU gives, and returns its report.
#[track_caller]
fn agrees_with_cpu(folder: &Folder, quirks: &str, args: &[&str]) -> Value {
    let (_, expected) = folder.results(&[&["--backend", "cpu"], args].concat());
    let report = run(folder, quirks, args).report();
    assert_eq!(report["device"]["name"], "Laptop GPU");
    assert!(folder.read_json("out.json") == expected, "the outputs differ");
    report
}

/// For each submit of the last run, the workgroups of its dispatches.
fn submits(folder: &Folder) -> Vec<Vec<u32>> {
    let dispatches = |line: &str| line.split_whitespace().map(|word| word.parse().unwrap()).collect();
    folder.read("submits.txt").lines().map(dispatches).collect()
}

/// Fails the device at each point in turn, up to the first from which the run no longer suffers. Returns the errors.
fn fail_at_each_point(quirk: &str) -> Vec<Value> {
    let folder = Folder::program(STIR);
    let (_, expected) = folder.results(&["--backend", "cpu"]);
    let mut errors = Vec::new();
    for point in 1.. {
        let outcome = run(&folder, &format!("{quirk}={point}"), &[]);
        assert_eq!(outcome.stderr, "");
        if outcome.status == 0 {
            assert!(folder.read_json("out.json") == expected, "{quirk}={point} gave a wrong result");
            return errors;
        }
        errors.push(outcome.error("device"));
    }
    unreachable!("a run has an end")
}

fn messages(errors: &[Value]) -> Vec<&str> {
    errors.iter().map(|error| error["message"].as_str().unwrap()).collect()
}

#[test]
fn a_submit_that_was_dropped_is_an_error_wherever_it_is() {
    let errors = fail_at_each_point("drop-submit");
    assert!(messages(&errors).iter().all(|it| it.starts_with("Laptop GPU dropped some of its work")), "{errors:#?}");
    assert!(messages(&errors).contains(&"Laptop GPU dropped some of its work while it ran `add`"), "{errors:#?}");
}

#[test]
fn so_is_a_single_pass_that_was_dropped() {
    let errors = fail_at_each_point("drop-pass");
    assert!(messages(&errors).contains(&"Laptop GPU dropped some of its work while it ran `add`"), "{errors:#?}");
}

#[test]
fn a_lost_device_names_the_kernel_and_prints_no_panic() {
    let errors = fail_at_each_point("lose");
    assert!(messages(&errors).iter().all(|it| it.starts_with("Laptop GPU was lost")), "{errors:#?}");
    let in_fold = errors.iter().find(|error| error["message"] == "Laptop GPU was lost while it ran `add`").unwrap();
    assert_eq!(in_fold["line"], 17);
}

#[test]
fn a_launch_that_could_take_long_is_cut_into_slices() {
    // One position needs a large budget, which any other might spend too.
    let folder = Folder::program(STIR);
    let args = ["--set", "N=102400", "--set", "turns=x == 70000 ? 100000 : x % 10"];
    let report = agrees_with_cpu(&folder, "", &args);
    assert_eq!(report["kernels"][0]["launches"], 1);
    let is_whole = |submit: &Vec<u32>| submit.contains(&400);
    assert!(!submits(&folder).iter().any(is_whole));

    Outcome::of(on_laptop(&folder, "", &args).env("CGIS_WATCHDOG", "0")).report();
    assert!(submits(&folder).iter().any(is_whole));
}

#[test]
fn a_position_that_outlasts_the_watchdog_is_an_error_at_its_loop() {
    let folder = Folder::program(STIR);
    let error = run(&folder, "", &["--set", "turns=x == 700 ? -1 : 3"]).error("limit");
    assert_says(&error["message"], "one position of `stir` would keep Laptop GPU busy");
    assert_eq!(error["line"], 9);
}

#[test]
fn repeats_of_short_launches_go_without_guards() {
    let folder = Folder::program(STIR);
    assert_eq!(agrees_with_cpu(&folder, "", &[])["guarded"], true);
    assert_eq!(agrees_with_cpu(&folder, "", &["--repeat", "2"])["guarded"], false);
}

#[test]
fn kernels_keep_their_own_times_where_timestamps_fail() {
    let kernels = "forall (h in hash) twice(h);\nforall (h in hash) twice(h);\nforall (h in hash) twice(h);\n";
    let text = format!(
        "PROGRAM p;\nINTERFACE\nextern inout uint hash<N>;\nCODE\nprocedure twice(inout uint h) {{ h *= 0x2; }}\n\
         CONTROL\n{kernels}//@ N = 50000\n//@ hash = uint(x)\n"
    );
    let folder = Folder::program(&text);
    for (quirk, clock) in [("", "gpu"), ("late-stamps", "gpu"), ("no-stamps", "wall")] {
        let report = agrees_with_cpu(&folder, quirk, &[]);
        let kernels = report["kernels"].as_array().unwrap();
        assert!(kernels.iter().all(|kernel| kernel["clock"] == clock), "{quirk}: {kernels:#?}");
        assert!(kernels.iter().any(|kernel| kernel["ms"] != kernels[0]["ms"]), "{quirk}: {kernels:#?}");
    }
}

#[test]
fn auto_goes_on_to_the_next_device_and_says_why() {
    let folder = Folder::program(DOUBLE);
    let report = run(&folder, "no-open", &[]).report();
    assert_eq!(report["device"]["backend"], "cpu");
    assert_says(&report["diagnostics"][0]["message"], "instead: cannot open Laptop GPU");
    for args in [["--backend", "wgpu"], ["--device", "laptop"]] {
        assert_says(&run(&folder, "no-open", &args).error("device")["message"], "cannot open Laptop GPU");
    }
}

#[test]
fn the_environment_chooses_the_graphics_api() {
    let folder = Folder::program(DOUBLE);
    let with = |api: &str, args: &[&str]| Outcome::of(on_laptop(&folder, "", args).env("WGPU_BACKEND", api));
    assert_eq!(with("vulkan", &[]).report()["device"]["name"], "Laptop GPU");
    let report = with("metal", &[]).report();
    assert_eq!(report["device"]["backend"], "cpu");
    assert_says(&report["diagnostics"][0]["message"], "no GPU was found with `WGPU_BACKEND=metal`");
    assert_says(&with("vulcan", &["--backend", "wgpu"]).error("device")["message"], "`WGPU_BACKEND=vulcan`");
}

#[test]
fn products_sorts_and_scans_fit_workgroups_of_128_threads() {
    let folder = Folder::program(
        "PROGRAM small;
INTERFACE
extern in float left<600,70> : matrix, right<50,600> : matrix;
extern out float product<50,70> : matrix;
extern inout int keys<N>, sums<N>;
extern inout int2 values<N>;
CODE
procedure add(in int value, reduce int sum) { sum += value; }
CONTROL
matmatmul(left, right, product);
sort(keys, values);
scan (k in keys, s in sums) add(k, s);
//@ N = 70001
//@ left = (x * y) % 7
//@ right = (x + y) % 5
//@ keys = (x * 104729) ^ (x << 19)
//@ sums = 0
//@ values = [x, -x]
",
    );
    agrees_with_cpu(&folder, "threads=128", &[]);
}

#[test]
fn the_uniform_block_counts_as_one_of_the_buffers() {
    let names: Vec<String> = (0..28).map(|number| format!("s{number}")).collect();
    let each = |piece: &dyn Fn(&String) -> String, between| names.iter().map(piece).collect::<Vec<_>>().join(between);
    let folder = Folder::program(&format!(
        "PROGRAM many;\nINTERFACE\nextern in int {};\nextern out int sum<8>;\nCODE\nCONTROL\nforall ({}, s in sum) s = {};\n",
        each(&|name| format!("{name}<8>"), ", "),
        each(&|name| format!("e{name} in {name}"), ", "),
        each(&|name| format!("e{name}"), " + "),
    ));
    agrees_with_cpu(&folder, "buffers=29", &[]);
}
