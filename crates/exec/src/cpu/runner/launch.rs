//! One launch of a map, a fold or a product.

use cgis_ir::KernelId;
use cgis_opt::analysis::Hazard;
use cgis_opt::{Output, Work};

use super::producers::producer_code;
use super::{Runner, copy, needs_counting};
use crate::cpu::code::Column;
use crate::cpu::fold::Fold;
use crate::cpu::kernel::Compiled;
use crate::cpu::map;
use crate::cpu::memory::Memory;
use crate::cpu::native::{self, Native};
use crate::cpu::shared::{Shared, Stopped};
use crate::cpu::tally::Observed;
use crate::cpu::tile::Order;
use crate::engine::Engine;
use crate::{Error, ErrorKind, Result};

impl Runner {
    /// Runs a kernel other than a sort, with the copies that it needs, and with the map that was deferred for it.
    pub(super) fn launch_code(&mut self, kernel: KernelId, extents: Vec<u32>) -> Result<()> {
        let plan = self.plan.clone();
        let effects = &plan.kernel(kernel).effects;
        for used in effects.buffers.iter().filter(|used| used.hazard() == Hazard::Copy) {
            let spare = &mut self.spares[used.buffer.index()];
            copy(bytemuck::cast_slice(&self.buffers[used.buffer.index()]), bytemuck::cast_slice_mut(spare));
        }
        let mut observed = self.start_observing(&extents);
        let product = self.checked_product(kernel);
        for (byte, bits) in self.run(kernel, &extents, &observed).map_err(|stopped| self.explain(kernel, stopped))? {
            self.write_scalars(byte, &bits.to_ne_bytes())?;
        }
        for used in effects.buffers.iter().filter(|used| used.hazard() == Hazard::Flip) {
            std::mem::swap(&mut self.buffers[used.buffer.index()], &mut self.spares[used.buffer.index()]);
        }
        self.log = std::mem::take(observed.log.get_mut());
        if self.counts && needs_counting(plan.kernel(kernel)) {
            *self.timings.kernels[kernel.index()].operations.get_or_insert(0) += *observed.operations.get_mut();
        }
        self.record(kernel, extents, observed, product);
        Ok(())
    }

    /// Runs a compiled kernel, and returns the components of scalars that it sets.
    fn run(&mut self, id: KernelId, extents: &[u32], observed: &Observed) -> Result<Vec<(usize, u32)>, Stopped> {
        let compiled = self.kernels[id.index()].as_mut().expect("a kernel is compiled before it runs");
        let kernel = self.plan.kernel(id);
        let order = Order::new(extents);
        if compiled.native.as_ref().is_some_and(|native| !native.can_run(order)) {
            *compiled = Compiled::new(&self.plan, kernel, None, self.counts && needs_counting(kernel));
        }
        let compiled = self.kernels[id.index()].as_ref().expect("it has not gone");
        let producer = self.deferred.take().map(|map| {
            (
                self.plan.kernel(map),
                producer_code(self.kernels[map.index()].as_ref()).expect("a map is deferred for its code"),
            )
        });
        let memory = Memory::new(&self.positions, &kernel.effects.buffers, &mut self.buffers, &mut self.spares);
        let shared = Shared::new(&self.plan.layout, memory, &self.scalars, &self.watch, observed);
        match &kernel.work {
            Work::Map(_) => {
                return match &compiled.native {
                    Some(Native::Map(code)) => native::map::run(kernel, compiled, code, &shared, order),
                    Some(Native::Fold(_)) | None => map::run(kernel, compiled, &shared, order),
                };
            }
            Work::Sort(_) => unreachable!("a sort runs no code"),
            Work::Product(product) => {
                let operands = [product.left, product.right, product.result];
                let sizes = [product.rows, product.terms, product.columns].map(|size| size as usize);
                let columns = operands.map(|slot| Column::first(&self.plan.layout, slot));
                shared.memory.multiply(columns, sizes, || self.watch.is_over());
                shared.poll()?;
            }
            Work::Fold(fold) => {
                let tree = Fold::new(kernel, compiled, producer, &shared, order);
                match (fold.outputs[0], fold.scan) {
                    (Output::Scalar(_), _) => return tree.total().map(|total| compiled.scalars(|at| total[at])),
                    (Output::Element(_), Some(direction)) => tree.scan(direction)?,
                    (Output::Element(_), None) => tree.blocks(Order::new(&fold.block).extents)?,
                }
            }
        }
        Ok(Vec::new())
    }

    /// The error for a kernel that was stopped, at its loop if it was in one.
    pub(super) fn explain(&self, kernel: KernelId, Stopped(within): Stopped) -> Error {
        let program = &self.plan.program;
        let error =
            self.watch.check(program).err().unwrap_or_else(|| Error::new(ErrorKind::Cancelled, "the run was stopped"));
        match within {
            Some(((function, stmt), iterations)) if error.kind == ErrorKind::Timeout => {
                Error::endless(&program.kernels[kernel].name, iterations, program.sources.statement(function, stmt))
            }
            _ => error,
        }
    }
}
