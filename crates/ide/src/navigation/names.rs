//! The names in the text, and the programs that give them a meaning.

use std::sync::Arc;

use cgis_hir::{Facts, File, FileRange, Reference, Symbol, SymbolKind, TextSize, all_facts, facts, instance_facts};
use cgis_syntax::{SyntaxKind, SyntaxToken};

use crate::Analysis;

/// A name under the cursor.
pub(super) struct Named {
    pub place: FileRange,
    /// `None` for the name of a run or of the program, which no code can mention.
    pub symbol: Option<Arc<Symbol>>,
}

impl Analysis {
    /// The name that holds or touches `offset`, if it stands for something.
    pub(super) fn named_at(&self, file: File, offset: TextSize) -> Option<Named> {
        let mention = facts(&self.db, self.context(file), file, offset)
            .and_then(|facts| self.placed(facts, |_| true).find(|(place, _)| place.range.contains_inclusive(offset)));
        if let Some((place, reference)) = mention {
            return Some(Named { place, symbol: Some(reference.symbol.clone()) });
        }
        let label = self.tokens_touching(file, offset).find(|token| {
            let mut kinds = token.parent_ancestors().map(|node| node.kind());
            kinds.next() == Some(SyntaxKind::Name)
                && matches!(kinds.next(), Some(SyntaxKind::RunName | SyntaxKind::Header))
        })?;
        Some(Named { place: FileRange { file, range: label.text_range() }, symbol: None })
    }

    /// The field that a template takes from a type variable at `offset`, as its first instance has it.
    pub(super) fn instance_field_at(&self, file: File, offset: TextSize) -> Option<Named> {
        let mut fields = self.instance_fields(self.context(file));
        let (place, field) = fields.find(|(place, _)| place.file == file && place.range.contains_inclusive(offset))?;
        Some(Named { place, symbol: Some(field.symbol.clone()) })
    }

    /// The mentions of fields in all instances of templates that the program `root` makes.
    pub(super) fn instance_fields(&self, root: File) -> impl Iterator<Item = (FileRange, &Reference)> {
        let all = instance_facts(&self.db, root).into_iter();
        all.flat_map(|facts| self.placed(facts, |reference| reference.symbol.kind == SymbolKind::Field))
    }

    /// The tokens on both sides of `offset`, or the one around it.
    pub(super) fn tokens_touching(&self, file: File, offset: TextSize) -> impl Iterator<Item = SyntaxToken> + use<> {
        let root = file.parse(&self.db).syntax();
        root.token_at_offset(offset.min(root.text_range().end()))
    }

    /// The `wanted` references of an item, with their places in its file.
    pub(super) fn placed<'a>(
        &'a self,
        facts: &'a Facts,
        wanted: impl Fn(&Reference) -> bool + 'a,
    ) -> impl Iterator<Item = (FileRange, &'a Reference)> {
        let mut start = None;
        facts.references.iter().filter(move |reference| wanted(reference)).map(move |reference| {
            let start = *start.get_or_insert_with(|| facts.item.range(&self.db).start());
            (FileRange { file: facts.item.file, range: reference.range + start }, reference)
        })
    }

    /// The references of the program `root` that are spelled `name`.
    pub(super) fn spelled<'a>(&'a self, root: File, name: &'a str) -> Vec<(FileRange, &'a Reference)> {
        let all = all_facts(&self.db, root).into_iter();
        all.flat_map(|facts| self.placed(facts, move |reference| reference.symbol.name == name)).collect()
    }

    /// What is known about each item of `file`.
    pub(super) fn facts_in(&self, file: File) -> impl Iterator<Item = &Facts> {
        all_facts(&self.db, self.context(file)).into_iter().filter(move |facts| facts.item.file == file)
    }
}

/// Whether other items can mention `symbol`.
pub(super) fn is_visible_outside_item(symbol: &Symbol) -> bool {
    symbol.is_global() || symbol.is_of_control() || matches!(symbol.kind, SymbolKind::Field | SymbolKind::Let)
}
