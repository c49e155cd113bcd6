//! CGiS text, from its bytes to shaders.

use cgis_hir::{Diagnostic, File, Options, Profile, Request};
use cgis_ide::{Analysis, AnalysisHost, Workspace};
use cgis_syntax::{SyntaxKind, TextRange, TextSize, decode, format, parse};

use super::files::{MAIN, Project, SOURCES, check_diagnostic, files_in};
use super::{back_end, dice, editor};

/// The length of the longest seed, since a long one takes as much time as several short ones.
const MAX_SEED_BYTES: usize = 2500;

/// The source files without their comment lines, some with their procedures in a fragment, and the tests' programs.
pub(super) fn seeds() -> Vec<Vec<u8>> {
    let sources = SOURCES.iter().enumerate().map(|(index, (_, text))| {
        let text: String = text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("// ")).collect();
        with_fragment(&text).filter(|_| index % 4 == 0).unwrap_or(text)
    });
    sources.chain(fixtures()).filter(|text| text.len() <= MAX_SEED_BYTES).map(String::into_bytes).collect()
}

fn with_fragment(program: &str) -> Option<String> {
    let (head, rest) = program.split_once("\nCODE\n")?;
    let (code, control) = rest.split_once("\nCONTROL\n")?;
    Some(format!("{head}\nCODE\nimport \"part.cgish\";\nCONTROL\n{control}\x0C{code}"))
}

/// The strings in Rust files that look like most of a program.
fn fixtures() -> impl Iterator<Item = String> {
    let files = ["crates", "tests"].into_iter().flat_map(files_in);
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).flat_map(|path| {
        let rust = std::fs::read_to_string(path).unwrap().replace("\\n", "\n").replace("$0", "");
        let strings = rust.split('"').filter(|string| string.contains("procedure ") && string.contains("CONTROL"));
        let header = |string: &str| if string.contains("PROGRAM") { "" } else { "PROGRAM p; INTERFACE " };
        strings.map(|string| [header(string), string, "\n"].concat()).collect::<Vec<_>>()
    })
}

pub(super) fn run(input: &[u8]) -> bool {
    check_format(input);
    let (dice, project) = (&mut dice(input), Project::new(&decode(input)));
    let options = Options { profile: dice.choice(Profile::CHECKABLE).unwrap(), strict: dice.u8(..4) == 0 };
    let mut host = AnalysisHost::new(project.clone(), project.clone());
    let files: Vec<File> = project.paths().iter().map(|path| host.db().file(path)).collect();
    host.set_open(files.clone());
    host.set_options(options);
    let (fresh, file) = (findings(&host.snapshot()), *dice.choice(&files).unwrap());
    let lowered = lower(&host.snapshot(), dice);
    editor::ask(&host.snapshot(), file, dice);

    // A part is cut out and typed again, as far as the cursor and then whole.
    let text = file.text(host.db()).clone();
    let cut = editor::range(&text, dice);
    let (start, part) = (cut.start(), &text[cut]);
    let begun = &part[TextRange::up_to(editor::offset(part, dice))];
    host.edit(file, cut, begun);
    assert!(*file.parse(host.db()) == parse(file.text(host.db())), "a reparse differs, after an edit of {cut:?}");
    findings(&host.snapshot());
    editor::ask_at(&host.snapshot(), file, start + TextSize::of(begun), dice);
    host.edit(file, TextRange::at(start, TextSize::of(begun)), part);
    assert!(*file.parse(host.db()) == parse(&text), "a reparse differs, after undoing an edit of {cut:?}");
    assert_eq!(findings(&host.snapshot()), fresh, "after undoing an edit of {cut:?}");
    lowered
}

/// Formatting keeps every token, and has nothing to do a second time.
fn check_format(input: &[u8]) {
    let text = decode(input);
    assert_eq!(parse(&text).syntax().to_string(), text, "the tree lost text");
    let Ok(once) = format(input) else { return };
    assert_eq!(tokens(&decode(&once)), tokens(&text), "formatting changed a token");
    assert_eq!(decode(&format(&once).unwrap()), decode(&once), "formatting is not stable");
}

/// All but the white space.
fn tokens(text: &str) -> Vec<(SyntaxKind, String)> {
    let all = parse(text).syntax().descendants_with_tokens().filter_map(|element| element.into_token());
    all.filter(|token| token.kind() != SyntaxKind::Whitespace).map(|token| (token.kind(), token.to_string())).collect()
}

/// The diagnostics, once their places are found sound.
pub(super) fn findings(analysis: &Analysis) -> Vec<Diagnostic> {
    analysis.diagnostics().into_iter().inspect(|found| check_diagnostic(analysis.db(), found)).cloned().collect()
}

/// Takes one of the runs as far as it goes without a device. Says whether that gave code.
pub(super) fn lower(analysis: &Analysis, dice: &mut fastrand::Rng) -> bool {
    let (db, root) = (analysis.db(), analysis.db().file(MAIN.as_ref()));
    let run = dice.choice(analysis.runs(root)).and_then(|run| Some(run.name?.to_string()));
    let request = Request { run, test: dice.bool(), ..Request::default() };
    let Some(mut program) = back_end::lower(db, &request) else { return false };
    analysis.staleness(&analysis.baseline(root, &program, request.profile));
    back_end::solve(&mut program).map(|sizes| back_end::generate(program, &sizes, dice)).is_ok()
}
