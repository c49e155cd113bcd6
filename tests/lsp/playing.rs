//! Playing a program, for an editor that draws the frames.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::client::Client;

const FILE: &str = "p.cgis";

/// Adds `gain` to `level` in each step. Its picture is one grey.
const RISING: &str = "\
//@ W = 3
//@ H = 2
//@ level = 100 * x
//@ gain = 1
//@ shade = 0.2
//@ each tip = pointer
//@ each down = pressed
PROGRAM rising;
INTERFACE
extern inout float level<W,H>;
extern in float gain, shade;
extern in float2 tip;
extern in bool down;
extern out float2 touched;
extern out float picture<W,H>;
CODE
procedure rise(in float by, inout float height) { height += by; }
CONTROL
forall (l in level) rise(gain, l);
if (down) touched = tip;
forall (p in picture) p = shade;
show(picture);
";

/// An editor that plays `p.cgis`.
struct Player {
    client: Client,
    /// The id of the last frame.
    seen: Value,
}

impl Player {
    fn start(text: &str, backend: &str) -> Self {
        let mut client = Client::with_settings(json!({"backend": backend, "drawsFrames": true}));
        client.open(FILE, text);
        let mut player = Self { client, seen: Value::Null };
        assert_eq!(player.execute("cgis.play", json!({}))["playing"], true);
        player.frame();
        player
    }

    fn send(&mut self, command: &str, mut argument: Value) -> i64 {
        argument["uri"] = self.client.uri(FILE).into();
        self.client.ask("workspace/executeCommand", json!({"command": command, "arguments": [argument]}))
    }

