//! Prefix folds. The passes of a reduction give the fold of each chunk, level by level. Then, from the top level down,
//! each chunk is scanned, starting from the prefix that the level above has for the chunk before it.

use cgis_ir::{StreamView, Type};

use super::names::plus;
use super::quads::QUAD;
use super::tree::Tree;
use super::writer::{Writer, emit};

/// What a pass scans.
#[derive(Clone, Copy)]
struct Source {
    /// The function that gives an item: one value, or an array of `width`.
    function: &'static str,
    width: u32,
    /// The items that a thread takes.
    run: u32,
}

impl Writer<'_> {
    /// Adds the passes on the way down. `spreads` says whether there is more than the last.
    pub(super) fn scan(&mut self, tree: Tree, ty: &Type, target: &StreamView, spreads: bool) {
        if spreads {
            let source = Source { function: "partial", width: 1, run: tree.later_run };
            self.prefixes("spread", tree, ty, source, |w, i, values| {
                emit!(w, "set_partial(args.source + {i}, {});", values[0]);
            });
        }
        let (function, width) = if tree.quads { ("quad", QUAD) } else { ("element", 1) };
        self.prefixes("scan", tree, ty, Source { function, width, run: tree.first_run }, |w, i, values| match values {
            [value] => w.store(target, i, value, None),
            _ => w.store_quad(target, i, values),
        });
    }

    /// Adds a pass that scans the items of `source`, and hands the index and the prefixes of each to `store`.
    fn prefixes(
        &mut self,
        entry: &'static str,
        tree: Tree,
        ty: &Type,
        source: Source,
        store: impl Fn(&mut Self, &str, &[String]),
    ) {
        let (threads, Source { width, run, .. }) = (tree.threads, source);
        self.entry(entry, threads, |w| {
            emit!(w, "let first = (group * {threads} + local) * {run};\nlet count = args.length - first;");
            emit!(w, "var sum: {};", w.ty(ty));
            w.scan_run(tree, source);
            emit!(w, "set_tile(local, sum);\nfor (var reach = 1; reach < args.lanes; reach *= 2) {{");
            emit!(w, "workgroupBarrier();\nlet earlier = get_tile(max(local - reach, 0));\nworkgroupBarrier();");
            emit!(w, "if (local >= reach) & (count > 0) {{\nsum = join(earlier, sum);\nset_tile(local, sum);\n}}\n}}");
            emit!(w, "workgroupBarrier();\nif count > 0 {{\nvar before = get_tile(max(local - 1, 0));");
            emit!(w, "if group > 0 {{\nlet carry = get_partial(args.sink + group - 1);");
            emit!(w, "if local > 0 {{\nbefore = join(carry, before);\n}} else {{\nbefore = carry;\n}}\n}}");
            for k in 0..run {
                let values: Vec<String> = (k * width..(k + 1) * width).map(|n| format!("v{n}")).collect();
                w.under(&format!("count > {k}"), |w| {
                    w.under("first > 0", |w| values.iter().for_each(|v| emit!(w, "{v} = join(before, {v});")));
                    let index = w.hold(&plus("first", k));
                    store(w, &index, &values);
                });
            }
            emit!(w, "}}");
        });
    }

    /// Sets `v0`, `v1` and so on to the prefixes within a thread's run, and `sum` to the last.
    fn scan_run(&mut self, tree: Tree, Source { function, width, run }: Source) {
        let joined = |n: u32, value: String| if n == 0 { value } else { format!("join(sum, {value})") };
        if !tree.unrolled {
            for k in 0..run {
                let value = joined(k, format!("{function}(0, {})", plus("first", k)));
                emit!(self, "if count > {k} {{\nsum = {value};\n}}\nvar v{k} = sum;");
            }
            return;
        }
        // All loads come first. Past the end, the last item stands in, and nothing that follows from it is stored.
        (0..run).for_each(|k| emit!(self, "let item{k} = {function}(0, min({}, args.length - 1));", plus("first", k)));
        for n in 0..run * width {
            let value = if width == 1 { format!("item{n}") } else { format!("item{}[{}]", n / width, n % width) };
            emit!(self, "sum = {};\nvar v{n} = sum;", joined(n, value));
        }
    }
}
