//! Hands each edit that checks to the play.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_run::play::PlayCommand;

use super::Playing;
use crate::run::{Argument, Job, Task};
use crate::server::{Server, pause_in_typing};
use crate::view::View;

/// An edit waits for a lowering under way. A program that takes longer than this to lower waits for a pause in typing.
const QUICK: Duration = Duration::from_millis(15);

/// Follows the state until the play ends.
pub(super) async fn follow(server: Server, playing: Arc<Playing>) {
    tokio::select! {
        () = playing.end() => {}
        () = hand_over_edits(&server, &playing) => {}
    }
}

async fn hand_over_edits(server: &Server, playing: &Playing) {
    let mut changes = server.changes();
    let mut is_outdated = false;
    // The least that a lowering has taken lately. One that was slow by chance must not delay the next.
    let mut lowering_time = Duration::ZERO;
    let mut run_number = 0;
    changes.mark_changed();
    while changes.changed().await.is_ok() {
        if lowering_time > QUICK {
            pause_in_typing(&mut changes).await;
        }
        let job = playing.latest_job();
        let Ok(Some(status)) = server.try_read(move |view| ProgramStatus::new(view, &job, run_number)).await else {
            continue;
        };
        run_number = status.run_number;
        if status.is_untouched && !is_outdated {
            continue;
        }
        let start = Instant::now();
        match server.job(Argument::new(playing.uri.clone(), status.run, Task::Play)).await {
            Ok(Ok(job)) => {
                lowering_time = start.elapsed().min(lowering_time * 2 + QUICK / 4);
                let is_renamed = job.baseline.run() != playing.run().as_deref();
                playing.replace(job);
                is_outdated = false;
                if is_renamed {
                    server.tell_of_play(playing);
                }
            }
            Ok(Err(_)) | Err(_) if is_outdated => {}
            Ok(Err(_)) | Err(_) => {
                playing.send(PlayCommand::Outdate);
                is_outdated = true;
            }
        }
    }
}

/// How the program stands now.
struct ProgramStatus {
    /// Whether its text and its data files are those of the last job.
    is_untouched: bool,
    /// The run that plays, and its place among the runs. If its name is gone, that is the run in its place.
    run: Option<String>,
    run_number: usize,
}

impl ProgramStatus {
    fn new(view: &View, job: &Job, last_number: usize) -> Self {
        let runs = view.analysis.runs(job.head.file);
        let same = runs.iter().position(|head| head.name.as_deref() == job.baseline.run());
        let run_number = same.unwrap_or(last_number);
        Self {
            is_untouched: job.baseline.is_untouched(view.analysis.db()) && !job.data_files.have_changed(),
            run: runs.get(run_number).map_or(job.baseline.run(), |head| head.name.as_deref()).map(Into::into),
            run_number,
        }
    }
}
