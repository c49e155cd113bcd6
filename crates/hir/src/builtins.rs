//! The table of built-in functions, and what other languages call them.

use cgis_ir::{Base, Type, UnaryOp, Vector};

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

/// The CGiS type for a type of C, GLSL, HLSL, WGSL or CUDA.
pub(crate) fn foreign_type(name: &str) -> Option<Type> {
    foreign_matrix(name).or_else(|| foreign_vector(name).map(Type::Vector))
}

/// The type for `mat3`, `dmat3x3`, `mat3x3f` and their kin.
fn foreign_matrix(name: &str) -> Option<Type> {
    let (base, sides) = match name.strip_prefix("dmat") {
        Some(sides) => (Base::Double, sides),
        None => (Base::Float, name.strip_prefix("mat")?),
    };
    match *sides.trim_end_matches('f').as_bytes() {
        [side @ b'2'..=b'4'] => Some(Type::matrix(base.times(side - b'0'))),
        [side @ b'2'..=b'4', b'x', other] if side == other => Some(Type::matrix(base.times(side - b'0'))),
        _ => None,
    }
}

fn foreign_vector(name: &str) -> Option<Vector> {
    let (stem, width) = match name.as_bytes() {
        [.., b'a'..=b'z', digit @ b'1'..=b'4'] => (name[..name.len() - 1].to_owned(), digit - b'0'),
        [b'v', b'e', b'c', digit @ b'2'..=b'4', letter] => (format!("{}vec", char::from(*letter)), digit - b'0'),
        _ => (name.to_owned(), 1),
    };
    let base = match stem.as_str() {
        "float" | "vec" | "fvec" | "half" | "real" | "f32" => Base::Float,
        "double" | "dvec" | "f64" => Base::Double,
        "int" | "ivec" | "short" | "char" | "i32" | "int32_t" => Base::Int,
        "uint" | "uvec" | "unsigned" | "uchar" | "size_t" | "u32" | "uint32_t" => Base::Uint,
        "long" | "longlong" | "i64" | "int64_t" => Base::Long,
        "ulong" | "ulonglong" | "u64" | "uint64_t" => Base::Ulong,
        "bool" | "bvec" | "boolean" => Base::Bool,
        _ => return None,
    };
    Some(base.times(width))
}

/// How CGiS says what another language's function does.
pub(crate) enum Spelling {
    /// By a built-in function of another name.
    Renamed(&'static str),
    /// By this text, in which these names stand for the arguments; none if languages differ in their order.
    Written(&'static str, &'static [&'static str]),
}

/// The CGiS spelling of a function of C, GLSL, HLSL, WGSL or CUDA.
pub(crate) fn foreign_function(name: &str) -> Option<Spelling> {
    use Spelling::{Renamed, Written};
    let name = name.trim_start_matches("__");
    Some(match name {
        "floor" => Renamed("flr"),
        "fract" | "frac" => Renamed("frc"),
        "log" => Renamed("ln"),
        "log2" => Renamed("ld"),
        "fabs" => Renamed("abs"),
        "all" => Renamed("hand"),
        "any" => Renamed("hor"),
        "dot" => Written("a \\ b", &["a", "b"]),
        "cross" => Written("a # b", &["a", "b"]),
        "mul" => Written("a \\ b", &["a", "b"]),
        "fmax" => Written("a max b", &["a", "b"]),
        "fmin" => Written("a min b", &["a", "b"]),
        "fmod" => Written("a % b", &["a", "b"]),
        "mod" => Written("a - b * flr(a / b)", &["a", "b"]),
        "ceil" => Written("-flr(-x)", &["x"]),
        "round" => Written("flr(x + 0.5)", &["x"]),
        "pow" => Written("exp2(y * ld(x))", &["x", "y"]),
        "rsqrt" | "inversesqrt" | "inverseSqrt" => Written("1 / sqrt(x)", &["x"]),
        "length" => Written("sqrt(v \\ v)", &["v"]),
        "normalize" => Written("v / sqrt(v \\ v)", &["v"]),
        "clamp" => Written("x max low min high", &["x", "low", "high"]),
        "saturate" => Written("x max 0 min 1", &["x"]),
        "mix" | "lerp" => Written("a + (b - a) * t", &["a", "b", "t"]),
        "select" => Written("condition ? a : b", &[]),
        // C's single-precision functions end in `f`.
        _ => {
            let stem = name.strip_suffix('f').filter(|stem| !stem.ends_with('f'))?;
            return Builtin::named(stem).map(|builtin| Renamed(builtin.name)).or_else(|| foreign_function(stem));
        }
    })
}
