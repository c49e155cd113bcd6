//! The names of C, CUDA, GLSL, HLSL, WGSL and NumPy, and what says the same in CGiS.
//!
//! A name that is known here is never taken for a misspelling: `tanh` is one letter from `tan`, and means something
//! else. Messages quote these tables, and the editor's quick fixes fill in the formulas.

use cgis_ir::{Base, Type, Vector};

/// The CGiS type for a type of another language.
#[derive(Clone, Debug)]
pub struct ForeignType {
    pub ty: Type,
    /// Whether the name alone can be exchanged. A `short` wraps sooner than an `int`, and a `mat3` holds columns.
    pub is_exact: bool,
}

/// The type of that name, or the one that CUDA's function of that name makes.
pub fn type_named(name: &str) -> Option<ForeignType> {
    let name = name.strip_prefix("make_").unwrap_or(name);
    match column_matrix(name) {
        Some(ty) => Some(ForeignType { ty, is_exact: false }),
        None => vector(name).map(|(ty, is_exact)| ForeignType { ty: ty.into(), is_exact }),
    }
}

/// The type for `mat3`, `dmat3x3`, `mat3x3f` and the like, which are built and indexed by columns.
pub fn column_matrix(name: &str) -> Option<Type> {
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

fn vector(name: &str) -> Option<(Vector, bool)> {
    let (stem, width) = match name.as_bytes() {
        [.., b'a'..=b'z', digit @ b'1'..=b'4'] => (name[..name.len() - 1].to_owned(), digit - b'0'),
        [b'v', b'e', b'c', digit @ b'2'..=b'4', letter] => (format!("{}vec", char::from(*letter)), digit - b'0'),
        _ => (name.to_owned(), 1),
    };
    let (base, is_exact) = match stem.as_str() {
        "float" | "vec" | "fvec" | "f32" | "float32" => (Base::Float, true),
        "half" | "real" | "f16" | "float16" => (Base::Float, false),
        "double" | "dvec" | "f64" | "float64" => (Base::Double, true),
        "int" | "ivec" | "i32" | "int32" | "int32_t" => (Base::Int, true),
        "short" | "char" | "int8_t" | "int16_t" => (Base::Int, false),
        "uint" | "uvec" | "unsigned" | "u32" | "uint32" | "uint32_t" => (Base::Uint, true),
        "ushort" | "uchar" | "uint8_t" | "uint16_t" | "size_t" => (Base::Uint, false),
        "long" | "longlong" | "i64" | "int64" | "int64_t" => (Base::Long, true),
        "ulong" | "ulonglong" | "u64" | "uint64" | "uint64_t" => (Base::Ulong, true),
        "bool" | "bvec" | "boolean" => (Base::Bool, true),
        _ => return None,
    };
    Some((base.times(width), is_exact))
}

/// An expression that does what another language's function does. `a`, `b` and `c` stand for the arguments.
#[derive(Clone, Copy, Debug)]
pub struct Formula {
    pub text: &'static str,
    pub takes: Takes,
}

/// The arguments for which a [`Formula`] is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Anything,
    /// The function converts integers to floats first, and the formula would not.
    Floats,
    /// Languages differ over whether integers stay integers.
    UndisputedFloats,
}

impl Formula {
    /// The names of the arguments, in their order.
    pub const PARAMETERS: [&str; 3] = ["a", "b", "c"];

    /// Its text, cut before and after each word.
    pub fn pieces(self) -> impl Iterator<Item = &'static str> {
        let is_in_word = |letter: &u8| letter.is_ascii_alphanumeric() || *letter == b'_';
        let pieces = self.text.as_bytes().chunk_by(move |left, right| is_in_word(left) == is_in_word(right));
        pieces.map(|piece| str::from_utf8(piece).expect("formulas are ASCII"))
    }

    /// Whether it has no operator outside the parentheses of a call.
    pub fn is_one_call(self) -> bool {
        let mut depth = 0;
        self.text.chars().all(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth > 0 || letter != ' '
        })
    }

    fn arity(self) -> usize {
        Self::PARAMETERS.iter().filter(|name| self.pieces().any(|piece| piece == **name)).count()
    }

    pub(crate) fn help(self) -> String {
        match self.takes {
            Takes::Anything | Takes::UndisputedFloats => format!("in CGiS, write `{}`", self.text),
            Takes::Floats => format!("in CGiS, write `{}`, with floats", self.text),
        }
    }
}

