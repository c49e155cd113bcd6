//! What holds for the formatter on any layout of any program.

use cgis_syntax::{STACK_SIZE, SyntaxKind, WalkEvent, format, parse};
use fastrand::Rng;

use crate::{TOUR, in_body};

const ROUNDS: u64 = 60;

const COMMENTS: [&str; 6] = ["/* é */", "/**/", "/* two\n  lines */", "// rest \n", "//@ N  =1\n", "//@ (\n"];

/// The tree without white space: each node's kind and end, and each token and comment. A `//@` line is one entry.
fn outline(text: &str) -> Vec<(SyntaxKind, String)> {
    let (mut found, mut walk) = (Vec::new(), parse(text).syntax().preorder_with_tokens());
    while let Some(event) = walk.next() {
        match event {
            WalkEvent::Enter(line) if line.kind() == SyntaxKind::RunLine => {
                found.push((line.kind(), line.to_string()));
                walk.skip_subtree();
            }
            WalkEvent::Enter(token) if token.as_token().is_some() => found.push((token.kind(), token.to_string())),
            WalkEvent::Enter(element) | WalkEvent::Leave(element) => found.push((element.kind(), String::new())),
        }
    }
    found.retain(|(kind, _)| *kind != SyntaxKind::Whitespace);
    found
}

fn formatted(text: &str) -> String {
    String::from_utf8(format(text.as_bytes()).unwrap_or_else(|error| panic!("{error:?} in:\n{text}"))).unwrap()
}

/// The tour with names of any length, and with comments and line ends between any tokens. `spacing` decides the rest.
fn scrambled(seed: u64, spacing: u64) -> String {
    let (mut rng, mut spacing) = (Rng::with_seed(seed), Rng::with_seed(spacing));
    let [breaks, comments, stretch] = [[0, 3, 30], [0, 4, 40], [1, 12, 50]].map(|odds| odds[rng.usize(..3)]);
    let (mut text, mut last) = (String::new(), String::new());
    for (kind, token) in outline(TOUR).into_iter().filter(|(_, token)| !token.is_empty()) {
        let mut space = |text: &mut String| text.push_str([" ", "\t", "   "][spacing.usize(..3)]);
        // `++` and `min=` are two tokens each, which must touch.
        let touches = matches!((last.as_str(), token.as_str()), ("+", "+") | ("min" | "max", "="));
        for _ in (0..).take_while(|_| !touches) {
            space(&mut text);
            match rng.usize(..100) {
                roll if roll < breaks => text.push('\n'),
                roll if roll < breaks + comments => text.push_str(COMMENTS[rng.usize(..COMMENTS.len())]),
                _ => break,
            }
        }
        text.push_str(&token);
        if matches!(kind, SyntaxKind::RunLine | SyntaxKind::LineComment) {
            text.push('\n');
        } else if kind == SyntaxKind::Ident && token.len() <= 2 && last != "scan" {
            text.push_str(&"_".repeat(rng.usize(..stretch)));
        }
        last = token;
    }
    text.replace('\n', ["\n", "\r\n", "\r"][rng.usize(..3)])
}

#[test]
fn only_white_space_changes_and_only_once() {
    for seed in 0..ROUNDS {
        let text = scrambled(seed, 0);
        let once = formatted(&text);
        assert!(outline(&once) == outline(&text), "seed {seed} changes the tree:\n{once}");
        let twice = formatted(&once);
        assert!(
            twice == once,
            "seed {seed} is not stable: {:?}",
            once.lines().zip(twice.lines()).find(|(a, b)| a != b)
        );
        assert!(formatted(&scrambled(seed, 1)) == once, "seed {seed} depends on horizontal space");
        assert!(!once.replace("\r\n", "\n").replace('\r', "\n").contains("\n\n\n"), "seed {seed} has two empty lines");
        assert_eq!(['\r', '\n'].map(|end| once.contains(end)), ['\r', '\n'].map(|end| text.contains(end)), "{seed}");
    }
}

#[test]
fn long_chains_and_deep_nests_give_text_of_linear_size() {
    let test = || {
        let sum = format!("x = 0{};", "+a*b".repeat(1000));
        let choices = format!("x = {}0;", "a?b:".repeat(300));
        let branches = format!("if(a)x=0;{}", "else if(a)x=1;".repeat(300));
        for chain in [sum, choices, branches] {
            let text = formatted(&in_body(&chain));
            assert!(text.lines().all(|line| line.len() <= 120 && !line.starts_with(&" ".repeat(9))), "{text}");
        }
        for nest in [["{", "", "}"], ["if(a)", "x=1;", ""]] {
            let text = in_body(&[nest[0].repeat(1000), nest[1].into(), nest[2].repeat(1000)].concat());
            let once = formatted(&text);
            assert!(once.len() < 100 * text.len() && formatted(&once) == once);
        }
    };
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(test).unwrap().join().unwrap();
}
