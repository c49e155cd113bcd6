//! Streams with a format: how a component is widened and rounded, and where it lies among the words of its buffer.
//!
//! WGSL's own packing functions leave overflow, NaN, subnormals and the last bit to the driver, so these work on bits.

use cgis_ir::{Base, Format, SlotId, Vector};
use cgis_opt::schedule::WORD_BYTES;

use crate::arrays::Place;
use crate::module::{Module, emit};
use crate::names::{self, compose, plus};

/// The bits of a stored form at the start of a word.
fn mask(format: Format) -> u32 {
    (1 << (8 * format.bytes())) - 1
}

/// The stored form that starts at this byte of the named `word`.
pub(crate) fn extract(word: &str, byte: u32, format: Format) -> String {
    let shifted = if byte == 0 { word.to_owned() } else { format!("({word} >> {}u)", 8 * byte) };
    format!("{shifted} & {:#x}u", mask(format))
}

/// A stored form that is moved up to this byte of a word.
fn shifted(stored: &str, byte: u32) -> String {
    if byte == 0 { stored.to_owned() } else { format!("({stored} << {}u)", 8 * byte) }
}

/// The word with these stored forms, the lowest first.
pub(crate) fn pack(stored: &[String], format: Format) -> String {
    let terms = (0..).zip(stored).map(|(number, stored)| shifted(stored, number * format.bytes()));
    terms.collect::<Vec<_>>().join(" | ")
}

/// The size of the *pieces* of an entry: the largest equal parts of which none ever lies in two words.
pub(crate) fn piece_bytes(entry_bytes: u32) -> u32 {
    WORD_BYTES.min(1 << entry_bytes.trailing_zeros())
}

