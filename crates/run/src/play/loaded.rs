//! One version of the program, with its data on the device.

use std::sync::Arc;
use std::time::Duration;

use cgis_driver::diagnostic::{Diagnostic, Fallible};
use cgis_driver::printing::{PrintedLine, Printer};
use cgis_driver::sizes::{self, Setting, Solution};
use cgis_driver::{Driver, Setup};
use cgis_exec::{Device, Result, Timings, Watch};
use cgis_hir::Runnable;
use cgis_ir::{Codec, Program, Target};

use super::file_cache::FileCache;
use super::history::History;
use super::sliders::Sliders;
use crate::runner::files::{Files, Unsaved, at_step, read_outputs};
use crate::runner::pass::{AfterStep, end_step};
use crate::runner::prepare::{Prepared, prepare_with};
use crate::signals::Signals;
use crate::state::{State, StepReplay, is_read_only};
use crate::{Report, RunOptions};

/// A program whose inputs are all known.
pub(super) struct PendingProgram {
    /// As it was lowered.
    pub(super) source: Runnable,
    /// Expanded, and fused if that was asked for.
    pub(super) program: Arc<Program>,
    pub(super) prepared: Prepared,
    /// With the sizes, what was generated, and the warnings.
    pub(super) report: Report,
}

/// A program that can take steps.
pub(super) struct LoadedProgram {
    pub(super) source: Runnable,
    pub(super) driver: Driver,
    pub(super) solution: Solution,
    /// What all of its summaries have in common.
    pub(super) report: Report,
    files: Files,
    history: History,
    /// The history before that, until a step has ended well. It still has the last whole step.
    earlier: Option<History>,
    printer: Printer,
}

/// What one step did.
pub(super) struct Step {
    pub(super) next: AfterStep,
    pub(super) timings: Timings,
    pub(super) printed: Vec<PrintedLine>,
}

impl PendingProgram {
    /// Reads the program's files, and solves its sizes.
    pub(super) fn new(
        source: &Runnable,
        options: &RunOptions,
        sliders: &mut Sliders,
        cache: &mut FileCache,
    ) -> Fallible<Self> {
        let mut report = Report::of(source);
        let program = &source.program;
        let mut prepared = prepare_with(source, options, &mut report, &mut |path, asked, program, data| {
            cache.read(path, asked, program, data)
        })?;
        cache.sweep();
        sliders.follow(program, &prepared.solution);
        if !sliders.set.is_empty() {
            sliders.apply(program, &mut prepared.settings)?;
            prepared.solution = sizes::solve(program, &prepared.settings, &source.run.requirements)?;
            report.sizes = prepared.solution.named_sizes(program);
            report.generated.clone_from(&prepared.solution.generated);
        }
        let mut program = program.clone();
        (program, prepared.solution.sizes) = cgis_driver::expand(&program, &prepared.solution.sizes)?;
        if options.fuse {
            let observed: Vec<_> = source.run.observed_streams().into_iter().chain(prepared.files.streams()).collect();
            program = cgis_driver::fuse(&program, &prepared.solution.sizes, &observed);
        }
        Ok(Self { source: source.clone(), program, prepared, report })
    }
}

impl LoadedProgram {
    /// Compiles a program, and gives it its inputs and then all of `state` that fits. A GPU's launch may loop for as
    /// long as `guard`.
    pub(super) fn new(
        pending: PendingProgram,
        device: &Device,
        state: &State,
        watch: Watch,
        guard: Duration,
    ) -> Result<Self> {
        let PendingProgram { source, program, prepared: Prepared { files, settings, solution, .. }, mut report } =
            pending;
        let setup = Setup { watch, guard: Some(guard), ..Setup::default() };
        let mut driver = Driver::new(device, &program, &solution.sizes, setup)?;
        for ((id, scalar), components) in program.scalars.iter().zip(&solution.scalars) {
            driver.write(Target::Scalar(id.into()), &Codec::new(&scalar.ty, None).encode(components))?;
        }
        for setting in settings.iter().filter(|setting| matches!(setting.target(), Target::Stream(_))) {
            match setting {
                Setting::Fill { kernel, .. } => driver.launch(*kernel)?,
                Setting::Load { datum, .. } => driver.write(&datum.target, &datum.array.bytes)?,
                Setting::Compute { .. } => unreachable!("a formula sets no stream"),
            }
        }
        state.write(&mut driver)?;
        report.time_ms.compile = driver.finish()?.compile_ms;
        report.device = Some(device.info().clone());
        report.guarded = driver.is_guarded();
        let history = History::begin(&mut driver, &source.run)?;
        let printer = Printer::new(&program);
        Ok(Self { source, driver, solution, report, files, history, earlier: None, printer })
    }

