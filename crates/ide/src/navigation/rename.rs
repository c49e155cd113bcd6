//! Renaming. A new name is tried on a copy of each program that sees it, so the checker alone says what is allowed.

mod data;
mod trial;

use cgis_hir::{File, FileRange, SymbolKind, TextRange, TextSize, is_library};
use cgis_syntax::{SyntaxKind, is_reserved};

use self::trial::Trial;
use super::names::Named;
use crate::Analysis;

/// A rename that breaks no program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Renaming {
    /// Where to put the new name, by file and then in text order.
    pub places: Vec<FileRange>,
    /// Whether a run gets other random inputs, since those are drawn by the name of what they fill.
    pub redraws: bool,
}

impl Analysis {
    /// The name at `offset`, or why there is nothing to rename.
    pub fn prepare_rename(&self, file: File, offset: TextSize) -> Result<TextRange, String> {
        Ok(self.renamed_at(file, offset)?.place.range)
    }

    /// What it takes to call the thing at `offset` by `name`, or why that would break a program.
    pub fn rename(&self, file: File, offset: TextSize, name: &str) -> Result<Renaming, String> {
        let named = self.renamed_at(file, offset)?;
        check_spelling(name)?;
        let old = &file.text(&self.db)[named.place.range];
        if name == old {
            return Ok(Renaming::default());
        }
        let mut places: Vec<FileRange> = self.occurrences(&named).into_iter().map(|it| it.place).collect();
        let kind = named.symbol.map(|symbol| symbol.kind);
        let is_field = kind == Some(SymbolKind::Field);
        let names_data = is_field || matches!(kind, Some(SymbolKind::Size | SymbolKind::Scalar | SymbolKind::Stream));
        loop {
            let trial = Trial::new(self, &places, old, name);
            let missed = if is_field { trial.missed_fields() } else { Vec::new() };
            if missed.is_empty() {
                let mut refusal = trial.refusal();
                if names_data {
                    refusal = refusal.or_else(|| trial.misread_file());
                }
                if let Some(refusal) = refusal {
                    return Err(refusal);
                }
                let redraws = (names_data || kind == Some(SymbolKind::Let)) && trial.redraws();
                return Ok(Renaming { places, redraws });
            }
            places.extend(missed);
            places.sort_by_key(|place| (place.file.path(&self.db), place.range.start()));
            places.dedup();
        }
    }

    fn renamed_at(&self, file: File, offset: TextSize) -> Result<Named, String> {
        let named = self.named_at(file, offset);
        if let Some(symbol) = named.as_ref().and_then(|named| named.symbol.as_ref())
            && is_library(&self.db, symbol.site.item.file)
        {
            return Err(format!("`{}` is part of the library, so it cannot be renamed", symbol.name));
        }
        named.ok_or_else(|| match self.tokens_touching(file, offset).find(|token| token.kind().is_word()) {
            Some(word) if word.kind() != SyntaxKind::Ident => {
                format!("`{word}` is part of the language, so it cannot be renamed")
            }
            Some(word) => format!("`{word}` has no declaration to rename"),
            None => "there is no name here to rename".into(),
        })
    }
}

fn check_spelling(name: &str) -> Result<(), String> {
    let starts_well = name.starts_with(|c: char| !c.is_ascii_digit());
    if !starts_well || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        Err(format!("`{name}` is not a name: use the letters A to Z, digits and `_`, and do not start with a digit"))
    } else if is_reserved(name) {
        Err(format!("`{name}` is a reserved word"))
    } else {
        Ok(())
    }
}
