//! The walk over the steps of CONTROL.

use cgis_ir::{Exit, KernelId, ScalarId, Span, Step, StreamView};

use crate::Result;

/// What the steps of CONTROL act on.
pub(crate) trait Stepper {
    /// Is told of each step before it is taken, and of a loop with nothing in it before each round.
    fn before(&mut self, _: &Step) -> Result<()> {
        Ok(())
    }
    fn launch(&mut self, kernel: KernelId) -> Result<()>;
    fn show(&mut self);
    fn swap(&mut self, a: &StreamView, b: &StreamView) -> Result<()>;
    fn holds(&mut self, condition: ScalarId) -> Result<bool>;
    /// Is told of each loop that has ended.
    fn looped(&mut self, _head: Span, _max_count: Option<u32>, _rounds: u32) {}
    /// Fails if the run is to stop.
    fn poll(&mut self) -> Result<()>;
}

/// Executes CONTROL once.
pub(crate) fn execute(control: &[Step], stepper: &mut impl Stepper) -> Result<()> {
    block(control, stepper).map(drop)
}

fn block(steps: &[Step], stepper: &mut impl Stepper) -> Result<Exit> {
    for step in steps {
        stepper.before(step)?;
        let exit = match step {
            Step::Launch(kernel) => stepper.launch(*kernel).map(|()| Exit::End)?,
            Step::Swap(a, b) => stepper.swap(a, b).map(|()| Exit::End)?,
            Step::Show => {
                stepper.show();
                Exit::End
            }
            Step::If { condition, accept, reject } => {
                block(if stepper.holds(*condition)? { accept } else { reject }, stepper)?
            }
            Step::Loop { body, step: advance, span, .. } if body.is_empty() && advance.is_empty() => loop {
                stepper.poll().and_then(|()| stepper.before(step)).map_err(|error| error.at(*span))?;
            },
            Step::Loop { body, step, test, max_count, span } => {
                let (test, body) = body.split_at(body.len().min(*test));
                let (exit, rounds) = repeat([test, body, step], stepper).map_err(|error| error.at(*span))?;
                stepper.looped(*span, *max_count, rounds);
                exit
            }
            Step::Break => Exit::Break,
            Step::Continue => Exit::Continue,
            Step::Return => Exit::Return,
        };
        if exit != Exit::End {
            return Ok(exit);
        }
    }
    Ok(Exit::End)
}

/// Repeats a loop's test, its body and its step. Returns how it ended, and after how many rounds.
fn repeat(parts: [&[Step]; 3], stepper: &mut impl Stepper) -> Result<(Exit, u32)> {
    let mut rounds = 0_u32;
    loop {
        stepper.poll()?;
        for (part, is_body) in parts.into_iter().zip([false, true, false]) {
            rounds = rounds.saturating_add(is_body.into());
            match block(part, stepper)? {
                Exit::Break => return Ok((Exit::End, rounds)),
                Exit::Return => return Ok((Exit::Return, rounds)),
                Exit::End | Exit::Continue => {}
            }
        }
    }
}

/// All steps at any depth, in text order.
fn flatten(steps: &[Step]) -> Vec<&Step> {
    let mut all = Vec::new();
    let mut pending: Vec<&Step> = steps.iter().rev().collect();
    while let Some(step) = pending.pop() {
        all.push(step);
        if let Step::If { accept: first, reject: second, .. } | Step::Loop { body: first, step: second, .. } = step {
            pending.extend(first.iter().chain(second).rev());
        }
    }
    all
}

/// The kernels that `steps` may launch.
pub(crate) fn launches(steps: &[Step]) -> impl Iterator<Item = KernelId> {
    flatten(steps).into_iter().filter_map(|step| if let Step::Launch(kernel) = step { Some(*kernel) } else { None })
}

/// The streams that `steps` may exchange.
pub(super) fn swaps(steps: &[Step]) -> impl Iterator<Item = [&StreamView; 2]> {
    flatten(steps).into_iter().filter_map(|step| if let Step::Swap(a, b) = step { Some([a, b]) } else { None })
}

/// Whether no execution can end without reaching `show`.
pub(super) fn always_shows(control: &[Step]) -> bool {
    let show = control.iter().position(|step| *step == Step::Show);
    show.is_some_and(|show| !flatten(&control[..show]).contains(&&Step::Return))
}
