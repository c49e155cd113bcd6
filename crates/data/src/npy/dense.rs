//! Converts dense arrays a block at a time, which is many times as fast as number by number.
//!
//! It knows only the harmless cases: a number that stays the same, and a fraction that loses its last digits. At anything
//! else it gives up, and the caller goes through the array by the rule of [`crate::number`], which has the messages.

use bytemuck::Pod;
use cgis_ir::{Base, Encoding};

use crate::number::{DOUBLE_EXACT, FLOAT_EXACT};

/// The numbers in a block.
const BLOCK: usize = 1024;

/// The stored form of the little-endian numbers in `bytes`, whose NumPy type has this letter and size.
pub(super) fn convert(bytes: &[u8], letter: &str, size: usize, encoding: Encoding) -> Option<Vec<u8>> {
    let widen: fn(&[u8], &mut [f64]) = match (letter, size) {
        ("b" | "u", 1) => |from, to| widen(from, to, |it: u8| it.into()),
        ("u", 2) => |from, to| widen(from, to, |it: u16| it.into()),
        ("u", 4) => |from, to| widen(from, to, |it: u32| it.into()),
        ("u", 8) => |from, to| widen(from, to, |it: u64| it as f64),
        ("i", 1) => |from, to| widen(from, to, |it: i8| it.into()),
        ("i", 2) => |from, to| widen(from, to, |it: i16| it.into()),
        ("i", 4) => |from, to| widen(from, to, |it: i32| it.into()),
        ("i", 8) => |from, to| widen(from, to, |it: i64| it as f64),
        ("f", 4) => |from, to| widen(from, to, |it: f32| it.into()),
        ("f", 8) => |from, to| widen(from, to, |it: f64| it),
        _ => return None,
    };
    let narrow: fn(&[f64], &mut [u8]) -> bool = match (encoding.base, letter) {
        _ if encoding.format.is_some() => return None,
        (Base::Bool, _) => |from, to| narrow(from, to, |it| (u32::from(it != 0.0), (it == 0.0) | (it == 1.0))),
        (Base::Float, "f") => |from, to| {
            // Telling a whole number is slow, and matters only for large ones.
            let keeps_digits = |it: f64| f64::from(it as f32) == it || it.abs() >= DOUBLE_EXACT || it.fract() != 0.0;
            narrow(from, to, |it| (it as f32, is_in_range_of_float(it)))
                && (all(from, |it| it.abs() < FLOAT_EXACT.into()) || all(from, keeps_digits))
        },
        (Base::Float, _) => |from, to| narrow(from, to, |it| (it as f32, f64::from(it as f32) == it)),
        (Base::Double, _) => |from, to| narrow(from, to, |it| (it, true)),
        (Base::Int, _) => |from, to| narrow(from, to, |it| (it as i32, f64::from(it as i32) == it)),
        (Base::Uint, _) => |from, to| narrow(from, to, |it| (it as u32, f64::from(it as u32) == it)),
        (Base::Long, _) => {
            |from, to| narrow(from, to, |it| (it as i64, (it as i64 as f64 == it) & (it.abs() < DOUBLE_EXACT)))
        }
        (Base::Ulong, _) => {
            |from, to| narrow(from, to, |it| (it as u64, (it as u64 as f64 == it) & (it < DOUBLE_EXACT)))
        }
    };
    let mut stored = vec![0; bytes.len() / size * encoding.bytes()];
    let mut block = [0.0; BLOCK];
    for (from, to) in bytes.chunks(BLOCK * size).zip(stored.chunks_mut(BLOCK * encoding.bytes())) {
        let block = &mut block[..from.len() / size];
        widen(from, block);
        let is_read_right = match (letter, size) {
            ("b", _) => all(block, |it| it <= 1.0),
            ("i" | "u", 8) => all(block, |it| it.abs() < DOUBLE_EXACT),
            _ => true,
        };
        if !is_read_right || !narrow(block, to) {
            return None;
        }
    }
    Some(stored)
}

/// Whether it becomes neither zero nor infinite as a `float`, unless it is already.
fn is_in_range_of_float(double: f64) -> bool {
    let single = double as f32;
    ((single == 0.0) == (double == 0.0)) & (single.is_infinite() == double.is_infinite())
}

fn widen<T: Pod>(from: &[u8], to: &mut [f64], convert: impl Fn(T) -> f64) {
    for (from, to) in from.chunks_exact(size_of::<T>()).zip(to) {
        *to = convert(bytemuck::pod_read_unaligned(from));
    }
}

/// Stores what `convert` gives, and says whether it called all of that harmless.
fn narrow<T: Pod>(from: &[f64], to: &mut [u8], convert: impl Fn(f64) -> (T, bool)) -> bool {
    let mut are_harmless = true;
    for (&from, to) in from.iter().zip(to.chunks_exact_mut(size_of::<T>())) {
        let (value, is_harmless) = convert(from);
        to.copy_from_slice(bytemuck::bytes_of(&value));
        are_harmless &= is_harmless;
    }
    are_harmless
}

/// As [`Iterator::all`], without the early exit that would keep it from being vectorised.
fn all(block: &[f64], test: impl Fn(f64) -> bool) -> bool {
    block.iter().fold(true, |all, &it| all & test(it))
}

#[cfg(test)]
mod tests {
    use super::super::strided::converter;
    use super::*;

    #[test]
    fn it_agrees_with_the_rule_wherever_it_answers() {
        let doubles = [
            0.0,
            -0.0,
            1.0,
            0.1,
            -3.0,
            1e-50,
            1e39,
            3e9,
            16777217.0,
            16777217.5,
            2_f64.powi(63),
            2_f64.powi(64),
            f64::INFINITY,
        ];
        let singles = [0.5_f32, 2.0, -1.0, 2_f32.powi(31)].map(|it| u64::from(it.to_bits()));
        let whole = [1, 2, 255, 16_777_217, 1 << 31, (1 << 53) + 1, 1 << 63, u64::MAX];
        let types = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8"];
        let mut answers = 0;
        for base in [Base::Float, Base::Double, Base::Int, Base::Uint, Base::Long, Base::Ulong, Base::Bool] {
            let encoding = Encoding { base, format: None };
            for (letter, size) in types.map(|name| (&name[..1], name[1..].parse::<usize>().unwrap())) {
                for bits in doubles.map(f64::to_bits).into_iter().chain(singles).chain(whole) {
                    let Some(stored) = convert(&bits.to_le_bytes()[..size], letter, size, encoding) else { continue };
                    let number = converter(letter, size).unwrap()(bits & (u64::MAX >> (64 - 8 * size)));
                    assert_eq!(Some(encoding.read(&stored)), number.bits(encoding), "{number} as {base:?}");
                    assert_eq!(number.loss(encoding, encoding.read(&stored)), None, "{number} as {base:?}");
                    answers += 1;
                }
            }
        }
        assert!(answers > 1000, "{answers}");
    }
}
