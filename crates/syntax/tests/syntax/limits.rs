//! Deep and long text.

use cgis_syntax::{ErrorKind, GreenNodeData, MAX_BYTES, MAX_DEPTH, STACK_SIZE, TextRange, TextSize, parse};

use crate::{in_body, in_control};

/// Levels that an item and a statement may add around what is counted.
const FRAME: usize = 8;

fn height(node: &GreenNodeData) -> usize {
    1 + node.children().filter_map(|child| child.into_node()).map(height).max().unwrap_or(0)
}

/// Statements that nest or chain `n` times.
fn shapes(n: usize) -> Vec<String> {
    let nest = |open: &str, core: &str, close: &str| format!("{}{core}{}", open.repeat(n), close.repeat(n));
    let values = [("(", ")"), ("-", ""), ("", ".x"), ("", "+a"), ("f(", ")"), ("[", "]"), ("c?a:", ""), ("(", "+a)")];
    let statements = [("{", "}"), ("if(c)x=1;else ", ""), ("for(;;)", ""), ("do ", "while(c);")];
    let values = values.map(|(open, close)| format!("x = {};", nest(open, "a", close)));
    let statements = statements.map(|(open, close)| nest(open, ";", close));
    [&values[..], &statements, &[format!("s x = {};", nest("{", "1", "}"))]].concat()
}

fn check(texts: impl Iterator<Item = String> + Send + 'static, expected: &'static [ErrorKind]) {
    let walk = move || {
        for text in texts {
            let parse = parse(&text);
            let kinds: Vec<_> = parse.errors().iter().map(|error| error.kind).collect();
            assert_eq!(kinds, expected, "{text:.80}");
            assert!(height(parse.green()) <= MAX_DEPTH + FRAME, "{text:.80}");
            let last = parse.syntax().last_child().map(|item| item.to_string());
            assert!(last.is_some_and(|item| item.len() < 20 && text.ends_with(&item)), "{text:.80}");
        }
    };
    let thread = std::thread::Builder::new().stack_size(STACK_SIZE).spawn(walk);
    assert!(thread.is_ok_and(|thread| thread.join().is_ok()));
}

fn programs(n: usize) -> impl Iterator<Item = String> {
    shapes(n).into_iter().flat_map(|shape| [in_body(&shape) + " procedure q() {}", in_control(&shape) + " show(S);"])
}

#[test]
fn generated_code_fits() {
    check(programs(1200), &[]);
}

#[test]
fn deeper_code_gets_one_error_and_the_next_item_is_parsed() {
    check(programs(2 * MAX_DEPTH), &[ErrorKind::Limit]);
}

#[test]
fn far_deeper_code_does_too() {
    check(programs(100_000).take(1), &[ErrorKind::Limit]);
}

#[test]
fn a_text_that_is_too_long_is_one_error_until_it_is_cut() {
    let (start, filler) = (in_body(""), " ".repeat(MAX_BYTES));
    let end = TextSize::of(&start);
    let long = parse(&start).reparse(TextRange::empty(end), &filler);
    assert!(matches!(long.errors(), [only] if only.kind == ErrorKind::Limit));
    assert_eq!(usize::from(long.green().text_len()), start.len() + filler.len());
    assert_eq!(long.reparse(TextRange::at(end, TextSize::of(&filler)), ""), parse(&start));
}
