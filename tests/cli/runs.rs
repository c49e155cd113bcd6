//! `cgis run`: its report, its steps, and giving up.

use serde_json::json;

use crate::common::{BACKENDS, Folder};
use crate::{DOUBLE, assert_says, place};

/// Each step makes the next Fibonacci number.
const FIBONACCI: &str = "\
//@ older = 0
//@ newer = 1
//@ swap older newer
//@ run few
//@   steps 5
//@ run big
//@   until last > 100
PROGRAM fibonacci;
INTERFACE
extern inout int older<1>, newer<1>;
extern out int last;
CODE
procedure join(in int b, inout int a) { a += b; }
procedure most(in int next, reduce int best) { best = best max next; }
CONTROL
forall (a in older, b in newer) { join(b, a); most(a, last); }
";

/// Applies a generator `rounds` times, or for ever if that is negative.
const SPIN: &str = "\
PROGRAM spin;
INTERFACE
extern in int rounds;
extern inout uint state<1>;
CODE
procedure churn(in int rounds, inout uint s) {
    for (int i = 0; i < rounds or rounds < 0; i += 1) s = s * 0x41C64E6D + 0x3039;
}
CONTROL
forall (s in state) churn(rounds, s);
";

#[test]
fn the_report_has_an_entry_for_each_call() {
    let report = Folder::program(DOUBLE).run(&["--set", "N=100", "--set", "values=x", "--steps", "3"]).report();
    assert_eq!((&report["program"], &report["steps"]), (&json!("double"), &json!(3)));
    assert_eq!((&report["scalars"], &report["generated"]), (&json!({"total": 4950}), &json!([])));
    let kernels = report["kernels"].as_array().unwrap();
    let facts =
        kernels.iter().map(|kernel| json!([kernel["name"], kernel["line"], kernel["launches"], kernel["bytes"]]));
    assert_eq!(facts.collect::<Vec<_>>(), [json!(["twice", 9, 3, 800]), json!(["add", 10, 3, 400])]);
    assert!(kernels.iter().all(|kernel| kernel["ms"].as_f64().unwrap() > 0.0));
    let time = |name: &str| report["time_ms"][name].as_f64().unwrap();
    assert!(["init", "compile", "data", "exe"].iter().all(|name| time(name) > 0.0 && time(name) < time("overall")));
}

#[test]
fn the_text_report_has_the_table_the_results_and_the_device() {
    let folder = Folder::program(DOUBLE);
    let text = folder.cgis(&["run", "p.cgis", "--set", "N=100", "--set", "values=x"]).stdout;
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in
        ["N = 100", "kernel line time share launches rate limit twice 9", "total = 4950", "doubled<100> = 0, 2, 4, "]
    {
        assert_says(&words, part);
    }
    let on_wgpu = folder.cgis(&["run", "p.cgis", "--backend", "wgpu"]).stdout;
    assert_eq!(
        on_wgpu.contains("software driver"),
        folder.run(&["--backend", "wgpu"]).report()["device"]["software"] == true
    );
}

#[test]
fn steps_swaps_and_until_come_from_the_chosen_run() {
    let folder = Folder::program(FIBONACCI);
    assert_eq!(folder.results(&[]).1, json!({"older": [5], "newer": [8], "last": 8}));
    assert_eq!(folder.results(&["--steps", "6"]).1["last"], 13);
    let (report, outputs) = folder.results(&["--run", "big"]);
    assert_eq!((&report["steps"], &outputs["last"], &report["diagnostics"]), (&json!(11), &json!(144), &json!([])));
    assert_eq!(folder.results(&["--run", "big", "--until", "last == 5"]).0["steps"], 4);
    assert_says(&folder.run(&["--run", "huge"]).error("bad-run").to_string(), "big");
}

#[test]
fn a_second_line_for_one_stream_has_other_random_numbers() {
    let results = |lines: &str, flags: &[&str]| {
        let program =
            format!("PROGRAM p; INTERFACE extern inout float a<50>, b<50>; CODE CONTROL\n//@ a = random\n{lines}");
        Folder::program(&program).results(&[&["--backend", "cpu"], flags].concat()).1
    };
    let first = results("", &[])["a"].take();
    let twice = results("//@ b = a\n//@ a = random", &[]);
    assert!(twice["b"] == first && twice["a"] != first);
    for (lines, flags) in [
        ("//@ a = a - random", &[][..]),
        ("//@ run own\n//@ a = a - random", &[]),
        ("", &["--set", "a=a - random"]),
        ("//@ a = random\n//@ let old = a", &["--set", "a=old - random"]),
    ] {
        assert!(results(lines, flags)["a"].as_array().unwrap().iter().all(|gap| gap != 0.0), "{lines} {flags:?}");
    }
    // A line that overrides another is the first that counts.
    assert_eq!(results("//@ run own\n//@ a = random", &[])["a"], first);
    assert_eq!(results("", &["--set", "a=random"])["a"], first);
}

