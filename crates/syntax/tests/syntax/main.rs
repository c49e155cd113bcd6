//! The parser, through its public interface.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod errors;
mod format;
mod format_properties;
mod limits;
mod positions;
mod properties;
mod recovery;
mod steps;
mod trees;

use cgis_syntax::{AstNode, Cgis, NodeOrToken, SyntaxKind, SyntaxNode, parse};

/// A valid program that uses the whole grammar.
const TOUR: &str = include_str!("tour.cgis");

/// A procedure with these statements.
fn in_body(statements: &str) -> String {
    format!("procedure p() {{ {statements} }}")
}

/// A program with these steps.
fn in_control(steps: &str) -> String {
    format!("PROGRAM p; INTERFACE CODE CONTROL\n{steps}")
}

/// Every node of one kind in valid `text`.
fn all<N: AstNode<Language = Cgis>>(text: &str) -> Vec<N> {
    let parse = parse(text);
    assert_eq!(parse.errors(), []);
    parse.syntax().descendants().filter_map(N::cast).collect()
}

fn first<N: AstNode<Language = Cgis>>(text: &str) -> N {
    all(text).swap_remove(0)
}

/// A node on one line, as `Kind[children]`; names and literals appear as their text.
fn sketch(node: &SyntaxNode) -> String {
    use SyntaxKind::{Literal, Name, NameExpr, NameRef, TypeRef};
    if matches!(node.kind(), Name | NameRef | TypeRef | NameExpr | Literal) {
        return node.to_string();
    }
    let parts = node.children_with_tokens().filter(|child| !child.kind().is_trivia()).map(|child| match child {
        NodeOrToken::Node(node) => sketch(&node),
        NodeOrToken::Token(token) => token.text().to_owned(),
    });
    format!("{:?}[{}]", node.kind(), parts.collect::<Vec<_>>().join(" "))
}
