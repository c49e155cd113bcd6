//! What depends on the options of a check, `--strict` and the profile, in a program and in the part of the library that
//! it reaches.

use rustc_hash::FxHashSet;

use crate::checker::procedure_facts;
use crate::decl::{Instance, sources};
use crate::extensions::Extension;
use crate::facts::{CallSite, Construct, ConstructKind, Fault};
use crate::library::is_private;
use crate::{
    Capability, Code, Db, Facts, File, Hint, HintKind, ItemKind, Options, Profile, Site, instance_facts, is_library,
};

/// Reports what `options` do not allow in one item.
pub(super) fn report(facts: &Facts, Options { profile, strict }: Options, faults: &mut Vec<Fault>) {
    let extensions = if strict { &facts.extensions[..] } else { &[] };
    for (index, &(range, what)) in extensions.iter().enumerate() {
        let faulty =
            facts.faults.iter().any(|fault| fault.is_error() && range.contains_range(fault.primary.place.range));
        if !faulty && !facts.extensions[..index].iter().any(|(earlier, _)| *earlier == range) {
            faults.push(too_new(facts.site(range), what));
        }
    }
    for &(range, capability) in facts.capabilities.iter().filter(|(_, capability)| !capability.is_in(profile)) {
        if facts.is_in_kernel(range) || !capability.is_of_kernels() {
            faults.push(unsupported(facts.site(range), profile, capability));
        }
    }
    if Capability::Loops.is_in(profile) {
        let loops = facts.constructs.iter().filter(|construct| construct.kind == ConstructKind::Loop);
        faults.extend(loops.filter_map(|construct| check_count(facts, construct, profile)));
    }
}

/// Reports what `--strict` refuses in a template only once its types are known: `a.xy` may be a field or a swizzle.
pub(super) fn report_instances(db: &dyn Db, root: File, faults: &mut Vec<Fault>) {
    let refused = faults.iter().filter(|fault| fault.code == Code::Extension);
    let mut seen: FxHashSet<Site> = refused.map(|fault| fault.primary.place.clone()).collect();
    for facts in instance_facts(db, root).into_iter().filter(|it| !it.has_errors() && !is_library(db, it.item.file)) {
        let new = facts.extensions.iter().filter(|(range, _)| seen.insert(facts.site(*range)));
        faults.extend(new.map(|&(range, what)| too_new(facts.site(range), what)));
    }
}

/// The fault of a construct that `--strict` refuses.
fn too_new(site: Site, what: Extension) -> Fault {
    let mut fault = Fault::new(Code::Extension, site, format!("{} is not in the language of 2007", what.subject()));
    fault.help(format!("for a strict check, write {}", what.substitute()));
    fault
}

/// The fault of code that needs a `capability` which `profile` lacks.
fn unsupported(site: Site, profile: Profile, capability: Capability) -> Fault {
    let first = Profile::CHECKABLE[2..].iter().find(|other| capability.is_in(**other)).unwrap_or(&Profile::Wgpu);
    let mut fault = Fault::new(Code::ProfileUnsupported, site, format!("the {profile} has no {}", capability.name()));
    fault.help(format!("the first profile that has them is `{first}`"));
    fault
}

fn check_count(facts: &Facts, construct: &Construct, profile: Profile) -> Option<Fault> {
    let hint = Hint::in_force(&construct.hints, HintKind::MaxCount, profile)?;
    let count = hint.value?;
    let site = facts.site(hint.range);
    if count > profile.max_count() && facts.is_in_kernel(construct.head) {
        let message = format!("the {profile} can count at most {} iterations", profile.max_count());
        let mut fault = Fault::new(Code::ProfileUnsupported, site, message);
        fault.help("nest two loops");
        return Some(fault);
    }
    let iterations = construct.bound.filter(|bound| bound.exact && bound.iterations > count)?.iterations;
    let text = format!("{}max_count={iterations}", hint.profile.map(|prefix| format!("{prefix}:")).unwrap_or_default());
    let mut fault = Fault::new(
        Code::HintViolated,
        site.clone(),
        format!("this loop runs {iterations} iterations, not at most {count}"),
    );
    fault
        .also(facts.site(construct.head), "its start, bound and step are constants")
        .help(format!("write `{text}`"))
        .fix(format!("Change to `{text}`"), site, text)
        .sure();
    Some(fault)
}

/// The procedures of other modules than `root` that these calls reach, directly or not, each once.
pub(super) fn library_procedures<'db>(
    db: &'db dyn Db,
    root: File,
    calls: impl IntoIterator<Item = &'db CallSite>,
) -> Vec<&'db Facts> {
    let mut calls = Vec::from_iter(calls);
    let mut seen = FxHashSet::default();
    let mut found = Vec::new();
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
pub(super) fn report_library(db: &dyn Db, root: File, own: &[&Facts], options: Options, faults: &mut Vec<Fault>) {
    if options.strict {
        for site in &sources(db, root).module_imports {
            faults
                .push_mut(Fault::new(Code::Extension, site.clone(), "the library is not in the language of 2007"))
                .help("for a strict check, write the procedures that you need yourself");
        }
    }
    for facts in own.iter().filter(|facts| facts.item.kind != ItemKind::RunLine) {
        for call in facts.calls.iter().filter(|call| call.callee.name == call.callee.item.name || call.instantiates) {
            // The loops and bit operations of private modules only refine results, which a GPU of 2007 can do without.
            let public =
                library_procedures(db, root, [call]).into_iter().filter(|facts| !is_private(db, facts.item.file));
            let capabilities = public.flat_map(|facts| &facts.capabilities);
            if let Some(capability) =
                capabilities.map(|(_, it)| *it).find(|capability| !capability.is_in(options.profile))
            {
                let fault = faults.push_mut(unsupported(facts.site(call.range), options.profile, capability));
                fault.message += &format!(", which `{}` needs", call.callee.item.name);
            }
        }
    }
}
