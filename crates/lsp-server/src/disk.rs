//! The files on disk: reading them, listing the workspace's, and noticing changes that no editor reports.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cgis_driver::loader::DiskLoader;
use cgis_ide::{InputSource, Loader, Program, Runnable, Target, Workspace};
use cgis_project::discover::workspace_sources;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

/// A file's time and length, if it exists.
pub(crate) type Stamp = Option<(Option<SystemTime>, u64)>;

/// The coarsest step of a file system's clock. Two writes within it can leave the same time.
const CLOCK_STEP: Duration = Duration::from_secs(2);

/// The disk, with a record of what was seen there.
#[derive(Default)]
pub(crate) struct Disk(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    stamps: FxHashMap<PathBuf, Stamp>,
    /// How each source file was when it was last read, and when that was.
    reads: FxHashMap<PathBuf, (Stamp, SystemTime)>,
    /// Those of the stamped files that runs have read data from.
    data: FxHashSet<PathBuf>,
    folders: Vec<PathBuf>,
    /// Made when it is first needed.
    listing: Option<Arc<[PathBuf]>>,
}

impl Disk {
    /// Sets the workspace's folders.
    pub(crate) fn set_folders(&self, folders: Vec<PathBuf>) {
        let mut seen = self.0.lock();
        seen.folders = folders;
        seen.listing = None;
    }

    /// Has the workspace listed again when that is next needed.
    pub(crate) fn forget_listing(&self) {
        self.0.lock().listing = None;
    }

    /// Has [`Self::changed_files`] look at a data file too, and returns how that is now.
    pub(crate) fn follow_data(&self, path: &Path) -> Stamp {
        let stamp = stamp(path);
        let mut seen = self.0.lock();
        seen.stamps.entry(path.to_owned()).or_insert(stamp);
        seen.data.insert(path.to_owned());
        stamp
    }

    /// Whether a run has read data from this file.
    pub(crate) fn is_data(&self, path: &Path) -> bool {
        self.0.lock().data.contains(path)
    }

    /// The files that have changed since they were read, or since this last named them.
    pub(crate) fn changed_files(&self) -> Vec<PathBuf> {
        let stamps = self.0.lock().stamps.clone();
        let mut changed = Vec::new();
        for (path, old) in stamps {
            let new = stamp(&path);
            if new != old {
                self.0.lock().stamps.insert(path.clone(), new);
                changed.push(path);
            }
        }
        changed
    }

    /// The source files that may no longer hold what was last read from them.
    pub(crate) fn doubtful_sources(&self) -> Vec<PathBuf> {
        let reads = self.0.lock().reads.clone();
        let doubtful = reads.into_iter().filter(|(path, (old, read_at))| {
            let written_at = old.and_then(|(time, _)| time);
            stamp(path) != *old || written_at.is_some_and(|written_at| *read_at - CLOCK_STEP < written_at)
        });
        doubtful.map(|(path, _)| path).collect()
    }

    /// Lists the workspace again, if its listing is in use, and says whether that changed.
    pub(crate) fn relist(&self) -> bool {
        let Some(old) = self.0.lock().listing.clone() else { return false };
        self.list() != old
    }

    fn list(&self) -> Arc<[PathBuf]> {
        let folders = self.0.lock().folders.clone();
        let listing: Arc<[PathBuf]> = workspace_sources(&folders).into();
        let mut seen = self.0.lock();
        if seen.folders == folders {
            seen.listing = Some(listing.clone());
        }
        listing
    }
}

impl Loader for Disk {
    fn identify(&self, path: &Path) -> PathBuf {
        DiskLoader.identify(path)
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        // Stamped first, so that a write during the read counts as a change.
        let stamp = stamp(path);
        self.0.lock().stamps.insert(path.to_owned(), stamp);
        self.0.lock().reads.insert(path.to_owned(), (stamp, SystemTime::now()));
        DiskLoader.read(path)
    }
}

impl Workspace for Disk {
    fn paths(&self) -> Arc<[PathBuf]> {
        let listing = self.0.lock().listing.clone();
        listing.unwrap_or_else(|| self.list())
    }

    fn reads_alike(&self, path: &Path, old: (&Program, &Target), renamed: (&Program, &Target)) -> bool {
        cgis_data::reads_alike(path, old, renamed)
    }
}

/// How a file is now.
pub(crate) fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|metadata| (metadata.modified().ok(), metadata.len()))
}

/// The files of a run's inputs and of its `expect` lines.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct DataFiles(Vec<(PathBuf, Stamp)>);

impl DataFiles {
    /// Those of a run that is about to start. From now on, `disk` reports their changes.
    pub(crate) fn of(Runnable { run, .. }: &Runnable, disk: &Disk) -> Self {
        let inputs = run.inputs.iter().chain(run.expectations.iter().map(|expectation| &expectation.expected));
        let paths = inputs.filter_map(|input| match &input.source {
            InputSource::File(path) => Some(path),
            InputSource::Formula(_) | InputSource::Kernel(_) => None,
        });
        Self(paths.map(|path| (path.clone(), disk.follow_data(path))).collect())
    }

    /// Whether one of them is no longer as it was.
    pub(crate) fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, old)| stamp(path) != *old)
    }
}
