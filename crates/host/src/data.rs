//! Which data a host may touch, and which Rust types fit it.

use std::any::{TypeId, type_name};

use bytemuck::Pod;
use cgis_driver::target;
use cgis_driver::wording::counted;
use cgis_ir::{Access, Base, Flow, Program, Target, Type};

use crate::{Error, Result};

/// What a host wants with some data.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Set,
    Get,
    /// To measure it, share it or borrow it, which any flow allows.
    Refer,
}

/// The `extern` data, or the field of it, that `name` stands for, if its flow allows `purpose`.
pub(crate) fn find(program: &Program, name: &str, purpose: Purpose) -> Result<Target> {
    let externs = target::globals(program, |access| matches!(access, Access::Extern(_)));
    let Some(data) = target::find(program, &externs, name) else {
        let help = target::alternatives(program, &externs, name).unwrap_or_else(|| "it has none".into());
        return Err(Error::usage(format!("`{}` has no `extern` data `{name}`; {help}", program.name)));
    };
    let (flow, verb) = match (target::access(program, &data).flow(), purpose) {
        (Flow::Out, Purpose::Set) => ("out", "set"),
        (Flow::In, Purpose::Get) => ("in", "read"),
        _ => return Ok(data),
    };
    Err(Error::usage(format!("`{name}` is `extern {flow}`, so a host cannot {verb} it; declare it `inout`")))
}

/// What is known of the type of a host's items.
#[derive(Clone, Copy)]
pub(crate) struct Item {
    name: &'static str,
    bytes: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A number of 32 bits, or a short array of them.
    Numbers(Base),
    /// Numbers of another width, which no data has.
    OtherNumbers,
    /// Anything else, such as a struct, of which only the size can be checked.
    Opaque,
    /// Bytes that the host vouches for.
    Raw,
}

/// Whether `T` is `N`, or as many of them as a vector can have.
fn is_made_of<T: 'static, N: 'static>() -> bool {
    let arrays = [TypeId::of::<[N; 1]>(), TypeId::of::<[N; 2]>(), TypeId::of::<[N; 3]>(), TypeId::of::<[N; 4]>()];
    TypeId::of::<T>() == TypeId::of::<N>() || arrays.contains(&TypeId::of::<T>())
}

impl Item {
    /// Bytes, of any data.
    pub(crate) const RAW: Self = Self { name: "byte", bytes: 1, kind: Kind::Raw };

    /// What is known of `T`.
    pub(crate) fn of<T: Pod>() -> Self {
        macro_rules! any_of {
            ($($number:ty),*) => { $(is_made_of::<T, $number>())||* };
        }
        let kinds = [
            (any_of!(f32), Kind::Numbers(Base::Float)),
            (any_of!(i32), Kind::Numbers(Base::Int)),
            (any_of!(u32), Kind::Numbers(Base::Uint)),
            (any_of!(f64, i8, i16, i64, i128, isize, u8, u16, u64, u128, usize), Kind::OtherNumbers),
        ];
        let kind = kinds.into_iter().find(|(found, _)| *found).map_or(Kind::Opaque, |(_, kind)| kind);
        Self { name: type_name::<T>(), bytes: size_of::<T>(), kind }
    }

    /// Fails unless such items can stand for `elements` values of `ty`, and `count` of them do, if there is a count.
    pub(crate) fn check(self, name: &str, ty: &Type, elements: usize, count: Option<usize>) -> Result<()> {
        let bases: Vec<_> = ty.leaves().iter().map(|leaf| stored(leaf.ty.base)).collect();
        let bytes = ty.words() as usize * 4;
        let fits = match self.kind {
            Kind::Numbers(base) => bases.iter().all(|&it| it == base) && [4, bytes].contains(&self.bytes),
            Kind::OtherNumbers => false,
            Kind::Opaque => self.bytes == bytes,
            Kind::Raw => true,
        };
        if !fits {
            let wanted = match ty.as_vector() {
                Some(vector) if vector.width == 1 => format!("`{}`", rust_name(vector.base)),
                Some(vector) => format!("`[{0}; {1}]` or `{0}`", rust_name(vector.base), vector.width),
                None => format!("a `#[repr(C)]` struct of {bytes} bytes with the same fields"),
            };
            return Err(Error::usage(format!(
                "`{name}` holds `{ty}`, which `{}` does not fit; use {wanted}",
                self.name
            )));
        }
        let needed = elements * bytes / self.bytes;
        let Some(count) = count.filter(|&count| count != needed) else { return Ok(()) };
        let (has, item) = (counted(elements, "element"), self.name);
        Err(Error::usage(format!("`{name}` has {has} of `{ty}`, so it needs {needed} of `{item}`, not {count}")))
    }
}

/// The number type that a component is stored as.
fn stored(base: Base) -> Base {
    if base == Base::Bool { Base::Uint } else { base }
}

const fn rust_name(base: Base) -> &'static str {
    match base {
        Base::Float => "f32",
        Base::Int => "i32",
        Base::Uint | Base::Bool => "u32",
    }
}
