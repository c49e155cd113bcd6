//! Folds whose threads walk down lines or blocks that lie side by side. [`Columns`] explains their shape.
//!
//! A value here is that of a whole strip, and so is a `segment`. Chunks and their results are numbered as the elements
//! are: across the strips first, and then along them.

use cgis_opt::Fold;
use cgis_opt::schedule::{Columns, Entry};

use crate::module::{Module, emit};
use crate::names::plus;
use crate::record::Record;

impl Module<'_> {
    /// Adds the entry points of such a fold.
    pub(crate) fn fold_columns(&mut self, fold: &Fold, columns: Columns) {
        let strip = self.strip_functions(fold, columns);
        let (value, stride) = (&strip.values, columns.stride);
        self.partial_accessors(value);
        if columns.lanes > 1 {
            self.tile_accessors(value, columns.threads());
        }
        self.function(|m| {
            emit!(m, "fn partial_index(segment: i32, i: i32) -> i32 {{");
            emit!(
                m,
                "return args.source + (segment / {stride} * args.length + i) * {stride} + segment % {stride};\n}}"
            );
        });
        self.function(|m| {
            emit!(m, "fn partial(segment: i32, i: i32) -> {} {{", value.ty);
            emit!(m, "return get_partial(partial_index(segment, i));\n}}");
        });
        for (entry, source) in [(Entry::Fold, "element"), (Entry::Merge, "partial")] {
            self.chunk_entry(entry, columns, value, |m| {
                m.fold_chunk(columns, source);
                m.under("(lane == 0) & (start < end)", |m| {
                    m.store_chunk(fold, |m| m.store_strip(fold, &strip, "0", "sum"));
                });
            });
        }
        self.chunk_entry(Entry::Spread, columns, value, |m| {
            m.scan_chunk(columns, "partial", |m, i, sum| emit!(m, "set_partial(partial_index(segment, {i}), {sum});"));
        });
        self.chunk_entry(Entry::Scan, columns, value, |m| {
            m.scan_chunk(columns, "element", |m, i, sum| m.store_strip(fold, &strip, i, sum));
        });
    }

    /// Adds an entry point, if it is dispatched. What `write` emits has a `lane`, the `chunk` of the strip `segment`
    /// from `start` to `end`, the `rounds` that this takes, and a variable `sum`. A spare thread's chunk is empty.
    fn chunk_entry(&mut self, entry: Entry, columns: Columns, value: &Record, write: impl FnOnce(&mut Self)) {
        if !self.schedule.runs(entry) {
            return;
        }
        let (Columns { stride, across, .. }, round) = (columns, columns.round());
        self.entry(entry, columns.threads(), |m| {
            emit!(m, "let lane = local / {across};\nlet wanted = group * {across} + local % {across};");
            emit!(m, "let chunk = min(wanted, args.segments * args.chunks - 1);\nlet row = chunk / {stride};");
            emit!(m, "let segment = row / args.chunks * {stride} + chunk % {stride};");
            emit!(m, "let rounds = (args.length - 1) / args.chunks / {round} + 1;");
            emit!(m, "let start = row % args.chunks * rounds * {round};");
            emit!(m, "let end = select(start, min(start + rounds * {round}, args.length), (chunk == wanted));");
            emit!(m, "var sum: {};", value.ty);
            write(m);
        });
    }

    /// Sets the `sum` of a chunk's first lane to the fold of the chunk.
    fn fold_chunk(&mut self, columns: Columns, source: &str) {
        let Columns { lanes, across, batch, .. } = columns;
        if columns.is_interleaved {
            emit!(self, "let gap = 1;\nlet first = start + lane;\nlet stop = end;");
        } else {
            emit!(self, "let gap = rounds * {batch};\nlet first = start + lane * gap;");
            emit!(self, "let stop = min(first + gap, end);");
        }
        self.walk(columns, source, "first", |_, _, _| {});
        if lanes > 1 {
            emit!(self, "set_tile(local, sum);\nfor (var reach = 1; reach < {lanes}; reach *= 2) {{");
            emit!(
                self,
                "workgroupBarrier();\nlet has_partner = (lane + reach < {lanes}) & (first + reach * gap < end);"
            );
            emit!(self, "if ((lane & (2 * reach - 1)) == 0) & has_partner {{");
            emit!(self, "sum = join(sum, get_tile(local + reach * {across}));\nset_tile(local, sum);\n}}\n}}");
        }
    }

    /// Emits a scan that starts from the prefix of the chunk before. It hands the named number of each row to `store`,
    /// with the row's named prefix.
    fn scan_chunk(&mut self, columns: Columns, source: &str, store: impl Fn(&mut Self, &str, &str)) {
        let Columns { lanes, across, batch, .. } = columns;
        emit!(self, "if start > 0 {{\nsum = get_partial(args.sink + chunk - {});\n}}", columns.stride);
        if lanes == 1 {
            emit!(self, "let first = start;\nlet stop = end;");
            return self.walk(columns, source, "0", store);
        }
        emit!(self, "var carry = sum;\nfor (var pass_number = 0; pass_number < rounds; pass_number += 1) {{");
        emit!(self, "let top = start + pass_number * {};\nlet first = top + lane * {batch};", columns.round());
        // Past the end, the last row stands in, and nothing that follows from it is stored.
        for k in 0..batch {
            emit!(self, "var v{k} = {source}(segment, min({}, args.length - 1));", plus("first", k));
        }
        for k in 1..batch {
            emit!(self, "v{k} = join(v{}, v{k});", k - 1);
        }
        emit!(self, "sum = v{};", batch - 1);
        self.scan_lanes(&lanes.to_string(), across, "true");
        self.prefix_of_lane(across, "top > 0");
        for k in 0..batch {
            let row = self.hold(&plus("first", k));
            emit!(self, "if {row} < end {{\nif first > 0 {{\nv{k} = join(before, v{k});\n}}");
            store(self, &row, &format!("v{k}"));
            emit!(self, "}}");
        }
        self.carry_on(&format!("local % {across} + {}", (lanes - 1) * across), "top > 0");
        emit!(self, "}}");
    }

    /// Emits a loop that joins a thread's rows from `first` to `stop` to `sum`, which starts afresh with the row
    /// numbered `fresh`. After each, `visit` is given the names of its number and of the sum.
    fn walk(&mut self, columns: Columns, source: &str, fresh: &str, visit: impl Fn(&mut Self, &str, &str)) {
        let step = if columns.is_interleaved { columns.lanes } else { 1 };
        emit!(self, "for (var at = first; at < stop; at += {}) {{", columns.batch * step);
        // All loads come first. Past the end, the last row stands in.
        for k in 0..columns.batch {
            emit!(self, "let i{k} = min({}, stop - 1);\nlet v{k} = {source}(segment, i{k});", plus("at", k * step));
        }
        emit!(self, "if at == {fresh} {{\nsum = v0;\n}} else {{\nsum = join(sum, v0);\n}}");
        visit(self, "i0", "sum");
        for k in 1..columns.batch {
            self.under(&format!("at + {} < stop", k * step), |m| {
                emit!(m, "sum = join(sum, v{k});");
                visit(m, &format!("i{k}"), "sum");
            });
        }
        emit!(self, "}}");
    }
}
