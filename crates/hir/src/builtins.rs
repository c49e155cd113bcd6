//! The table of built-in functions.

use cgis_ir::UnaryOp;

/// A built-in function of one argument.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub op: UnaryOp,
    /// The manual's text.
    pub doc: &'static str,
}

const fn builtin(name: &'static str, op: UnaryOp, doc: &'static str) -> Builtin {
    Builtin { name, op, doc }
}

impl Builtin {
    /// Every built-in function.
    pub const ALL: &[Self] = &[
        builtin("sin", UnaryOp::Sin, "The sine of each component, in radians."),
        builtin("cos", UnaryOp::Cos, "The cosine of each component, in radians."),
        builtin("tan", UnaryOp::Tan, "The tangent of each component, in radians."),
        builtin("exp", UnaryOp::Exp, "e to the power of each component."),
        builtin("exp2", UnaryOp::Exp2, "2 to the power of each component."),
        builtin("ln", UnaryOp::Ln, "The natural logarithm of each component."),
        builtin("ld", UnaryOp::Log2, "The base-2 logarithm of each component."),
        builtin("sqrt", UnaryOp::Sqrt, "The square root of each component."),
        builtin("flr", UnaryOp::Floor, "Each component rounded down, as a `float` or a `double`."),
        builtin("frc", UnaryOp::Fract, "The fraction of each component: `x - flr(x)`."),
        builtin(
            "abs",
            UnaryOp::Abs,
            "The magnitude of each component. That of an `int` is a `uint`, and that of a `long` a `ulong`.",
        ),
        builtin("hand", UnaryOp::All, "Whether all components of a `bool` vector are true."),
        builtin("hor", UnaryOp::Any, "Whether any component of a `bool` vector is true."),
    ];

    /// The function of that name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|builtin| builtin.name == name)
    }
}

/// The functions that give an iterator's position, each with the axes that it reads.
pub const INDEX_FUNCTIONS: [(&str, &[u8]); 5] =
    [("indexX", &[0]), ("indexY", &[1]), ("indexZ", &[2]), ("indexXY", &[0, 1]), ("indexXYZ", &[0, 1, 2])];
