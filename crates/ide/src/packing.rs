//! Where a program's streams lie under a profile, and what an editor says about that.

mod cache;
mod notes;
mod places;
#[cfg(test)]
mod tests;
mod write;

use std::cell::Cell;
use std::sync::Arc;

use cgis_hir::packing::Packed;
use cgis_hir::{Diagnostic, File, Profile, Run, Runnable, TextRange};
use cgis_ir::{Program, StreamId};
use cgis_syntax::{AstNode, ast};
use salsa::Database as _;

pub(crate) use self::cache::Cache;
pub use self::notes::{PackingNote, PackingReview};
use crate::Analysis;

/// How often the packer may ask whether to go on, which it does every millisecond or so, for a brief request.
const BRIEF_POLLS: u32 = 16;

/// A program, with its textures if the profile has any.
pub struct Packing {
    pub profile: Profile,
    pub program: Arc<Program>,
    /// The run whose sizes the buffers have.
    pub run: Run,
    pub packed: Option<Arc<Packed>>,
}

/// How long the packer may search for what it has not found before.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Effort {
    /// For what an editor asks by itself, while the user types.
    Brief,
    Full,
}

impl Analysis {
    /// The packing of the program that `file` belongs to, or the errors that keep it from having one.
    pub fn packing(&self, file: File, profile: Profile) -> Result<Packing, Vec<Diagnostic>> {
        let Runnable { program, run } = self.lower(self.context(file), None, profile)?;
        Ok(Packing { profile, packed: self.pack(&program, profile, Effort::Full), program, run })
    }

    /// Whether `range` touches the declaration of a stream.
    pub fn declares_stream(&self, file: File, range: TextRange) -> bool {
        let mut declarations = self.stream_declarators(file).filter_map(|declarator| declarator.syntax().parent());
        declarations.any(|data| data.text_range().intersect(range).is_some())
    }

    /// The packing of `root` under the profile in force. Textures need a sound program, and have to be found in time;
    /// buffers follow from the declarations, and the program then holds nothing else.
    fn current_packing(&self, root: File, effort: Effort) -> Option<Packing> {
        let profile = self.db.options().profile;
        if profile.outputs().is_none() {
            let program = Arc::new(cgis_hir::lower_data(&self.db, root)?);
            return Some(Packing { profile, program, run: Run::default(), packed: None });
        }
        let Runnable { program, run } = self.lower(root, None, profile).ok()?;
        Some(Packing { profile, packed: Some(self.pack(&program, profile, effort)?), program, run })
    }

    /// The textures of a program. An edit cancels the search.
    fn pack(&self, program: &Program, profile: Profile, effort: Effort) -> Option<Arc<Packed>> {
        let polls = Cell::new(0);
        self.packings.pack(program, profile, &|| {
            self.db.unwind_if_revision_cancelled();
            effort == Effort::Brief && polls.replace(polls.get() + 1) >= BRIEF_POLLS
        })
    }

    /// The declarators of the streams that `file` declares.
    fn stream_declarators(&self, file: File) -> impl Iterator<Item = ast::Declarator> {
        let items = file.parse(&self.db).syntax().children().filter_map(ast::Data::cast);
        items.flat_map(|data| data.declarators()).filter(|declarator| declarator.size_list().is_some())
    }
}

impl Packing {
    /// The stream of that name.
    fn stream(&self, name: &str) -> Option<StreamId> {
        self.program.streams.iter().find(|(_, stream)| stream.name == name).map(|(id, _)| id)
    }
}
