//! The entry points of a reduction, and the functions that a scan shares with them. [`Tree`] explains their shape.

use cgis_ir::Base;
use cgis_opt::Fold;
use cgis_opt::schedule::{Entry, QUAD, Resource, Tree, WORD_BYTES};

use crate::function::Parameters;
use crate::map::{ElementFunction, side_by_side};
use crate::module::{Access, Module, emit};
use crate::names::{coordinates, from_words, linear, plus, take_apart};
use crate::quads::Quad;
use crate::tuple::Tuple;
use crate::{Argument, LevelField};

/// The members of the uniform block that describe a level.
const LEVEL_FIELDS: [(LevelField, &str); 6] = [
    (LevelField::Segments, "segments"),
    (LevelField::Length, "length"),
    (LevelField::Lanes, "lanes"),
    (LevelField::Chunks, "chunks"),
    (LevelField::Source, "source"),
    (LevelField::Sink, "sink"),
];

/// Whether a fold takes its elements in descending order.
pub(crate) fn is_reversed(fold: &Fold) -> bool {
    fold.scan.is_some_and(|direction| direction.is_reversed)
}

/// The size of a value in `u32`s.
fn words(value: &Tuple) -> u32 {
    value.bases().map(|base| base.bytes() / WORD_BYTES).sum()
}

