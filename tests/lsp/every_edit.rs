//! Applies every edit that is offered at seeded places of the examples, and compares the results on the CPU.
//!
//! The examples have no warnings, so each first gets unused things and misplaced hints, and may lose the spaces that it
//! does not need. `CGIS_EDIT_PLACES` asks for that many places in every example, and `CGIS_EDIT_SEED` for others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::client::Client;
use crate::refactoring::{edited, editor, offset, results};

/// The examples of a quick test. They have structs, templates, procedures of steps and data files.
const QUICK_EXAMPLES: [&str; 2] = ["particles", "blend"];
const QUICK_PLACES: u64 = 4;

/// New names that are easily mistaken: those of components and positions, and words with a meaning in some places.
const NAMES: [&str; 16] = [
    "x", "y", "r", "w", "N", "random", "time", "steps", "let", "wrap", "print", "sort", "double", "const", "mix", "PI",
];

/// How the titles of the edits start that every run of the test must have met.
const KINDS: [&str; 7] = ["rename", "Extract", "Turn", "Remove the", "Remove `", "Rename to", "Write a"];

const FILE: &str = "example.cgis";

fn number(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{variable} is no number")))
}

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples")
}

/// The name of the last run with an `expect` line. Such runs are small.
fn small_run(text: &str) -> &str {
    let last = text.rfind("//@   expect").unwrap();
    text[..last].rsplit("//@ run ").next().unwrap().lines().next().unwrap()
}

/// The example with things for the quick fixes to mend, none of which changes its results.
fn spoil(text: &str, random: &mut Rng) -> String {
    let text = text.replacen("\nCODE\n", "\nextern in float idle_stream<3>, idle_scalar;\nCODE\n", 1);
    let text = text.replacen("\nCONTROL\n", "\nprocedure idle_procedure(in int idle_parameter) {}\nCONTROL\n", 1);
    let (mut lines, is_tight) = (vec!["//@ idle_stream = x".to_owned()], random.bool());
    for (index, line) in text.lines().enumerate() {
        let mut line = line.to_owned();
        if !line.contains("//") && line.starts_with(' ') {
            let declares = ["float ", "float2 ", "float3 ", "int "].iter().any(|ty| line.trim_start().starts_with(ty));
            if declares && line.ends_with(';') && text.find(&line) > text.find("\nCODE\n") && random.u8(..4) == 0 {
                line += &format!(" float idle{index} = 1; idle{index} = 2;");
            }
            let assigns = line.split_whitespace().nth(1).is_some_and(|sign| sign.len() <= 2 && sign.ends_with('='));
            if assigns && line.ends_with(';') && random.u8(..4) == 0 {
                line = format!("    if (false) {0} else#HINT(no_FBO){0}", line.trim_start());
            }
            if line.trim_start().starts_with("for (") && random.bool() {
                line.insert_str(0, "#HINT(max_count=100000)");
            }
            if is_tight {
                line = [" (", ") ", " {", " [", "] "]
                    .iter()
                    .fold(line, |line, spaced| line.replace(spaced, spaced.trim()));
            }
        }
        lines.push(line);
    }
    lines.join("\n").replacen("\nCONTROL\n", "\nCONTROL\n#HINT(force_inline)\n", 1)
}

/// An example in an editor.
struct Subject {
    client: Client,
    text: String,
    expected: Value,
    /// The texts that edits have led to.
    seen: BTreeSet<String>,
    /// The title of each edit that was tried.
    tried: Vec<String>,
    faults: Vec<String>,
}

impl Subject {
    fn new(example: &str, random: &mut Rng) -> Self {
        let original = std::fs::read_to_string(examples().join(example).with_extension("cgis")).unwrap();
        let (mut client, text) = (editor(), spoil(&original, random));
        std::fs::create_dir(client.path("data")).unwrap();
        for file in original.split('"').filter(|part| part.starts_with("data/")) {
            std::fs::copy(examples().join(file), client.path(file)).unwrap();
        }
        client.write(FILE, &text);
        client.open(FILE, &text);
        let expected =
            results(&client, FILE, Some(small_run(&text))).unwrap_or_else(|errors| panic!("{example}: {errors}"));
        Self { client, text, expected, seen: BTreeSet::new(), tried: Vec::new(), faults: Vec::new() }
    }

    /// Runs the text that an edit gives. With other random inputs, it only has to run.
    fn compare(&mut self, title: &str, edit: &Value, redraws: bool) {
        let Some(text) = edited(&self.client, edit).remove(FILE).filter(|text| self.seen.insert(text.clone())) else {
            return;
        };
        self.client.write(".edited.cgis", &text);
        self.tried.push(title.into());
        match results(&self.client, ".edited.cgis", Some(small_run(&text))) {
            Ok(found) if found == self.expected || redraws => {}
            Ok(_) => self.faults.push(format!("“{title}” changes the results: {edit}")),
            Err(errors) => self.faults.push(format!("“{title}” breaks the program: {edit}\n{errors}")),
        }
    }

