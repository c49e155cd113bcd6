//! NumPy's `.npy` files. `npyz` reads and writes their headers.

mod dense;
mod strided;

use std::io::{self, Write};
use std::path::Path;

use cgis_driver::Code;
use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::Fallible;
use cgis_driver::target;
use cgis_driver::wording::{counted, listed};
use cgis_ir::{Base, Encoding, Format, Program, Target, Type};
use npyz::{DType, Field, NpyHeader, WriteOptions, WriterBuilder};
use py_literal::Value;

pub(super) use self::strided::{Axis, Strided};
use super::{DataFile, MAX_DATA_BYTES, data_file};

/// How every file starts, before its version.
const MAGIC: &[u8] = b"\x93NUMPY";
/// The longest header.
const MAX_HEADER_BYTES: usize = 1 << 16;

/// The levels that a brace counts as.
const BRACE_LEVELS: u32 = 3;
/// How deep a header's brackets may nest, with the brace around them. The time to parse it doubles with each level.
const MAX_HEADER_DEPTH: u32 = BRACE_LEVELS + 11;
/// What is said of a header beyond either limit.
const TOO_MUCH: &str = "its header is too long or nests too deep";

/// Reads an array. A structured one gives each field by itself.
pub(super) fn read(file: DataFile, bytes: &[u8]) -> Fallible<Vec<Datum>> {
    let (text, bytes) = split(file.path, bytes)?;
    check_header(file, &text)?;
    // `npyz` takes every header for UTF-8, so it gets one of the version that is.
    let header = [MAGIC, &[3, 0], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let header = NpyHeader::from_reader(&header[..]).map_err(|error| file.damaged(".npy", error))?;
    let dtype = header.dtype();
    let size = item_bytes(file, &dtype)?;
    let promised = header.len().saturating_mul(size as u64);
    if promised != bytes.len() as u64 {
        let found = counted(bytes.len(), "byte");
        let cut = if promised > bytes.len() as u64 { "it is cut short" } else { "it goes on after the array" };
        return Err(file.damaged(".npy", format!("{cut}, with {found} of data where its header says {promised}")));
    }
    let axes = header.shape().iter().zip(header.strides());
    let axes = axes.map(|(&length, &stride)| Axis { length: length as usize, stride: stride as usize * size });
    read_values(file, &dtype, Strided { bytes, axes: axes.collect() })
}

/// The type that a Python literal describes.
pub(super) fn parse_type(file: DataFile, descr: &str) -> Fallible<DType> {
    let unknown = || file.fault(Code::BadData, format!("has the type `{descr}`, but {}", file.description()));
    check_header(file, descr)?;
    Ok(DType::parse(descr).map_err(|_| unknown())?)
}

/// The size of one item, unless it is a Python object.
pub(super) fn item_bytes(file: DataFile, dtype: &DType) -> Fallible<usize> {
    let bytes = if dtype.uses_pickled_array() { None } else { dtype.num_bytes() };
    bytes.ok_or_else(|| {
        let fault = file.fault(Code::BadData, "holds Python objects, not numbers");
        fault.help("make an array of numbers first, as with `np.asarray(a, dtype=np.float32)`").into()
    })
}

/// What values of type `dtype` give for the target.
pub(super) fn read_values(file: DataFile, dtype: &DType, values: Strided) -> Fallible<Vec<Datum>> {
    if values.bytes.is_empty() {
        let problem = format!("has no elements for `{}`, but a size is at least 1", file.name());
        return Err(file.fault(Code::SizeMismatch, problem).into());
    }
    let mut parts = Vec::new();
    collect(file, dtype, values, &mut parts)?;
    Ok(parts)
}

/// The text of a file's header, and the data after it. Before version 3, the text is in Latin-1.
pub(super) fn split<'a>(path: &Path, bytes: &'a [u8]) -> Fallible<(String, &'a [u8])> {
    let (version, length, rest) = match bytes.strip_prefix(MAGIC) {
        Some([1, 0, a, b, rest @ ..]) => (1, u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([version @ (2 | 3), 0, a, b, c, d, rest @ ..]) => (*version, u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Err(data_file::damaged(path, ".npy", "it does not start as one that `numpy.save` wrote")),
    };
    let cut = || data_file::damaged(path, ".npy", "it is cut short within its header");
    let (text, data) = rest.split_at_checked(length as usize).ok_or_else(cut)?;
    if text.len() > MAX_HEADER_BYTES {
        return Err(data_file::damaged(path, ".npy", TOO_MUCH));
    }
    let latin = || text.iter().copied().map(char::from).collect();
    Ok((if version < 3 { latin() } else { String::from_utf8_lossy(text).into() }, data))
}

/// Refuses a header that `npyz` would overflow on, or spend much time or memory on.
fn check_header(file: DataFile, text: &str) -> Fallible<()> {
    if nesting(text) > MAX_HEADER_DEPTH {
        return Err(file.damaged(".npy", TOO_MUCH));
    }
    // `npyz` says what is wrong with any other header.
    let Ok(Value::Dict(entries)) = text.trim_end().parse() else { return Ok(()) };
    let shapes = entries.iter().filter(|(key, _)| key.as_string().is_some_and(|key| key == "shape"));
    let lengths = shapes.filter_map(|(_, shape)| shape.as_tuple().or(shape.as_list())).flatten();
    let lengths = lengths.filter_map(Value::as_integer).map(|it| u64::try_from(it.magnitude()).unwrap_or(u64::MAX));
    let count = lengths.fold(1, |count: u64, length| count.saturating_mul(length.max(1)));
    if count > MAX_DATA_BYTES { Err(data_file::too_large(file.path)) } else { Ok(()) }
}

/// How deep the brackets of a Python literal nest, apart from those in strings. A brace counts as several levels, since
/// the parser tries it both as a dictionary and as a set.
fn nesting(text: &str) -> u32 {
    let mut depth: u32 = 0;
    let mut deepest = 0;
    let mut quote = None;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => _ = bytes.next(),
            (Some(opening), _) if byte == opening => quote = None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'(' | b'[') => depth += 1,
            (None, b')' | b']') => depth = depth.saturating_sub(1),
            (None, b'{') => depth += BRACE_LEVELS,
            (None, b'}') => depth = depth.saturating_sub(BRACE_LEVELS),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

/// Adds what the values of type `dtype` give for the target.
fn collect(file: DataFile, dtype: &DType, mut values: Strided, parts: &mut Vec<Datum>) -> Fallible<()> {
    let size = |dtype: &DType| dtype.num_bytes().unwrap_or_default();
    let fields = match dtype {
        DType::Plain(ty) => return values.read(file, ty).map(|datum| parts.push(datum)),
        DType::Array(length, inner) => {
            values.axes.push(Axis { length: *length as usize, stride: size(inner) });
            return collect(file, inner, values, parts);
        }
        DType::Record(_) if file.ty().items().is_some() && file.ty().base().is_none() => {
            return collect_structs(file, dtype, values).map(|datum| parts.push(datum));
        }
        DType::Record(fields) => fields,
    };
    // A struct takes its fields, and anything else the field of its own name.
    let name = file.name();
    let inside =
        |(index, field): (u32, &cgis_ir::Field)| (field.name.to_string(), target::inside(file.target, &[index]));
    let mut wanted: Vec<(String, Target)> = (0..).zip(file.ty().fields()).map(inside).collect();
    if wanted.is_empty() {
        wanted.push((name.rsplit('.').next().unwrap_or_default().into(), file.target.clone()));
    }
    let names: Vec<_> = fields.iter().map(|field| &field.name).filter(|name| !name.is_empty()).collect();
    let missing: Vec<_> = wanted.iter().map(|(name, _)| name).filter(|name| !names.contains(name)).collect();
    if !missing.is_empty() && names.len() + missing.len() != wanted.len() || names.is_empty() {
        let problem = format!("has the fields {}, but `{name}` needs {}", listed(&names), listed(&missing));
        return Err(file.fault(Code::BadData, problem).into());
    }
    let mut offset = 0;
    for field in fields {
        if let Some((_, target)) = wanted.iter().find(|(name, _)| *name == field.name) {
            let bytes = values.bytes.get(offset..).unwrap_or_default();
            collect(DataFile { target, ..file }, &field.dtype, Strided { bytes, axes: values.axes.clone() }, parts)?;
        }
        offset += size(&field.dtype);
    }
    Ok(())
}

/// The value of an array of structs, from records whose first axis after the stream's is that array.
fn collect_structs(file: DataFile, dtype: &DType, values: Strided) -> Fallible<Datum> {
    let mut axes = values.axes.clone();
    let lengths: Vec<_> = axes.iter().skip(file.dimensions()).map(|axis| axis.length as u32).collect();
    if lengths != file.ty().axes() {
        return Err(values.wrong_shape(file, &file.ty().axes()));
    }
    let Axis { length, stride } = axes.remove(file.dimensions());
    let mut parts = Vec::new();
    for index in 0..length {
        let target = &target::inside(file.target, &[index as u32]);
        let values = Strided { bytes: values.bytes.get(index * stride..).unwrap_or_default(), axes: axes.clone() };
        collect(DataFile { target, ..file }, dtype, values, &mut parts)?;
    }
    file.join(parts)
}

/// Writes an array, a structured one for a struct.
pub(super) fn write(out: &mut dyn Write, program: &Program, target: &Target, array: &Array) -> io::Result<()> {
    let (dtype, axes) = element_type(program, target);
    let shape: Vec<_> = array.shape.iter().rev().map(|&length| u64::from(length)).chain(axes).collect();
    WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(&mut *out).write_header_only()?;
    write_elements(out, program, target, &array.bytes)
}

/// Writes an array of one item, whose type has this name.
pub(super) fn write_plain(out: &mut dyn Write, type_name: &str, item: &[u8]) -> io::Result<()> {
    let dtype = DType::Plain(type_name.parse().map_err(io::Error::other)?);
    WriteOptions::new_header_only().dtype(dtype).shape(&[]).writer(&mut *out).write_header_only()?;
    out.write_all(item)
}

/// Writes elements as NumPy holds them, given their stored form.
pub(super) fn write_elements(out: &mut dyn Write, program: &Program, target: &Target, stored: &[u8]) -> io::Result<()> {
    if is_verbatim(program, target) {
        return out.write_all(stored);
    }
    // NumPy's `bool` is the first byte of ours.
    let codec = target::codec(program, target);
    for element in stored.chunks_exact(codec.bytes()) {
        for &(start, encoding) in codec.components() {
            let bytes = if encoding.base == Base::Bool { 1 } else { encoding.bytes() };
            out.write_all(&element[start..start + bytes])?;
        }
    }
    Ok(())
}

/// Whether NumPy holds the elements in their stored form, as it does all but `bool`s.
pub(super) fn is_verbatim(program: &Program, target: &Target) -> bool {
    !target::ty(program, target).bases().contains(&Base::Bool)
}

/// The type of the numbers or structs in an element, and their axes there.
pub(super) fn element_type(program: &Program, target: &Target) -> (DType, Vec<u64>) {
    let mut dtype = dtype(target::ty(program, target), target::format(program, target));
    let mut axes = Vec::new();
    while let DType::Array(length, inner) = dtype {
        axes.push(length);
        dtype = *inner;
    }
    (dtype, axes)
}

/// NumPy's type for one of ours.
fn dtype(ty: &Type, format: Option<Format>) -> DType {
    match ty {
        Type::Vector(vector) => {
            let name = type_name(Encoding { base: vector.base, format });
            let plain = DType::Plain(name.parse().expect("NumPy has a type for each stored form"));
            if vector.width == 1 { plain } else { DType::Array(vector.width.into(), Box::new(plain)) }
        }
        Type::Matrix(items) | Type::Array(items) => DType::Array(items.length.into(), dtype(&items.ty, format).into()),
        Type::Struct(definition) => {
            let fields = definition.fields.iter();
            DType::Record(fields.map(|it| Field { name: it.name.to_string(), dtype: dtype(&it.ty, format) }).collect())
        }
    }
}

/// NumPy's name for the stored form of a component.
const fn type_name(Encoding { base, format }: Encoding) -> &'static str {
    match (base, format) {
        (Base::Bool, _) => "|b1",
        (_, Some(Format::Unorm8 | Format::Uint8)) => "|u1",
        (_, Some(Format::Unorm16 | Format::Uint16)) => "<u2",
        (_, Some(Format::Half)) => "<f2",
        (_, Some(Format::Int8)) => "|i1",
        (_, Some(Format::Int16)) => "<i2",
        (Base::Float, None) => "<f4",
        (Base::Double, None) => "<f8",
        (Base::Int, None) => "<i4",
        (Base::Long, None) => "<i8",
        (Base::Uint, None) => "<u4",
        (Base::Ulong, None) => "<u8",
    }
}
