//! Keeps the latest packings by what they depend on, which is neither arithmetic nor places in the text.

use std::collections::VecDeque;
use std::sync::Arc;

use cgis_hir::Profile;
use cgis_hir::packing::{Packed, pack, traffic};
use cgis_ir::{Access, Packing, Program, Shape, StreamId, StreamView, Type};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashSet;

/// How many packings are kept.
const CAPACITY: usize = 64;

type Entry = (Problem, Arc<Packed>);

/// All that the packer reads of a program.
#[derive(PartialEq)]
struct Problem {
    profile: Profile,
    no_texture_reuse: bool,
    streams: Vec<(Type, Shape, Access, Packing)>,
    iterated: Vec<[StreamId; 2]>,
    /// By kernel, what it reads and what it writes, if it is a call.
    calls: Vec<Option<[FxHashSet<StreamView>; 2]>>,
}

impl Problem {
    /// The problem, if `profile` has textures.
    fn new(program: &Program, profile: Profile) -> Option<Self> {
        profile.outputs()?;
        let streams = program.streams.values().iter();
        let calls = program.kernels.values().iter().map(|kernel| traffic(program, kernel));
        Some(Self {
            profile,
            no_texture_reuse: program.no_texture_reuse,
            streams: streams.map(|it| (it.element.clone(), it.shape.clone(), it.access, it.packing)).collect(),
            iterated: program.iterated.clone(),
            calls: calls.map(|call| Some(call?.map(FxHashSet::from_iter))).collect(),
        })
    }
}

/// The packings that were used last, the latest first. All snapshots share them.
#[derive(Default)]
pub(crate) struct Cache(Mutex<VecDeque<Entry>>);

impl Cache {
    /// Looks up the textures of a program, or searches for them until `cancelled` says yes.
    pub(super) fn pack(
        &self,
        program: &Program,
        profile: Profile,
        cancelled: &dyn Fn() -> bool,
    ) -> Option<Arc<Packed>> {
        let problem = Problem::new(program, profile)?;
        if let Some(known) = find_and_promote(&mut self.lock(), &problem) {
            return Some(known);
        }
        let packed = Arc::new(pack(program, profile, cancelled)?);
        let mut entries = self.lock();
        // Another thread may have been searching for the same.
        find_and_promote(&mut entries, &problem).or_else(|| {
            entries.push_front((problem, packed.clone()));
            entries.truncate(CAPACITY);
            Some(packed)
        })
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Entry>> {
        self.0.lock()
    }
}

/// Finds an entry, and makes it the latest.
fn find_and_promote(entries: &mut VecDeque<Entry>, problem: &Problem) -> Option<Arc<Packed>> {
    let entry = entries.remove(entries.iter().position(|(known, _)| known == problem)?)?;
    let packed = entry.1.clone();
    entries.push_front(entry);
    Some(packed)
}
