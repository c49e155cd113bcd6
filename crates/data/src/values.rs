//! Collects a file's numbers in the stored form of their target.

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_ir::{Base, Bits, Codec, Encoding};

use crate::Slot;
use crate::number::Number;

/// The components of one slot that have been read so far.
pub(super) struct Values<'a> {
    slot: Slot<'a>,
    codec: Codec,
    /// The number of the next component in its element.
    next: usize,
    bytes: Vec<u8>,
    /// The warning about the first whole number that has lost digits.
    doubt: Option<Box<Diagnostic>>,
}

impl<'a> Values<'a> {
    /// None yet, with room for so many elements.
    pub(super) fn new(slot: Slot<'a>, elements: usize) -> Self {
        let codec = slot.codec();
        Self { slot, bytes: Vec::with_capacity(elements * codec.bytes()), codec, next: 0, doubt: None }
    }

    /// The type of the next component.
    pub(super) fn base(&self) -> Base {
        self.encoding().base
    }

    fn encoding(&self) -> Encoding {
        self.codec.components()[self.next].1
    }

    /// Adds the number at `place` as the next component. Returns whether it fits.
    #[must_use]
    pub(super) fn push(&mut self, number: Number, place: impl FnOnce() -> Place) -> bool {
        let encoding = self.encoding();
        let Some(bits) = number.bits(encoding) else { return false };
        if self.doubt.is_none()
            && let Some(rounded) = number.rounded_whole(encoding)
        {
            let (path, name, base) = (self.slot.path.display(), self.slot.name(), encoding.base.name());
            let message = format!("`{path}` has {number} for `{name}`, which becomes {rounded} as a `{base}`");
            let help = "a `long` keeps every digit; if rounding is meant, save the numbers as floats";
            self.doubt = Some(Diagnostic::warning(Code::BadData, place(), message).help(help).into());
        }
        let mut stored = [0; size_of::<Bits>()];
        encoding.write(bits, &mut stored);
        self.bytes.extend_from_slice(&stored[..encoding.bytes()]);
        self.next = if self.next + 1 == self.codec.components().len() { 0 } else { self.next + 1 };
        true
    }

    /// The slot's value, with these sizes.
    pub(super) fn finish(self, shape: Vec<u32>) -> Datum {
        Datum { doubt: self.doubt, ..self.slot.datum(shape, self.bytes) }
    }
}
