//! Declarations that nothing uses.

use rustc_hash::FxHashSet;

use crate::facts::Fault;
use crate::{Facts, File, Item, ItemKind, Site, SymbolKind};

/// Warns of the unused declarations in the program's own file.
pub(super) fn report(root: File, all: &[&Facts], faults: &mut Vec<Fault>) {
    if all.iter().any(|facts| facts.broken) {
        // The use may be in text that could not be read.
        return;
    }
    let outer = all.iter().flat_map(|facts| facts.references.iter().map(move |reference| (facts, reference)));
    let outer = outer.filter(|(_, it)| it.symbol.is_global() || it.symbol.is_of_control());
    let mut used = FxHashSet::default();
    let mut declared = Vec::new();
    for (facts, reference) in outer {
        let symbol = &*reference.symbol;
        match reference.usage {
            // Setting data on a `//@` line does not make the program use it.
            Some(usage) if facts.item.kind == ItemKind::RunLine && usage.writes() => {}
            Some(_) => _ = used.insert(&symbol.site),
            None if facts.item.file == root && symbol.kind != SymbolKind::Size => declared.push(symbol),
            None => {}
        }
    }
    // What an error is about has been noticed already.
    let errors = faults.iter().filter(|fault| fault.is_error());
    let labels = errors.flat_map(|fault| fault.secondary.iter().chain([&fault.primary]));
    let mut noticed: FxHashSet<Site> = labels.map(|label| label.place.clone()).collect();
    let instances = noticed.iter().filter(|site| site.item.kind == ItemKind::Instance).map(|site| site.item.clone());
    let instances: FxHashSet<Item> = instances.collect();
    noticed.extend(used.into_iter().cloned());
    for symbol in declared.into_iter().filter(|it| !noticed.contains(&it.site) && !instances.contains(&it.site.item)) {
        let mut facts = Facts::new(symbol.site.item.clone());
        facts.unused(symbol, "never used");
        faults.append(&mut facts.faults);
    }
}
