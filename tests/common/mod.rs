//! Runs the real binary in a scratch folder.

// It gives the compilers and the linker the options of Unix.
#[cfg(unix)]
pub(crate) mod c_hosts;
#[allow(dead_code, reason = "only the suites with stored results use it")]
pub(crate) mod values;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "the tests of faults need Linux"))]
pub(crate) mod waiting;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// The back ends, as `--backend` names them.
pub(crate) const BACKENDS: [&str; 2] = ["wgpu", "cpu"];

/// A folder of files, in which commands run.
pub(crate) struct Folder(TempDir);

/// What a command did.
#[derive(Debug)]
pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// The pixels of a PNG file.
pub(crate) struct Picture {
    pub(crate) width: usize,
    pub(crate) height: usize,
    pub(crate) pixels: Vec<[u8; 3]>,
}

/// The root of the repository.
pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

impl Folder {
    /// A folder with these files, by name and text.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// A folder that holds `p.cgis`.
    pub(crate) fn program(text: &str) -> Self {
        Self::with(&[("p.cgis", text)])
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn read_json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    pub(crate) fn read_png(&self, name: &str) -> Picture {
        let bytes = std::io::Cursor::new(fs::read(self.path(name)).unwrap());
        let mut reader = png::Decoder::new(bytes).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let frame = reader.next_frame(&mut bytes).unwrap();
        assert_eq!(frame.color_type, png::ColorType::Rgb);
        Picture { width: frame.width as usize, height: frame.height as usize, pixels: bytes.as_chunks().0.to_vec() }
    }

    /// `cgis` with these arguments, ready to be started here.
    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cgis"));
        command.args(args).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
    }

    /// Runs `cgis` to its end.
    pub(crate) fn cgis(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    /// Runs `p.cgis` with a JSON report.
    pub(crate) fn run(&self, args: &[&str]) -> Outcome {
        self.cgis(&[&["run", "p.cgis", "--format", "json"], args].concat())
    }

    /// Runs `p.cgis`, which must succeed, and returns the report and the outputs.
    pub(crate) fn results(&self, args: &[&str]) -> (Value, Value) {
        let report = self.run(&[&["--outputs", "out.json"], args].concat()).report();
        (report, self.read_json("out.json"))
    }
}

impl Outcome {
    /// Runs a command to its end, which must not be a signal.
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap_or_else(|| panic!("killed by a signal: {stderr}")), stdout, stderr }
    }

    /// The one JSON object on standard output.
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The JSON of a command that must have succeeded.
    #[track_caller]
    pub(crate) fn report(&self) -> Value {
        assert_eq!(self.status, 0, "{self:?}");
        self.json()
    }

    /// The only error of a command that must have failed with `code`.
    #[track_caller]
    pub(crate) fn error(&self, code: &str) -> Value {
        assert_eq!(self.status, 1, "{self:?}");
        let mut errors = self.json()["diagnostics"].as_array().unwrap().clone();
        errors.retain(|diagnostic| diagnostic["severity"] == "error");
        assert!(errors.len() == 1 && errors[0]["code"] == code, "expected one {code}: {errors:#?}");
        errors.remove(0)
    }
}
