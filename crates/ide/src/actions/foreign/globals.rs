//! What C declares among its functions, and CGiS elsewhere or in another way.

use cgis_hir::{Fix, TextRange};
use cgis_syntax::{AstNode, SyntaxKind as K, ast};

use crate::actions::{Source, range_of};

impl Source<'_> {
    /// Mends the struct or the variable whose first word, at `range`, is out of place.
    pub(super) fn mend_global(self, range: TextRange) -> Option<Fix> {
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
}
