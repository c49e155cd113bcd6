//! `.bin` files: nothing but the stored form.

use std::path::Path;

use cgis_driver::Code;
use cgis_driver::array::Datum;
use cgis_driver::diagnostic::Fallible;
use cgis_driver::wording::counted;
use cgis_ir::{Base, Program, Target};

use super::{DataFile, number};

/// Takes the elements. Their count is all that is known of the shape.
pub(super) fn read(file: DataFile, bytes: Vec<u8>) -> Fallible<Datum> {
    let codec = file.codec();
    let size = codec.bytes();
    let single = file.dimensions() == 0;
    let count = bytes.len() / size;
    if count == 0 || count * size != bytes.len() || single && count > 1 {
        let need = if single { format!("{size}") } else { format!("a multiple of {size}, and at least {size}") };
        let problem = format!("has {}, but {} and needs {need}", counted(bytes.len(), "byte"), file.description());
        let help = "a `.bin` file has no header, and four little-endian bytes for each component: eight for a 64-bit \
                    type, and one or two in a format";
        return Err(file.fault(Code::SizeMismatch, problem).help(help).into());
    }
    check_bools(file.path, file.program, file.target, &bytes)?;
    Ok(file.datum(if single { Vec::new() } else { vec![count as u32] }, bytes))
}

/// Refuses raw elements from the file at `path` in which a `bool` is neither 0 nor 1.
pub fn check_bools(path: &Path, program: &Program, target: &Target, bytes: &[u8]) -> Fallible<()> {
    let file = DataFile { path, program, target };
    let codec = file.codec();
    let bools = codec.components().iter().filter(|(_, encoding)| encoding.base == Base::Bool);
    let wrong = bools.filter_map(|&(offset, encoding)| {
        let mut values = (offset..bytes.len()).step_by(codec.bytes()).map(|at| (at, encoding.read(&bytes[at..])));
        values.find(|&(_, value)| value > 1)
    });
    let Some((at, value)) = wrong.min() else { return Ok(()) };
    Err(file.fault(Code::BadData, format!("has {value} at byte {at}, {}", number::does_not_fit(Base::Bool))).into())
}
