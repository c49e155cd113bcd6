//! What `print` and `assert` write.

use cgis_ir::{self as ir, Arena, Id, Program, Span, StmtKind, Type};
use rustc_hash::FxHashMap;

use crate::ssa::Statement;

pub type MessageId = Id<Message>;

/// The line of one `print` or `assert`, without its values.
#[derive(Clone, Debug)]
pub struct Message {
    pub span: Span,
    pub pieces: Vec<Piece>,
    /// The 32-bit words of all its values. A 64-bit component has two, the low one first.
    pub words: u32,
}

/// One argument of a [`Message`].
#[derive(Clone, Debug)]
pub enum Piece {
    Text(String),
    Value(Type),
}

/// All messages of a program.
#[derive(Default)]
pub struct Messages {
    pub list: Arena<Message>,
    ids: FxHashMap<Statement, MessageId>,
}

impl Messages {
    pub(crate) fn new(program: &Program) -> Self {
        let mut messages = Self::default();
        for (id, function) in program.functions.iter() {
            ir::walk(&function.body, &mut |stmt| {
                let (StmtKind::Print(pieces) | StmtKind::Assert { pieces, .. }) = &stmt.kind else { return };
                let piece = |piece: &ir::Piece| match piece {
                    ir::Piece::Text(text) => Piece::Text(text.clone()),
                    ir::Piece::Value(value) => Piece::Value(function.exprs[*value].ty.clone()),
                };
                let words = ir::Piece::values(pieces).map(|value| function.exprs[value].ty.bytes() / 4).sum();
                let span = program.sources.statement(id, stmt.id);
                let message = messages.list.push(Message { span, pieces: pieces.iter().map(piece).collect(), words });
                messages.ids.insert((id, stmt.id), message);
            });
        }
        messages
    }

    /// The message of a `print` or an `assert`.
    pub(crate) fn of(&self, statement: Statement) -> MessageId {
        self.ids[&statement]
    }
}
