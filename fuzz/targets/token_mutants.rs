//! The slips that are made while typing, one at a time, in each example. None may cause a panic.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cgis_ide::AnalysisHost;
use cgis_syntax::{SyntaxKind, SyntaxToken, TextRange, TextSize, parse};
use fastrand::Rng;

use super::files::{MAIN, Project, SOURCES};
use super::{dice, editor, text};

/// The number of mutants of each file, unless `CGIS_MUTANTS` says.
const QUICK: u32 = 20;

/// What editors and their users put in before there is anything to go inside or after it.
const BEGINNINGS: [&str; 21] = [
    "{", "{}", "(", "()", "[", "[]", "[0]", "[2]", "const ", "steps ", "intern ", "inplace ", "min=", "<", "<>", ".",
    ",", ":", "=", "?", "\"\"",
];

/// An edit.
struct Slip {
    range: TextRange,
    inserted: String,
}

/// A slip at one of the tokens of `text`.
fn slip(text: &str, tokens: &[SyntaxToken], dice: &mut Rng) -> Slip {
    let index = dice.usize(..tokens.len());
    let (token, range) = (&tokens[index], tokens[index].text_range());
    let any = dice.choice(tokens).unwrap();
    let beginning = dice.choice(BEGINNINGS).unwrap();
    let after = &text[range.end().into()..];
    let rest_of_line = TextRange::at(range.end(), TextSize::of(after.lines().next().unwrap_or_default()));
    let (range, inserted) = match dice.u8(..12) {
        0 => (range, String::new()),
        1 => (range, format!("{token} {any}")),
        2 => (range, any.to_string()),
        3 => (range, beginning.to_owned()),
        4 => (rest_of_line, String::new()),
        5 => (rest_of_line, format!(" {beginning}")),
        6 => (TextRange::at(range.end(), TextSize::of(after)), String::new()),
        7 => (inside_brackets(&tokens[index..]).unwrap_or(range), String::new()),
        8 => (token.parent().unwrap().text_range(), beginning.to_owned()),
        // A token of the same kind leaves the syntax sound, so these mutants get further.
        _ => {
            let alike: Vec<_> = tokens.iter().filter(|other| other.kind() == token.kind()).collect();
            (range, dice.choice(alike).unwrap().to_string())
        }
    };
    Slip { range, inserted }
}

/// What lies between the first opening bracket among `tokens` and its partner.
fn inside_brackets(tokens: &[SyntaxToken]) -> Option<TextRange> {
    let mut opened = Vec::new();
    for token in tokens {
        match token.kind() {
            SyntaxKind::LParen | SyntaxKind::LBrace | SyntaxKind::LBracket => opened.push(token.text_range().end()),
            SyntaxKind::RParen | SyntaxKind::RBrace | SyntaxKind::RBracket => {
                if let [start] = opened[..] {
                    return Some(TextRange::new(start, token.text_range().start()));
                }
                opened.pop();
            }
            _ => {}
        }
    }
    None
}

fn open(source: &str) -> AnalysisHost {
    let project = Project::new(source);
    let mut host = AnalysisHost::new(project.clone(), project);
    host.set_open(vec![host.db().file(MAIN.as_ref())]);
    host
}

/// Makes a slip, does all that an editor does with the result, and undoes it. Says whether the mutant gave code.
fn try_slip(host: &mut AnalysisHost, source: &str, slip: &Slip, dice: &mut Rng) -> bool {
    let file = host.db().file(MAIN.as_ref());
    let typed = TextRange::at(slip.range.start(), TextSize::of(&slip.inserted));
    host.edit(file, slip.range, &slip.inserted);
    let analysis = host.snapshot();
    text::findings(&analysis);
    editor::ask_at(&analysis, file, typed.end(), dice);
    if dice.u8(..4) == 0 {
        editor::ask(&analysis, file, dice);
    }
    let lowered = text::lower(&analysis, dice);
    drop(analysis);
    host.edit(file, typed, &source[slip.range]);
    lowered
}

fn try_all() {
    let count = std::env::var("CGIS_MUTANTS").map_or(QUICK, |count| count.parse().unwrap());
    let folder = std::env::var("CGIS_MUTANTS_OF").unwrap_or("examples/".into());
    let (mut tried, mut lowered, mut failures) = (0, 0, Vec::new());
    for (name, source) in SOURCES.iter().filter(|(name, _)| name.replace('\\', "/").starts_with(&folder)) {
        let all = parse(source).syntax().descendants_with_tokens().filter_map(|element| element.into_token());
        let tokens: Vec<SyntaxToken> = all.filter(|token| !token.kind().is_trivia()).collect();
        if tokens.is_empty() {
            continue;
        }
        let mut seeds = dice(source.as_bytes());
        let mut host = open(source);
        for _ in 0..count {
            let dice = &mut seeds.fork();
            let slip = slip(source, &tokens, dice);
            tried += 1;
            match catch_unwind(AssertUnwindSafe(|| try_slip(&mut host, source, &slip, dice))) {
                Ok(gave_code) => lowered += u32::from(gave_code),
                Err(_) => {
                    let line = source[..slip.range.start().into()].split('\n').count();
                    failures.push(format!("{name}:{line}: `{}` for `{:.80}`", slip.inserted, &source[slip.range]));
                    host = open(source);
                }
            }
        }
    }
    println!("{tried} mutants, {lowered} lowered");
    assert!(failures.is_empty(), "these slips cause a panic:\n{}", failures.join("\n"));
    assert!(lowered > tried / 20, "only {lowered} of {tried} mutants were lowered");
}

#[test]
fn no_slip_causes_a_panic() {
    std::thread::Builder::new().stack_size(cgis_syntax::STACK_SIZE).spawn(try_all).unwrap().join().unwrap();
}
