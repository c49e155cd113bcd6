//! The code that a large GPU would be given for a program, as text.

use std::collections::BTreeMap;

use cgis_ir::KernelId;
use cgis_opt::schedule::sort::SortSchedule;
use cgis_opt::schedule::{Schedule, Target};
use cgis_opt::{Merge, Merges, Plan, Work};
use cgis_wgsl::gate::Halt;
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
/// Neighbours that run as one have one, and a call that repeats has a second for several sweeps.
pub fn wgsl(plan: &Plan) -> Result<Vec<KernelSource>> {
    listings(plan, |kernel, proposal| match proposal {
        Proposal::Kernels(_, schedule) => vec![Shader::new(plan, kernel, &schedule, Dialect::default()).text],
        Proposal::Sort(schedule) => {
            schedule.stages.iter().map(|stage| SortShader::new(plan, &schedule, stage, Halt::Unbound).text).collect()
        }
    })
}

/// The SSA form and the schedule of each of those kernels.
pub fn ssa(plan: &Plan) -> Result<Vec<KernelSource>> {
    listings(plan, |kernel, proposal| match proposal {
        Proposal::Kernels(kernels, schedule) => {
            let code: String = kernels.iter().map(|&kernel| plan.kernel(kernel).print(plan)).collect();
            vec![format!("{code}{schedule}")]
        }
        Proposal::Sort(schedule) => vec![format!("{}{schedule}", plan.kernel(kernel).print(plan))],
    })
}

enum Proposal {
    /// Those that run as one, each only once.
    Kernels(Vec<KernelId>, Box<Schedule>),
    Sort(SortSchedule),
}

fn listings(plan: &Plan, print: impl Fn(KernelId, Proposal) -> Vec<String>) -> Result<Vec<KernelSource>> {
    check_plan(plan)?;
    let mut kernels: Vec<KernelId> = control::device_launches(plan).collect();
    kernels.sort_unstable();
    kernels.dedup();
    let mut merges: BTreeMap<KernelId, Vec<Merge>> = BTreeMap::new();
    for merge in Merges::of(plan, Target::LARGE_GPU).list {
        let first = merge.kernels().next().expect("a merge launches a kernel");
        merges.entry(first).or_default().push(merge);
    }
    let with_neighbours = plan.program.kernels_with_neighbours();
    let mut sources = Vec::new();
    for kernel in kernels {
        let mut proposals = Vec::new();
        let mut starting = merges.get(&kernel).into_iter().flatten();
        let sweeps = starting.clone().find(|merge| merge.sweeps > 1);
        for merge in [starting.find(|merge| merge.sweeps == 1), sweeps].into_iter().flatten() {
            let sweep = merge.kernels().take(merge.kernels().count() / merge.sweeps as usize).collect();
            proposals.extend(merge.schedule(plan, Target::LARGE_GPU).map(|it| Proposal::Kernels(sweep, Box::new(it))));
        }
        if !with_neighbours.contains(&kernel) {
            proposals.insert(0, propose(plan, kernel)?);
        }
        let texts = proposals.into_iter().flat_map(|proposal| print(kernel, proposal));
        sources.extend(texts.map(|text| KernelSource { kernel, text }));
    }
    Ok(sources)
}

fn propose(plan: &Plan, kernel: KernelId) -> Result<Proposal> {
    if let Work::Sort(work) = &plan.kernel(kernel).work {
        let schedule = SortSchedule::propose(plan, work, Target::LARGE_GPU.capacity);
        sort::check_lengths(plan, kernel, &schedule)?;
        return Ok(Proposal::Sort(schedule));
    }
    let schedule = Schedule::propose(plan, plan.kernel(kernel), Target::LARGE_GPU);
    Ok(Proposal::Kernels(vec![kernel], Box::new(schedule)))
}
