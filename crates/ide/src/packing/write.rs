//! Writes the computed textures into the streams' declarations, as packing groups.

use cgis_hir::packing::{Packed, Placed, Texture};
use cgis_hir::{File, FileRange, Fix, TextRange, is_program};
use cgis_ir::{Channels, Packing as Declared, Program, StreamId};
use cgis_syntax::{AstNode, ast};
use rustc_hash::FxHashMap;

use super::{Effort, Packing};
use crate::Analysis;

/// Lets a new group have free channels at no cost.
const NO_REUSE: &str = "#HINT(no_texture_reuse)";

impl Analysis {
    /// The edits that fix the packing, for a selection that touches a stream's declaration in a program. They are
    /// offered only if the changed program is found to pack to the same textures, at the same cost.
    pub(crate) fn write_packing(&self, FileRange { file, range }: FileRange) -> Option<Fix> {
        let has_textures = self.db.options().profile.outputs().is_some();
        if !has_textures || !is_program(&self.db, file) || !self.declares_stream(file, range) {
            return None;
        }
        let packing = self.current_packing(file, Effort::Brief)?;
        let packed = packing.packed.as_ref()?;
        let old = &packing.program;
        let declarators: FxHashMap<StreamId, ast::Declarator> =
            self.stream_declarators(file).filter_map(|it| Some((packing.stream(it.name()?.text())?, it))).collect();
        let new = packing.pinned(packed, |stream| declarators.contains_key(&stream));
        let mut edits = Vec::new();
        for (&stream, declarator) in declarators.iter().filter(|(id, _)| new.streams[**id] != old.streams[**id]) {
            let Declared::Fixed { group, channels } = new.streams[stream].packing else { continue };
            let text = group.map_or(channels.to_string(), |group| format!("packing({group}) {channels}"));
            edits.push(match declarator.layout() {
                Some(layout) => (layout.syntax().text_range(), text),
                None => (TextRange::empty(declarator.syntax().text_range().end()), format!(" : {text}")),
            });
        }
        if new.no_texture_reuse != old.no_texture_reuse {
            edits.push(self.promise_no_reuse(file)?);
        }
        let holds = !edits.is_empty() && are_alike(packed, &*self.pack(&new, packing.profile, Effort::Full)?);
        let edits = edits.into_iter().map(|(range, text)| (FileRange { file, range }, text)).collect();
        holds.then(|| Fix { title: format!("Write the packing for {} into the source", packing.profile), edits })
    }

    /// Puts the hint after the word INTERFACE.
    fn promise_no_reuse(&self, file: File) -> Option<(TextRange, String)> {
        let section = file.parse(&self.db).tree().sections().next()?.syntax().text_range();
        let rest = &file.text(&self.db)[section.end().into()..];
        let blanks = &rest[..rest.len() - rest.trim_start().len()];
        let indent = blanks.rsplit_once(['\n', '\r']).map(|(_, indent)| indent);
        let text = indent.map_or(format!(" {NO_REUSE}"), |indent| format!("\n{indent}{NO_REUSE}"));
        Some((TextRange::empty(section.end()), text))
    }
}

impl Packing {
    /// The program with as much of `packed` declared as can be, in the streams that are `editable`.
    fn pinned(&self, packed: &Packed, editable: impl Fn(StreamId) -> bool) -> Program {
        let mut program = Program::clone(&self.program);
        let has_room = |texture: &Texture| texture.free() != Channels(0);
        // The hint would speak for the user's own groups too, and only the user can promise that.
        let may_leave_room =
            program.no_texture_reuse || !packed.textures.iter().any(|it| it.group.is_some() && has_room(it));
        let mut numbers = (1..).filter(|&number| packed.textures.iter().all(|it| it.group != Some(number)));
        let writable = |placed: &&Placed| editable(placed.leaf.global) && self.takes_letters(placed);
        for texture in packed.textures.iter().filter(|texture| texture.group.is_none()) {
            let whole = texture.leaves.iter().all(|placed| writable(&placed)) && (may_leave_room || !has_room(texture));
            let group = whole.then(|| numbers.next()).flatten();
            program.no_texture_reuse |= whole && has_room(texture);
            for placed in texture.leaves.iter().filter(writable) {
                program.streams[placed.leaf.global].packing = Declared::Fixed { group, channels: placed.channels };
            }
        }
        program
    }

    /// Whether a leaf's channels can be written, without changing the colours of the program's picture.
    fn takes_letters(&self, placed: &Placed) -> bool {
        let is_shown = self.program.show.as_ref().is_some_and(|show| show.stream == placed.leaf);
        let own_colours = Channels(if placed.ty.width == 1 { 0b1000 } else { (1 << placed.ty.width) - 1 });
        match self.program.streams[placed.leaf.global].packing {
            Declared::Free => placed.leaf.fields.is_empty() && (!is_shown || placed.channels == own_colours),
            Declared::Fixed { .. } => true,
            Declared::Matrix | Declared::Vector | Declared::Narrow(_) => false,
        }
    }
}

/// Whether two packings have the same leaves in the same channels, and their kernels use them in the same way.
fn are_alike(a: &Packed, b: &Packed) -> bool {
    a.kernels == b.kernels && a.textures.iter().map(|it| &it.leaves).eq(b.textures.iter().map(|it| &it.leaves))
}
