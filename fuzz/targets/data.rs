//! Data files, read for many types of data.
//!
//! An input is a byte that picks the kind of file, a byte that picks the declaration, and then the file.

use std::path::Path;
use std::sync::LazyLock;

use cgis_hir::{Database, Request, Runnable};

use super::back_end;
use super::files::{Project, files_in};

const EXTENSIONS: [&str; 14] =
    ["npy", "npz", "png", "jpg", "csv", "tsv", "txt", "json", "bin", "tif", "exr", "hdr", "webp", "bmp"];

/// What a file is read for. With the last, it is a file of named values, as for `--inputs`.
pub(super) const DECLARATIONS: [&str; 24] = [
    "float s<W,H>",
    "float s<N>",
    "uint4 s<W,H>",
    "int s<W,H,D>",
    "bool s<W,H>",
    "float2 s<N>",
    "float3 s<W,H>",
    "int s<3,H>",
    "Body s<N>",
    "Pair s<W,H>",
    "Body s",
    "float s",
    "int2 s",
    "double2 s<W,H>",
    "long s<W,H>",
    "ulong s<N>",
    "float s[3]<N>",
    "float2x2 s<N>",
    "Cell s<N>",
    "float3 s<W,H> : unorm8",
    "float s<W,H,D> : half",
    "int s<W,H> : int16",
    "float s<N,N> : unorm16",
    "float s<W,H>, rate; extern in Body bodies<N>; extern in bool2 flags",
];

/// No JSON is kept in `tests/data`.
const JSON: [&str; 7] = [
    "[[1, 2.5, -3e2], [\"NaN\", \"Infinity\", 0]]",
    "[[[1, 2], [3, 4]], [[5, 6], [true, false]]]",
    r#"[{"at": [1, 2], "tag": 5, "live": true}]"#,
    r#"{"W": 2, "s": [[1, 2]], "rate": 0.5, "bodies.tag": [1, 2], "flags": [true, false]}"#,
    "7",
    "[[9223372036854775807, -9223372036854775808], [1e308, 5e-324]]",
    r#"[{"mass": 1e300, "turn": [[1, 0], [0, 1]], "tags": [1, -9007199254740993]}]"#,
];

/// A program for each declaration.
static PROGRAMS: LazyLock<[Runnable; DECLARATIONS.len()]> = LazyLock::new(|| {
    DECLARATIONS.map(|declaration| {
        let line = if declaration.contains(';') { "" } else { "//@ s = \"s.npy\"" };
        let text = format!(
            "PROGRAM p; INTERFACE
             struct {{ float2 at; int tag; bool live; }} Body;
             struct {{ Body body; uint2 tag; }} Pair;
             struct {{ double mass; float2x2 turn; long tags[2]; }} Cell;
             extern in {declaration}; CODE CONTROL\n{line}\n"
        );
        back_end::lower(&Database::new(Project::new(&text)), &Request::default()).expect(declaration)
    })
});

/// Each file of `tests/data`, for each declaration.
pub(super) fn seeds() -> Vec<Vec<u8>> {
    let kind = |extension: &str| EXTENSIONS.iter().position(|known| *known == extension);
    let files = files_in("tests/data").filter_map(|path| Some((kind(path.extension()?.to_str()?)?, path)));
    let files = files.map(|(kind, path)| (kind, std::fs::read(path).unwrap()));
    let files = files.chain(JSON.map(|text| (kind("json").unwrap(), text.into())));
    let seeds = |(kind, bytes): (usize, Vec<u8>)| {
        (0..DECLARATIONS.len()).map(move |declaration| [&[kind as u8, declaration as u8], &bytes[..]].concat())
    };
    files.flat_map(seeds).collect()
}

pub(super) fn run(input: &[u8]) -> bool {
    let [kind, declaration, bytes @ ..] = input else { return false };
    let extension = EXTENSIONS[usize::from(*kind) % EXTENSIONS.len()];
    let mut bytes = bytes.to_vec();
    mend_checksums(&mut bytes);
    let file = tempfile::Builder::new().suffix(&format!(".{extension}")).tempfile().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path(), *declaration)
}

/// Says whether the file at `path` fits the declaration that this byte picks.
pub(super) fn read(path: &Path, declaration: u8) -> bool {
    let index = usize::from(declaration) % DECLARATIONS.len();
    let mut program = PROGRAMS[index].clone();
    back_end::redirect(&mut program, |_| path.into());
    let inputs = if index == DECLARATIONS.len() - 1 { Some(path) } else { None };
    cgis_run::solve(&program, inputs).is_ok()
}

/// Gives each chunk of a PNG its right checksum, without which no mutant would be decoded.
fn mend_checksums(bytes: &mut [u8]) -> Option<()> {
    let (_, mut rest) = bytes.split_at_mut_checked(8).filter(|(signature, _)| signature.starts_with(b"\x89PNG"))?;
    loop {
        let (length, tail) = rest.split_first_chunk_mut()?;
        let (chunk, tail) = tail.split_at_mut_checked(u32::from_be_bytes(*length) as usize + 4)?;
        let (checksum, tail) = tail.split_first_chunk_mut()?;
        (*checksum, rest) = (crc32fast::hash(chunk).to_be_bytes(), tail);
    }
}
