//! Notes how a kernel reaches its streams, and reports the ways that one launch cannot have together.

use std::sync::Arc;

use cgis_ir::{FieldPath, Type, paths_overlap};
use cgis_syntax::TextRange;

use crate::checker::Checker;
use crate::checker::loops::UseKind;
use crate::checker::path::Path;
use crate::decl::Parameter;
use crate::facts::{Access, AccessKind, Fault};
use crate::symbol::Storage;
use crate::{Code, Site, Symbol};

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

impl Checker<'_> {
    /// Whether `path` lies in an `inplace` parameter.
    pub(super) fn is_in_place(&self, path: &Path) -> bool {
        matches!(path.symbol.storage, Storage::StreamParam { id, .. } if self.draft.function.streams[id].is_in_place)
    }

    /// The name of the format that the stream `path` is declared with, and where that stands.
    pub(super) fn format_of(&self, path: &Path) -> Option<(&'static str, Site)> {
        let stream = self.declared_stream(path.stream_view()?.global);
        Some((stream.packing?.format()?.name(), stream.layout.clone()))
    }

    /// Checks that the stream `path` may go to `param`, as far as `inplace` has a say.
    pub(super) fn allow_in_place(&mut self, path: &Path, param: &Parameter, callee: &str) -> bool {
        let name = &path.symbol.name;
        if self.is_in_place(path) {
            if param.is_in_place || !param.flow.writes() {
                return true;
            }
            let message = format!("`{name}` is `inplace`, so `{callee}` cannot take it as `{}`", param.flow.name());
            self.report(Code::Flow, path.range, message).help("declare that parameter `inplace` too, or `in`");
            return false;
        }
        if !param.is_in_place {
            return true;
        }
        if let (Storage::StreamParam { .. }, Some((flow, keyword))) = (&path.symbol.storage, &path.symbol.flow) {
            self.report(
                Code::Flow,
                path.range,
                format!("`{name}` is `{}`, so `{callee}` cannot take it `inplace`", flow.name()),
            )
            .also(keyword.clone(), format!("declared `{}` here", flow.name()))
            .help("declare it `inplace` too")
            .fix(format!("Declare `{name}` as `inplace`"), keyword.clone(), "inplace");
            return false;
        }
        let Some((format, layout)) = self.format_of(path) else { return true };
        let message = format!("`{name}` has the format `{format}`, so `{callee}` cannot take it `inplace`");
        self.report(Code::Flow, path.range, message)
            .also(layout, "the format")
            .help("work in a stream without a format, and copy that in a later call");
        false
    }

    /// Records that the text at `range` reaches the stream `path`. An `inplace` parameter is bound by no rule.
    pub(super) fn note_access(&mut self, path: &Path, kind: AccessKind, range: TextRange) {
        if path.opaque || self.is_in_place(path) {
            return;
        }
        let is_in_kernel = self.is_in_kernel();
        let earlier = &mut self.facts.accesses;
        let stores = &mut self.assigned.now.stores;
        let access =
            Access { stream: path.symbol.clone(), fields: struct_fields(path), kind, range, after: stores.clone() };
        let is_repeat = |&index: &usize| {
            let Access { stream, fields, kind, .. } = &earlier[index];
            (&stream.site, fields, kind) == (&access.stream.site, &access.fields, &access.kind)
        };
        if access.kind.may_write() && is_in_kernel && !stores.iter().any(is_repeat) {
            stores.push(earlier.len());
        }
        earlier.push(access);
    }

    /// Notes that the stores so far come before all accesses from number `first` on, as in a loop's next iteration.
    pub(super) fn repeat_accesses(&mut self, first: usize) {
        for access in &mut self.facts.accesses[first..] {
            access.after.extend(&self.assigned.now.stores);
            access.after.sort_unstable();
            access.after.dedup();
        }
    }

    /// Reports the streams that the call or kernel at `range` of a `forall` reaches in ways that clash.
    pub(super) fn check_reuse(&mut self, range: TextRange) {
        let own = self.facts.accesses.iter().filter(|access| range.contains_range(access.range));
        let accesses: Vec<Access> = own.cloned().collect();
        let iterators: Vec<Arc<Symbol>> = self.visible_locals().filter(|it| it.iterated().is_some()).cloned().collect();
        let mut reported: Vec<&Site> = Vec::new();
        for access in &accesses {
            if reported.contains(&&access.stream.site) {
                continue;
            }
            let fault = if access.kind.is_in_place() {
                self.shared_in_place(access, &accesses, &iterators)
            } else {
                self.written_twice(access)
            };
            let Some(fault) = fault else { continue };
            reported.push(&access.stream.site);
            // A clash between two arguments of one call has been reported with that call.
            let places = [&fault.primary.place, &fault.secondary[0].place];
            if !self.facts.faults.iter().any(|it| it.code == Code::StreamReuse && places.contains(&&it.primary.place)) {
                self.facts.faults.push(fault);
            }
        }
    }

    /// The fault of a launch that passes a stream as `inplace`, if it also reaches that in another way.
    fn shared_in_place(&self, passed: &Access, all: &[Access], iterators: &[Arc<Symbol>]) -> Option<Fault> {
        let name = &passed.stream.name;
        let (site, mut fault);
        if let Some(iterator) = iterators.iter().find(|iterator| iterates_over(iterator, passed)) {
            site = self.facts.site(passed.range);
            fault = Fault::new(Code::StreamReuse, site, format!("`{name}` is passed as `inplace`, and iterated over"));
            fault
                .also(iterator.site.clone(), "this iterator")
                .help("run over counters instead, as in `forall (i < N)`, and pass the position");
        } else {
            let other = all.iter().find(|other| !other.kind.is_in_place() && other.overlaps(passed))?;
            site = self.facts.site(other.range);
            fault = Fault::new(Code::StreamReuse, site, format!("`{name}` is passed as `inplace`, and used here too"));
            fault
                .also(self.facts.site(passed.range), "passed as `inplace` here")
                .help("read and write it only in the procedure that takes it `inplace`");
        }
        Some(fault)
    }

    /// The fault of a launch that writes a stream by `access`, if it also writes that through an iterator.
    fn written_twice(&self, access: &Access) -> Option<Fault> {
        if !access.kind.may_write() {
            return None;
        }
        let assigned =
            self.draft.uses.iter().find(|it| it.kind == UseKind::Write && iterates_over(&it.symbol, access))?;
        let stream = &access.stream.name;
        let iterator = &assigned.symbol.name;
        let message = format!("this kernel writes `{stream}` both as a stream and through the iterator `{iterator}`");
        let [first, second] = if assigned.range.start() < access.range.start() {
            [assigned.range, access.range]
        } else {
            [access.range, assigned.range]
        };
        let mut fault = Fault::new(Code::StreamReuse, self.facts.site(second), message);
        fault.also(self.facts.site(first), "first written here").help("write it in one way only, or in two `forall`s");
        Some(fault)
    }
}
