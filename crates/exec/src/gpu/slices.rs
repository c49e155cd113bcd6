//! Keeping each submit under a second, for a GPU with a [watchdog](super::watchdog).
//!
//! Workgroups never wait for each other, so a dispatch can be cut into *slices*: ranges of its workgroups, each in a submit
//! of its own. The results stay the same.
//!
//! The time of one slice says little about the next, since the data decides how often loops repeat. So a slice is sized
//! by its [most work](cgis_opt::schedule::Workload), which loop guards keep finite. A kernel's *allowance* is the work that
//! one submit may hold. It is never more than the device does in a quarter of a second at its measured speed. Since the
//! estimate of the work is rough, it starts far lower, and grows only while the slices prove to be quick.
//!
//! A launch that fits the allowance is not cut, and shares its submit with others until their work adds up to it.

use cgis_ir::KernelId;
use cgis_wgsl::status;

use super::Gpu;
use super::commands::{Commands, Timing};
use super::shaders::dispatch;
use crate::Result;

/// The time that a slice aims at.
pub(super) const SLICE_MS: f64 = 250.0;
/// The most time that a larger budget for loops may bring a slice to.
const LONGEST_MS: f64 = 700.0;
/// After a slice that has taken longer than this, slices are made smaller. Up to here the time may be that of a single
/// thread, which fewer workgroups would not shorten.
const TOO_LONG_MS: f64 = 800.0;
/// How many times too low the first allowance is, and the most that it grows at once.
const RAMP: f64 = 16.0;
/// A larger budget is not worth an attempt unless it is this much larger.
const MIN_BUDGET_GROWTH: f64 = 1.2;

/// One dispatch of a launch that is cut into slices.
pub(super) struct Sliceable<'a> {
    pub(super) pipeline: &'a wgpu::ComputePipeline,
    pub(super) bind_group: &'a wgpu::BindGroup,
    pub(super) workgroups: u32,
    pub(super) work_per_workgroup: f64,
    /// The uniform block of the slice that starts at some workgroup.
    pub(super) arguments: Box<dyn Fn(u32) -> Vec<u32> + 'a>,
}

/// What was last given to the device: a slice, or a whole launch.
#[derive(Clone, Copy, Default)]
struct Portion {
    workgroups: u32,
    work: f64,
    /// The time of a slice. The stopwatch has that of a whole launch.
    slice_ms: Option<f64>,
}

/// What can be done about a thread that has spent its budget.
pub(super) enum Remedy {
    /// The budget can grow by this factor.
    Grow(f64),
    /// The slices have been made smaller, which may leave time for a larger budget.
    TryAgain,
    /// A single workgroup would take too long with a larger budget.
    None,
}

/// Sizes the slices of one kernel.
pub(super) struct Slicer {
    kernel: KernelId,
    /// The work that the device does in a millisecond.
    speed: f64,
    allowance: f64,
    /// The most work of the last launch as a whole.
    launch_work: f64,
    last: Portion,
    /// Where in the first dispatch a budget was last spent, as a fraction. The next attempt starts there, so that it finds
    /// out at once whether its budget is enough.
    pub(super) start: f64,
}

impl Slicer {
    /// The slicer of a kernel, if the device has a watchdog.
    pub(super) fn new(gpu: &Gpu, kernel: KernelId) -> Option<Self> {
        let speed = *gpu.speed.get()?;
        Some(Self {
            kernel,
            speed,
            allowance: speed * SLICE_MS / RAMP,
            launch_work: 0.0,
            last: Portion::default(),
            start: 0.0,
        })
    }

    /// The most work of one submit.
    pub(super) fn allowance(&self) -> f64 {
        self.allowance
    }

    /// What so much work takes at the device's measured speed.
    fn estimate_ms(&self, work: f64) -> f64 {
        work / self.speed
    }

    /// Whether the last launch was cut.
    fn has_sliced(&self) -> bool {
        self.last.slice_ms.is_some()
    }

    /// The most that the last launch could have taken, if it was cut.
    pub(super) fn sliced_estimate_ms(&self) -> Option<f64> {
        if self.has_sliced() { Some(self.estimate_ms(self.launch_work)) } else { None }
    }