    #[track_caller]
    fn execute(&mut self, command: &str, argument: Value) -> Value {
        let id = self.send(command, argument);
        let mut response = self.client.response(id);
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    fn refusal(&mut self, command: &str, argument: Value) -> String {
        let id = self.send(command, argument);
        self.client.response(id)["error"]["message"].as_str().unwrap().into()
    }

    fn frame(&mut self) -> Value {
        let frame = self.execute("cgis.frame", json!({"after": self.seen}));
        self.seen = frame["id"].clone();
        frame
    }

    /// Takes frames until one has this grey.
    fn watch_for(&mut self, grey: u8) {
        crate::waiting::eventually(|| {
            let png = BASE64_STANDARD.decode(self.frame()["image"].as_str().unwrap()).unwrap();
            let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
            (reader.next_row().unwrap().unwrap().data()[0] == grey).then_some(())
        });
    }

    /// Steers so that the play stands still after a new step, and returns the number of that.
    fn settle(&mut self, steering: Value, step: impl Fn(u64) -> bool) -> u64 {
        self.execute("cgis.steer", steering);
        crate::waiting::eventually(|| {
            let steps = self.execute("cgis.results", json!({}))["report"]["steps"].as_u64()?;
            (step(steps) && steps == self.execute("cgis.steer", json!({}))["step"]).then_some(steps)
        })
    }

    fn pause(&mut self) -> u64 {
        self.settle(json!({"paused": true}), |_| true)
    }

    fn step(&mut self) -> u64 {
        let before = self.execute("cgis.steer", json!({}))["step"].as_u64().unwrap();
        self.settle(json!({"action": "step"}), |steps| steps == before + 1)
    }

    /// Makes an edit that checks, and waits until the play has it.
    fn edit(&mut self, edits: &[(&str, &str)]) {
        self.client.replace(FILE, "CONTROL", "CONTROL ?");
        self.state(|state| state["outdated"] == true);
        edits.iter().for_each(|(from, to)| self.client.replace(FILE, from, to));
        self.client.replace(FILE, "CONTROL ?", "CONTROL");
        self.state(|state| state["outdated"] == false);
    }

    /// Waits until the latest state that the server has sent fits.
    fn state(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        self.client.wait_until(|log| {
            let last = log.iter().rfind(|message| message["method"] == "$/cgis/play")?;
            fits(&last["params"]).then(|| last["params"].clone())
        })
    }

    fn first_row(&mut self, stream: &str) -> Vec<f64> {
        let window = self.execute("cgis.window", json!({"stream": stream, "height": 1}));
        window["values"][0].as_array().unwrap().iter().map(|value| value.as_f64().unwrap()).collect()
    }

    fn labels(&mut self) -> Vec<String> {
        self.client.times(FILE).iter().map(|hint| hint["label"].as_str().unwrap().into()).collect()
    }
}

#[test]
fn an_edit_takes_effect_and_the_data_stays() {
    for backend in ["cpu", "wgpu"] {
        let mut player = Player::start(RISING, backend);
        player.client.replace(FILE, "p = shade", "p = 2 * shade");
        player.watch_for(102);
        player.client.replace(FILE, "2 * shade", "2 * ");
        player.state(|state| state["outdated"] == true);
        player.watch_for(102);
        player.client.replace(FILE, "2 * ;", "3 * shade;");
        player.watch_for(153);

        let steps = player.pause() as f64;
        assert_eq!(player.first_row("level"), [steps, 100.0 + steps, 200.0 + steps]);
        assert!(player.labels()[0].contains("one step"), "{:?}", player.labels());

        // The changed line is for a restart. A new stream starts with its own.
        player.edit(&[("100 * x", "5\n//@ fresh = 7"), ("level<W,H>", "level<W,H>, fresh<W>"), ("+= by", "-= by")]);
        player.step();
        assert_eq!((player.first_row("level")[1], player.first_row("fresh")[1]), (99.0 + steps, 7.0));

        player.edit(&[("W = 3", "W = 2")]);
        player.step();
        assert_eq!(player.first_row("level"), [4.0, 4.0], "a stream of another shape starts again");
        player.step();
        player.settle(json!({"action": "restart"}), |steps| steps == 1);
        assert_eq!(player.first_row("level"), [4.0, 4.0]);
    }
}

#[test]
fn sliders_and_the_pointer_steer_it() {
    let mut player = Player::start(RISING, "cpu");
    let state = player.execute("cgis.steer", json!({"set": {"shade": "0.4"}}));
    assert_eq!((&state["driven"], &state["takes_pointer"]), (&json!(["tip", "down"]), &json!(true)));
    player.watch_for(102);
    let steps = player.pause() as f64;

    player.execute(
        "cgis.steer",
        json!({"set": {"shade": "0.4", "gain": "2 * 5"}, "pointer": [0.25, 9], "pressed": true}),
    );
    player.execute("cgis.steer", json!({"pressed": false}));
    player.step();
    assert_eq!(player.first_row("level")[0], steps + 10.0);
    assert_eq!(player.execute("cgis.results", json!({}))["outputs"][0]["value"], json!([0.25, 1.0]));

    // A slider outlasts an edit, but not one of its own line.
    player.edit(&[("gain = 1", "gain = 3")]);
    player.step();
    assert_eq!(player.first_row("level")[0], steps + 13.0);
    assert_eq!(player.state(|_| true)["set"], json!({"shade": "0.4"}));

    player.execute("cgis.steer", json!({"set": {"gain": "[1, 2"}}));
    player.step();
    let fault = player.state(|state| state["diagnostics"] != json!([]))["diagnostics"][0].take();
    assert!(fault["message"].as_str().unwrap().starts_with("`gain` cannot be set to `[1, 2`"), "{fault}");
    assert_eq!(player.first_row("level")[0], steps + 16.0, "the last good values play on");
}

#[test]
fn it_takes_steps_only_for_frames_that_are_asked_for() {
    let mut player = Player::start(RISING, "cpu");
    // A whole run takes far longer than a frame does.
    player.client.run(FILE, None);
    assert!(player.pause() <= 2, "one frame has been fetched, and one is made ahead");
    player.execute("cgis.steer", json!({"paused": false, "speed": 8}));
    let steps: Vec<u64> = (0..8).map(|_| player.frame()["step"].as_u64().unwrap()).collect();
    assert!(steps.is_sorted() && steps[7] - steps[2] > 5, "{steps:?}");
}

#[test]
fn an_endless_kernel_gives_way_to_an_edit_and_to_stop() {
    let mut player = Player::start(RISING, "cpu");
    let endless = "while (height != -1) height = (height + by) % 7;";
    let steps = player.pause() as f64;
    player.edit(&[("height += by;", endless)]);
    player.execute("cgis.steer", json!({"action": "step"}));
    player.client.replace(FILE, endless, "height += 2 * by;");
    player.settle(json!({}), |now| now as f64 == steps + 1.0);
    assert_eq!(player.first_row("level")[2], 202.0 + steps);

    player.edit(&[("height += 2 * by;", endless)]);
    player.execute("cgis.steer", json!({"action": "step"}));
    player.frame();
    let waiting = player.send("cgis.frame", json!({"after": u32::MAX}));
    player.execute("cgis.stop", json!({}));
    assert_eq!(player.state(|state| state["playing"] == false)["diagnostics"], json!([]));
    assert_eq!(player.client.response(waiting)["result"], Value::Null);
    let results = player.execute("cgis.results", json!({}));
    assert_eq!([&results["playing"], &results["played"]], [false, true]);
}

#[test]
fn a_failed_step_is_undone_and_waits_for_an_edit() {
    let mut player = Player::start(&RISING.replace("height += by;", "height += by; assert(height != 204);"), "cpu");
    while player.frame()["step"] != 3 {}
    let fault = player.state(|state| state["diagnostics"] != json!([]))["diagnostics"][0].take();
    assert!(fault["message"].as_str().unwrap().ends_with("(in step 4)"), "{fault}");
    player.client.errors(FILE, &["assert"]);
    assert_eq!(player.pause(), 3);
    assert_eq!(player.first_row("level"), [3.0, 103.0, 203.0]);

    // A single step starts from a fresh copy of the data, and the step before it must not be lost with that.
    player.execute("cgis.steer", json!({"action": "step"}));
    assert_eq!(player.execute("cgis.trace", json!({"element": [0, 0]}))["step"], 3);

    player.edit(&[("!= 204", "!= -1")]);
    assert_eq!(player.step(), 4);
    assert_eq!(player.state(|_| true)["diagnostics"], json!([]));
}

#[test]
fn traces_and_captures_are_of_the_step_on_the_screen() {
    let mut player = Player::start(RISING, "cpu");
    player.execute("cgis.steer", json!({"set": {"gain": "0.5"}}));
    (0..5).for_each(|_| _ = player.frame());
    let steps = player.pause();
    let level = player.first_row("level")[1];
    let shows = |player: &mut Player, value: f64| {
        let wanted = format!("= {value:?}");
        crate::waiting::eventually(|| player.labels().contains(&wanted).then_some(()));
    };
    assert_eq!(player.execute("cgis.trace", json!({"element": [1, 0]}))["step"], steps);
    shows(&mut player, level);
    player.step();
    shows(&mut player, level + 0.5);
    player.edit(&[("+= by", "+= 4 * by")]);
    shows(&mut player, level + 2.0);

    player.execute("cgis.stop", json!({}));
    let range = player.client.range(FILE, "height +=");
    let stream = player.execute("cgis.capture", json!({"range": {"start": range["start"], "end": range["start"]}}));
    assert_eq!(player.first_row(stream["stream"].as_str().unwrap())[1], level + 2.0, "that holds after the end too");
}

#[test]
fn it_records_a_gif() {
    let mut player = Player::start(RISING, "cpu");
    let path = player.client.path("film.gif");
    assert_eq!(player.execute("cgis.steer", json!({"record": path}))["recording"], json!(path));
    player.client.replace(FILE, "W = 3", "W = 30");
    while player.frame()["width"] != 30 {}
    (0..10).for_each(|_| _ = player.frame());
    assert!(!path.exists(), "the file appears whole");
    player.execute("cgis.stop", json!({}));
    let film = gif::Decoder::new(std::fs::File::open(path).unwrap()).unwrap();
    let widths: Vec<u16> = film.into_iter().map(|frame| frame.unwrap().width).collect();
    assert!(widths.len() > 1 && widths.iter().all(|&width| width == 3), "{widths:?}");
}

#[test]
fn the_lens_plays_and_stops_and_follows_a_new_name() {
    let mut player = Player::start(&format!("//@ run calm\n{RISING}"), "cpu");
    assert_eq!(player.client.lenses(FILE)[1]["command"]["title"], "Stop playing calm");
    player.edit(&[("calm", "still")]);
    player.state(|state| state["run"] == "still");
    let stop = player.client.lenses(FILE)[1]["command"].take();
    player.client.request("workspace/executeCommand", stop);
    let play = player.client.lenses(FILE)[1]["command"].take();
    assert_eq!(play["title"], "Play still");
    assert_eq!(player.client.request("workspace/executeCommand", play)["playing"], true);
    player.client.close(FILE);
    player.state(|state| state["playing"] == false);
}

#[test]
fn what_is_wrong_is_refused() {
    let mut player = Player::start(RISING, "cpu");
    assert!(player.refusal("cgis.steer", json!({"speed": 0})).contains("from 1/64 to 64"));
    assert!(player.refusal("cgis.steer", json!({"record": "a.gif"})).contains("not an absolute path"));
    assert!(player.refusal("cgis.steer", json!({"action": "jump"})).contains("unknown variant"));
    player.execute("cgis.stop", json!({}));
    assert!(player.refusal("cgis.steer", json!({})).contains("does not play"));
    player.client.replace(FILE, "+= by", "+= bye");
    assert!(player.refusal("cgis.play", json!({})).contains("p.cgis:17:"));

    player.client = Client::with_settings(json!({"trusted": false}));
    player.client.open(FILE, RISING);
    assert!(player.refusal("cgis.play", json!({})).contains("not trusted"));
}

#[cfg(target_os = "linux")]
#[test]
fn an_editor_without_panels_gets_a_window_whose_pixels_can_be_traced() {
    let Some(display) = crate::display::Display::start() else { return };
    let environment = [("DISPLAY", display.name.as_str()), ("WINIT_X11_SCALE_FACTOR", "1")];
    let client = Client::spawn_with(&environment).initialize(json!({}), json!({"backend": "cpu"}));
    let mut player = Player { client, seen: Value::Null };
    player.client.open(FILE, RISING);
    player.execute("cgis.play", json!({}));
    display.window("p.cgis - cgis");
    display.wait_for([700, 470], |colour| colour == [51; 3]);
    player.client.replace(FILE, "p = shade", "p = 2 * shade");
    display.wait_for([700, 470], |colour| colour == [102; 3]);

    display.act("key space mousemove 700 10 click 3");
    assert_eq!(player.client.wait_for_method(0, "$/cgis/traced")["element"], json!([2, 0]));
    let steps = player.state(|state| state["paused"] == true)["step"].as_f64().unwrap();
    crate::waiting::eventually(|| player.labels().contains(&format!("= {:?}", 200.0 + steps)).then_some(()));
    display.act("keydown q keyup q");
    player.state(|state| state["playing"] == false);
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_display_it_says_so() {
    let mut client = Client::spawn_with(&[("DISPLAY", ""), ("WAYLAND_DISPLAY", "")]).initialize(json!({}), json!({}));
    client.open(FILE, RISING);
    let play = client.lenses(FILE)[1]["command"].take();
    client.request("workspace/executeCommand", play);
    assert!(
        client.wait_for_method(0, "window/showMessage")["message"].as_str().unwrap().contains("cannot open a window")
    );
}
