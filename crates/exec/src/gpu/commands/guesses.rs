//! The commands that follow a guess, and the verdicts that come back.
//!
//! After a wrong guess the device must change nothing, but its own copies and clears cannot depend on a buffer. So
//! while a guess is open, shaders do that work.

use std::sync::Arc;

use cgis_opt::schedule::{Entry, PORTABLE_THREADS};
use cgis_wgsl::gate::{Halt, MAX_SET_WORDS, Transfer, WORDS_A_THREAD};
use rustc_hash::FxHashMap;

use super::{Commands, Timing};
use crate::Result;
use crate::engine::Verdicts;
use crate::gpu::gates;
use crate::gpu::shaders::{Module, Pipelines, bind, dispatch};

/// The words of the uniform block of [`Transfer::Set`] before the values.
const SET_HEADER_WORDS: usize = 4;
/// The most bind groups that are kept for transfers.
const MAX_BIND_GROUPS: usize = 256;

/// What the commands know of the host's guesses.
#[derive(Default)]
pub(super) struct Guesses {
    /// The number of the last one that the next commands depend on, or zero if all are settled.
    pub(super) latest: u32,
    /// The same once the launch that checks it is among the commands. Getting room for that launch may end a batch, which
    /// must not vouch for it.
    pub(super) checked: u32,
    pub(super) verdicts: Verdicts,
    shaders: FxHashMap<Transfer, Arc<Pipelines>>,
    bind_groups: FxHashMap<(Transfer, Vec<wgpu::Buffer>), wgpu::BindGroup>,
}

impl Commands {
    /// Whether a transfer would be done by a shader.
    pub(in crate::gpu) fn is_guessing(&self) -> bool {
        self.guesses.latest != 0
    }

    /// Notes that all launches from now on depend on the guess with this number.
    pub(in crate::gpu) fn follow_guess(&mut self, number: u32) {
        self.guesses.latest = number;
    }

    /// Those of the batches that have been retired.
    pub(in crate::gpu) fn verdicts(&self) -> Verdicts {
        self.guesses.verdicts
    }

    /// Ignores all guesses so far, and lets the device go on after the commands so far.
    pub(in crate::gpu) fn close_guesses(&mut self) {
        if self.guesses.verdicts != (Verdicts { right: self.guesses.latest, wrong: None }) {
            let halt = self.halt.clone();
            self.encoder().clear_buffer(&halt, 0, None);
        }
        self.in_flight.iter_mut().for_each(|batch| batch.guess = 0);
        self.guesses.latest = 0;
        self.guesses.checked = 0;
        self.guesses.verdicts = Verdicts::default();
    }

    /// Whether the shader of a transfer is ready.
    pub(in crate::gpu) fn has_shader(&self, transfer: Transfer) -> bool {
        self.guesses.shaders.contains_key(&transfer)
    }

    /// Compiles the shader of a transfer, which has to be done before such a transfer follows a guess.
    pub(in crate::gpu) fn compile_transfer(&mut self, transfer: Transfer) -> Result<()> {
        let writable = if transfer == Transfer::Copy { vec![true, false] } else { vec![true] };
        let module = Module { text: &transfer.shader(), entries: &[Entry::Main], writable, bounds_checks: true };
        let (pipelines, _) = gates::compile(&self.gpu, module, Halt::Read)?;
        self.guesses.shaders.insert(transfer, pipelines);
        Ok(())
    }

    /// Copies a whole buffer to one of the same size.
    pub(in crate::gpu) fn copy(&mut self, from: &wgpu::Buffer, to: &wgpu::Buffer) {
        self.note_transfer(to);
        if self.is_guessing() {
            self.fill(Transfer::Copy, vec![to.clone(), from.clone()]);
        } else {
            self.encoder().copy_buffer_to_buffer(from, 0, to, 0, from.size());
        }
    }

    /// Sets a whole buffer to zero.
    pub(in crate::gpu) fn clear(&mut self, buffer: &wgpu::Buffer) {
        self.note_transfer(buffer);
        if self.is_guessing() {
            self.fill(Transfer::Clear, vec![buffer.clone()]);
        } else {
            self.encoder().clear_buffer(buffer, 0, None);
        }
    }

    /// Sets the scalars from some byte on, unless the device has halted. An open span stays open.
    pub(super) fn set_scalars_by_shader(&mut self, start: usize, words: &[u32]) -> Result<()> {
        for (first, words) in (start / 4..).step_by(MAX_SET_WORDS).zip(words.chunks(MAX_SET_WORDS)) {
            let mut block = [0; SET_HEADER_WORDS + MAX_SET_WORDS];
            block[..2].copy_from_slice(&[first as u32, words.len() as u32]);
            block[SET_HEADER_WORDS..][..words.len()].copy_from_slice(words);
            self.reserve(self.block_bytes(block.len()))?;
            let offset = self.push_args(block.into_iter());
            let timing = if self.has_shared_pass() { Timing::Shared } else { Timing::None };
            self.dispatch_transfer(timing, Transfer::Set, vec![self.scalars.clone()], offset, 1);
        }
        Ok(())
    }

    /// Adds a transfer that fills the first of `buffers`.
    fn fill(&mut self, transfer: Transfer, buffers: Vec<wgpu::Buffer>) {
        let workgroups = (buffers[0].size() / 4).div_ceil(u64::from(WORDS_A_THREAD * PORTABLE_THREADS));
        self.dispatch_transfer(Timing::None, transfer, buffers, 0, workgroups as u32);
    }

    fn dispatch_transfer(
        &mut self,
        timing: Timing,
        transfer: Transfer,
        mut buffers: Vec<wgpu::Buffer>,
        args_offset: u32,
        workgroups: u32,
    ) {
        let pipelines = self.guesses.shaders.get(&transfer).expect("a transfer's shader is compiled first").clone();
        buffers.push(self.halt.clone());
        let key = (transfer, buffers);
        if !self.guesses.bind_groups.contains_key(&key) {
            if self.guesses.bind_groups.len() == MAX_BIND_GROUPS {
                self.guesses.bind_groups.clear();
            }
            let group = bind(&self.gpu, &pipelines, self, SET_HEADER_WORDS + MAX_SET_WORDS, &key.1);
            self.guesses.bind_groups.insert(key.clone(), group);
        }
        let gpu = self.gpu.clone();
        let group = self.guesses.bind_groups[&key].clone();
        let pass = self.pass(timing);
        dispatch(&gpu, pass, pipelines.get(Entry::Main), &group, args_offset, workgroups);
    }
}

#[cfg(test)]
mod tests {
    use cgis_ir::KernelId;
    use cgis_wgsl::status;

    use super::*;
    use crate::engine::Launcher;
    use crate::gpu::stopwatch::Origin;
    use crate::gpu::{Gpu, adapters};

    #[test]
    fn a_batch_vouches_only_for_the_guesses_that_it_checks() {
        let program = crate::gpu::tests::program("extern out int n; CODE CONTROL n = 1;");
        let plan = Arc::new(cgis_opt::Plan::new(program, &[]));
        let mut commands =
            Commands::new(Arc::new(Gpu::open(&adapters()[0]).unwrap()), plan, status::ITERATIONS).unwrap();
        commands.follow_guess(1);
        commands.encoder();
        commands.drain().unwrap();
        assert_eq!(commands.verdicts().right, 0);

        commands.pass(Timing::Whole);
        commands
            .end_launch(&[KernelId::new(0)], Origin { launcher: Launcher::Control, follows_control: false })
            .unwrap();
        commands.drain().unwrap();
        assert_eq!(commands.verdicts().right, 1);
    }
}
