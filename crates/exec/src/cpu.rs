//! The CPU back end: many elements in lock step, on all cores.
//!
//! A kernel runs as [`native`] code where it can. Otherwise [`predication`] turns its SSA form into [`code`] for the
//! lane [`machine`], an interpreter. There a register is a row of lanes, one for each element of a [`tile`], and a
//! branch is a mask. Both kinds of code are driven by [`map`], [`fold`] and [`scatter`], which cut a launch into jobs
//! that [`parallel`] spreads over the threads.

mod buffer;
mod claims;
mod code;
mod findings;
mod fold;
mod kernel;
mod logger;
mod machine;
mod map;
mod memory;
mod native;
mod parallel;
mod predication;
mod registers;
mod runner;
mod scatter;
mod shared;
mod sort;
mod superinstructions;
mod tally;
#[cfg(test)]
mod tests;
mod tile;

use cgis_native::InstructionSet;

pub(crate) use self::buffer::Buffer;
pub(crate) use self::memory::allocate;
pub(crate) use self::runner::{Runner, move_pieces};
use crate::{DeviceInfo, Error, ErrorKind, Result};

/// The variable of the environment that chooses how kernels run.
const CHOICE: &str = "CGIS_CPU_CODE";
const INTERPRETER: &str = "interpreter";

/// The instruction set that kernels are compiled for. Without one, they are interpreted.
pub(crate) fn instruction_set() -> Result<Option<InstructionSet>> {
    let wanted = std::env::var_os(CHOICE).unwrap_or_default();
    if wanted.is_empty() {
        return Ok(InstructionSet::preferred());
    }
    let available = InstructionSet::available();
    let found = available.iter().copied().find(|set| wanted.eq_ignore_ascii_case(set.name()));
    if found.is_none() && !wanted.eq_ignore_ascii_case(INTERPRETER) {
        let names: Vec<&str> = available.iter().map(|set| set.name()).chain([INTERPRETER]).collect();
        let message = format!("{CHOICE} is `{}`, which this machine cannot run", wanted.display());
        return Err(Error::new(ErrorKind::Device, message).help(format!("it can run: {}", names.join(", "))));
    }
    Ok(found)
}

/// This machine's processor, as reports name it.
pub(crate) fn info(set: Option<InstructionSet>) -> DeviceInfo {
    let threads = rayon::current_num_threads();
    let code = set.map_or_else(|| format!("{}, interpreted", machine::instruction_set()), |set| set.name().to_owned());
    let name = format!("CPU, {threads} thread{}, {code}", if threads == 1 { "" } else { "s" });
    DeviceInfo { backend: "cpu".into(), name, software: false }
}
