//! The flags that name one value's file, the frames of an animation, and the progress bar.

use serde_json::json;

use crate::common::{BACKENDS, Folder};
use crate::{DOUBLE, assert_says};

/// Brightens a picture with each step.
const FADE: &str = "\
//@ level = 0
//@ steps 6
PROGRAM fade;
INTERFACE extern inout float level<4,2>;
CODE procedure raise(inout float value) { value += 0.125; }
CONTROL forall (l in level) raise(l); show(level);
";

/// The grey of each frame's first pixel.
fn greys(folder: &Folder) -> Vec<u8> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let film = options.read_info(std::fs::File::open(folder.path("a.gif")).unwrap()).unwrap();
    film.into_iter().map(|frame| frame.unwrap().buffer[0]).collect()
}

#[test]
fn a_loaded_file_is_named_from_here_and_replaces_the_lines() {
    let folder = Folder::with(&[("sub/p.cgis", &format!("//@ N = 9\n//@ values = 1\n{DOUBLE}"))]);
    let odd = if cfg!(unix) { "é \"a\\b\"=c,\n.json" } else { "é a=c,.json" };
    folder.write(odd, "[1, 2, 3]");
    let load = format!("values={odd}");
    let run =
        |more: &[&str]| folder.cgis(&[&["run", "sub/p.cgis", "--format", "json", "--load", &load], more].concat());
    assert_eq!(run(&[]).report()["scalars"]["total"], 6);
    assert_eq!(run(&["--set", "values=values*10"]).report()["scalars"]["total"], 60);
    assert_eq!(run(&["--set", "values=nope"]).error("bad-run")["line"], 2);
}

#[test]
fn a_faulty_flag_is_quoted_before_anything_runs() {
    let folder = Folder::program(DOUBLE);
    for (flag, argument, words) in [
        ("--load", "values", "takes a name and a file"),
        ("--load", "valeus=a", "`valeus`"),
        ("--load", "total=a.json", "is an output"),
        ("--load", "values=absent.json", "cannot read `absent.json`"),
        ("--save", "total=", "takes a name and a file"),
        ("--save", "dubled=a.json", "did you mean `doubled`?"),
    ] {
        let outcome = folder.cgis(&["run", "p.cgis", flag, argument]);
        assert_eq!((outcome.status, &*outcome.stdout), (1, ""));
        assert_says(&outcome.stderr, &format!("{flag} {argument}"));
        assert_says(&outcome.stderr, words);
    }
    let outcome = folder.run(&["--save", "total=a.json", "--save", "N=./a.json"]);
    assert_says(&outcome.error("bad-run"), "two results");
    assert_eq!(folder.run(&["--save", "total=absent/a.json"]).json()["steps"], 0);
}

#[test]
fn anything_with_a_name_can_be_saved() {
    let folder = Folder::program(
        "//@ N = 2\n//@ bodies.mass = x + 1\n//@ bodies.age = 0
         PROGRAM p; INTERFACE struct { int age; int mass; } Body;
         extern in Body bodies<N>; intern int twice<N>; extern out int total;
         CODE procedure k(in Body b, out int t) { t = 2 * b.mass; } procedure add(in int t, reduce int s) { s += t; }
         CONTROL forall (b in bodies, t in twice) k(b, t); forall (t in twice) add(t, total);",
    );
    let expected = [("N", json!(2)), ("bodies.mass", json!([1, 2])), ("twice", json!([2, 4])), ("total", json!(6))];
    for backend in BACKENDS {
        let saves = expected.each_ref().map(|(name, _)| format!("--save={name}={backend}-{name}.json"));
        folder.run(&[&["--backend", backend][..], &saves.each_ref().map(String::as_str)].concat()).report();
        for (name, value) in &expected {
            assert_eq!(folder.read_json(&format!("{backend}-{name}.json")), *value);
        }
    }
}

#[test]
fn an_animation_has_the_steps_of_one_pass() {
    let folder = Folder::program(FADE);
    for backend in BACKENDS {
        for repeat in [&[][..], &["--repeat", "2"]] {
            let report = folder.run(&[&["--show", "a.gif", "--backend", backend], repeat].concat()).report();
            assert_eq!(report["kernels"][0]["launches"], 6);
            assert_eq!(greys(&folder), [32, 64, 96, 128, 159, 191]);
        }
    }
    for (every, expected) in [(2, &[64, 128, 191][..]), (10, &[191])] {
        folder.write("p.cgis", format!("//@ show every {every}\n{FADE}"));
        folder.run(&["--show", "a.gif"]).report();
        assert_eq!(greys(&folder), expected);
    }
}

/// `script` is part of util-linux, and gives a command a terminal.
#[cfg(target_os = "linux")]
#[test]
fn only_a_person_at_a_terminal_sees_a_progress_bar() {
    let folder = Folder::program(FADE);
    let long = ["run", "p.cgis", "--backend", "cpu", "--steps", "2000000000", "--timeout", "1.5"];
    let on_terminal = |more: &str| {
        let mut script = std::process::Command::new("script");
        script.args(["-qec", &format!("\"$CGIS\" {} {more}", long.join(" ")), "/dev/null"]);
        script.envs([("CGIS", env!("CARGO_BIN_EXE_cgis")), ("TERM", "xterm"), ("SHELL", "/bin/sh")]);
        crate::common::Outcome::of(script.current_dir(folder.path(""))).stdout
    };
    std::thread::scope(|scope| {
        scope.spawn(|| assert_says(&on_terminal(""), "of 2,000,000,000 steps"));
        scope.spawn(|| assert!(on_terminal("--format json").starts_with('{')));
        assert!(folder.cgis(&long).stderr.starts_with("error[timeout]"));
    });
}
