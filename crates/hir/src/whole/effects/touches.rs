//! The reads and stores of one kernel, with those of its callees: stores of two kinds, and reads after stores.

use std::sync::Arc;

use cgis_ir::{Combine, FieldPath, StreamParamId, paths_overlap};

use crate::facts::{Access, AccessKind, Fault};
use crate::symbol::Storage;
use crate::whole::effects::Effects;
use crate::{Code, Facts, Site, Symbol};

/// A read of a stream or a store to it, or to a field of its elements.
#[derive(Clone)]
pub(super) struct Touch {
    pub stream: Arc<Symbol>,
    fields: FieldPath,
    pub kind: TouchKind,
    /// The text in the kernel at hand that does it, or that passes the stream on.
    site: Site,
    /// The read or the store itself.
    pub origin: Site,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TouchKind {
    Read,
    Store(Option<Combine>),
}

impl Effects<'_> {
    /// Reports the faults among the `accesses` of one kernel, and returns what they come to.
    pub(super) fn check_kernel<'a>(
        &self,
        facts: &Facts,
        accesses: impl IntoIterator<Item = &'a Access>,
        faults: &mut Vec<Fault>,
    ) -> Vec<Touch> {
        let mut all: Vec<Touch> = Vec::new();
        for access in accesses {
            let touches = self.touches(facts, access);
            faults.extend(touches.iter().find_map(|touch| self.stale_read(facts, access, touch)));
            for touch in touches {
                if let Some(fault) = all.iter().find_map(|earlier| clash(earlier, &touch)) {
                    faults.push(fault);
                } else if !all
                    .iter()
                    .any(|it| it.overlaps(&touch) && (&it.fields, it.kind) == (&touch.fields, touch.kind))
                {
                    all.push(touch);
                }
            }
        }
        all
    }

    /// What one access does, itself or in the procedure that it passes its stream to.
    fn touches(&self, facts: &Facts, access: &Access) -> Vec<Touch> {
        let site = facts.site(access.range);
        let touch = |kind, inner: &[u32], origin: &Site| Touch {
            stream: access.stream.clone(),
            fields: [&access.fields, inner].concat(),
            kind,
            site: site.clone(),
            origin: origin.clone(),
        };
        match &access.kind {
            AccessKind::Read => vec![touch(TouchKind::Read, &[], &site)],
            AccessKind::Store(combine) => vec![touch(TouchKind::Store(*combine), &[], &site)],
            AccessKind::Pass { callee, param, .. } => {
                let theirs = self.by_instance.get(callee).into_iter().flat_map(|effect| &effect.touches);
                let theirs = theirs.filter(|it| parameter(&it.stream) == Some(*param));
                theirs.map(|it| touch(it.kind, &it.fields, &it.origin)).collect()
            }
        }
    }

    /// The warning for `read`, a touch of `access`, if it is a read and a store to its data may come before it.
    fn stale_read(&self, facts: &Facts, access: &Access, read: &Touch) -> Option<Fault> {
        if read.kind != TouchKind::Read {
            return None;
        }
        let earlier = access.after.iter().map(|&index| &facts.accesses[index]).filter(|it| it.overlaps(access));
        let store = earlier
            .flat_map(|it| self.touches(facts, it))
            .find(|it| it.kind != TouchKind::Read && it.overlaps(read))?;
        let name = &read.stream.name;
        let message = format!("this reads `{name}` as it was before the call, though the kernel may have stored to it");
        let mut fault = Fault::new(Code::StaleRead, read.site.clone(), message);
        let is_earlier = store.site.range.end() <= read.site.range.start();
        fault
            .label("gets the old value")
            .also(store.site, if is_earlier { "stored here" } else { "stored here, in an earlier round" });
        if read.origin != read.site {
            fault.also(read.origin.clone(), "by this read");
        }
        fault.help(match parameter(&read.stream) {
            Some(_) => {
                "to see its own stores, declare it `inplace`; if the old value is meant, read it before the store"
            }
            None => "keep the value in a variable, or pass the stream to a procedure that takes it `inplace`",
        });
        Some(fault)
    }
}

/// The stream parameter that `stream` is.
pub(super) fn parameter(stream: &Symbol) -> Option<StreamParamId> {
    if let Storage::StreamParam { id, .. } = stream.storage { Some(id) } else { None }
}

/// The fault of two stores of different kinds to the same data.
fn clash(earlier: &Touch, later: &Touch) -> Option<Fault> {
    let (TouchKind::Store(first), TouchKind::Store(second)) = (earlier.kind, later.kind) else { return None };
    if first == second || !earlier.overlaps(later) {
        return None;
    }
    let label = |combine| match combine {
        None => "this stores",
        Some(Combine::Add) => "this adds",
        Some(Combine::Min) => "this takes the minimum",
        Some(Combine::Max) => "this takes the maximum",
    };
    let message = format!("one call stores to `{}` in two ways", later.stream.name);
    let mut fault = Fault::new(Code::BadWriteback, later.site.clone(), message);
    (fault.label(label(second)).also(earlier.site.clone(), label(first)))
        .help("keep to one of `=`, `+=`, `min=` and `max=` on a stream or on a field of it, or use two calls");
    Some(fault)
}

impl Touch {
    fn overlaps(&self, other: &Self) -> bool {
        self.stream.site == other.stream.site && paths_overlap(&self.fields, &other.fields)
    }
}
