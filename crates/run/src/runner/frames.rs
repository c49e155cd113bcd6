//! Raw frames, one for each step, from and to files and pipes.
//!
//! A thread serves each source and each pipe, so that the programs at their other ends work while the run does, and so
//! that the run can still be stopped when one of those hangs.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::describe;
use cgis_driver::wording::counted;
use cgis_driver::{Driver, target};
use cgis_exec::{Error, Result};
use cgis_hir::Code;
use cgis_project::files::{self, Draft, unwritable};

use super::files::{DataFile, flag_fault};

/// The path that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

/// How many frames may be on their way between the run and a thread.
const FRAMES_AHEAD: usize = 2;

/// How often a wait looks whether the run is to stop.
const LOOK: Duration = Duration::from_millis(50);

/// The frames that set some data.
pub(super) struct Source {
    pub(super) file: DataFile,
    frame_bytes: usize,
    /// The last one is shorter than a frame, or an error.
    frames: Receiver<io::Result<Vec<u8>>>,
}

/// Where the frames of some data go.
pub(super) struct Sink {
    file: DataFile,
    destination: Destination,
}

enum Destination {
    /// It takes its place when the run has ended.
    File(Draft),
    /// Each buffer comes back once it is written.
    Pipe {
        full: Sender<Vec<u8>>,
        empty: Receiver<io::Result<Vec<u8>>>,
        unused: usize,
    },
    Failed(io::Error),
}

/// Whether `path` is standard output, which then has no room for a report.
pub(crate) fn is_standard_output(path: &Path) -> bool {
    [STANDARD_STREAM, "/dev/stdout"].iter().any(|name| path == Path::new(name))
}

/// Whether what is written to `path` goes to another program as it comes.
fn is_pipe(path: &Path) -> bool {
    is_standard_output(path) || fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// Finds out before a run whether frames could be written to `path`.
pub(super) fn check_writable(path: &Path) -> Fallible<()> {
    if is_standard_output(path) && io::stdout().is_terminal() {
        let fault = flag_fault("raw frames would be written to the terminal".into());
        return Err(fault.help("pipe them into a program such as `ffmpeg`, or name a file").into());
    }
    if is_pipe(path) { Ok(()) } else { files::check_writable(path) }
}

fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name("cgis-frames".into()).spawn(work);
    let failed =
        |error| Error::new(cgis_exec::ErrorKind::Limit, format!("cannot start a thread: {}", describe(&error)));
    thread.map(drop).map_err(failed)
}

/// The next thing from a thread, unless the run is stopped first.
fn wait<T>(driver: &Driver, thread: &Receiver<T>, awaited: &str) -> Result<T> {
    loop {
        match thread.recv_timeout(LOOK) {
            Ok(next) => return Ok(next),
            Err(RecvTimeoutError::Timeout) => driver.check_watch().map_err(|error| {
                let what =
                    if error.kind == cgis_exec::ErrorKind::Timeout { "ran out of time" } else { "was cancelled" };
                Error::new(error.kind, format!("the run {what} while it waited for {awaited}"))
            })?,
            Err(RecvTimeoutError::Disconnected) => unreachable!("a thread for frames says why it ends"),
        }
    }
}

impl Source {
    pub(super) fn open(driver: &Driver, file: &DataFile) -> Result<Self> {
        let frame_bytes = driver.byte_len(&file.target);
        let path = file.path.clone();
        let (sender, frames) = mpsc::sync_channel(FRAMES_AHEAD);
        spawn(move || {
            let read_all = || {
                // Opening a named pipe waits for its writer.
                let mut input: Box<dyn Read> = if path == Path::new(STANDARD_STREAM) {
                    Box::new(io::stdin())
                } else {
                    Box::new(File::open(&path)?)
                };
                loop {
                    let mut frame = Vec::with_capacity(frame_bytes);
                    let is_whole = input.by_ref().take(frame_bytes as u64).read_to_end(&mut frame)? == frame_bytes;
                    if sender.send(Ok(frame)).is_err() || !is_whole {
                        return Ok(());
                    }
                }
            };
            if let Err(error) = read_all() {
                // Nobody listens once the run has ended.
                let _ = sender.send(Err(error));
            }
        })?;
        Ok(Self { file: file.clone(), frame_bytes, frames })
    }

