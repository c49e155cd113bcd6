//! How names, built-in types, constants and indices are spelt.

use cgis_ir::{Base, Bits, Vector};
use cgis_opt::schedule::WORD_BYTES;
use rustc_hash::FxHashMap;

/// The components of a vector.
pub(crate) const LETTERS: [char; 4] = ['x', 'y', 'z', 'w'];

/// Gives every name from the source a WGSL name of its own.
///
/// These end in `_`, or in `_2`, `_3` and so on. No word of WGSL does, and no name that the printer generates.
#[derive(Default)]
pub(crate) struct Namer {
    uses: FxHashMap<String, u32>,
}

impl Namer {
    pub(crate) fn name(&mut self, source: &str) -> String {
        let words = source.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'n');
        }
        let uses = self.uses.entry(stem.clone()).or_default();
        *uses += 1;
        if *uses == 1 { format!("{stem}_") } else { format!("{stem}_{uses}") }
    }
}

/// A shader with numbers in the place of the names that a [`Namer`] gave. Shaders for which this is equal do the same.
pub fn without_names(text: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut numbers = FxHashMap::default();
    let mut result = String::with_capacity(text.len());
    for piece in text.split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_word(c));
        if word.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with('_') {
            let next = numbers.len();
            result.push_str(&format!("#{}{}", numbers.entry(word).or_insert(next), &piece[word.len()..]));
        } else {
            result.push_str(piece);
        }
    }
    result
}

/// The WGSL type of one component.
pub(crate) fn scalar(base: Base) -> &'static str {
    match base {
        Base::Uint => "u32",
        Base::Int => "i32",
        Base::Float => "f32",
        Base::Ulong => "u64",
        Base::Long => "i64",
        Base::Double => "f64",
        Base::Bool => "bool",
    }
}

/// The WGSL type of a vector.
pub(crate) fn vector(ty: Vector) -> String {
    if ty.width == 1 { scalar(ty.base).to_owned() } else { format!("vec{}<{}>", ty.width, scalar(ty.base)) }
}

/// The vector of these components.
pub(crate) fn compose(ty: Vector, components: &[String]) -> String {
    if ty.width == 1 { components.concat() } else { format!("{}({})", vector(ty), components.join(", ")) }
}

/// One component of `value`, which needs no parentheses.
pub(crate) fn component(value: &str, ty: Vector, index: usize) -> String {
    if ty.width == 1 { value.to_owned() } else { format!("{value}.{}", LETTERS[index]) }
}

/// All components of `value`, which needs no parentheses.
pub(crate) fn components(value: &str, ty: Vector) -> impl Iterator<Item = String> {
    (0..ty.width.into()).map(move |index| component(value, ty, index))
}

/// A constant as a literal. It must be finite.
pub(crate) fn literal(base: Base, bits: Bits) -> String {
    let text = match base {
        Base::Bool => (bits != 0).to_string(),
        Base::Uint if bits > 0xffff => format!("{bits:#x}u"),
        Base::Uint => format!("{bits}u"),
        Base::Int if bits as i32 == i32::MIN => "i32(-2147483648)".to_owned(),
        Base::Int => format!("{}i", bits as i32),
        Base::Ulong if bits > 0xffff => format!("{bits:#x}lu"),
        Base::Ulong => format!("{bits}lu"),
        Base::Long if bits.cast_signed() == i64::MIN => "bitcast<i64>(0x8000000000000000lu)".to_owned(),
        Base::Long => format!("{}li", bits.cast_signed()),
        Base::Float => format!("{:?}f", f32::from_bits(bits as u32)),
        Base::Double => format!("{:?}lf", f64::from_bits(bits)),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// The bits of `value` as a vector of another base type. A `bool` is 0 or 1.
pub(crate) fn reinterpret(value: &str, from: Vector, to: Base) -> String {
    let target = vector(to.times(from.width));
    if from.base == to {
        return value.to_owned();
    }
    match (from.base, to) {
        (Base::Bool, Base::Float) | (Base::Float, Base::Bool) => {
            reinterpret(&reinterpret(value, from, Base::Uint), Base::Uint.times(from.width), to)
        }
        (Base::Bool, _) | (_, Base::Bool) => format!("{target}({value})"),
        (Base::Uint | Base::Int | Base::Ulong | Base::Long | Base::Float | Base::Double, _) => {
            format!("bitcast<{target}>({value})")
        }
    }
}

/// The component of type `to` that lies in these values of type `from`: one of its size, or two `u32`s, the low one
/// first.
pub(crate) fn assemble(parts: &[String], from: Base, to: Base) -> String {
    match parts {
        [only] => reinterpret(only, from.times(1), to),
        _ => reinterpret(&format!("(u64({}) | (u64({}) << 32u))", parts[0], parts[1]), Base::Ulong.times(1), to),
    }
}

/// The values of type `to` in which the named `value` of type `from` lies, as [`assemble`] takes them.
pub(crate) fn take_apart(value: &str, from: Base, to: Base) -> Vec<String> {
    if from.bytes() == to.bytes() {
        return vec![reinterpret(value, from.times(1), to)];
    }
    let bits = reinterpret(value, from.times(1), Base::Ulong);
    vec![format!("u32({bits})"), format!("u32({bits} >> 32u)")]
}

/// Components of these types, which lie one after the other in the `u32`s that `word` gives by number.
pub(crate) fn from_words(bases: impl IntoIterator<Item = Base>, mut word: impl FnMut(u32) -> String) -> Vec<String> {
    let mut components = Vec::new();
    let mut first = 0;
    for base in bases {
        let end = first + base.bytes() / WORD_BYTES;
        components.push(assemble(&(first..end).map(&mut word).collect::<Vec<_>>(), Base::Uint, base));
        first = end;
    }
    components
}

/// The type of each component of a vector.
pub(crate) fn bases(ty: Vector) -> impl Iterator<Item = Base> {
    std::iter::repeat_n(ty.base, ty.width.into())
}

/// `base + offset`, or just `base`.
pub(crate) fn plus(base: &str, offset: impl Into<i64>) -> String {
    match offset.into() {
        0 => base.to_owned(),
        offset if offset < 0 => format!("{base} - {}", -offset),
        offset => format!("{base} + {offset}"),
    }
}

/// The index of a position in storage order. No coordinate needs parentheses.
pub(crate) fn linear(position: &[String], extents: &[String]) -> String {
    match (position, extents) {
        ([x, y, z, ..], [width, height, _]) => format!("({z} * {height} + {y}) * {width} + {x}"),
        ([x, y, ..], [width, _]) => format!("{y} * {width} + {x}"),
        _ => position[0].clone(),
    }
}

/// The position of the element with the named `index`.
pub(crate) fn coordinates(index: &str, extents: &[String]) -> Vec<String> {
    let mut rest = index.to_owned();
    let mut position = Vec::new();
    for (axis, extent) in extents.iter().enumerate() {
        position.push(if axis + 1 == extents.len() { rest.clone() } else { format!("{rest} % {extent}") });
        rest = format!("{rest} / {extent}");
    }
    position
}
