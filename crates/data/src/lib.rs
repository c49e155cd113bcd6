//! Data files and pictures, to and from arrays. Internal to cgis, with no stable API.
//!
//! Nothing outside this crate knows one kind of file from another.

mod bin;
pub mod checkpoint;
mod csv;
mod data_file;
mod deferred;
mod image;
mod json;
mod json_output;
mod npy;
mod npz;
mod number;
pub mod numpy;
pub mod picture;
mod values;

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use cgis_driver::Code;
use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::read_at_most;
use cgis_driver::target;
use cgis_ir::{Program, Target};
use cgis_project::files::{self, write_whole};

pub use self::bin::check_bools;
use self::data_file::DataFile;
pub use self::image::save::Depth;

/// The most bytes that a data file may hold, packed or unpacked, so that offsets into it fit 32 bits.
const MAX_DATA_BYTES: u64 = 2 << 30;

/// Every kind of data file, by extension.
const KINDS: [(&str, Kind); 16] = [
    (".npy", Kind::Npy),
    (".npz", Kind::Npz),
    (".png", Kind::Picture(image::Kind::Png)),
    (".jpg", Kind::Picture(image::Kind::Jpeg)),
    (".tif", Kind::Picture(image::Kind::Tiff)),
    (".exr", Kind::Picture(image::Kind::Exr)),
    (".hdr", Kind::Picture(image::Kind::Hdr)),
    (".webp", Kind::Picture(image::Kind::WebP)),
    (".bmp", Kind::Picture(image::Kind::Bmp)),
    (".csv", Kind::Csv(b',')),
    (".json", Kind::Json),
    (".bin", Kind::Bin),
    (".jpeg", Kind::Picture(image::Kind::Jpeg)),
    (".tiff", Kind::Picture(image::Kind::Tiff)),
    (".tsv", Kind::Csv(b'\t')),
    (".txt", Kind::Csv(b' ')),
];

/// A kind of data file.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Npy,
    Npz,
    Picture(image::Kind),
    /// With the separator for writing; reading finds it out.
    Csv(u8),
    Json,
    Bin,
}

/// Reads all of `target` from the file that the line at `asked` names.
pub fn read_one(path: &Path, asked: &Place, program: &Program, target: &Target) -> Fallible<Datum> {
    DataFile { path, program, target }.join(read_parts(path, asked, program, target)?)
}

/// As [`read_one`], but a file that names fields gives those that it has, each by itself.
pub fn read_parts(path: &Path, asked: &Place, program: &Program, target: &Target) -> Fallible<Vec<Datum>> {
    let file = DataFile { path, program, target };
    let kind = kind(path, asked)?;
    let bytes = bytes(path, asked)?;
    let mut parts = match kind {
        Kind::Npy => npy::read(file, &bytes)?,
        Kind::Npz => npz::read_one(file, &bytes)?,
        Kind::Picture(_) => vec![image::read(file, bytes)?],
        Kind::Csv(_) => csv::read(file, &bytes)?,
        Kind::Json => vec![json::read_one(file, &bytes)?],
        Kind::Bin => vec![bin::read(file, bytes)?],
    };
    // Only a text can be quoted, so the line stands for any other file.
    parts.iter_mut().filter(|part| part.place.text.is_none()).for_each(|part| part.place = asked.clone());
    Ok(parts)
}

/// Whether the file gives a target of a renamed program what it gave that of the old one, or gave that nothing.
pub fn reads_alike(path: &Path, old: (&Program, &Target), renamed: (&Program, &Target)) -> bool {
    let whole = Place::whole(path);
    let names = |(program, target)| (target::name(program, target), target::ty(program, target));
    if names(old) == names(renamed) || matches!(kind(path, &whole), Ok(Kind::Picture(_) | Kind::Bin)) {
        return true;
    }
    let read = |(program, target)| {
        let parts = read_parts(path, &whole, program, target).ok()?.into_iter();
        Some(parts.map(|part| (part.target, part.array.shape, part.array.bytes)).collect::<Vec<_>>())
    };
    read(old).is_none_or(|parts| Some(parts) == read(renamed))
}

/// Reads a file of sizes and data, by name.
pub fn read_all(path: &Path, program: &Program) -> Fallible<Vec<Datum>> {
    let read = if named_kind(path)? == Kind::Npz { npz::read_all } else { json::read_all };
    read(path, &bytes(path, &Place::whole(path))?, program)
}

/// Finds out before a run whether [`write_all`] could save its results at `path`.
pub fn check_writable(path: &Path) -> Fallible<()> {
    named_kind(path)?;
    files::check_writable(path)
}