/// The formula for a call of `name` with so many arguments.
pub fn formula(name: &str, arguments: usize) -> Option<Formula> {
    use Takes::{Anything, Floats, UndisputedFloats};
    let (text, takes) = match c_stem(name) {
        "floor" => ("flr(a)", Anything),
        "fract" | "frac" => ("frc(a)", Anything),
        "log" => ("ln(a)", Anything),
        "log2" => ("ld(a)", Anything),
        "fabs" => ("abs(a)", Floats),
        "sin" => ("sin(a)", Anything),
        "cos" => ("cos(a)", Anything),
        "tan" => ("tan(a)", Anything),
        "exp" => ("exp(a)", Anything),
        "exp2" => ("exp2(a)", Anything),
        "sqrt" => ("sqrt(a)", Anything),
        "exp10" => ("pow(10, a)", Anything),
        "ldexp" | "scalbn" => ("a * exp2(b)", Anything),
        "atan" if arguments == 2 => ("atan2(a, b)", Anything),
        // A half goes away from zero. `trunc(a + 0.5)` would round the sum, and take the float below 0.5 to 1.
        "round" if name != "round" => ("trunc(2 * a) - trunc(a)", Floats),
        "lround" => ("long(trunc(2 * a) - trunc(a))", Floats),
        "fmax" => ("a max b", Floats),
        "fmin" => ("a min b", Floats),
        "fdim" => ("a - b max 0", Floats),
        "fmod" => ("a % b", Floats),
        "fma" => ("a * b + c", Floats),
        "mad" => ("a * b + c", Anything),
        "rcp" => ("1 / a", Floats),
        "fdivide" => ("a / b", Floats),
        "dot" => ("a \\ b", UndisputedFloats),
        "cross" => ("a # b", Anything),
        "mul" => ("a \\ b", Anything),
        "faceforward" => ("c \\ b < 0 ? a : -a", Anything),
        "all" => ("hand(a)", Anything),
        "any" => ("hor(a)", Anything),
        "lessThan" => ("a < b", Anything),
        "lessThanEqual" => ("a <= b", Anything),
        "greaterThan" => ("a > b", Anything),
        "greaterThanEqual" => ("a >= b", Anything),
        "equal" => ("a == b", Anything),
        "notEqual" => ("a != b", Anything),
        "where" => ("a ? b : c", Anything),
        _ => return None,
    };
    Some(Formula { text, takes }).filter(|formula| formula.arity() == arguments)
}

/// The functions of C and CUDA that end in `f` for single precision.
const C_FUNCTIONS: &[&str] = &[
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "copysign",
    "cos",
    "cosh",
    "cospi",
    "erf",
    "erfc",
    "erfinv",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "fabs",
    "fdim",
    "fdivide",
    "floor",
    "fma",
    "fmax",
    "fmin",
    "fmod",
    "frexp",
    "hypot",
    "ilogb",
    "ldexp",
    "lgamma",
    "llrint",
    "llround",
    "log",
    "log10",
    "log1p",
    "log2",
    "logb",
    "lrint",
    "lround",
    "modf",
    "nearbyint",
    "nextafter",
    "normcdf",
    "pow",
    "rcbrt",
    "remainder",
    "rint",
    "round",
    "rsqrt",
    "saturate",
    "scalbn",
    "sin",
    "sincos",
    "sinh",
    "sinpi",
    "sqrt",
    "tan",
    "tanh",
    "tanpi",
    "tgamma",
    "trunc",
];

