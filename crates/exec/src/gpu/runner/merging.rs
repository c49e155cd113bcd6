//! Holds launches back while they may still turn out to be a [`Merge`], and then sends them as one.
//!
//! Whatever else touches the device first [releases](Runner::release) them. A launch that runs by itself stores all that
//! it writes, so a pattern that is broken off costs only time.

use std::collections::VecDeque;

use cgis_ir::KernelId;
use cgis_opt::analysis::Effects;
use cgis_opt::{Action, Merge, Merges, Plan};

use super::{Launch, Runner};
use crate::engine::Launcher;
use crate::gpu::kernel::{Compiled, Inputs};
use crate::timings::ms_since;
use crate::{Error, ErrorKind, Result};

/// An action that the device has not been given yet.
struct Held {
    action: Action,
    /// All scalars, as a launch was given them.
    scalars: Vec<u8>,
}

/// What is known of one pattern's launch.
enum Merged {
    Untried,
    Declined,
    Ready(Box<Compiled>),
}

/// The patterns of a run, and the actions that are held back for them.
pub(super) struct Merging {
    merges: Merges,
    /// By pattern.
    merged: Vec<Merged>,
    held: VecDeque<Held>,
    /// A failure to release them, where the caller could not be told.
    postponed: Option<Error>,
}

impl Merging {
    pub(super) fn new(merges: Merges) -> Self {
        let merged = merges.list.iter().map(|_| Merged::Untried).collect();
        Self { merges, merged, held: VecDeque::new(), postponed: None }
    }

    /// The numbers of the patterns that agree with the held actions as far as both go, and whether those are complete.
    fn matches(&self) -> impl Iterator<Item = (usize, bool)> {
        self.merges.list.iter().enumerate().filter_map(|(number, merge)| {
            let agrees = merge.actions.iter().chain(&merge.sequel).zip(&self.held).all(|(&a, held)| a == held.action);
            let is_complete = merge.actions.len() + merge.sequel.len() <= self.held.len();
            (agrees && !matches!(self.merged[number], Merged::Declined)).then_some((number, is_complete))
        })
    }

    /// The scalars for a complete pattern's launch, if they give each kernel what it was to get from the host.
    fn common_scalars(&self, plan: &Plan, merge: &Merge) -> Option<&[u8]> {
        let launches = || {
            let held = self.held.iter().take(merge.actions.len());
            held.filter_map(|held| if let Action::Launch(it) = held.action { Some((it, &held.scalars)) } else { None })
        };
        let (_, last) = launches().next_back()?;
        let agrees = |(kernel, own): (KernelId, &Vec<u8>)| {
            let read = plan.kernel(kernel).effects.scalars_read.iter().map(|&slot| &plan.scalars.slots[slot]);
            read.filter(|slot| !slot.is_resident).all(|slot| own[slot.bytes.clone()] == last[slot.bytes.clone()])
        };
        launches().all(agrees).then_some(last)
    }

    /// Whether an action is to be held back. A swap waits behind any others, and a launch only if some pattern has it.
    pub(super) fn takes(&self, action: Action) -> bool {
        let waits = matches!(action, Action::Swap(..)) && !self.held.is_empty();
        waits || self.merges.list.iter().any(|merge| merge.actions.contains(&action))
    }

    pub(super) fn hold(&mut self, action: Action, scalars: &[u8]) {
        self.held.push_back(Held { action, scalars: scalars.to_vec() });
    }
}

impl Runner {
    /// Gives the device all that is held back.
    pub(super) fn release(&mut self) -> Result<()> {
        self.send_while(|merging| !merging.held.is_empty())
    }

    /// The same if there is a swap among it, or a kernel whose effects pass `test`.
    pub(super) fn release_if(&mut self, test: impl Fn(&Effects) -> bool) -> Result<()> {
        let is_affected = |held: &Held| match held.action {
            Action::Launch(kernel) => test(&self.plan.kernel(kernel).effects),
            Action::Swap(..) => true,
        };
        if self.merging.held.iter().any(is_affected) { self.release() } else { Ok(()) }
    }

