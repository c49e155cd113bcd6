//! Moving streams between the host and an idle device.
//!
//! Data goes in pieces through two staging buffers, which the device keeps from run to run. The host's cores copy one
//! piece while the device copies another.

use std::borrow::Cow;
use std::collections::VecDeque;

use rayon::prelude::*;
use wgpu::{BufferUsages as Usages, MapMode};

use super::Gpu;
use super::commands::{Commands, map, unreadable};
use super::memory::Windows;
use crate::Result;

/// The size of a piece, so that staging memory stays small and warm.
const PIECE_BYTES: u64 = 16 << 20;
/// What one core copies at a time. No more than this is uploaded without staging buffers.
const SLICE_BYTES: usize = 1 << 20;
/// The pieces under way at a time.
const STAGES: usize = 2;

/// A part of one window.
struct Piece<'a> {
    window: &'a wgpu::Buffer,
    start: u64,
    bytes: u64,
    /// Where it starts in the whole buffer.
    offset: usize,
}

impl Piece<'_> {
    /// Its size in whole words, which is all that a device copies. Its window is padded for that.
    fn padded_bytes(&self) -> u64 {
        self.bytes.next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT)
    }
}

/// The pieces of the first `total` bytes.
fn pieces(windows: &Windows, total: usize) -> Vec<Piece<'_>> {
    let (mut pieces, mut offset) = (Vec::new(), 0);
    for window in windows.all() {
        for start in (0..window.size()).step_by(PIECE_BYTES as usize) {
            let bytes = PIECE_BYTES.min(window.size() - start).min((total - offset) as u64);
            pieces.extend((bytes > 0).then_some(Piece { window, start, bytes, offset }));
            offset += bytes as usize;
        }
    }
    pieces
}

impl Gpu {
    /// A staging buffer of at least so many bytes, which is not mapped.
    fn stage(&self, bytes: u64, usage: Usages) -> Result<wgpu::Buffer> {
        let mut kept = self.staging.lock();
        kept.retain(|stage| stage.usage() != usage || stage.size() >= bytes);
        match kept.iter().position(|stage| stage.usage() == usage) {
            Some(index) => Ok(kept.remove(index)),
            None => self.buffer(bytes.next_power_of_two(), usage),
        }
    }

    /// Fills a buffer.
    pub(super) fn upload(&self, windows: &Windows, bytes: &[u8], commands: &mut Commands) -> Result<()> {
        let mut busy = VecDeque::new();
        for piece in pieces(windows, bytes.len()) {
            let source = &bytes[piece.offset..][..piece.bytes as usize];
            if source.len() <= SLICE_BYTES {
                let mut padded = Cow::from(source);
                if piece.bytes < piece.padded_bytes() {
                    padded.to_mut().resize(piece.padded_bytes() as usize, 0);
                }
                self.queue.write_buffer(piece.window, piece.start, &padded);
                commands.encoder();
                commands.submit()?;
                continue;
            }
            let oldest = if busy.len() == STAGES { busy.pop_front() } else { None };
            let fresh = || self.stage(PIECE_BYTES, Usages::MAP_WRITE | Usages::COPY_SRC).map(|stage| (stage, None));
            let (stage, index) = oldest.map_or_else(fresh, Ok)?;
            commands.wait(&index, &map(&stage, MapMode::Write, piece.padded_bytes()))?;
            let mut view = stage.get_mapped_range_mut(..piece.padded_bytes()).map_err(unreadable)?;
            let mut rest = view.slice(..);
            let slices = source.chunks(SLICE_BYTES).filter_map(|from| Some((rest.split_off(..from.len())?, from)));
            slices.collect::<Vec<_>>().into_par_iter().for_each(|(mut to, from)| to.copy_from_slice(from));
            drop(view);
            stage.unmap();
            let index = commands.submit_copy((&stage, 0), (piece.window, piece.start), piece.padded_bytes())?;
            busy.push_back((stage, index));
        }
        commands.encoder();
        commands.drain()?;
        self.staging.lock().extend(busy.into_iter().map(|(stage, _)| stage));
        Ok(())
    }

    /// Fills `bytes` from the start of a buffer.
    pub(super) fn download(&self, windows: &Windows, bytes: &mut [u8], commands: &mut Commands) -> Result<()> {
        let (mut waiting, mut busy) = (pieces(windows, bytes.len()).into_iter(), VecDeque::new());
        loop {
            for piece in waiting.by_ref().take(STAGES - busy.len()) {
                let stage = self.stage(piece.padded_bytes(), Usages::MAP_READ | Usages::COPY_DST)?;
                let index = commands.submit_copy((piece.window, piece.start), (&stage, 0), piece.padded_bytes())?;
                busy.push_back((map(&stage, MapMode::Read, piece.padded_bytes()), stage, index, piece));
            }
            let Some((mapped, stage, index, piece)) = busy.pop_front() else { return commands.drain() };
            commands.wait(&index, &mapped)?;
            let view = stage.get_mapped_range(..piece.padded_bytes()).map_err(unreadable)?;
            let source = &view[..piece.bytes as usize];
            let target = bytes[piece.offset..][..source.len()].par_chunks_mut(SLICE_BYTES);
            target.zip(source.par_chunks(SLICE_BYTES)).for_each(|(to, from)| to.copy_from_slice(from));
            drop(view);
            stage.unmap();
            self.staging.lock().push(stage);
        }
    }
}
