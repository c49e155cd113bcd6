//! Products in square tiles.
//!
//! A workgroup computes one tile of the result. It brings the next terms of both matrices into workgroup memory, and
//! each thread multiplies them into sums that it keeps in named variables, so that they stay in registers.

use cgis_opt::Product;
use cgis_opt::schedule::{Entry, ProductTiling, SquareTile, THREADS, TILE_THREADS as SIDE};

use super::{quad, within};
use crate::module::{Module, emit};
use crate::names::{LETTERS, plus};

/// A thread's sums, by row and by square across.
fn sums(tile: SquareTile) -> impl Iterator<Item = (u32, u32)> {
    (0..tile.squares * 4).flat_map(move |row| (0..tile.squares).map(move |square| (row, square)))
}

/// The quads that a thread brings into workgroup memory for the terms from `start` on: where each goes, and its value.
fn fetches(&Product { rows, terms, .. }: &Product, tile: SquareTile, start: &str) -> Vec<(String, String)> {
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
        let value = padded(&term, &|term| format!("right_four({term}, side + (local & {}))", right_pitch - 1));
        (format!("rights[{}]", plus("local", skip * right_pitch)), value)
    });
    lefts.chain(rights).collect()
}

impl Module<'_> {
    /// Adds the entry point that computes such tiles.
    pub(super) fn square_tiles(&mut self, product: &Product, tiling: ProductTiling, tile: SquareTile) {
        self.right_function(product, tile.side());
        for (name, pitch) in ["lefts", "rights"].into_iter().zip(tile.pitches()) {
            self.globals.push_str(&format!("var<workgroup> {name}: array<vec4<f32>, {}>;\n\n", pitch * SIDE));
        }
        let first = fetches(product, tile, "begin");
        let later = fetches(product, tile, "ahead");
        self.entry(Entry::Main, THREADS, |m| {
            m.find_tile(product, tiling);
            emit!(m, "let top = tile_y * {};\nlet side = tile_x * {};", tile.side(), tile.side() / 4);
            emit!(m, "let x = local & {};\nlet y = local >> {}u;", SIDE - 1, SIDE.ilog2());
            for (row, square) in sums(tile) {
                emit!(m, "var sum{row}x{square} = vec4<f32>();");
            }
            for (index, (_, value)) in first.iter().enumerate() {
                emit!(m, "var next{index} = {value};");
            }
            emit!(m, "for (var start = begin; start < end; start += {SIDE}) {{\nworkgroupBarrier();");
            for (index, (entry, _)) in first.iter().enumerate() {
                emit!(m, "{entry} = next{index};");
            }
            // The next terms are on their way while these are multiplied.
            emit!(m, "workgroupBarrier();\nlet ahead = min(start + {SIDE}, (end - 1) / {SIDE} * {SIDE});");
            for (index, (_, value)) in later.iter().enumerate() {
                emit!(m, "next{index} = {value};");
            }
            m.multiply(tile);
            emit!(m, "}}");
            for (row, square) in sums(tile) {
                let down = row / 4 * SIDE * 4 + row % 4;
                let across = square * SIDE;
                emit!(m, "set_four(chunk, top + y * 4 + {down}, (side + x + {across}) * 4, sum{row}x{square});");
            }
        });
    }

    /// Adds the terms in workgroup memory to the sums.
    fn multiply(&mut self, tile: SquareTile) {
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
