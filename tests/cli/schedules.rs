//! Schedule hints, what a run says of its schedules, and `cgis tune`.

use serde_json::{Value, json};

use crate::common::Folder;
use crate::place;

/// `HINTS` stands on the `forall` of line 9, and `INHERITED` on its procedure.
const CHURN: &str = "\
//@ N = 20000
//@ values = x
PROGRAM churn;
INTERFACE
extern inout int values<N>;
CODE
procedure churn(inout int v) INHERITED { for (int i = 0; i < 1000; i++) v = v * 31 + (v >> 7); }
CONTROL
forall (v in values) HINTS churn(v); // mixes
";

/// One thread a workgroup leaves most of any GPU idle.
const WASTEFUL: &str = "#HINT(threads=1)";

fn churn(hints: &str, inherited: &str) -> Folder {
    Folder::program(&CHURN.replace("HINTS", hints).replace("INHERITED", inherited))
}

fn run(folder: &Folder) -> Value {
    folder.run(&["--backend", "wgpu"]).report()
}

fn tune(folder: &Folder, args: &[&str]) -> crate::common::Outcome {
    folder.cgis(&[&["tune", "p.cgis", "--backend", "wgpu", "--budget", "0.5"], args].concat())
}

fn codes(report: &Value) -> Vec<&str> {
    report["diagnostics"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap()).collect()
}

#[test]
fn a_run_on_a_gpu_names_each_schedule_and_one_on_the_cpu_has_none() {
    let folder = churn("#HINT(threads=64)", "");
    let report = run(&folder);
    let schedule = &report["kernels"][0]["schedule"];
    let description = schedule["description"].as_str().unwrap();
    assert!(description.contains("64 threads") && codes(&report).is_empty(), "{report}");
    assert_eq!((&schedule["settings"]["threads"], &schedule["obstacles"]), (&json!(64), &json!([])));
    assert!(folder.cgis(&["run", "p.cgis", "--backend", "wgpu"]).stdout.contains(&format!("line 9 · {description}")));

    let on_cpu = folder.run(&["--backend", "cpu"]).report();
    assert!(on_cpu["kernels"][0]["schedule"].is_null() && codes(&on_cpu).is_empty(), "{on_cpu}");
}

#[test]
fn a_forall_beats_its_procedure_and_a_prefix_beats_none() {
    let settings = |hints, inherited| {
        let settings = run(&churn(hints, inherited))["kernels"][0]["schedule"]["settings"].take();
        ["threads", "per_thread"].map(|knob| settings[knob].as_u64().unwrap())
    };
    assert_eq!(settings("#HINT(threads=64)", "#HINT(threads=32, per_thread=2)"), [64, 2]);
    assert_eq!(settings("#HINT(threads=64, wgpu:threads=128, CUDA:per_thread=8)", "#HINT(per_thread=2)"), [128, 2]);
}

