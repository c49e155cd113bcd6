//! What holds for any text and any edit.

use cgis_syntax::{ErrorKind, Parse, SyntaxKind, TextRange, TextSize, has_error, parse};
use fastrand::Rng;

use crate::TOUR;

/// Pieces that change how the text around them is read.
const PIECES: [&str; 32] = [
    "{", "}", "(", ")", ";", "<", ">", "[", ",", ".", "\n", "\r", " ", "/*", "*/", "//", "//@", "\"", "#", "#define ",
    "é", "\u{feff}", "1e", "&&", "!", "++", "max(", "(float)", "void f(", "typedef ", "code\n", "return ",
];

fn piece(rng: &mut Rng) -> String {
    let words: Vec<_> = TOUR.split_inclusive([' ', '\n', '(', '<']).collect();
    match rng.u8(..8) {
        0 => String::new(),
        1 => rng.char(..).to_string(),
        2..5 => PIECES[rng.usize(..PIECES.len())].to_owned(),
        _ => words[rng.usize(..words.len())].to_owned(),
    }
}

fn check_tree(parse: &Parse, text: &str) {
    let root = parse.syntax();
    let tokens = std::iter::successors(root.first_token(), |token| token.next_token());
    assert_eq!(tokens.map(|token| token.text().to_owned()).collect::<String>(), text);
    for node in root.descendants().skip(1).filter(|node| node.kind() != SyntaxKind::RunLine) {
        for edge in [node.first_token(), node.last_token()] {
            assert!(
                edge.is_some_and(|token| !token.kind().is_trivia() || token.text().is_empty()),
                "{node:?} in {text}"
            );
        }
    }
    assert!(parse.errors().is_sorted_by_key(|error| error.range.start()));
    for error in parse.errors() {
        let mut ranges = [error.range].into_iter().chain(error.fix.as_ref().map(|fix| fix.0));
        assert!(ranges.all(|range| text.get(range.start().into()..range.end().into()).is_some()), "{error:?}");
    }
    let reported = parse.errors().iter().any(|error| error.kind != ErrorKind::Run);
    assert_eq!(has_error(parse.green()), reported, "{text}");
}

#[test]
fn any_text_parses_losslessly() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..1000 {
        let frame = ["", "procedure p() {", "PROGRAM p; INTERFACE ", "PROGRAM p; INTERFACE CODE CONTROL ", "//@"];
        let mut text = frame[rng.usize(..frame.len())].to_owned();
        text.extend((0..rng.usize(..30)).map(|_| piece(&mut rng)));
        check_tree(&parse(&text), &text);
    }
}

#[test]
fn a_reparse_equals_a_parse() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..100 {
        let (mut text, mut current) = (TOUR.to_owned(), parse(TOUR));
        for _ in 0..8 {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let longest = [0, 1, 8, 200][rng.usize(..4)];
            let end = text.floor_char_boundary(start + rng.usize(..=longest));
            let deleted = TextRange::new(TextSize::of(&text[..start]), TextSize::of(&text[..end]));
            let inserted = piece(&mut rng);
            let edited = current.reparse(deleted, &inserted);
            let undone = edited.reparse(TextRange::at(deleted.start(), TextSize::of(&inserted)), &text[deleted]);
            assert!(undone == current, "undoing {inserted:?} at {deleted:?} in {text}");
            text.replace_range(start..end, &inserted);
            assert!(edited == parse(&text), "{inserted:?} at {deleted:?} gave {text}");
            current = edited;
        }
        check_tree(&current, &text);
    }
}

#[test]
fn an_edit_is_clamped_to_the_text() {
    assert_eq!(parse("// é").reparse(TextRange::new(4.into(), 99.into()), "e"), parse("// e"));
}
