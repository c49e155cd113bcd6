//! Scalars, which live on whichever side wrote them last.

use std::ops::Range;

use cgis_ir::{Binding, Evaluator, KernelId, Work};

use crate::Result;
use crate::engine::Engine;
use crate::plan::{Plan, Task};

/// The statements that the host spends on a kernel before it leaves it to the device.
const HOST_FUEL: u64 = 100_000;

/// Which side has a word's current value.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Both,
    Host,
    Device,
}

/// The words of all scalars, one after the other.
pub(super) struct Scalars {
    /// The host's copy.
    pub(super) words: Vec<u32>,
    homes: Vec<Home>,
}

impl Scalars {
    /// All zero, on both sides.
    pub(super) fn new(plan: &Plan) -> Self {
        Self { words: vec![0; plan.scalar_len], homes: vec![Home::Both; plan.scalar_len] }
    }

    /// Sets some words on the host.
    pub(super) fn set(&mut self, range: Range<usize>, words: &[u32]) {
        self.words[range.clone()].copy_from_slice(words);
        self.homes[range].fill(Home::Host);
    }

    /// Brings the host's copy of some words up to date. If that takes a wait, all others come along.
    pub(super) fn fetch(&mut self, range: Range<usize>, engine: &mut dyn Engine) -> Result<()> {
        if self.homes[range].contains(&Home::Device) {
            for ((word, home), new) in self.words.iter_mut().zip(&mut self.homes).zip(engine.read_scalars()?) {
                if *home == Home::Device {
                    (*word, *home) = (new, Home::Both);
                }
            }
        }
        Ok(())
    }

    /// Puts the scalars that a task reads where it expects them, and notes that the device has those that it writes.
    pub(super) fn before_launch(&mut self, task: &Task, engine: &mut dyn Engine) -> Result<()> {
        for range in &task.passed {
            self.fetch(range.clone(), engine)?;
        }
        for range in &task.loaded {
            let mut start = range.start;
            for run in self.homes[range.clone()].chunk_by_mut(|a, b| a == b) {
                if run[0] == Home::Host {
                    engine.write_scalars(start, &self.words[start..start + run.len()])?;
                    run.fill(Home::Both);
                }
                start += run.len();
            }
        }
        task.stored.iter().for_each(|range| self.homes[range.clone()].fill(Home::Device));
        Ok(())
    }

    /// Runs a kernel on the host if it runs once, is short, and has all its inputs there. Returns whether it did.
    pub(super) fn evaluate(&mut self, plan: &Plan, kernel: KernelId, sizes: &[u32]) -> bool {
        let task = plan.task(kernel);
        let Work::Map(launch) = &plan.program.kernels[kernel].work else { return false };
        let on_device = |range: &Range<usize>| self.homes[range.clone()].contains(&Home::Device);
        if !launch.domain.is_empty() || task.passed.iter().chain(&task.loaded).any(on_device) {
            return false;
        }
        let args = launch.bindings.iter().map(|binding| match binding {
            Binding::Scalar(view) => Some(self.words[plan.scalar_words(view)].to_vec()),
            Binding::Size(size) => Some(vec![sizes[size.index()]]),
            Binding::Element(_) | Binding::Stream(_) => None,
        });
        let Some(args) = args.collect::<Option<Vec<_>>>() else { return false };
        let Ok(results) = Evaluator::new(&plan.program.functions, HOST_FUEL).call(launch.function, &args) else {
            return false;
        };
        for ((binding, usage), result) in launch.bindings.iter().zip(&task.params).zip(results) {
            if let Binding::Scalar(view) = binding {
                for ((index, word), _) in plan.scalar_words(view).zip(result).zip(&usage.written).filter(|(_, w)| **w) {
                    self.set(index..index + 1, &[word]);
                }
            }
        }
        true
    }
}
