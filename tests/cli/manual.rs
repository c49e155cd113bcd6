//! The code blocks and the tables of the language's manual, its tutorial, and the page for users of other languages.
//!
//! A block is tagged `sh`, for commands that must succeed, or `cgis` and any of these:
//!
//! | tag | the block |
//! |---|---|
//! | `body` | is statements; a comment `// v is 3` after one is checked by a run |
//! | `file=PATH` | is a fragment that a program imports |
//! | `extended` | is refused by `--strict`, which all others pass |
//! | `error=CODE`, `warning=CODE` | gives this one diagnostic |
//!
//! Any other is a program with `expect` lines, or some of a program's sections.
//!
//! The reference pages have other blocks too. Of theirs, the `cgis` blocks are tested, and the commands that name one.

mod links;

use std::collections::BTreeSet;

use cgis_hir::{Builtin, Code, HintKind, INDEX_FUNCTIONS, Profile};
use serde_json::Value;

use crate::common::{BACKENDS, Folder};

const MANUAL: &str = include_str!("../../docs/language.md");
const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const COMING_FROM: &str = include_str!("../../docs/coming-from.md");
const OF_2007: &str = include_str!("../../docs/2007.md");
const REFERENCE_PAGES: [&str; 5] = [
    include_str!("../../docs/accuracy.md"),
    include_str!("../../docs/cli.md"),
    include_str!("../../docs/packing.md"),
    include_str!("../../docs/schedules.md"),
    OF_2007,
];

/// A `cgis` block, as a file.
struct Sample {
    path: String,
    text: String,
    /// Whether it is shown whole, and so has no excuse for an unused name.
    whole: bool,
    extended: bool,
    /// The severity and the code of the diagnostic that it shows.
    fault: Option<String>,
}

impl Sample {
    fn new(number: usize, tags: &str, text: &str) -> Self {
        let name = text.strip_prefix("PROGRAM ").map(|rest| rest.split_once(';').unwrap().0);
        let path = name.map_or(format!("block{number}.cgis"), |name| format!("{name}.cgis"));
        let whole = name.is_some();
        let mut sample = Self { path, text: with_sections(text), whole, extended: false, fault: None };
        for tag in tags.split_whitespace() {
            match tag.split_once('=') {
                None if tag == "body" => sample.text = in_procedure(text),
                None if tag == "extended" => sample.extended = true,
                Some(("file", path)) => (sample.path, sample.text) = (path.into(), text.into()),
                Some(("error" | "warning", _)) => sample.fault = Some(tag.into()),
                _ => panic!("unknown tag `{tag}` on:\n{text}"),
            }
        }
        sample
    }

    fn runs(&self) -> bool {
        self.fault.is_none() && (self.whole || self.text.contains("//@ expect"))
    }
}

/// `text` with the header and the sections that it lacks.
fn with_sections(text: &str) -> String {
    let missing = |word: &'static str| if text.contains(word.trim()) { "" } else { word };
    let header = if text.starts_with("PROGRAM") { "" } else { "PROGRAM part;\n" };
    [header, missing("INTERFACE\n"), text, missing("CODE\n"), missing("CONTROL\n")].concat()
}

/// A program that runs these statements, and expects no line's comment to be wrong.
fn in_procedure(statements: &str) -> String {
    let checked = |(line, number): (&str, usize)| {
        let Some((_, claim)) = line.split_once("// ") else { return format!("{line}\n") };
        let (name, value) = claim.split_once(" is ").unwrap();
        let differs = if value.contains("true") || value.contains("false") { "xor" } else { "!=" };
        format!("{line}\nif (hor({name} {differs} {value})) wrong = {number};\n")
    };
    let body: String = statements.lines().zip(1..).map(checked).collect();
    format!(
        "PROGRAM part; INTERFACE extern out int wrong_line<1>;
        CODE procedure statements(out int wrong) {{ wrong = 0;\n{body}}}
        CONTROL forall (w in wrong_line) statements(w);\n//@ expect wrong_line = 0\n"
    )
}

/// The tags and the text of each code block on a page.
fn code_blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

