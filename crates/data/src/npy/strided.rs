//! The numbers of a NumPy array, wherever they lie and whatever their type.

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_ir::{Base, Encoding, Format};
use npyz::{Endianness, TypeStr};

use super::dense;
use crate::DataFile;
use crate::number::{self, Number};
use crate::values::Values;

/// One axis of an array.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub(crate) length: usize,
    /// The bytes from one index to the next.
    pub(crate) stride: usize,
}

/// Numbers at regular distances, the first at the start of `bytes`.
pub(crate) struct Strided<'a> {
    pub(crate) bytes: &'a [u8],
    /// The slowest first, as in NumPy.
    pub(crate) axes: Vec<Axis>,
}

impl Strided<'_> {
    /// Converts the numbers, which are of type `ty`, to the target's value.
    ///
    /// It takes the fastest of three ways that applies: a copy if the bytes are the stored form already, a
    /// [block-wise conversion](dense) if they lie in C order and lose nothing, or else a walk number by number, which
    /// can say where one does not fit.
    pub(super) fn read(mut self, file: DataFile, ty: &TypeStr) -> Fallible<Datum> {
        let mut letter = ty.type_char().to_str();
        let mut size = ty.size_field() as usize;
        let is_complex = letter == "c" && (file.ty().components() == 2 || file.ty().axes().last() == Some(&2));
        if is_complex {
            (letter, size) = ("f", size / 2);
            self.axes.push(Axis { length: 2, stride: size });
        }
        let Some(convert) = converter(letter, size) else {
            let fault = file.fault(Code::BadData, format!("has the type `{ty}`, but {}", file.description()));
            let help =
                "cgis reads bools, integers, floats of up to 64 bits and, as `float2` or `double2`, complex numbers";
            return Err(fault.help(help).into());
        };
        let shape = self.shape(file)?;
        let count = self.axes.iter().map(|axis| axis.length).product();
        let elements = count / file.ty().components() as usize;
        file.check_count(elements as u64)?;
        if self.is_stored_form(file, ty) {
            return Ok(file.datum(shape, self.bytes[..count * size].to_vec()));
        }
        let is_big_endian = ty.endianness() == Endianness::Big;
        if !is_big_endian
            && self.is_dense(size)
            && let Some(encoding) = only_encoding(file)
            && let Some(stored) = dense::convert(&self.bytes[..count * size], letter, size, encoding)
        {
            return Ok(file.datum(shape, stored));
        }
        let white = if matches!(letter, "u" | "i") { white(file) } else { None };
        let (mut values, mut index, mut offset) = (Values::new(file, elements), vec![0; self.axes.len()], 0);
        for _ in 0..count {
            let (bytes, push) = (self.bytes[offset..offset + size].iter(), |bits, &byte| bits << 8 | u64::from(byte));
            let mut number = convert(if is_big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) });
            if let (Number::Whole(level), Some(white)) = (number, white) {
                number = Number::Double(level as f64 / white);
            }
            if !values.push(number, || Place::whole(file.path)) {
                let at = if index.is_empty() { String::new() } else { format!(" at {index:?}") };
                let problem =
                    format!("has {number} for `{}`{at}, {}", file.name(), number::does_not_fit(values.base()));
                return Err(file.fault(Code::BadData, problem).into());
            }
            for (axis, index) in self.axes.iter().zip(&mut index).rev() {
                *index += 1;
                offset += axis.stride;
                if *index < axis.length {
                    break;
                }
                *index = 0;
                offset -= axis.length * axis.stride;
            }
        }
        let mut datum = values.finish(shape);
        // That explains what was cut, too.
        if let Some(warning) = other_depth(file, letter, size) {
            datum.warnings = vec![warning];
        }
        Ok(datum)
    }

    /// Whether numbers of this size lie in C order, with nothing between them.
    fn is_dense(&self, size: usize) -> bool {
        let mut stride = size;
        self.axes.iter().rev().all(|axis| {
            let is_next = axis.stride == stride || axis.length == 1;
            stride *= axis.length;
            is_next
        })
    }

    /// Whether the bytes are the target's stored form as they lie. A `bool` may be any byte, and so is never that.
    fn is_stored_form(&self, file: DataFile, ty: &TypeStr) -> bool {
        let is_same = |it: Encoding| it.base != Base::Bool && super::type_name(it) == ty.to_string();
        self.is_dense(ty.size_field() as usize) && only_encoding(file).is_some_and(is_same)
    }

    /// The sizes that the axes give the target. The components of a struct lie along one axis.
    fn shape(&self, file: DataFile) -> Fallible<Vec<u32>> {
        let lengths: Option<Vec<u32>> =
            self.axes.iter().map(|axis| i32::try_from(axis.length).ok().map(i32::cast_unsigned)).collect();
        let too_long =
            || file.fault(Code::Limit, format!("is too long for `{}`: a size is at most {}", file.name(), i32::MAX));
        let lengths = lengths.ok_or_else(too_long)?;
        let (innermost, mut own) = (file.ty().without_arrays().0, file.ty().axes());
        if innermost.base().is_none() && innermost.components() > 1 {
            own.push(innermost.components());
        }
        let sizes = |lengths: &[u32]| {
            let (sizes, rest) = lengths.split_at_checked(file.dimensions())?;
            let fits = rest == own || innermost.components() == 1 && rest.strip_suffix(&[1]) == Some(&own);
            (fits && !sizes.contains(&0)).then(|| sizes.iter().rev().copied().collect())
        };
        // MATLAB has no vectors, only matrices of one row.
        let row = if file.dimensions() < 2 { lengths.strip_prefix(&[1]) } else { None };
        sizes(&lengths).or_else(|| sizes(row?)).ok_or_else(|| self.wrong_shape(file, &own))
    }

    /// The fault for axes that are not the target's sizes and then those of an element, `own`.
    pub(super) fn wrong_shape(&self, file: DataFile, own: &[u32]) -> Box<Diagnostic> {
        let found = tuple(self.axes.iter().map(|axis| axis.length.to_string()));
        let wanted = tuple(target_sizes(file).chain(own.iter().map(u32::to_string)));
        let problem = format!("has the shape {found}, but {} and needs {wanted}", file.description());
        file.fault(Code::SizeMismatch, problem).into()
    }
}

