//! `--read-frames` and `--write-frames`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::assert_says;
use crate::common::{BACKENDS, Folder, Outcome};

/// Adds up its frames. Its lines have no say once there are any.
const TRAIL: &str = "PROGRAM trail;
    //@ frame = 100
    //@ steps 2
    INTERFACE extern in uint frame<N> : uint8; extern out uint sum<N> : uint8; intern uint twice<N> : uint8;
    CODE CONTROL forall (f in frame, s in sum, t in twice) { t = 2 * f; s += f; } print(\"step\");";

const FILM: [u8; 9] = [1, 2, 3, 10, 20, 30, 0, 0, 7];
const SUMS: [u8; 9] = [1, 2, 3, 11, 22, 33, 11, 22, 40];

fn trail(film: &[u8], flags: &[&str]) -> (Outcome, Folder) {
    let folder = Folder::program(TRAIL);
    folder.write("in.raw", film);
    let frames = ["--set", "N=3", "--read-frames", "frame=in.raw", "--write-frames", "sum=out.raw"];
    (folder.run(&[&frames, flags].concat()), folder)
}

#[test]
fn there_is_a_step_for_each_frame() {
    for backend in BACKENDS {
        let (outcome, folder) = trail(&FILM, &["--backend", backend, "--fuse", "--write-frames", "twice=twice.raw"]);
        let report = outcome.report();
        assert_eq!(
            (&report["steps"], &report["generated"], &report["kernels"][0]["launches"]),
            (&json!(3), &json!([]), &json!(3))
        );
        assert_eq!(fs::read(folder.path("out.raw")).unwrap(), SUMS);
        assert_eq!(fs::read(folder.path("twice.raw")).unwrap(), FILM.map(|byte| 2 * byte));
    }
    let (outcome, folder) = trail(&FILM, &["--steps", "1"]);
    assert_eq!(
        (&outcome.report()["steps"], fs::read(folder.path("out.raw")).unwrap()),
        (&json!(1), SUMS[..3].to_vec())
    );
}

#[test]
fn a_partial_frame_is_an_error_that_loses_no_whole_one() {
    let (outcome, folder) = trail(&FILM[..8], &["--save", "sum=sum.json"]);
    assert_says(&outcome.error("bad-data")["message"], "after 2 whole frames of 3 bytes, it has 2 bytes more");
    assert_eq!(
        (fs::read(folder.path("out.raw")).unwrap(), folder.read_json("sum.json")),
        (SUMS[..6].to_vec(), json!([11, 22, 33]))
    );

    let (outcome, folder) = trail(&[], &["--save", "sum=sum.json"]);
    assert_says(&outcome.error("bad-data")["message"], "holds no frame");
    assert_eq!(folder.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn frames_need_their_sizes_and_end_together() {
    let folder = Folder::with(&[("p.cgis", TRAIL), ("long.raw", "abcd"), ("short.raw", "ab")]);
    assert_says(&folder.run(&["--read-frames", "frame=long.raw"]).error("made-up")["message"], "`N`");
    let both = ["--set", "N=2", "--read-frames", "frame=long.raw", "--read-frames", "twice=short.raw"];
    assert_says(&folder.run(&both).error("size-mismatch")["message"], "`short.raw` ends after frame 1");
    assert_says(
        &folder.run(&["--set", "N=2", "--read-frames", "sum=long.raw"]).error("bad-run")["message"],
        "an output",
    );
    assert_says(
        &folder.run(&["--set", "N=2", "--read-frames", "frame=absent.raw"]).error("bad-data")["message"],
        "cannot be read",
    );
}

#[test]
fn a_frame_comes_out_of_the_pipe_before_the_next_goes_in_and_the_report_keeps_out_of_it() {
    for format in ["json", "text"] {
        let folder = Folder::program(TRAIL);
        let mut command = folder.command(&["run", "p.cgis", "--set", "N=3", "--format", format, "--timeout", "60"]);
        command
            .args(["--read-frames", "frame=-", "--write-frames", "sum=-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.stderr(File::create(folder.path("report")).unwrap()).spawn().unwrap();
        let (mut input, mut output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        for (frame, sum) in FILM.chunks(3).zip(SUMS.chunks(3)) {
            input.write_all(frame).unwrap();
            let mut answer = [0; 3];
            output.read_exact(&mut answer).unwrap();
            assert_eq!(answer, sum);
        }
        drop(input);
        assert_eq!(output.read_to_end(&mut Vec::new()).unwrap(), 0);
        assert!(child.wait().unwrap().success());
        match format {
            "json" => assert_eq!(serde_json::from_str::<Value>(&folder.read("report")).unwrap()["steps"], 3),
            _ => assert_says(&folder.read("report"), "3 steps"),
        }
    }
}

#[test]
fn a_pipe_that_closes_ends_the_run_and_one_that_hangs_meets_the_time_out() {
    let folder = Folder::program(TRAIL);
    let args = ["run", "p.cgis", "--set", "N=100000", "--steps", "2000000000", "--write-frames", "sum=-"];
    let closed = std::io::pipe().unwrap().1;
    let outcome = Outcome::of(folder.command(&args).args(["--timeout", "60"]).stdout(closed));
    assert_eq!(outcome.status, 0, "{outcome:?}");
    assert_says(&outcome.stderr, "has closed it");

    let (_unread, output) = std::io::pipe().unwrap();
    let outcome = Outcome::of(folder.command(&args).args(["--timeout", "0.5"]).stdout(output));
    assert_says(&outcome.stderr, "ran out of time while it waited for its frames to be read");

    let (input, _unwritten) = std::io::pipe().unwrap();
    let args = ["run", "p.cgis", "--set", "N=3", "--read-frames", "frame=-", "--timeout", "0.5"];
    assert_says(&Outcome::of(folder.command(&args).stdin(input)).stderr, "waited for a frame from standard input");
}