    /// The frame after so many, unless the input has ended there.
    pub(super) fn next(&self, driver: &Driver, done: u32) -> Result<Fallible<Option<Vec<u8>>>> {
        let program = driver.program();
        let DataFile { target: data, path } = &self.file;
        Ok(match wait(driver, &self.frames, &format!("a frame from {}", self.name()))? {
            Ok(frame) if frame.len() == self.frame_bytes => {
                let checked = cgis_data::check_bools(path, program, data, &frame);
                checked
                    .map(|()| Some(frame))
                    .map_err(|fault| fault.help(format!("this is in frame {}", done + 1)).into())
            }
            Ok(rest) if rest.is_empty() && done > 0 => Ok(None),
            Ok(rest) if rest.is_empty() => Err(self.fault(Code::BadData, "holds no frame").into()),
            Ok(rest) => {
                let whole = counted(done as usize, "whole frame");
                let part = counted(rest.len(), "byte");
                let problem =
                    format!("ends within a frame: after {whole} of {} bytes, it has {part} more", self.frame_bytes);
                let shape: Vec<String> = driver.shape(data).iter().map(|size| format!("{size} × ")).collect();
                let frame = format!("{}`{}`", shape.concat(), target::spelled_type(program, data));
                let help =
                    format!("a frame is {frame}; if the input is whole, its frames have other sizes or another type");
                Err(self.fault(Code::BadData, &problem).help(help).into())
            }
            Err(error) => Err(self.fault(Code::BadData, &format!("cannot be read: {}", describe(&error))).into()),
        })
    }

    /// A fault of the input. `problem` follows its name.
    pub(super) fn fault(&self, code: Code, problem: &str) -> Diagnostic {
        let is_standard = self.file.path == Path::new(STANDARD_STREAM);
        let place = if is_standard { Place::command_line() } else { Place::whole(&self.file.path) };
        Diagnostic::error(code, place, format!("{} {problem}", self.name()))
    }

    pub(super) fn name(&self) -> String {
        let path = &self.file.path;
        if path == Path::new(STANDARD_STREAM) { "standard input".into() } else { format!("`{}`", path.display()) }
    }
}

impl Sink {
    pub(super) fn open(file: &DataFile) -> Result<Self> {
        let destination = if is_pipe(&file.path) {
            Self::pipe(file.path.clone())?
        } else {
            Draft::new(&file.path).map_or_else(Destination::Failed, Destination::File)
        };
        Ok(Self { file: file.clone(), destination })
    }

    fn pipe(path: PathBuf) -> Result<Destination> {
        let (full, frames) = mpsc::channel::<Vec<u8>>();
        let (written, empty) = mpsc::channel();
        spawn(move || {
            let write_all = || {
                let mut output: Box<dyn Write> = if is_standard_output(&path) {
                    Box::new(io::stdout())
                } else {
                    Box::new(OpenOptions::new().write(true).open(&path)?)
                };
                for frame in frames {
                    output.write_all(&frame)?;
                    output.flush()?;
                    // Nobody listens once the run has ended.
                    let _ = written.send(Ok(frame));
                }
                Ok(())
            };
            if let Err(error) = write_all() {
                let _ = written.send(Err(error));
            }
        })?;
        Ok(Destination::Pipe { full, empty, unused: FRAMES_AHEAD })
    }

    /// Whether it takes no more frames.
    pub(super) fn has_failed(&self) -> bool {
        matches!(self.destination, Destination::Failed(_))
    }

    /// Appends the data as it is now.
    pub(super) fn add(&mut self, driver: &mut Driver) -> Result<()> {
        let data = &self.file.target;
        let written = match &mut self.destination {
            Destination::File(draft) => draft.write_all(&driver.read(data)?),
            Destination::Pipe { full, empty, unused } => {
                let buffer = match unused.checked_sub(1) {
                    Some(_) => Ok(vec![0; driver.byte_len(data)]),
                    None => wait(driver, empty, "its frames to be read")?,
                };
                // Until it is sent, the buffer is none that the thread has to give back.
                *unused = (*unused).max(1);
                match buffer {
                    Ok(mut frame) => {
                        driver.read_into(data, &mut frame)?;
                        *unused -= 1;
                        // A thread that has ended has left its error in the place of a buffer.
                        let _ = full.send(frame);
                        Ok(())
                    }
                    Err(error) => Err(error),
                }
            }
            Destination::Failed(_) => Ok(()),
        };
        if let Err(error) = written {
            self.destination = Destination::Failed(error);
        }
        Ok(())
    }

    /// Whether a failed run leaves nothing of it.
    pub(super) fn is_file(&self) -> bool {
        matches!(self.destination, Destination::File(_))
    }

    /// Puts a file in its place, or waits until a pipe has taken all frames. Returns what went wrong.
    pub(super) fn finish(self, driver: &Driver) -> Result<Option<Diagnostic>> {
        let error = match self.destination {
            Destination::File(draft) => draft.keep().err(),
            Destination::Pipe { empty, unused, .. } => {
                let mut answers = (unused..FRAMES_AHEAD).map(|_| wait(driver, &empty, "its frames to be read"));
                answers.find_map(|answer| answer.map(io::Result::err).transpose()).transpose()?
            }
            Destination::Failed(error) => Some(error),
        };
        let path = &self.file.path;
        Ok(error.map(|error| match error.kind() {
            ErrorKind::BrokenPipe => {
                let message = format!("the reader of `{}` has closed it, which ends the run", path.display());
                Diagnostic::warning(Code::Io, Place::whole(path), message)
            }
            _ => *unwritable(path, &error),
        }))
    }
}
