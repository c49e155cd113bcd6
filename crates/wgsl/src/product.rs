//! Matrix products: what both kinds of tile have in common. [`ProductTiling`] explains their shape.

mod square;
mod thin;

use cgis_ir::SlotId;
use cgis_opt::Product;
use cgis_opt::schedule::{Entry, ProductTiling, Resource, Tile};

use crate::module::{Access, Module, emit};
use crate::names::{LETTERS, plus};

/// A `vec4` of what `component` gives for each of its components.
fn quad(component: impl Fn(u32) -> String) -> String {
    format!("vec4<f32>({})", (0..4).map(component).collect::<Vec<_>>().join(", "))
}

/// `at`, kept below `size` unless steps of `step` meet that exactly.
fn within(at: &str, size: u32, step: u32) -> String {
    if size.is_multiple_of(step) { format!("({at})") } else { format!("min({at}, {})", size - 1) }
}

impl Module<'_> {
    /// Adds the entry points of a product.
    pub(crate) fn product(&mut self, product: &Product, tiling: ProductTiling) {
        self.has_loops = true;
        self.operand_function("left", product.left);
        self.operand_function("right", product.right);
        self.result_function(product, tiling);
        match tiling.tile {
            Tile::Square(tile) => self.square_tiles(product, tiling, tile),
            Tile::Thin(tile) => self.thin_tiles(product, tiling, tile),
        }
        if tiling.chunks > 1 {
            self.merge_chunks(product, tiling);
        }
    }

    fn is_wide_operand(&self, slot: SlotId) -> bool {
        self.source(self.plan.layout[slot].buffer).is_wide
    }

    /// Adds the function `name`, which gives the element of a matrix with some number. For a wide matrix it adds
    /// `NAME_quad` instead, which gives a quad.
    fn operand_function(&mut self, name: &str, slot: SlotId) {
        let storage = self.source(self.plan.layout[slot].buffer);
        self.function(|m| {
            let value = if storage.is_wide {
                emit!(m, "fn {name}_quad(i: i32) -> vec4<f32> {{");
                storage.quad_cells("i").concat()
            } else {
                emit!(m, "fn {name}(i: i32) -> f32 {{");
                m.load_leaf(slot, "i")
            };
            emit!(m, "return {value};\n}}");
        });
    }

    /// Adds `right_four`, which gives the neighbours in a row of the right matrix that start at four times `column`.
    /// Workgroups are `width` columns wide.
    fn right_function(&mut self, product: &Product, width: u32) {
        let columns = product.columns;
        let value = if self.is_wide_operand(product.right) {
            format!("right_quad(term * {} + {})", columns / 4, within("column", columns / 4, width / 4))
        } else {
            quad(|c| format!("right(term * {columns} + {})", within(&plus("column * 4", c), columns, width.max(4))))
        };
        self.function(|m| emit!(m, "fn right_four(term: i32, column: i32) -> vec4<f32> {{\nreturn {value};\n}}"));
    }

    /// Adds `set_four`, which writes a chunk's sums for those of four neighbours in a row that exist.
    fn result_function(&mut self, product: &Product, tiling: ProductTiling) {
        let Product { rows, columns, .. } = *product;
        let storage = self.target(self.plan.layout[product.result].buffer);
        if tiling.chunks > 1 {
            self.bind(Resource::Partials, Access::ReadWrite, "partials", "f32");
        }
        self.function(|m| {
            emit!(m, "fn set_four(chunk: i32, row: i32, column: i32, sums: vec4<f32>) {{");
            emit!(m, "if (row >= {rows}) | (column >= {columns}) {{\nreturn;\n}}\nlet i = row * {columns} + column;");
            if storage.is_wide {
                return emit!(m, "{} = sums;\n}}", storage.quad_cells("(i >> 2u)").concat());
            }
            for (c, letter) in (0..columns).zip(LETTERS) {
                let index = m.hold(&plus("i", c));
                let sum = format!("sums.{letter}");
                m.emit_if(&format!("column + {c} < {columns}"), |m| match tiling.chunks {
                    1 => m.store_leaf(product.result, &index, &sum),
                    _ => emit!(m, "partials[chunk * {} + {index}] = {sum};", rows * columns),
                });
            }
            emit!(m, "}}");
        });
    }

    /// Finds a workgroup's `tile_x` and `tile_y`, its `chunk`, and the terms of that from `begin` to `end`.
    fn find_tile(&mut self, product: &Product, tiling: ProductTiling) {
        let ProductTiling { tile, chunk_terms, chunks, .. } = tiling;
        let [across, down] = tile.grid(product);
        // The groups that fill up the last row of a dispatch do the last tile again.
        emit!(self, "let which = min(group, {});", across * down * chunks - 1);
        emit!(self, "let tile_x = which % {across};\nlet tile_y = which / {across} % {down};");
        if chunks == 1 {
            return emit!(self, "let chunk = 0;\nlet begin = 0;\nlet end = {};", product.terms);
        }
        emit!(self, "let chunk = which / {};\nlet begin = chunk * {chunk_terms};", across * down);
        emit!(self, "let end = begin + min({chunk_terms}, {} - begin);", product.terms);
    }

    /// Adds the entry point that adds up the chunks' sums.
    fn merge_chunks(&mut self, product: &Product, tiling: ProductTiling) {
        let count = product.rows * product.columns;
        let lanes = tiling.merge_lanes();
        let threads = tiling.threads;
        let across = threads / lanes;
        self.globals.push_str(&format!("var<workgroup> merged: array<f32, {threads}>;\n\n"));
        self.entry(Entry::Merge, threads, |m| {
            emit!(m, "let i = group * {across} + local % {across};\nlet lane = local / {across};\nvar sum = 0.0f;");
            emit!(m, "for (var k = lane; k < {}; k += {lanes}) {{", tiling.chunks);
            emit!(m, "sum += partials[k * {count} + min(i, {})];\n}}", count - 1);
            emit!(m, "merged[local] = sum;\nworkgroupBarrier();\nif (lane == 0) & (i < {count}) {{");
            emit!(m, "for (var k = 1; k < {lanes}; k += 1) {{\nsum += merged[local + k * {across}];\n}}");
            m.store_leaf(product.result, "i", "sum");
            emit!(m, "}}");
        });
    }
}
