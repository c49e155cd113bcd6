//! What a caller can ask of a run, beyond the program's own `//@` lines.

use std::path::{Path, PathBuf};
use std::time::Duration;

use cgis_exec::Backend;
use serde::{Deserialize, Serialize};

use crate::overrides::named_file;

/// How long a run may take in an editor, or with made-up inputs, unless the user says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// Where and how to run a program, and which files to read and write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunOptions {
    pub backend: Backend,
    /// A part of the device's name.
    pub device: Option<String>,
    /// Without one, a run with made-up inputs gets [`DEFAULT_TIMEOUT`], and any other may take for ever.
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

    /// All files that the run is to write.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        let saves = self.saves.iter().filter_map(|save| Some(Path::new(named_file(save)?.1)));
        self.outputs.as_deref().into_iter().chain(self.show.as_deref()).chain(saves)
    }
}

/// How often to run the program from the same inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Repeat {
    /// Once, with no warm-up.
    #[default]
    Once,
    /// A warm-up, then this many times; the times are medians.
    Times(u32),
    /// A warm-up, then as often as fits into a moment; the times are medians. A long warm-up is itself the run.
    Auto,
}
