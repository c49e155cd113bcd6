//! The small commands, and what all commands share.

use std::process::Stdio;

use crate::common::Folder;
use crate::{DOUBLE, assert_says};

#[test]
fn a_wrong_command_line_is_status_2_and_still_json() {
    let folder = Folder::program(DOUBLE);
    for wrong in [["--timeout", "0"], ["--timeout", "NaN"], ["--repeat", "0"], ["--steps", "x"], ["--nothing", "1"]] {
        let outcome = folder.run(&wrong);
        assert_eq!(outcome.status, 2);
        assert_says(&outcome.json()["diagnostics"][0]["message"], wrong[0]);
    }
    assert_eq!(folder.cgis(&[]).status, 2);
    assert_eq!(folder.cgis(&["--help"]).status, 0);
}

#[test]
fn every_listed_code_has_an_explanation() {
    let folder = Folder::with(&[]);
    let list = folder.cgis(&["explain"]).stdout;
    assert_says(&list, "size-mismatch");
    for code in list.lines().map(|line| line.split(' ').next().unwrap()) {
        let text = folder.cgis(&["explain", code]).stdout;
        assert!(text.starts_with(&format!("{code}: ")) && text.lines().count() > 2, "{text}");
    }
    let slip = folder.cgis(&["explain", "type-mismach"]);
    assert_eq!(slip.status, 2);
    assert_says(&slip.stderr, "did you mean `type-mismatch`?");
}

#[test]
fn emit_prints_a_shader_for_each_call() {
    let outcome = Folder::program(DOUBLE).cgis(&["emit", "p.cgis", "--target", "wgsl"]);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    for part in ["// ---- twice, line 9 ----", "// ---- add, line 10 ----", "@compute"] {
        assert_says(&outcome.stdout, part);
    }
    let broken = Folder::program("PROGRAM").cgis(&["emit", "p.cgis", "--target", "wgsl"]);
    assert_eq!((broken.status, broken.stdout.as_str()), (1, ""));
}

#[test]
fn a_listed_device_can_be_chosen_by_name() {
    let folder = Folder::program(DOUBLE);
    let (text, listed) = (folder.cgis(&["devices"]).stdout, folder.cgis(&["devices", "--format", "json"]).report());
    for device in listed["devices"].as_array().unwrap() {
        let name = device["name"].as_str().unwrap();
        assert_says(&text, name);
        for backend in ["auto", device["backend"].as_str().unwrap()] {
            assert_eq!(&folder.run(&["--backend", backend, "--device", name]).report()["device"], device);
        }
    }
    for backend in ["auto", "wgpu", "cpu"] {
        folder.run(&["--backend", backend, "--device", "no such thing"]).error("device");
    }
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let folder = Folder::program("PROGRAM");
    for (args, status) in [(&["explain"][..], 0), (&["--help"], 0), (&["check", "p.cgis"], 1)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = folder.command(args);
        command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(status));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_fault() {
    use crate::common::Outcome;

    let outcome =
        Outcome::of(Folder::with(&[]).command(&["explain"]).stdout(std::fs::File::create("/dev/full").unwrap()));
    assert_eq!(outcome.status, 1);
    assert_says(&outcome.stderr, "cannot write the output");
}
