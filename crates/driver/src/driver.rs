//! A program with its sizes and its data, on a device.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use cgis_exec::{
    Breakpoint, Cursor, Device, Error, ErrorKind, Findings, Line, Probes, Result, Session, Timings, UsedSchedule, Watch,
};
use cgis_ir::shape::extents;
use cgis_ir::{
    Access, Arena, Binding, Bits, BufferId, Evaluator, FUEL, Formula, Function, KernelId, Layout, Program, Span,
    StreamView, Stuck, Target,
};
use cgis_opt::Plan;

use crate::failure::catch_on;
use crate::printing::FAILED_IN_FORMULA;
use crate::sharing::SharedBuffer;
use crate::target;

/// What a driver must know before it compiles the kernels.
#[derive(Clone, Default)]
pub struct Setup {
    /// The deadline and the cancel flag.
    pub watch: Watch,
    /// As for [`Driver::set_guard`].
    pub guard: Option<Duration>,
    /// As for [`Driver::set_counting`].
    pub counts: bool,
    /// What to look for inside the kernels, which takes the CPU back end.
    pub probes: Option<Probes>,
}

/// A program that is ready to execute. Its data starts as zeros, and stays on the device between calls.
///
/// Calls return before the device is done unless they need a result, so an error can belong to an earlier call. After
/// an error the data is unspecified. A broken invariant is the error [`ErrorKind::Internal`].
pub struct Driver {
    pub(crate) device: Device,
    pub(crate) session: Session,
    /// The buffers that others can use too. The session has their memory only within [`Self::with_session`].
    pub(crate) shared: HashMap<BufferId, SharedBuffer>,
    setup: Setup,
}

impl Driver {
    /// Puts the device's hints in force, sets aside the data and compiles the kernels. `program` and `sizes` are
    /// [expanded](crate::expand).
    pub fn new(device: &Device, program: &Arc<Program>, sizes: &[u32], setup: Setup) -> Result<Self> {
        tracing::debug!(program = %program.name, device = device.info().name, ?sizes, "starting a session");
        let session = catch_on(device, || {
            let mut session = Session::new(device, program.with_hints(device.info().profile()), sizes)?;
            session.set_watch(setup.watch.clone());
            session.set_guard(setup.guard);
            session.set_counting(setup.counts);
            if let Some(probes) = setup.probes {
                session.set_probes(probes)?;
            }
            session.compile()?;
            Ok(session)
        })?;
        Ok(Self { device: device.clone(), session, shared: HashMap::new(), setup })
    }

