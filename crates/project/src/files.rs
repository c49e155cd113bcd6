//! Writing files whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::describe;
use cgis_hir::Code;
use parking_lot::Mutex;
use tempfile::NamedTempFile;

/// The most symbolic links that are followed, as on Linux.
const MAX_LINKS: usize = 40;

/// The paths of the drafts that exist.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Whether the name of `path` ends in `extension`, dot included, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension.trim_start_matches('.')))
}

/// Finds out whether [`write_whole`] could write to `path`, so that no run is made in vain.
pub fn check_writable(path: &Path) -> Fallible<()> {
    Draft::new(path).map(drop).map_err(|error| unwritable(path, &error))
}

/// Replaces the file at `path` with what `write` produces, unless anything fails.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut BufWriter<NamedTempFile>) -> io::Result<()>) -> Fallible<()> {
    let attempt = || {
        let mut draft = Draft::new(path)?;
        write(&mut draft.out)?;
        draft.keep()
    };
    attempt().map_err(|error| unwritable(path, &error))
}

/// A file in the making. It takes the place of the old one when it is kept, and vanishes if it is dropped.
pub struct Draft {
    out: BufWriter<NamedTempFile>,
    destination: PathBuf,
    /// If it could not get the old file's owner and group, it is copied into that file instead.
    can_replace: bool,
    _listed: Listed,
}

/// Keeps a path in [`DRAFTS`].
struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        DRAFTS.lock().retain(|path| *path != self.0);
    }
}

/// Removes all drafts, for a process that is about to end. Threads that write files get no further.
pub fn abandon_drafts() {
    let drafts = DRAFTS.lock();
    drafts.iter().for_each(|path| drop(fs::remove_file(path)));
    std::mem::forget(drafts);
}

impl Draft {
    /// An empty draft of the file at `path`.
    pub fn new(path: &Path) -> io::Result<Self> {
        let mut drafts = DRAFTS.lock();
        let destination = destination(path)?;
        let (file, can_replace) = draft(&destination)?;
        drafts.push(file.path().into());
        Ok(Self { _listed: Listed(file.path().into()), out: BufWriter::new(file), destination, can_replace })
    }

    /// Puts it in its place.
    pub fn keep(self) -> io::Result<()> {
        let file = self.out.into_inner()?;
        file.as_file().sync_all()?;
        if self.can_replace {
            file.persist(self.destination)?;
            return Ok(());
        }
        // A signal has to wait for this, and a failure leaves the draft, so that one of the two files is whole.
        let _drafts = DRAFTS.lock();
        let mut old = fs::OpenOptions::new().write(true).open(&self.destination)?;
        let copied = file.reopen().and_then(|mut new| io::copy(&mut new, &mut old));
        copied.and_then(|length| old.set_len(length)).and_then(|()| old.sync_all()).map_err(|error| match file.keep() {
            Ok((_, path)) => {
                io::Error::other(format!("{}; the new contents are in `{}`", describe(&error), path.display()))
            }
            Err(_) => error,
        })
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// The file that a write to `path` reaches, which need not exist even if a symbolic link leads to it.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a circle"))
}

/// An empty file beside the one at `destination`, and whether it can replace that one.
fn draft(destination: &Path) -> io::Result<(NamedTempFile, bool)> {
    let old = fs::metadata(destination).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    if old.as_ref().is_some_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    let Some(folder) = destination.parent().filter(|folder| folder.is_dir()) else {
        return Err(io::Error::other("its folder does not exist"));
    };
    // Opening it here gives it the permissions of any new file, where tempfile would keep it private.
    let draft = tempfile::Builder::new().prefix(".cgis-").make_in(folder, |path| fs::File::create_new(path))?;
    let Some(old) = old else { return Ok((draft, true)) };
    let has_owner = give_owner(draft.as_file(), &old);
    draft.as_file().set_permissions(old.permissions())?;
    // Another's file that could not be written in place is still replaced, as its folder allows.
    Ok((draft, has_owner || fs::OpenOptions::new().write(true).open(destination).is_err()))
}

/// Gives a file the owner and the group of an `old` one, and says whether that worked.
#[cfg(unix)]
fn give_owner(file: &fs::File, old: &fs::Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    file.metadata().is_ok_and(|new| (new.uid(), new.gid()) == (old.uid(), old.gid()))
        || fchown(file, Some(old.uid()), Some(old.gid())).is_ok()
}

#[cfg(not(unix))]
fn give_owner(_: &fs::File, _: &fs::Metadata) -> bool {
    true
}

/// The diagnostic for a file that could not be written.
pub fn unwritable(path: &Path, error: &io::Error) -> Box<Diagnostic> {
    let message = format!("cannot write `{}`: {}", path.display(), describe(error));
    Diagnostic::error(Code::Io, Place::whole(path), message).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.json");
        fs::write(&path, "old").unwrap();
        let fault = write_whole(&path, |out| out.write_all(b"half").and(Err(io::Error::other("disk full"))));
        assert!(fault.unwrap_err().message.ends_with("disk full"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
