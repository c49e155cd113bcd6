//! `--save-every`, `--checkpoint`, `--resume` and `--require-inputs`.

use serde_json::{Value, json};

use crate::assert_says;
use crate::common::{BACKENDS, Folder, repository};

/// It has state of every kind, and a scalar that is computed from the last step's reduction.
const DRIFT: &str = "PROGRAM drift;
    //@ N = 300
    //@ field = random
    //@ rate = 0.3
    //@ swap field before
    INTERFACE
    struct { float2 at; bool is_up; } mote;
    extern in float rate; extern inout float field<N>, before<N>; extern out float energy, phase, age<N> : half;
    intern mote motes<N>; intern float pull<N>;
    CODE
    procedure add(in float next, reduce float sum) { sum += next; }
    CONTROL
    phase += sin(energy) * rate + exp(-energy);
    forall (f in field, b in before, m in motes, p in pull, a in age) {
        p = sin(f + phase);
        m.at += [p, b];
        m.is_up = m.is_up xor p > 0;
        b = f * 0.9 + (m.is_up ? m.at.x : m.at.y) * 0.01;
        a += 0.25;
    }
    forall (b in before) add(b * b, energy);";

/// Counts its steps, and never ends the one after `last`.
const COUNT: &str = "PROGRAM count;
    //@ last = 2000000000
    INTERFACE extern in int last; extern out int first<2>, second<2>; intern int n;
    CODE CONTROL
    n += 1;
    forall (f in first) f += 1;
    forall (s in second) { int i = 0; while (n > last and i != 1) i += 2; s += 1 + i; }";

fn codes(report: &Value) -> Vec<&str> {
    let all = report["diagnostics"].as_array().unwrap().iter().map(|found| found["code"].as_str().unwrap());
    all.filter(|&code| code != "unused").collect()
}

#[test]
fn a_resumed_run_gives_the_bits_of_an_unbroken_one() {
    for flags in BACKENDS.map(|backend| [vec!["--backend", backend], vec!["--backend", backend, "--fuse"]]).concat() {
        let folder = Folder::program(DRIFT);
        let run = |more: &[&str]| folder.results(&[&flags[..], more].concat());
        let (_, whole) = run(&["--steps", "9"]);
        run(&["--steps", "4", "--checkpoint", "a.npz"]);
        run(&["--steps", "2", "--resume", "a.npz", "--checkpoint", "a.npz"]);
        let (report, resumed) = run(&["--steps", "3", "--resume", "a.npz"]);
        assert_eq!((&resumed, &report["steps"], codes(&report)), (&whole, &json!(3), vec![]), "{flags:?}");
        assert_eq!(run(&["--steps", "9", "--save-every", "2", "--checkpoint", "b{step}.npz"]).1, whole, "{flags:?}");
        assert_eq!(run(&["--steps", "1", "--resume", "b00008.npz"]).1, whole, "{flags:?}");
    }
}

#[test]
fn saves_are_numbered_by_all_steps_so_far() {
    let folder = Folder::program(COUNT);
    let saves = ["--save-every", "3", "--save", "n=n{step}.json", "--outputs", "all.json"];
    let report = folder.run(&[&saves[..], &["--steps", "4", "--checkpoint", "c.npz"]].concat()).report();
    assert_eq!(report["kernels"][0]["launches"], 4);
    folder.run(&[&saves[..], &["--steps", "5", "--resume", "c.npz"]].concat()).report();
    let saved = (0..=10).filter(|step| folder.path(&format!("n{step:05}.json")).exists());
    assert_eq!(saved.map(|step| folder.read_json(&format!("n{step:05}.json"))).collect::<Vec<_>>(), [3, 4, 6, 9]);
    assert_eq!(folder.read_json("all.json")["first"], json!([9, 9]));
    assert_eq!(folder.run(&["--save-every", "3"]).status, 2);
}

