//! `cgis play`, in a real window.

use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::assert_says;
use crate::common::{BACKENDS, Folder, Outcome, repository};
use crate::display::Display;

/// Counts its steps. Its picture is grey, and fills a window of 720 × 720.
const COUNTER: &str = "\
PROGRAM counter;
//@ W = 4
//@ H = 4
//@ count = 0
//@ shade = 0.2
INTERFACE
extern inout int count<W,H>;
extern in float shade;
extern out float picture<W,H>;
CODE
procedure advance(inout int n) { n += 1; }
CONTROL
forall (c in count) advance(c);
forall (p in picture) p = shade;
show(picture);
";

/// A `cgis play` of `p.cgis`, which is killed if the test fails.
struct Playing(Option<Child>);

impl Playing {
    fn start(folder: &Folder, display: &Display, args: &[&str]) -> Self {
        let mut command = folder.command(&[&["play", "p.cgis"], args].concat());
        command.env("DISPLAY", &display.name).env("WINIT_X11_SCALE_FACTOR", "1");
        Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    fn end(mut self) -> Outcome {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    /// Closes the window, and returns the number of steps that it reports.
    fn close(self, display: &Display) -> (u64, Outcome) {
        display.act("keydown q keyup q");
        let outcome = self.end();
        let steps = outcome.stdout.split("played for ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok());
        (steps.unwrap_or_else(|| panic!("{outcome:?}")), outcome)
    }
}

impl Drop for Playing {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

fn edit(folder: &Folder, from: &str, to: &str) {
    assert_says(&folder.read("p.cgis"), from);
    folder.write("p.cgis", folder.read("p.cgis").replace(from, to));
}

#[test]
fn a_fluid_is_stirred_and_keeps_its_ink_through_an_edit() {
    let Some(display) = Display::start() else { return };
    let folder = Folder::program(&std::fs::read_to_string(repository().join("examples/stir.cgis")).unwrap());
    // Each cell covers 12 × 12 pixels of a window of 720 × 480.
    let small = ["--backend", "cpu", "--set", "W=15", "--set", "H=10", "--set", "fade=0", "--set", "hue=0"];
    let playing = Playing::start(&folder, &display, &[&small[..], &["--outputs", "end.json"]].concat());
    let (stirred, is_dark) = ([300, 240], |colour: [u8; 3]| colour == [5, 5, 13]);
    display.window("p.cgis - cgis");
    display.wait_for([700, 470], is_dark);
    assert!(is_dark(display.pixel(stirred)));

    display.act("mousemove 290 240 mousedown 1 mousemove 300 240");
    display.wait_for(stirred, |[red, _, blue]| red > 200 && blue < 100);
    display.act("mouseup 1");

    edit(&folder, "tanh(1.5 * dye)", "tanh(1.5 * dy");
    display.window("p.cgis (has errors) - cgis");
    edit(&folder, "tanh(1.5 * dy;", "tanh(1.5 * dye.zyx);");
    display.wait_for(stirred, |[red, _, blue]| blue > 100 && blue > 2 * red.min(127));

    let (_, outcome) = playing.close(&display);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    assert_says(&outcome.stderr, "error[syntax]");
    assert!(folder.read_json("end.json")["ink"][5][6][0].as_f64().unwrap() > 0.2);
}

#[test]
fn keys_and_sliders_steer_it() {
    let Some(display) = Display::start() else { return };
    let folder = Folder::program(COUNTER);
    let playing = Playing::start(&folder, &display, &["--backend", "cpu", "--steps", "3", "--outputs", "end.json"]);
    display.window("p.cgis (paused) - cgis");
    display.wait_for([700, 700], |colour| colour == [51; 3]);

    // The slider's right end is twice the first value. It counts from the next step on.
    display.act("mousemove 400 756 mousedown 1 mousemove 719 756 mouseup 1 key g key period");
    display.wait_for([700, 700], |colour| colour == [102; 3]);
    display.act("key g");

    let (steps, outcome) = playing.close(&display);
    assert_eq!((steps, outcome.status), (4, 0), "{outcome:?}");
    assert_eq!(folder.read_json("end.json")["count"][0], json!([4, 4, 4, 4]));
    let mut film = gif::Decoder::new(std::fs::File::open(folder.path("p-1.gif")).unwrap()).unwrap();
    assert_eq!(film.read_next_frame().unwrap().unwrap().palette.as_ref().unwrap()[..3], [51; 3]);
}

#[test]
fn an_endless_kernel_costs_no_data_and_does_not_keep_the_window_open() {
    let Some(display) = Display::start() else { return };
    for backend in BACKENDS {
        let folder = Folder::program(COUNTER);
        let playing =
            Playing::start(&folder, &display, &["--backend", backend, "--timeout", "2", "--outputs", "end.json"]);
        display.window("p.cgis - cgis");
        display.wait_for([700, 700], |colour| colour == [51; 3]);
        edit(&folder, "n += 1;", "while (n != -1) n = (n + 2) & 0xffff;");
        display.window("p.cgis (failed) - cgis");

        let (steps, outcome) = playing.close(&display);
        assert_eq!(outcome.status, 1, "{outcome:?}");
        assert_says(&outcome.stderr, &format!("(in step {})", steps + 1));
        assert_eq!(folder.read_json("end.json")["count"][3][3], steps, "{backend}");
    }
}

#[test]
fn ctrl_c_saves_a_checkpoint_from_which_a_run_goes_on() {
    let Some(display) = Display::start() else { return };
    let folder = Folder::program(COUNTER);
    let playing = Playing::start(&folder, &display, &["--backend", "cpu", "--steps", "5", "--checkpoint", "c.npz"]);
    display.window("p.cgis (paused) - cgis");
    Command::new("kill").args(["-INT", &playing.0.as_ref().unwrap().id().to_string()]).status().unwrap();
    assert_says(&playing.end().stdout, "played for 5 steps");
    assert_eq!(folder.results(&["--backend", "cpu", "--resume", "c.npz", "--steps", "2"]).1["count"][0][0], 7);
}

#[test]
fn a_program_without_show_or_lines_plays_its_first_output() {
    let Some(display) = Display::start() else { return };
    let text = "PROGRAM p; INTERFACE extern in bool unused; extern out float root<W,H>; CODE CONTROL
        forall (r in root) r = sqrt(indexX(r) < 4 ? -1.0 : 1.0 * (indexY(r) / 4));";
    let folder = Folder::program(text);
    let playing = Playing::start(&folder, &display, &["--backend", "cpu", "--set", "H=8", "--set", "W=8"]);
    display.window("p.cgis - cgis");
    display.wait_for([700, 700], |yellow| yellow == [253, 231, 37]);
    assert_eq!([[2, 2], [700, 2]].map(|place| display.pixel(place)), [[255, 0, 255], [68, 1, 84]]);
    assert_says(&playing.close(&display).1.stdout, "made up: unused\n");
}

#[test]
fn what_cannot_start_says_why() {
    let folder = Folder::program(COUNTER);
    let outcome = Outcome::of(folder.command(&["play", "p.cgis"]).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"));
    assert_eq!(outcome.status, 1);
    assert_says(&outcome.stderr, "error[device]: cannot open a window");
    assert_eq!(folder.cgis(&["play", "p.cgis", "--repeat", "2"]).status, 2);

    let Some(display) = Display::start() else { return };
    let outcome = Playing::start(&folder, &display, &["--load", "count=missing.npy"]).end();
    assert_eq!(outcome.status, 1);
    assert_says(&outcome.stderr, "missing.npy");
}