/// Saves data by name.
pub fn write_all(path: &Path, program: &Program, data: &[(Target, Array)]) -> Fallible<()> {
    if named_kind(path)? == Kind::Npz {
        return write_whole(path, |out| npz::write(out, program, data.iter().map(|(target, array)| (target, array))));
    }
    write_whole(path, |out| json_output::write(out, program, data))
}

/// Finds out before a run whether [`write_one`] could save `target` at `path`.
pub fn check_writable_one(path: &Path, program: &Program, target: &Target) -> Fallible<()> {
    if matches!(kind(path, &Place::whole(path))?, Kind::Picture(_)) {
        image::pixel_type(DataFile { path, program, target })?;
    }
    files::check_writable(path)
}

/// Saves the value of `target` alone. Returns the warning about a picture's depth, if there is one.
pub fn write_one(
    path: &Path,
    program: &Program,
    target: &Target,
    array: &Array,
    depth: Option<Depth>,
) -> Fallible<Option<Diagnostic>> {
    let file = DataFile { path, program, target };
    match kind(path, &Place::whole(path))? {
        Kind::Picture(kind) => return image::save::write(file, kind, array, depth),
        Kind::Npy => write_whole(path, |out| npy::write(out, program, target, array))?,
        Kind::Npz => write_whole(path, |out| npz::write(out, program, [(target, array)]))?,
        Kind::Csv(separator) => write_whole(path, |out| csv::write(out, file, array, separator))?,
        Kind::Json => write_whole(path, |out| json_output::write_one(out, program, target, array))?,
        Kind::Bin => write_whole(path, |out| out.write_all(&array.bytes))?,
    }
    Ok(None)
}

fn kind(path: &Path, asked: &Place) -> Fallible<Kind> {
    let found = KINDS.iter().find(|(extension, _)| files::has_extension(path, extension));
    found.map(|(_, kind)| *kind).ok_or_else(|| {
        let message = format!("`{}` is not a kind of data file that cgis knows", path.display());
        let help = format!("the extension gives the kind; known: {}", KINDS.map(|(extension, _)| extension).join(" "));
        Diagnostic::error(Code::BadData, asked.clone(), message).help(help).into()
    })
}

/// The kind of a file that holds many values.
fn named_kind(path: &Path) -> Fallible<Kind> {
    let kind = kind(path, &Place::whole(path)).ok().filter(|kind| matches!(kind, Kind::Json | Kind::Npz));
    kind.ok_or_else(|| {
        let message = format!("`{}` cannot hold data by name; only `.json` and `.npz` files can", path.display());
        let help = "for a file of one value, use `--load NAME=FILE` or `--save NAME=FILE`";
        Diagnostic::error(Code::BadData, Place::whole(path), message).help(help).into()
    })
}

fn bytes(path: &Path, asked: &Place) -> Fallible<Vec<u8>> {
    read_at_most(path, MAX_DATA_BYTES).map_err(|why| {
        Diagnostic::error(Code::BadData, asked.clone(), format!("cannot read `{}`: {why}", path.display())).into()
    })
}

/// What the entries of a file of named values can stand for.
struct Names<'a> {
    program: &'a Program,
    /// The sizes and the whole data.
    roots: HashMap<String, Target>,
}

impl<'a> Names<'a> {
    fn of(program: &'a Program) -> Self {
        let named = target::settable(program).into_iter().map(|root| (target::name(program, &root), root));
        // Of two with one name, the first counts.
        Self { program, roots: named.rev().collect() }
    }

    /// The target that an entry stands for, unless `earlier` has it already.
    fn target(&self, name: &str, place: impl Fn() -> Place, earlier: &[Datum]) -> Fallible<Target> {
        let program = self.program;
        let fault = |message: String| Diagnostic::error(Code::BadData, place(), message);
        let root = self.roots.get(name.split_once('.').map_or(name, |(first, _)| first));
        let Some(target) = root.and_then(|root| target::find(program, std::slice::from_ref(root), name)) else {
            let fault = fault(format!("`{}` has no size or data called `{name}`", program.name));
            let help = target::alternatives(program, &target::settable(program), name);
            return Err(Diagnostic { help, ..fault }.into());
        };
        match earlier.iter().find(|earlier| earlier.target.overlaps(&target)) {
            Some(earlier) => {
                Err(fault(format!("`{name}` is given twice")).also(earlier.place.clone(), "first here").into())
            }
            None => Ok(target),
        }
    }
}

/// The text of a file in UTF-8 or, as PowerShell and Excel write it, in UTF-16 with a byte-order mark.
fn decode(bytes: &[u8]) -> String {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match bytes {
        [0xFF, 0xFE, rest @ ..] => (u16::from_le_bytes, rest),
        [0xFE, 0xFF, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return cgis_driver::decode(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)),
    };
    String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
}
