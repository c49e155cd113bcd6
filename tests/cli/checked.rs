//! `cgis run --checked`.

use serde_json::{Value, json};

use crate::common::{Folder, Outcome, repository};
use crate::{assert_says, labels, place};

/// A program whose kernel has this body on line 5. `n` numbers the 40 × 30 elements, and `T` has 10.
fn program(body: &str) -> String {
    format!(
        "//@ numbers = x + 40 * y\nPROGRAM p; INTERFACE extern in int numbers<40,30>; extern out float results<40,30>;
        extern inout int T<10>; CODE import \"std/math.cgish\";
        procedure k(in int n, out float r, inout int T<_>) {{\n{body}\n}}
        CONTROL forall (n in numbers, r in results) k(n, r, T);"
    )
}

/// The warnings of a checked run that an ordinary one lacks, after seeing that their results are the same.
fn faults(folder: &Folder) -> Vec<Value> {
    let ((plain, expected), (checked, results)) =
        (folder.results(&["--backend", "cpu"]), folder.results(&["--checked"]));
    assert_eq!(results, expected);
    checked["diagnostics"].as_array().unwrap()[plain["diagnostics"].as_array().unwrap().len()..].to_vec()
}

/// Asserts that `faulty` has this one fault on its line, and `sound` none.
#[track_caller]
fn check(faulty: &str, code: &str, message: &str, sound: &str) {
    let found = faults(&Folder::program(&program(faulty)));
    let [fault] = &found[..] else { panic!("{found:#?}") };
    assert_eq!([&fault["severity"], &fault["code"], &fault["message"]], ["warning", code, message]);
    assert_eq!(place(fault), "p.cgis:5");
    assert_eq!(faults(&Folder::program(&program(sound))), [Value::Null; 0]);
}

#[test]
fn a_loop_beyond_its_count() {
    let with = |most| format!("int i = n; while (i > 0) #HINT(max_count={most}) i /= 2; r = 1;");
    let message = "this loop ran 11 iterations, but its `max_count` is 10 (176 times, first at element [24, 25])";
    check(&with(10), "hint-violated", message, &with(11));
}

#[test]
fn a_count_that_is_proved_wrong_is_warned_of_once() {
    let folder = Folder::program(&program("r = n; for (int i = 0; i < 5; i++) #HINT(max_count=4) r += 1;"));
    let report = folder.run(&["--checked"]).report();
    let all = report["diagnostics"].as_array().unwrap().iter().filter(|it| it["code"] == "hint-violated");
    assert_eq!(all.map(|it| &it["message"]).collect::<Vec<_>>(), ["this loop runs 5 iterations, not at most 4"]);
}

#[test]
fn a_loop_of_control_beyond_its_count() {
    let with = |most| {
        Folder::program(&format!(
            "//@ n = 0\nPROGRAM p; INTERFACE extern inout int n; CODE CONTROL\nwhile (n < 5) #HINT(max_count={most}) n++;"
        ))
    };
    let found = faults(&with(4));
    assert_eq!((found.len(), place(&found[0])), (1, "p.cgis:3".into()));
    assert_eq!(found[0]["message"], "this loop ran 5 iterations, but its `max_count` is 4 (once)");
    assert!(faults(&with(5)).is_empty());
    assert_eq!(with(5).run(&["--lines"]).report()["lines"][0]["loops"], json!([{"mean_rounds": 5.0, "max_rounds": 5}]));
}

#[test]
fn a_clamped_lookup() {
    let message = "a lookup was clamped: [-1] is outside `T<10>` (once, at element [5, 1])";
    let sound = "r = n < 10 ? T[n] : T[n max 0 min 9]; for (int i = n; i < 10; i++) r += T[i];";
    check("int dead = T[n == 45 ? -1 : 9]; r = 0;", "lookup-clamped", message, sound);
}

#[test]
fn a_dropped_writeback() {
    let message = "a store was dropped: [10] is outside `T<10>` (1190 times, first at element [10, 0])";
    check("r = 0; writeback T: n<n>;", "writeback-dropped", message, "r = 0; if (n > 9) return; writeback T: n<n>;");
}

