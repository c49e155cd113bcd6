//! What a caller can ask of a run, beyond the program's own `//@` lines.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cgis_data::Depth;
use cgis_exec::Backend;
use serde::{Deserialize, Serialize};

use crate::overrides::named_file;
use crate::runner::is_standard_output;
use crate::state::StepReplay;

/// How long a run may take in an editor, or with generated inputs, unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Where and how to run a program, and which files to read and write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunOptions {
    pub backend: Backend,
    /// A part of the device's name.
    pub device: Option<String>,
    /// Without one, a run with generated inputs gets [`DEFAULT_TIMEOUT`], and any other may take for ever.
    pub timeout: Option<Duration>,
    pub repeat: Repeat,
    /// Whether neighbouring calls may become one kernel.
    pub fuse: bool,
    /// A file with sizes and data, by name.
    pub inputs: Option<PathBuf>,
    /// Where to save all `extern out` and `inout` data.
    pub outputs: Option<PathBuf>,
    /// What else to save, each as `NAME=FILE`.
    pub saves: Vec<String>,
    /// Where to save what `show` displays.
    pub show: Option<PathBuf>,
    /// The bits of saved pictures.
    pub depth: Option<Depth>,
    /// After how many steps, each time, to save as at the end.
    pub save_every: Option<u32>,
    /// Where to save all that a later run needs to go on.
    pub checkpoint: Option<PathBuf>,
    /// The checkpoint to go on from, in place of `inputs`.
    pub resume: Option<PathBuf>,
    /// The step of a play to do again, in place of the run's own steps.
    pub replay: Option<StepReplay>,
    /// What gets a raw frame before each step, each as `NAME=FILE`.
    pub read_frames: Vec<String>,
    /// The most steps of a run that reads frames. Its `//@ steps` line has no say.
    pub max_frames: Option<u32>,
    /// What gives a raw frame after each step, each as `NAME=FILE`.
    pub write_frames: Vec<String>,
    /// Whether it is an error if anything has to be generated.
    pub require_inputs: bool,
    /// Whether to fill [`crate::Report::previews`].
    pub preview: bool,
    /// Whether to fill [`crate::Report::results`].
    pub results: bool,
    /// Whether to explain the times, which may take measuring the device.
    pub explain: bool,
    /// Whether to look for faults, which takes the CPU back end.
    pub checked: bool,
    /// Whether to count what each line does, which takes it too.
    pub lines: bool,
}

impl RunOptions {
    /// Whether the run looks inside its kernels, so that its times say nothing of the program.
    pub fn is_probed(&self) -> bool {
        self.checked || self.lines
    }

    /// Whether frames take up standard output.
    pub fn takes_standard_output(&self) -> bool {
        paths(&self.write_frames).any(is_standard_output)
    }

    /// Whether the run has other inputs than its `//@` lines give.
    pub(crate) fn replaces_inputs(&self) -> bool {
        self.inputs.is_some() || self.resume.is_some() || self.replay.is_some() || !self.read_frames.is_empty()
    }

    /// All files that the run is to write.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        let whole = [&self.outputs, &self.show, &self.checkpoint].into_iter().filter_map(Option::as_deref);
        whole.chain(paths(&self.saves)).chain(paths(&self.write_frames))
    }
}

/// The files in arguments of the form `NAME=FILE`.
fn paths(arguments: &[String]) -> impl Iterator<Item = &Path> {
    arguments.iter().filter_map(|argument| Some(Path::new(named_file(argument)?.1)))
}

/// How often to run the program from the same inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Repeat {
    /// Once, with no warm-up.
    #[default]
    Once,
    /// A warm-up, then this many times; the times are medians.
    Times(u32),
    /// A warm-up, then as often as fits into a second or so; the times are medians. A long warm-up is itself the run.
    Auto,
}
