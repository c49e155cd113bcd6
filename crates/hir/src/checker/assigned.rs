//! Follows which variables may still be unassigned.

use cgis_ir::VariableId;

use crate::checker::Checker;
use crate::checker::names::Path;
use crate::symbol::Storage;
use crate::words::a_type;
use crate::{Code, Symbol};

/// For each variable that may be unassigned, a bit for each such word. Unreachable code has none.
#[derive(Clone, Default)]
pub(super) struct Missing(Vec<(VariableId, u128)>);

impl Missing {
    /// Adds what is missing on another way to the same point.
    pub(super) fn join(&mut self, other: Self) {
        for (variable, words) in other.0 {
            match self.0.iter_mut().find(|(known, _)| *known == variable) {
                Some((_, known)) => *known |= words,
                None => self.0.push((variable, words)),
            }
        }
    }

    fn has(&self, variable: VariableId, words: u128) -> bool {
        self.0.iter().any(|&(known, missing)| known == variable && missing & words != 0)
    }
}

/// The state at the current statement, and at the jumps that have not landed yet.
#[derive(Default)]
pub(super) struct Assigned {
    pub now: Missing,
    pub at_break: Missing,
    pub at_continue: Missing,
    pub at_return: Missing,
    reported: Vec<VariableId>,
}

impl Assigned {
    /// Notes a variable of so many words that has no value yet.
    pub(super) fn start(&mut self, variable: VariableId, words: u32) {
        self.now.0.push((variable, bits(0..words as usize)));
    }
}

/// A bit for each word. All words past the last bit share it.
fn bits(words: std::ops::Range<usize>) -> u128 {
    words.fold(0, |bits, word| bits | 1 << word.min(127))
}

/// The variable that `path` lies in, and the words that it, or those components of it, takes up.
fn words(path: &Path, components: Option<&[u8]>) -> Option<(VariableId, u128)> {
    let Storage::Variable(variable) = path.symbol.storage else { return None };
    let Some(ty) = path.symbol.ty.as_ref().filter(|_| !path.opaque) else { return Some((variable, u128::MAX)) };
    let all = ty.words_at(&path.fields);
    let word = |&component: &u8| all.start + usize::from(component);
    let some = |components: &[u8]| components.iter().map(word).fold(0, |sum, word| sum | bits(word..word + 1));
    Some((variable, components.map_or_else(|| bits(all.clone()), some)))
}

impl Checker<'_> {
    pub(super) fn note_write(&mut self, path: &Path, components: Option<&[u8]>) {
        let Some((variable, written)) = words(path, components) else { return };
        self.assigned.now.0.retain_mut(|(known, missing)| {
            *missing &= if *known == variable { !written } else { u128::MAX };
            *missing != 0
        });
    }

    pub(super) fn note_read(&mut self, path: &Path, components: Option<&[u8]>) {
        let Some((variable, read)) = words(path, components) else { return };
        if self.assigned.now.has(variable, read) && !self.assigned.reported.contains(&variable) {
            self.assigned.reported.push(variable);
            let Symbol { site, flow, .. } = &*path.symbol;
            let message = format!("`{}` may be read before it has a value", path.name());
            let fault = self.report(Code::Unassigned, path.range, message);
            match flow {
                Some((_, keyword)) => fault
                    .also(keyword.clone(), "an `out` parameter starts as zero")
                    .help("assign it first, or declare it `inout` to get the caller's value")
                    .fix(format!("Declare `{}` as `inout`", path.symbol.name), keyword.clone(), "inout"),
                None => fault.also(site.clone(), "starts as zero").help("give it a first value"),
            };
        }
    }

    /// Warns if the `out` parameter `symbol` may have no value when the procedure ends.
    pub(super) fn check_result(&mut self, symbol: &Symbol) {
        let (Storage::Variable(variable), Some((_, keyword))) = (&symbol.storage, &symbol.flow) else { return };
        let Assigned { now, at_return, reported, .. } = &self.assigned;
        if [now, at_return].iter().any(|state| state.has(*variable, u128::MAX)) && !reported.contains(variable) {
            let name = &symbol.name;
            let whole = symbol.ty.as_ref().filter(|ty| ty.words() > 1).map(|ty| format!(" all of it, {},", a_type(ty)));
            self.report(Code::Unassigned, symbol.site.range, format!("`{name}` may be left without a value"))
                .label("is then stored as zero")
                .help(format!(
                    "assign{} on every path, or declare it `inout` to keep the old value",
                    whole.unwrap_or_else(|| " it".into())
                ))
                .fix(format!("Declare `{name}` as `inout`"), keyword.clone(), "inout");
        }
    }
}
