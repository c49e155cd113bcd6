//! The numbers of a NumPy array, wherever they lie and whatever their type.

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::Fallible;
use npyz::{Endianness, TypeStr};

use crate::Slot;
use crate::number::{self, Number};

/// One axis of an array.
#[derive(Clone, Copy)]
pub(super) struct Axis {
    pub(super) length: usize,
    /// The bytes from one index to the next.
    pub(super) stride: usize,
}

/// Numbers at regular distances, the first at the start of `bytes`.
pub(super) struct Strided<'a> {
    pub(super) bytes: &'a [u8],
    /// The slowest first, as in NumPy.
    pub(super) axes: Vec<Axis>,
}

impl Strided<'_> {
    /// Converts the numbers, which are of type `ty`, to the slot's value.
    pub(super) fn read(mut self, slot: Slot, ty: &TypeStr) -> Fallible<Datum> {
        let (mut letter, mut size) = (ty.type_char().to_str(), ty.size_field() as usize);
        let complex = letter == "c" && slot.ty().words() == 2;
        if complex {
            (letter, size) = ("f", size / 2);
            self.axes.push(Axis { length: 2, stride: size });
        }
        let Some(convert) = converter(letter, size) else {
            let fault = slot.fault(Code::BadData, format!("has the type `{ty}`, but {}", slot.description()));
            let help = "cgis reads bools, integers, floats of up to 64 bits and, as `float2`, complex numbers";
            return Err(fault.help(help).into());
        };
        let shape = self.shape(slot)?;
        let count = self.axes.iter().map(|axis| axis.length).product();
        let bases = slot.ty().bases();
        slot.check_count((count / bases.len()) as u64)?;
        let big = ty.endianness() == Endianness::Big;
        let (mut words, mut index, mut offset) = (Vec::with_capacity(count), vec![0; self.axes.len()], 0);
        for &base in bases.iter().cycle().take(count) {
            let (bytes, push) = (self.bytes[offset..offset + size].iter(), |bits, &byte| bits << 8 | u64::from(byte));
            let number = convert(if big { bytes.fold(0, push) } else { bytes.rfold(0, push) });
            words.push(number.word(base).ok_or_else(|| {
                let at = if index.is_empty() { String::new() } else { format!(" at {index:?}") };
                slot.fault(Code::BadData, format!("has {number} for `{}`{at}, {}", slot.name(), number::misfit(base)))
            })?);
            for (axis, index) in self.axes.iter().zip(&mut index).rev() {
                (*index, offset) = (*index + 1, offset + axis.stride);
                if *index < axis.length {
                    break;
                }
                (*index, offset) = (0, offset - axis.length * axis.stride);
            }
        }
        Ok(slot.datum(shape, words))
    }

    /// The sizes that the axes give the slot.
    fn shape(&self, slot: Slot) -> Fallible<Vec<u32>> {
        let lengths: Vec<_> = self.axes.iter().map(|axis| axis.length).collect();
        let (dimensions, width) = (slot.dimensions(), slot.ty().words() as usize);
        if let Some((sizes, rest)) = lengths.split_at_checked(dimensions)
            && (rest == [width] || rest.is_empty() && width == 1)
            && !sizes.contains(&0)
        {
            return Ok(sizes.iter().rev().map(|&size| size as u32).collect());
        }
        let sizes = target_sizes(slot).chain((width > 1).then(|| width.to_string()));
        let (found, wanted) = (tuple(lengths.iter().map(usize::to_string)), tuple(sizes));
        let problem = format!("has the shape {found}, but {} and needs {wanted}", slot.description());
        Err(slot.fault(Code::SizeMismatch, problem).into())
    }
}

/// The names of the slot's sizes, in NumPy's order.
fn target_sizes(slot: Slot) -> impl Iterator<Item = String> {
    cgis_driver::target::sizes(slot.program, slot.target)
        .iter()
        .rev()
        .map(|&size| slot.program.sizes[size].name.to_string())
}

/// A shape as Python writes it.
fn tuple(parts: impl Iterator<Item = String>) -> String {
    let parts: Vec<_> = parts.collect();
    format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
}

/// What turns the bits of a NumPy type into its number.
fn converter(letter: &str, size: usize) -> Option<fn(u64) -> Number> {
    Some(match (letter, size) {
        ("b", 1) => |bits| Number::Whole((bits != 0).into()),
        ("u", 1 | 2 | 4 | 8) => |bits| Number::Whole(bits.into()),
        ("i", 1) => |bits| Number::Whole((bits as i8).into()),
        ("i", 2) => |bits| Number::Whole((bits as i16).into()),
        ("i", 4) => |bits| Number::Whole((bits as i32).into()),
        ("i", 8) => |bits| Number::Whole(bits.cast_signed().into()),
        ("f", 2) => |bits| Number::Single(half::f16::from_bits(bits as u16).to_f32()),
        ("f", 4) => |bits| Number::Single(f32::from_bits(bits as u32)),
        ("f", 8) => |bits| Number::Double(f64::from_bits(bits)),
        _ => return None,
    })
}
