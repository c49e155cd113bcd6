//! Folds whose threads walk down lines or blocks that lie side by side. [`Columns`] explains their shape.
//!
//! A *strip* is the neighbouring lines or blocks that one thread folds together. A value here is a row of a whole
//! strip, and a `segment` is a strip. Chunks and their results are numbered as the elements are: across the strips
//! first, and then along them.

use cgis_opt::Fold;
use cgis_opt::schedule::{Columns, Entry, QUAD};

use crate::map::ElementFunction;
use crate::module::{Module, emit};
use crate::names::plus;
use crate::quads::Quad;
use crate::tuple::Tuple;

/// The values of the neighbouring lines or blocks that one thread folds.
struct Strip {
    function: ElementFunction,
    width: u32,
    values: Tuple,
}

impl Strip {
    /// The value of each line or block in the named `strip`.
    fn split(&self, strip: &str) -> Vec<String> {
        if self.width == 1 {
            return vec![strip.to_owned()];
        }
        let components = self.values.components(strip);
        let each = components.chunks(components.len() / self.width as usize);
        each.map(|own| self.function.results.of_components(own)).collect()
    }

    /// The strip of these named values.
    fn of(&self, values: &[String]) -> String {
        if let [only] = values {
            return only.clone();
        }
        let components = values.iter().flat_map(|value| self.function.results.components(value));
        self.values.of_components(&components.collect::<Vec<_>>())
    }
}

impl Module<'_> {
    /// Adds the entry points of such a fold.
    pub(crate) fn fold_columns(&mut self, fold: &Fold, columns: Columns) {
        let strip = self.strip_functions(fold, columns);
        let value = &strip.values;
        let stride = columns.stride;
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
                m.emit_if("(lane == 0) & (start < end)", |m| {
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
    /// from `start` to `end`, the iterations that this takes as `rounds`, and a variable `sum`. A spare
    /// thread's chunk is empty.
    fn chunk_entry(&mut self, entry: Entry, columns: Columns, value: &Tuple, write: impl FnOnce(&mut Self)) {
        if !self.schedule.runs(entry) {
            return;
        }
        let Columns { stride, across, .. } = columns;
        let rows = columns.rows_per_iteration();
        self.entry(entry, columns.threads(), |m| {
            emit!(m, "let lane = local / {across};\nlet wanted = group * {across} + local % {across};");
            emit!(m, "let chunk = min(wanted, args.segments * args.chunks - 1);\nlet row = chunk / {stride};");
            emit!(m, "let segment = row / args.chunks * {stride} + chunk % {stride};");
            emit!(m, "let rounds = (args.length - 1) / args.chunks / {rows} + 1;");
            emit!(m, "let start = row % args.chunks * rounds * {rows};");
            emit!(m, "let end = select(start, min(start + rounds * {rows}, args.length), (chunk == wanted));");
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
        emit!(
            self,
            "let top = start + pass_number * {};\nlet first = top + lane * {batch};",
            columns.rows_per_iteration()
        );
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
        self.update_carry(&format!("local % {across} + {}", (lanes - 1) * across), "top > 0");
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
            self.emit_if(&format!("at + {} < stop", k * step), |m| {
                emit!(m, "sum = join(sum, v{k});");
                visit(m, &format!("i{k}"), "sum");
            });
        }
        emit!(self, "}}");
    }

    /// Adds `join` for strips, and `element`, which computes row `i` of one.
    fn strip_functions(&mut self, fold: &Fold, columns: Columns) -> Strip {
        let width = columns.width;
        let join = if width == 1 { "join" } else { "join_one" };
        let function = self.fold_functions(fold, join);
        let mut strip = Strip { values: function.results.clone(), function, width };
        if width > 1 {
            let plan = self.plan;
            let leaves = (0..width).flat_map(|_| &fold.outputs).map(|output| (output.name(plan), output.ty(plan)));
            strip.values = self.tuple("Strip", leaves);
            self.function(|m| {
                emit!(m, "fn join(earlier: Strip, later: Strip) -> Strip {{");
                let pairs = strip.split("earlier").into_iter().zip(strip.split("later"));
                let joined: Vec<String> = pairs.map(|(a, b)| m.hold(&format!("{join}({a}, {b})"))).collect();
                emit!(m, "return {};\n}}", strip.of(&joined));
            });
        }
        self.function(|m| {
            emit!(m, "fn element(segment: i32, i: i32) -> {} {{", strip.values.ty);
            let elements = m.row_of_strip(fold, columns, &strip.function);
            let blocks = elements.chunks(columns.block_width as usize).map(|block| {
                block[1..].iter().fold(block[0].clone(), |sum, value| m.hold(&format!("{join}({sum}, {value})")))
            });
            let sums: Vec<String> = blocks.collect();
            emit!(m, "return {};\n}}", strip.of(&sums));
        });
        strip
    }

    /// The named index and the position of the first element in the named row `i` of the strip `segment`.
    fn start_of_row(&mut self, fold: &Fold, width: u32, block_width: u32, i: &str) -> (String, Vec<String>) {
        let row = self.in_direction(fold, i, 1);
        let times =
            |name: &str, factor: u32| if factor == 1 { name.to_owned() } else { format!("({name} * {factor})") };
        self.place_in_segment(fold, &times("segment", width), &times(&row, block_width))
    }

    /// Computes the elements in row `i` of the strip `segment`, and returns their names.
    fn row_of_strip(&mut self, fold: &Fold, columns: Columns, function: &ElementFunction) -> Vec<String> {
        let (first, position) = self.start_of_row(fold, columns.width, columns.block_width, "i");
        let indices: Vec<String> = (0..columns.span()).map(|k| format!("({})", plus(&first, k))).collect();
        let mut inputs = Vec::new();
        if columns.loads_quads {
            for index in indices.iter().step_by(QUAD as usize) {
                let quad = Quad::whole(self.hold(&format!("{index} >> 2u")), index);
                inputs.extend(self.load_quad(function, &quad));
            }
        } else {
            inputs.extend(indices.iter().map(|index| self.load_inputs(function, index)));
        }
        let is_in_one_row = fold.element.domain[0].is_multiple_of(columns.span());
        let mut values = Vec::new();
        for (k, (index, inputs)) in (0u32..).zip(indices.iter().zip(&inputs)) {
            let mut at = position.clone();
            if is_in_one_row {
                at[0] = plus(&position[0], k);
            } else {
                at = self.position_of(index);
            }
            values.push(self.call_at(function, &at, inputs));
        }
        values
    }

    /// Writes the named values `sum` of the strip `segment`. For a scan, they are the prefixes of the named row `i`.
    fn store_strip(&mut self, fold: &Fold, strip: &Strip, i: &str, sum: &str) {
        let first = match fold.scan {
            Some(_) => self.start_of_row(fold, strip.width, 1, i).0,
            None => self.hold(&format!("segment * {}", strip.width)),
        };
        let values: Vec<String> = strip.split(sum).iter().map(|value| self.hold(value)).collect();
        if strip.width == QUAD {
            let quad = Quad::whole(self.hold(&format!("{first} >> 2u")), &first);
            return self.store_quad(&strip.function, &quad, &values);
        }
        for (k, value) in (0u32..).zip(&values) {
            self.store_results(&strip.function, &format!("({})", plus(&first, k)), value);
        }
    }
}
