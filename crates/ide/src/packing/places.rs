//! A stream's textures or buffers: drawn for a hover, and named in an inlay hint.

use cgis_hir::packing::Drawing;
use cgis_hir::{File, TextRange, listed};
use cgis_ir::{Layout, Slot, StreamId};
use cgis_syntax::AstNode;

use super::{Effort, Packing};
use crate::{Analysis, HoverSection, InlayHint, InlayKind};

/// The most textures or buffers that one hover draws, or one tooltip names.
const MAX_SHOWN: usize = 8;

/// A texture or a buffer that holds a stream, or some of its fields.
struct Container {
    /// As in `texture 2`.
    name: String,
    /// Its planes or its format, as in `, 9 planes`; else empty.
    detail: String,
    drawing: Drawing,
}

impl Analysis {
    /// What a hover says about the place of the stream `name`. A program with errors has no textures.
    pub(crate) fn packing_sections(&self, root: File, name: &str) -> Option<[HoverSection; 2]> {
        let packing = self.current_packing(root, Effort::Full)?;
        let stream = packing.stream(name)?;
        let layout = Layout::new(&packing.program.streams);
        let containers = packing.containers(&layout, stream);
        let leaves =
            containers.iter().flat_map(|container| &container.drawing.cells).filter_map(|cell| cell.leaf.as_ref());
        let mut neighbours: Vec<_> = leaves.filter(|leaf| leaf.global != stream).collect();
        neighbours.sort_by_key(|leaf| (leaf.global, &leaf.fields));
        neighbours.dedup();
        let neighbours: Vec<String> = neighbours.into_iter().map(|leaf| packing.program.stream_name(leaf)).collect();
        let amount = packing.amount(containers.len());
        let mut sentence = match &neighbours[..] {
            [] => format!("On {} it has {amount} to itself.", packing.profile),
            _ => format!("On {} it shares {amount} with {}.", packing.profile, listed(neighbours)),
        };
        if layout.slots(&stream.into()).iter().any(|slot| slot.plane > 0) {
            sentence += " A plane holds one element or row of all positions, so neighbours read neighbouring memory.";
        }
        if containers.len() > MAX_SHOWN {
            sentence += &format!(" These are the first {MAX_SHOWN}.");
        }
        let containers = &containers[..containers.len().min(MAX_SHOWN)];
        let width = containers.iter().map(|container| container.drawing.width).max()?;
        let drawings = containers.iter().map(|Container { name, detail, drawing }| {
            format!("{name} <{}>{detail}\n{}", drawing.size, Drawing { width, ..drawing.clone() })
        });
        Some([HoverSection::Prose(sentence), HoverSection::Drawing(drawings.collect::<Vec<_>>().join("\n"))])
    }

    /// The place of each stream that is declared in `range`. It does not wait for a long search.
    pub fn packing_hints(&self, file: File, range: TextRange) -> Vec<InlayHint> {
        let visible =
            self.stream_declarators(file).filter(|it| range.contains_inclusive(it.syntax().text_range().end()));
        let mut visible = visible.peekable();
        let packing = visible.peek().and_then(|_| self.current_packing(self.context(file), Effort::Brief));
        let Some(packing) = packing else { return Vec::new() };
        let layout = Layout::new(&packing.program.streams);
        let hints = visible.filter_map(|declarator| {
            let stream = packing.stream(declarator.name()?.text())?;
            let containers = packing.containers(&layout, stream);
            let label = match &containers[..] {
                [container] if packing.packed.is_some() || container.has_others(stream) => container.place(stream),
                [container] => format!("own buffer{}", container.detail),
                _ => packing.amount(containers.len()),
            };
            let lines: Vec<String> = containers.iter().take(MAX_SHOWN).map(Container::contents).collect();
            let offset = declarator.syntax().text_range().end();
            let tooltip = Some(lines.join("\n"));
            Some(InlayHint { offset, kind: InlayKind::Packing, label, tooltip, insertable: false })
        });
        hints.collect()
    }
}

impl Packing {
    /// The textures or buffers that hold a part of `stream`.
    fn containers(&self, layout: &Layout, stream: StreamId) -> Vec<Container> {
        let Some(packed) = &self.packed else {
            let container = |slot: &Slot| {
                let buffer = &layout.buffers[slot.buffer];
                let detail = match (slot.format, buffer.planes) {
                    (Some(format), _) => format!(", {}", format.name()),
                    (None, 1) => String::new(),
                    (None, planes) => format!(", {planes} planes"),
                };
                let drawing = Drawing::buffer(&self.program, layout, slot.buffer);
                Container { name: format!("buffer {}", buffer.name), detail, drawing }
            };
            return layout.slots(&stream.into()).iter().filter(|slot| slot.plane == 0).map(container).collect();
        };
        let textures = packed.textures.iter().enumerate();
        let own = textures.filter(|(_, texture)| texture.leaves.iter().any(|placed| placed.leaf.global == stream));
        own.map(|(index, it)| Container {
            name: texture_name(index),
            detail: String::new(),
            drawing: Drawing::texture(&self.program, it),
        })
        .collect()
    }

    /// So many textures or buffers, in words.
    fn amount(&self, count: usize) -> String {
        let noun = if self.packed.is_some() { "texture" } else { "buffer" };
        if count == 1 { format!("a {noun}") } else { format!("{count} {noun}s") }
    }
}

impl Container {
    /// Whether it holds more than `stream`.
    fn has_others(&self, stream: StreamId) -> bool {
        self.drawing.cells.iter().filter_map(|cell| cell.leaf.as_ref()).any(|leaf| leaf.global != stream)
    }

    /// Its name, with the channels or the offsets of `stream`.
    fn place(&self, stream: StreamId) -> String {
        let own = self.drawing.cells.iter().filter(|cell| cell.leaf.as_ref().is_some_and(|leaf| leaf.global == stream));
        format!("{} {}", self.name, joined(own.flat_map(|cell| &cell.heads)))
    }

    /// Its name, with all that it holds.
    fn contents(&self) -> String {
        let cells = self.drawing.cells.iter().filter(|cell| cell.leaf.is_some());
        let cells: Vec<String> = cells.map(|cell| format!("{} in {}", cell.name, joined(&cell.heads))).collect();
        format!("{}{}: {}", self.name, self.detail, cells.join(", "))
    }
}

/// Channels as `RG`, and offsets as `+0 +4`.
fn joined<'a>(heads: impl IntoIterator<Item = &'a String>) -> String {
    heads.into_iter().map(String::as_str).collect::<String>().replace('+', " +").trim_start().into()
}

/// What `cgis pack` calls a texture.
pub(super) fn texture_name(index: usize) -> String {
    format!("texture {index}")
}
