//! Adds up the tallies of a run's launches, and puts them into words.

use std::collections::BTreeMap;

use cgis_ir::shape::position;
use cgis_ir::{Base, BinaryOp, Bits, KernelId, Name, UnaryOp};
use cgis_opt::probe::{Access, Site, Subject};

use super::machine::from_words;
use super::tally::{NOWHERE, Tallies, Tally, approximate};
use crate::probing::too_many_iterations;
use crate::{Count, Fault, FaultKind, Findings};

/// When a launch was, and where it ran.
#[derive(Clone, Default)]
pub(super) struct Launch {
    pub(super) number: u64,
    /// The number of the execution of CONTROL.
    pub(super) execution: u64,
    pub(super) extents: Vec<u32>,
}

/// What the probes of one kernel have seen in all its launches.
#[derive(Default)]
pub(super) struct KernelTallies {
    elements: u64,
    /// By site, with the launch that `first` is from.
    tallies: Vec<(Tally, Launch)>,
}

impl KernelTallies {
    /// Adds a launch.
    pub(super) fn add(&mut self, launch: &Launch, tallies: &Tallies) {
        self.elements += launch.extents.iter().map(|&extent| u64::from(extent)).product::<u64>();
        self.tallies.resize(self.tallies.len().max(tallies.0.len()), Default::default());
        for ((all, first_launch), &tally) in self.tallies.iter_mut().zip(&tallies.0) {
            if all.first.is_none() && tally.first.is_some() {
                *first_launch = launch.clone();
            }
            all.add(Tally { first: all.first.or(tally.first), ..tally });
        }
    }

    fn counts(&self, kernel: KernelId, sites: &[Site]) -> impl Iterator<Item = Count> {
        let mut counts = BTreeMap::new();
        for (number, site) in sites.iter().enumerate() {
            let (Subject::Statement | Subject::Branch | Subject::Iterations, &[statement]) =
                (&site.subject, &site.path[..])
            else {
                continue;
            };
            let tally = self.tallies.get(number).map(|&(tally, _)| tally).unwrap_or_default();
            let new = Count { statement, kernel, elements: self.elements, runs: 0, groups: None, iterations: None };
            let count = counts.entry(statement).or_insert(new);
            match site.subject {
                Subject::Branch => count.groups = Some((tally.count, tally.sum)),
                Subject::Iterations => count.iterations = Some((tally.sum, tally.most)),
                _ => count.runs = tally.count,
            }
        }
        counts.into_values()
    }

    /// Each with its launch and its element.
    fn faults(&self, kernel: KernelId, sites: &[Site]) -> impl Iterator<Item = ((u64, u32), Fault)> {
        sites.iter().zip(&self.tallies).filter_map(move |(site, (tally, launch))| {
            let (element, sample) = tally.first?;
            let (kind, message) = describe(&site.subject, sample, &launch.extents)?;
            let position = if element == NOWHERE { Vec::new() } else { position(element.into(), &launch.extents) };
            let path = site.path.clone();
            let fault =
                Fault { kind, kernel, path, message, position, execution: launch.execution, times: tally.count };
            Some(((launch.number, element), fault))
        })
    }
}

/// What the tallies of these kernels hold.
pub(super) fn findings<'a>(kernels: impl Iterator<Item = (KernelId, &'a KernelTallies, &'a [Site])>) -> Findings {
    let (mut faults, mut counts) = (Vec::new(), Vec::new());
    for (kernel, tallies, sites) in kernels {
        faults.extend(tallies.faults(kernel, sites));
        counts.extend(tallies.counts(kernel, sites));
    }
    faults.sort_by_key(|&(first, _)| first);
    Findings { faults: faults.into_iter().map(|(_, fault)| fault).collect(), counts, loops: Vec::new() }
}

/// Positions or extents, with commas.
fn list(words: &[u32]) -> String {
    words.iter().map(|word| word.cast_signed().to_string()).collect::<Vec<_>>().join(", ")
}

fn number(base: Base, bits: Bits) -> String {
    match base.real(bits) {
        f64::INFINITY => "infinity".into(),
        f64::NEG_INFINITY => "-infinity".into(),
        _ => base.spell(bits),
    }
}

/// A number of which a probe has seen one word. For a `double` that is the high one, which gives five digits.
fn sampled(base: Base, word: u32) -> String {
    if base != Base::Double {
        return number(base, word.into());
    }
    let rounded: f64 =
        format!("{:.4e}", approximate(base, word)).parse().expect("Rust reads the numbers that it writes");
    number(base, rounded.to_bits())
}

