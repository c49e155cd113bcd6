//! Lets through the URIs that editors spell loosely, and spells them the same way in answers.

use std::sync::{Mutex, MutexGuard, PoisonError};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::Value;
use tower_lsp_server::ls_types::Uri;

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

/// The editor's spelling of each URI that had to be escaped.
#[derive(Default)]
pub(super) struct Spellings(Mutex<FxHashMap<String, String>>);

impl Spellings {
    /// Makes the URIs in an incoming message parse.
    pub(super) fn escape(&self, message: &mut Value) {
        each_uri(message, &mut |uri| {
            if uri.parse::<Uri>().is_err() {
                let loose = std::mem::replace(uri, escape(uri));
                self.table().insert(uri.clone(), loose);
            }
        });
    }

    /// Undoes that in an outgoing message.
    pub(super) fn restore(&self, message: &mut Value) {
        let table = self.table();
        if !table.is_empty() {
            each_uri(message, &mut |uri| table.get(uri).into_iter().for_each(|loose| uri.clone_from(loose)));
        }
    }

    fn table(&self) -> MutexGuard<'_, FxHashMap<String, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn escape(uri: &str) -> String {
    let mut parts = uri.split('%');
    let mut escaped = utf8_percent_encode(parts.next().unwrap_or_default(), FORBIDDEN).to_string();
    for part in parts {
        let is_escape = part.get(..2).is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        escaped += if is_escape { "%" } else { "%25" };
        escaped.extend(utf8_percent_encode(part, FORBIDDEN));
    }
    escaped
}

/// Visits the fields that hold a URI, and the keys of a workspace edit's `changes`.
fn each_uri(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_uri(item, visit)),
        Value::Object(fields) => {
            for (key, value) in fields {
                match value {
                    Value::String(uri) if key == "uri" || key == "target" || key.ends_with("Uri") => visit(uri),
                    Value::Object(changes) if key == "changes" => {
                        for (mut uri, edits) in std::mem::take(changes) {
                            visit(&mut uri);
                            changes.insert(uri, edits);
                        }
                    }
                    _ => each_uri(value, visit),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn loose_uris_parse_and_come_back_as_they_were() {
        let loose = "file:///a%20[b]|^é/100%.cgis";
        let sent = json!({"a": [{"uri": loose}], "changes": {loose: []}, "text": loose});
        let (spellings, mut message) = (Spellings::default(), sent.clone());
        spellings.escape(&mut message);
        assert_eq!(message["a"][0]["uri"], "file:///a%20%5Bb%5D%7C%5E%C3%A9/100%25.cgis");
        assert_eq!(message["text"], loose);
        spellings.restore(&mut message);
        assert_eq!(message, sent);
    }
}
