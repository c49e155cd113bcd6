//! A value with its type.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Base, Bits, Type, Vector};

/// A value of any type. Clones share their components.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constant {
    pub ty: Type,
    components: Arc<[Bits]>,
}

impl Constant {
    /// The value with these components.
    ///
    /// # Panics
    /// If the type has another number of them.
    pub fn new(ty: impl Into<Type>, components: impl Into<Arc<[Bits]>>) -> Self {
        let constant = Self { ty: ty.into(), components: components.into() };
        assert_eq!(constant.components.len(), constant.ty.components() as usize, "the components fit the type");
        constant
    }

    /// One number or `bool`.
    pub fn single(base: Base, bits: Bits) -> Self {
        Self::new(base.times(1), [bits])
    }

    /// The vector whose component `i` is `component(i)`.
    pub fn from_fn(ty: Vector, component: impl FnMut(usize) -> Bits) -> Self {
        Self::new(ty, (0..ty.width.into()).map(component).collect::<Vec<_>>())
    }

    /// An `int`.
    pub fn int(value: i32) -> Self {
        Self::single(Base::Int, value.cast_unsigned().into())
    }

    /// A `uint`.
    pub fn uint(value: u32) -> Self {
        Self::single(Base::Uint, value.into())
    }

    /// A `float`.
    pub fn float(value: f32) -> Self {
        Self::single(Base::Float, value.to_bits().into())
    }

    /// A `bool`.
    pub fn bool(value: bool) -> Self {
        Self::single(Base::Bool, value.into())
    }

    /// Its components, in order.
    pub fn components(&self) -> &[Bits] {
        &self.components
    }

    /// One field, element or row.
    pub fn part(&self, number: u32) -> Self {
        Self::new(self.ty.part(number).clone(), &self.components[self.ty.components_at(&[number])])
    }
}

/// Writes the value as CGiS source would, except that an unsigned integer is decimal, and that fields have their names.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Type::Vector(vector) = self.ty {
            let text = self.components.iter().map(|&bits| vector.base.spell(bits)).collect::<Vec<_>>().join(", ");
            return if vector.width == 1 { f.write_str(&text) } else { write!(f, "[{text}]") };
        }
        for number in 0..self.ty.parts() {
            f.write_str(if number == 0 { "{" } else { ", " })?;
            if let Some(field) = self.ty.fields().get(number as usize) {
                write!(f, "{}: ", field.name)?;
            }
            self.part(number).fmt(f)?;
        }
        f.write_str("}")
    }
}