fn sign(op: BinaryOp) -> char {
    match op {
        BinaryOp::Add => '+',
        BinaryOp::Subtract => '-',
        BinaryOp::Divide => '/',
        BinaryOp::Remainder => '%',
        _ => '*',
    }
}

/// The kind of a conflict at an element, and what happened. The other position `wrote` there, or else read.
fn conflict(access: Access, element: &str, other: &str, wrote: bool) -> (FaultKind, String) {
    let race = |own: &str, theirs: &str| {
        (FaultKind::Race, format!("this {own} `{element}`, which element [{other}] {theirs} in the same call"))
    };
    match access {
        Access::Store => {
            (FaultKind::WritebacksCollide, format!("element [{other}] also wrote to `{element}`, with another value"))
        }
        Access::Read => race("reads", "writes"),
        Access::Write => race("writes", if wrote { "also writes" } else { "reads" }),
    }
}

/// The kind of a fault, and what happened, in a launch of these extents.
fn describe(subject: &Subject, sample: [u32; 3], launch: &[u32]) -> Option<(FaultKind, String)> {
    let numbers = |base: Base| sample.map(|word| sampled(base, word));
    let outside_array = |name: &Option<Name>, length: u32| {
        let array = name.as_ref().map(|name| format!(" in `{name}`")).unwrap_or_default();
        format!("[{}]{array} is not from 0 to {}", sample[0].cast_signed(), length - 1)
    };
    let outside = |name, extents: &[u32]| {
        format!("[{}] is outside `{name}<{}>`", list(&sample[..extents.len()]), list(extents).replace(' ', ""))
    };
    Some(match subject {
        Subject::Statement | Subject::Branch | Subject::Iterations => return None,
        Subject::MaxCount(most) => (FaultKind::TooManyIterations, too_many_iterations(sample[0], *most)),
        Subject::Lookup(name, extents) => {
            (FaultKind::LookupClamped, format!("a lookup was clamped: {}", outside(name, extents)))
        }
        Subject::Writeback(name, extents) => {
            (FaultKind::WritebackDropped, format!("a store was dropped: {}", outside(name, extents)))
        }
        Subject::Conflict(access, name, extents) => {
            let [entry, other, wrote] = sample;
            let element = position((entry % extents.iter().product::<u32>()).into(), extents);
            conflict(
                *access,
                &format!("{name}[{}]", list(&element)),
                &list(&position(other.into(), launch)),
                wrote != 0,
            )
        }
        Subject::IndexRead(name, length) => {
            (FaultKind::IndexClamped, format!("a read was clamped: the index {}", outside_array(name, *length)))
        }
        Subject::IndexWrite(name, length) => {
            (FaultKind::IndexDropped, format!("a write was dropped: the index {}", outside_array(name, *length)))
        }
        Subject::Unary(op, base) => {
            let [result, operand, _] = numbers(*base);
            let name = match op {
                UnaryOp::Log2 => "ld".into(),
                UnaryOp::InverseSqrt => "rsqrt".into(),
                _ => format!("{op:?}").to_lowercase(),
            };
            (FaultKind::NotFinite, format!("`{name}({operand})` gave {result}"))
        }
        Subject::Binary(op, base) => {
            let [result, left, right] = numbers(*base);
            (FaultKind::NotFinite, format!("`{left} {} {right}` gave {result}", sign(*op)))
        }
        Subject::Product => {
            (FaultKind::NotFinite, format!("this product of finite numbers gave {}", sampled(Base::Float, sample[0])))
        }
        Subject::Divisor(op) => {
            (FaultKind::DivisionByZero, format!("the right side of an integer `{}` was 0", sign(*op)))
        }
        Subject::Overflow(base) => {
            let [_, left, right] = sample.map(u32::cast_signed);
            let sum = if base.is_64_bit() { "a sum".to_owned() } else { format!("the sum of {left} and {right}") };
            (FaultKind::SumOverflow, format!("{sum} does not fit in `{}`", base.name()))
        }
        Subject::Conversion { from, to } => {
            let value = number(*from, from_words(sample[1], sample[2]));
            (FaultKind::DoesNotFit, format!("{value} does not fit in `{}`", to.name()))
        }
        Subject::Grouping => {
            let base = Base::ALL[sample[2] as usize];
            let [left, right, _] = numbers(base);
            let message = if base.is_64_bit() && base.is_integer() {
                "three values gave different results in the two groupings".to_owned()
            } else {
                format!("three values gave {left} in one grouping, and {right} in the other")
            };
            (FaultKind::NotAssociative, message)
        }
    })
}