/// A folder with the `cgis` blocks of all pages, those blocks, and the lines of the `sh` blocks.
fn blocks() -> (Folder, Vec<Sample>, Vec<&'static str>) {
    let (folder, mut samples, mut commands) = (Folder::with(&[]), Vec::new(), Vec::new());
    for (tags, text) in [MANUAL, TUTORIAL, COMING_FROM].into_iter().flat_map(code_blocks) {
        match tags.strip_prefix("cgis") {
            Some(tags) => samples.push(Sample::new(samples.len(), tags, text)),
            None if tags.trim() == "sh" => commands.extend(text.lines()),
            None => panic!("this block is tagged neither `cgis` nor `sh`:\n{text}"),
        }
    }
    for (tags, text) in REFERENCE_PAGES.into_iter().flat_map(code_blocks) {
        if let Some(tags) = tags.strip_prefix("cgis") {
            samples.push(Sample::new(samples.len(), tags, text));
        } else if tags.trim() == "sh" {
            let is_sample = |word: &str| samples.iter().any(|sample| sample.path == word);
            commands.extend(text.lines().filter(|line| line.split(' ').any(is_sample)));
        }
    }
    for sample in &samples {
        assert!(!folder.path(&sample.path).exists(), "two blocks are {}", sample.path);
        folder.write(&sample.path, &sample.text);
    }
    (folder, samples, commands)
}

/// The entries of the list `key` in a report that are about `sample`.
fn about<'a>(report: &'a Value, key: &str, sample: &Sample) -> Vec<&'a Value> {
    let is_about = |entry: &&Value| entry["file"].as_str().unwrap().replace('\\', "/") == sample.path;
    report[key].as_array().unwrap().iter().filter(is_about).collect()
}

#[test]
fn blocks_get_just_the_diagnostics_that_they_show() {
    let (folder, samples, _) = blocks();
    let report = folder.cgis(&["check", ".", "--format", "json"]).json();
    for sample in &samples {
        let mut found = about(&report, "diagnostics", sample);
        found.retain(|it| sample.whole || it["code"] != "unused");
        let tags: Vec<_> =
            found.iter().map(|it| format!("{}={}", it["severity"], it["code"]).replace('"', "")).collect();
        assert_eq!(tags, sample.fault.as_slice(), "{found:#?} in:\n{}", sample.text);
    }
}

#[test]
fn a_strict_check_refuses_just_the_extended_blocks() {
    let (folder, samples, _) = blocks();
    let report = folder.cgis(&["check", ".", "--strict", "--format", "json"]).json();
    for sample in &samples {
        let found = about(&report, "diagnostics", sample);
        assert_eq!(
            found.iter().any(|it| it["code"] == "extension"),
            sample.extended,
            "{found:#?} in:\n{}",
            sample.text
        );
    }
}

#[test]
fn blocks_compute_what_they_say_on_both_back_ends() {
    let (folder, mut samples, _) = blocks();
    samples.retain(Sample::runs);
    let mut args = vec!["test", "--backend", "all", "--format", "json"];
    args.extend(samples.iter().map(|sample| sample.path.as_str()));
    let report = folder.cgis(&args).json();
    for sample in &samples {
        let tests = about(&report, "tests", sample);
        assert!(tests.iter().all(|test| test["passed"] == true), "{tests:#?} in:\n{}", sample.text);
        assert_eq!(Vec::from_iter(tests.iter().map(|test| &test["device"]["backend"])), BACKENDS, "{}", sample.text);
    }
}

#[test]
fn commands_succeed() {
    let (folder, _, commands) = blocks();
    assert!(!commands.is_empty());
    for command in commands {
        let outcome = folder.cgis(&Vec::from_iter(command.strip_prefix("cgis ").unwrap().split(' ')));
        assert_eq!(outcome.status, 0, "{command}: {outcome:?}");
    }
}

/// The rows of each page's first table whose first heading is `heading`, each row as its cells.
fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let start = format!("| {heading} |");
    let mut rows = Vec::new();
    for page in [MANUAL, COMING_FROM, OF_2007] {
        let lines = page.lines().skip_while(|line| !line.starts_with(&start)).skip(2);
        rows.extend(lines.map_while(|line| Some(line.strip_prefix("| ")?.split(" |").collect())));
    }
    rows
}

