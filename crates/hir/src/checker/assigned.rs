//! Definite assignment: which variables may still lack a value, and which stores may have happened.
//!
//! This is a forward data-flow analysis that runs along with the check, since the code is structured. A value is a row
//! of *slots*, one for each of its numbers, and the [`State`] has a bit for each slot that may be unassigned. An
//! assignment clears bits. Where paths meet, as after an `if`, their states are united. A jump moves the state aside
//! until its target is reached, and leaves the empty state of unreachable code. One walk over a loop's body is enough,
//! because later iterations can only have assigned more. That does not hold for stores, so `repeat_accesses` adds those
//! of earlier iterations afterwards.

use std::ops::Range;

use cgis_ir::{Base, Type, VariableId};
use rustc_hash::FxHashMap;

use crate::checker::path::{Path, Segment};
use crate::symbol::Storage;
use crate::words::a_type;
use crate::{Code, Facts, Symbol};

/// What may hold at one point of the code. Nothing does where it is unreachable.
#[derive(Clone, Default)]
pub(super) struct State {
    /// For each variable that may be unassigned, a bit for each such slot.
    missing: Vec<(VariableId, u128)>,
    /// The numbers of the accesses that may have stored to a stream.
    pub stores: Vec<usize>,
}

impl State {
    /// Adds what may hold on another way to the same point.
    pub(super) fn join(&mut self, other: Self) {
        for (variable, slots) in other.missing {
            match self.missing.iter_mut().find(|(known, _)| *known == variable) {
                Some((_, known)) => *known |= slots,
                None => self.missing.push((variable, slots)),
            }
        }
        self.stores.extend(other.stores);
        self.stores.sort_unstable();
        self.stores.dedup();
    }
}

/// The state at the current statement, and at the jumps that have not landed yet.
#[derive(Default)]
pub(super) struct Assigned {
    pub now: State,
    pub at_break: State,
    pub at_continue: State,
    pub at_return: State,
    /// The slots that some write at a varying index can reach. Which of them it does is not followed, so from there
    /// on in the text they all count as assigned.
    indexed: FxHashMap<VariableId, u128>,
    reported: Vec<VariableId>,
}

impl Assigned {
    /// Notes a variable of so many slots that has no value yet.
    pub(super) fn start(&mut self, variable: VariableId, slots: u32) {
        self.now.missing.push((variable, bits(0..slots as usize)));
    }

    /// The slots of `variable` that may have no value in `state`.
    fn missing(&self, state: &State, variable: VariableId) -> u128 {
        let slots = state.missing.iter().find(|(known, _)| *known == variable).map_or(0, |(_, slots)| *slots);
        slots & !self.indexed.get(&variable).copied().unwrap_or(0)
    }

    /// Notes that `path`, or those components of it, have a value now.
    pub(super) fn write(&mut self, path: &Path, components: Option<&[u8]>) {
        let Storage::Variable(variable) = path.symbol.storage else { return };
        let written = slots(path, components);
        if path.varies() || path.opaque {
            *self.indexed.entry(variable).or_default() |= written;
        }
        self.now.missing.retain_mut(|(known, missing)| {
            *missing &= if *known == variable { !written } else { u128::MAX };
            *missing != 0
        });
    }

    /// Warns if `path`, or one of those components of it, may have no value yet.
    pub(super) fn check_read(&mut self, facts: &mut Facts, path: &Path, components: Option<&[u8]>) {
        let Storage::Variable(variable) = path.symbol.storage else { return };
        let read = slots(path, components);
        let missing = self.missing(&self.now, variable) & read;
        // A varying index may well stay among the elements that have a value.
        let may_lack = if path.varies() { missing == read } else { missing != 0 };
        if may_lack && !self.reported.contains(&variable) {
            self.reported.push(variable);
            let Symbol { site, flow, .. } = &*path.symbol;
            let message = format!("`{}` may be read before it has a value", path.name());
            let fault = facts.report(Code::Unassigned, path.range, message);
            match flow {
                Some((_, keyword)) => fault
                    .also(keyword.clone(), "an `out` parameter starts as zero")
                    .help("assign it first, or declare it `inout` if it is to start as the caller's value")
                    .fix(format!("Declare `{}` as `inout`", path.symbol.name), keyword.clone(), "inout"),
                None => fault.also(site.clone(), "starts as zero").help(
                    match path.symbol.ty.as_ref().and_then(Type::items) {
                        Some(items) if items.ty.base().is_some_and(Base::is_number) => {
                            "give it a first value; `= 0` fills all of it"
                        }
                        _ => "give it a first value",
                    },
                ),
            };
        }
    }

    /// Warns if the `out` parameter `symbol` may have no value when the procedure ends.
    pub(super) fn check_result(&self, facts: &mut Facts, symbol: &Symbol) {
        let (Storage::Variable(variable), Some((_, keyword))) = (&symbol.storage, &symbol.flow) else { return };
        let Assigned { now, at_return, reported, .. } = self;
        if [now, at_return].iter().any(|state| self.missing(state, *variable) != 0) && !reported.contains(variable) {
            let name = &symbol.name;
            let whole =
                symbol.ty.as_ref().filter(|ty| ty.components() > 1).map(|ty| format!(" all of it, {},", a_type(ty)));
            facts
                .report(Code::Unassigned, symbol.site.range, format!("`{name}` may be left without a value"))
                .label("is then stored as zero")
                .help(format!(
                    "assign{} on every path, or declare it `inout` to keep the old value",
                    whole.unwrap_or_else(|| " it".into())
                ))
                .fix(format!("Declare `{name}` as `inout`"), keyword.clone(), "inout");
        }
    }
}

/// A bit for each slot. All slots past the last bit share it.
fn bits(slots: Range<usize>) -> u128 {
    let last = u128::BITS as usize - 1;
    u128::MAX << slots.start.min(last) & u128::MAX >> (last - (slots.end - 1).min(last))
}

/// The slots that `path`, or those components of it, can take up in the value of its name.
pub(super) fn slots(path: &Path, components: Option<&[u8]>) -> u128 {
    let whole = match &path.symbol.ty {
        Some(whole) if !path.opaque => whole,
        Some(_) | None => return u128::MAX,
    };
    let mut start = whole.components_at(&path.fields).start;
    let mut ty = whole.at(&path.fields).clone();
    for number in path.inner.iter().map_while(Segment::number) {
        let (offset, inner) = ty.step(number);
        (start, ty) = (start + offset, inner);
    }
    let slot = |&component: &u8| start + usize::from(component);
    match components {
        Some(components) if !path.varies() => {
            components.iter().map(slot).fold(0, |sum, slot| sum | bits(slot..slot + 1))
        }
        Some(_) | None => bits(start..start + ty.components() as usize),
    }
}
