//! Notes how a kernel reaches its streams, and reports the ways that one launch cannot have together.

use std::sync::Arc;

use cgis_ir::{FieldPath, Type, paths_overlap};
use cgis_syntax::TextRange;

use crate::checker::Draft;
use crate::checker::loops::UseKind;
use crate::checker::path::Path;
use crate::facts::{Access, AccessKind, Fault};
use crate::symbol::Storage;
use crate::{Code, Facts, Site, Symbol};

/// The fields of structs along `path`. An element of an array stands for all of them.
fn struct_fields(path: &Path) -> FieldPath {
    let mut fields = path.fields.clone();
    let Some(mut ty) = path.outer_type().cloned() else { return fields };
    for number in path.inner.iter().map(|segment| segment.number().unwrap_or(0)) {
        if matches!(ty, Type::Struct(_)) {
            fields.push(number);
        }
        ty = ty.step(number).1;
    }
    fields
}

/// Whether `iterator` ranges over data that `access` reaches.
fn iterates_over(iterator: &Symbol, access: &Access) -> bool {
    let Storage::Element(view, stream) = &iterator.storage else { return false };
    stream.site == access.stream.site && paths_overlap(&view.fields, &access.fields)
}

/// Records that the text at `range` reaches the stream `path`, after the `stores` with these numbers.
pub(super) fn record(facts: &mut Facts, stores: &[usize], path: &Path, kind: AccessKind, range: TextRange) {
    let stream = path.symbol.clone();
    facts.accesses.push(Access { stream, fields: struct_fields(path), kind, range, after: stores.to_vec() });
}

/// Adds the last access to `stores`, if it may write and none of them is the same.
pub(super) fn note_store(accesses: &[Access], stores: &mut Vec<usize>) {
    let last = accesses.last().expect("an access has been recorded");
    let is_repeat = |&index: &usize| {
        let Access { stream, fields, kind, .. } = &accesses[index];
        (&stream.site, fields, kind) == (&last.stream.site, &last.fields, &last.kind)
    };
    if last.kind.may_write() && !stores.iter().any(is_repeat) {
        stores.push(accesses.len() - 1);
    }
}

/// Notes that the `stores` come before all these `accesses`, as they do in a loop's next iteration.
pub(super) fn repeat_accesses(accesses: &mut [Access], stores: &[usize]) {
    for access in accesses {
        access.after.extend(stores);
        access.after.sort_unstable();
        access.after.dedup();
    }
}

/// Reports the streams that the call or kernel at `range` of a `forall` reaches in ways that clash.
pub(super) fn check_reuse(facts: &mut Facts, draft: &Draft, iterators: &[Arc<Symbol>], range: TextRange) {
    let own = facts.accesses.iter().filter(|access| range.contains_range(access.range));
    let accesses: Vec<Access> = own.cloned().collect();
    let mut reported: Vec<&Site> = Vec::new();
    for access in &accesses {
        if reported.contains(&&access.stream.site) {
            continue;
        }
        let fault = if access.kind.is_in_place() {
            shared_in_place(facts, access, &accesses, iterators)
        } else {
            written_twice(facts, draft, access)
        };
        let Some(fault) = fault else { continue };
        reported.push(&access.stream.site);
        // A clash between two arguments of one call has been reported with that call.
        let places = [&fault.primary.place, &fault.secondary[0].place];
        if !facts.faults.iter().any(|it| it.code == Code::StreamReuse && places.contains(&&it.primary.place)) {
            facts.faults.push(fault);
        }
    }
}

/// The fault of a launch that passes a stream as `inplace`, if it also reaches that in another way.
fn shared_in_place(facts: &Facts, passed: &Access, all: &[Access], iterators: &[Arc<Symbol>]) -> Option<Fault> {
    let name = &passed.stream.name;
    let (site, mut fault);
    if let Some(iterator) = iterators.iter().find(|iterator| iterates_over(iterator, passed)) {
        site = facts.site(passed.range);
        fault = Fault::new(Code::StreamReuse, site, format!("`{name}` is passed as `inplace`, and iterated over"));
        fault
            .also(iterator.site.clone(), "this iterator")
            .help("run over counters instead, as in `forall (i < N)`, and pass the position");
    } else {
        let other = all.iter().find(|other| !other.kind.is_in_place() && other.overlaps(passed))?;
        site = facts.site(other.range);
        fault = Fault::new(Code::StreamReuse, site, format!("`{name}` is passed as `inplace`, and used here too"));
        fault
            .also(facts.site(passed.range), "passed as `inplace` here")
            .help("read and write it only in the procedure that takes it `inplace`");
    }
    Some(fault)
}

/// The fault of a launch that writes a stream by `access`, if it also writes that through an iterator.
fn written_twice(facts: &Facts, draft: &Draft, access: &Access) -> Option<Fault> {
    if !access.kind.may_write() {
        return None;
    }
    let assigned = draft.uses.iter().find(|it| it.kind == UseKind::Write && iterates_over(&it.symbol, access))?;
    let stream = &access.stream.name;
    let iterator = &assigned.symbol.name;
    let message = format!("this kernel writes `{stream}` both as a stream and through the iterator `{iterator}`");
    let [first, second] = if assigned.range.start() < access.range.start() {
        [assigned.range, access.range]
    } else {
        [access.range, assigned.range]
    };
    let mut fault = Fault::new(Code::StreamReuse, facts.site(second), message);
    fault.also(facts.site(first), "first written here").help("write it in one way only, or in two `forall`s");
    Some(fault)
}
