//! Whether a run finds the same sizes without an unused stream.
//!
//! Such a stream can still decide a size: by the shape of its file, by a line that ties it to another stream, or by its
//! dimensions, from which a missing size is made up.

use std::collections::BTreeSet;

use cgis_hir::{FileRange, Fix, InputSource, Runnable};
use cgis_ir::{Name, SizeRule, Target};
use cgis_syntax::ast;

use crate::actions::Source;

impl Source<'_> {
    /// Whether each run has its sizes after this removal of the stream with these `mentions`.
    pub(super) fn keeps_sizes(self, removal: &Fix, mentions: &[FileRange]) -> bool {
        self.runs_around(removal).iter().all(|runs| match runs {
            Some((before, after)) => open_sizes(after).all(|size| clues(before, size) == clues(after, size)),
            // With errors there is no run to look at, so any line for the stream may matter.
            None => mentions.iter().all(|place| self.of(place.file).around::<ast::RunLine>(place.range).is_none()),
        })
    }
}

/// The names of the sizes that neither the text nor a line gives a value.
fn open_sizes(Runnable { program, run }: &Runnable) -> impl Iterator<Item = &Name> {
    let is_set = |size| run.inputs.iter().any(|input| input.target == Target::Size(size));
    program.named_sizes().filter(move |&size| !is_set(size)).map(|size| &program.sizes[size].name)
}

/// What a run works out an open size from.
#[derive(PartialEq)]
struct Clues<'a> {
    /// The most dimensions of a stream that has it.
    dimensions: Option<usize>,
    /// The streams that come from files, and have it or a size that may be derived from it.
    loaded: BTreeSet<&'a Name>,
    /// The other sizes that it, or such a derived size, is tied to.
    ties: BTreeSet<[&'a Name; 2]>,
}

fn clues<'a>(Runnable { program, run }: &'a Runnable, name: &Name) -> Clues<'a> {
    let follows = |size| {
        let size: &cgis_ir::Size = &program.sizes[size];
        size.name == *name || matches!(size.rule, SizeRule::Derived(_))
    };
    let has_it = |stream: &&cgis_ir::Stream| stream.shape.iter().any(|&size| program.sizes[size].name == *name);
    let loaded = run.inputs.iter().filter_map(|input| match (&input.target, &input.source) {
        (Target::Stream(view), InputSource::File(_)) => Some(&program.streams[view.global]),
        _ => None,
    });
    let ties = program.constraints.iter().map(|tie| [tie.left, tie.right]);
    let ties = ties.filter(|&[left, right]| left != right && (follows(left) || follows(right)));
    Clues {
        dimensions: program.streams.values().iter().filter(has_it).map(|stream| stream.shape.len()).max(),
        loaded: loaded.filter(|it| it.shape.iter().any(|&size| follows(size))).map(|stream| &stream.name).collect(),
        ties: ties.map(|sizes| sizes.map(|size| &program.sizes[size].name)).collect(),
    }
}