impl Module<'_> {
    /// The component of type `base` for a stored form, as [`Format::widen`] defines it.
    pub(crate) fn widen(&mut self, format: Format, base: Base, stored: &str) -> String {
        let signature = format!("(stored: u32) -> {}", names::scalar(base));
        let function = self.routine(&format!("{} from {}", base.name(), format.name()), &signature, |m| match format {
            // For every byte, this product rounds as the quotient by 255 does. `saturate` keeps a driver from fusing it
            // with what follows, which would leave 1 - 1 just beside zero.
            Format::Unorm8 => emit!(m, "return saturate(f32(stored * 3u) * {:?}f);", 1.0_f32 / 765.0),
            // The quotient by 65535 is the stored bits over and over, and three times are enough to round it.
            Format::Unorm16 => {
                emit!(m, "return saturate((f32(stored << 16u) + f32(stored) * 0x1.0001p0f) * 0x1p-32f);");
            }
            Format::Half => m.widen_half(),
            Format::Uint8 | Format::Uint16 => emit!(m, "return {}(stored);", names::scalar(base)),
            Format::Int8 | Format::Int16 => {
                emit!(m, "return bitcast<i32>(stored << {0}u) >> {0}u;", u32::BITS - 8 * format.bytes());
            }
        });
        format!("{function}({stored})")
    }

    fn widen_half(&mut self) {
        emit!(self, "let size = stored & 0x7fffu;");
        emit!(self, "let normal = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);");
        emit!(self, "let subnormal = bitcast<u32>(f32(size) * 0x1p-24f);");
        emit!(self, "return bitcast<f32>(select(subnormal, normal, size >= 0x400u) | ((stored ^ size) << 16u));");
    }

    /// The stored form of a component of type `base`, as [`Format::narrow`] defines it.
    pub(crate) fn narrow(&mut self, format: Format, base: Base, value: &str) -> String {
        let signature = format!("(value: {}) -> u32", names::scalar(base));
        let most = mask(format);
        let function = self.routine(&format!("{} to {}", base.name(), format.name()), &signature, |m| match format {
            Format::Unorm8 | Format::Unorm16 => m.narrow_unorm(most),
            Format::Half => m.narrow_half(),
            Format::Uint8 | Format::Uint16 if base == Base::Int => emit!(m, "return u32(clamp(value, 0, {most}));"),
            Format::Uint8 | Format::Uint16 => emit!(m, "return min(u32(value), {most}u);"),
            Format::Int8 | Format::Int16 => {
                emit!(m, "return bitcast<u32>(clamp(value, -{}, {})) & {most:#x}u;", most / 2 + 1, most / 2);
            }
        });
        format!("{function}({value})")
    }

    fn narrow_unorm(&mut self, most: u32) {
        if self.dialect.extremes_skip_nan {
            emit!(self, "let cut = min(max(value, 0.0f), 1.0f);");
        } else {
            // As bits, the negative numbers and NaN lie above infinity.
            emit!(self, "let bits = bitcast<u32>(value);");
            emit!(self, "let cut = bitcast<f32>(select(min(bits, 0x3f800000u), 0u, bits > 0x7f800000u));");
        }
        // The sum is rounded to a whole number, which stands in its low bits. A conversion would be far slower.
        emit!(self, "return bitcast<u32>(cut * {most}.0f + 0x1p23f) & {most:#x}u;");
    }

    fn narrow_half(&mut self) {
        emit!(self, "let bits = bitcast<u32>(value);\nlet size = bits & 0x7fffffffu;");
        emit!(self, "let rounded = (size - 0x38000000u + 0xfffu + ((size >> 13u) & 1u)) >> 13u;");
        emit!(self, "let normal = select(min(rounded, 0x7c00u), 0x7e00u, size > 0x7f800000u);");
        // The last bit of 0.5 weighs as much as that of a subnormal `half`, so the sum rounds as that does.
        emit!(self, "let subnormal = bitcast<u32>(bitcast<f32>(size) + 0.5f) - 0x3f000000u;");
        emit!(self, "return select(subnormal, normal, size >= 0x38800000u) | ((bits ^ size) >> 16u);");
    }

    /// The word with a piece of an entry, and the bit at which the piece starts there unless it is the whole word.
    fn locate_piece(&mut self, place: &Place, piece: u32) -> (String, Option<String>) {
        let bytes = piece_bytes(place.storage.entry_bytes);
        if bytes == WORD_BYTES {
            return (place.cell_at(piece * bytes), None);
        }
        let number = match place.storage.entry_bytes / bytes {
            1 => self.hold(&format!("u32({})", place.index)),
            pieces => self.hold(&plus(&format!("u32({}) * {pieces}", place.index), piece)),
        };
        let per_word = WORD_BYTES / bytes;
        let word = place.cell(&format!("({number} >> {}u)", per_word.ilog2()), 0);
        (word, Some(format!("(({number} & {}u) * {}u)", per_word - 1, 8 * bytes)))
    }

    /// The vector of type `ty` that an entry stands for.
    pub(crate) fn load_narrow(&mut self, place: &Place, ty: Vector, format: Format) -> String {
        let bytes = piece_bytes(place.storage.entry_bytes);
        let mut components = Vec::new();
        for piece in 0..place.storage.entry_bytes / bytes {
            let (word, shift) = self.locate_piece(place, piece);
            let word = place.storage.read(&word);
            let bits = self.hold(&shift.map_or(word.clone(), |shift| format!("{word} >> {shift}")));
            for byte in (0..bytes).step_by(format.bytes() as usize) {
                components.push(self.widen(format, ty.base, &extract(&bits, byte, format)));
            }
        }
        compose(ty, &components)
    }

    /// Rounds some components into an entry, each at its byte, and leaves all else in the same words alone.
    pub(crate) fn store_narrow(&mut self, place: &Place, slot: SlotId, format: Format, parts: &[(u32, String)]) {
        let base = self.plan.layout[slot].ty.base;
        let bytes = piece_bytes(place.storage.entry_bytes);
        for in_piece in parts.chunk_by(|(a, _), (b, _)| a / bytes == b / bytes) {
            let mut terms = Vec::new();
            let mut written = 0;
            for (byte, component) in in_piece {
                terms.push(shifted(&self.narrow(format, base, component), byte % bytes));
                written |= mask(format) << (8 * (byte % bytes));
            }
            let (word, shift) = self.locate_piece(place, in_piece[0].0 / bytes);
            if written == u32::MAX {
                emit!(self, "{}", place.storage.write(&word, &terms.join(" | ")));
                continue;
            }
            let shift = shift.map_or(String::new(), |shift| format!(" << {shift}"));
            let mask = self.hold(&format!("{written:#x}u{shift}"));
            let bits = self.hold(&format!("({}){shift}", terms.join(" | ")));
            if self.use_of(slot).scattered {
                self.replace_contested_bits(&word, &mask, &bits);
            } else {
                self.replace_own_bits(&word, &mask, &bits);
            }
        }
    }
}