    /// The same for a caller that cannot fail. The next that can does so in its place.
    pub(super) fn release_or_postpone(&mut self) {
        self.merging.postponed = self.release().err();
    }

    /// Gives the device what is held back, but for actions that may be the start of a pattern.
    pub(super) fn send_finished_patterns(&mut self) -> Result<()> {
        self.send_while(|merging| !merging.held.is_empty() && merging.matches().all(|(_, is_complete)| is_complete))
    }

    fn send_while(&mut self, goes_on: impl Fn(&Merging) -> bool) -> Result<()> {
        self.merging.postponed.take().map_or(Ok(()), Err)?;
        while goes_on(&self.merging) {
            self.send_first().inspect_err(|_| self.merging.held.clear())?;
        }
        Ok(())
    }

    /// Sends the longest complete pattern, or else the first action.
    fn send_first(&mut self) -> Result<()> {
        let complete: Vec<usize> = self.merging.matches().filter(|(_, it)| *it).map(|(number, _)| number).collect();
        for number in complete {
            let merge = &self.merging.merges.list[number];
            if let Some(scalars) = self.merging.common_scalars(&self.plan, merge).map(<[u8]>::to_vec)
                && self.compile_merged(number)?
            {
                return self.send_merged(number, &scalars);
            }
        }
        let Held { action, scalars } = self.merging.held.pop_front().expect("an action is held");
        match action {
            Action::Launch(kernel) => {
                self.launch_alone(Launch { kernel, extents: None, scalars: &scalars, launcher: Launcher::Control })
            }
            Action::Swap(a, b) => {
                self.undo_log.discard();
                self.memory.swap(a, b);
                Ok(())
            }
        }
    }

    /// Gets a pattern's launch ready, unless this device is better off without, or has no room for it.
    fn compile_merged(&mut self, number: usize) -> Result<bool> {
        if matches!(self.merging.merged[number], Merged::Untried) {
            let first = self.merging.merges.list[number].kernels().next().expect("a pattern has a launch");
            let start = self.begin_compiling(first)?;
            let merge = &self.merging.merges.list[number];
            let gate = self.gates.get(&first).copied();
            let compiled = merge.schedule(&self.plan, self.gpu.target(gate)).map(|schedule| {
                Compiled::new(&self.gpu, &self.plan, first, schedule, gate, &mut self.memory, &mut self.commands)
            });
            self.merging.merged[number] = match compiled {
                Some(Ok(compiled)) => Merged::Ready(Box::new(compiled)),
                Some(Err(Error { kind: ErrorKind::Limit, .. })) | None => Merged::Declined,
                Some(Err(error)) => return Err(error.at(self.plan.program.kernels[first].span)),
            };
            self.commands.stopwatch.timings.compile_ms += ms_since(start);
        }
        Ok(matches!(self.merging.merged[number], Merged::Ready(_)))
    }

    fn send_merged(&mut self, number: usize, scalars: &[u8]) -> Result<()> {
        let check =
            if let Merged::Ready(compiled) = &self.merging.merged[number] { compiled.halt.check() } else { None };
        let guess = self.pass_guess_to(check)?;
        let origin = self.next_origin(Launcher::Control);
        let Merging { merges, merged, held, .. } = &mut self.merging;
        let (merge, Merged::Ready(compiled)) = (&merges.list[number], &mut merged[number]) else {
            unreachable!("a pattern is compiled before it is sent")
        };
        let kernels: Vec<KernelId> = merge.kernels().collect();
        kernels.iter().for_each(|&kernel| self.used.note_merged(&self.plan, kernel, &compiled.schedule));
        self.undo_log.discard();
        let timing = self.commands.begin_launch(kernels[0], origin)?;
        let inputs = Inputs { extents: None, scalars, budget: 0, guess: guess.as_ref() };
        compiled.encode(&self.gpu, &self.plan, inputs, timing, &mut self.memory, &mut self.commands)?;
        for Held { action, .. } in held.drain(..merge.actions.len()) {
            if let Action::Swap(a, b) = action {
                self.memory.swap(a, b);
            }
        }
        self.commands.end_launch(&kernels, origin)
    }
}
