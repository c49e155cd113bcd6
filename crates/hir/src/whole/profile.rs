//! What depends on the options of a check: `--strict`, and the profile.

use rustc_hash::FxHashSet;

use crate::extensions::Extension;
use crate::facts::{Construct, ConstructKind, Fault};
use crate::{Ability, Code, Db, Facts, File, Hint, HintKind, Options, Profile, Site, instance_facts, is_library};

/// Reports what `options` do not allow in one item.
pub(super) fn report(facts: &Facts, Options { profile, strict }: Options, faults: &mut Vec<Fault>) {
    for (index, &(range, what)) in facts.extensions.iter().enumerate().filter(|_| strict) {
        let faulty =
            facts.faults.iter().any(|fault| fault.is_error() && range.contains_range(fault.primary.place.range));
        if !faulty && !facts.extensions[..index].iter().any(|(earlier, _)| *earlier == range) {
            faults.push(too_new(facts.site(range), what));
        }
    }
    for &(range, ability) in facts.demands.iter().filter(|(_, ability)| !ability.is_in(profile)) {
        if facts.is_in_kernel(range) || !ability.is_of_kernels() {
            faults.push(unsupported(facts.site(range), profile, ability));
        }
    }
    if Ability::Loops.is_in(profile) {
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

/// The fault of code that needs an `ability` which `profile` lacks.
pub(super) fn unsupported(site: Site, profile: Profile, ability: Ability) -> Fault {
    let first = Profile::CHECKABLE[2..].iter().find(|other| ability.is_in(**other)).unwrap_or(&Profile::Wgpu);
    let mut fault = Fault::new(Code::ProfileUnsupported, site, format!("the {profile} has no {}", ability.name()));
    fault.help(format!("the first profile that has them is `{first}`"));
    fault
}

fn check_count(facts: &Facts, construct: &Construct, profile: Profile) -> Option<Fault> {
    let hint = Hint::in_force(&construct.hints, HintKind::MaxCount, profile)?;
    let (count, site) = (hint.value?, facts.site(hint.range));
    if count > profile.max_count() && facts.is_in_kernel(construct.head) {
        let message = format!("the {profile} can count at most {} rounds", profile.max_count());
        let mut fault = Fault::new(Code::ProfileUnsupported, site, message);
        fault.help("nest two loops");
        return Some(fault);
    }
    let rounds = construct.bound.filter(|bound| bound.exact && bound.rounds > count)?.rounds;
    let text = format!("{}max_count={rounds}", hint.profile.map(|prefix| format!("{prefix}:")).unwrap_or_default());
    let mut fault =
        Fault::new(Code::HintViolated, site.clone(), format!("this loop runs {rounds} rounds, not at most {count}"));
    (fault.also(facts.site(construct.head), "its start, bound and step are constants"))
        .help(format!("write `{text}`"))
        .fix(format!("Change to `{text}`"), site, text)
        .sure();
    Some(fault)
}