#[test]
fn writebacks_that_collide() {
    let with = |writeback| format!("r = 0; int i = n % 10; if (n > 9 and n != 1003) return; writeback {writeback};");
    let message = "element [3, 0] also wrote to `T[3]`, with another value (once, at element [3, 25])";
    check(&with("T: n<i>"), "writeback-collision", message, &with("T += n<i>"));
    assert!(faults(&Folder::program(&program(&with("T: i<i>")))).is_empty());
}

#[test]
fn the_birth_of_a_nan() {
    let message = "`sqrt(-1.0)` gave NaN (99 times, first at element [21, 27])";
    let sound = "float2 v = n - 7; v.y += 1; bool2 b = v != 0; v:b = 1 / v; if (n <= 1100) r = sqrt(1100 - n) + v.x;";
    check("r = sqrt(1100 - n); r = r * 2 + 1; r = r min 0;", "not-finite", message, sound);
}

#[test]
fn a_division_by_zero_even_if_it_could_move_out_of_its_loop() {
    let message = "the right side of an integer `/` was 0 (3 times, first at element [3, 0])";
    let with = |rounds| format!("r = 0; for (int i = 0; i < {rounds}; i++) r += 6 / (n - 3);");
    check(&with("(n min 5)"), "division-by-zero", message, &with("(n - 3 min 5)"));
}

#[test]
fn a_float_too_large_for_its_integer() {
    let with = |ty| format!("{ty} i = (n - 1) * 2097152.0; r = i;");
    let message = "2147483600.0 does not fit in `int` (175 times, first at element [25, 25])";
    check(&with("int"), "conversion-overflow", message, &with("uint"));
}

#[test]
fn a_reduction_that_depends_on_its_grouping() {
    let found = |join: &str| {
        faults(&Folder::program(&format!(
            "//@ values = (random - 0.5) * 1e6\nPROGRAM p; INTERFACE extern in float values<20001>; extern out float all;
            CODE procedure join(in float v, reduce float r) {{ {join} }}\nCONTROL forall (v in values) join(v, all);"
        )))
    };
    for faulty in ["r -= v;", "r = (r + v) / 2;"] {
        let [fault] = &found(faulty)[..] else { panic!("not just one fault in {faulty}") };
        assert_eq!((&fault["code"], place(fault)), (&json!("not-associative"), "p.cgis:4".into()));
        assert_says(&fault["message"], "first at element [0])");
    }
    for sound in ["r += v;", "r = r max v;", "r = v;"] {
        assert!(found(sound).is_empty(), "{sound}");
    }
}

#[test]
fn a_fault_in_the_library_stands_at_its_call() {
    let found = faults(&Folder::program(&program("float2 v = n * 1e30;\nr = length(v);")));
    assert_eq!((found.len(), place(&found[0])), (1, "p.cgis:6".into()));
    assert_says(&labels(&found[0])[0], "math.cgish");
}

#[test]
fn faults_are_found_in_imported_templates_in_control_and_in_products() {
    let text = "//@ A = 1e30\n//@ steps 2\nPROGRAM p; INTERFACE extern inout int n, B<1>; extern inout float A<2,2> : matrix;
        CODE import \"lib.cgish\"; instance share<int> whole;\nCONTROL n = 0;\nn = 1 % n;\nforall (b in B) whole(n, b);\nmatmatmul(A, A, A);";
    let library = "template<T> share(in T by, out T part) {\npart = 1 / by; }";
    let found = faults(&Folder::with(&[("p.cgis", text), ("lib.cgish", library)]));
    assert_eq!(Vec::from_iter(found.iter().map(place)), ["p.cgis:6", "lib.cgish:2", "p.cgis:8"]);
    assert_eq!(found[0]["message"], "the right side of an integer `%` was 0 (2 times, first in step 1)");
    assert_eq!(labels(&found[1]), ["p.cgis:7"]);
    assert_eq!(
        found[2]["message"],
        "this product of finite numbers gave infinity (4 times, first at element [0, 0] in step 1)"
    );
}

