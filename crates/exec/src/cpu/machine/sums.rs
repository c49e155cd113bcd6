//! Sums of floats to which many positions add in turn.
//!
//! A `float` has 24 bits, so a sum loses more of each term as it grows, and at last all of it. What it loses of a term
//! that is far smaller than itself is therefore kept, and added to the next such term. This is Kahan's summation.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Shared;
use crate::cpu::code::Column;

/// How many times larger than a term a sum must be for its loss to be kept.
const SMALL_TERM_RATIO: f32 = 4096.0;

/// What the sums of one launch have lost, by column and entry. A column has no list until it loses something.
#[derive(Default)]
pub(in crate::cpu) struct Sums(Mutex<FxHashMap<Column, Vec<f32>>>);

impl Sums {
    /// Adds each `float` of `writes` to its entry.
    pub(in crate::cpu) fn add(&self, shared: &Shared, column: Column, writes: &[[u32; 2]]) {
        let entries = shared.memory.positions(column.buffer) * shared.layout.buffers[column.buffer].planes as usize;
        let mut columns = self.0.lock();
        let losses = columns.entry(column).or_default();
        shared.memory.update(column, writes.iter().map(|&[entry, term]| (entry, term)), |entry, sum, term| {
            let (sum, term) = (f32::from_bits(sum), f32::from_bits(term));
            if sum.abs() > SMALL_TERM_RATIO * term.abs() {
                if losses.is_empty() {
                    *losses = vec![0.0; entries];
                }
                add_small_term(sum, term, &mut losses[entry as usize]).to_bits()
            } else {
                (sum + term).to_bits()
            }
        });
    }
}

/// Adds a term and the earlier loss to a far larger sum, and replaces the loss.
fn add_small_term(sum: f32, term: f32, loss: &mut f32) -> f32 {
    let wanted = term + *loss;
    let next = sum + wanted;
    *loss = if next.is_finite() { wanted - (next - sum) } else { 0.0 };
    next
}
