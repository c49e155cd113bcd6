//! Which Rust types fit which data.

use std::any::type_name;

use bytemuck::Pod;
use cgis_driver::target;
use cgis_driver::wording::counted;
use cgis_ir::{Base, Codec, Encoding, Format, Program, Target, Type};

use crate::{Error, Result};

/// Rust's own numbers.
const NUMBERS: [&str; 14] =
    ["f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64", "u128", "usize"];

/// What is known of the type of a host's items.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    name: &'static str,
    bytes: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A number of this type, or as many as a vector can have.
    Vector(&'static str),
    /// A longer array of such numbers, or an array of arrays.
    Array(&'static str),
    /// Anything else, such as a struct, of which only the size can be checked.
    Opaque,
    /// Bytes that the host vouches for.
    Raw,
}

impl Item {
    /// Bytes, of any data.
    pub(crate) const RAW: Self = Self { name: "byte", bytes: 1, kind: Kind::Raw };

    /// What is known of `T`. Only its name can tell an array of any length; should that change its form, `T` is opaque.
    pub(crate) fn of<T: Pod>() -> Self {
        let name = type_name::<T>();
        let innermost = name.trim_start_matches('[').split(';').next().unwrap_or_default();
        let kind = match NUMBERS.into_iter().find(|&number| number == innermost) {
            None => Kind::Opaque,
            Some(number) if name == number || (1..=4).any(|width| name == format!("[{number}; {width}]")) => {
                Kind::Vector(number)
            }
            Some(number) => Kind::Array(number),
        };
        Self { name, bytes: size_of::<T>(), kind }
    }

    /// Fails unless such items can stand for the `elements` of `data`, and `count` of them do, if there is a count.
    /// Returns how many do.
    pub(crate) fn check(
        self,
        program: &Program,
        data: &Target,
        elements: usize,
        count: Option<usize>,
    ) -> Result<usize> {
        let (ty, codec) = (target::ty(program, data), target::codec(program, data));
        let (name, spelled) = (target::name(program, data), target::spelled_type(program, data));
        if !self.fits(ty, &codec) {
            let item = self.name;
            let wanted = wanted(ty, &codec);
            return Err(Error::usage(format!("`{name}` holds `{spelled}`, which `{item}` does not fit; use {wanted}")));
        }
        let needed = elements * codec.bytes() / self.bytes;
        let Some(count) = count.filter(|&count| count != needed) else { return Ok(needed) };
        let has = counted(elements, "element");
        let item = self.name;
        Err(Error::usage(format!("`{name}` has {has} of `{spelled}`, so it needs {needed} of `{item}`, not {count}")))
    }

    fn fits(self, ty: &Type, codec: &Codec) -> bool {
        let encodings = || codec.components().iter().map(|&(_, encoding)| encoding);
        let first = codec.components()[0].1;
        let is_whole = self.bytes == codec.bytes();
        // An item may also be one number, or what some of the last axes hold, such as a row of a matrix.
        let is_part = {
            let mut sizes = ty.axes().into_iter().rev().scan(first.bytes(), |bytes, length| {
                *bytes *= length as usize;
                Some(*bytes)
            });
            self.bytes == first.bytes() || ty.base().is_some() && sizes.any(|bytes| bytes == self.bytes)
        };
        let has_numbers = |number| encodings().all(|encoding| rust_name(encoding) == number) && (is_whole || is_part);
        match self.kind {
            Kind::Vector(number) => has_numbers(number),
            // It may also be a block of memory that holds a vector or a struct of 32-bit words.
            Kind::Array(number) => {
                has_numbers(number) || is_whole && ty.items().is_none() && encodings().all(|it| it.bytes() == 4)
            }
            // Rust has no type of its own for a half.
            Kind::Opaque if first.format == Some(Format::Half) => is_whole || is_part,
            Kind::Opaque => is_whole || ty.base().is_none() && self.bytes == ty.without_arrays().0.bytes() as usize,
            Kind::Raw => true,
        }
    }
}

/// The Rust types for values of `ty`, as a message names them.
fn wanted(ty: &Type, codec: &Codec) -> String {
    if ty.base().is_none() {
        let is_wide = ty.bases().into_iter().any(Base::is_64_bit);
        let repr = if is_wide { "C, packed(4)" } else { "C" };
        let bytes = ty.without_arrays().0.bytes();
        return format!("a `#[repr({repr})]` struct of {bytes} bytes with the same fields");
    }
    let number = rust_name(codec.components()[0].1);
    let whole = ty.axes().iter().rfold(number.to_owned(), |inner, length| format!("[{inner}; {length}]"));
    if whole == number { format!("`{number}`") } else { format!("`{whole}` or `{number}`") }
}

/// The Rust type of a stored component.
const fn rust_name(Encoding { base, format }: Encoding) -> &'static str {
    match (format, base) {
        (Some(Format::Unorm8 | Format::Uint8), _) => "u8",
        (Some(Format::Unorm16 | Format::Uint16 | Format::Half), _) => "u16",
        (Some(Format::Int8), _) => "i8",
        (Some(Format::Int16), _) => "i16",
        (None, Base::Float) => "f32",
        (None, Base::Double) => "f64",
        (None, Base::Int) => "i32",
        (None, Base::Long) => "i64",
        (None, Base::Uint | Base::Bool) => "u32",
        (None, Base::Ulong) => "u64",
    }
}