    /// Goes on with other sizes, and with all data whose shape is the same. `program` is the same, but may be expanded
    /// and fused otherwise. If this fails, nothing has changed.
    pub fn resize(&mut self, program: &Arc<Program>, sizes: &[u32]) -> Result<()> {
        let mut next = Self::new(&self.device, program, sizes, self.setup.clone())?;
        // What is hidden lasts for one execution, and differs from one expansion to another.
        let mut unchanged = BTreeMap::new();
        for data in target::globals(program, |access| access != Access::Hidden) {
            match &data {
                Target::Stream(view) if next.shape(view) == self.shape(view) => {
                    let slots = self.layout().slots(view).iter().zip(next.layout().slots(view));
                    unchanged.extend(slots.map(|(old, new)| (old.buffer, new.buffer)));
                }
                Target::Stream(_) | Target::Size(_) => {}
                Target::Scalar(_) => next.write(&data, &self.read(&data)?)?,
            }
        }
        self.finish()?;
        for (old, new) in unchanged {
            match self.shared.remove(&old) {
                Some(shared) => next.adopt(new, shared),
                None => next.session.put(new, self.session.take(old)),
            }
        }
        *self = next;
        Ok(())
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The program, with the device's hints in force.
    pub fn program(&self) -> &Arc<Program> {
        self.session.program()
    }

    /// The value of each size.
    pub fn sizes(&self) -> &[u32] {
        self.session.sizes()
    }

    /// The kernels as they run, with what is known of them.
    pub fn plan(&self) -> &Arc<Plan> {
        self.session.plan()
    }

    /// The sizes of a stream; anything else has none.
    pub fn shape(&self, data: impl Into<Target>) -> Vec<u32> {
        extents(target::sizes(self.program(), &data.into()), self.sizes())
    }

    /// Where the streams lie.
    pub fn layout(&self) -> &Layout {
        self.session.layout()
    }

    /// Sets the deadline and the cancel flag.
    pub fn set_watch(&mut self, watch: Watch) {
        self.session.set_watch(watch.clone());
        self.setup.watch = watch;
    }

    /// Fails once the deadline has passed, or the cancel flag is set.
    pub fn check_watch(&self) -> Result<()> {
        self.setup.watch.check(self.program())
    }

    /// Turns loop guards on or off. Without them, nothing stops a launch on a GPU. With them, a launch ends once its
    /// loops have run for `patience` or the watch says so, but kernels with loops that may not end are slower.
    pub fn set_guard(&mut self, patience: Option<Duration>) {
        self.session.set_guard(patience);
        self.setup.guard = patience;
    }

    /// Sets whether the CPU counts the operations of kernels whose code does not fix them. That slows those a little.
    pub fn set_counting(&mut self, counts: bool) {
        self.session.set_counting(counts);
        self.setup.counts = counts;
    }

    /// Turns loop guards off where it can, for executions that repeat earlier ones from the same inputs.
    pub fn expect_repeats(&mut self) {
        self.session.expect_repeats();
        self.setup.guard = None;
    }

    /// Whether guards slow down any kernel now.
    pub fn is_guarded(&self) -> bool {
        self.session.is_guarded()
    }

    /// Compiles the kernels that a change of guards has left without code, so that no launch has to.
    pub fn compile(&mut self) -> Result<()> {
        self.with_session(Session::compile)
    }

    /// The components of the formula at `span`, for the scalars as they are now.
    pub fn evaluate(&mut self, formula: &Formula, span: Span) -> Result<Vec<Bits>> {
        let args = formula.bindings.iter().map(|binding| match binding {
            Binding::Size(size) => self.value(Target::Size(*size)),
            Binding::Scalar(view) => self.value(view),
            Binding::Element(_) | Binding::Stream(_) => unreachable!("a formula reads only sizes and scalars"),
        });
        let args = args.map(|value| Ok(value?.components().to_vec())).collect::<Result<Vec<_>>>()?;
        let value = Evaluator::new(&self.program().functions, FUEL).value(formula.function, &args);
        value.map_err(|why| match why {
            Stuck::Failed => Error::new(ErrorKind::Assert, FAILED_IN_FORMULA).at(span),
            Stuck::OutOfFuel | Stuck::NeedsStreams | Stuck::Ended => {
                Error::new(ErrorKind::Limit, "this value takes too long to compute").at(span)
            }
        })
    }

    /// Executes CONTROL once.
    pub fn execute(&mut self) -> Result<()> {
        self.with_session(Session::execute)
    }

    /// Starts an execution of CONTROL that is carried out step by step, with [`Self::advance`].
    pub fn begin(&mut self) -> Result<Cursor> {
        self.with_session(Session::begin)
    }

    /// Takes the next step of such an execution.
    pub fn advance(&mut self, cursor: &mut Cursor) -> Result<()> {
        self.with_session(|session| session.advance(cursor))
    }

    /// Runs one kernel by itself, such as one that fills an input.
    pub fn launch(&mut self, kernel: KernelId) -> Result<()> {
        self.with_session(|session| session.launch(kernel))
    }

    /// The extents of the positions that a launch of `kernel` would have now. One is 0 if nothing would run.
    pub fn extents(&mut self, kernel: KernelId) -> Result<Vec<u32>> {
        self.with_session(|session| session.extents(kernel))
    }

    /// Whether the program has a `print` or an `assert`.
    pub fn has_messages(&self) -> bool {
        !self.plan().messages.list.is_empty()
    }

    /// The `assert` that has failed, with its position and its values.
    pub fn failed_assertion(&self) -> Option<&Line> {
        self.session.failed_assertion()
    }

    /// Exchanges the contents of two streams of one type, format and shape.
    pub fn swap(&mut self, a: &StreamView, b: &StreamView) -> Result<()> {
        self.with_session(|session| session.swap(a, b))
    }

    /// Sets the data to zero. If nothing has changed the `inputs`, they stay, and the result is true. `swapped` are the
    /// streams that were given to [`Self::swap`].
    pub fn rewind(&mut self, inputs: &[&StreamView], swapped: &[&StreamView]) -> Result<bool> {
        self.with_session(|session| session.rewind(inputs, swapped))
    }

    /// Sets all data to zero.
    pub fn reset(&mut self) -> Result<()> {
        self.with_session(Session::reset)
    }

    /// Waits for the device, and returns the times since the start or the last call of this.
    pub fn finish(&mut self) -> Result<Timings> {
        self.with_session(Session::finish)
    }

    /// How a GPU has run each kernel that it was given since guards were last set.
    pub fn schedules(&self) -> Vec<UsedSchedule> {
        self.session.schedules()
    }

    /// What the probes have seen.
    pub fn findings(&mut self) -> Findings {
        self.session.findings()
    }

    /// The number of the first element of `kernel`, from `from` on, that would reach one of the `breakpoints` in
    /// `functions`. No data changes.
    pub fn first_hit(
        &mut self,
        kernel: KernelId,
        from: u64,
        breakpoints: &[Breakpoint],
        functions: &Arena<Function>,
    ) -> Result<Option<u64>> {
        self.with_session(|session| session.first_hit(kernel, from, breakpoints, functions))
    }
}

#[cfg(test)]
mod tests {
    use cgis_exec::Backend;
    use cgis_hir::{Database, Profile};
    use cgis_ir::Constant;

