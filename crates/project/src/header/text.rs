//! The program's text, as C strings and comments that it cannot break out of.

use std::collections::HashSet;

use cgis_hir::{Database, File};
use cgis_syntax::{AstNode, PLACEHOLDER, ast};

/// The most bytes in one string. C99 promises strings and lines of 4095 characters, and an escape takes four.
const MAX_PIECE: usize = 1000;

/// The most characters of a declaration that a comment repeats.
const MAX_COMMENT: usize = 200;

/// The name and the text of the program's own file, and then of each import.
///
/// They lie in no folder, and the imports are rewritten to match, so links and this machine's paths play no part.
pub(super) fn files(db: &Database, root: File) -> Vec<(String, String)> {
    let files = cgis_hir::files_of(db, root);
    let mut taken = HashSet::new();
    let names = files.iter().map(|file| {
        let own = file.path(db).file_name().unwrap_or_default().to_string_lossy();
        let own = own.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '-', "_");
        let mut name = own.clone();
        let mut number = 1;
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{number}-{own}");
        }
        name
    });
    let names: Vec<String> = names.collect();
    let texts = files.iter().map(|&file| {
        let mut text = file.text(db).to_string();
        let imports: Vec<_> = file.parse(db).syntax().children().filter_map(ast::Import::cast).collect();
        for (token, path) in imports.iter().rev().filter_map(|import| import.path_token().zip(import.path())) {
            let imported = cgis_hir::imported_file(db, file, &path);
            if let Some(index) = files.iter().position(|&known| known == imported) {
                text.replace_range(
                    std::ops::Range::<usize>::from(token.text_range()),
                    &format!("\"{}\"", names[index]),
                );
            }
        }
        // Only a comment can hold one, and it would end a C string.
        text.replace('\0', &PLACEHOLDER.to_string())
    });
    names.iter().cloned().zip(texts).collect()
}

/// The body of the array that `cgis_register` takes, short of its last `NULL`.
pub(super) fn list(files: &[(String, String)]) -> String {
    let entries = files.iter().flat_map(|(name, text)| {
        let pieces = text.split_inclusive('\n').flat_map(|line| line.as_bytes().chunks(MAX_PIECE));
        std::iter::once(name.as_bytes()).chain(pieces).map(literal).chain(["NULL".into()])
    });
    entries.map(|entry| format!("        {entry},")).collect::<Vec<_>>().join("\n")
}

/// A C string of these bytes, in plain ASCII and with no trigraph.
pub(super) fn literal(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b'\n' => "\\n".into(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// A C comment of one line that says about what `text` does.
pub(super) fn comment(text: &str) -> String {
    let plain = text.chars().take(MAX_COMMENT).map(|c| if c.is_ascii_graphic() && c != '\\' { c } else { ' ' });
    format!("/* {} */", plain.collect::<String>().replace("*/", "* /").replace("/*", "/ *").replace("??", "? ? "))
}