    fn try_actions(&mut self, range: &Value) {
        let mut params = self.client.about(FILE);
        (params["range"], params["context"]) = (range.clone(), json!({"diagnostics": []}));
        let actions = self.client.request("textDocument/codeAction", params);
        for action in actions.as_array().unwrap().iter().filter(|action| action.get("edit").is_some()) {
            self.compare(action["title"].as_str().unwrap(), &action["edit"], false);
        }
    }

    fn try_rename(&mut self, position: &Value, name: &str) {
        let (mut params, start) = (self.client.about(FILE), self.client.log.len());
        (params["position"], params["newName"]) = (position.clone(), name.into());
        let id = self.client.ask("textDocument/rename", params);
        let response = self.client.response(id);
        let warned = self.client.log[start..].iter().any(|message| message["method"] == "window/showMessage");
        match response.get("result") {
            Some(edit) => self.compare(&format!("rename to {name}"), edit, warned),
            None if response["error"]["code"] == -32803 => {}
            None => self.faults.push(format!("the rename at {position} fails: {response}")),
        }
    }

    /// Renames the word at `at`, and tries the actions for each construct around it, alone and with the next line.
    fn try_place(&mut self, at: usize, random: &mut Rng) {
        let position = self.client.position(&self.text, at);
        self.try_rename(&position, "renamed");
        self.try_rename(&position, random.choice(NAMES).unwrap());
        let mut params = self.client.about(FILE);
        params["positions"] = json!([position]);
        let selections = self.client.request("textDocument/selectionRange", params);
        for selection in std::iter::successors(selections.get(0), |selection| selection.get("parent")) {
            let (range, end) = (&selection["range"], offset(&self.text, &selection["range"]["end"]));
            // The last of them is the whole file, whose warnings have had their turn.
            if selection.get("parent").is_none() {
                break;
            }
            self.try_actions(range);
            let next_end = self.text[end..].match_indices('\n').nth(1).map_or(end, |(length, _)| end + length);
            self.try_actions(&json!({"start": range["start"], "end": self.client.position(&self.text, next_end)}));
        }
    }

    /// Tries the header, each `forall`, each warning, and `count` words anywhere.
    fn try_places(&mut self, count: u64, random: &mut Rng) {
        let starts = |word| self.text.match_indices(word).map(|(at, _)| at).collect::<Vec<_>>();
        for at in [starts("PROGRAM"), starts("forall")].concat() {
            let position = self.client.position(&self.text, at);
            self.try_actions(&json!({"start": position, "end": position}));
        }
        let warnings = self.client.wait_for_method(0, "textDocument/publishDiagnostics")["diagnostics"].take();
        warnings.as_array().unwrap().iter().for_each(|warning| self.try_actions(&warning["range"]));
        let words = words(&self.text);
        for at in random.choose_multiple(words, count as usize) {
            self.try_place(at, random);
        }
    }
}

/// Where words start, outside plain comments.
fn words(text: &str) -> Vec<usize> {
    let in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let starts = text.match_indices(char::is_alphabetic).map(|(at, _)| at).filter(|&at| !text[..at].ends_with(in_word));
    starts.filter(|&at| !text[..at].rsplit('\n').next().unwrap().contains("// ")).collect()
}

#[test]
fn every_offered_edit_keeps_the_results() {
    let (places, seed) = (number("CGIS_EDIT_PLACES"), number("CGIS_EDIT_SEED").unwrap_or(0));
    let mut names = QUICK_EXAMPLES.map(String::from).to_vec();
    if places.is_some() {
        let files = std::fs::read_dir(examples()).unwrap().map(|entry| entry.unwrap().file_name());
        names = files.filter_map(|file| file.to_str()?.strip_suffix(".cgis").map(String::from)).collect();
        names.sort();
    }
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for (index, name) in (0..).zip(names) {
        let mut random = Rng::with_seed(seed * 1000 + index);
        let mut subject = Subject::new(&name, &mut random);
        subject.try_places(places.unwrap_or(QUICK_PLACES), &mut random);
        println!("{name}: {} edits, {} faults", subject.tried.len(), subject.faults.len());
        for title in subject.tried {
            *counts.entry(KINDS.into_iter().find(|kind| title.starts_with(kind)).unwrap_or("other")).or_insert(0) += 1;
        }
        faults.extend(subject.faults.into_iter().map(|fault| format!("{name}: {fault}")));
    }
    println!("{counts:?}");
    assert!(faults.is_empty(), "with seed {seed}:\n{}", faults.join("\n"));
    assert!(KINDS.iter().all(|kind| counts.contains_key(kind)), "{counts:?}");
}
