//! The buffers and scalars that one kernel touches, and where it reads what it overwrites.

use std::ops::Range;

use cgis_ir::{Binding, BufferId, FoldTarget, Launch, Layout, StreamView, Work};

use super::{ParamUse, Plan, Traits, count};

/// What a kernel touches.
#[derive(Debug, Default)]
pub(crate) struct Task {
    /// In the order of first use.
    pub(crate) buffers: Vec<BufferUse>,
    /// What the launched function does with each parameter.
    pub(crate) params: Vec<ParamUse>,
    /// Words of scalars whose values the launch is handed.
    pub(crate) passed: Vec<Range<usize>>,
    /// Words of scalars that it reads from the device's copy.
    pub(crate) loaded: Vec<Range<usize>>,
    /// Words of scalars that it sets.
    pub(crate) stored: Vec<Range<usize>>,
    /// Those of all its functions.
    pub(crate) traits: Traits,
    /// Whether it runs once, on scalars that the host has.
    pub(crate) stays_on_host: bool,
}

/// What a kernel does with one buffer. Each set has a bit for each word of a position.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BufferUse {
    pub(crate) buffer: BufferId,
    /// Read at the current position.
    pub(crate) read: u8,
    /// Read at any position.
    pub(crate) fetched: u8,
    /// Written at every position, each by the code that runs there.
    pub(crate) written: u8,
    /// Written at any position.
    pub(crate) scattered: u8,
    /// Whether a writeback combines with elements.
    pub(crate) combined: bool,
    /// All words of a position.
    all: u8,
}

/// How a kernel gets to see a buffer as it was before the launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hazard {
    /// No position reads a word that another writes.
    None,
    /// It writes every word, so it can read the old buffer and fill a second one.
    Flip,
    /// It reads a copy.
    Copy,
}

impl BufferUse {
    /// Whether running the kernel again after a broken launch needs the buffer's old contents.
    pub(crate) fn needs_backup(&self) -> bool {
        self.scattered != 0 || self.written & (self.read | self.fetched) != 0
    }

    /// The words whose old values the launch takes.
    pub(super) fn needed(&self) -> u8 {
        self.read | self.fetched | if self.combined { self.scattered } else { 0 }
    }

    /// Whether the launch changes the buffer.
    pub(crate) fn is_written(&self) -> bool {
        self.written | self.scattered != 0
    }

    /// Whether no old word is left after the launch.
    pub(crate) fn is_replaced(&self) -> bool {
        self.written == self.all
    }

    /// What it takes for all reads to see the old contents.
    pub(crate) fn hazard(&self) -> Hazard {
        if (self.fetched & (self.written | self.scattered)) | (self.read & self.scattered) == 0 {
            Hazard::None
        } else if self.is_replaced() {
            Hazard::Flip
        } else {
            Hazard::Copy
        }
    }
}

/// The runs of set flags in `mask`, counted from `start`.
fn runs(mask: &[bool], mut start: usize) -> impl Iterator<Item = Range<usize>> {
    mask.chunk_by(|a, b| a == b).filter_map(move |run| {
        start += run.len();
        run[0].then_some(start - run.len()..start)
    })
}

impl Task {
    pub(super) fn new(plan: &Plan, work: &Work) -> Self {
        let mut task = Self::default();
        match work {
            Work::Map(launch) => task.launch(plan, launch),
            Work::Fold { elements, combine, target } => {
                task.launch(plan, elements);
                task.traits = task.traits.and(plan.usages[combine.index()].traits);
                match target {
                    FoldTarget::Scalar(view) => task.stored.push(plan.scalar_words(view)),
                    FoldTarget::Blocks(view) | FoldTarget::Prefixes(view) => {
                        task.mark(plan, view, None, |used, words| used.written |= words);
                    }
                }
            }
            &Work::Product { left, right, result } => {
                task.mark(plan, &left.into(), None, |used, words| used.fetched |= words);
                task.mark(plan, &right.into(), None, |used, words| used.fetched |= words);
                task.mark(plan, &result.into(), None, |used, words| used.written |= words);
            }
        }
        task
    }

    /// The least that one launch must move.
    pub(crate) fn bytes(&self, layout: &Layout, sizes: &[u32]) -> u64 {
        let bytes = self.buffers.iter().map(|used| {
            let words = used.needed().count_ones() + (used.written | used.scattered).count_ones();
            count(&layout.buffers[used.buffer].shape, sizes).saturating_mul(u64::from(words) * 4)
        });
        bytes.fold(0, u64::saturating_add)
    }

    fn launch(&mut self, plan: &Plan, launch: &Launch) {
        let usage = &plan.usages[launch.function.index()];
        self.params.clone_from(&usage.params);
        self.traits = usage.traits;
        self.stays_on_host = launch.domain.is_empty() && !launch.bindings.iter().any(|bound| plan.needs_device(bound));
        for (binding, ParamUse { read, written, combined }) in launch.bindings.iter().zip(&usage.params) {
            match binding {
                Binding::Element(view) => {
                    self.mark(plan, view, Some(read), |used, words| used.read |= words);
                    self.mark(plan, view, Some(written), |used, words| used.written |= words);
                }
                Binding::Stream(view) => {
                    self.mark(plan, view, Some(read), |used, words| used.fetched |= words);
                    self.mark(plan, view, Some(written), |used, words| {
                        used.scattered |= words;
                        used.combined |= combined;
                    });
                }
                Binding::Scalar(view) => {
                    let start = plan.scalar_words(view).start;
                    let inputs = if plan.is_resident(view) { &mut self.loaded } else { &mut self.passed };
                    inputs.extend(runs(read, start));
                    self.stored.extend(runs(written, start));
                }
                Binding::Size(_) => {}
            }
        }
    }

    /// Calls `note` for each leaf of `view` that `mask` has, or for all, with the leaf's words in its buffer.
    fn mark(&mut self, plan: &Plan, view: &StreamView, mask: Option<&[bool]>, note: impl Fn(&mut BufferUse, u8)) {
        for (slot, leaf) in plan.layout.slots(view).iter().zip(plan.program.element_type(view).leaves()) {
            if mask.is_some_and(|mask| !mask[leaf.offset as usize]) {
                continue;
            }
            let buffer = slot.buffer;
            let index = self.buffers.iter().position(|used| used.buffer == buffer).unwrap_or_else(|| {
                let all = (1 << plan.layout.buffers[buffer].stride) - 1;
                let unused = BufferUse { buffer, read: 0, fetched: 0, written: 0, scattered: 0, combined: false, all };
                self.buffers.push(unused);
                self.buffers.len() - 1
            });
            note(&mut self.buffers[index], slot.offsets.iter().map(|offset| 1 << offset).sum());
        }
    }
}
