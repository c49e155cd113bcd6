//! The data that steps change, kept by name so that an edited program can take it over.

use cgis_driver::{Driver, target};
use cgis_exec::Result;
use cgis_hir::Run;
use cgis_ir::{Access, Flow, Format, Program, Target, Type};
use serde::{Deserialize, Serialize};

use crate::run_data::Stored;
use crate::signals::Signals;

/// All scalars and streams that are not simply what the run's lines make them. Clones share the elements.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct State(Vec<(Identity, Stored)>);

/// What must stay the same in an edit, for data to be kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Identity {
    name: String,
    ty: Type,
    format: Option<Format>,
    shape: Vec<u32>,
}

/// All that it takes to do one step of a play again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepReplay {
    /// As it was before the step.
    pub(crate) state: State,
    pub(crate) signals: Signals,
}

impl StepReplay {
    /// The number of its step, from 1.
    pub fn step(&self) -> u64 {
        self.signals.step + 1
    }
}

impl Identity {
    fn of(driver: &Driver, data: &Target) -> Self {
        let program = driver.program();
        Self {
            name: target::name(program, data),
            ty: target::ty(program, data).clone(),
            format: target::format(program, data),
            shape: driver.shape(data),
        }
    }
}

impl State {
    /// Reads it between two steps of `run`.
    pub(crate) fn read(driver: &mut Driver, run: &Run) -> Result<Self> {
        let mut changing = declared(driver.program());
        changing.retain(|data| !is_read_only(driver.program(), run, data));
        driver.observe(|driver| {
            let entry = |data: &Target| Ok((Identity::of(driver, data), Stored(driver.read(data)?.into())));
            changing.iter().map(entry).collect::<Result<_>>().map(Self)
        })
    }

    /// Writes all that the driver's program declares alike.
    pub(crate) fn write(&self, driver: &mut Driver) -> Result<()> {
        for data in declared(driver.program()) {
            if let Some(stored) = self.find(driver, &data) {
                driver.write(&data, &stored.0)?;
            }
        }
        Ok(())
    }

    /// Leaves out the data of that name.
    pub(crate) fn forget(&mut self, name: &str) {
        self.0.retain(|(identity, _)| identity.name != name);
    }

    fn find(&self, driver: &Driver, data: &Target) -> Option<&Stored> {
        let wanted = Identity::of(driver, data);
        self.0.iter().find(|(identity, _)| *identity == wanted).map(|(_, stored)| stored)
    }
}

fn declared(program: &Program) -> Vec<Target> {
    target::globals(program, |access| access != Access::Hidden)
}

/// Whether neither CONTROL nor a `swap` or an `each` line can change `data`.
pub(crate) fn is_read_only(program: &Program, run: &Run, data: &Target) -> bool {
    let mut swapped = run.swaps.iter().flat_map(|(a, b)| [a, b]).map(Target::from);
    target::access(program, data) == Access::Extern(Flow::In)
        && !swapped.any(|stream| stream.overlaps(data))
        && !run.updates.iter().any(|update| update.target.overlaps(data))
}
