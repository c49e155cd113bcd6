//! What runs and tests report of `print` and `assert`.

use serde_json::{Value, json};

use crate::common::{BACKENDS, Folder};
use crate::{assert_says, place};

/// A program whose steps start on line 3.
fn program(steps: &str) -> Folder {
    Folder::program(&format!(
        "PROGRAM p; INTERFACE extern inout int n; extern inout float grid<3,2>; CODE CONTROL\n//@ n = 0\n{steps}\n//@ grid = x + 10 * y"
    ))
}

fn texts(report: &Value) -> Vec<&str> {
    report["printed"].as_array().unwrap().iter().map(|line| line["text"].as_str().unwrap()).collect()
}

#[test]
fn lines_have_their_places_and_come_once_despite_repeats() {
    let folder = program("forall (g in grid) if (g >= 2 and g <= 10) print(\"at\", g / 4);\nprint(n, \"done\");");
    let expected = json!([
        {"line": 3, "element": [2, 0], "text": "at 0.5"},
        {"line": 3, "element": [0, 1], "text": "at 2.5"},
        {"line": 4, "element": null, "text": "0 done"},
    ]);
    for backend in BACKENDS {
        let report = folder.run(&["--backend", backend, "--repeat", "2"]).report();
        assert_eq!((&report["printed"], &report["printed_count"]), (&expected, &json!(3)), "on {backend}");
    }
    let text = folder.cgis(&["run", "p.cgis", "--backend", "cpu", "--repeat", "2"]).stdout;
    assert!(text.starts_with("line 3 [2, 0]: at 0.5\nline 3 [0, 1]: at 2.5\nline 4: 0 done\n\np · 1 step"), "{text}");
}

#[test]
fn values_are_written_as_json_data_has_them() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE struct { float mass; bool2 flags; } Body; extern in Body body; extern in ulong big; CODE CONTROL
        print(body, big, [body.mass / 0, 1]);
        //@ body.mass = 0.1
        //@ body.flags = [true, false]
        //@ big = 18446744073709551615",
    );
    let report = folder.run(&["--backend", "cpu"]).report();
    assert_eq!(texts(&report), [r#"{"mass":0.1,"flags":[true,false]} 18446744073709551615 ["inf",1.0]"#]);
}

#[test]
fn a_run_keeps_a_thousand_lines_and_counts_the_rest() {
    let folder = program("forall (i < 400) print(n, i);\nn += 1;\n//@ steps 4");
    for backend in BACKENDS {
        let report = folder.run(&["--backend", backend]).report();
        let texts = texts(&report);
        assert_eq!((texts.len(), &report["printed_count"]), (1000, &json!(1600)), "on {backend}");
        assert_eq!([texts[0], texts[399], texts[400]], ["0 0", "0 399", "1 0"]);
    }
    assert_says(&folder.cgis(&["run", "p.cgis", "--backend", "cpu"]).stdout, "and 600 more printed lines");
}

#[test]
fn a_failed_assertion_names_its_element_and_step_and_keeps_the_lines_before_it() {
    let folder =
        program("print(n);\nforall (g in grid) assert(g * n < 21, \"too large:\", g * n);\nn += 1;\n//@ steps 9");
    for backend in BACKENDS {
        let outcome = folder.run(&["--backend", backend, "--outputs", "out.json"]);
        let error = outcome.error("assert");
        assert_eq!(error["message"], "this assertion failed at element [1, 1]: too large: 22.0 (in step 3)");
        assert_eq!(place(&error), "p.cgis:4");
        assert_eq!(texts(&outcome.json()), ["0", "1", "2"]);
        assert!(!folder.path("out.json").exists());
    }
    let bare = program("assert(n > 0);").run(&["--backend", "cpu"]).error("assert");
    assert_eq!(bare["message"], "this assertion failed");
}

#[test]
fn an_assertion_can_fail_in_the_lines_of_a_run() {
    for line in ["n = checked(0)", "until checked(n) > 0"] {
        let folder = Folder::program(&format!(
            "PROGRAM p; INTERFACE extern inout int n; CODE
            procedure checked(in int v, out int r) {{ assert(v > 0); r = v; }}
            CONTROL n = 0;\n//@ {line}"
        ));
        assert_eq!(place(&folder.run(&["--backend", "cpu"]).error("assert")), "p.cgis:4");
    }
}

#[test]
fn a_time_out_keeps_the_lines_before_it() {
    let outcome = program("print(\"started\");\nwhile (n == 0) n *= 2;").run(&["--backend", "cpu", "--timeout", "1"]);
    outcome.error("timeout");
    assert_eq!(texts(&outcome.json()), ["started"]);
}

#[test]
fn a_test_shows_its_lines_only_if_it_fails() {
    let test = |wanted| {
        let outcome = program(&format!("print(\"seen\", n);\n//@ expect n = {wanted}")).cgis(&[
            "test",
            "--backend",
            "cpu",
            "p.cgis",
        ]);
        (outcome.status, (outcome.stdout + &outcome.stderr).contains("line 3: seen 0"))
    };
    assert_eq!([test(0), test(1)], [(0, false), (1, true)]);
}

#[test]
fn a_line_of_an_import_names_its_file_and_cannot_steer_the_terminal() {
    let folder = Folder::with(&[
        ("p.cgis", "PROGRAM p; INTERFACE CODE import \"say.cgish\"; CONTROL say();"),
        ("say.cgish", "steps say() {\n    print(\"a\u{1b}[2Jb\");\n}"),
    ]);
    let report = folder.run(&["--backend", "cpu"]).report();
    assert_eq!(place(&report["printed"][0]), "say.cgish:2");
    assert_says(&folder.cgis(&["run", "p.cgis", "--backend", "cpu"]).stdout, "say.cgish:2: a\u{fffd}[2Jb\n");
}
