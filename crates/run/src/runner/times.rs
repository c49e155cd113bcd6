//! From the times of the passes to the entries of a report.

use std::collections::BTreeMap;

use cgis_driver::entries;
use cgis_driver::lines::SourceLines;
use cgis_exec::{CallTime, Clock, KernelTime, Timings};
use cgis_ir::KernelId;
use cgis_opt::Plan;

use super::in_library;
use super::job::ROBUST_COUNT;
use crate::profile::work;
use crate::report::{CallReport, KernelReport};
use crate::schedules::ScheduleReport;

/// The times of a run's passes.
pub(crate) struct PassTimes<'a> {
    pub(crate) plan: &'a Plan,
    /// Those of the first pass, which may have counted operations.
    pub(crate) first: &'a Timings,
    /// Those that count; at least one.
    pub(crate) timed: Vec<&'a Timings>,
}

impl PassTimes<'_> {
    /// The median time from the first launch to the end of the last.
    pub(crate) fn exe_ms(&self) -> f64 {
        median(self.timed.iter().map(|pass| pass.exe_ms).collect())
    }

    /// One entry for each call of a kernel in the text.
    pub(crate) fn kernels(
        &self,
        schedules: &BTreeMap<KernelId, ScheduleReport>,
        lines: &SourceLines,
    ) -> Vec<KernelReport> {
        let entry = |kernels: &Vec<KernelId>| {
            let entry = self.kernel(kernels, lines);
            KernelReport { schedule: schedules.get(&entry.id).cloned(), ..entry }
        };
        entries(&self.plan.program).iter().map(entry).collect()
    }

    /// One entry for each call of steps that was reached, in text order. Those inside the library would only distract.
    pub(crate) fn calls(&self, lines: &SourceLines) -> Vec<CallReport> {
        let entry = |call: &CallTime| {
            let same = self.timed.iter().flat_map(|pass| &pass.calls).filter(|other| other.span == call.span);
            let ms = median(same.map(|it| it.ms).collect());
            let name = call.name.to_string();
            CallReport { span: call.span, name, at: lines.of(call.span), calls: call.calls, ms }
        };
        let own = self.last().calls.iter().filter(|call| !in_library(&self.plan.program, call.span));
        let mut calls: Vec<_> = own.map(entry).collect();
        calls.sort_by_key(|call| (call.span.file, call.span.start));
        calls
    }

    fn last(&self) -> &Timings {
        self.timed.last().expect("a run has a pass")
    }

    /// The entry for the `kernels` that one call has become.
    fn kernel(&self, kernels: &[KernelId], lines: &SourceLines) -> KernelReport {
        let times = |pass: &Timings| kernels.iter().map(|id| pass.kernels[id.index()]).collect::<Vec<KernelTime>>();
        let totals: Vec<f64> = self.timed.iter().map(|pass| times(pass).iter().map(|it| it.ms).sum()).collect();
        let is_wall = self.timed.iter().flat_map(|pass| times(pass)).any(|time| time.clock == Clock::Wall);
        let launches = |id: KernelId| self.last().kernels[id.index()].launches;
        let bytes = |id: KernelId| work::bytes(self.plan, id, &self.last().kernels[id.index()]);
        let operations = |id: KernelId| work::operations(self.plan, id, &self.first.kernels[id.index()]);

        let weight = |id: &KernelId| (launches(*id) > 0, bytes(*id));
        let largest = kernels.iter().copied().max_by_key(weight).expect("an entry has a kernel");
        let launched: Vec<KernelId> = kernels.iter().copied().filter(|&id| launches(id) > 0).collect();
        let all_launches: u64 = launched.iter().map(|&id| launches(id)).sum();
        let mean = |amount: &dyn Fn(KernelId) -> Option<f64>| {
            if launched.len() < 2 {
                return amount(largest);
            }
            let total: Option<f64> = launched.iter().map(|&id| Some(amount(id)? * launches(id) as f64)).sum();
            Some(total? / all_launches as f64)
        };
        let kernel = &self.plan.program.kernels[largest];
        KernelReport {
            id: largest,
            span: kernel.span,
            name: kernel.name.to_string(),
            at: lines.of(kernel.span),
            launches: all_launches,
            spread_ms: spread(totals.clone()),
            ms: median(totals),
            clock: if is_wall { Clock::Wall } else { Clock::Gpu },
            bytes: mean(&|id| Some(bytes(id) as f64)).expect("each kernel has its bytes").round() as u64,
            operations: mean(&operations),
            remarks: Vec::new(),
            schedule: None,
        }
    }
}

/// The middle of some values, or the mean of the middle two.
fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

/// The range of the middle half of some values, or of all three.
fn spread(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let quarter = (values.len() - 1) / 4;
    (values.len() >= ROBUST_COUNT as usize).then(|| values[values.len() - 1 - quarter] - values[quarter])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_median_ignores_an_outlier() {
        assert_eq!(super::median(vec![90.0, 1.0, 2.0]), 2.0);
        assert_eq!(super::median(vec![90.0, 1.0, 2.0, 3.0]), 2.5);
        assert_eq!(super::median(vec![4.0]), 4.0);
    }

    #[test]
    fn so_does_a_spread() {
        assert_eq!(super::spread(vec![90.0, 1.0, 2.0, 3.0, 5.0]), Some(3.0));
        assert_eq!(super::spread(vec![1.0, 2.0]), None);
    }
}
