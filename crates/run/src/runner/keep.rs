//! Takes what an editor shows of a run from the device, within a budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_driver::target;
use cgis_driver::value::Value;
use cgis_exec::{ErrorKind, Result};
use cgis_ir::{Access, Flow, Program, StreamView, Target};

use super::job::Job;
use super::{ms_since, pass};
use crate::kept::{Kept, KeptStream, Picture, Words};

/// The most bytes of the last picture and the streams together.
const MAX_BYTES: u64 = 512 << 20;

/// The most bytes of the frames before the last.
const MAX_FRAME_BYTES: u64 = 128 << 20;

/// The most frames, with the last.
const MAX_FRAMES: u64 = 120;

/// Reads the scalars, the picture and the output streams, as the last pass left them.
pub(super) fn read(job: &Job, driver: &mut Driver) -> Result<Kept> {
    let program = &job.runnable.program;
    let mut kept = Kept::default();
    let mut room = MAX_BYTES;
    if let Some(show) = &program.show {
        let start = Instant::now();
        let fits = bytes(driver, &show.stream) <= room;
        let words = if fits { driver.picture()?.map(|picture| picture.words) } else { None };
        kept.readback_ms += ms_since(start);
        if words.is_some() {
            room -= bytes(driver, &show.stream);
        }
        if words.is_some() || !fits {
            let last = kept_stream(driver, &show.stream, words);
            kept.picture = Some(Picture { last, channels: show.channels, earlier: Vec::new() });
        }
    }
    for leaf in target::outputs(program).iter().flat_map(|output| target::leaves(program, output)) {
        let Target::Stream(view) = &leaf else {
            kept.outputs.push(named(program, &leaf, driver.read(&leaf)?));
            continue;
        };
        let mut words = None;
        if let Some(left) = room.checked_sub(bytes(driver, view)) {
            let start = Instant::now();
            words = Some(driver.read(view)?);
            kept.readback_ms += ms_since(start);
            room = left;
        }
        kept.streams.push(kept_stream(driver, view, words));
    }
    let inputs = target::globals(program, |access| matches!(access, Access::Extern(Flow::In | Flow::InOut)));
    for leaf in inputs.iter().flat_map(|input| target::leaves(program, input)) {
        if let Target::Scalar(view) = &leaf {
            let words = program.scalars[view.global].ty.words_at(&view.fields);
            kept.inputs.push(named(program, &leaf, job.solution.scalars[view.global.index()][words].to_vec()));
        }
    }
    Ok(kept)
}

/// The pictures of evenly spaced steps before the last, from a pass of their own. The timed one took `duration`.
pub(super) fn film(job: &Job, driver: &mut Driver, steps: u32, duration: Duration) -> Result<Vec<(u32, Words)>> {
    let (program, mut frames) = (&job.runnable.program, Vec::new());
    let Some(show) = &program.show else { return Ok(frames) };
    let most = (MAX_FRAME_BYTES / bytes(driver, &show.stream).max(1) + 1).min(MAX_FRAMES) as u32;
    let every = job.runnable.run.show_every.unwrap_or(1).max(1);
    let stride = every.saturating_mul(steps.div_ceil(every).div_ceil(most));
    if stride < steps && job.options.timeout.is_none_or(|timeout| duration < timeout / 2) {
        let replayed = pass::replay(job, driver, &mut |driver, step| {
            if step % stride == 0 && step < steps {
                frames.extend(driver.picture()?.map(|picture| (step, Words(Arc::new(picture.words)))));
            }
            Ok(())
        });
        // The run has ended well, so a failure of the device or a time-out here costs only frames.
        match replayed {
            Err(error) if error.kind == ErrorKind::Internal => return Err(error),
            Err(error) => tracing::debug!(%error, "the pass for the frames was cut short"),
            Ok(()) => {}
        }
    }
    Ok(frames)
}

fn kept_stream(driver: &Driver, view: &StreamView, words: Option<Vec<u32>>) -> KeptStream {
    let ty = driver.program().element_type(view).as_vector().expect("a leaf or a shown stream holds vectors");
    KeptStream::new(driver.program().stream_name(view), ty, driver.shape(view), words)
}

fn bytes(driver: &Driver, view: &StreamView) -> u64 {
    let element = u64::from(driver.program().element_type(view).words()) * size_of::<u32>() as u64;
    driver.shape(view).into_iter().fold(element, |bytes, size| bytes.saturating_mul(size.into()))
}

fn named(program: &Program, scalar: &Target, words: Vec<u32>) -> (String, Value) {
    (target::name(program, scalar), Value { ty: target::ty(program, scalar).clone(), words })
}