    use super::*;
    use crate::loader::DiskLoader;

    /// A driver on the CPU, and the program's first scalar.
    fn start(control: &str) -> (Driver, Target) {
        let db = Database::new(Arc::new(DiskLoader));
        let file = db.scratch("p.cgis", &format!("PROGRAM p; INTERFACE extern inout int n; CODE CONTROL {control}"));
        let program = Arc::new(cgis_hir::lower(&db, file, Profile::Cpu).unwrap());
        let driver = Driver::new(&Device::open(Backend::Cpu, None).unwrap(), &program, &[], Setup::default());
        (driver.unwrap(), target::outputs(&program).remove(0))
    }

    #[test]
    fn an_execution_can_be_paused_and_goes_on_with_changed_data() {
        let (mut driver, n) = start("while (n < 100) { n += 1; if (n == 52) return; } n = -1;");
        let mut cursor = driver.begin().unwrap();
        let mut seen = vec![0];
        while cursor.step().is_some() {
            driver.advance(&mut cursor).unwrap();
            seen.extend(driver.value(&n).unwrap().components());
            if seen.ends_with(&[2]) {
                driver.write(&n, &50_i32.to_le_bytes()).unwrap();
            }
        }
        seen.dedup();
        assert_eq!(seen, [0, 1, 2, 50, 51, 52]);
    }

    #[test]
    fn a_broken_invariant_fails_one_call_as_internal() {
        let (mut driver, n) = start("n += 1;");
        let mut foreign = start("n += 2;").0.begin().unwrap();
        assert_eq!(driver.advance(&mut foreign).unwrap_err().kind, ErrorKind::Internal);
        driver.execute().unwrap();
        assert_eq!(driver.value(&n).unwrap(), Constant::int(1));
    }
}
