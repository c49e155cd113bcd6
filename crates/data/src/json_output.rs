//! Writing data as JSON, a row to a line.

use std::io::{self, Write};

use cgis_driver::array::Array;
use cgis_driver::target;
use cgis_driver::value::AsJson;
use cgis_ir::{Program, Target, Type};

/// Writes one object with an entry for each target.
pub(super) fn write(out: &mut dyn Write, program: &Program, data: &[(Target, Array)]) -> io::Result<()> {
    out.write_all(b"{")?;
    for (index, (target, array)) in data.iter().enumerate() {
        out.write_all(if index == 0 { b"\n  " } else { b",\n  " })?;
        serde_json::to_writer(&mut *out, &target::name(program, target))?;
        out.write_all(b": ")?;
        nested(out, target::ty(program, target), &array.shape, &array.words, 1)?;
    }
    out.write_all(b"\n}\n")
}

/// Writes one value alone.
pub(super) fn write_one(out: &mut dyn Write, ty: &Type, array: &Array) -> io::Result<()> {
    nested(out, ty, &array.shape, &array.words, 0)?;
    out.write_all(b"\n")
}

/// Writes an element, a row, a plane or a block of planes.
fn nested(out: &mut dyn Write, ty: &Type, shape: &[u32], words: &[u32], depth: usize) -> io::Result<()> {
    let Some((&count, inner)) = shape.split_last() else {
        return Ok(serde_json::to_writer(out, &AsJson { ty, words })?);
    };
    let line = |depth: usize| if inner.is_empty() { String::new() } else { format!("\n{}", "  ".repeat(depth)) };
    let separator = if inner.is_empty() { ", ".to_owned() } else { format!(",{}", line(depth + 1)) };
    write!(out, "[{}", line(depth + 1))?;
    for (index, part) in words.chunks(words.len() / count as usize).enumerate() {
        if index > 0 {
            out.write_all(separator.as_bytes())?;
        }
        nested(out, ty, inner, part, depth + 1)?;
    }
    write!(out, "{}]", line(depth))
}
