//! What a URI stands for.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tower_lsp_server::ls_types::Uri;
use url::Url;

/// What may not stand bare in a URI's path, besides everything outside ASCII.
const FORBIDDEN: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b'\\')
    .add(b']')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// A document's identity, whichever way its URI is spelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Address {
    /// A place on disk, where there need not be a file yet.
    Path(PathBuf),
    /// An untitled buffer, a document of some other scheme, or a file that no path of this system leads to.
    Virtual(String),
}

impl Address {
    /// The address of `uri`.
    pub(crate) fn of(uri: &Uri) -> Self {
        let url = Url::parse(uri.as_str()).ok().filter(|url| url.scheme() == "file");
        match url.and_then(|url| url.to_file_path().ok()) {
            Some(path) => Self::Path(path),
            None => Self::Virtual(uri.as_str().to_owned()),
        }
    }

    /// The place on disk, if there is one.
    pub(crate) fn into_path(self) -> Option<PathBuf> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }
}

/// The URI of an absolute path.
pub(crate) fn file_uri(path: &Path) -> Option<Uri> {
    // A URL may hold a bare `[` or `|`, but a URI may not.
    escape(Url::from_file_path(path).ok()?.as_str()).parse().ok()
}

/// Escapes what may not stand bare in a URI. Escapes that are there already stay as they are.
pub(crate) fn escape(uri: &str) -> String {
    let mut parts = uri.split('%');
    let mut escaped = utf8_percent_encode(parts.next().unwrap_or_default(), FORBIDDEN).to_string();
    for part in parts {
        let is_escape = part.get(..2).is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        escaped += if is_escape { "%" } else { "%25" };
        escaped.extend(utf8_percent_encode(part, FORBIDDEN));
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(uri: &str) -> Address {
        Address::of(&uri.parse().unwrap())
    }

    #[test]
    fn spellings_of_one_place_agree() {
        assert_eq!(of("file://localhost/C:/a"), of("FILE:/C:/a"));
        assert_eq!(of("file:///C%3A/a"), of("file:///C:/a"));
        let path = of("file:///C:/a%20b/%23%c3%a9.cgis").into_path().unwrap();
        assert!(path.ends_with("a b/#é.cgis"), "{path:?}");
    }

    #[test]
    fn any_path_comes_back_from_its_uri() {
        for name in ["a b", "#é?", "[x]|^{}`", "100%", "%20", "a+b@c;d"] {
            let path = std::env::temp_dir().join(name).join("p.cgis");
            assert_eq!(Address::of(&file_uri(&path).unwrap()), Address::Path(path));
        }
        assert_eq!(file_uri(Path::new("relative.cgis")), None);
    }

    #[test]
    fn other_schemes_have_no_path() {
        assert_eq!(of("untitled:Untitled-1").into_path(), None);
        assert_eq!(of("git:/a.cgis?ref").into_path(), None);
    }
}
