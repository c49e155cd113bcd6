//! Says which calls need copies on a GPU of 2007, and why.
//!
//! A review packs, and so runs in a pause of typing. Its notes are known by their calls' texts, so that each update of
//! the diagnostics can put them in their places without packing.

use std::sync::Arc;

use cgis_hir::packing::{Compensation, Packed, PackedKernel};
use cgis_hir::{Code, Diagnostic, File, FileRange, Label, Profile, TextRange, is_program, listed};
use rustc_hash::FxHashMap;

use super::places::texture_name;
use super::{Effort, Packing};
use crate::Analysis;

/// A call's text, and how many calls of the same text precede it.
type CallKey = (String, usize);

/// What a call costs beyond its own work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackingNote {
    file: File,
    profile: Profile,
    call: CallKey,
    message: String,
    help: &'static str,
}

/// What packing the open programs has shown.
#[derive(Default)]
pub struct PackingReview {
    pub notes: Arc<[PackingNote]>,
    packings: Vec<Arc<Packed>>,
}

impl PackingReview {
    /// Whether the two have their textures from the same searches.
    pub fn shares_packings_with(&self, other: &Self) -> bool {
        self.packings.iter().map(Arc::as_ptr).eq(other.packings.iter().map(Arc::as_ptr))
    }
}

impl Analysis {
    /// Packs each sound, open program for the profile in force, if that has textures.
    pub fn review_packings(&self) -> PackingReview {
        let mut notes = Vec::new();
        let mut packings = Vec::new();
        let has_textures = self.db.options().profile.outputs().is_some();
        for &file in self.open.iter().filter(|&&file| has_textures && is_program(&self.db, file)) {
            let Some(packing) = self.current_packing(file, Effort::Full) else { continue };
            let (Some(packed), calls) = (&packing.packed, self.keyed_calls(file)) else { continue };
            for kernel in &packed.kernels {
                let start = packing.program.kernels[kernel.kernel].span.start.into();
                let Some((call, _)) = calls.get(calls.partition_point(|(_, range)| range.end() <= start)) else {
                    continue;
                };
                let note =
                    |(message, help)| PackingNote { file, profile: packing.profile, call: call.clone(), message, help };
                notes.extend(packing.copy_kernels(packed, kernel).map(note));
                notes.extend(kernel.compensated.iter().map(|it| note(packing.compensation(packed, kernel, it))));
            }
            packings.push(packed.clone());
        }
        PackingReview { notes: notes.into(), packings }
    }

    /// The notes that the host was last given, at those of their calls that are still there. This never packs.
    pub fn packing_notes(&self) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        let profile = self.db.options().profile;
        let by_file = self.packing_notes.chunk_by(|a, b| a.file == b.file);
        for notes in by_file.filter(|notes| notes[0].profile == profile && self.open.contains(&notes[0].file)) {
            let calls: FxHashMap<CallKey, TextRange> = self.keyed_calls(notes[0].file).into_iter().collect();
            found.extend(notes.iter().filter_map(|note| {
                let place = FileRange { file: note.file, range: *calls.get(&note.call)? };
                Some(Diagnostic {
                    code: Code::PackingCopy,
                    severity: Code::PackingCopy.severity(),
                    message: note.message.clone(),
                    primary: Label { place, text: String::new() },
                    secondary: Vec::new(),
                    help: Some(note.help.into()),
                    fixes: Vec::new(),
                    first_fix_is_sure: false,
                })
            }));
        }
        found
    }

    /// The calls of CONTROL, in text order.
    fn keyed_calls(&self, file: File) -> Vec<(CallKey, TextRange)> {
        let mut seen: FxHashMap<String, usize> = FxHashMap::default();
        let keyed = self.calls(file).into_iter().map(|call| {
            let [text, ..] = call.keys;
            let earlier = *seen.entry(text.clone()).and_modify(|count| *count += 1).or_default();
            ((text, earlier), call.range)
        });
        keyed.collect()
    }
}

impl Packing {
    /// The message and the help for a kernel that writes too many textures.
    fn copy_kernels(&self, packed: &Packed, kernel: &PackedKernel) -> Option<(String, &'static str)> {
        let name = &self.program.kernels[kernel.kernel].name;
        let profile = self.profile;
        let message = format!(
            "`{name}` needs copy kernels on {profile}: it writes {} textures, and a kernel can write {}",
            kernel.outputs.len(),
            packed.max_outputs
        );
        if kernel.violates { Some((message, "split the call, or have it write fewer components")) } else { None }
    }

    /// The message and the help for a texture that a kernel writes in part.
    fn compensation(&self, packed: &Packed, kernel: &PackedKernel, copy: &Compensation) -> (String, &'static str) {
        let name = &self.program.kernels[kernel.kernel].name;
        let profile = self.profile;
        let unwritten: Vec<String> = copy.unwritten.iter().map(|leaf| self.program.stream_name(leaf)).collect();
        let mut kept = Vec::from_iter((!unwritten.is_empty()).then(|| listed(unwritten)));
        if let Some(group) = packed.textures[copy.texture].group
            && copy.free.0 != 0
        {
            kept.push(format!("the free `{}` of group {group}, which another program may use", copy.free));
        }
        let message = format!(
            "`{name}` needs a compensation copy on {profile}: it writes {}, and must keep {}",
            texture_name(copy.texture),
            kept.join(", and ")
        );
        let help = match copy.unwritten[..] {
            [] => "if no other program does, write `#HINT(no_texture_reuse)` in INTERFACE",
            _ => "a kernel writes whole textures; streams that are written together are best packed together",
        };
        (message, help)
    }
}
