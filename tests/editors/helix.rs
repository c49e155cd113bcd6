//! Helix, inside tmux: the one that `CGIS_TEST_HELIX` names, or else `hx`.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use crate::home::{Home, from_manual, require, succeed};
use crate::waiting::eventually;
use crate::{INDENTED, PROGRAM};

/// Scopes of highlighting, each with a text of [`PROGRAM`] that has it. The test's theme gives the n-th one colour 100 + n.
const COLOURS: [(&str, &str); 10] = [
    ("keyword.directive", "//@"),
    ("label", "small"),
    ("constant.numeric", "100"),
    ("keyword.storage.modifier", "extern"),
    ("type.builtin", "float"),
    ("comment", "// Doubles a value."),
    ("function", "twice"),
    ("function.builtin", "abs"),
    ("variable.parameter", "result"),
    ("keyword.control.repeat", "forall"),
];

/// The rest of that theme.
const INTERFACE_COLOURS: &str = "'ui.selection' = {}\n'ui.menu.selected' = '99'";

/// The columns before the text, with the marks and the line's number.
const GUTTER: usize = 7;

/// No line whose indentation is tested is longer than this.
const TEXT_WIDTH: usize = 50;

/// Helix with one file open, on a tmux server of its own.
struct Helix {
    home: Home,
}

impl Helix {
    fn open(text: &str) -> Option<Self> {
        let program: OsString = env::var_os("CGIS_TEST_HELIX").unwrap_or("hx".into());
        if !require("Helix", Command::new(&program).arg("--version"))
            || !require("tmux", Command::new("tmux").arg("-V"))
        {
            return None;
        }
        let home = Home::new();
        home.install("Helix");
        home.write(".config/helix/config.toml", &format!("theme = \"numbered\"\n{}", from_manual("Helix", "toml")));
        let colours = COLOURS.iter().zip(100..).map(|((scope, _), colour)| format!("\"{scope}\" = \"{colour}\"\n"));
        home.write(".config/helix/themes/numbered.toml", &(colours.collect::<String>() + INTERFACE_COLOURS));
        home.write("a.cgis", text);
        let helix = Self { home };
        succeed(helix.tmux().args(["new-session", "-d", "-x", "160", "-y", "70"]).arg(program).arg("a.cgis"));
        helix.wait_for("PROGRAM");
        Some(helix)
    }

    fn tmux(&self) -> Command {
        let mut command = self.home.command("tmux");
        command.args(["-f", "/dev/null", "-S"]).arg(self.home.path("tmux"));
        command
    }

    /// Types text, in which a line end is the Enter key.
    fn press(&self, keys: &str) {
        let codes = keys.replace('\n', "\r").bytes().map(|byte| format!("{byte:x}")).collect::<Vec<_>>();
        succeed(self.tmux().args(["send-keys", "-H"]).args(codes));
    }

    /// Goes back to normal mode. A key that came too soon after Escape would be read as one with Alt.
    fn escape(&self) {
        self.wait_for(" INS ");
        succeed(self.tmux().args(["send-keys", "Escape"]));
        self.wait_for(" NOR ");
    }

    fn screen(&self) -> String {
        succeed(self.tmux().args(["capture-pane", "-p"]))
    }

    /// The screen with the escape sequences of its colours.
    fn coloured_screen(&self) -> String {
        succeed(self.tmux().args(["capture-pane", "-p", "-e"]))
    }

    /// Goes down an open menu to the entry that starts so, and takes it.
    fn choose(&self, entry: &str) {
        let selected = || Some(self.coloured_screen().split_once("\x1b[38;5;99m")?.1.lines().next()?.trim().to_owned());
        loop {
            let before = eventually(selected);
            if before.starts_with(entry) {
                return self.press("\n");
            }
            self.press("\t");
            eventually(|| selected().filter(|now| *now != before));
        }
    }

    /// Sets a breakpoint, and leaves the debugger's menu, which stays open by itself.
    fn set_breakpoint(&self, line: usize) {
        self.press(&format!("{line}gg Gb"));
        self.wait_for_line("◯", &format!(" {line} "));
        self.wait_for("Toggle breakpoint");
        succeed(self.tmux().args(["send-keys", "Escape"]));
        eventually(|| (!self.screen().contains("Toggle breakpoint")).then_some(()));
    }

    /// The lines of the screen without the gutter, and without the diagnostics at the right edge.
    fn text(&self) -> String {
        let screen = self.screen();
        let lines = screen.lines().map(|line| line.chars().skip(GUTTER).take(TEXT_WIDTH).collect::<String>());
        lines.map(|line| format!("{}\n", line.trim_end())).collect()
    }

