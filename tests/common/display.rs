//! An X server of the test's own, whose pointer and keys it works, and whose pixels it reads.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use super::waiting::eventually;

/// A running Xvfb.
pub(crate) struct Display {
    server: Child,
    /// The value for `DISPLAY`.
    pub(crate) name: String,
    /// Where it keeps its screen, as a file.
    folder: TempDir,
}

impl Display {
    /// Starts one, or says that the test is skipped.
    pub(crate) fn start() -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x1024x24", "-fbdir"]);
        command.arg(folder.path()).stdout(Stdio::piped()).stderr(Stdio::null());
        let Ok(mut server) = Command::new("xdotool").arg("version").output().and_then(|_| command.spawn()) else {
            assert!(std::env::var_os("CI").is_none(), "Xvfb or xdotool is not installed");
            // The harness would hide what `eprintln!` prints.
            std::io::stderr().write_all(b"SKIPPED: Xvfb or xdotool is not installed\n").unwrap();
            return None;
        };
        let mut number = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut number).unwrap();
        Some(Self { server, name: format!(":{}", number.trim()), folder })
    }

    /// Has `xdotool` do these words, and returns what it printed, if it succeeded.
    fn try_to(&self, words: &[&str]) -> Option<String> {
        let done = Command::new("xdotool").args(words).env("DISPLAY", &self.name).output().unwrap();
        done.status.success().then(|| String::from_utf8(done.stdout).unwrap())
    }

    /// The same for a line of words that must succeed. With no window manager, a window lies at the screen's corner.
    pub(crate) fn act(&self, line: &str) {
        self.try_to(&line.split(' ').collect::<Vec<_>>()).unwrap();
    }

    /// Waits for a window with exactly this title, and gives it the keyboard.
    pub(crate) fn window(&self, title: &str) {
        let pattern = format!("^{}$", title.replace('(', "\\(").replace(')', "\\)"));
        eventually(|| self.try_to(&["search", "--onlyvisible", "--name", &pattern, "windowfocus"]));
    }

    /// The red, green and blue of a pixel of the screen.
    pub(crate) fn pixel(&self, [x, y]: [usize; 2]) -> [u8; 3] {
        let dump = std::fs::read(self.folder.path().join("Xvfb_screen0")).unwrap();
        let field = |number: usize| u32::from_be_bytes(dump[4 * number..][..4].try_into().unwrap()) as usize;
        let (header, row, colours) = (field(0), field(12), field(19));
        let [blue, green, red] = dump[header + 12 * colours + y * row + 4 * x..][..3].try_into().unwrap();
        [red, green, blue]
    }

    /// Waits until that pixel fits, and returns it.
    pub(crate) fn wait_for(&self, place: [usize; 2], fits: impl Fn([u8; 3]) -> bool) -> [u8; 3] {
        eventually(|| Some(self.pixel(place)).filter(|&colour| fits(colour)))
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        // Unlike `kill` of the standard library, this lets it remove its socket.
        let _ = Command::new("kill").arg(self.server.id().to_string()).status();
        let _ = self.server.wait();
    }
}
