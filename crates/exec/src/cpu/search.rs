//! Finds the first element that reaches a breakpoint.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::code::Code;
use super::machine::{Machine, Shared, Stopped};
use super::tile::{LANES, Order};

/// The first element from `from` on for which `code` meets a `Stop`.
pub(super) fn first_stop(code: &Code, shared: &Shared, order: Order, from: usize) -> Result<Option<usize>, Stopped> {
    let (next, stop) = (AtomicUsize::new(from), &shared.seen.stop);
    let end = || order.len().min(stop.load(Ordering::Relaxed));
    let work = |_| {
        let mut machine = Machine::new(code, shared, order);
        let mut start = next.fetch_add(LANES, Ordering::Relaxed);
        while start < end() {
            shared.poll()?;
            machine.tile.move_to(start, end().max(start + 1));
            match machine.run() {
                Ok(()) => start = next.fetch_add(LANES, Ordering::Relaxed),
                Err(stopped) if shared.watch.is_over() => return Err(stopped),
                // An element has met a `Stop`. Those before it may yet do so, and run again without it.
                Err(_) => {}
            }
        }
        Ok(())
    };
    (0..rayon::current_num_threads().min(order.len().div_ceil(LANES))).into_par_iter().try_for_each(work)?;
    Ok(Some(end()).filter(|&element| element < order.len()))
}
