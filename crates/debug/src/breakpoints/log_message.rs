//! The message of a log point: text with expressions in braces.

use cgis_hir::{Database, Expression, Scope};
use cgis_ir::{Constant, Frame};

use crate::Content;
use crate::data::Data;

/// A message whose expressions are checked for one point.
pub(super) struct LogMessage(Vec<Piece>);

enum Piece {
    Text(String),
    Value(Expression),
}

impl LogMessage {
    /// Outside an expression, a doubled brace stands for a single one.
    pub(super) fn new(db: &Database, scope: &Scope, text: &str) -> Result<Self, String> {
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some(start) = rest.find(['{', '}']) {
            let (before, from_brace) = rest.split_at(start);
            pieces.push(Piece::Text(before.into()));
            if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
                pieces.push(Piece::Text(from_brace[..1].into()));
                rest = &from_brace[2..];
            } else {
                let parts = from_brace.strip_prefix('{').and_then(|inside| inside.split_once('}'));
                let (expression, after) = parts.ok_or("a brace has no partner; write it twice to print it")?;
                pieces.push(Piece::Value(scope.expression(db, expression)?));
                rest = after;
            }
        }
        pieces.push(Piece::Text(rest.into()));
        Ok(Self(pieces))
    }

    /// The message with the values that its expressions have now. In the place of one that fails, it says why.
    pub(super) fn spell(&self, frame: Option<&Frame>, data: &mut Data) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(probe) => match data.probe(probe, frame) {
                Ok(components) => Content::Value(Constant::new(probe.ty.clone(), components)).to_string(),
                Err(why) => format!("<{why}>"),
            },
        };
        self.0.iter().map(spell).collect()
    }
}
