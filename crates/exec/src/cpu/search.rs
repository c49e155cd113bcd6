//! Finds the first element that reaches a breakpoint.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::code::Code;
use super::machine::{Machine, Shared, Stopped};
use super::tile::{LANES, Order};

/// An element for which `code` meets a `Stop`, in the first tile of `elements` that has one. The tile ends there, so an
/// earlier element of it might yet have met one.
pub(super) fn find_stop(
    code: &Code,
    shared: &Shared,
    order: Order,
    elements: Range<usize>,
) -> Result<Option<usize>, Stopped> {
    let (next, stop) = (AtomicUsize::new(elements.start), &shared.seen.stop);
    let end = || elements.end.min(stop.load(Ordering::Relaxed));
    let work = |_| {
        let mut machine = Machine::new(code, shared, order);
        let starts = std::iter::repeat_with(|| next.fetch_add(LANES, Ordering::Relaxed));
        for start in starts.take_while(|&start| start < end()) {
            shared.poll()?;
            machine.tile.move_to(start, elements.end);
            match machine.run() {
                Ok(()) => {}
                Err(stopped) if shared.watch.is_over() => return Err(stopped),
                Err(_) => break,
            }
        }
        Ok(())
    };
    (0..rayon::current_num_threads().min(elements.len().div_ceil(LANES))).into_par_iter().try_for_each(work)?;
    Ok(Some(end()).filter(|element| elements.contains(element)))
}
