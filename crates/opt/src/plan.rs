//! A program's kernels, optimised for one run's sizes.

use std::sync::Arc;

use cgis_ir::{self as ir, Arena, KernelId, Layout, Program, SlotId, StreamView, shape};

use crate::analysis::{Effects, Traffic};
use crate::kernel::{self, Kernel};
use crate::probe::{Breakpoint, Probes};
use crate::ssa::{Function, Variable};
use crate::{Messages, ScalarLayout};

/// What the back ends need to run a program at given sizes.
pub struct Plan {
    pub program: Arc<Program>,
    /// A value for each of the program's sizes.
    pub sizes: Vec<u32>,
    pub layout: Layout,
    pub scalars: ScalarLayout,
    pub messages: Messages,
    /// One for each of the program's, in the same order.
    pub kernels: Vec<Kernel>,
}

fn depth(steps: &[ir::Step]) -> usize {
    steps.iter().flat_map(|step| step.kind.blocks()).map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}

impl Plan {
    /// Optimises and analyses all kernels of `program`. `sizes` satisfies its constraints, and
    /// both are [expanded](cgis_ir::expand).
    pub fn new(program: Arc<Program>, sizes: &[u32]) -> Self {
        Self::with_probes(program, sizes, |_| Probes::default())
    }

    /// The same, with the probes that `probes` gives for each kernel.
    pub fn with_probes(program: Arc<Program>, sizes: &[u32], probes: impl Fn(KernelId) -> Probes) -> Self {
        let mut plan = Self::without_kernels(program, sizes);
        plan.kernels = plan.program.kernels.ids().map(|id| Kernel::new(&plan, id, probes(id))).collect();
        plan
    }

    /// All that it takes to optimise a kernel.
    pub(crate) fn without_kernels(program: Arc<Program>, sizes: &[u32]) -> Self {
        let layout = Layout::new(&program.streams);
        let scalars = ScalarLayout::new(&program);
        let messages = Messages::new(&program);
        Self { program, sizes: sizes.to_vec(), layout, scalars, messages, kernels: Vec::new() }
    }

    /// How deep its steps or the blocks of a kernel nest, which decides how much stack a walk through them takes.
    pub fn depth(&self) -> usize {
        let bodies = self.program.expansions.values().iter().map(|expansion| &expansion.body);
        let steps = bodies.chain([&self.program.control]).map(|steps| depth(steps));
        let functions = self.kernels.iter().flat_map(|kernel| kernel.work.functions());
        steps.chain(functions.map(|function| function.depth(&function.body))).max().unwrap_or(0)
    }

    /// One of the kernels.
    pub fn kernel(&self, id: KernelId) -> &Kernel {
        &self.kernels[id.index()]
    }

    /// The memory traffic of one launch of a kernel, with its neighbours if it has any.
    pub fn traffic(&self, id: KernelId) -> Traffic {
        match self.program.neighbours_of(id) {
            Some(neighbours) => Traffic::of(self, &Effects::of_neighbours(self, neighbours)),
            None => Traffic::of(self, &self.kernel(id).effects),
        }
    }

    /// The arithmetic operations of the same, if the code fixes them.
    pub fn operations(&self, id: KernelId) -> Option<f64> {
        match self.program.neighbours_of(id) {
            Some(neighbours) => neighbours.kernels.iter().map(|&part| self.kernel(part).operations(self)).sum(),
            None => self.kernel(id).operations(self),
        }
    }

    /// A function that only tells whether a position of `kernel` reaches a breakpoint, unless none can. `functions`
    /// starts with those of the program, and may have the breakpoints' conditions after them.
    pub fn search(
        &self,
        kernel: KernelId,
        breakpoints: &[Breakpoint],
        functions: &Arena<ir::Function>,
    ) -> Option<Function> {
        kernel::search(self, self.program.kernels[kernel].work.launch()?, breakpoints, functions)
    }

    /// The extents of a stream.
    pub(crate) fn stream_extents(&self, view: &StreamView) -> Vec<u32> {
        shape::extents(&self.program.streams[view.global].shape, &self.sizes)
    }

    /// The extents of the stream that a leaf belongs to.
    pub fn extents(&self, slot: SlotId) -> Vec<u32> {
        self.stream_extents(&self.layout[slot].stream.into())
    }

    /// A leaf's path as the source spells it.
    pub fn slot_name(&self, slot: SlotId) -> String {
        let slot = &self.layout[slot];
        self.program.stream_name(&StreamView { global: slot.stream, fields: slot.path.clone() })
    }

    /// A component of a variable as the source spells it, as in `body.velocity.x`.
    pub fn variable_name(&self, variable: Variable) -> String {
        let (leaf, component) = self.leaf_name(variable);
        match component {
            Some(component) => format!("{leaf}.{}", ['x', 'y', 'z', 'w'][component]),
            None => leaf,
        }
    }

    /// The path of the vector that a component of a variable lies in, and its place there if there are several.
    pub fn leaf_name(&self, Variable { function, id, component }: Variable) -> (String, Option<usize>) {
        let ir::Variable { name, ty } = &self.program.functions[function].variables[id];
        let (path, within) = ty.leaf_of(component);
        (ty.path_name(name, &path), (ty.at(&path).components() > 1).then_some(within as usize))
    }
}
