//! Hands each edit that checks to the play.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_run::play::Order;

use super::Playing;
use crate::run::{Argument, Job, TYPING_PAUSE, Task};
use crate::server::Server;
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
    let (mut changes, mut is_outdated) = (server.changes(), false);
    // The least that a lowering has taken lately. One that was slow by chance must not delay the next.
    let mut lowering_time = Duration::ZERO;
    let mut run_number = 0;
    changes.mark_changed();
    while changes.changed().await.is_ok() {
        if lowering_time > QUICK {
            while let Ok(Ok(())) = tokio::time::timeout(TYPING_PAUSE, changes.changed()).await {}
        }
        let job = playing.latest_job();
        let Ok(Some(look)) = server.try_read(move |view| Look::new(view, &job, run_number)).await else { continue };
        run_number = look.run_number;
        if look.is_untouched && !is_outdated {
            continue;
        }
        let start = Instant::now();
        match server.job(Argument::new(playing.uri.clone(), look.run, Task::Play)).await {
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
                playing.order(Order::Outdate);
                is_outdated = true;
            }
        }
    }
}

/// How the program stands now.
struct Look {
    /// Whether its text and its data files are those of the last job.
    is_untouched: bool,
    /// The run that plays, and its place among the runs. If its name is gone, that is the run in its place.
    run: Option<String>,
    run_number: usize,
}

impl Look {
    fn new(view: &View, job: &Job, last_number: usize) -> Self {
        let runs = view.analysis.runs(job.head.file);
        let same = runs.iter().position(|head| head.name.as_deref() == job.baseline.run());
        let run_number = same.unwrap_or(last_number);
        Self {
            is_untouched: job.baseline.is_untouched(view.analysis.db()) && !job.data.have_changed(),
            run: runs.get(run_number).map_or(job.baseline.run(), |head| head.name.as_deref()).map(Into::into),
            run_number,
        }
    }
}
