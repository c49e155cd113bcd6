//! Random programs of the kinds of work that have a strategy of their own, under random schedules.
//!
//! Each module writes the programs of one kind, and hands them to [`check`]. Inputs are random: floats are multiples of
//! 1/4 from -8 to 8, and integers have any value. Results must be equal, but for streams and scalars named `rough…`.

mod axes;
mod axis_sums;
mod bins;
mod control;
mod loop_tiles;
mod merged_folds;
mod products;
mod shared_loops;
mod stencils;
mod transpose;

use crate::batch::{self, Coverage};
use crate::dice::Dice;

/// The number of programs of each kind in the quick batch.
const QUICK: u64 = 12;

/// Checks the programs that `program` writes. Each of the `phrases` must be in the description of a schedule that one
/// of them really ran under.
fn check(program: fn(&Dice) -> String, phrases: &[&str]) {
    let coverage: Vec<Coverage> = phrases
        .iter()
        .map(|&phrase| Coverage::new(format!("ran with `{phrase}`"), move |it| it.schedules.contains(phrase)))
        .collect();
    batch::check(QUICK, |seed| program(&Dice::new(seed)), &coverage);
}
