//! The code that a large GPU would be given for a program, as text.

use cgis_ir::KernelId;
use cgis_opt::Plan;
use cgis_opt::schedule::{Schedule, Target};
use cgis_wgsl::{Dialect, Shader};

use super::limits::check_plan;
use crate::{Result, control};

/// The code of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSource {
    pub kernel: KernelId,
    pub text: String,
}

/// A whole WGSL module for each kernel of CONTROL that runs on the device, in text order.
pub fn wgsl(plan: &Plan) -> Result<Vec<KernelSource>> {
    listings(plan, |kernel, schedule| Shader::new(plan, kernel, schedule, Dialect::default()).text)
}

/// The SSA form and the schedule of each of those kernels.
pub fn ssa(plan: &Plan) -> Result<Vec<KernelSource>> {
    listings(plan, |kernel, schedule| format!("{}{schedule}", plan.kernel(kernel).print(plan)))
}

fn listings(plan: &Plan, print: impl Fn(KernelId, &Schedule) -> String) -> Result<Vec<KernelSource>> {
    check_plan(plan)?;
    let mut kernels: Vec<KernelId> = control::device_launches(plan).collect();
    kernels.sort_unstable();
    kernels.dedup();
    let listing = |kernel| {
        let schedule = Schedule::propose(plan, plan.kernel(kernel), Target::LARGE_GPU);
        KernelSource { kernel, text: print(kernel, &schedule) }
    };
    Ok(kernels.into_iter().map(listing).collect())
}
