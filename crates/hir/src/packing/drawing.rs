//! One element of a texture or a buffer, as a row of boxes.

use std::fmt;

use cgis_ir::{BufferId, Channels, Layout, Program, SizeId, StreamView};

use super::Texture;

/// The least width of one component's box.
const MIN_WIDTH: usize = 7;

/// A row of boxes. It displays as three lines without a final line break:
///
/// ```text
/// ┌─ R ───── G ───┬─ B ───┬─ A ───┐
/// │     speed     │ mass  │░░░░░░░│
/// └───────────────┴───────┴───────┘
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drawing {
    /// The sizes as the source spells them: `W,H`.
    pub size: String,
    pub cells: Vec<Cell>,
    /// The characters for each component. It can be raised, to line up several drawings.
    pub width: usize,
}

/// Neighbouring components that belong to one leaf, or to none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    pub leaf: Option<StreamView>,
    /// The leaf's path, and which of its components these are unless they are all.
    pub name: String,
    /// For each component, its channel or its offset in bytes.
    pub heads: Vec<String>,
}

impl Drawing {
    /// The four channels of a texture.
    pub fn texture(program: &Program, texture: &Texture) -> Self {
        let owner = |channel| texture.leaves.iter().find(|placed| placed.channels.0 >> channel & 1 == 1);
        let letters = Channels::LETTERS.iter().enumerate();
        let components = letters.map(|(at, letter)| (letter.to_string(), owner(at).map(|placed| placed.leaf.clone())));
        Self::new(program, &texture.shape, &components.collect::<Vec<_>>())
    }

    /// The components of one entry of a buffer. Its first plane stands for all.
    pub fn buffer(program: &Program, layout: &Layout, buffer: BufferId) -> Self {
        let mut owners = Vec::new();
        for slot in layout.slots_in(buffer).filter(|slot| slot.plane == 0) {
            owners.extend(slot.byte_offsets.iter().map(|&offset| (offset, slot)));
        }
        owners.sort_by_key(|&(offset, _)| offset);
        let components = owners.into_iter().map(|(offset, slot)| {
            (format!("+{offset}"), Some(StreamView { global: slot.stream, fields: slot.path.clone() }))
        });
        Self::new(program, &layout.buffers[buffer].shape, &components.collect::<Vec<_>>())
    }

    fn new(program: &Program, shape: &[SizeId], components: &[(String, Option<StreamView>)]) -> Self {
        let mut cells: Vec<Cell> = Vec::new();
        for run in components.chunk_by(|a, b| a.1 == b.1) {
            let leaf = run[0].1.clone();
            let name = leaf.as_ref().map_or(String::new(), |view| {
                let name = program.stream_name(view);
                if program.element_type(view).components() as usize == run.len() {
                    return name;
                }
                let before = cells.iter().filter(|cell| cell.leaf == leaf).map(|cell| cell.heads.len()).sum();
                format!("{name}.{}", "xyzw".chars().skip(before).take(run.len()).collect::<String>())
            });
            cells.push(Cell { leaf, name, heads: run.iter().map(|(head, _)| head.clone()).collect() });
        }
        let needed = cells.iter().map(|cell| (cell.name.chars().count() + 3).div_ceil(cell.heads.len()) - 1);
        let size = shape.iter().map(|&size| program.sizes[size].name.as_str()).collect::<Vec<_>>().join(",");
        Self { size, width: needed.fold(MIN_WIDTH, usize::max), cells }
    }

    /// The three lines, with the inside of each box passed through `paint`.
    pub fn lines(&self, paint: impl Fn(&Cell, String) -> String) -> [String; 3] {
        let inner = |cell: &Cell| (self.width + 1) * cell.heads.len() - 1;
        let line = |[start, between, end]: [&str; 3], part: &dyn Fn(&Cell) -> String| {
            format!("{start}{}{end}", self.cells.iter().map(part).collect::<Vec<_>>().join(between))
        };
        let head = |head: &String| format!("{:─<1$}", format!("─ {head} "), self.width);
        let inside = |cell: &Cell| match cell.leaf {
            Some(_) => format!("{:^1$}", cell.name, inner(cell)),
            None => "░".repeat(inner(cell)),
        };
        [
            line(["┌", "┬", "┐"], &|cell| cell.heads.iter().map(head).collect::<Vec<_>>().join("─")),
            line(["│", "│", "│"], &|cell| paint(cell, inside(cell))),
            line(["└", "┴", "┘"], &|cell| "─".repeat(inner(cell))),
        ]
    }
}

impl fmt::Display for Drawing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines(|_, text| text).join("\n"))
    }
}
