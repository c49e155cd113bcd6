//! Declarations of C and GLSL that CGiS has elsewhere or in another form: structs, global variables and arrays with
//! values.

use cgis_hir::{Fix, TextRange};
use cgis_syntax::{AstNode, SyntaxKind as K, ast};

use crate::actions::{Source, range_of};

impl Source<'_> {
    /// Fixes the struct or the variable whose first word, at `range`, is out of place.
    pub(super) fn fix_global(self, range: TextRange) -> Option<Fix> {
        match self.around::<ast::Item>(range).filter(|item| range_of(item).start() == range.start())? {
            ast::Item::Struct(declaration) => self.move_to_interface(&declaration),
            ast::Item::Data(data) if data.keyword().is_none() => self.make_constant(&data),
            _ => None,
        }
    }

    fn move_to_interface(self, declaration: &ast::Struct) -> Option<Fix> {
        let mut sections = self.file.parse(self.db).tree().sections();
        let code = range_of(&sections.find(|section| section.kind() == Some(ast::SectionKind::Code))?).start();
        let removal = self.remove(declaration.syntax());
        let text = format!("{}\n\n", self.text()[removal.0.range].trim());
        let edits = vec![self.edit(TextRange::empty(code), text), removal];
        (code < range_of(declaration).start()).then(|| Fix { title: "Move the struct to INTERFACE".into(), edits })
    }

    /// Puts `const` before `float pi = 3.14;`, if nothing assigns to it again.
    fn make_constant(self, data: &ast::Data) -> Option<Fix> {
        let tokens = self.tokens();
        let first = tokens.starting_at(range_of(data).start())?;
        let end = tokens.next_outside_brackets(first, K::Semicolon)?;
        let names: Vec<usize> = tokens.members(first, end).iter().map(|member| member.start).collect();
        let is_fixed = |&name: &usize| {
            let mut uses = (0..tokens.len()).filter(|&at| at != name && tokens.text(at) == tokens.text(name));
            tokens.kind(name) == K::Ident && tokens.is_assigned(name) && !uses.any(|at| tokens.is_assigned(at))
        };
        let edits = vec![self.edit(TextRange::empty(range_of(data).start()), "const ")];
        (!names.is_empty() && names.iter().all(is_fixed)).then(|| Fix { title: "Make it a constant".into(), edits })
    }

    /// Fixes `float[2] a`, `float a[] = {1, 2}` and `= float[2](1, 2)`, if the fault at `range` is one of these.
    pub(super) fn fix_array(self, range: TextRange) -> Option<Fix> {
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
            if tokens.kind(equals + 2) != K::LBracket {
                return None;
            }
            opener = tokens.closer(equals + 2)? + 1;
            let closer = tokens.closer(opener)?;
            if tokens.kind(opener) != K::LParen || at > opener {
                return None;
            }
            edits.push(self.edit(tokens.span(equals + 1, opener), "{"));
            edits.push(self.edit(tokens.range(closer), "}"));
        }
        if tokens.kind_before(equals) == K::RBracket && tokens.kind_before(equals - 1) == K::LBracket {
            let length = tokens.members(opener, tokens.closer(opener)?).len();
            edits.push(self.edit(TextRange::empty(tokens.range(equals - 1).start()), length.to_string()));
        }
        if edits.is_empty() { None } else { Some(Fix { title, edits }) }
    }
}
