//! Writing data as JSON, a row to a line.

use std::io::{self, Write};

use cgis_driver::array::Array;
use cgis_driver::target;
use cgis_driver::value::AsJson;
use cgis_ir::{Codec, Program, Target, Type};

/// Writes one object with an entry for each target.
pub(super) fn write(out: &mut dyn Write, program: &Program, data: &[(Target, Array)]) -> io::Result<()> {
    out.write_all(b"{")?;
    for (index, (target, array)) in data.iter().enumerate() {
        out.write_all(if index == 0 { b"\n  " } else { b",\n  " })?;
        serde_json::to_writer(&mut *out, &target::name(program, target))?;
        out.write_all(b": ")?;
        Elements::of(program, target).write(out, &array.shape, &array.bytes, 1)?;
    }
    out.write_all(b"\n}\n")
}

/// Writes one value alone.
pub(super) fn write_one(out: &mut dyn Write, program: &Program, target: &Target, array: &Array) -> io::Result<()> {
    Elements::of(program, target).write(out, &array.shape, &array.bytes, 0)?;
    out.write_all(b"\n")
}

/// What the elements of one target are like.
struct Elements<'a> {
    ty: &'a Type,
    codec: Codec,
}

impl<'a> Elements<'a> {
    fn of(program: &'a Program, target: &Target) -> Self {
        Self { ty: target::ty(program, target), codec: target::codec(program, target) }
    }

    /// Writes an element, a row, a plane or a block of planes.
    fn write(&self, out: &mut dyn Write, shape: &[u32], bytes: &[u8], depth: usize) -> io::Result<()> {
        let Some((&count, inner)) = shape.split_last() else {
            return Ok(serde_json::to_writer(out, &AsJson { ty: self.ty, components: &self.codec.decode(bytes) })?);
        };
        let line = |depth: usize| if inner.is_empty() { String::new() } else { format!("\n{}", "  ".repeat(depth)) };
        let separator = if inner.is_empty() { ", ".to_owned() } else { format!(",{}", line(depth + 1)) };
        write!(out, "[{}", line(depth + 1))?;
        for (index, part) in bytes.chunks(bytes.len() / count as usize).enumerate() {
            if index > 0 {
                out.write_all(separator.as_bytes())?;
            }
            self.write(out, inner, part, depth + 1)?;
        }
        write!(out, "{}]", line(depth))
    }
}
