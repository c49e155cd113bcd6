//! Reads what an editor shows of a run from the device, within a budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_driver::Driver;
use cgis_driver::sizes::Solution;
use cgis_driver::target;
use cgis_exec::{ErrorKind, Result};
use cgis_ir::{StreamView, Target};

use super::job::Job;
use super::{ms_since, pass};
use crate::inputs;
use crate::run_data::{Picture, RunData, Stored, StreamData};

/// The most bytes of the last picture and the streams together.
const MAX_BYTES: u64 = 512 << 20;

/// The most bytes of the frames before the last.
const MAX_FRAME_BYTES: u64 = 128 << 20;

/// The most frames, with the last.
const MAX_FRAMES: u64 = 120;

/// Reads the scalars, the picture and the output streams, as the last pass left them.
pub(crate) fn read(driver: &mut Driver, solution: &Solution) -> Result<RunData> {
    let program = &driver.program().clone();
    let mut data = RunData::default();
    let mut room = MAX_BYTES;
    if let Some(show) = &program.show {
        let start = Instant::now();
        let fits = bytes(driver, &show.stream) <= room;
        let stored = if fits { driver.picture()?.map(|picture| picture.bytes) } else { None };
        data.readback_ms += ms_since(start);
        if stored.is_some() {
            room -= bytes(driver, &show.stream);
        }
        if stored.is_some() || !fits {
            let last = split_stream(driver, &show.stream, stored).pop().expect("a shown stream has one leaf");
            data.picture = Some(Picture { last, channels: show.channels, earlier: Vec::new() });
        }
    }
    for member in target::outputs(program).iter().flat_map(|output| target::members(program, output)) {
        let Target::Stream(view) = &member else {
            data.outputs.push((target::name(program, &member), driver.value(&member)?));
            continue;
        };
        let mut stored = None;
        if let Some(left) = room.checked_sub(bytes(driver, view)) {
            let start = Instant::now();
            stored = Some(driver.read(view)?);
            data.readback_ms += ms_since(start);
            room = left;
        }
        data.streams.extend(split_stream(driver, view, stored));
    }
    data.inputs = inputs::values(program, solution);
    Ok(data)
}

/// The pictures of evenly spaced steps before the last, from a pass of their own. The timed one took `duration`.
pub(super) fn earlier_frames(
    job: &Job,
    driver: &mut Driver,
    steps: u32,
    duration: Duration,
) -> Result<Vec<(u32, Stored)>> {
    let program = &job.runnable.program;
    let mut frames = Vec::new();
    let Some(show) = &program.show else { return Ok(frames) };
    let most = (MAX_FRAME_BYTES / bytes(driver, &show.stream).max(1) + 1).min(MAX_FRAMES) as u32;
    let every = job.runnable.run.show_every.unwrap_or(1).max(1);
    let stride = every.saturating_mul(steps.div_ceil(every).div_ceil(most));
    if stride < steps && job.options.timeout.is_none_or(|timeout| duration < timeout / 2) {
        let replayed = pass::unmeasured(job, driver, &mut |driver: &mut Driver, step: u32| {
            if step.is_multiple_of(stride) && step < steps {
                frames.extend(driver.picture()?.map(|picture| (step, Stored(Arc::new(picture.bytes)))));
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

/// A stream for each vector in the elements of `view`, with its part of their bytes if there are any.
fn split_stream(driver: &Driver, view: &StreamView, mut stored: Option<Vec<u8>>) -> Vec<StreamData> {
    let program = driver.program();
    let ty = program.element_type(view);
    let codec = program.element_codec(view);
    let root = program.stream_name(view);
    let format = program.streams[view.global].format();
    let streams = ty.leaves().into_iter().map(|leaf| {
        let (start, encoding) = codec.components()[leaf.offset as usize];
        let length = encoding.bytes() * usize::from(leaf.ty.width);
        let part =
            |all: &Vec<u8>| all.chunks_exact(codec.bytes()).flat_map(|row| &row[start..][..length]).copied().collect();
        let own = if length == codec.bytes() { stored.take() } else { stored.as_ref().map(part) };
        StreamData::new(ty.path_name(&root, &leaf.path), leaf.ty, format, driver.shape(view), own)
    });
    streams.collect()
}

fn bytes(driver: &Driver, view: &StreamView) -> u64 {
    let element = driver.program().element_codec(view).bytes() as u64;
    driver.shape(view).into_iter().fold(element, |bytes, size| bytes.saturating_mul(size.into()))
}
