//! The two things that a read after a store may have been meant to see: the old value, or the stored one.

use cgis_hir::{Fix, Symbol, TextRange};
use cgis_ir::Flow;
use cgis_syntax::{AstNode, SyntaxKind as K, SyntaxNode, ast};

use super::{Source, range_of};
use crate::kernels::{is_loop, kernel_around};

impl Source<'_> {
    /// The fixes for the read at `range`, which starts with the stream's name.
    pub(super) fn fix_stale_read(self, range: TextRange) -> Vec<Fix> {
        let Some(read) = self.around::<ast::Expr>(range) else { return Vec::new() };
        let Some(stream) = read.syntax().first_token().and_then(|name| self.symbol(name.text_range())) else {
            return Vec::new();
        };
        let read_first = self.agreed(range, |importer| importer.read_first(&read, stream));
        read_first.into_iter().chain(self.agreed(range, |importer| importer.take_in_place(&read, stream))).collect()
    }

    /// Reads the element into a variable before the stores, if its position is known there.
    fn read_first(self, read: &ast::Expr, stream: &Symbol) -> Option<Fix> {
        let (facts, start) = self.facts(range_of(read))?;
        let kernel = kernel_around(read.syntax())?;
        let writes = |symbol: &Symbol| -> Vec<TextRange> {
            let uses = facts.references.iter().filter(|it| it.symbol.site == symbol.site);
            let writes = uses.filter(|it| it.usage.is_none_or(Flow::writes)).map(|it| it.range + start);
            writes.filter(|&at| range_of(&kernel).contains_range(at)).collect()
        };
        let stores = writes(stream);
        let earlier = stores.iter().copied().filter(|store| store.start() < range_of(read).start());
        let loops = read.syntax().ancestors().take_while(|node| node.kind() != K::Forall).filter(is_loop);
        let repeated = loops.map(|it| it.text_range()).filter(|it| stores.iter().any(|&at| it.contains_range(at)));
        let passed = earlier.chain(repeated).fold(range_of(read), TextRange::cover);
        let anchor = first_statement(&self.node(passed)?, passed).filter(|it| kernel_around(it).is_some())?;

        // The read must not pass the declaration of, or an assignment to, anything that its position is made of.
        let passed = passed.cover(anchor.text_range());
        let loops =
            read.syntax().ancestors().filter(|node| is_loop(node) && passed.start() <= node.text_range().start());
        let passed = loops.fold(passed, |passed, node| passed.cover(node.text_range()));
        let mentions = facts.references.iter().filter(|it| range_of(read).contains_range(it.range + start));
        let mut inputs = mentions.filter(|it| it.symbol.site != stream.site);
        if inputs.any(|input| writes(&input.symbol).iter().any(|&at| passed.contains_range(at))) {
            return None;
        }

        let ty = self.type_at(range_of(read))?;
        let name = self.fresh_local("old", &[], read.syntax())?;
        let at = anchor.text_range().start();
        let declaration = format!("{} = {};{}", ty.declaration(&name), read.syntax(), self.gap_before(at));
        let edits = vec![self.edit(TextRange::empty(at), declaration), self.edit(range_of(read), name)];
        let fix = Fix { title: "Read the old value before the store".into(), edits };
        if self.is_sound(&fix) { Some(fix) } else { None }
    }

    /// Makes the stream `inplace`. A kernel in a `forall` has to become a procedure for that.
    fn take_in_place(self, read: &ast::Expr, stream: &Symbol) -> Option<Fix> {
        let name = &stream.name;
        if let Some(forall) = self.around::<ast::Forall>(range_of(read)) {
            let title = format!("Read the stored value: make the kernel a procedure that takes `{name}` as `inplace`");
            return self.kernel_to_procedure(&forall, Some(stream), title);
        }
        let flow = self.around::<ast::Param>(stream.site.resolve(self.db).range)?.flow_token()?;
        let title = format!("Read the stored value: declare `{name}` as `inplace`");
        let fix = Fix { title, edits: vec![self.edit(flow.text_range(), "inplace")] };
        if self.is_sound(&fix) { Some(fix) } else { None }
    }
}

/// The first statement that overlaps `range`, in the innermost block that holds `node`, which covers that range.
fn first_statement(node: &SyntaxNode, range: TextRange) -> Option<SyntaxNode> {
    let block = node.ancestors().find_map(ast::Block::cast)?;
    block.statements().map(|it| it.syntax().clone()).find(|it| it.text_range().end() > range.start())
}