#[test]
fn hints_reach_reductions_written_kernels_and_each_expansion_of_steps() {
    let folder = Folder::program(
        "//@ A = x
         //@ B = x
         PROGRAM p; INTERFACE extern inout int A<5000>, B<300>; extern out int total; CODE
         procedure add(in int next, reduce int sum) #HINT(threads=64) { sum += next; }
         procedure twice(in int v, out int r) #HINT(threads=32) { r = 2 * v; }
         steps grow(inout int S<n>) { forall (s in S) #HINT(threads=128) s += 1; }
         CONTROL grow(A); grow(B); forall (a in A) a = twice(a) + 1; forall (a in A) add(a, total);",
    );
    let report = run(&folder);
    let threads = report["kernels"].as_array().unwrap().iter().map(|it| &it["schedule"]["settings"]["threads"]);
    assert_eq!(threads.collect::<Vec<_>>(), [128, 32, 64]);
    assert_eq!(report["scalars"]["total"], 5000 * 5001 + 5000);
    let listing = folder.cgis(&["emit", "p.cgis", "--target", "ssa"]).stdout;
    assert_eq!(listing.matches("128 threads").count(), 2, "{listing}");
}

#[test]
fn a_hint_that_is_not_obeyed_is_a_warning_at_the_hint() {
    let report = run(&churn("#HINT(sweeps=4, no_tiles)", "#HINT(threads=1000000)"));
    assert_eq!(codes(&report), ["hint-ineffective"; 2]);
    let [threads, sweeps] = [0, 1].map(|index| &report["diagnostics"][index]);
    assert_eq!([place(threads), place(sweeps)], ["p.cgis:7", "p.cgis:9"]);
    let used = &report["kernels"][0]["schedule"]["settings"]["threads"];
    assert_eq!(threads["message"], format!("`threads=1000000` was not obeyed; `churn` ran with `threads={used}`"));
    assert_eq!(sweeps["message"], "`sweeps=4` was not obeyed; `churn` ran with `sweeps=1`");

    let fused =
        churn("v += 1;\nforall (v in values) #HINT(sweeps=4)", "").run(&["--backend", "wgpu", "--fuse"]).report();
    assert_eq!(fused["kernels"].as_array().unwrap().len(), 1);
    assert_eq!(place(&fused["diagnostics"][0]), "p.cgis:10");
}

#[test]
fn a_transformation_that_nearly_applied_names_the_line_that_stopped_it() {
    let folder = Folder::program(
        "//@ image = u
         PROGRAM p; INTERFACE extern in float image<64,64>; intern float top<64>; extern out float result<64,64>;
         CODE import \"std/reduce.cgish\"; CONTROL
         forall (v in image) maximum(v, top);
         forall (r in result, v in image) {
             r = v;
             r -= top[indexX(r)];
         }",
    );
    let report = folder.run(&["--backend", "wgpu", "--fuse"]).report();
    let obstacle = &report["kernels"][0]["schedule"]["obstacles"][0];
    let reason = obstacle["reason"].as_str().unwrap();
    assert!(reason.contains("because `top`") && obstacle["line"] == 7, "{report}");
    let text = folder.cgis(&["run", "p.cgis", "--backend", "wgpu", "--fuse"]).stdout;
    assert!(text.contains(&format!("{reason} (line 7)")), "{text}");
}

#[test]
fn merged_launches_and_loops_that_test_a_result_are_named_too() {
    let folder = Folder::program(
        "//@ a = u * v
         PROGRAM p; INTERFACE extern inout float a<64,64>; intern float b<64,64>; extern out float total;
         CODE import \"std/reduce.cgish\"; CONTROL
         for (int i = 0; i < 9; i++) {
             forall (x < 64, y < 64) #HINT(sweeps=2) b[x, y] = (a[x - 1, y] + a[x, y + 1]) / 2;
             swap(a, b);
         }
         do { forall (e in a) { e *= 0.5; } forall (e in a) sum(e, total); } while (total > 1);
         do { forall (e in a) sum(e, total);
              print(total); } while (total > 1);",
    );
    let report = run(&folder);
    let [swept, tested, _, printing] = [0, 1, 2, 3].map(|index| &report["kernels"][index]["schedule"]);
    assert!(swept["settings"]["sweeps"] == 2 && swept["loop"].is_null() && codes(&report).is_empty(), "{report}");
    assert!(tested["loop"].as_str().unwrap().contains("stays on the device"), "{tested}");
    assert!(printing["loop"].is_null() && printing["obstacles"][0]["line"] == 10, "{printing}");
}

#[test]
fn schedule_hints_are_checked_like_the_others() {
    let check = |hints, flags: &[&str]| {
        let report = churn(hints, "").cgis(&[&["check", "p.cgis", "--format", "json"], flags].concat()).json();
        let on_forall = report["diagnostics"].as_array().unwrap().iter().filter(|it| it["line"] == 9);
        on_forall.map(|it| it["code"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(check("#HINT(tile=8, wgpu:no_tiles, tile=8, share_loop=1)", &[]), "");
    assert_eq!(check("#HINT(thread=8)", &[]), "hint-unknown");
    assert_eq!(check("#HINT(tile=0, sweeps, no_tiles=1)", &[]), "hint-value hint-value hint-value");
    assert_eq!(check("{ #HINT(tile=8) churn(v); } //", &[]), "hint-misplaced");
    assert_eq!(check("#HINT(private_bins=2, no_private_bins, sweeps=2, sweeps=3)", &[]), "hint-conflict hint-conflict");
    assert_eq!(check("#HINT(cpu:threads=8, NV40:no_tiles)", &[]), "hint-ineffective hint-ineffective");
    assert_eq!(check("#HINT(threads=8)", &["--strict"]), "extension");
}

#[test]
fn tuning_offers_a_winner_and_writes_it_only_when_asked() {
    let folder = churn(WASTEFUL, "");
    let (before, (_, results)) = (folder.read("p.cgis"), folder.results(&["--backend", "wgpu"]));
    let text = tune(&folder, &[]).stdout;
    assert!(text.contains("× as fast with") && text.contains("--write"), "{text}");
    assert_eq!(folder.read("p.cgis"), before);

    let report = tune(&folder, &["--write", "--format", "json"]).report();
    let (forall, winner) = (&report["foralls"][0], &report["foralls"][0]["winner"]);
    assert_eq!((&forall["name"], &forall["line"], &forall["refused"]), (&json!("churn"), &json!(9), &json!(0)));
    assert_eq!(report["written"], json!(["p.cgis"]));
    let written = match winner["hints"].as_str().unwrap() {
        "" => String::new(),
        hints => format!(" #HINT({hints})"),
    };
    assert_eq!(folder.read("p.cgis"), before.replace(&format!(" {WASTEFUL}"), &written));

    let (report, tuned_results) = folder.results(&["--backend", "wgpu"]);
    assert_eq!(report["kernels"][0]["schedule"]["description"], winner["schedule"]);
    assert!(codes(&report).is_empty() && tuned_results == results, "{report}");
}

#[test]
fn a_winner_in_an_imported_file_goes_there_unless_that_is_read_only() {
    let program = "//@ A = x\nPROGRAM p; INTERFACE extern inout int A<20000>; CODE import \"a.cgish\"; CONTROL mix(A);";
    let fragment = format!(
        "steps mix(inout int S<n>) {{ forall (s in S) {WASTEFUL} for (int i = 0; i < 1000; i++) s = s * 31 + (s >> 7); }}"
    );
    let folder = Folder::with(&[("p.cgis", program), ("a.cgish", &fragment)]);
    let writable = std::fs::metadata(folder.path("a.cgish")).unwrap().permissions();
    let mut read_only = writable.clone();
    read_only.set_readonly(true);
    std::fs::set_permissions(folder.path("a.cgish"), read_only).unwrap();
    let refused = tune(&folder, &["--write", "--format", "json"]);
    assert!(refused.error("io")["message"].as_str().unwrap().ends_with("it is read-only"));
    assert_eq!(refused.json()["foralls"][0]["file"], "a.cgish");
    assert_eq!(folder.read("a.cgish"), fragment);

    std::fs::set_permissions(folder.path("a.cgish"), writable).unwrap();
    assert!(tune(&folder, &["--write"]).stdout.ends_with("wrote a.cgish\n"));
    assert!(!folder.read("a.cgish").contains(WASTEFUL) && folder.read("p.cgis") == program);
}

#[test]
fn a_schedule_with_other_results_is_refused() {
    // What is left after the cancellation depends on the order of the sum.
    let folder = Folder::program(
        "//@ values = x < 50000 ? 1e6 + x : 50000 - x - 1e6
         PROGRAM p; INTERFACE extern in float values<100000>; extern out float rest; CODE import \"std/reduce.cgish\";
         CONTROL forall (v in values) #HINT(threads=16, per_thread=4) sum(v * 1.1, rest);",
    );
    let report = tune(&folder, &["--format", "json"]).report();
    assert!(report["foralls"][0]["refused"].as_u64().unwrap() > 0, "{report}");
    let message =
        "the schedule without hints is not offered, since `rest` differs from the first run by more than rounding";
    assert_eq!(report["diagnostics"][0]["message"], message);
    assert_ne!(report["foralls"][0]["winner"]["hints"], "");
}

#[test]
fn on_the_cpu_there_is_nothing_to_tune() {
    let folder = churn(WASTEFUL, "");
    let outcome = folder.cgis(&["tune", "p.cgis", "--backend", "cpu", "--write"]);
    assert!(outcome.status == 0 && outcome.stdout.contains("nothing to tune, since the CPU"), "{outcome:?}");
    assert!(folder.read("p.cgis").contains(WASTEFUL));
}

#[test]
fn a_program_that_fails_is_not_tuned() {
    tune(&churn("#HINT(tile=0)", ""), &["--format", "json"]).error("hint-value");
    tune(&churn("{ assert(v < 7); } forall (v in values)", ""), &["--format", "json"]).error("assert");
    assert_eq!(tune(&churn("", ""), &["--outputs", "out.json"]).status, 2);
}
