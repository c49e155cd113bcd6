//! What an expression comes to at every position of a step.
//!
//! The step is done twice from the same data. The first time tells which kernels it launches, and over which
//! positions. The second time, those that compute the expression also store it in a stream of that shape. So it runs
//! as compiled code, on the device of the run, and that run is of no further use.

mod instrument;
mod subject;
mod tapping;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use cgis_driver::Driver;
use cgis_exec::Result;
use cgis_ir::{FunctionId, KernelId, Program, StreamView, Type, Work};
use cgis_run::StreamData;
use serde::{Deserialize, Serialize};

use self::instrument::{Instrumented, instrument};
use self::subject::Tap;
pub use self::subject::{Subject, SubjectKind};
use crate::inquiry::{Finding, picture_shape, spell_shape, step_through_launches};

/// The most bytes of one capture.
const MAX_BYTES: u64 = 128 << 20;

/// The last value of a [`Subject`] at each position.
#[derive(Debug, Serialize, Deserialize)]
pub struct Capture {
    /// One for each vector in the value.
    pub streams: Vec<StreamData>,
    /// Says which shape and type were taken, if there are others.
    pub remark: Option<String>,
}

/// Launches of one shape that can compute the subject with one type.
struct Candidate {
    ty: Type,
    extents: Vec<u32>,
    kernels: Vec<KernelId>,
}

/// A kernel that the step launches, with the greatest extent that it has had along each axis.
type Launched = (KernelId, Vec<u32>);

/// Executes CONTROL, and captures `subject` there.
pub(crate) fn take(driver: &mut Driver, subject: &Subject) -> Result<Finding> {
    let program = driver.program().clone();
    let sizes = driver.sizes().to_vec();
    let before = driver.snapshot()?;
    let taps = subject.taps(&program);
    let launched = launches(driver)?;
    let candidates = candidates(&program, &taps, &launched, picture_shape(driver));
    let mut chosen = None;
    for Candidate { ty, extents, kernels } in &candidates {
        if positions(extents).saturating_mul(ty.bytes().into()) > MAX_BYTES {
            let text = &subject.text;
            let shape = spell_shape(extents);
            let limit = MAX_BYTES >> 20;
            return Ok(Finding::Refusal(format!("`{text}` at {shape} positions would take more than {limit} MiB")));
        }
        let Instrumented { program, sizes, values, marks } = instrument(&program, &sizes, &taps, ty, extents, kernels);
        driver.resize(&Arc::new(program), &sizes)?;
        driver.restore(&before)?;
        driver.execute()?;
        let marks = driver.read(&StreamView::from(marks))?;
        let reached: Vec<u8> = marks.as_chunks::<4>().0.iter().map(|mark| u8::from(*mark != [0; 4])).collect();
        let is_reached = reached.contains(&1);
        if is_reached || chosen.is_none() {
            let values = driver.read(&StreamView::from(values))?;
            let streams = StreamData::captured(|path| subject.name(path), ty, extents, &values, reached);
            let remark = (candidates.len() > 1).then(|| {
                let shape = spell_shape(extents);
                format!("This is the `{ty}` of the kernels over {shape}; the code also runs in other shapes or types.")
            });
            chosen = Some(Capture { streams, remark });
        }
        if is_reached {
            break;
        }
    }
    Ok(chosen.map_or_else(|| Finding::Refusal(why_nothing(&program, &taps, subject)), Finding::Capture))
}

/// Executes CONTROL, and returns its kernels in the order of their last launches.
fn launches(driver: &mut Driver) -> Result<Vec<Launched>> {
    let mut launched: Vec<Launched> = Vec::new();
    step_through_launches(driver, |_, kernel, mut extents| {
        for (_, earlier) in launched.extract_if(.., |(known, _)| *known == kernel) {
            extents.iter_mut().zip(earlier).for_each(|(extent, earlier)| *extent = earlier.max(*extent));
        }
        launched.push((kernel, extents));
        Ok(())
    })?;
    Ok(launched)
}

/// The candidates, the best first: those of the picture's shape, then larger ones, and among equals the later.
fn candidates(program: &Program, taps: &[Tap], launched: &[Launched], picture: Option<Vec<u32>>) -> Vec<Candidate> {
    let mut types: Vec<(&Type, BTreeSet<FunctionId>)> = Vec::new();
    for tap in taps {
        if types.iter().all(|(known, _)| **known != tap.ty) {
            types.push((&tap.ty, leading_to(program, taps.iter().filter(|other| other.ty == tap.ty))));
        }
    }
    let mut all: Vec<Candidate> = Vec::new();
    for (kernel, extents) in launched.iter().rev() {
        let launch = program.kernels[*kernel].work.launch().expect("a kernel with positions has a launch");
        for &(ty, _) in types.iter().filter(|(_, functions)| functions.contains(&launch.function)) {
            match all.iter_mut().find(|known| known.ty == *ty && known.extents == *extents) {
                Some(known) => known.kernels.push(*kernel),
                None => all.push(Candidate { ty: ty.clone(), extents: extents.clone(), kernels: vec![*kernel] }),
            }
        }
    }
    all.sort_by_key(|it| Reverse((picture.as_ref() == Some(&it.extents), positions(&it.extents))));
    all
}

/// The functions that have one of the taps, or call one that has.
fn leading_to<'a>(program: &Program, taps: impl Iterator<Item = &'a Tap>) -> BTreeSet<FunctionId> {
    let mut leading: BTreeSet<FunctionId> = taps.map(|tap| tap.function).collect();
    for (id, function) in program.functions.iter() {
        if function.callees.values().iter().any(|callee| leading.contains(callee)) {
            leading.insert(id);
        }
    }
    leading
}

fn positions(extents: &[u32]) -> u64 {
    extents.iter().fold(1, |count: u64, &extent| count.saturating_mul(extent.into()))
}

/// Why no launch computes the subject.
fn why_nothing(program: &Program, taps: &[Tap], Subject { text, .. }: &Subject) -> String {
    let leading = leading_to(program, taps.iter());
    let joins = |work: &Work| matches!(work, Work::Fold { combine, .. } if leading.contains(combine));
    if program.kernels.values().iter().any(|kernel| joins(&kernel.work)) {
        return format!("`{text}` is in a reduction, which joins values in a tree, and so has none for each position");
    }
    format!("this step launches no kernel that computes `{text}`")
}
