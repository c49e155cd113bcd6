//! Prefix folds. The dispatches of a reduction give the fold of each chunk, level by level. Then, from the top level
//! down, each chunk is scanned, starting from the prefix that the level above has for the chunk before it. Where
//! a workgroup walks along a whole line, it carries that prefix from chunk to chunk itself.

use cgis_opt::Fold;
use cgis_opt::schedule::{Entry, QUAD, Tree};

use crate::fold::is_reversed;
use crate::map::ElementFunction;
use crate::module::{Module, emit};
use crate::names::plus;
use crate::quads::Quad;
use crate::tuple::Tuple;

/// What a dispatch scans.
#[derive(Clone, Copy)]
struct Source {
    /// The function that gives an item: one value, or an array of `width`.
    function: &'static str,
    width: u32,
    /// The items that a thread takes.
    run: u32,
}

impl Module<'_> {
    /// Adds the entry points for the way down. The segments follow each other in memory.
    pub(crate) fn scan(&mut self, fold: &Fold, tree: Tree, function: &ElementFunction) {
        if self.schedule.runs(Entry::Spread) {
            let source = Source { function: "partial", width: 1, run: tree.later_run };
            self.prefixes(Entry::Spread, tree, &function.results, source, |m, i, values| {
                emit!(m, "set_partial(args.source + segment * args.length + {i}, {});", values[0]);
            });
        }
        let name = if tree.loads_quads { "quad" } else { "element" };
        let source = Source { function: name, width: tree.width(), run: tree.first_run };
        self.prefixes(Entry::Scan, tree, &function.results, source, |m, i, mut values| {
            let at = m.in_direction(fold, i, tree.width());
            let index = m.hold(&format!("segment * args.length + {at}"));
            if is_reversed(fold) {
                values.reverse();
            }
            match &values[..] {
                [value] => m.store_results(function, &index, value),
                _ => m.store_quad(function, &Quad::whole(index.clone(), &format!("{index} * {QUAD}")), &values),
            }
        });
    }

    /// Adds an entry point that scans the items of `source`, and hands the number of each in its `segment`, with its
    /// prefixes, to `store`.
    fn prefixes(
        &mut self,
        entry: Entry,
        tree: Tree,
        value: &Tuple,
        source: Source,
        store: impl Fn(&mut Self, &str, Vec<String>),
    ) {
        let Source { width, run, .. } = source;
        self.entry(entry, tree.threads, |m| {
            emit!(m, "var carry: {};", value.ty);
            if tree.walks_lines {
                emit!(m, "let lane = local;\nlet segment = group;");
                emit!(m, "for (var start = 0; start < args.length; start += args.lanes * {run}) {{");
            } else {
                m.find_chunk(tree, run);
                emit!(m, "if (start > 0) & (segment < args.segments) {{");
                emit!(m, "carry = get_partial(args.sink + chunk - 1);\n}}");
            }
            emit!(m, "let first = start + lane * {run};");
            emit!(m, "let count = select(0, args.length - first, (segment < args.segments));");
            emit!(m, "var sum: {};", value.ty);
            m.scan_run(tree, source);
            m.scan_lanes("args.lanes", 1, "count > 0");
            emit!(m, "if count > 0 {{");
            m.prefix_of_lane(1, "start > 0");
            for k in 0..run {
                let values: Vec<String> = (k * width..(k + 1) * width).map(|n| format!("v{n}")).collect();
                emit!(m, "if count > {k} {{\nif first > 0 {{");
                for value in &values {
                    emit!(m, "{value} = join(before, {value});");
                }
                emit!(m, "}}");
                let index = m.hold(&plus("first", k));
                store(m, &index, values);
                emit!(m, "}}");
            }
            emit!(m, "}}");
            if tree.walks_lines {
                m.update_carry("args.lanes - 1", "start > 0");
                emit!(m, "}}");
            }
        });
    }

    /// Leaves in workgroup memory the fold of the `sum`s up to each `lane`. Lanes are `distance` threads apart, and
    /// only those that are `busy` join.
    pub(crate) fn scan_lanes(&mut self, lanes: &str, distance: u32, busy: &str) {
        emit!(self, "set_tile(local, sum);\nfor (var reach = 1; reach < {lanes}; reach *= 2) {{\nworkgroupBarrier();");
        emit!(self, "let earlier = get_tile(max(local - reach * {distance}, 0));\nworkgroupBarrier();");
        emit!(self, "if (lane >= reach) & ({busy}) {{\nsum = join(earlier, sum);\nset_tile(local, sum);\n}}\n}}");
        emit!(self, "workgroupBarrier();");
    }

    /// Sets `before` to the fold of all that comes before a lane's values, with the `carry` if there is one.
    pub(crate) fn prefix_of_lane(&mut self, distance: u32, has_carry: &str) {
        emit!(self, "var before = get_tile(max(local - {distance}, 0));\nif {has_carry} {{");
        emit!(self, "if lane > 0 {{\nbefore = join(carry, before);\n}} else {{\nbefore = carry;\n}}\n}}");
    }

    /// Joins the fold of all lanes, which the thread `last` has, to the `carry`. Then workgroup memory is free again.
    pub(crate) fn update_carry(&mut self, last: &str, has_carry: &str) {
        emit!(self, "let total = get_tile({last});\nworkgroupBarrier();");
        emit!(self, "if {has_carry} {{\ncarry = join(carry, total);\n}} else {{\ncarry = total;\n}}");
    }

    /// Sets `v0`, `v1` and so on to the prefixes within a thread's run, and `sum` to the last.
    fn scan_run(&mut self, tree: Tree, Source { function, width, run }: Source) {
        let joined = |n: u32, value: String| if n == 0 { value } else { format!("join(sum, {value})") };
        if !tree.is_unrolled {
            for k in 0..run {
                let value = joined(k, format!("{function}(segment, {})", plus("first", k)));
                emit!(self, "if count > {k} {{\nsum = {value};\n}}\nvar v{k} = sum;");
            }
            return;
        }
        // All loads come first. Past the end, the last item stands in, and nothing that follows from it is stored.
        emit!(self, "let line = min(segment, args.segments - 1);");
        for k in 0..run {
            emit!(self, "let item{k} = {function}(line, min({}, args.length - 1));", plus("first", k));
        }
        for n in 0..run * width {
            let value = if width == 1 { format!("item{n}") } else { format!("item{}[{}]", n / width, n % width) };
            emit!(self, "sum = {};\nvar v{n} = sum;", joined(n, value));
        }
    }
}
