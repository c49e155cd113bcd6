//! Takes what an editor shows of a run from the device, within a budget.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cgis_exec::{Result, Session};
use cgis_ir::{Access, Flow, Program, StreamView, Target, Vector};

use super::job::Job;
use super::{ms_since, pass};
use crate::kept::{Kept, Picture, Sheet, Words};
use crate::target;
use crate::value::Value;

/// The most bytes of the last picture and the streams together.
const MAX_BYTES: u64 = 512 << 20;

/// The most bytes of the frames before the last.
const MAX_FRAME_BYTES: u64 = 128 << 20;

/// The most frames, with the last.
const MAX_FRAMES: u64 = 120;

/// Reads the scalars, the picture and the output streams, as the last pass left them.
pub(super) fn read(job: &Job, session: &mut Session) -> Result<Kept> {
    let (program, mut kept, mut room) = (job.variants.any(), Kept::default(), MAX_BYTES);
    let mut readback_ms = 0.0;
    let mut sheet = |view: &StreamView, read: &mut dyn FnMut() -> Result<Option<Vec<u32>>>| -> Result<Option<Sheet>> {
        let (start, bytes, mut words) = (Instant::now(), bytes(job, view), None);
        if bytes <= room {
            let Some(read) = read()? else { return Ok(None) };
            (words, room) = (Some(read), room - bytes);
        }
        readback_ms += ms_since(start);
        let ty = program.element_type(view).as_vector().unwrap_or(Vector::FLOAT);
        Ok(Some(Sheet::new(program.stream_name(view), ty, job.shape(view), words)))
    };
    if let Some(show) = &program.show {
        let last = sheet(&show.stream, &mut || session.picture())?;
        kept.picture = last.map(|last| Picture { last, channels: show.channels, earlier: Vec::new() });
    }
    for leaf in target::outputs(program).iter().flat_map(|output| target::leaves(program, output)) {
        match &leaf {
            Target::Stream(view) => kept.streams.extend(sheet(view, &mut || session.read_stream(view).map(Some))?),
            Target::Scalar(view) => kept.outputs.push(named(program, &leaf, session.read_scalar(view)?)),
            Target::Size(_) => {}
        }
    }
    let inputs = target::globals(program, |access| matches!(access, Access::Extern(Flow::In | Flow::InOut)));
    for leaf in inputs.iter().flat_map(|input| target::leaves(program, input)) {
        if let Target::Scalar(view) = &leaf {
            let words = program.scalars[view.global].ty.words_at(&view.fields);
            kept.inputs.push(named(program, &leaf, job.solution.scalars[view.global.index()][words].to_vec()));
        }
    }
    Ok(Kept { readback_ms, ..kept })
}

/// The pictures of evenly spaced steps before the last, from a pass of their own. The timed one took `duration`.
pub(super) fn film(job: &Job, session: &mut Session, steps: u32, duration: Duration) -> Vec<(u32, Words)> {
    let (program, mut frames) = (job.variants.any(), Vec::new());
    let Some(show) = &program.show else { return frames };
    let most = (MAX_FRAME_BYTES / bytes(job, &show.stream).max(1) + 1).min(MAX_FRAMES) as u32;
    let every = program.run.show_every.unwrap_or(1).max(1);
    let stride = every.saturating_mul(steps.div_ceil(every).div_ceil(most));
    if stride < steps && job.options.timeout.is_none_or(|timeout| duration < timeout / 2) {
        // The run has ended well, so a failure here costs only frames.
        let _ = pass::replay(job, session, &mut |session, step| {
            if step % stride == 0 && step < steps {
                frames.extend(session.picture()?.map(|words| (step, Words(Arc::new(words)))));
            }
            Ok(())
        });
    }
    frames
}

fn bytes(job: &Job, view: &StreamView) -> u64 {
    let element = u64::from(job.variants.any().element_type(view).words()) * size_of::<u32>() as u64;
    job.shape(view).into_iter().fold(element, |bytes, size| bytes.saturating_mul(size.into()))
}

fn named(program: &Program, scalar: &Target, words: Vec<u32>) -> (String, Value) {
    (target::name(program, scalar), Value { ty: target::ty(program, scalar).clone(), words })
}
