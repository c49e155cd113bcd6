//! NumPy's `.npz` files: a zip archive with a `.npy` file for each name.

mod deferred;

use std::io::{self, BufWriter, Cursor, Read, Seek, Write};
use std::path::Path;

use cgis_driver::Code;
use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::{Fallible, Place};
use cgis_driver::target;
use cgis_driver::wording::listed;
use cgis_ir::{Program, Target};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use self::deferred::Deferred;
use super::{MAX_DATA_BYTES, Slot, npy, slot};

/// An archive being read.
struct Archive<'a> {
    path: &'a Path,
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// The name of each entry's array.
    names: Vec<String>,
}

/// Reads every array, as the data of its name.
pub(super) fn read_all(path: &Path, bytes: &[u8], program: &Program) -> Fallible<Vec<Datum>> {
    Archive::open(path, bytes)?.read_named(program, |_| true)
}

/// Reads the arrays that are named after the slot or its fields, or else the only one.
pub(super) fn read_one(slot: Slot, bytes: &[u8]) -> Fallible<Vec<Datum>> {
    let (mut archive, name) = (Archive::open(slot.path, bytes)?, slot.name());
    let belongs = |entry: &str| entry.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    match archive.names.as_slice() {
        names if names.iter().any(|entry| belongs(entry)) => archive.read_named(slot.program, belongs),
        [_] => npy::read(slot, &archive.unpack(0)?),
        [] => Err(slot.fault(Code::BadData, "holds no array").into()),
        names => Err(slot.fault(Code::BadData, format!("has no array `{name}`, only {}", listed(names))).into()),
    }
}

impl<'a> Archive<'a> {
    fn open(path: &'a Path, bytes: &'a [u8]) -> Fallible<Self> {
        let damaged = |error| slot::damaged(path, ".npz", format!("it is cut short, or no zip archive ({error})"));
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let (mut names, mut total) = (Vec::new(), 0_u64);
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(damaged)?;
            let name = entry.name().map_err(damaged)?;
            names.push(name.strip_suffix(".npy").unwrap_or(&name).to_owned());
            total = total.saturating_add(entry.size());
        }
        if total > MAX_DATA_BYTES { Err(slot::too_large(path)) } else { Ok(Self { path, zip, names }) }
    }

    fn read_named(&mut self, program: &Program, wanted: impl Fn(&str) -> bool) -> Fallible<Vec<Datum>> {
        let (path, mut data) = (self.path, Vec::new());
        for index in 0..self.names.len() {
            if wanted(&self.names[index]) {
                let target = super::entry(program, &self.names[index], || Place::whole(path), &data)?;
                data.extend(npy::read(Slot { path, program, target: &target }, &self.unpack(index)?)?);
            }
        }
        Ok(data)
    }

    /// An entry's bytes, and never more than it declares.
    fn unpack(&mut self, index: usize) -> Fallible<Vec<u8>> {
        let mut attempt = || {
            let (entry, mut bytes) = (self.zip.by_index(index)?, Vec::new());
            let size = entry.size();
            if entry.take(size + 1).read_to_end(&mut bytes)? as u64 != size {
                return Err(io::Error::other("it is not of the size that it declares"));
            }
            Ok(bytes)
        };
        attempt().map_err(|error| {
            slot::damaged(self.path, ".npz", format!("cannot unpack `{}`: {error}", self.names[index]))
        })
    }
}

/// Writes an archive without compression, as `numpy.savez` does.
pub(super) fn write<'a>(
    out: impl Write + Seek,
    program: &Program,
    data: impl IntoIterator<Item = (&'a Target, &'a Array)>,
) -> io::Result<()> {
    let mut zip = ZipWriter::new(Deferred::new(out));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    for (target, array) in data {
        zip.start_file(format!("{}.npy", target::name(program, target)), options)?;
        let mut entry = BufWriter::new(&mut zip);
        npy::write(&mut entry, program, target, array)?;
        entry.flush()?;
    }
    zip.finish()?.finish()
}
