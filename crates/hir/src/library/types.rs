//! What the names of types mean in the library's own text.
//!
//! The name of a type variable says what it takes, so that a wrong argument is reported at the program's call. With an
//! ending, as in `F_bool`, it names a type that goes with the variable's, so that a result needs no variable of its
//! own.

use cgis_ir::{Base, Type, Vector};
use cgis_syntax::ast;

use super::is_library;
use crate::Db;
use crate::decl::Instance;

/// What a type variable of the library stands for. One with another name takes any type, as a program's own does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// Floats as wide as the widest argument, or doubles if one has 64 bits.
    Floats,
    /// The same, at least two wide.
    FloatVector,
    /// The type at which the arguments meet as operands.
    Numbers,
    Integers,
    /// Meant for integers, but a float is rounded down.
    Key,
    Matrix,
    SmallMatrix,
    /// A struct with a `value` and an `index`.
    Indexed,
}

impl Class {
    /// The class of the type variable called `name`.
    pub(crate) fn of(name: &str) -> Option<Self> {
        Some(match name {
            "F" => Self::Floats,
            "V" => Self::FloatVector,
            "N" => Self::Numbers,
            "I" | "J" => Self::Integers,
            "K" | "S" => Self::Key,
            "M" => Self::Matrix,
            "M23" => Self::SmallMatrix,
            "P" => Self::Indexed,
            _ => return None,
        })
    }

    /// The type to which these arguments are converted, if the class converts any.
    pub(crate) fn meet(self, arguments: &[Type]) -> Option<Vector> {
        let numbers = || arguments.iter().filter_map(Type::as_vector).filter(|ty| ty.base.is_number());
        let base = match self {
            Self::Floats | Self::FloatVector => numbers().map(|ty| ty.base.floating()).max().unwrap_or(Base::Float),
            Self::Numbers => numbers().map(|ty| ty.base).max().unwrap_or(Base::Float),
            Self::Integers | Self::Key | Self::Matrix | Self::SmallMatrix | Self::Indexed => return None,
        };
        Some(base.times(numbers().map(|ty| ty.width).max().unwrap_or(1)))
    }

    /// What the class takes, if that is not `ty`.
    pub(crate) fn refuses(self, ty: &Type) -> Option<&'static str> {
        let is_vector_of = |test: fn(Base) -> bool| ty.as_vector().is_some_and(|ty| test(ty.base));
        let has_single = |name: &str| {
            let field = ty.fields().iter().find(|field| field.name == name);
            field.and_then(|field| field.ty.as_vector()).is_some_and(|ty| ty.width == 1 && ty.base.is_number())
        };
        let (fits, wanted) = match self {
            Self::Floats | Self::Numbers => (is_vector_of(Base::is_number), "numbers"),
            Self::FloatVector => (is_vector_of(Base::is_number) && ty.components() > 1, "a vector of numbers"),
            Self::Integers => (is_vector_of(Base::is_integer), "integers"),
            Self::Key => (is_vector_of(Base::is_number) && ty.components() == 1, "a single integer"),
            Self::Matrix => (ty.matrix_row().is_some(), "a matrix"),
            Self::SmallMatrix => (ty.matrix_row().is_some_and(|row| row.width < 4), "a 2 × 2 or a 3 × 3 matrix"),
            Self::Indexed => (has_single("value") && has_single("index"), "an `Indexed` or one of its kin"),
        };
        if fits { None } else { Some(wanted) }
    }
}

/// The first type of an instance of the library that its variable does not take, with what that does take.
pub(crate) fn refused_type<'a>(db: &dyn Db, instance: &'a Instance) -> Option<(&'static str, &'a Type)> {
    if !is_library(db, instance.item.file) {
        return None;
    }
    let template = instance.item.syntax::<ast::Procedure>(db)?;
    let mut pairs = template.type_params().zip(&instance.types);
    pairs.find_map(|(variable, ty)| Some((Class::of(variable.text())?.refuses(ty)?, ty)))
}

/// The type that goes with `ty` by this ending, if there is one.
pub(crate) fn companion(ty: &Type, ending: &str) -> Option<Type> {
    let Vector { base, width } = ty.as_vector().or(ty.matrix_row())?;
    let floats = base.floating();
    Some(match ending {
        "scalar" => floats.times(1).into(),
        "float" | "row" => floats.times(width).into(),
        "bool" => Base::Bool.times(width).into(),
        "int" => Base::Int.times(width).into(),
        "bits" => base.unsigned().times(width).into(),
        "matrix" if width > 1 => Type::matrix(floats.times(width)),
        _ => return None,
    })
}
