//! Each operation and each format has the interpreter's bits in machine code, for all pairs of some hard numbers.
//!
//! The code differs with what the operands are. So each is tried as an element, as a number that all lanes share, and
//! as a constant.

use std::fmt::Write;
use std::sync::Arc;

use cgis_ir::{Base, Bits, Format, scalar};

use crate::compare::lower;
use crate::devices::Trial;
use crate::machine_code::{SPECIAL, compare_on};
use crate::memory::{Memory, sizes};

const NUMBERS: [Base; 6] = [Base::Int, Base::Uint, Base::Float, Base::Long, Base::Ulong, Base::Double];

/// As many hard numbers as [`SPECIAL`] has.
fn hard_numbers(base: Base) -> Vec<Bits> {
    if base.is_floating() {
        return SPECIAL.iter().map(|real| scalar::convert(Base::Double, base, real.to_bits())).collect();
    }
    let (all, mut rng) = (base.truncate(Bits::MAX), fastrand::Rng::with_seed(1));
    let near = [0, 1, 2, 3, 7, 31, 32, 33, 64, 255, 65_536, all, all - 1, all - 6, all / 2, all / 2 + 1, all / 3];
    near.into_iter().chain(std::iter::repeat_with(|| rng.u64(..=all))).take(SPECIAL.len()).collect()
}

/// Checks some expressions of `a` and `b`, which have type `base`. Each comes with the declaration of its result, in
/// which `#` stands for the name and the sizes.
fn check(base: Base, expressions: &[(String, String)]) {
    let (ty, numbers) = (base.name(), hard_numbers(base));
    let (count, pairs) = (numbers.len(), numbers.len().pow(2));
    let mut text = format!("PROGRAM p; INTERFACE extern in {ty} left<N{pairs}>, right<N{pairs}>;\n");
    let mut control = String::new();
    for (number, (declaration, expression)) in expressions.iter().enumerate() {
        let [own, shared] = [format!("own{number}<N{pairs}>"), format!("shared{number}<N17, N{pairs}>")];
        writeln!(
            text,
            "extern out {}; extern out {};",
            declaration.replace('#', &own),
            declaration.replace('#', &shared)
        )
        .unwrap();
        writeln!(control, "forall (a in left, b in right, r in own{number}) r = {expression};").unwrap();
        let in_row = expression.replace("(a)", "(left[indexY(r)])").replace("(b)", "(right[indexY(r)])");
        writeln!(control, "forall (r in shared{number}) r = {in_row};").unwrap();
    }
    let text = format!("{text}CODE import \"std/bits.cgish\"; import \"std/math.cgish\"; CONTROL\n{control}");
    let program = Arc::new(lower(&text).unwrap_or_else(|failure| panic!("{failure}")));
    let (program, sizes) =
        cgis_ir::expand(&program, &sizes(&program)).unwrap_or_else(|fault| panic!("{}", fault.message));
    let mut inputs = Memory::new(&program, &sizes, 0);
    inputs.streams[0] = (0..pairs).map(|pair| numbers[pair / count]).collect();
    inputs.streams[1] = (0..pairs).map(|pair| numbers[pair % count]).collect();
    let trial = Trial { sizes, inputs, executions: 1, has_guards: false };
    compare_on(&program, &trial, 1).unwrap_or_else(|failure| panic!("{ty}: {failure}\n{text}"));
}

#[test]
fn operators() {
    for base in NUMBERS {
        let (own, mut expressions) = (format!("{} #", base.name()), Vec::new());
        let (bitwise, constants): (&[&str], &[&str]) = if base.is_integer() {
            (&["&", "|", "^", "<<", ">>", "<<<", ">>>"], &["1", "7", "16", "2147483647"])
        } else {
            (&[], &["0.0", "0.1", "-4.0"])
        };
        for op in ["+", "-", "*", "/", "%", "min", "max"].iter().chain(bitwise) {
            let operands = ["(b)"].iter().chain(constants);
            expressions.extend(operands.map(|operand| (own.clone(), format!("(a) {op} {operand}"))));
            expressions.push((own.clone(), format!("{} {op} (b)", constants[1])));
        }
        if base.is_signed_integer() {
            expressions.extend(
                ["(a) / -8", "(a) % -8", "(a) / -5", "(a) % -5", "(a) / -1"].map(|it| (own.clone(), it.into())),
            );
        }
        if base == Base::Int {
            // The least number is its own magnitude.
            let least = [
                "-2147483648 / ((b) & 15)",
                "-2147483648 % ((b) & 15)",
                "(a) / -2147483648",
                "indexX(r) / -2147483648",
            ];
            expressions.extend(least.into_iter().chain(["-2147483648 / indexX(r)"]).map(|it| (own.clone(), it.into())));
        }
        if base == Base::Float {
            // Rust computes both operands of the sum.
            expressions.push((own.clone(), "float(long((a)) % 7) + (a) % (b)".into()));
            expressions.push(("long #".into(), "long((a)) + ((a) % (b) > 0 ? 1 : 0)".into()));
        }
        for op in ["<", "<=", ">", ">=", "==", "!="] {
            expressions.push(("bool #".into(), format!("(a) {op} (b)")));
            expressions.push((own.clone(), format!("(a) {op} (b) ? (a) + (b) : (b)")));
        }
        check(base, &expressions);
    }
}

#[test]
fn functions_and_conversions() {
    for base in NUMBERS {
        let functions: &[&str] = if base.is_integer() {
            &["-", "~", "abs", "popcount", "clz", "ctz", "reverse_bits"]
        } else {
            &["-", "abs", "flr", "frc", "sqrt", "rsqrt", "sin", "cos", "tan", "exp", "exp2", "ln", "ld"]
        };
        let name = base.name();
        let mut expressions: Vec<_> =
            functions.iter().map(|it| (format!("{name} #"), format!("{name}({it}((a)))"))).collect();
        expressions.extend(NUMBERS.map(|to| (format!("{} #", to.name()), format!("{}((a) + (b))", to.name()))));
        for format in Format::ALL.into_iter().filter(|format| format.bases().contains(&base)) {
            expressions.push((format!("{name} # : {}", format.name()), "(a) * (b)".into()));
            expressions.push((format!("{name}3 # : {}", format.name()), "[(a), (b), (a) - (b)]".into()));
        }
        check(base, &expressions);
    }
}

#[test]
fn every_stored_form_is_widened_alike() {
    for format in Format::ALL {
        let (base, name, count) = (format.bases()[0], format.name(), 1_u32 << (8 * format.bytes()));
        let ty = base.name();
        let text = format!(
            "PROGRAM p; INTERFACE extern in {ty} narrow<N{count}> : {name}; extern out {ty}2 wide<N{count}>; CODE CONTROL \
             forall (n in narrow, w in wide) w = [n, narrow[indexX(w) ^ 5]];"
        );
        let program = Arc::new(lower(&text).unwrap_or_else(|failure| panic!("{failure}")));
        let (sizes, mut inputs) = (sizes(&program), Memory::new(&program, &sizes(&program), 0));
        inputs.streams[0] = (0..count).map(|stored| format.widen(stored as u16).into()).collect();
        let trial = Trial { sizes, inputs, executions: 1, has_guards: false };
        compare_on(&program, &trial, 1).unwrap_or_else(|failure| panic!("{name}: {failure}"));
    }
}
