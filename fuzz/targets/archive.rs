//! What is inside a `.npz` file or a checkpoint. A mutant of the whole file would seldom get past the checksums.
//!
//! An input is a byte that picks how the archive is read, and then its entries. Each is [`MARK`], a name, a line feed
//! and the contents.

use std::io::{Read, Write};
use std::sync::LazyLock;

use cgis_hir::{Database, Request, Runnable};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::files::{Project, files_in};
use super::{back_end, data};

/// What starts an entry. The names and headers of the seeds do not have it.
const MARK: &[u8] = b"\x1E\x1E";

/// The first byte of a checkpoint. Any other picks one of [`data::DECLARATIONS`].
const CHECKPOINT: u8 = u8::MAX;

/// It declares the data of the checkpoints in `tests/data`.
static COUNT: LazyLock<Runnable> = LazyLock::new(|| {
    let text = "PROGRAM count; INTERFACE extern in int last; extern out int first<2>, second<2>; intern int n;
                CODE CONTROL";
    back_end::lower(&Database::new(Project::new(text)), &Request::default()).unwrap()
});

/// Each archive of `tests/data`, for each way to read it.
pub(super) fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for path in files_in("tests/data").filter(|path| path.extension().is_some_and(|it| it == "npz")) {
        let mut archive = ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap();
        let mut entries = Vec::new();
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).unwrap();
            entries.extend([MARK, entry.name().unwrap().as_bytes(), b"\n"].concat());
            entry.read_to_end(&mut entries).unwrap();
        }
        let ways = (0..data::DECLARATIONS.len() as u8).chain([CHECKPOINT]);
        seeds.extend(ways.map(|way| [&[way], &entries[..]].concat()));
    }
    seeds
}

pub(super) fn run(input: &[u8]) -> bool {
    let [way, entries @ ..] = input else { return false };
    let mut file = tempfile::Builder::new().suffix(".npz").tempfile().unwrap();
    let mut archive = ZipWriter::new(file.as_file_mut());
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for entry in split(entries) {
        let mut parts = entry.splitn(2, |&byte| byte == b'\n');
        let name = String::from_utf8_lossy(parts.next().unwrap());
        // The writer refuses a name that it has had.
        if archive.start_file(name, options).is_ok() {
            archive.write_all(parts.next().unwrap_or_default()).unwrap();
        }
    }
    archive.finish().unwrap();
    if *way == CHECKPOINT {
        cgis_data::checkpoint::read(file.path(), &COUNT.program).is_ok()
    } else {
        data::read(file.path(), *way)
    }
}

/// What follows each [`MARK`].
fn split(mut bytes: &[u8]) -> Vec<&[u8]> {
    let mut entries = Vec::new();
    while let Some(start) = bytes.windows(MARK.len()).rposition(|window| window == MARK) {
        entries.push(&bytes[start + MARK.len()..]);
        bytes = &bytes[..start];
    }
    entries.reverse();
    entries
}
