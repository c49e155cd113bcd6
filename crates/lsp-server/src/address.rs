//! What a URI stands for.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tower_lsp_server::ls_types::Uri;

/// What is escaped in the URI of a path.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

/// A document's identity, whichever way its URI is spelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Address {
    /// A place on disk, where there need not be a file yet.
    Path(PathBuf),
    /// An untitled buffer, or a document of some other scheme.
    Virtual(String),
}

impl Address {
    /// The address of `uri`.
    pub(crate) fn of(uri: &Uri) -> Self {
        if !uri.scheme().as_str().eq_ignore_ascii_case("file") {
            return Self::Virtual(uri.as_str().to_owned());
        }
        let mut path = uri.path().decode().to_string_lossy().into_owned();
        let host = uri.authority().map_or("", |authority| authority.host());
        if !matches!(host, "" | "localhost") {
            path = format!("//{host}{path}");
        } else if cfg!(windows) {
            path = with_drive(path);
        }
        Self::Path(path.into())
    }

    /// The place on disk, if there is one.
    pub(crate) fn into_path(self) -> Option<PathBuf> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }
}

/// The URI of an absolute path.
pub(crate) fn file_uri(path: &Path) -> Option<Uri> {
    if cfg!(windows) && path.is_absolute() { windows_uri(path.to_str()?) } else { Uri::from_file_path(path) }
}

/// The same on Windows. `Uri::from_file_path` knows neither network shares nor the prefix `\\?\` of long paths.
fn windows_uri(path: &str) -> Option<Uri> {
    let path = path.replace('\\', "/");
    let rest = match path.strip_prefix("//?/") {
        Some(long) => long.strip_prefix("UNC/").map_or_else(|| format!("/{long}"), Into::into),
        None => path.strip_prefix("//").map_or_else(|| format!("/{path}"), Into::into),
    };
    format!("file://{}", utf8_percent_encode(&rest, ESCAPED)).parse().ok()
}

/// Turns `/c:/a` into `C:/a`.
fn with_drive(path: String) -> String {
    match path.as_bytes() {
        [b'/', drive, b':', ..] => format!("{}{}", drive.to_ascii_uppercase() as char, &path[2..]),
        _ => path,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(uri: &str) -> Address {
        Address::of(&uri.parse().unwrap())
    }

    #[test]
    fn spellings_of_one_place_agree() {
        assert_eq!(of("file:///a%20b/%23%c3%a9.cgis"), Address::Path("/a b/#é.cgis".into()));
        assert_eq!(of("file://localhost/a"), of("FILE:/a"));
        assert_eq!(of("file:///C%3A/a"), of("file:///C:/a"));
        assert_eq!(with_drive("/c:/a".into()), "C:/a");
    }

    #[test]
    fn drives_and_shares_of_windows_have_uris() {
        for (paths, uri) in [
            ([r"C:\a b\#.cgis", r"\\?\C:\a b\#.cgis"], "file:///C%3A/a%20b/%23.cgis"),
            ([r"\\host\share\a.cgis", r"\\?\UNC\host\share\a.cgis"], "file://host/share/a.cgis"),
        ] {
            assert_eq!(paths.map(|path| windows_uri(path).unwrap().as_str().to_owned()), [uri; 2]);
        }
    }

    #[test]
    fn other_schemes_have_no_path() {
        assert_eq!(of("untitled:Untitled-1").into_path(), None);
        assert_eq!(of("git:/a.cgis?ref").into_path(), None);
    }
}
