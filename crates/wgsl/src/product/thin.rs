//! Products with few rows or few columns.
//!
//! Little is read twice in those, so each thread loads its own operands, four terms at a time, and keeps its sums in
//! named variables. At the end, the lanes that have shared the terms add theirs up in workgroup memory.

use cgis_opt::Product;
use cgis_opt::schedule::{Entry, ProductTiling, QUAD, ThinTile};

use super::{quad, within};
use crate::module::{Module, emit};
use crate::names::{LETTERS, plus};

/// The names of a thread's sums, row after row.
fn sums(tile: ThinTile) -> Vec<String> {
    (0..tile.rows).flat_map(|row| (0..tile.columns).map(move |column| format!("sum{row}x{column}"))).collect()
}

impl Module<'_> {
    /// Adds the entry point that computes such tiles.
    pub(super) fn thin_tiles(&mut self, product: &Product, tiling: ProductTiling, tile: ThinTile) {
        let ThinTile { rows, columns, across, lanes, down } = tile;
        if columns == QUAD {
            self.right_function(product, across * columns);
        }
        self.entry(Entry::Main, tile.threads(), |m| {
            m.find_tile(product, tiling);
            emit!(m, "let x = local % {across};\nlet lane = local / {across} % {lanes};");
            emit!(m, "let y = local / {};\nlet column = tile_x * {across} + x;", across * lanes);
            emit!(m, "let top = tile_y * {} + y;", down * rows);
            for row in 0..rows {
                let number = within(&plus("top", row * down), product.rows, down * rows);
                emit!(m, "let row{row} = {number} * {};", product.terms);
            }
            for sum in sums(tile) {
                emit!(m, "var {sum} = 0.0f;");
            }
            m.add_terms(product, tile);
            if lanes > 1 {
                m.add_lanes(tile);
            }
            m.emit_if("lane == 0", |m| {
                for row in 0..rows {
                    let four = quad(|c| format!("sum{row}x{}", c.min(columns - 1)));
                    emit!(m, "set_four(chunk, {}, column * 4, {four});", plus("top", row * down));
                }
            });
        });
    }

    /// Emits the loop over a lane's terms. They are neighbours if they come in whole quads, and otherwise those of
    /// neighbouring lanes are.
    fn add_terms(&mut self, product: &Product, tile: ThinTile) {
        let in_quads = product.terms.is_multiple_of(QUAD);
        let (first, gap) = if in_quads { ("lane * 4", 1) } else { ("lane", tile.lanes) };
        let count = QUAD.min(product.terms.div_ceil(gap));
        emit!(self, "for (var at = begin + {first}; at < end; at += {}) {{", tile.lanes * QUAD);
        let mut terms = Vec::new();
        for k in 0..count {
            let term = plus("at", k * gap);
            terms.push(self.hold(&if in_quads { term } else { format!("min({term}, end - 1)") }));
        }
        let lefts: Vec<Vec<String>> = (0..tile.rows).map(|row| self.left_terms(product, row, &terms)).collect();
        let rights = self.right_terms(product, tile, &terms);
        for (k, right) in (0..count).zip(rights.chunks(tile.columns as usize)) {
            let exists = (k > 0 && !in_quads).then(|| format!("{} < end", plus("at", k * gap)));
            self.emit_if_any(exists.as_deref(), |m| {
                for (row, left) in lefts.iter().enumerate() {
                    for (column, right) in right.iter().enumerate() {
                        emit!(m, "sum{row}x{column} += {} * {right};", left[k as usize]);
                    }
                }
            });
        }
        emit!(self, "}}");
    }

    /// Loads these terms of one of the thread's rows.
    fn left_terms(&mut self, product: &Product, row: u32, terms: &[String]) -> Vec<String> {
        if self.is_wide_operand(product.left) {
            return self.hold_quad(&format!("left_quad((row{row} + at) >> 2u)"));
        }
        terms.iter().map(|term| self.hold(&format!("left(row{row} + {term})"))).collect()
    }

    /// Loads the thread's columns for each of these terms.
    fn right_terms(&mut self, product: &Product, tile: ThinTile, terms: &[String]) -> Vec<String> {
        let columns = tile.columns;
        if columns == QUAD {
            terms.iter().flat_map(|term| self.hold_quad(&format!("right_four({term}, column)"))).collect()
        } else if self.is_wide_operand(product.right) {
            (0..columns).flat_map(|k| self.hold_quad(&format!("right_quad((at >> 2u) * {columns} + {k})"))).collect()
        } else {
            let indices = terms.iter().flat_map(|term| (0..columns).map(move |c| format!("{term} * {columns} + {c}")));
            indices.map(|index| self.hold(&format!("right({index})"))).collect()
        }
    }

    /// Computes a `vec4` now, and returns its components.
    fn hold_quad(&mut self, value: &str) -> Vec<String> {
        let name = self.hold(value);
        LETTERS.iter().map(|letter| format!("{name}.{letter}")).collect()
    }

    /// Adds the sums of all lanes to those of the first. In each iteration, the upper half of the lanes hands its sums
    /// over.
    fn add_lanes(&mut self, tile: ThinTile) {
        let ThinTile { across, lanes, .. } = tile;
        let sums = sums(tile);
        let half = tile.threads() / 2;
        self.globals.push_str(&format!("var<workgroup> handed: array<f32, {}>;\n\n", sums.len() as u32 * half));
        emit!(self, "for (var reach = {}; reach > 0; reach >>= 1u) {{", lanes / 2);
        emit!(self, "let place = (y * reach + (lane & (reach - 1))) * {across} + x;");
        self.emit_if("(lane >= reach) & (lane < 2 * reach)", |m| {
            for (k, sum) in (0..).zip(&sums) {
                emit!(m, "handed[{}] = {sum};", plus("place", k * half));
            }
        });
        emit!(self, "workgroupBarrier();");
        self.emit_if("lane < reach", |m| {
            for (k, sum) in (0..).zip(&sums) {
                emit!(m, "{sum} += handed[{}];", plus("place", k * half));
            }
        });
        emit!(self, "workgroupBarrier();\n}}");
    }
}
