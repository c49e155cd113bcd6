//! A writer that keeps its failure for later, for encoders that write more when they are dropped, and then print a
//! failure or lose it.

use std::io::{self, Seek, SeekFrom, Write};

/// Writes a new file, and after a failure only pretends to.
pub(super) struct Deferred<W> {
    out: io::Result<W>,
    position: u64,
    length: u64,
}

impl<W> Deferred<W> {
    pub(super) fn new(out: W) -> Self {
        Self { out: Ok(out), position: 0, length: 0 }
    }

    /// The first failure, if there was one.
    pub(super) fn finish(self) -> io::Result<()> {
        self.out.map(drop)
    }

    fn attempt(&mut self, work: impl FnOnce(&mut W) -> io::Result<()>) {
        if let Ok(Err(error)) = self.out.as_mut().map(work) {
            self.out = Err(error);
        }
    }
}

impl<W: Write> Write for Deferred<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes));
        self.position += bytes.len() as u64;
        self.length = self.length.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(W::flush);
        Ok(())
    }
}

impl<W: Seek> Seek for Deferred<W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.attempt(|out| out.seek(to).map(drop));
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.length.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}