    /// Whether `pending` differs only in scalars that no size and no stream depends on. It then needs no new driver.
    pub(super) fn can_take(&self, pending: &PendingProgram) -> bool {
        let program = &self.source.program;
        let is_changed = |view: &cgis_ir::ScalarView| {
            self.solution.scalars[view.global.index()] != pending.prepared.solution.scalars[view.global.index()]
        };
        let reads_changed = |setting: &Setting| {
            let Setting::Fill { kernel, .. } = setting else { return false };
            let mut bindings = program.kernels[*kernel].work.launch().into_iter().flat_map(|launch| &launch.bindings);
            bindings.any(|binding| matches!(binding, cgis_ir::Binding::Scalar(view) if is_changed(view)))
        };
        Arc::ptr_eq(program, &pending.source.program)
            && self.solution.sizes == pending.prepared.solution.sizes
            && !pending.prepared.settings.iter().any(reads_changed)
    }

    /// Takes the scalars of such a program.
    pub(super) fn take(&mut self, pending: PendingProgram) -> Result<()> {
        let solution = pending.prepared.solution;
        for (id, scalar) in self.source.program.scalars.iter() {
            let components = &solution.scalars[id.index()];
            if *components != self.solution.scalars[id.index()] {
                self.driver.write(Target::Scalar(id.into()), &Codec::new(&scalar.ty, None).encode(components))?;
            }
        }
        self.solution = solution;
        self.report.generated = pending.report.generated;
        // The steps so far had other inputs, so they could not be done again.
        self.begin_history()
    }

    /// The state for the next program. A scalar that has got another starting value is left out, and so takes that.
    pub(super) fn state_for(&mut self, pending: &PendingProgram) -> Result<State> {
        let mut state = State::read(&mut self.driver, &self.source.run)?;
        let old = &self.source.program;
        let new = &pending.source.program;
        for (id, scalar) in new.scalars.iter().filter(|(_, scalar)| scalar.access != cgis_ir::Access::Hidden) {
            let before = old.scalars.iter().find(|(_, other)| other.name == scalar.name);
            let start = &pending.prepared.solution.scalars[id.index()];
            let is_changed = before.is_some_and(|(before, _)| self.solution.scalars[before.index()] != *start);
            if is_changed || is_read_only(new, &pending.source.run, &Target::Scalar(id.into())) {
                state.forget(&scalar.name);
            }
        }
        Ok(state)
    }

    /// Copies the state ahead of a step, so that [`Self::replay`] costs nothing after that.
    pub(super) fn renew_history(&mut self) -> Result<()> {
        if self.has_stepped() {
            let new = History::begin(&mut self.driver, &self.source.run)?;
            self.earlier = Some(std::mem::replace(&mut self.history, new));
        }
        Ok(())
    }

    /// Does one step, and waits for its end. If that fails, only [`Self::recover`] makes the data whole again.
    pub(super) fn step(&mut self, signals: Signals) -> Result<Step> {
        if self.history.is_old() {
            self.renew_history()?;
        }
        let step = self.execute(&signals)?;
        self.history.steps.push(signals);
        self.earlier = None;
        Ok(step)
    }

    /// Whether it has done a whole step with its present inputs.
    pub(super) fn has_stepped(&self) -> bool {
        !self.history.steps.is_empty()
    }

    /// Goes back to the last whole step.
    pub(super) fn recover(&mut self) -> Result<()> {
        self.history.state.write(&mut self.driver)?;
        self.history.steps.clone().iter().try_for_each(|signals| self.execute(signals).map(drop))?;
        if let Some(earlier) = self.earlier.take() {
            self.history = earlier;
        }
        Ok(())
    }

    /// The last step with the state before it, unless that was taken with another program or other inputs.
    pub(super) fn replay(&mut self) -> Result<Option<StepReplay>> {
        let Some(&signals) = self.history.steps.last() else { return Ok(None) };
        if self.history.steps.len() > 1 {
            self.history.steps.pop();
            self.recover()?;
            self.begin_history()?;
            self.step(signals)?;
        }
        Ok(Some(StepReplay { state: self.history.state.clone(), signals }))
    }

    /// Writes the files that the options name, after so many steps. Returns the errors and the warnings.
    pub(super) fn save(&mut self, options: &RunOptions, steps: u64) -> Result<Vec<Diagnostic>> {
        let driver = &mut self.driver;
        let program = &self.source.program;
        let outputs = read_outputs(driver, program, options)?;
        let written = Unsaved::read(driver, &self.files, options, outputs)?.write(program, options, steps);
        let mut diagnostics: Vec<_> = written.into_iter().map(|(_, diagnostic)| diagnostic).collect();
        if let Some(path) = &options.checkpoint {
            let written = cgis_data::checkpoint::write(&at_step(path, steps), program, &driver.snapshot()?, steps);
            diagnostics.extend(written.err().map(|fault| *fault));
        }
        Ok(diagnostics)
    }

    fn begin_history(&mut self) -> Result<()> {
        self.history = History::begin(&mut self.driver, &self.source.run)?;
        Ok(())
    }

    fn execute(&mut self, signals: &Signals) -> Result<Step> {
        let driver = &mut self.driver;
        let run = &self.source.run;
        signals.update_inputs(run, driver)?;
        let executed = driver.execute();
        self.printer.start_again();
        let printed = self.printer.take(driver);
        executed?;
        let next = end_step(run, driver)?;
        Ok(Step { next, timings: driver.finish()?, printed })
    }
}
