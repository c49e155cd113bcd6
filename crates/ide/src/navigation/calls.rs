//! Who calls whom. An instance calls its template; CONTROL and a `//@` line are callers too.

use cgis_hir::{Facts, File, FileRange, ItemKind, Reference, SymbolKind, TextRange, TextSize, item_at, item_facts};
use cgis_syntax::ast::{self, SectionKind};
use cgis_syntax::{AstNode, SyntaxKind};
use rustc_hash::FxHashMap;

use super::{OccurrenceRole, OutlineEntry, OutlineKind};
use crate::Analysis;

/// A caller or a callee, with the names in the caller that make the calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallEdge {
    pub other: OutlineEntry,
    pub ranges: Vec<TextRange>,
}

impl Analysis {
    /// The callable that is named at `offset`, or CONTROL on its keyword.
    pub fn call_node(&self, file: File, offset: TextSize) -> Option<OutlineEntry> {
        match self.named_at(file, offset).and_then(|named| named.symbol) {
            Some(symbol) if is_callable(symbol.kind) => self.caller_at(symbol.site.resolve(&self.db)),
            _ => self.control_entry(file).filter(|control| control.focus.contains_inclusive(offset)),
        }
    }

    /// The callers, in all programs, of the node whose name is at `offset`.
    pub fn incoming_calls(&self, file: File, offset: TextSize) -> Vec<CallEdge> {
        let calls = self.references(file, offset).into_iter().filter(|it| it.role != OccurrenceRole::Declaration);
        let mut last: Option<OutlineEntry> = None;
        group(calls.filter_map(|call| {
            let FileRange { file, range } = call.place;
            let holds = |last: &OutlineEntry| last.place.file == file && last.place.range.contains_range(range);
            let on_line = item_at(&self.db, file, range.start()).is_some_and(|item| item.kind == ItemKind::RunLine);
            last = last.take().filter(|last| holds(last) && !on_line).or_else(|| self.caller_at(call.place));
            Some((last.clone()?, range))
        }))
    }

    /// The callees of the node whose name is at `offset`.
    pub fn outgoing_calls(&self, file: File, offset: TextSize) -> Vec<CallEdge> {
        let items: Vec<&Facts> = if self.control_entry(file).is_some_and(|it| it.focus.contains(offset)) {
            self.facts_in(file).filter(|facts| facts.item.kind == ItemKind::Step).collect()
        } else {
            let item = item_at(&self.db, file, offset);
            item.and_then(|item| item_facts(&self.db, self.context(file), &item)).into_iter().collect()
        };
        let is_call = |it: &Reference| it.usage.is_some() && is_callable(it.symbol.kind);
        let mut calls: Vec<_> = items.into_iter().flat_map(|facts| self.placed(facts, is_call)).collect();
        calls.sort_by_key(|(place, _)| place.range.start());
        calls.dedup_by_key(|(place, _)| *place);
        group(
            calls
                .into_iter()
                .filter_map(|(place, call)| Some((self.caller_at(call.symbol.site.resolve(&self.db))?, place.range))),
        )
    }

    /// The node whose text holds `place`.
    fn caller_at(&self, FileRange { file, range }: FileRange) -> Option<OutlineEntry> {
        let element = file.parse(&self.db).syntax().covering_element(range);
        if let Some(line) = element.ancestors().find(|node| node.kind() == SyntaxKind::RunLine) {
            let place = FileRange { file, range: line.text_range() };
            let marker = line.first_token()?.text_range();
            return Some(OutlineEntry::new(line.to_string().trim_end(), OutlineKind::Run, place, marker));
        }
        match element.ancestors().filter_map(ast::Item::cast).last()? {
            ast::Item::Stmt(_) => self.control_entry(file),
            item => self.item_entries(file, &item).pop(),
        }
    }

    fn control_entry(&self, file: File) -> Option<OutlineEntry> {
        let tree = file.parse(&self.db).tree();
        let keyword = tree.sections().find(|section| section.kind() == Some(SectionKind::Control))?.keyword()?;
        let range = TextRange::new(keyword.text_range().start(), tree.syntax().text_range().end());
        let entry =
            OutlineEntry::new(keyword.text(), OutlineKind::Section, FileRange { file, range }, keyword.text_range());
        let program = tree.header().and_then(|header| header.name());
        Some(OutlineEntry { detail: program.map(|name| name.text().into()).unwrap_or_default(), ..entry })
    }
}

fn is_callable(kind: SymbolKind) -> bool {
    matches!(kind, SymbolKind::Procedure | SymbolKind::Template | SymbolKind::Instance)
}

/// One edge for each node, in the order of their first calls.
fn group(calls: impl Iterator<Item = (OutlineEntry, TextRange)>) -> Vec<CallEdge> {
    let mut edges = Vec::new();
    let mut indices = FxHashMap::default();
    for (other, range) in calls {
        let index = *indices.entry(other.place).or_insert(edges.len());
        if index == edges.len() {
            edges.push(CallEdge { other, ranges: Vec::new() });
        }
        edges[index].ranges.push(range);
    }
    edges
}
