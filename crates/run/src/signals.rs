//! The step, the clock and the pointer, from which `//@ each` lines set inputs.

use cgis_driver::{Driver, target};
use cgis_exec::Result;
use cgis_hir::{Run, Signal, Update};
use cgis_ir::{Bits, Target};
use serde::{Deserialize, Serialize};

/// How many steps make a second, where there is no clock.
pub(crate) const STEPS_PER_SECOND: f64 = 60.0;

/// The signals of one step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signals {
    /// The number of steps before it.
    pub(crate) step: u64,
    pub(crate) time: f32,
    pub(crate) pointer: [f32; 2],
    pub(crate) pressed: bool,
}

impl Signals {
    /// Those of a run that nobody steers.
    pub(crate) fn unsteered(step: u64) -> Self {
        Self { step, time: (step as f64 / STEPS_PER_SECOND) as f32, pointer: Signal::MIDDLE, pressed: false }
    }

    /// Carries out the run's `each` lines.
    pub(crate) fn update_inputs(&self, run: &Run, driver: &mut Driver) -> Result<()> {
        for &(signal, scalar) in &run.signals {
            write(driver, &Target::Scalar(scalar.into()), &self.components(signal))?;
        }
        for Update { target, formula, span } in &run.updates {
            let value = driver.evaluate(formula, *span)?;
            write(driver, target, &value)?;
        }
        Ok(())
    }

    fn components(&self, signal: Signal) -> Vec<Bits> {
        match signal {
            // It wraps, as any `int` does.
            Signal::Step => vec![(self.step as u32).into()],
            Signal::Time => vec![self.time.to_bits().into()],
            Signal::Pointer => self.pointer.iter().map(|part| part.to_bits().into()).collect(),
            Signal::Pressed => vec![self.pressed.into()],
        }
    }
}

fn write(driver: &mut Driver, scalar: &Target, components: &[Bits]) -> Result<()> {
    let bytes = target::codec(driver.program(), scalar).encode(components);
    driver.write(scalar, &bytes)
}
