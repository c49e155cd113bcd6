//! The code that a large GPU would be given for a program, as text.

use cgis_ir::KernelId;
use cgis_opt::schedule::sort::SortSchedule;
use cgis_opt::schedule::{Schedule, Target};
use cgis_opt::{Plan, Work};
use cgis_wgsl::{Dialect, Shader, SortShader};

use super::limits::check_plan;
use super::sort;
use crate::{Result, control};

/// The code of one kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelSource {
    pub kernel: KernelId,
    pub text: String,
}

/// A whole WGSL module for each kernel of CONTROL that runs on the device, in text order. A sort may have several.
pub fn wgsl(plan: &Plan) -> Result<Vec<KernelSource>> {
    listings(plan, |kernel, proposal| match proposal {
        Proposal::Kernel(schedule) => vec![Shader::new(plan, kernel, &schedule, Dialect::default()).text],
        Proposal::Sort(schedule) => {
            schedule.stages.iter().map(|stage| SortShader::new(plan, &schedule, stage).text).collect()
        }
    })
}

/// The SSA form and the schedule of each of those kernels.
pub fn ssa(plan: &Plan) -> Result<Vec<KernelSource>> {
    listings(plan, |kernel, proposal| match proposal {
        Proposal::Kernel(schedule) => vec![format!("{}{schedule}", plan.kernel(kernel).print(plan))],
        Proposal::Sort(schedule) => vec![format!("{}{schedule}", plan.kernel(kernel).print(plan))],
    })
}

enum Proposal {
    Kernel(Schedule),
    Sort(SortSchedule),
}

fn listings(plan: &Plan, print: impl Fn(KernelId, Proposal) -> Vec<String>) -> Result<Vec<KernelSource>> {
    check_plan(plan)?;
    let mut kernels: Vec<KernelId> = control::device_launches(plan).collect();
    kernels.sort_unstable();
    kernels.dedup();
    let mut sources = Vec::new();
    for kernel in kernels {
        let proposal = if let Work::Sort(work) = &plan.kernel(kernel).work {
            let schedule = SortSchedule::propose(plan, work, Target::LARGE_GPU.capacity);
            sort::check_lengths(plan, kernel, &schedule)?;
            Proposal::Sort(schedule)
        } else {
            Proposal::Kernel(Schedule::propose(plan, plan.kernel(kernel), Target::LARGE_GPU))
        };
        sources.extend(print(kernel, proposal).into_iter().map(|text| KernelSource { kernel, text }));
    }
    Ok(sources)
}