    /// Makes room in the batch for a whole launch, and returns true, unless the launch has to be cut.
    pub(super) fn admit(&mut self, workgroups: u32, work: f64, commands: &mut Commands) -> Result<bool> {
        self.launch_work = work;
        if work.is_infinite() {
            // Loops go without guards only where a run is repeated, whose launches have been seen to be short.
            commands.reserve_time(commands.stopwatch.longest_ms(self.kernel) / SLICE_MS)?;
            return Ok(true);
        }
        if !self.has_sliced() {
            self.shrink_after(commands.stopwatch.expected_ms(self.kernel));
        }
        if work > self.allowance {
            return Ok(false);
        }
        self.last = Portion { workgroups, work, slice_ms: None };
        commands.reserve_time(work / self.allowance)?;
        Ok(true)
    }

    /// Runs the dispatches of a launch slice by slice, and waits for each. Stops early if a thread spends its budget.
    pub(super) fn run(&mut self, gpu: &Gpu, dispatches: &[Sliceable], commands: &mut Commands) -> Result<()> {
        commands.drain()?;
        let start = std::mem::take(&mut self.start);
        for (index, whole) in dispatches.iter().enumerate() {
            let middle = if index == 0 { (start * f64::from(whole.workgroups)) as u32 } else { 0 };
            for mut rest in [middle..whole.workgroups, 0..middle] {
                while !rest.is_empty() {
                    let done = self.run_slice(gpu, whole, rest.start, rest.end, commands)?;
                    if commands.last_status[status::SPENT] != 0 {
                        if index == 0 {
                            self.start = f64::from(rest.start) / f64::from(whole.workgroups);
                        }
                        return Ok(());
                    }
                    rest.start += done;
                }
            }
        }
        Ok(())
    }

    /// Runs as many workgroups from `first` on as the allowance holds, and at least one. Returns their number.
    fn run_slice(
        &mut self,
        gpu: &Gpu,
        whole: &Sliceable,
        first: u32,
        end: u32,
        commands: &mut Commands,
    ) -> Result<u32> {
        let mut workgroups = ((self.allowance / whole.work_per_workgroup) as u32).clamp(1, end - first);
        // A dispatch of several rows is rounded up to whole rows, which would run workgroups of the next slice.
        let row = gpu.limits.max_compute_workgroups_per_dimension;
        if workgroups > row {
            workgroups -= workgroups % row;
        }
        let offset = commands.push_args((whole.arguments)(first).into_iter());
        let pass = commands.pass(Timing::Whole);
        dispatch(gpu, pass, whole.pipeline, whole.bind_group, offset, workgroups);
        let ms = commands.finish_slice(self.kernel)?;

        let work = f64::from(workgroups) * whole.work_per_workgroup;
        self.last = Portion { workgroups, work, slice_ms: Some(ms) };
        let affordable = work * (SLICE_MS / ms).min(RAMP);
        self.allowance = self.allowance.max(affordable).min(self.speed * SLICE_MS);
        self.shrink_after(ms);
        Ok(workgroups)
    }

    /// Lowers the allowance if the last portion has taken too long.
    fn shrink_after(&mut self, ms: f64) {
        if ms > TOO_LONG_MS && self.last.work > 0.0 {
            self.allowance = self.allowance.min(self.last.work * SLICE_MS / ms);
        }
    }

    /// What to do after a thread has spent its budget in a launch that has taken `launch_ms`.
    ///
    /// A slice's time grows at most as the budget does. But the threads of a workgroup take turns on a small device, so
    /// where only a few have looped for long, another workgroup may take far longer. Unless they run `in_lockstep`, the
    /// estimate for a whole workgroup therefore has to fit as well.
    pub(super) fn remedy(&mut self, launch_ms: f64, in_lockstep: bool) -> Remedy {
        let Portion { workgroups, work, slice_ms } = self.last;
        let by_time = LONGEST_MS / slice_ms.unwrap_or(launch_ms);
        let by_estimate =
            if in_lockstep { f64::INFINITY } else { LONGEST_MS / self.estimate_ms(work / f64::from(workgroups)) };
        if by_estimate < MIN_BUDGET_GROWTH {
            Remedy::None
        } else if by_time >= MIN_BUDGET_GROWTH {
            Remedy::Grow(by_time.min(by_estimate))
        } else if workgroups > 1 {
            self.allowance = work / RAMP;
            Remedy::TryAgain
        } else {
            Remedy::None
        }
    }
}
