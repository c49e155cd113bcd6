//! `cgis check`.

use serde_json::json;

use crate::common::{Folder, Outcome};
use crate::{DOUBLE, assert_says, place};

/// A program that declares a struct and then imports code.
const IMPORTER: &str = "PROGRAM p;\nINTERFACE\nstruct { float a; } box;\nCODE\nimport \"lib/f.cgish\";\nCONTROL\n";

fn check(folder: &Folder, args: &[&str]) -> Outcome {
    folder.cgis(&[&["check", "--format", "json"], args].concat())
}

#[test]
fn a_sound_program_passes() {
    let folder = Folder::program(DOUBLE);
    assert_eq!(check(&folder, &["p.cgis"]).report(), json!({"diagnostics": []}));
    assert_eq!(folder.cgis(&["check", "."]).stderr, "checked 1 file: no errors\n");
}

#[test]
fn columns_count_characters_whatever_the_line_ends() {
    for end in ["\n", "\r\n", "\r"] {
        let text = format!("\u{feff}{}", DOUBLE.replace("value * 2", "/* é𝄞 */ valeu").replace('\n', end));
        let error = check(&Folder::program(&text), &["p.cgis"]).error("unknown-name");
        let range = ["line", "column", "end_line", "end_column"].map(|key| error[key].as_u64().unwrap());
        assert_eq!((error["file"].as_str(), range), (Some("p.cgis"), [6, 67, 6, 72]));
    }
}

#[test]
fn a_message_quotes_both_places_without_colour() {
    let outcome =
        Folder::program(&DOUBLE.replace("twice(v, d)", "twice(d, v)").replace("out int doubled", "inout int doubled"))
            .cgis(&["check", "p.cgis"]);
    assert_eq!(outcome.status, 1);
    for part in ["error[flow]: ", "p.cgis:9:", " 9 │ forall (v in values", " 3 │ extern in int values<N>;", "1 error"]
    {
        assert_says(&outcome.stderr, part);
    }
    assert!(!outcome.stderr.contains('\x1b'));
}

#[test]
fn no_color_turns_colour_off() {
    let folder = Folder::program("PROGRAM");
    let mut command = folder.command(&["check", "p.cgis"]);
    assert_says(&Outcome::of(command.env("CLICOLOR_FORCE", "1")).stderr, "\x1b[");
    assert!(!Outcome::of(command.env("NO_COLOR", "1")).stderr.contains('\x1b'));
}

#[test]
fn a_warning_is_no_failure() {
    let report = check(&Folder::program(&DOUBLE.replace("{ result", "{ int idle; result")), &["p.cgis"]).report();
    assert_eq!([&report["diagnostics"][0]["severity"], &report["diagnostics"][0]["code"]], ["warning", "unused"]);
}

#[test]
fn strict_and_profile_refuse_more() {
    let folder = Folder::program(&DOUBLE.replace("value * 2", "value % 2"));
    check(&folder, &["p.cgis"]).report();
    check(&folder, &["p.cgis", "--strict"]).error("extension");
    let folder = Folder::program(&DOUBLE.replace("value * 2", "value & 2"));
    check(&folder, &["p.cgis", "--profile", "G80"]).report();
    check(&folder, &["p.cgis", "--profile", "nv40"]).error("profile-unsupported");
    assert_eq!(check(&folder, &["p.cgis", "--profile", "CUDA"]).status, 2);
}

#[test]
fn a_fragment_is_checked_as_part_of_a_program_nearby() {
    let folder = Folder::with(&[("work/lib/f.cgish", "procedure f(in box b, out float r) { r = b.a; }\n")]);
    folder.write("work/p.cgis", IMPORTER.to_owned() + "forall (x in nowhere) f(x);\n");
    assert_eq!(check(&folder, &["work/lib/f.cgish"]).report(), json!({"diagnostics": []}));
    folder.write("work/lib/f.cgish", "procedure f(in box b, out float r) { r = b.z; }\n");
    assert_eq!(place(&check(&folder, &["work/lib"]).error("unknown-name")), "work/lib/f.cgish:1");
}

#[test]
fn a_fault_in_a_shared_fragment_is_reported_once() {
    let fragment = "procedure f(out float r) { r = true; }\n";
    let folder =
        Folder::with(&[("a.cgis", IMPORTER), ("b.cgis", IMPORTER), ("lib/f.cgish", fragment), (".git/x.cgis", "?")]);
    assert_eq!(place(&check(&folder, &[".", "a.cgis", "lib/f.cgish"]).error("type-mismatch")), "lib/f.cgish:1");
}

#[test]
fn a_missing_file_or_an_empty_folder_is_an_error() {
    let folder = Folder::with(&[("docs/notes.txt", "")]);
    assert_eq!(place(&check(&folder, &["absent.cgis"]).error("io")), "absent.cgis:1");
    assert_says(&check(&folder, &["docs"]).error("io")["message"], "holds no");
}
