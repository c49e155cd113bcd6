//! Warnings for comments that look like `//@` lines, but set nothing.

use cgis_syntax::{RUN_MARKER, SyntaxKind, SyntaxToken, TextRange, TextSize};

use crate::items::tokens_starting_with;
use crate::{Code, Db, Diagnostic, File, FileRange, Severity};

/// What an editor makes of the marker when it uncomments a line, and then comments it again.
const SPLIT_MARKER: &str = "// @";

/// Warns of a marker with a space in it, and of a second one on a line.
pub(super) fn report(db: &dyn Db, file: File, diagnostics: &mut Vec<Diagnostic>) {
    let mut warn = |comment: &SyntaxToken, marker: &str, message: &str, help: &str, fix: Option<&str>| {
        let place = FileRange { file, range: TextRange::at(comment.text_range().start(), TextSize::of(marker)) };
        let warning = diagnostics.push_mut(Diagnostic::new(Code::BadRun, place, message));
        warning.help(help).severity = Severity::Warning;
        if let Some(text) = fix {
            warning.fix(format!("Change to `{text}`"), place, text);
        }
    };
    for comment in comments(db, file, SPLIT_MARKER).filter(|it| says_something(&it.text()[SPLIT_MARKER.len()..])) {
        let message = "this line is a comment, since its `//@` has a space in it";
        let help = "write `//@` to switch it on, or `// //@` to leave it off";
        warn(&comment, SPLIT_MARKER, message, help, Some(RUN_MARKER));
    }
    // A marker is a comment only after another one. Straight after that, it is a syntax error.
    for comment in comments(db, file, RUN_MARKER).filter(follows_directive) {
        let message = "the rest of this line is a comment, since a line takes only one `//@`";
        warn(&comment, RUN_MARKER, message, "give it a line of its own, or start the comment with a plain `//`", None);
    }
}

/// The line comments that start with `start`.
fn comments(db: &dyn Db, file: File, start: &'static str) -> impl Iterator<Item = SyntaxToken> {
    tokens_starting_with(db, file, start).filter(|token| token.kind() == SyntaxKind::LineComment)
}

/// Whether `text` would be a directive after a marker.
fn says_something(text: &str) -> bool {
    let line = cgis_syntax::parse(&format!("{RUN_MARKER}{text}"));
    line.errors().is_empty() && line.tree().run_lines().any(|line| line.directive().is_some())
}

fn follows_directive(comment: &SyntaxToken) -> bool {
    comment.parent().is_some_and(|line| line.children().any(|child| child.kind() != SyntaxKind::Error))
}
