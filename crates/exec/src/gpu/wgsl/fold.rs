//! The passes of a reduction.

use cgis_ir::{FoldTarget, FunctionId, Launch, Type};

use super::names::plus;
use super::quads::QUAD;
use super::storage::{coordinates, linear};
use super::tree::{Tree, commutes};
use super::writer::{Writer, emit};
use super::{Resource, Schedule, THREADS};

/// The words of shared memory that every device has.
const SHARED_WORDS: u32 = 4096;
/// The widest value of which a thread holds a whole run.
const MAX_SMALL_WORDS: u32 = 8;
/// The words that a lane loads in the first pass, if neighbouring lanes read neighbouring values.
const SPREAD_RUN_WORDS: u32 = 64;
/// The same if each lane reads a stretch of its own, and if it also writes one. Longer ones waste parts of cache lines.
const STRETCH_WORDS: u32 = 16;
const SCAN_WORDS: u32 = 8;
/// The most operations in a run that is written out.
const MAX_RUN_COST: u64 = 1024;

impl Writer<'_> {
    /// Adds the entry points of a fold.
    pub(super) fn fold(&mut self, elements: &Launch, combine: FunctionId, target: &FoldTarget) -> Schedule {
        let (program, domain) = (&self.plan.program, self.values(&elements.domain));
        let (ty, blocks) = match target {
            FoldTarget::Scalar(view) => (program.scalar_type(view), Vec::new()),
            FoldTarget::Prefixes(view) => (program.element_type(view), Vec::new()),
            FoldTarget::Blocks(view) => (program.element_type(view), self.values(&program.streams[view.global].shape)),
        };
        let along = std::iter::repeat_n(&1, domain.len().saturating_sub(blocks.len())).chain(&blocks);
        let block: Vec<u32> = domain.iter().zip(along).map(|(size, blocks)| size / blocks).collect();
        let (segments, positions): (u32, u32) = (blocks.iter().product(), block.iter().product());
        let scans = matches!(target, FoldTarget::Prefixes(_));
        let in_a_row = if segments == 1 && !self.task.traits.positional { positions } else { block[0] };
        let tree = self.tree(ty.words(), commutes(&program.functions, combine), scans, in_a_row);
        let length = if tree.quads { positions / QUAD } else { positions };
        let tree = tree.fitted(segments, length);
        let schedule = if scans { tree.scan(length) } else { tree.fold(segments, length) };

        self.bind_streams(|used| tree.quads && used.fetched == 0 && (used.written == 0 || scans && used.is_replaced()));
        self.has_loops = true;
        self.pass_values(&["segments", "length", "lanes", "chunks", "source", "sink"]);
        self.value_functions(tree, ty, combine);
        self.element_function(tree, ty, elements, &block, &blocks);
        let needs = |entry| schedule.passes.iter().any(|pass| pass.entry == entry);
        for entry in ["fold", "merge"].into_iter().filter(|entry| needs(*entry)) {
            self.reduce(entry, tree, ty, |w| {
                if scans {
                    return emit!(w, "set_partial(args.sink + chunk, sum);");
                }
                emit!(w, "if args.chunks > 1 {{\nset_partial(args.sink + chunk, sum);\n}} else {{");
                match target {
                    FoldTarget::Scalar(view) => w.store_scalar(view, "sum", None),
                    FoldTarget::Blocks(view) | FoldTarget::Prefixes(view) => w.store(view, "segment", "sum", None),
                }
                emit!(w, "}}");
            });
        }
        if let FoldTarget::Prefixes(view) = target {
            self.scan(tree, ty, view, needs("spread"));
        }
        schedule
    }

    /// The tree with the longest runs that pay, for values of so many words. `in_a_row` positions follow each other.
    fn tree(&self, words: u32, commutes: bool, scans: bool, in_a_row: u32) -> Tree {
        let commutes = commutes && !scans;
        let unrolled = self.is_small() && words <= MAX_SMALL_WORDS;
        let quads = unrolled && in_a_row.is_multiple_of(QUAD);
        let loaded: u32 = self.task.buffers.iter().map(|used| used.read.count_ones()).sum();
        let by_words = if scans {
            SCAN_WORDS
        } else if commutes {
            SPREAD_RUN_WORDS
        } else {
            STRETCH_WORDS
        } / loaded.max(words);
        let by_cost = (MAX_RUN_COST / self.task.traits.cost.max(1)) as u32;
        // A software driver takes long over long code.
        let positions = by_words.min(by_cost).min(if self.options.software { 8 } else { u32::MAX });
        // A scan holds all values of a run.
        let slow_run = if scans { 2 } else { 8 };
        let first_run =
            if unrolled { 1 << (positions / if quads { QUAD } else { 1 }).max(1).ilog2() } else { slow_run };
        let later_run = if !unrolled {
            slow_run
        } else if commutes && !self.options.software {
            16
        } else {
            8
        };
        let threads = THREADS.min(1 << (SHARED_WORDS / words).max(1).ilog2());
        Tree { threads, words, unrolled, commutes, quads, first_run, later_run }
    }

    /// Adds `join`, and the functions that keep values in shared memory and between passes.
    fn value_functions(&mut self, tree: Tree, ty: &Type, combine: FunctionId) {
        let (name, Tree { threads, words, .. }) = (self.ty(ty), tree);
        self.function(|w| {
            emit!(w, "fn join(earlier: {name}, later: {name}) -> {name} {{");
            let results = w.invoke(combine, &["later".to_owned(), "earlier".to_owned()], &[]);
            emit!(w, "return {};\n}}", results.last().map_or("earlier", |(_, value)| value));
        });
        self.bind(Resource::Partials, true, "partials", "u32");
        self.globals.push_str(&format!("var<workgroup> tile: array<u32, {}>;\n\n", threads * words));
        let in_tile = |word: u32| format!("tile[{}]", plus("i", word * threads));
        let in_partials = |word: u32| format!("partials[{}]", plus(&format!("i * {words}"), word));
        for (place, word) in [("tile", &in_tile as &dyn Fn(u32) -> String), ("partial", &in_partials)] {
            self.function(|w| emit!(w, "fn get_{place}(i: i32) -> {name} {{\nreturn {};\n}}", w.unpack(ty, word)));
            self.function(|w| {
                emit!(w, "fn set_{place}(i: i32, value: {name}) {{");
                w.pack(ty, "value", |index| Some(word(index)));
                emit!(w, "}}");
            });
        }
        self.function(|w| {
            emit!(w, "fn partial(segment: i32, i: i32) -> {name} {{");
            emit!(w, "return get_partial(args.source + segment * args.length + i);\n}}");
        });
    }

    /// Adds `element`, which computes value `i` of a segment in the first pass; with quads, from the four of `quad`.
    fn element_function(&mut self, tree: Tree, ty: &Type, elements: &Launch, block: &[u32], blocks: &[u32]) {
        let (name, signature) = (self.ty(ty), "(segment: i32, i: i32)");
        self.function(|w| {
            let at = if tree.quads {
                emit!(w, "fn quad{signature} -> array<{name}, {QUAD}> {{");
                w.hold(&format!("i * {QUAD}"))
            } else {
                emit!(w, "fn element{signature} -> {name} {{");
                "i".to_owned()
            };
            let (index, position) = if blocks.is_empty() {
                (at.clone(), coordinates(&at, &w.domain(elements)))
            } else {
                w.place_in_block(elements, &at, block, blocks)
            };
            let loaded =
                if tree.quads { w.load_quad(elements, &index) } else { vec![w.load_arguments(elements, &index)] };
            let values = (0u32..).zip(&loaded).map(|(k, loaded)| {
                let mut position = position.clone();
                position.iter_mut().take(1).for_each(|x| *x = plus(x, k));
                w.call_at(elements, &position, loaded).pop().unwrap_or_default().1
            });
            let values = values.collect::<Vec<_>>().join(", ");
            emit!(w, "return {};\n}}", if tree.quads { format!("array({values})") } else { values });
        });
        if tree.quads {
            self.function(|w| {
                emit!(w, "fn element{signature} -> {name} {{\nlet four = quad(segment, i);");
                emit!(w, "return join(join(four[0], four[1]), join(four[2], four[3]));\n}}");
            });
        }
    }

    /// The index and the position of the element `at` in block `segment`, of which there are `blocks` along each axis.
    fn place_in_block(&mut self, elements: &Launch, at: &str, block: &[u32], blocks: &[u32]) -> (String, Vec<String>) {
        let spelt = |sizes: &[u32]| sizes.iter().map(u32::to_string).collect::<Vec<_>>();
        let (mut position, which) = (coordinates(at, &spelt(block)), coordinates("segment", &spelt(blocks)));
        for ((at, size), which) in position.iter_mut().zip(block).rev().zip(which.iter().rev()) {
            *at = format!("{which} * {size} + {at}");
        }
        let position: Vec<String> = position.iter().map(|coordinate| self.hold(coordinate)).collect();
        let extents: Vec<String> = elements.domain.iter().map(|&size| self.size(size)).collect();
        (self.hold(&linear(&position, &extents)), position)
    }

    /// Adds the pass `fold`, over the elements, or `merge`, over partial results. `finish` emits what becomes of a chunk's `sum`.
    fn reduce(&mut self, entry: &'static str, tree: Tree, ty: &Type, finish: impl FnOnce(&mut Self)) {
        let threads = tree.threads;
        let (source, run) = if entry == "fold" { ("element", tree.first_run) } else { ("partial", tree.later_run) };
        self.entry(entry, threads, |w| {
            emit!(w, "let shift = countTrailingZeros(u32(args.lanes));\nlet lane = local & (args.lanes - 1);");
            emit!(w, "let chunk = group * ({threads}i >> shift) + (local >> shift);");
            emit!(w, "let segment = i32(u32(chunk) / u32(args.chunks));");
            emit!(w, "let start = (chunk - segment * args.chunks) * args.lanes * {run};");
            emit!(w, "let left = select(0, min(args.length - start, args.lanes * {run}), (segment < args.segments));");
            let step = if tree.commutes {
                emit!(w, "let first = start + lane;\nlet count = (left - lane + args.lanes - 1) >> shift;");
                emit!(w, "let busy = min(left, args.lanes);");
                " * args.lanes"
            } else {
                emit!(w, "let first = start + lane * {run};\nlet count = min(left - lane * {run}, {run});");
                emit!(w, "let busy = (left + {}) / {run};", run - 1);
                ""
            };
            emit!(w, "var sum: {};", w.ty(ty));
            if tree.unrolled {
                emit!(w, "if count == {run} {{");
                (0..run).for_each(|k| emit!(w, "let v{k} = {source}(segment, first + {k}{step});"));
                emit!(w, "sum = v0;");
                (1..run).for_each(|k| emit!(w, "sum = join(sum, v{k});"));
                emit!(w, "}} else {{");
            }
            emit!(w, "for (var k = 0; k < count; k += 1) {{\nlet value = {source}(segment, first + k{step});");
            emit!(w, "if k == 0 {{\nsum = value;\n}} else {{\nsum = join(sum, value);\n}}\n}}");
            if tree.unrolled {
                emit!(w, "}}");
            }
            let (reaches, joins) = if tree.commutes {
                ("var reach = args.lanes >> 1u; reach > 0; reach >>= 1u", "lane < reach")
            } else {
                ("var reach = 1; reach < args.lanes; reach *= 2", "(lane & (2 * reach - 1)) == 0")
            };
            emit!(w, "set_tile(local, sum);\nfor ({reaches}) {{\nworkgroupBarrier();");
            emit!(w, "if ({joins}) & (lane + reach < busy) {{");
            emit!(w, "sum = join(sum, get_tile(local + reach));\nset_tile(local, sum);\n}}\n}}");
            w.under("(lane == 0) & (left > 0)", finish);
        });
    }
}