/// How all the target's components are stored, if they are alike.
fn only_encoding(file: DataFile) -> Option<Encoding> {
    let codec = file.codec();
    let (_, first) = codec.components()[0];
    codec.components().iter().all(|&(_, encoding)| encoding == first).then_some(first)
}

/// The integer that stands for 1, if the target stores fractions as integers.
fn white(file: DataFile) -> Option<f64> {
    match file.format()? {
        Format::Unorm8 => Some(u8::MAX.into()),
        Format::Unorm16 => Some(u16::MAX.into()),
        Format::Half | Format::Uint8 | Format::Uint16 | Format::Int8 | Format::Int16 => None,
    }
}

/// The warning for a picture of 8 bits that goes into `unorm16`, or one of 16 into `unorm8`.
fn other_depth(file: DataFile, letter: &str, size: usize) -> Option<Diagnostic> {
    let white = white(file)?;
    let format = file.format()?;
    if letter != "u" || size > 2 || size == format.bytes() as usize {
        return None;
    }
    let bits = size * 8;
    let warning = file.warning(format!("holds `uint{bits}`, but {}, where {white} stands for 1", file.description()));
    Some(warning.help(format!("declare it `unorm{bits}`, or give floats from 0 to 1")))
}

/// The names of the target's sizes, in NumPy's order.
fn target_sizes(file: DataFile) -> impl Iterator<Item = String> {
    cgis_driver::target::sizes(file.program, file.target)
        .iter()
        .rev()
        .map(|&size| file.program.sizes[size].name.to_string())
}

/// A shape as Python writes it.
fn tuple(parts: impl Iterator<Item = String>) -> String {
    let parts: Vec<_> = parts.collect();
    format!("({}{})", parts.join(", "), if parts.len() == 1 { "," } else { "" })
}

/// What turns the bits of a NumPy type into its number.
pub(super) fn converter(letter: &str, size: usize) -> Option<fn(u64) -> Number> {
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
