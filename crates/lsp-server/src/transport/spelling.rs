//! Lets through the URIs that editors spell loosely, and spells them the same way in answers.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde_json::Value;
use tower_lsp_server::ls_types::Uri;

use crate::address::escape;

/// The editor's spelling of each URI that had to be escaped.
#[derive(Default)]
pub(super) struct Spellings(Mutex<FxHashMap<String, String>>);

impl Spellings {
    /// Makes the URIs in an incoming message parse.
    pub(super) fn escape(&self, message: &mut Value) {
        each_uri(message, &mut |uri| {
            if uri.parse::<Uri>().is_err() {
                let loose = std::mem::replace(uri, escape(uri));
                self.0.lock().insert(uri.clone(), loose);
            }
        });
    }

    /// Undoes that in an outgoing message.
    pub(super) fn restore(&self, message: &mut Value) {
        let table = self.0.lock();
        if !table.is_empty() {
            each_uri(message, &mut |uri| table.get(uri).into_iter().for_each(|loose| uri.clone_from(loose)));
        }
    }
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
        let spellings = Spellings::default();
        let mut message = sent.clone();
        spellings.escape(&mut message);
        assert_eq!(message["a"][0]["uri"], "file:///a%20%5Bb%5D%7C%5E%C3%A9/100%25.cgis");
        assert_eq!(message["text"], loose);
        spellings.restore(&mut message);
        assert_eq!(message, sent);
    }
}
