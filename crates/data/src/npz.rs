//! NumPy's `.npz` files: a zip archive with a `.npy` file for each name.

use std::io::{self, BufWriter, Cursor, Read, Seek, Write};
use std::path::Path;

use cgis_driver::Code;
use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::target;
use cgis_driver::wording::listed;
use cgis_ir::{Program, Target};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::deferred::Deferred;
use super::{DataFile, MAX_DATA_BYTES, checkpoint, data_file, npy};

/// An archive being read.
pub(super) struct Archive<'a> {
    path: &'a Path,
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// The name of each entry's array.
    names: Vec<String>,
}

/// Reads every array, as the data of its name.
pub(super) fn read_all(path: &Path, bytes: &[u8], program: &Program) -> Fallible<Vec<Datum>> {
    let mut archive = Archive::open(path, bytes)?;
    if archive.has(checkpoint::VERSION_ENTRY) {
        let fault =
            Diagnostic::error(Code::BadData, Place::whole(path), format!("`{}` is a checkpoint", path.display()));
        return Err(fault.help("go on from it with `--resume`, or take one of its arrays with `--load`").into());
    }
    archive.read_named(program, |_| true)
}

/// Reads the arrays that are named after the target or its fields, or else the only one.
pub(super) fn read_one(file: DataFile, bytes: &[u8]) -> Fallible<Vec<Datum>> {
    let mut archive = Archive::open(file.path, bytes)?;
    let name = file.name();
    let belongs = |entry: &str| entry.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
    match archive.names.as_slice() {
        names if names.iter().any(|entry| belongs(entry)) => archive.read_named(file.program, belongs),
        [_] => npy::read(file, &archive.unpack(0)?),
        [] => Err(file.fault(Code::BadData, "holds no array").into()),
        names => Err(file.fault(Code::BadData, format!("has no array `{name}`, only {}", listed(names))).into()),
    }
}

impl<'a> Archive<'a> {
    pub(super) fn open(path: &'a Path, bytes: &'a [u8]) -> Fallible<Self> {
        let damaged = |error| data_file::damaged(path, ".npz", format!("it is cut short, or no zip archive ({error})"));
        let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        let mut names = Vec::new();
        let mut total = 0_u64;
        for index in 0..zip.len() {
            let entry = zip.by_index_raw(index).map_err(damaged)?;
            let name = entry.name().map_err(damaged)?;
            names.push(name.strip_suffix(".npy").unwrap_or(&name).to_owned());
            total = total.saturating_add(entry.size());
        }
        if total > MAX_DATA_BYTES { Err(data_file::too_large(path)) } else { Ok(Self { path, zip, names }) }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    /// The `.npy` file of the array with this name, if there is one.
    pub(super) fn entry(&mut self, name: &str) -> Option<Fallible<Vec<u8>>> {
        let index = self.names.iter().position(|known| known == name)?;
        Some(self.unpack(index))
    }

    /// Reads the arrays whose names are `wanted`, each as the data of its name.
    pub(super) fn read_named(&mut self, program: &Program, wanted: impl Fn(&str) -> bool) -> Fallible<Vec<Datum>> {
        let path = self.path;
        let names = super::Names::of(program);
        let mut data = Vec::new();
        for index in 0..self.names.len() {
            if wanted(&self.names[index]) {
                let target = names.target(&self.names[index], || Place::whole(path), &data)?;
                data.extend(npy::read(DataFile { path, program, target: &target }, &self.unpack(index)?)?);
            }
        }
        Ok(data)
    }

    /// An entry's bytes, and never more than it declares.
    fn unpack(&mut self, index: usize) -> Fallible<Vec<u8>> {
        let mut attempt = || {
            let entry = self.zip.by_index(index)?;
            let mut bytes = Vec::new();
            let size = entry.size();
            if entry.take(size + 1).read_to_end(&mut bytes)? as u64 != size {
                return Err(io::Error::other("it is not of the size that it declares"));
            }
            Ok(bytes)
        };
        attempt().map_err(|error| {
            data_file::damaged(self.path, ".npz", format!("cannot unpack `{}`: {error}", self.names[index]))
        })
    }
}

/// An archive being written. It has no compression, like those of `numpy.savez`.
pub(super) struct Writer<W: Write + Seek>(ZipWriter<Deferred<W>>);

impl<W: Write + Seek> Writer<W> {
    pub(super) fn new(out: W) -> Self {
        Self(ZipWriter::new(Deferred::new(out)))
    }

    /// Adds the array whose `.npy` file `write` produces.
    pub(super) fn add(&mut self, name: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        self.0.start_file(format!("{name}.npy"), options)?;
        let mut entry = BufWriter::new(&mut self.0);
        write(&mut entry)?;
        entry.flush()
    }

    pub(super) fn finish(self) -> io::Result<()> {
        self.0.finish()?.finish()
    }
}

/// Writes an array for each target.
pub(super) fn write<'a>(
    out: impl Write + Seek,
    program: &Program,
    data: impl IntoIterator<Item = (&'a Target, &'a Array)>,
) -> io::Result<()> {
    let mut archive = Writer::new(out);
    for (target, array) in data {
        archive.add(&target::name(program, target), |out| npy::write(out, program, target, array))?;
    }
    archive.finish()
}
