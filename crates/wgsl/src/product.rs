//! Matrix products.
//!
//! A workgroup computes one tile of the result. It brings the next terms of both matrices into workgroup memory, and
//! each thread multiplies them into sums that it keeps in named variables, so that they stay in registers.

use cgis_ir::SlotId;
use cgis_opt::Product;
use cgis_opt::schedule::{Entry, MatrixTile, ROW_THREADS, THREADS, TILE_THREADS as SIDE};

use crate::module::{Module, emit};
use crate::names::{LETTERS, plus};

/// A thread's sums, by row and by square across.
fn sums(tile: MatrixTile) -> impl Iterator<Item = (u32, u32)> {
    (0..tile.squares * 4).flat_map(move |row| (0..tile.squares).map(move |square| (row, square)))
}

/// A `vec4` of what `component` gives for each of its components.
fn quad(component: impl Fn(u32) -> String) -> String {
    format!("vec4<f32>({})", (0..4).map(component).collect::<Vec<_>>().join(", "))
}

/// `at`, kept below `size` unless steps of `step` meet that exactly.
fn within(at: &str, size: u32, step: u32) -> String {
    if size.is_multiple_of(step) { format!("({at})") } else { format!("min({at}, {})", size - 1) }
}

/// The quads that a thread brings into workgroup memory for the terms from `start` on: where each goes, and its value.
fn fetches(&Product { rows, terms, .. }: &Product, tile: MatrixTile, start: &str) -> Vec<(String, String)> {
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
        let term = plus(&format!("(local >> {}u)", right_pitch.ilog2()), skip);
        let value = padded(&term, &|term| format!("right_quad({term}, side + (local & {}))", right_pitch - 1));
        (format!("rights[{}]", plus("local", skip * right_pitch)), value)
    });
    lefts.chain(rights).collect()
}