#[test]
fn a_time_out_within_a_step_leaves_the_checkpoint_of_the_step_before() {
    // An endless kernel can hang a real GPU.
    for device in [["--backend", "cpu"], ["--device", "llvmpipe"]] {
        let folder = Folder::program(COUNT);
        let flags = ["--set", "last=5", "--steps", "9", "--timeout", "2", "--checkpoint", "c.npz"];
        assert_says(&folder.run(&[&device[..], &flags].concat()).error("timeout")["help"], "after step 5");
        let (_, outputs) = folder.results(&["--resume", "c.npz", "--set", "last=100"]);
        assert_eq!(outputs, json!({"first": [6, 6], "second": [6, 6]}));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_leaves_a_checkpoint_and_then_ends_the_process() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    use crate::common::waiting::eventually;
    for (backend, signal) in BACKENDS.into_iter().zip([libc::SIGINT, libc::SIGTERM]) {
        let folder = Folder::program(COUNT);
        let mut command = Command::new("env");
        command.args(["--default-signal", env!("CARGO_BIN_EXE_cgis"), "run", "p.cgis", "--backend", backend]);
        command.args(["--steps", "2000000000", "--checkpoint", "c.npz", "--write-frames", "first=first.raw"]);
        command.args(["--save-every", "7", "--save", "n=n.json"]).current_dir(folder.path("")).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        eventually(|| folder.path("n.json").exists().then_some(()));
        assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        let next = folder.path("first.raw").metadata().unwrap().len() / 8 + 1;
        let (_, outputs) = folder.results(&["--resume", "c.npz", "--save", "n={step}.json"]);
        assert_eq!(outputs, json!({"first": [next, next], "second": [next, next]}));
        assert_eq!(folder.read_json(&format!("{next:05}.json")), next);
    }
}

#[test]
fn the_checkpoint_of_another_program_is_refused_with_the_difference() {
    let folder = Folder::program(DRIFT);
    folder.run(&["--checkpoint", "c.npz", "--outputs", "outputs.npz"]).report();
    assert_says(&folder.run(&["--resume", "outputs.npz"]).error("bad-data")["message"], "is no checkpoint");
    assert_says(&folder.run(&["--inputs", "c.npz"]).error("bad-data")["help"], "--resume");
    assert_eq!(codes(&folder.run(&["--resume", "c.npz", "--set", "rate=1"]).report()), [] as [&str; 0]);
    assert_eq!(codes(&folder.run(&["--resume", "c.npz", "--set", "field=1"]).report()), ["bad-run"]);
    for (old, new, words) in [
        ("drift", "other", "that is `drift`, and this is `other`"),
        (" : half", "", "`age` is `float : half` over `<N>` there, and `float` over `<N>` here"),
        ("is_up", "is_high", "bool is_up"),
        ("pull", "push", "it lacks `push`; only it has `pull`"),
    ] {
        folder.write("p.cgis", DRIFT.replace(old, new));
        assert_says(&folder.run(&["--resume", "c.npz"]).error("bad-data")["message"], words);
    }
    for (old, new, expected) in
        [("0.25;", "0.25; // a comment", &[][..]), ("0.3", "0.4", &[]), ("0.25", "0.5", &["bad-data"])]
    {
        folder.write("p.cgis", DRIFT.replace(old, new));
        assert_eq!(codes(&folder.run(&["--resume", "c.npz"]).report()), expected, "{new}");
    }
}

#[test]
fn a_checkpoint_of_version_1_is_read_and_one_of_a_later_version_is_refused() {
    let folder = Folder::program(COUNT);
    let resume = |name: &str| format!("--resume={}", repository().join("tests/data").join(name).display());
    let (report, outputs) = folder.results(&[&resume("checkpoint-1.npz")]);
    assert_eq!((codes(&report), outputs), (vec![], json!({"first": [4, 4], "second": [4, 4]})));
    assert_says(&folder.run(&[&resume("checkpoint-later.npz")]).error("bad-data")["message"], "of version 1000");
}

#[test]
fn what_is_made_up_is_a_warning_beside_a_file_and_an_error_on_request() {
    let program =
        "PROGRAM p; INTERFACE extern in float rate; extern inout float s<N>; CODE CONTROL forall (e in s) e *= rate;";
    let folder = Folder::with(&[("p.cgis", program), ("s.json", "[1, 2]"), ("all.json", r#"{"s": [1]}"#)]);
    assert_eq!(codes(&folder.run(&[]).report()), [] as [&str; 0]);
    for flags in [["--load", "s=s.json"], ["--inputs", "all.json"], ["--each", "s=s.*"]] {
        assert_eq!(codes(&folder.run(&flags).report()), ["made-up"]);
        assert_says(&folder.run(&[&flags[..], &["--require-inputs"]].concat()).error("made-up")["message"], "`rate`");
        assert_eq!(
            codes(&folder.run(&[&flags[..], &["--require-inputs", "--set", "rate=2"]].concat()).report()),
            [] as [&str; 0]
        );
    }
    assert_says(
        &folder.run(&["--set", "s=1", "--set", "rate=2", "--require-inputs"]).error("made-up")["message"],
        "`N`",
    );
    folder.write("p.cgis", format!("{program}\n//@ s = 0\n//@ expect s = 0"));
    let statuses =
        [&[][..], &["--require-inputs"]].map(|flags| folder.cgis(&[&["test", "p.cgis"], flags].concat()).status);
    assert_eq!(statuses, [0, 1]);
}
