//! The part of the library that a program reaches, and what the options of a check say to it.

use rustc_hash::FxHashSet;

use crate::checker::procedure_facts;
use crate::decl::{Instance, sources};
use crate::facts::{CallSite, Fault};
use crate::library::{is_library, is_private};
use crate::whole::profile;
use crate::{Code, Db, Facts, File, ItemKind, Options};

/// The procedures of other modules than `root` that these calls reach, directly or not, each once.
pub(super) fn reached<'db>(
    db: &'db dyn Db,
    root: File,
    calls: impl IntoIterator<Item = &'db CallSite>,
) -> Vec<&'db Facts> {
    let (mut calls, mut seen, mut found) = (Vec::from_iter(calls), FxHashSet::default(), Vec::new());
    while let Some(CallSite { callee: Instance { item, .. }, .. }) = calls.pop() {
        if item.file != root && is_library(db, item.file) && seen.insert(item) {
            let facts = procedure_facts(db, root, Instance::of(item.clone()));
            calls.extend(&facts.calls);
            found.push(facts);
        }
    }
    found
}

/// Reports imports that `--strict` refuses, and calls to what the profile cannot do, both in the program's own text.
pub(super) fn report(db: &dyn Db, root: File, own: &[&Facts], options: Options, faults: &mut Vec<Fault>) {
    for site in sources(db, root).module_imports.iter().filter(|_| options.strict) {
        (faults.push_mut(Fault::new(Code::Extension, site.clone(), "the library is not in the language of 2007")))
            .help("for a strict check, write the procedures that you need yourself");
    }
    for facts in own.iter().filter(|facts| facts.item.kind != ItemKind::RunLine) {
        for call in facts.calls.iter().filter(|call| call.callee.name == call.callee.item.name || call.instantiates) {
            // The loops and bit operations of private modules only refine results, which a GPU of 2007 can do without.
            let public = reached(db, root, [call]).into_iter().filter(|facts| !is_private(db, facts.item.file));
            let demands = public.flat_map(|facts| &facts.demands);
            if let Some(ability) = demands.map(|(_, it)| *it).find(|ability| !ability.is_in(options.profile)) {
                let fault = faults.push_mut(profile::unsupported(facts.site(call.range), options.profile, ability));
                fault.message += &format!(", which `{}` needs", call.callee.item.name);
            }
        }
    }
}