/// What stands in backticks in `text`.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The names in the first column of a table.
fn listed(heading: &str) -> BTreeSet<&'static str> {
    table(heading).iter().flat_map(|row| quoted(row[0])).collect()
}

#[test]
fn tables_list_what_the_compiler_has() {
    assert_eq!(listed("function"), Builtin::ALL.iter().map(|builtin| builtin.name).collect());
    assert_eq!(listed("hint"), HintKind::ALL.map(HintKind::name).into());
    assert_eq!(listed("profile"), Profile::ALL.map(Profile::name).into());
    assert_eq!(listed("code"), Code::ALL.iter().map(|code| code.name()).collect());
    let indices = listed("argument").into_iter().map(|call| call.trim_end_matches("(a)"));
    assert_eq!(BTreeSet::from_iter(indices), INDEX_FUNCTIONS.map(|(name, _)| name).into());
    for row in table("code") {
        for code in quoted(row[0]).map(|name| Code::from_name(name).unwrap()) {
            assert!(row[1].contains(&format!("{:?}", code.severity()).to_lowercase()), "{code:?}");
        }
    }
    for row in table("profile") {
        let profile = Profile::from_name(quoted(row[0]).next().unwrap()).unwrap();
        assert_eq!(row[3].trim().parse().ok(), profile.outputs(), "{profile}");
    }
}

/// All that the spellings beside those of other languages name, before the steps that use it.
const SURROUNDINGS: &str = r#"PROGRAM spellings;
    //@ N = 8
    //@ W = 4
    //@ H = 2
    INTERFACE
    extern in float3 a, b, image<W,H>; extern in float2 uv; extern in float t; extern in float3x3 m; extern in int2 at;
    extern in bool keep<N>; extern inout float A<N>, B<N>, G<W,H>, F<W,H>, rows<H>, total;
    extern inout int keys<N>, bins<N>, count; extern inout float2 Z<W,H>; extern out float3 canvas<W,H>;
    CODE
    import "std/fft.cgish"; import "std/math.cgish"; import "std/reduce.cgish"; import "std/sample.cgish";
    import "std/select.cgish";
    CONTROL
"#;

#[test]
fn the_spellings_beside_those_of_other_languages_run_and_get_no_warning() {
    let mut program = SURROUNDINGS.to_owned();
    for language in ["GLSL", "CUDA", "NumPy"] {
        let rows = table(language);
        assert!(!rows.is_empty(), "{language}");
        for ours in rows.iter().map(|row| quoted(row[1]).next().unwrap()) {
            // Those for GLSL are a kernel's statements or expressions, and the others are steps.
            program += &match (language, ours.ends_with(';')) {
                ("GLSL", true) => format!("forall (p in image) {{ {ours} }}\n"),
                ("GLSL", false) => format!("forall (p in image) {{ int i = indexX(p); print({ours}); }}\n"),
                _ => format!("{ours}\n"),
            };
        }
    }
    let folder = Folder::program(&program);
    let checked = folder.cgis(&["check", "p.cgis", "--format", "json"]).report();
    assert!(checked["diagnostics"].as_array().unwrap().iter().all(|it| it["code"] == "unused"), "{checked:#}");
    folder.run(&["--backend", "cpu"]).report();
}

#[test]
fn the_words_that_are_called_taken_or_free_are_so() {
    let paragraph = |start: &str| quoted(MANUAL[MANUAL.find(start).unwrap()..].split("\n\n").next().unwrap());
    let taken = paragraph("`PROGRAM` `INTERFACE`").map(|word| (word, false));
    let words: Vec<_> = taken.chain(paragraph("Everything else is free").map(|word| (word, true))).collect();
    let folder = Folder::with(&[]);
    let path = |index: usize| format!("{index}.cgis");
    for (index, (word, _)) in words.iter().enumerate() {
        folder.write(&path(index), in_procedure(&format!("int {word} = 1; {word} += {word};")));
    }
    let report = folder.cgis(&["check", ".", "--strict", "--format", "json"]).json();
    for (index, (word, free)) in words.iter().enumerate() {
        assert_eq!(
            report["diagnostics"].as_array().unwrap().iter().all(|it| it["file"] != path(index)),
            *free,
            "{word}"
        );
    }
}