/// The name without CUDA's `__` and C's `f`, if it is one of their functions.
fn c_stem(name: &str) -> &str {
    let stem = name.trim_start_matches("__").strip_suffix('f');
    stem.filter(|stem| C_FUNCTIONS.contains(stem)).unwrap_or(name)
}

/// What the library calls the very same thing. It need not have it.
pub(crate) fn library_name(name: &str) -> Option<&str> {
    Some(match c_stem(name) {
        "M_PI" | "CUDART_PI_F" => "PI",
        "HUGE_VALF" => "INFINITY",
        "power" => "pow",
        "arcsin" => "asin",
        "arccos" => "acos",
        "arctan" => "atan",
        "arctan2" => "atan2",
        "arcsinh" => "asinh",
        "arccosh" => "acosh",
        "arctanh" => "atanh",
        "rint" | "nearbyint" | "roundEven" => "round",
        "normalise" => "normalize",
        "inversesqrt" | "inverseSqrt" => "rsqrt",
        "det" => "determinant",
        "inv" => "inverse",
        "outerProduct" => "outer",
        "__popc" | "bitCount" | "countbits" | "countOneBits" => "popcount",
        "__clz" | "countLeadingZeros" => "clz",
        "countTrailingZeros" => "ctz",
        "__brev" | "bitfieldReverse" => "reverse_bits",
        "floatBitsToUint" | "__float_as_uint" => "float_to_bits",
        "uintBitsToFloat" | "intBitsToFloat" | "__uint_as_float" | "__int_as_float" => "bits_to_float",
        stem if stem != name && stem != "round" => stem,
        _ => return None,
    })
}

/// What the library has for the same purpose, with other values or for fewer types.
pub(crate) fn similar_library_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "clip" => "clamp",
        "norm" => "length",
        "prod" => "product",
        "rand" => "random",
        "randn" => "random_normal",
        "perlin" | "noise" => "noise2d",
        "fbm" => "fbm2d",
        "inf" => "INFINITY",
        "copy_if" | "compress" => "compact",
        "diag" => "diagonal",
        "asuint" => "float_to_bits",
        "asfloat" => "bits_to_float",
        _ => return None,
    })
}

/// The literal for a constant of another language.
pub(crate) fn value_named(name: &str) -> Option<&'static str> {
    Some(match name {
        "True" => "true",
        "False" => "false",
        "M_E" => "2.718281828459045",
        "M_LN2" => "0.6931471805599453",
        "M_LN10" => "2.302585092994046",
        "M_SQRT2" => "1.4142135623730951",
        "M_SQRT1_2" => "0.7071067811865476",
        "M_PI_2" => "1.5707963267948966",
        "M_PI_4" => "0.7853981633974483",
        "M_1_PI" => "0.3183098861837907",
        "M_2_PI" => "0.6366197723675814",
        "FLT_MAX" => "3.4028234e38",
        "FLT_MIN" => "1.17549435e-38",
        "FLT_EPSILON" => "1.1920929e-7",
        "INT_MAX" => "2147483647",
        "INT_MIN" => "(-2147483648)",
        "UINT_MAX" => "0xFFFFFFFF",
        _ => return None,
    })
}