    fn wait_for(&self, text: &str) {
        eventually(|| self.screen().contains(text).then_some(()));
    }

    /// Waits for a line of the screen that has both texts.
    fn wait_for_line(&self, first: &str, second: &str) {
        eventually(|| self.screen().lines().any(|line| line.contains(first) && line.contains(second)).then_some(()));
    }
}

impl Drop for Helix {
    fn drop(&mut self) {
        if let Ok(done) = self.tmux().args(["capture-pane", "-p", ";", "kill-server"]).output() {
            // The harness shows this if the test has failed.
            println!("{}", String::from_utf8_lossy(&done.stdout));
        }
    }
}

#[test]
fn helix_highlights_runs_and_stops_at_a_breakpoint() {
    let Some(helix) = Helix::open(PROGRAM) else { return };
    // The cursor has a style of its own, so it goes to the empty last line.
    helix.press("ge");
    for ((_, text), colour) in COLOURS.iter().zip(100..) {
        let coloured = format!("\x1b[38;5;{colour}m{text}");
        eventually(|| helix.coloured_screen().contains(&coloured).then_some(()));
    }

    // The server is ready once it has sent an inlay hint.
    helix.wait_for("twice(v, out d)");
    helix.press("1gg a");
    helix.wait_for("Run and profile");
    helix.choose("Run and profile");
    helix.wait_for(" ms on ");
    helix.press("O");
    helix.escape();
    helix.wait_for_line("twice(v, out d);", " ms");
    helix.press("u");

    helix.set_breakpoint(12);
    helix.press(":debug-start program a.cgis\n");
    helix.wait_for_line("▶", "result = sum;");
    helix.press(" Gv");
    helix.wait_for_line("sum: float", "40.0");
    helix.press("n");
    helix.wait_for_line("▶", " 13 ");
}

#[test]
fn helix_debugs_one_run() {
    let Some(helix) = Helix::open(&format!("{PROGRAM}//@ run other\n//@ N = 2\n//@ values = 5\n")) else { return };
    helix.set_breakpoint(12);
    helix.press(":debug-start run a.cgis other\n");
    helix.wait_for_line("▶", "result = sum;");
    helix.press(" Gv");
    helix.wait_for_line("sum: float", "10.0");
}

#[test]
fn helix_debugs_one_element() {
    let Some(helix) = Helix::open(PROGRAM) else { return };
    helix.press(":debug-start element a.cgis 7\n");
    helix.wait_for_line("▶", "float sum");
    helix.press(" Gv");
    helix.wait_for_line("value: float", "27.0");
}

#[test]
fn helix_indents_comments_and_selects_procedures() {
    let Some(helix) = Helix::open(INDENTED) else { return };
    // Each of these lines is typed again, below the one before it.
    let lines = [
        "float mass;",
        "extern in body bodies<N>;",
        "out float weight) {",
        "weight += factors[i];",
        "print(\"a brace in a string: }\");",
        "if (weight > 2)",
        "weight = 3;",
        "weight = 1;",
        "do {",
        "weigh(b, w);",
        "w *= 2;",
    ];
    for line in lines {
        let number = INDENTED.lines().position(|it| it.trim() == line).unwrap();
        helix.press(&format!("{number}ggo@@"));
        helix.wait_for("@@");
        helix.escape();
        let typed = eventually(|| helix.text().lines().find(|it| it.ends_with("@@")).map(String::from));
        assert_eq!(typed.replace("@@", line), INDENTED.lines().nth(number).unwrap());
        helix.press("u");
        eventually(|| (!helix.text().contains("@@")).then_some(()));
    }
    helix.press("49ggx C");
    helix.wait_for("/* //@ N = 4 */");
    helix.press("20ggmafd");
    eventually(|| helix.text().contains("};\n\n\n\nCONTROL").then_some(()));
}

#[test]
fn helix_indents_code_that_is_not_finished() {
    let Some(helix) = Helix::open("PROGRAM a;\n") else { return };
    // Helix supplies the closing brace.
    let code = "\
procedure f(out int v) {
    if (v > 1)
        v = 2;
    v = 5;
    while (v > 9)
        v--;
    if (v < 0) v = 1;
    else
        v = 4;
    v = 6;";
    helix.press("o");
    helix.press(&code.lines().map(str::trim).collect::<Vec<_>>().join("\n"));
    helix.wait_for("v = 6;");
    helix.escape();
    let text = helix.text();
    assert!(text.starts_with(&format!("PROGRAM a;\n{code}\n}}\n")), "{text}");
}
