//! Matrix products.

use cgis_ir::StreamId;

use super::names::{LETTERS, plus};
use super::writer::{Writer, emit};
use super::{Schedule, THREADS};

/// A workgroup is a square of threads with this side. It is also how many terms shared memory holds at a time.
const SIDE: u32 = 16;
/// The threads that share one row of a matrix-vector product.
const ROW_LANES: u32 = 32;
/// With fewer large tiles than this, a GPU is not full, and gets small ones.
const MIN_LARGE_TILES: u32 = 64;

/// The sizes of a product.
#[derive(Clone, Copy)]
struct Sizes {
    rows: u32,
    terms: u32,
    columns: u32,
}

/// What a workgroup computes: each thread sums `squares` × `squares` blocks of 4 × 4, in named variables.
#[derive(Clone, Copy)]
struct Tile {
    squares: u32,
}

impl Tile {
    const SMALL: Self = Self { squares: 1 };
    const LARGE: Self = Self { squares: 2 };

    /// Its rows, and its columns.
    fn side(self) -> u32 {
        self.squares * SIDE * 4
    }

    /// The quads for one term of the left and of the right matrix. The left has one more, so that storing a column
    /// hits different banks.
    fn pitches(self) -> [u32; 2] {
        [self.squares * SIDE + 1, self.squares * SIDE]
    }

    fn shared_bytes(self) -> u32 {
        self.pitches().iter().sum::<u32>() * SIDE * 16
    }

    fn count(self, sizes: Sizes) -> u32 {
        sizes.rows.div_ceil(self.side()) * sizes.columns.div_ceil(self.side())
    }

    /// A thread's sums, by row and by square across.
    fn sums(self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.squares * 4).flat_map(move |row| (0..self.squares).map(move |square| (row, square)))
    }
}

/// A `vec4` of what `part` gives for each component.
fn quad(part: impl Fn(u32) -> String) -> String {
    format!("vec4<f32>({})", (0..4).map(part).collect::<Vec<_>>().join(", "))
}

/// `at`, kept below `size` unless steps of `step` meet that exactly.
fn within(at: &str, size: u32, step: u32) -> String {
    if size.is_multiple_of(step) { format!("({at})") } else { format!("min({at}, {})", size - 1) }
}

/// The quads that a thread brings into shared memory for the terms from `start` on: where each goes, and its value.
fn fetches(Sizes { rows, terms, .. }: Sizes, tile: Tile, start: &str) -> Vec<(String, String)> {
    let [left_pitch, right_pitch] = tile.pitches();
    let padded = |term: &str, value: &dyn Fn(&str) -> String| {
        let value = value(&within(&format!("{start} + {term}"), terms, SIDE));
        if terms.is_multiple_of(SIDE) {
            return value;
        }
        format!("select(vec4<f32>(), {value}, ({start} + {term} < {terms}))")
    };
    let lefts = (0..tile.squares).map(|square| {
        let row = |c| within(&plus("top + y * 4", square * SIDE * 4 + c), rows, tile.side());
        let value = padded("x", &|term| quad(|c| format!("left({} * {terms} + {term})", row(c))));
        (format!("lefts[x * {left_pitch} + {}]", plus("y", square * SIDE)), value)
    });
    let rights = (0..SIDE).step_by((THREADS / right_pitch) as usize).map(|skip| {
        let (term, at) = (plus(&format!("(local >> {}u)", right_pitch.ilog2()), skip), right_pitch - 1);
        let value = padded(&term, &|term| format!("right_quad({term}, side + (local & {at}))"));
        (format!("rights[{}]", plus("local", skip * right_pitch)), value)
    });
    lefts.chain(rights).collect()
}

