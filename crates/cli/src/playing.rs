//! `cgis play`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use cgis_driver::STACK_SIZE;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::wording::counted;
use cgis_run::play::{Event, Play, PlayCommand, PlayOptions, WINDOW_SIDE};
use cgis_run::{Compiled, Overrides, Runnable};
use cgis_window::{Input, Screen, Window, no_window};

use crate::args::{self, Format};
use crate::output::{conclude, fail, report};
use crate::{console, no_thread, on_large_stack, summary};

/// The time between two looks at the program's files.
const INTERVAL: Duration = Duration::from_millis(20);

/// What is known of how a play has ended.
struct Ending {
    steps: u64,
    /// Whether it ended well, with all its files saved.
    success: bool,
    stuck: bool,
}

/// The program on the disk.
struct Source {
    file: PathBuf,
    run: Option<String>,
    overrides: Overrides,
    /// The files that it is made from, each with when it was changed and its length.
    watched: Vec<(PathBuf, Option<(SystemTime, u64)>)>,
}

/// Plays until the window is closed. This runs on the main thread.
pub(crate) fn play(args: args::Play) -> Fallible<ExitCode> {
    let file = args.setup.file.clone();
    let run = args.setup.run.clone();
    let overrides = args.setup.overrides();
    let mut source = Source { file: file.clone(), run, overrides, watched: Vec::new() };
    let Some(runnable) = on_large_stack(|| source.compile())? else { return Ok(ExitCode::FAILURE) };
    let window = Window::connect().map_err(|why| no_window(Place::command_line(), &why))?;
    let name = runnable.program.name.clone();
    let options = PlayOptions {
        set: Default::default(),
        pause_after: args.setup.steps,
        run: args.options(),
        max_side: WINDOW_SIDE,
        retains_data: false,
    };
    let (ended, ending) = mpsc::channel();
    let play = start(runnable, options, source, window.screen(), ended).map_err(|error| no_thread(&error))?;
    let steered = play.clone();
    let shown = window.run(file, move |input| match input {
        Input::Command(command) => steered.send(command),
        Input::Pick(_) => {}
    });
    play.send(PlayCommand::Stop);
    let Ending { steps, success, stuck } = ending.recv().expect("a play tells of its end");
    if let Err(why) = &shown {
        fail(Format::Text, vec![no_window(Place::command_line(), why)]);
    } else if steps > 0 {
        console::print(&format!("{name} played for {}\n", counted(steps as usize, "step")));
    }
    #[cfg(unix)]
    crate::signals::heed_deferred();
    Ok(conclude(success && shown.is_ok(), stuck))
}

/// Starts the play, and the thread that follows its files.
fn start(
    runnable: Runnable,
    options: PlayOptions,
    source: Source,
    screen: Screen,
    ended: mpsc::Sender<Ending>,
) -> std::io::Result<Play> {
    let mut printer = EventPrinter { screen, ended, reported: Vec::new(), generated: Vec::new(), has_lost_file: false };
    let play = Play::start(runnable, options, move |event| printer.tell(event))?;
    let follower = play.clone();
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || source.follow(&follower))?;
    Ok(play)
}

/// Passes a play's events on to the window and the terminal.
struct EventPrinter {
    screen: Screen,
    ended: mpsc::Sender<Ending>,
    /// The errors and warnings that are in force, and have been printed.
    reported: Vec<Diagnostic>,
    /// What has been said to be generated.
    generated: Vec<String>,
    has_lost_file: bool,
}

impl EventPrinter {
    fn tell(&mut self, event: Event) {
        self.screen.follow(&event);
        match event {
            Event::Status(status) => {
                if status.generated != self.generated && !status.generated.is_empty() {
                    console::print(&format!("made up: {}\n", status.generated.join(", ")));
                }
                self.generated = status.generated;
                let all = [status.warnings, status.diagnostics].concat();
                let is_new = |it: &&Diagnostic| !self.reported.iter().any(|old| old.message == it.message);
                report(Format::Text, &mut all.iter().filter(is_new).cloned().collect::<Vec<_>>());
                self.reported = all;
            }
            Event::Printed(lines) => _ = console::print(&summary::printed(&lines)),
            Event::Recorded(Ok(path)) => {
                console::tell(&format!("saved {}\n", console::plain(&path.display().to_string())))
            }
            Event::Recorded(Err(fault)) => {
                self.has_lost_file = true;
                report(Format::Text, &mut [*fault]);
            }
            Event::Ended { steps, mut diagnostics, stuck } => {
                report(Format::Text, &mut diagnostics);
                let has_failed = diagnostics.iter().chain(&self.reported).any(Diagnostic::is_error);
                let _ = self.ended.send(Ending { steps, success: !has_failed && !self.has_lost_file, stuck });
            }
            Event::Frame(_) | Event::Answer { .. } | Event::Summary { .. } | Event::Replay(_) => {}
        }
    }
}

impl Source {
    /// Compiles the program as it is on the disk, and prints its diagnostics.
    fn compile(&mut self) -> Option<Runnable> {
        // The versions are from before the reading, so that a save during it is noticed afterwards.
        self.watch(self.file.clone());
        self.watched.iter_mut().for_each(|(path, seen)| *seen = version(path));
        let Compiled { runnable, mut diagnostics } =
            cgis_run::compile(&self.file, self.run.as_deref(), &self.overrides);
        let mentioned: Vec<PathBuf> = diagnostics.iter().map(|it| it.primary.place.file.clone()).collect();
        mentioned.into_iter().chain(runnable.iter().flat_map(Runnable::files)).for_each(|path| self.watch(path));
        report(Format::Text, &mut diagnostics);
        runnable
    }

    fn watch(&mut self, path: PathBuf) {
        if self.watched.iter().all(|(known, _)| *known != path) {
            self.watched.push((path.clone(), version(&path)));
        }
    }

    /// Hands each saved change to the play, and stops that at Ctrl+C.
    fn follow(mut self, play: &Play) {
        #[cfg(unix)]
        let interrupted = crate::signals::defer_first();
        let mut last_look = Vec::new();
        for number in 1.. {
            // A file that is still being written changes from one look to the next.
            loop {
                std::thread::sleep(INTERVAL);
                #[cfg(unix)]
                if interrupted.load(std::sync::atomic::Ordering::Relaxed) {
                    return play.send(PlayCommand::Stop);
                }
                let look: Vec<_> = self.watched.iter().map(|(path, _)| version(path)).collect();
                let is_changed = !look.iter().eq(self.watched.iter().map(|(_, seen)| seen));
                if std::mem::replace(&mut last_look, look) == last_look && is_changed {
                    break;
                }
            }
            play.send(self.compile().map_or(PlayCommand::Outdate, |runnable| PlayCommand::Replace {
                runnable: runnable.into(),
                version: number,
            }));
        }
    }
}

fn version(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}
