//! The ways in which C and GLSL declare an array with its values.

use cgis_hir::{Fix, TextRange};
use cgis_syntax::SyntaxKind as K;

use crate::actions::Source;

impl Source<'_> {
    /// Mends `float[2] a`, `float a[] = {1, 2}` and `= float[2](1, 2)`, if the fault at `range` is one of these.
    pub(super) fn mend_array(self, range: TextRange) -> Option<Fix> {
        let text = &self.text()[range];
        if !matches!(text, "[" | "]" | "(") && !self.after(range.end()).starts_with('[') {
            return None;
        }
        let tokens = self.tokens();
        let at = tokens.starting_at(range.start())?;
        let title = "Declare the array as CGiS does".to_owned();
        if let Some(closer) = tokens.closer(at).filter(|&closer| text == "[" && tokens.kind(closer + 1) == K::Ident) {
            let length = tokens.span(at, closer);
            let after_name = TextRange::empty(tokens.range(closer + 1).end());
            return Some(Fix {
                title,
                edits: vec![self.edit(length, ""), self.edit(after_name, &self.text()[length])],
            });
        }

        let equals = if text == "]" && tokens.kind(at + 1) == K::Eq {
            at + 1
        } else {
            (at.saturating_sub(5)..at).rfind(|&before| tokens.kind(before) == K::Eq)?
        };
        let mut edits = Vec::new();
        let mut opener = equals + 1;
        if tokens.kind(opener) != K::LBrace {
            opener = tokens.closer(equals + 2).filter(|_| tokens.kind(equals + 2) == K::LBracket)? + 1;
            let closer = tokens.closer(opener).filter(|_| tokens.kind(opener) == K::LParen && at <= opener)?;
            edits.push(self.edit(tokens.span(equals + 1, opener), "{"));
            edits.push(self.edit(tokens.range(closer), "}"));
        }
        if tokens.kind_before(equals) == K::RBracket && tokens.kind_before(equals - 1) == K::LBracket {
            let length = tokens.members(opener, tokens.closer(opener)?).len();
            edits.push(self.edit(TextRange::empty(tokens.range(equals - 1).start()), length.to_string()));
        }
        (!edits.is_empty()).then_some(Fix { title, edits })
    }
}
