//! How names, built-in types and constants are spelt.

use cgis_ir::{Base, Constant, Vector};
use rustc_hash::FxHashMap;

/// The components of a vector.
pub(super) const LETTERS: [char; 4] = ['x', 'y', 'z', 'w'];

/// Gives every name from the source a WGSL name of its own.
///
/// These end in `_` or `_2`, `_3` and so on. No word of WGSL does, and no name that the generator makes up.
#[derive(Default)]
pub(super) struct Namer {
    uses: FxHashMap<String, u32>,
}

impl Namer {
    pub(super) fn name(&mut self, source: &str) -> String {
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

/// The WGSL type of a vector.
pub(super) fn vector(ty: Vector) -> String {
    let base = match ty.base {
        Base::Uint => "u32",
        Base::Int => "i32",
        Base::Float => "f32",
        Base::Bool => "bool",
    };
    if ty.width == 1 { base.to_owned() } else { format!("vec{}<{base}>", ty.width) }
}

/// The vector of these parts; one part of width 1 is repeated.
pub(super) fn compose(ty: Vector, parts: &[String]) -> String {
    if ty.width == 1 { parts.concat() } else { format!("{}({})", vector(ty), parts.join(", ")) }
}

/// One component of `value`, which needs no parentheses.
pub(super) fn component(value: &str, ty: Vector, index: usize) -> String {
    if ty.width == 1 { value.to_owned() } else { format!("{value}.{}", LETTERS[index]) }
}

/// One component as a literal.
pub(super) fn literal(base: Base, word: u32) -> String {
    let text = match base {
        Base::Bool => (word != 0).to_string(),
        Base::Uint if word > 0xffff => format!("{word:#x}u"),
        Base::Uint => format!("{word}u"),
        Base::Int if word.cast_signed() == i32::MIN => "i32(-2147483648)".to_owned(),
        Base::Int => format!("{}i", word.cast_signed()),
        Base::Float if f32::from_bits(word).is_finite() => format!("{:?}f", f32::from_bits(word)),
        Base::Float => format!("bitcast<f32>({word:#x}u)"),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// A constant, with each component spelt by `spell`.
pub(super) fn constant(value: &Constant, mut spell: impl FnMut(Base, u32) -> String) -> String {
    let words = value.words();
    let words = if words.iter().all(|word| *word == words[0]) { &words[..1] } else { words };
    compose(value.ty, &words.iter().map(|&word| spell(value.ty.base, word)).collect::<Vec<_>>())
}

/// The bits of `value` as a vector of another base type. A `bool` is 0 or 1.
pub(super) fn reinterpret(value: &str, from: Vector, to: Base) -> String {
    let target = vector(to.times(from.width));
    match (from.base, to) {
        (from, to) if from == to => value.to_owned(),
        (Base::Bool, Base::Float) => format!("bitcast<{target}>({})", reinterpret(value, from, Base::Uint)),
        (Base::Float, Base::Bool) => {
            reinterpret(&reinterpret(value, from, Base::Uint), Base::Uint.times(from.width), Base::Bool)
        }
        (Base::Bool, _) | (_, Base::Bool) => format!("{target}({value})"),
        _ => format!("bitcast<{target}>({value})"),
    }
}

/// `base + offset`, or just `base`.
pub(super) fn plus(base: &str, offset: impl Into<i64>) -> String {
    match offset.into() {
        0 => base.to_owned(),
        offset if offset < 0 => format!("{base} - {}", -offset),
        offset => format!("{base} + {offset}"),
    }
}