impl Module<'_> {
    /// Adds the function `name`, which gives the element of a matrix with some number.
    fn operand_function(&mut self, name: &str, slot: SlotId) {
        self.function(|m| {
            emit!(m, "fn {name}(i: i32) -> f32 {{");
            let value = m.load_leaf(slot, "i");
            emit!(m, "return {value};\n}}");
        });
    }

    /// Adds `left` and `set_result`, which both kinds of product call.
    fn product_functions(&mut self, product: &Product) {
        self.has_loops = true;
        self.operand_function("left", product.left);
        self.function(|m| {
            emit!(m, "fn set_result(i: i32, value: f32) {{");
            m.store_leaf(product.result, "i", "value");
            emit!(m, "}}");
        });
    }

    /// Adds the entry point of the product of a matrix and a vector.
    pub(crate) fn vector_product(&mut self, product: &Product) {
        let Product { rows, terms, .. } = *product;
        self.product_functions(product);
        self.operand_function("right", product.right);
        self.globals.push_str(&format!("var<workgroup> sums: array<f32, {THREADS}>;\n\n"));
        self.entry(Entry::Main, THREADS, |m| {
            let per_group = THREADS / ROW_THREADS;
            emit!(m, "let row = group * {per_group} + local / {ROW_THREADS};\nlet lane = local % {ROW_THREADS};");
            emit!(m, "var sum = 0.0f;\nif row < {rows} {{\nfor (var k = lane; k < {terms}; k += {ROW_THREADS}) {{");
            emit!(m, "sum += left(row * {terms} + k) * right(k);\n}}\n}}\nsums[local] = sum;\nworkgroupBarrier();");
            emit!(m, "if (lane == 0) & (row < {rows}) {{\nfor (var k = 1; k < {ROW_THREADS}; k += 1) {{");
            emit!(m, "sum += sums[local + k];\n}}\nset_result(row, sum);\n}}");
        });
    }

    /// Adds the entry point of the product of two matrices.
    pub(crate) fn matrix_product(&mut self, product: &Product, tile: MatrixTile) {
        let Product { terms, columns, .. } = *product;
        self.product_functions(product);
        self.quad_functions(product, tile);
        for (name, pitch) in ["lefts", "rights"].into_iter().zip(tile.pitches()) {
            self.globals.push_str(&format!("var<workgroup> {name}: array<vec4<f32>, {}>;\n\n", pitch * SIDE));
        }
        let across = columns.div_ceil(tile.side());
        let first = fetches(product, tile, "0");
        let later = fetches(product, tile, "ahead");
        self.entry(Entry::Main, THREADS, |m| {
            // The groups that fill up the last row of a dispatch do the last tile again.
            emit!(m, "let which = min(group, {});", tile.count(product) - 1);
            emit!(m, "let top = which / {across} * {};", tile.side());
            emit!(m, "let side = which % {across} * {};", tile.side() / 4);
            emit!(m, "let x = local & {};\nlet y = local >> {}u;", SIDE - 1, SIDE.ilog2());
            for (row, square) in sums(tile) {
                emit!(m, "var sum{row}x{square} = vec4<f32>();");
            }
            for (index, (_, value)) in first.iter().enumerate() {
                emit!(m, "var next{index} = {value};");
            }
            emit!(m, "for (var start = 0; start < {terms}; start += {SIDE}) {{\nworkgroupBarrier();");
            for (index, (entry, _)) in first.iter().enumerate() {
                emit!(m, "{entry} = next{index};");
            }
            // The next terms are on their way while these are multiplied.
            emit!(m, "workgroupBarrier();\nlet ahead = min(start + {SIDE}, {});", (terms - 1) / SIDE * SIDE);
            for (index, (_, value)) in later.iter().enumerate() {
                emit!(m, "next{index} = {value};");
            }
            m.multiply(tile);
            emit!(m, "}}");
            for (row, square) in sums(tile) {
                let (down, across) = (row / 4 * SIDE * 4 + row % 4, square * SIDE);
                emit!(m, "set_quad(top + y * 4 + {down}, (side + x + {across}) * 4, sum{row}x{square});");
            }
        });
    }

    /// Adds `right_quad` and `set_quad`, which read and write four neighbours in a row.
    fn quad_functions(&mut self, product: &Product, tile: MatrixTile) {
        let Product { rows, columns, .. } = *product;
        let storage = self.source(self.plan.layout[product.right].buffer);
        let value = if storage.is_wide {
            let column = within("column", columns / 4, tile.side() / 4);
            storage.quad_cells(&format!("term * {} + {column}", columns / 4)).concat()
        } else {
            self.operand_function("right", product.right);
            quad(|c| format!("right(term * {columns} + {})", within(&plus("column * 4", c), columns, tile.side())))
        };
        self.function(|m| emit!(m, "fn right_quad(term: i32, column: i32) -> vec4<f32> {{\nreturn {value};\n}}"));
        self.function(|m| {
            emit!(m, "fn set_quad(row: i32, column: i32, sums: vec4<f32>) {{");
            for (c, letter) in LETTERS.iter().enumerate() {
                emit!(m, "if (row < {rows}) & (column + {c} < {columns}) {{");
                emit!(m, "set_result(row * {columns} + column + {c}, sums.{letter});\n}}");
            }
            emit!(m, "}}");
        });
    }

    /// Adds the terms in workgroup memory to the sums.
    fn multiply(&mut self, tile: MatrixTile) {
        let [left_pitch, right_pitch] = tile.pitches();
        let heads: Vec<String> = if tile.is_unrolled {
            (0..SIDE).map(|k| format!("{{\nlet k = {k};")).collect()
        } else {
            vec![format!("for (var k = 0; k < {SIDE}; k += 1) {{")]
        };
        for head in heads {
            emit!(self, "{head}");
            for square in 0..tile.squares {
                emit!(self, "let a{square} = lefts[k * {left_pitch} + {}];", plus("y", square * SIDE));
                emit!(self, "let b{square} = rights[k * {right_pitch} + {}];", plus("x", square * SIDE));
            }
            for (row, square) in sums(tile) {
                emit!(self, "sum{row}x{square} += a{}.{} * b{square};", row / 4, LETTERS[row as usize % 4]);
            }
            emit!(self, "}}");
        }
    }
}