#[test]
fn swap_is_a_flag_too() {
    let folder = Folder::program(&FIBONACCI.replace("//@ swap older newer", ""));
    assert_eq!(folder.results(&["--swap", "older,newer"]).1["last"], 8);
}

#[test]
fn reaching_the_cap_before_until_warns() {
    let report = Folder::program(FIBONACCI).run(&["--run", "big", "--steps", "3"]).report();
    let warning = &report["diagnostics"][0];
    assert_eq!(
        (&report["steps"], &warning["severity"], &warning["code"]),
        (&json!(3), &json!("warning"), &json!("limit"))
    );
    assert_eq!(place(warning), "p.cgis:7");
}

#[test]
fn repeats_start_from_the_same_inputs() {
    let (report, outputs) = Folder::program(FIBONACCI).results(&["--repeat", "4"]);
    assert_eq!(
        (&outputs["last"], &report["repeats"], &report["kernels"][0]["launches"]),
        (&json!(8), &json!(4), &json!(5))
    );
}

#[test]
fn repeats_are_timed_without_loop_guards() {
    let folder = Folder::program(SPIN);
    let (once, repeated) =
        (folder.results(&["--backend", "wgpu"]), folder.results(&["--backend", "wgpu", "--repeat", "1"]));
    assert_eq!((&once.0["guarded"], &repeated.0["guarded"]), (&json!(true), &json!(false)));
    assert_eq!(once.1, repeated.1);
}

#[test]
fn the_cpu_needs_no_loop_guards() {
    assert_eq!(Folder::program(SPIN).run(&["--backend", "cpu", "--timeout", "60"]).report()["guarded"], false);
}

#[test]
fn a_faulty_option_is_a_bad_run_that_quotes_it() {
    let folder = Folder::program(FIBONACCI);
    let cases = [
        ["--set", "older"],
        ["--set", "nobody=1"],
        ["--set", "older=true"],
        ["--set", "older=1 +"],
        ["--set", "older=1\n//@ steps 9"],
        ["--swap", "older"],
        ["--swap", "older,last"],
        ["--until", "last"],
        ["--until", "= 1"],
    ];
    for case in cases {
        assert_eq!(place(&folder.run(&case).error("bad-run")), "<command line>:1");
        let text = folder.cgis(&[&["run", "p.cgis"], &case[..]].concat()).stderr;
        assert_says(&text, &case.join(" ").replace('\n', " "));
    }
}

#[test]
fn an_endless_run_of_steps_is_given_up() {
    let error = Folder::program(FIBONACCI).run(&["--steps", "2000000000", "--timeout", "0.5"]).error("timeout");
    assert_eq!(place(&error), "p.cgis:16");
}

#[test]
fn an_endless_loop_is_given_up_at_its_place() {
    for backend in BACKENDS {
        let outcome = Folder::program(SPIN).run(&["--set", "rounds=-1", "--timeout", "2", "--backend", backend]);
        // A driver that cuts loops short is refused before the time is up.
        if backend == "wgpu" && outcome.stdout.contains(r#""code":"device""#) && std::env::var_os("CI").is_none() {
            eprintln!("SKIPPED: this driver cuts loops short");
            continue;
        }
        let error = outcome.error("timeout");
        assert_eq!(place(&error), "p.cgis:7", "on {backend}");
        assert_says(&error["message"], "`state` was made up");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_driver_that_cuts_loops_short_never_gives_a_wrong_result() {
    const ROUNDS: u32 = 200_000;
    let drivers = std::fs::read_dir("/usr/share/vulkan/icd.d").into_iter().flatten().flatten();
    let Some(driver) = drivers.into_iter().find(|entry| entry.file_name().to_string_lossy().starts_with("lvp_icd"))
    else {
        assert!(std::env::var_os("CI").is_none(), "the distribution's software driver is not installed");
        return eprintln!("SKIPPED: the distribution's software driver is not installed");
    };
    let folder = Folder::program(&format!("//@ rounds = {ROUNDS}\n//@ state = 1\n{SPIN}"));
    let mut command = folder.command(&["run", "p.cgis", "--outputs", "out.json", "--format", "json"]);
    command.args(["--backend", "wgpu"]);
    let outcome = crate::common::Outcome::of(command.env("VK_DRIVER_FILES", driver.path()));
    if outcome.status == 0 {
        let expected = (0..ROUNDS).fold(1u32, |state, _| state.wrapping_mul(0x41C6_4E6D).wrapping_add(0x3039));
        assert_eq!(folder.read_json("out.json")["state"], json!([expected]));
    } else {
        outcome.error("device");
        assert!(!folder.path("out.json").exists());
    }
}

#[test]
fn a_preview_of_long_structs_fits_a_line() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE struct { float4 position; float4 velocity; float4 acceleration; } Body;
         extern out Body bodies<1>; CODE CONTROL",
    );
    let preview = "bodies<1> = {position: [0.0, 0.0, 0.0, 0.0], velocity: [0.0, 0.0, 0.0, 0.0], …\n";
    assert_says(&folder.cgis(&["run", "p.cgis", "--backend", "cpu"]).stdout, preview);
}
