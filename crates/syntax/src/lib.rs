//! The CGiS lexer, an error-tolerant parser, the lossless tree that it builds, typed views, and the formatter.
//!
//! Any text parses, without context, into one flat list of items. Every fault leaves an `Error`
//! node in the item that it breaks: see [`has_error`]. Where something is missing, that node holds
//! one empty `Whitespace` token, because rowan cannot step from token to token over an empty node.

pub mod ast;
mod error;
mod format;
mod kind;
mod lexer;
mod line_index;
mod parser;
mod reparse;

use std::sync::Arc;

pub use rowan::ast::AstNode;
pub use rowan::{GreenNode, GreenNodeData, NodeOrToken, TextRange, TextSize, WalkEvent};

pub use crate::error::{ErrorKind, SyntaxError};
pub use crate::format::{Respacing, format, format_edits};
pub use crate::kind::{Cgis, SyntaxKind, is_reserved};
pub use crate::line_index::{Encoding, LineCol, LineIndex, PLACEHOLDER, decode};

/// A node with its place in a tree.
pub type SyntaxNode = rowan::SyntaxNode<Cgis>;
/// A token with its place in a tree.
pub type SyntaxToken = rowan::SyntaxToken<Cgis>;
/// A node or a token.
pub type SyntaxElement = rowan::SyntaxElement<Cgis>;

/// What a comment starts with to be a line that describes a run.
pub const RUN_MARKER: &str = "//@";

/// How deeply constructs may nest. Each link of `a + b + …` or of an `else if` chain is a level.
pub const MAX_DEPTH: usize = 2500;

/// The longest text that is parsed. Checking takes over a hundred bytes of memory for each of its bytes.
pub const MAX_BYTES: usize = 8 << 20;

/// Enough stack for a thread that parses, walks or drops the deepest tree.
pub const STACK_SIZE: usize = 256 << 20;

/// A parsed file: its tree and its errors. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parse {
    green: GreenNode,
    errors: Arc<[SyntaxError]>,
    text: Arc<str>,
    chunks: Arc<[Arc<parser::Chunk>]>,
}

/// Parses a program or a fragment.
pub fn parse(text: &str) -> Parse {
    reparse::parse(text)
}

impl Parse {
    /// The tree, without positions or parents.
    pub fn green(&self) -> &GreenNode {
        &self.green
    }

    /// The text that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The root node.
    pub fn syntax(&self) -> SyntaxNode {
        SyntaxNode::new_root(self.green.clone())
    }

    /// The root's typed view.
    pub fn tree(&self) -> ast::SourceFile {
        ast::SourceFile::cast(self.syntax()).expect("the root is a file")
    }

    /// The errors, in text order.
    pub fn errors(&self) -> &[SyntaxError] {
        &self.errors
    }

    /// The parse of this text with `deleted` replaced by `inserted`.
    ///
    /// It equals a fresh [`parse`], and shares the green nodes of the items that did not change.
    /// `deleted` is clamped to the text and to the starts of characters.
    pub fn reparse(&self, deleted: TextRange, inserted: &str) -> Parse {
        reparse::reparse(self, deleted, inserted)
    }
}

/// Whether a syntax error lies in `node`. Faults in `//@` lines do not count.
pub fn has_error(node: &GreenNodeData) -> bool {
    match node.kind().into() {
        SyntaxKind::Error => true,
        SyntaxKind::RunLine => false,
        _ => node.children().filter_map(NodeOrToken::into_node).any(has_error),
    }
}

/// Whether `node` is or holds a node of this kind.
pub fn contains(node: &GreenNodeData, kind: SyntaxKind) -> bool {
    node.kind() == kind.into() || node.children().filter_map(NodeOrToken::into_node).any(|n| contains(n, kind))
}
