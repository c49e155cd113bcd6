//! Random edits, which must leave the server as a fresh open of the same text does.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::PROGRAM;
use crate::client::{Client, published};

const BURSTS: usize = 12;
const EDITS_PER_BURST: usize = 15;

/// What is typed. Line ends come singly too, so that edits make and break CRLFs.
const PIECES: [&str; 16] = [
    "",
    "\n",
    "\r",
    "\r\n",
    "😀",
    "/* é😀 */",
    "\u{feff}",
    "\u{2028}",
    "//",
    "//@ ",
    ";",
    "{",
    "}",
    " ",
    "absent",
    "\rshow(😀);\n",
];

/// A range of a few characters, whose ends a position can name: so never inside a CRLF.
fn pick_range(random: &mut Rng, text: &str) -> (usize, usize) {
    let nameable =
        |&at: &usize| text.is_char_boundary(at) && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'));
    let places: Vec<usize> = (0..=text.len()).filter(nameable).collect();
    let first = random.usize(..places.len());
    (places[first], places[(first + random.usize(..4)).min(places.len() - 1)])
}

/// The diagnostics of one version, with the document's own URI left out.
fn diagnostics(client: &mut Client, name: &str, version: usize) -> String {
    let uri = client.uri(name);
    let found = client.wait_until(|log| published(log, &uri).find(|params| params["version"] == version).cloned());
    found["diagnostics"].to_string().replace(&uri, "")
}

#[test]
fn bursts_of_random_edits_end_as_a_fresh_open_does() {
    for (seed, encoding) in [(1, "utf-8"), (2, "utf-16"), (3, "utf-8"), (4, "utf-16")] {
        let mut random = Rng::with_seed(seed);
        let mut client = Client::spawn().initialize(json!({"general": {"positionEncodings": [encoding]}}), Value::Null);
        let lines = PROGRAM.lines().map(|line| line.replace("; ", "; /* 😀 */ ") + PIECES[random.usize(1..4)]);
        let mut text = format!("\u{feff}{}", lines.collect::<String>());
        client.open("edited.cgis", &text);
        for burst in 1..=BURSTS {
            for _ in 0..EDITS_PER_BURST {
                // Each change of a notification counts in the text that the one before it left.
                let changes = (0..random.usize(1..=2)).map(|_| {
                    let ((start, end), piece) = (pick_range(&mut random, &text), PIECES[random.usize(..PIECES.len())]);
                    let range = json!({"start": client.position(&text, start), "end": client.position(&text, end)});
                    text.replace_range(start..end, piece);
                    json!({"range": range, "text": piece})
                });
                let changes = changes.collect();
                client.change("edited.cgis", changes, text.clone());
            }
            let fresh = format!("fresh{burst}.cgis");
            client.open(&fresh, &text);
            let expected = diagnostics(&mut client, &fresh, 1);
            assert_ne!(expected, "[]", "seed {seed} leaves nothing to compare");
            let found = diagnostics(&mut client, "edited.cgis", 1 + burst * EDITS_PER_BURST);
            assert_eq!(found, expected, "seed {seed}, in {text:?}");
            client.close(&fresh);
        }
    }
}
