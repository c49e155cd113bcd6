//! Tells how a table is written from its text.

use super::cells::is_value;
use crate::Slot;

/// How many lines from the end have a say in which separator a file has.
const SAMPLED_LINES: usize = 200;

/// Whether a text starts with a comment, and not with one of Excel's errors.
pub(super) fn is_comment(text: &str) -> bool {
    let first = || text.split([',', ';', '\t', '\r', '\n']).next().unwrap_or_default();
    text.trim_start_matches(' ').starts_with('#') && !is_value(first())
}

/// The separator that the lines of numbers have.
pub(super) fn separator(text: &str, slot: Slot) -> u8 {
    let lines = || text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty() && !is_comment(line));
    let unquoted = |line: &str| line.split('"').step_by(2).collect::<Vec<_>>().join("0");
    let is_numbers = |line: &&str| line.split([',', ';', '\t', ' ', '"']).all(|cell| cell.is_empty() || is_value(cell));
    let mut sample: Vec<_> = lines().rev().take(SAMPLED_LINES).filter(is_numbers).map(unquoted).collect();
    if sample.is_empty() {
        sample.extend(lines().next_back().map(unquoted));
    }
    let has = |separator: u8| sample.iter().any(|line| line.as_bytes().contains(&separator));
    // In `1,5 2,5` the commas are decimal.
    let decimal = |word: &str| word.split_once(',').is_none_or(|(a, b)| !a.is_empty() && b.parse::<f64>().is_ok());
    let spaced = has(b' ') && sample.iter().all(|line| is_numbers(&line.as_str()) && line.split(' ').all(decimal));
    // So they are in a single column of floats, under a header of one name.
    let single = slot.dimensions() < 2
        && slot.ty().as_vector().is_some_and(|vector| vector.width == 1 && vector.base.is_floating())
        && lines().take_while(|line| !is_numbers(line)).last().is_some_and(|header| !header.contains([',', ' ']))
        && lines().filter(is_numbers).nth(1).is_some()
        && sample.iter().all(|line| decimal(line) && !line.contains('.'));
    match [b';', b'\t'].into_iter().find(|&separator| has(separator)) {
        Some(separator) => separator,
        None if spaced => b' ',
        None if single && has(b',') => b';',
        None if has(b' ') && !has(b',') => b' ',
        None => b',',
    }
}
