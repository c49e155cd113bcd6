//! What stands out about a kernel, in plain words.

use cgis_driver::wording::listed;
use cgis_hir::Runnable;
use cgis_ir::{Buffer, BufferId, KernelId, Layout, Program, Slot, View};
use cgis_opt::analysis::Traffic;
use cgis_opt::{Fusion, Plan};
use serde::{Deserialize, Serialize};

use crate::report::KernelReport;

/// From so many launches on, their cost is worth saving.
const MANY_LAUNCHES: u64 = 100;

/// The part of the bytes moved that must be unused to be worth a remark.
const LEAST_UNUSED: f64 = 0.1;

/// Something that a reader of a kernel's time should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub code: RemarkKind,
    /// The cause, and the next step.
    pub message: String,
}

/// What a remark is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RemarkKind {
    Small,
    Launches,
    Packing,
    Copy,
    Fuse,
}

impl RemarkKind {
    /// Its `code` in reports.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Small => "small",
            Self::Launches => "launches",
            Self::Packing => "packing",
            Self::Copy => "copy",
            Self::Fuse => "fuse",
        }
    }

    /// The remark in a few words.
    pub const fn label(self) -> &'static str {
        match self {
            Self::Small => "too small to measure",
            Self::Launches => "bound by launch overhead",
            Self::Packing => "moves unused bytes",
            Self::Copy => "forces a copy",
            Self::Fuse => "could be fused",
        }
    }

    fn remark(self, reason: &str) -> Remark {
        Remark { code: self, message: format!("{}: {reason}", self.label()) }
    }
}

/// Gives each kernel that ran its remarks.
pub(crate) fn add_remarks(
    Runnable { program, run }: &Runnable,
    plan: &Plan,
    fused: bool,
    kernels: &mut [KernelReport],
) {
    let groups = if fused { Vec::new() } else { Fusion::new(program, &plan.sizes, &run.observed_streams()).groups };
    for kernel in kernels.iter_mut().filter(|kernel| kernel.launches > 0) {
        let traffic = plan.traffic(kernel.id);
        let size = size(kernel);
        // Fusing would save nothing worth having, unless the launches are many.
        let is_small = size.as_ref().is_some_and(|remark| remark.code == RemarkKind::Small);
        let remarks = [
            size,
            packing(&plan.layout, &plan.sizes, &traffic),
            copy(program, &plan.layout, &traffic),
            if is_small { None } else { fusion(program, &groups, kernel.id) },
        ];
        kernel.remarks = remarks.into_iter().flatten().collect();
    }
}

fn size(kernel: &KernelReport) -> Option<Remark> {
    (!kernel.is_measurable()).then(|| match kernel.launches {
        MANY_LAUNCHES.. => RemarkKind::Launches.remark("starting each one takes longer than its work; do more in each"),
        _ => RemarkKind::Small.remark("the time is mostly that of starting it; try larger sizes"),
    })
}

fn packing(layout: &Layout, sizes: &[u32], traffic: &Traffic) -> Option<Remark> {
    let bytes = |&id: &BufferId| layout.buffers[id].bytes(sizes) as f64;
    // A copy is read and written, and has a remark of its own.
    let moved = traffic.moved as f64 - 2.0 * traffic.copied.iter().map(bytes).sum::<f64>();
    let unused = 1.0 - traffic.needed as f64 / moved;
    (unused >= LEAST_UNUSED).then(|| {
        let percent = unused * 100.0;
        RemarkKind::Packing.remark(&format!(
            "{percent:.0}% belong to other streams of a packing group; pack only what is used together"
        ))
    })
}

fn copy(program: &Program, layout: &Layout, traffic: &Traffic) -> Option<Remark> {
    let slots = traffic.copied.iter().flat_map(|&buffer| layout.slots_in(buffer)).filter(|slot| slot.plane == 0);
    let name = |slot: &Slot| match &layout.buffers[slot.buffer] {
        Buffer { group: None, name, .. } => name.clone(),
        Buffer { group: Some(_), .. } => program.stream_name(&View { global: slot.stream, fields: slot.path.clone() }),
    };
    let names: Vec<_> = slots.map(name).collect();
    (!names.is_empty()).then(|| {
        let names = listed(&names);
        RemarkKind::Copy.remark(&format!(
            "it reads elements that it overwrites, so each launch copies {names}; write to another stream"
        ))
    })
}

fn fusion(program: &Program, groups: &[Vec<KernelId>], kernel: KernelId) -> Option<Remark> {
    let group = groups.iter().find(|group| group.contains(&kernel))?;
    let names: Vec<_> = group.iter().map(|&id| program.kernels[id].name.to_string()).collect();
    Some(RemarkKind::Fuse.remark(&format!("`--fuse` would merge {} into one kernel", listed(&names))))
}
