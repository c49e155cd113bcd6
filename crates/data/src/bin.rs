//! `.bin` files: nothing but little-endian words.

use std::io::{self, Write};

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::Fallible;
use cgis_driver::wording::counted;
use cgis_ir::Base;

use super::{Slot, number};

/// Reads the elements. Their count is all that is known of the shape.
pub(super) fn read(slot: Slot, bytes: &[u8]) -> Fallible<Datum> {
    let bases = slot.ty().bases();
    let (size, single) = (bases.len() * 4, slot.dimensions() == 0);
    let count = bytes.len() / size;
    if count == 0 || count * size != bytes.len() || single && count > 1 {
        let need = if single { format!("{size}") } else { format!("a multiple of {size}, and at least {size}") };
        let problem = format!("has {}, but {} and needs {need}", counted(bytes.len(), "byte"), slot.description());
        let help = "a `.bin` file has four little-endian bytes for each component, and no header";
        return Err(slot.fault(Code::SizeMismatch, problem).help(help).into());
    }
    let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    if bases.contains(&Base::Bool)
        && let Some(index) =
            words.iter().zip(bases.iter().cycle()).position(|(word, base)| *base == Base::Bool && *word > 1)
    {
        let problem = format!("has {} at byte {}, {}", words[index], index * 4, number::misfit(Base::Bool));
        return Err(slot.fault(Code::BadData, problem).into());
    }
    Ok(slot.datum(if single { Vec::new() } else { vec![count as u32] }, words))
}

/// Writes words.
pub(super) fn write(out: &mut impl Write, words: &[u32]) -> io::Result<()> {
    words.iter().try_for_each(|word| out.write_all(&word.to_le_bytes()))
}