/// The next step for a variable or a type that another language has built in.
pub(crate) fn advice_on_name(name: &str) -> Option<&'static str> {
    Some(match name {
        "threadIdx" | "blockIdx" | "blockDim" | "gridDim" => {
            "CGiS has no threads or blocks: the `i` of `forall (i < n) kernel(i);` is \
             `blockIdx.x * blockDim.x + threadIdx.x`, and needs no test of `i < n`"
        }
        "gl_GlobalInvocationID" | "gl_LocalInvocationID" | "gl_WorkGroupID" | "gl_LocalInvocationIndex" => {
            "CGiS has no workgroups: in `forall (p in image)` the position is `indexXY(p)`, which a procedure \
             takes as a parameter"
        }
        "gl_FragCoord" | "fragCoord" => {
            "in `forall (p in image)` over `image<W,H>`, that is `[indexX(p) + 0.5, H - indexY(p) - 0.5]`, since \
             row 0 is at the top; a procedure takes it as a parameter"
        }
        "gl_FragColor" | "fragColor" => {
            "give the colour through an `out` parameter, and pass a stream's iterator for it"
        }
        "iResolution" => "the sizes of `image<W,H>` are the resolution; pass `[W, H]` as a parameter",
        "iTime" | "iFrame" | "iMouse" => "declare it in INTERFACE with `extern in`, and pass it as a parameter",
        "sampler2D" | "image2D" | "Texture2D" => "a picture is a stream, as in `in float4 image<_,_>`",
        _ => return None,
    })
}

/// The next step for a function that no formula replaces. Where the library has the name, that is said instead.
pub(crate) fn advice_on_call(name: &str) -> Option<&'static str> {
    Some(match c_stem(name) {
        "get_global_id" => return advice_on_name("threadIdx"),
        "texture" | "texture2D" | "textureLod" | "textureSample" | "tex2D" => {
            "write `bilinear(image, uv * [W, H] - 0.5)`, with `import \"std/sample.cgish\";`"
        }
        "texelFetch" | "imageLoad" | "textureLoad" => "read a stream by its position: `image[x, y]`",
        "imageStore" | "textureStore" => "store to a stream by its position: `image[x, y] = value;`",
        "atomicAdd" | "atomicSub" | "atomicMin" | "atomicMax" | "InterlockedAdd" => {
            "store with `+=`, `min=` or `max=`, as in `bins[k] += 1;`, which is safe among all positions"
        }
        "__syncthreads" | "barrier" | "workgroupBarrier" => "start another `forall`; each ends before the next begins",
        "dFdx" | "dFdy" | "fwidth" | "ddx" | "ddy" => {
            "compute the value at the neighbouring position too, and subtract"
        }
        "select" => "write `condition ? a : b`; WGSL and HLSL order the arguments differently",
        "matrixCompMult" => "multiply the rows, as in `a[0] * b[0]`",
        "modf" => "write `trunc(x)` for the whole part, and `x - trunc(x)` for the rest",
        "sincos" => "call `sin` and `cos`",
        "mod" => "in CGiS, write `a - b * flr(a / b)`",
        "ceil" => "in CGiS, write `-flr(-x)`",
        "rsqrt" | "inversesqrt" | "inverseSqrt" => "in CGiS, write `1 / sqrt(x)`",
        "length" => "in CGiS, the length of a vector is `sqrt(v \\ v)`",
        "normalize" => "in CGiS, write `v / sqrt(v \\ v)`",
        "clamp" => "in CGiS, write `x max low min high`",
        "saturate" => "in CGiS, write `x max 0 min 1`",
        "mix" | "lerp" => "in CGiS, write `a + (b - a) * t`",
        _ => return None,
    })
}

/// Whether a call of `name` has a counterpart, and shows that its text comes from another language.
pub fn is_only_foreign(name: &str) -> bool {
    let has_formula = (1..=Formula::PARAMETERS.len()).any(|arguments| formula(name, arguments).is_some());
    has_formula && name != "atan" || type_named(name).is_some() || library_name(name).is_some()
}

/// Whether `name` means something in another language.
pub(crate) fn is_known(name: &str) -> bool {
    const OTHERS: &[&str] =
        &["asint", "floatBitsToInt", "findLSB", "findMSB", "signbit", "sign", "step", "NAN", "NULL"];
    C_FUNCTIONS.contains(&c_stem(name))
        || OTHERS.contains(&name)
        || name.starts_with("gl_")
        || is_only_foreign(name)
        || similar_library_name(name).or(advice_on_call(name)).is_some()
}
