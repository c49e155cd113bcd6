//! Scans whose threads walk down lines that lie side by side. [`Columns`] explains their shape.
//!
//! Chunks and their results are numbered as the elements are: across the lines first, and then along them.

use cgis_opt::Fold;
use cgis_opt::schedule::{Columns, Entry, THREADS};

use crate::map::ElementFunction;
use crate::module::{Module, emit};
use crate::names::plus;
use crate::record::Record;

impl Module<'_> {
    /// Adds the entry points of such a scan.
    pub(crate) fn scan_columns(&mut self, fold: &Fold, columns: Columns) {
        let function = self.fold_functions(fold, columns.value_bytes);
        let (value, stride) = (&function.results, columns.stride);
        self.single_elements(fold, &function);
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
                m.walk_chunk(columns, source, "first", |_, _| {});
                emit!(m, "set_partial(args.sink + chunk, sum);");
            });
        }
        self.chunk_entry(Entry::Spread, columns, value, |m| {
            m.scan_chunk(columns, "partial", |m, i| emit!(m, "set_partial(partial_index(segment, {i}), sum);"));
        });
        self.chunk_entry(Entry::Scan, columns, value, |m| {
            m.scan_chunk(columns, "element", |m, i| m.store_prefix(fold, &function, i));
        });
    }

    /// Adds an entry point, if it is dispatched. What `write` emits has the values of the line `segment` from `first`
    /// to `end`, and a variable `sum`.
    fn chunk_entry(&mut self, entry: Entry, columns: Columns, value: &Record, write: impl FnOnce(&mut Self)) {
        if !self.schedule.runs(entry) {
            return;
        }
        let stride = columns.stride;
        self.entry(entry, THREADS, |m| {
            emit!(m, "let chunk = group * {THREADS} + local;\nlet row = chunk / {stride};");
            emit!(m, "let segment = row / args.chunks * {stride} + chunk % {stride};");
            emit!(m, "let run = (args.length - 1) / args.chunks + 1;\nlet first = row % args.chunks * run;");
            emit!(m, "let end = min(first + run, args.length);\nvar sum: {};", value.ty);
            m.under("chunk < args.segments * args.chunks", write);
        });
    }

    /// Emits a walk that starts from the prefix of the chunk before, and hands each of its own to `store`.
    fn scan_chunk(&mut self, columns: Columns, source: &str, store: impl Fn(&mut Self, &str)) {
        emit!(self, "if first > 0 {{\nsum = get_partial(args.sink + chunk - {});\n}}", columns.stride);
        self.walk_chunk(columns, source, "0", store);
    }

    /// Emits a loop that joins each value of the chunk to `sum`, which starts afresh with the value numbered `start`.
    /// `visit` is given the name of each value's number after that.
    fn walk_chunk(&mut self, columns: Columns, source: &str, start: &str, visit: impl Fn(&mut Self, &str)) {
        emit!(self, "for (var at = first; at < end; at += {}) {{", columns.batch);
        // All loads come first. Past the end, the last value stands in.
        for k in 0..columns.batch {
            emit!(self, "let i{k} = min({}, end - 1);\nlet v{k} = {source}(segment, i{k});", plus("at", k));
        }
        emit!(self, "if at == {start} {{\nsum = v0;\n}} else {{\nsum = join(sum, v0);\n}}");
        visit(self, "i0");
        for k in 1..columns.batch {
            self.under(&format!("at + {k} < end"), |m| {
                emit!(m, "sum = join(sum, v{k});");
                visit(m, &format!("i{k}"));
            });
        }
        emit!(self, "}}");
    }

    /// Writes `sum` to the element that comes at the named number `i` of the line `segment`.
    fn store_prefix(&mut self, fold: &Fold, function: &ElementFunction, i: &str) {
        let at = self.in_direction(fold, i, 1);
        let (index, _) = self.place_in_segment(fold, &at);
        self.store_results(function, &index, "sum");
    }
}