#[test]
fn threads_and_repeats_change_nothing() {
    let body = "int i = n; while (i % 7 != 0) i += T[i % 12] + 1; r = 1.0 / (n % 500); i = n % 11; writeback T: n<i>;";
    let folder = Folder::program(&format!("//@ T = 0\n{}", program(body)));
    let [one, many] = ["1", "5"].map(|threads| {
        let mut run =
            folder.command(&["run", "p.cgis", "--checked", "--lines", "--format", "json", "--repeat", threads]);
        let report = Outcome::of(run.env("RAYON_NUM_THREADS", threads)).report();
        (report["diagnostics"].clone(), report["lines"].clone())
    });
    assert_eq!(one.0.as_array().unwrap().len(), 4, "{one:#?}");
    assert_eq!(one, many);
}

#[test]
fn a_gather_at_the_border_is_no_fault() {
    let life = repository().join("examples/life.cgis");
    let outcome = Folder::with(&[]).cgis(&["run", life.to_str().unwrap(), "--checked", "--run", "glider"]);
    assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    assert_says(&outcome.stdout, "the checked run found no faults");
}

#[test]
fn nor_is_a_sample_from_the_library() {
    let text = "PROGRAM p; INTERFACE extern in float S<4>; extern out float R<4>; CODE import \"std/sample.cgish\";
        procedure k(in float S<_>, out float r) { r = linear(S, 3.5); } CONTROL forall (r in R) k(S, r);";
    assert!(faults(&Folder::program(text)).is_empty());
}

#[test]
fn a_gpu_cannot_be_asked_for() {
    for flag in ["--checked", "--lines"] {
        let outcome = Folder::program(&program("r = n;")).cgis(&["run", "p.cgis", flag, "--backend", "wgpu"]);
        assert_eq!(outcome.status, 2);
        assert_says(&outcome.stderr, &format!("`{flag}` runs on the CPU"));
    }
}

#[test]
fn a_race_in_place() {
    let program = |index| {
        Folder::program(&format!(
            "PROGRAM p; INTERFACE extern out int t<8>; CODE
            procedure k(in int i, inplace int t<_>) {{\nt[i] = t[{index}] * 0 + 1;\n}}
            CONTROL forall (i < 4) k(i, t);"
        ))
    };
    let found = faults(&program("i + 1"));
    let [race] = &found[..] else { panic!("{found:#?}") };
    assert_eq!((&race["code"], place(race)), (&json!("race"), "p.cgis:3".into()));
    assert_eq!(faults(&program("i + 4")), [Value::Null; 0]);
}

#[test]
fn a_sum_that_overflows() {
    let program = |value| {
        Folder::program(&format!(
            "PROGRAM p; INTERFACE extern in int a<1000>; extern out int total; CODE import \"std/reduce.cgish\";
            CONTROL\nforall (e in a) sum(e, total);\n//@ a = {value}"
        ))
    };
    let found = faults(&program(3_000_000));
    let [overflow] = &found[..] else { panic!("{found:#?}") };
    assert_eq!((&overflow["code"], place(overflow)), (&json!("sum-overflow"), "p.cgis:3".into()));
    assert_eq!(faults(&program(2_000_000)), [Value::Null; 0]);
}

#[test]
fn a_fault_names_the_first_step_that_has_it() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern out int n, a<4>; CODE CONTROL
        n += 1;
        forall (i < 2) a[i + n] = n;
        for (int k = 0; k < n; k++) #HINT(max_count=4) {}
        //@ steps 5",
    );
    let messages: Vec<String> = faults(&folder).iter().map(|fault| fault["message"].to_string()).collect();
    let [dropped, rounds] = &messages[..] else { panic!("{messages:#?}") };
    assert_says(dropped, "(5 times, first at element [1] in step 3)");
    assert_says(rounds, "(once, in step 5)");
}