impl Module<'_> {
    /// Adds the entry points of a fold.
    pub(crate) fn fold(&mut self, fold: &Fold, tree: Tree) {
        let function = self.fold_functions(fold, "join");
        let value = &function.results;
        self.partial_accessors(value);
        self.tile_accessors(value, tree.threads);
        self.function(|m| {
            emit!(m, "fn partial(segment: i32, i: i32) -> {} {{", value.ty);
            emit!(m, "return get_partial(args.source + segment * args.length + i);\n}}");
        });
        if tree.loads_quads {
            self.quads_of_elements(fold, &function);
        } else {
            self.single_elements(fold, &function);
        }

        for (entry, source, run) in
            [(Entry::Fold, "element", tree.first_run), (Entry::Merge, "partial", tree.later_run)]
        {
            if !self.schedule.runs(entry) {
                continue;
            }
            self.entry(entry, tree.threads, |m| {
                m.fold_run(tree, value, source, run);
                m.join_lanes(tree);
                m.emit_if("(lane == 0) & (left > 0)", |m| {
                    m.store_chunk(fold, |m| m.store_results(&function, "segment", "sum"));
                });
            });
        }
        if fold.scan.is_some() {
            self.scan(fold, tree, &function);
        }
    }

    /// Keeps the `sum` of a chunk for the next level. At the top of a reduction, `store_result` is emitted instead.
    pub(crate) fn store_chunk(&mut self, fold: &Fold, store_result: impl FnOnce(&mut Self)) {
        if fold.scan.is_some() {
            return emit!(self, "set_partial(args.sink + chunk, sum);");
        }
        emit!(self, "if args.chunks > 1 {{\nset_partial(args.sink + chunk, sum);\n}} else {{");
        store_result(self);
        emit!(self, "}}");
    }

    /// Adds what every fold has: a level's fields, the function for one position, and the one named `join`.
    pub(crate) fn fold_functions(&mut self, fold: &Fold, join: &str) -> ElementFunction {
        self.has_loops = true;
        for (field, name) in LEVEL_FIELDS {
            self.argument(Argument::Level(field), Base::Int, |_| name.to_owned());
        }
        let function = self.element_function(&fold.element, &fold.outputs);
        let value = &function.results;
        let parameters = Parameters {
            signature: format!("earlier: {0}, later: {0}", value.ty),
            values: [value.components("later"), value.components("earlier")].concat(),
            ..Parameters::default()
        };
        self.ssa_function(&fold.combine, join, parameters, value);
        function
    }

    /// Adds the partial results, with `get_partial` and `set_partial`.
    pub(crate) fn partial_accessors(&mut self, value: &Tuple) {
        self.bind(Resource::Partials, Access::ReadWrite, "partials", "u32");
        let first = format!("i * {}", words(value));
        self.accessors("partial", value, |word| format!("partials[{}]", plus(&first, word)));
    }

    /// Adds workgroup memory for a value from each thread, with `get_tile` and `set_tile`.
    pub(crate) fn tile_accessors(&mut self, value: &Tuple, threads: u32) {
        self.globals.push_str(&format!("var<workgroup> tile: array<u32, {}>;\n\n", threads * words(value)));
        self.accessors("tile", value, |word| format!("tile[{}]", plus("i", word * threads)));
    }

    /// Adds `get_NAME` and `set_NAME` for value `i`, whose words lie in the `u32`s that `entry` gives.
    fn accessors(&mut self, name: &str, value: &Tuple, entry: impl Fn(u32) -> String) {
        self.function(|m| {
            emit!(m, "fn get_{name}(i: i32) -> {} {{", value.ty);
            emit!(m, "return {};\n}}", value.of_components(&from_words(value.bases(), &entry)));
        });
        self.function(|m| {
            emit!(m, "fn set_{name}(i: i32, value: {}) {{", value.ty);
            let components = value.components("value").into_iter().zip(value.bases());
            let words = components.flat_map(|(component, base)| take_apart(&component, base, Base::Uint));
            for (number, word) in (0..).zip(words) {
                emit!(m, "{} = {word};", entry(number));
            }
            emit!(m, "}}");
        });
    }

    /// Adds `element`, which computes value `i` of a segment at the first level.
    fn single_elements(&mut self, fold: &Fold, function: &ElementFunction) {
        self.function(|m| {
            emit!(m, "fn element(segment: i32, i: i32) -> {} {{", function.results.ty);
            let at = m.in_direction(fold, "i", 1);
            let (index, position) = m.place_in_segment(fold, "segment", &at);
            let inputs = m.load_inputs(function, &index);
            let value = m.call_at(function, &position, &inputs);
            emit!(m, "return {value};\n}}");
        });
    }

    /// The same from the four values of `quad`, which has them in the order of the fold.
    fn quads_of_elements(&mut self, fold: &Fold, function: &ElementFunction) {
        let ty = &function.results.ty;
        let signature = "(segment: i32, i: i32)";
        self.function(|m| {
            emit!(m, "fn quad{signature} -> array<{ty}, {QUAD}> {{");
            let number = m.in_direction(fold, "i", QUAD);
            let first = m.hold(&format!("{number} * {QUAD}"));
            let (index, position) = m.place_in_segment(fold, "segment", &first);
            let quad = Quad::whole(m.hold(&format!("{index} >> 2u")), &index);
            let inputs = m.load_quad(function, &quad);
            let calls = side_by_side(&position).into_iter().zip(inputs);
            let mut values: Vec<String> = calls.map(|(at, inputs)| m.call_at(function, &at, &inputs)).collect();
            if is_reversed(fold) {
                values.reverse();
            }
            emit!(m, "return array({});\n}}", values.join(", "));
        });
        self.function(|m| {
            emit!(m, "fn element{signature} -> {ty} {{\nlet four = quad(segment, i);");
            emit!(m, "return join(join(four[0], four[1]), join(four[2], four[3]));\n}}");
        });
    }

    /// Where in its segment the item of `width` elements lies that the fold takes as the named number `i`.
    pub(crate) fn in_direction(&mut self, fold: &Fold, i: &str, width: u32) -> String {
        if !is_reversed(fold) {
            return i.to_owned();
        }
        self.hold(&format!("{} - {i}", fold.block.iter().product::<u32>() / width - 1))
    }

    /// The index and the position of the element with the named number `at` in the block with the named number.
    pub(crate) fn place_in_segment(&mut self, fold: &Fold, segment: &str, at: &str) -> (String, Vec<String>) {
        if fold.block == fold.element.domain {
            return (at.to_owned(), self.position_of(at));
        }
        let spelt = |sizes: &[u32]| sizes.iter().map(u32::to_string).collect::<Vec<_>>();
        let within = coordinates(at, &spelt(&fold.block));
        let block = coordinates(segment, &spelt(&fold.blocks()));
        let axes = block.iter().zip(&fold.block).zip(within);
        let position: Vec<String> =
            axes.map(|((block, size), at)| self.hold(&format!("{block} * {size} + {at}"))).collect();
        let index = linear(&position, &self.domain());
        (self.hold(&index), position)
    }

    /// Finds a thread's `lane`, its `chunk`, the `segment` of that, and the chunk's `start` among the values there.
    pub(crate) fn find_chunk(&mut self, tree: Tree, run: u32) {
        emit!(self, "let shift = countTrailingZeros(u32(args.lanes));\nlet lane = local & (args.lanes - 1);");
        emit!(self, "let chunk = group * ({}i >> shift) + (local >> shift);", tree.threads);
        emit!(self, "let segment = i32(u32(chunk) / u32(args.chunks));");
        emit!(self, "let start = (chunk - segment * args.chunks) * args.lanes * {run};");
    }

    /// Sets `sum` to the fold of a thread's run of values from `source`.
    fn fold_run(&mut self, tree: Tree, value: &Tuple, source: &str, run: u32) {
        self.find_chunk(tree, run);
        emit!(self, "let left = select(0, min(args.length - start, args.lanes * {run}), (segment < args.segments));");
        let step = if tree.is_interleaved {
            emit!(self, "let first = start + lane;\nlet count = (left - lane + args.lanes - 1) >> shift;");
            emit!(self, "let busy = min(left, args.lanes);");
            " * args.lanes"
        } else {
            emit!(self, "let first = start + lane * {run};\nlet count = min(left - lane * {run}, {run});");
            emit!(self, "let busy = (left + {}) / {run};", run - 1);
            ""
        };
        emit!(self, "var sum: {};", value.ty);
        if tree.is_unrolled {
            emit!(self, "if count == {run} {{");
            for k in 0..run {
                emit!(self, "let v{k} = {source}(segment, first + {k}{step});");
            }
            emit!(self, "sum = v0;");
            for k in 1..run {
                emit!(self, "sum = join(sum, v{k});");
            }
            emit!(self, "}} else {{");
        }
        emit!(self, "for (var k = 0; k < count; k += 1) {{\nlet value = {source}(segment, first + k{step});");
        emit!(self, "if k == 0 {{\nsum = value;\n}} else {{\nsum = join(sum, value);\n}}\n}}");
        if tree.is_unrolled {
            emit!(self, "}}");
        }
    }

    /// Joins the `sum`s of a chunk's lanes into that of the first.
    fn join_lanes(&mut self, tree: Tree) {
        let (reaches, joins) = if tree.is_interleaved {
            ("var reach = args.lanes >> 1u; reach > 0; reach >>= 1u", "lane < reach")
        } else {
            ("var reach = 1; reach < args.lanes; reach *= 2", "(lane & (2 * reach - 1)) == 0")
        };
        emit!(self, "set_tile(local, sum);\nfor ({reaches}) {{\nworkgroupBarrier();");
        emit!(self, "if ({joins}) & (lane + reach < busy) {{");
        emit!(self, "sum = join(sum, get_tile(local + reach));\nset_tile(local, sum);\n}}\n}}");
    }
}
