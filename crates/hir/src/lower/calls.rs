//! The faults of calls of steps that the text shows, for a check.

use cgis_ir::{ExpansionFault, ExpansionFaultKind, Program, Size, SizeRule, Span, check_calls};
use cgis_syntax::TextRange;
use rustc_hash::FxHashSet;

use super::link::Linker;
use crate::checker::{Steps, procedure_facts, step};
use crate::decl::{Instance, signature, sources};
use crate::facts::Fault;
use crate::whole::Equalities;
use crate::{Code, Db, Facts, File, Item, ItemKind, Site, item_at};

impl From<ExpansionFaultKind> for Code {
    fn from(kind: ExpansionFaultKind) -> Self {
        match kind {
            ExpansionFaultKind::SizeMismatch => Self::SizeMismatch,
            ExpansionFaultKind::Limit => Self::Limit,
            ExpansionFaultKind::BadWriteback => Self::BadWriteback,
            ExpansionFaultKind::Flow => Self::Flow,
            ExpansionFaultKind::TypeMismatch => Self::TypeMismatch,
            ExpansionFaultKind::BadMatrix => Self::BadMatrix,
        }
    }
}

/// Links the steps of CONTROL that call procedures of steps, and follows those calls with the `sizes` that are known.
/// It leaves out those that reach an error, or one of the `endless` items, whose calls cannot be written out.
pub(crate) fn faults_of_calls(
    db: &dyn Db,
    root: File,
    equalities: &Equalities,
    sizes: &[Option<u32>],
    endless: &FxHashSet<&Item>,
) -> Vec<Fault> {
    let calls_steps =
        |checked: &&Steps| checked.facts.calls.iter().any(|call| signature(db, root, call.callee.clone()).is_steps);
    let steps = sources(db, root).of(ItemKind::Step).map(|item| step(db, root, item.clone()));
    let mut sound = FxHashSet::default();
    let calling: Vec<&Steps> =
        steps.filter(calls_steps).filter(|it| is_sound(db, root, &it.facts, endless, &mut sound)).collect();
    if calling.is_empty() {
        return Vec::new();
    }
    let mut linker = Linker::new(db, root);
    linker.equalities = equalities.clone();
    if linker.calling_steps(&calling).is_none() {
        // A declaration is faulty, which has been reported.
        return Vec::new();
    }
    let faults = check_calls(&linker.program, &with_derived(&linker.program, sizes));
    faults.into_iter().filter_map(|fault| linker.fault(fault)).collect()
}

/// The known `sizes`, and those that are derived from them.
fn with_derived(program: &Program, sizes: &[Option<u32>]) -> Vec<Option<u32>> {
    let derived = |size: &Size| {
        let SizeRule::Derived(formula) = &size.rule else { return None };
        let value = formula.of_sizes(&program.functions, |size| sizes[size.index()]).ok()??;
        u32::try_from(value as i32).ok().filter(|&value| value > 0)
    };
    program.sizes.values().iter().zip(sizes).map(|(size, known)| known.or_else(|| derived(size))).collect()
}

/// Whether an item and all that it reaches can be linked. `sound` are the procedures of which that is known.
fn is_sound<'db>(
    db: &'db dyn Db,
    root: File,
    facts: &'db Facts,
    endless: &FxHashSet<&Item>,
    sound: &mut FxHashSet<&'db Instance>,
) -> bool {
    let mut pending = vec![facts];
    let mut seen = FxHashSet::default();
    while let Some(facts) = pending.pop() {
        if facts.has_errors() || endless.contains(&facts.item) {
            return false;
        }
        let callees = facts.calls.iter().map(|call| &call.callee);
        let unseen = callees.filter(|callee| !sound.contains(callee) && seen.insert(*callee));
        pending.extend(unseen.map(|callee| procedure_facts(db, root, callee.clone())));
    }
    sound.extend(seen);
    true
}

impl Linker<'_> {
    fn calling_steps(&mut self, calling: &[&Steps]) -> Option<()> {
        self.globals()?;
        for checked in calling {
            let mut steps = self.steps(checked, &checked.control.actions)?;
            self.program.control.append(&mut steps);
        }
        self.step_procedures()
    }

    fn fault(&self, fault: ExpansionFault) -> Option<Fault> {
        let mut placed = Fault::new(fault.kind.into(), self.site(fault.call)?, fault.message);
        if fault.place != fault.call {
            placed.also(self.site(fault.place)?, "at this step");
        }
        Some(placed)
    }

    /// The inverse of [`Self::span`].
    fn site(&self, span: Span) -> Option<Site> {
        let file = self.db.file_at(&self.program.sources.files[span.file].path);
        let item = item_at(self.db, file, span.start.into())?;
        let range = TextRange::new(span.start.into(), span.end.into());
        Some(item.site(range.checked_sub(item.range(self.db).start())?))
    }
}
