//! Warns of loops that change nothing which their condition reads.
//!
//! This goes by the names in the text, not by the lowered code, which lacks all statements on a template's types.

use std::sync::Arc;

use cgis_ir::{Constant, Loop, StmtKind};
use cgis_syntax::TextRange;

use crate::checker::assigned::words;
use crate::checker::path::Path;
use crate::checker::stmt::LoopSyntax;
use crate::checker::{Checker, bounds};
use crate::items::range_of;
use crate::{Code, Symbol};

/// A read of a name, or a write that later reads see.
pub(super) struct Use {
    pub symbol: Arc<Symbol>,
    pub range: TextRange,
    pub kind: UseKind,
    /// A bit for each word that it can reach in the value, or in the stream's elements.
    words: u128,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum UseKind {
    Read,
    Write,
    /// An index of unknown type follows the name, so what is done with it is not followed.
    Unknown,
}

impl Use {
    fn may_change(&self, read: &Self) -> bool {
        self.kind != UseKind::Read && self.words & read.words != 0 && self.symbol.site == read.symbol.site
    }
}

impl Checker<'_> {
    /// Notes a use of `path`, or of those components of it.
    pub(super) fn note_use(&mut self, path: &Path, components: Option<&[u8]>, kind: UseKind) {
        self.draft.uses.push(Use {
            symbol: path.symbol.clone(),
            range: path.range,
            kind,
            words: words(path, components),
        });
    }

    /// Warns if nothing can end `repeated`, whose uses start at number `first`.
    pub(super) fn warn_if_endless(&mut self, syntax: &LoopSyntax, repeated: &Loop, first: usize) {
        let uses = &self.draft.uses[first..];
        let condition = syntax.condition.as_ref().map(range_of);
        let mut tested = uses.iter().filter(|it| condition.is_some_and(|range| range.contains_range(it.range)));
        if self.constant(repeated.condition) == Some(Constant::bool(false))
            || [StmtKind::Break, StmtKind::Return].iter().any(|jump| bounds::jumps(&repeated.body, jump))
            || tested.clone().any(|read| uses.iter().any(|other| other.may_change(read)))
        {
            return;
        }
        let help = match tested.clone().find(|it| it.symbol.dimensions() > 0) {
            Some(read) => format!("reads do not see stores to `{}`, unless it is `inplace`", read.symbol.name),
            None if tested.next().is_some() => "change what the condition reads, or leave the loop by `break`".into(),
            None => "leave the loop by `break` or `return`".into(),
        };
        self.report(Code::EndlessLoop, syntax.head(), "once this loop starts, nothing in it can end it").help(help);
    }
}
