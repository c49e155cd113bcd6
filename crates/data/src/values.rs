//! Collects a file's numbers in the stored form of their target.

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_ir::{Base, Bits, Codec, Encoding, Format};

use crate::DataFile;
use crate::number::{Loss, Number};

/// The components of one target that have been read so far.
pub(super) struct Values<'a> {
    file: DataFile<'a>,
    codec: Codec,
    /// The number of the next component in its element.
    next: usize,
    bytes: Vec<u8>,
    /// For each kind of loss, the warning about the first number that has suffered it.
    losses: Vec<(Loss, Diagnostic)>,
}

impl<'a> Values<'a> {
    /// None yet, with room for so many elements.
    pub(super) fn new(file: DataFile<'a>, elements: usize) -> Self {
        let codec = file.codec();
        Self { file, bytes: Vec::with_capacity(elements * codec.bytes()), codec, next: 0, losses: Vec::new() }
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
        if let Some(loss) = number.loss(encoding, bits)
            && self.losses.iter().all(|(known, _)| *known != loss)
        {
            self.losses.push((loss, self.warning(loss, number, bits, place())));
        }
        let mut stored = [0; size_of::<Bits>()];
        encoding.write(bits, &mut stored);
        self.bytes.extend_from_slice(&stored[..encoding.bytes()]);
        self.next = if self.next + 1 == self.codec.components().len() { 0 } else { self.next + 1 };
        true
    }

    fn warning(&self, loss: Loss, number: Number, bits: Bits, place: Place) -> Diagnostic {
        let Encoding { base, format } = self.encoding();
        let stored = format.map_or(bits, |format| format.round(base, bits));
        let (becomes, help) = match loss {
            Loss::Digits => (
                (base.real(stored) as i128).to_string(),
                "a `long` keeps every digit; if rounding is meant, round first, as with `astype(np.float32)`",
            ),
            Loss::Underflow => (base.spell(stored), "a wider type keeps smaller numbers; if zero is meant, give 0"),
            Loss::Range => {
                (base.spell(stored), "scale the data, or declare a wider format; if this is meant, cut it first")
            }
        };
        let (source, name) = (self.file.source(), self.file.name());
        let ty = format.map_or(base.name(), Format::name);
        let message = format!("{source} has {number} for `{name}`, which becomes {becomes} as a `{ty}`");
        Diagnostic::warning(Code::BadData, place, message).help(help)
    }

    /// The target's value, with these sizes.
    pub(super) fn finish(self, shape: Vec<u32>) -> Datum {
        let warnings = self.losses.into_iter().map(|(_, warning)| warning).collect();
        Datum { warnings, ..self.file.datum(shape, self.bytes) }
    }
}