impl Writer<'_> {
    /// Adds the entry point of a product.
    pub(super) fn product(&mut self, left: StreamId, right: StreamId, result: StreamId) -> Schedule {
        let [left_sizes, right_sizes] = [left, right].map(|id| self.values(&self.plan.program.streams[id].shape));
        let sizes = Sizes { terms: left_sizes[0], rows: left_sizes[1], columns: right_sizes[0] };
        let is_matrix = right_sizes.len() == 2;
        let right_buffer = self.plan.layout.slots(&right.into())[0].buffer;
        let wide = is_matrix && sizes.columns.is_multiple_of(4) && right != left && right != result;
        self.bind_streams(|used| wide && used.buffer == right_buffer);
        self.has_loops = true;
        let storage = self.source(right_buffer).filter(|storage| storage.wide).cloned();
        for (name, stream) in [("left", left), ("right", right)].into_iter().take(2 - usize::from(storage.is_some())) {
            self.function(|w| {
                emit!(w, "fn {name}(i: i32) -> f32 {{");
                emit!(w, "return {};\n}}", w.load(&stream.into(), "i", &[true]));
            });
        }
        self.function(|w| {
            emit!(w, "fn set_result(i: i32, value: f32) {{");
            w.store(&result.into(), "i", "value", None);
            emit!(w, "}}");
        });
        if !is_matrix {
            return self.vector_product(sizes);
        }
        let fits = !self.options.software && Tile::LARGE.shared_bytes() <= self.options.capacity.shared_bytes;
        let tile = if fits && Tile::LARGE.count(sizes) >= MIN_LARGE_TILES { Tile::LARGE } else { Tile::SMALL };
        self.function(|w| {
            let columns = sizes.columns;
            emit!(w, "fn right_quad(term: i32, column: i32) -> vec4<f32> {{");
            let value = match storage {
                Some(storage) => {
                    let column = within("column", columns / 4, tile.side() / 4);
                    storage.quad_entry(&format!("term * {} + {column}", columns / 4), 0)
                }
                None => quad(|c| {
                    format!("right(term * {columns} + {})", within(&plus("column * 4", c), columns, tile.side()))
                }),
            };
            emit!(w, "return {value};\n}}");
        });
        self.matrix_product(sizes, tile)
    }

    fn vector_product(&mut self, Sizes { rows, terms, .. }: Sizes) -> Schedule {
        let per_group = THREADS / ROW_LANES;
        self.globals.push_str(&format!("var<workgroup> sums: array<f32, {THREADS}>;\n\n"));
        self.entry("main", THREADS, |w| {
            emit!(w, "let row = group * {per_group} + local / {ROW_LANES};\nlet lane = local % {ROW_LANES};");
            emit!(w, "var sum = 0.0f;\nif row < {rows} {{\nfor (var k = lane; k < {terms}; k += {ROW_LANES}) {{");
            emit!(w, "sum += left(row * {terms} + k) * right(k);\n}}\n}}\nsums[local] = sum;\nworkgroupBarrier();");
            emit!(w, "if (lane == 0) & (row < {rows}) {{\nfor (var k = 1; k < {ROW_LANES}; k += 1) {{");
            emit!(w, "sum += sums[local + k];\n}}\nset_result(row, sum);\n}}");
        });
        Schedule::single(rows.div_ceil(per_group))
    }

    fn matrix_product(&mut self, sizes: Sizes, tile: Tile) -> Schedule {
        let Sizes { rows, terms, columns } = sizes;
        for (name, pitch) in ["lefts", "rights"].into_iter().zip(tile.pitches()) {
            let length = pitch * SIDE;
            self.globals.push_str(&format!("var<workgroup> {name}: array<vec4<f32>, {length}>;\n\n"));
        }
        self.function(|w| {
            emit!(w, "fn set_quad(row: i32, column: i32, sums: vec4<f32>) {{");
            for (c, letter) in LETTERS.iter().enumerate() {
                emit!(w, "if (row < {rows}) & (column + {c} < {columns}) {{");
                emit!(w, "set_result(row * {columns} + column + {c}, sums.{letter});\n}}");
            }
            emit!(w, "}}");
        });
        let across = columns.div_ceil(tile.side());
        self.entry("main", THREADS, |w| {
            // The groups that fill up the last row of a dispatch do the last tile again.
            emit!(w, "let which = min(group, {});", tile.count(sizes) - 1);
            emit!(
                w,
                "let top = which / {across} * {};\nlet side = which % {across} * {};",
                tile.side(),
                tile.side() / 4
            );
            emit!(w, "let x = local & {};\nlet y = local >> {}u;", SIDE - 1, SIDE.ilog2());
            tile.sums().for_each(|(row, square)| emit!(w, "var sum{row}x{square} = vec4<f32>();"));
            let [first, later] = ["0", "ahead"].map(|start| fetches(sizes, tile, start));
            first.iter().enumerate().for_each(|(index, (_, value))| emit!(w, "var next{index} = {value};"));
            emit!(w, "for (var start = 0; start < {terms}; start += {SIDE}) {{\nworkgroupBarrier();");
            first.iter().enumerate().for_each(|(index, (entry, _))| emit!(w, "{entry} = next{index};"));
            // The next terms are on their way while these are multiplied.
            emit!(w, "workgroupBarrier();\nlet ahead = min(start + {SIDE}, {});", (terms - 1) / SIDE * SIDE);
            later.iter().enumerate().for_each(|(index, (_, value))| emit!(w, "next{index} = {value};"));
            w.multiply(tile);
            emit!(w, "}}");
            for (row, square) in tile.sums() {
                let (down, across) = (row / 4 * SIDE * 4 + row % 4, square * SIDE);
                emit!(w, "set_quad(top + y * 4 + {down}, (side + x + {across}) * 4, sum{row}x{square});");
            }
        });
        Schedule::single(tile.count(sizes))
    }

    /// Adds the terms in shared memory to the sums.
    fn multiply(&mut self, tile: Tile) {
        let [left_pitch, right_pitch] = tile.pitches();
        let heads: Vec<String> = if self.options.software {
            vec![format!("for (var k = 0; k < {SIDE}; k += 1) {{")]
        } else {
            (0..SIDE).map(|k| format!("{{\nlet k = {k};")).collect()
        };
        for head in heads {
            emit!(self, "{head}");
            for square in 0..tile.squares {
                emit!(self, "let a{square} = lefts[k * {left_pitch} + {}];", plus("y", square * SIDE));
                emit!(self, "let b{square} = rights[k * {right_pitch} + {}];", plus("x", square * SIDE));
            }
            for (row, square) in tile.sums() {
                emit!(self, "sum{row}x{square} += a{}.{} * b{square};", row / 4, LETTERS[row as usize % 4]);
            }
            emit!(self, "}}");
        }
    }
}
