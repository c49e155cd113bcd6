//! Full disks, closed pipes, signals and too little memory. These need Linux and its usual tools.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use crate::assert_says;
use crate::common::waiting::eventually;
use crate::common::{BACKENDS, Folder, Outcome};

/// A program with a picture and an `expect` line, which `fmt` would change.
const RAMP: &str = "\
PROGRAM   ramp;
//@ N = 8
//@ image = u
//@ expect turned = 1 - u
INTERFACE
extern in float image<N,N>;
extern out float turned<N,N>;
CODE
procedure turn(in float value, out float result) { result = 1 - value; }
CONTROL
forall (i in image, t in turned) turn(i, t);
show(turned);
";

/// Each command that prints a result.
const PRINTING: [&str; 12] = [
    "--help",
    "--version",
    "check p.cgis --format json",
    "run p.cgis --backend cpu",
    "run p.cgis --backend cpu --format json",
    "test p.cgis --backend cpu",
    "pack p.cgis",
    "emit p.cgis --target wgsl",
    "emit p.cgis --target c-header",
    "fmt --check p.cgis",
    "devices",
    "explain",
];

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

/// `cgis` with these arguments, started by a shell's `script` that ends in a word such as `exec`.
fn after(script: &str, folder: &Folder, line: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("{script} \"$0\" \"$@\""), env!("CARGO_BIN_EXE_cgis")]).args(words(line));
    shell.current_dir(folder.path("")).env("XDG_CACHE_HOME", folder.path("cache"));
    // Mesa's own cache is not under test.
    shell.env("MESA_SHADER_CACHE_DISABLE", "true");
    shell
}

/// The unfinished files in a folder and below it.
fn drafts(path: &std::path::Path) -> usize {
    let count = |entry: fs::DirEntry| {
        usize::from(entry.file_name().to_string_lossy().starts_with(".cgis-")) + drafts(&entry.path())
    };
    fs::read_dir(path).into_iter().flatten().flatten().map(count).sum()
}

/// A process that ends with the test.
struct Running(Child);

impl Running {
    /// A run that films for ever, once it has begun its file.
    fn filming(script: &str, folder: &Folder, backend: &str) -> Self {
        let line = format!("run p.cgis --backend {backend} --steps 2000000000 --show old.gif");
        let running = Self(after(script, folder, &line).stdout(Stdio::null()).spawn().unwrap());
        let is_begun = |entry: fs::DirEntry| {
            entry.file_name().to_string_lossy().starts_with(".cgis-") && entry.metadata().is_ok_and(|it| it.len() > 0)
        };
        eventually(|| fs::read_dir(folder.path("")).unwrap().flatten().any(is_begun).then_some(()));
        running
    }

    fn send(&self, signal: i32) {
        let line = format!("kill -{signal} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
    }

    /// The signal that ends it.
    fn end(&mut self) -> Option<i32> {
        eventually(|| self.0.try_wait().unwrap()).signal()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn a_file_that_cannot_grow_gives_a_message_and_leaves_the_old_one() {
    let kinds = ["npy", "npz", "png", "jpg", "tif", "exr", "hdr", "webp", "bmp", "csv", "json", "bin"];
    let saves = kinds.map(|kind| ("--save turned=", kind));
    let others = [
        ("--outputs ", "json"),
        ("--outputs ", "npz"),
        ("--show ", "png"),
        ("--show ", "gif"),
        ("--checkpoint ", "npz"),
        ("--write-frames turned=", "raw"),
    ];
    let run = |(flag, kind)| (format!("run p.cgis --backend cpu {flag}old.{kind}"), format!("old.{kind}"));
    let rest = [("pack p.cgis --svg old.svg", "old.svg"), ("fmt p.cgis", "p.cgis")];
    for (line, file) in saves.into_iter().chain(others).map(run).chain(rest.map(|(a, b)| (a.into(), b.into()))) {
        let folder = Folder::with(&[("p.cgis", RAMP), (&file, RAMP)]);
        let outcome = Outcome::of(&mut after("ulimit -f 0; exec", &folder, &line));
        assert_eq!(outcome.status, 1, "{line}: {outcome:?}");
        assert_says(&outcome.stderr, "error[io]: cannot write");
        assert_says(&outcome.stderr.to_lowercase(), &format!("{file}`: file too large"));
        assert_eq!((folder.read(&file).as_str(), drafts(&folder.path(""))), (RAMP, 0), "{line}");
    }
}

#[test]
fn a_cache_that_cannot_grow_is_no_error() {
    let folder = Folder::program(RAMP);
    let line = "run p.cgis --backend cpu --set N=512 --format json";
    assert!(Outcome::of(&mut after("ulimit -f 0; exec", &folder, line)).report()["limits"].is_object());
    assert_eq!(fs::read_dir(folder.path("cache/cgis/limits")).unwrap().count(), 0);
}

#[test]
fn output_to_a_full_disk_is_an_error() {
    let folder = Folder::program(RAMP);
    for line in PRINTING {
        let outcome = Outcome::of(folder.command(&words(line)).stdout(File::create("/dev/full").unwrap()));
        assert_eq!(outcome.status, 1, "{line}: {outcome:?}");
        assert_says(&outcome.stderr, "error[io]: cannot write the output");
    }
}

#[test]
fn closed_pipes_do_not_change_the_status() {
    let folder = Folder::program(RAMP);
    let closed = || std::io::pipe().unwrap().1;
    let statuses = PRINTING.map(|line| (line, i32::from(line.starts_with("fmt"))));
    for (line, status) in statuses.into_iter().chain([("check absent.cgis", 1), ("fly", 2), ("lsp", 0), ("dap", 0)]) {
        let outcome = Outcome::of(folder.command(&words(line)).stdout(closed()).stderr(closed()));
        assert_eq!(outcome.status, status, "{line}");
    }
}

#[test]
fn a_signal_ends_a_run_and_leaves_the_old_film() {
    let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
    for (signal, backend) in signals.into_iter().zip(BACKENDS.into_iter().cycle()) {
        let folder = Folder::with(&[("p.cgis", RAMP), ("old.gif", "old")]);
        let mut running = Running::filming("exec env --default-signal", &folder, backend);
        running.send(signal);
        assert_eq!(running.end(), Some(signal));
        assert_eq!((folder.read("old.gif").as_str(), drafts(&folder.path(""))), ("old", 0));
    }
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let folder = Folder::program(RAMP);
    let mut running = Running::filming("trap '' HUP; exec", &folder, "cpu");
    running.send(libc::SIGHUP);
    running.send(libc::SIGTERM);
    assert_eq!(running.end(), Some(libc::SIGTERM));
}

#[test]
fn a_kernel_that_is_given_up_on_leaves_no_film() {
    let folder = Folder::program(
        &RAMP.replace("result = 1 - value;", "result = value; while (result < 2) result *= value * 0.5;"),
    );
    // An endless kernel can hang a real GPU.
    for device in [["--backend", "cpu"], ["--device", "llvmpipe"]] {
        folder.run(&[&device[..], &["--timeout", "1", "--show", "new.gif"]].concat()).error("timeout");
        assert!(!folder.path("new.gif").exists() && drafts(&folder.path("")) == 0);
    }
}

#[test]
fn too_little_memory_gives_a_message() {
    let folder = Folder::program(RAMP);
    let line = "run p.cgis --backend cpu --set N=40000 --format json";
    let outcome = Outcome::of(after("ulimit -v 4000000; exec", &folder, line).env("RAYON_NUM_THREADS", "2"));
    assert_says(&outcome.error("limit")["message"], "memory");
}
