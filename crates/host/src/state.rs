//! One instance's driver, as its worker keeps it, with the rules for what a host may do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use cgis_driver::lines::{SourceLine, SourceLines};
use cgis_driver::printing::Printer;
use cgis_driver::wording::listed;
use cgis_driver::{Driver, Setup, colour, entries, expand, fuse, target};
use cgis_exec::{Device, Watch};
use cgis_ir::{Access, Flow, KernelId, Program, StreamView, Target};

use crate::data::{self, Purpose};
use crate::item::Item;
use crate::{CancelToken, Error, ErrorKind, KernelTime, Picture, PrintedLine, Result, sizes};

/// How long an instance that can be stopped waits for its device when it is dropped.
const LAST_WAIT: Duration = Duration::from_secs(10);

/// A program with its data.
pub struct State {
    pub program: Arc<Program>,
    pub driver: Driver,
    /// The leaves of `extern in` data that nothing has given a value.
    pub unset: Vec<Target>,
    token: Option<CancelToken>,
    deadline: Option<Instant>,
}

/// The leaves of all `extern in` data.
pub fn needed_inputs(program: &Program) -> Vec<Target> {
    let inputs = target::globals(program, |access| access == Access::Extern(Flow::In));
    inputs.iter().flat_map(|input| target::members(program, input)).collect()
}

/// The program as it runs with these sizes, and all its sizes then.
fn specialize(program: &Arc<Program>, sizes: &[u32]) -> Result<(Arc<Program>, Vec<u32>)> {
    let (expanded, sizes) = expand(program, sizes).map_err(|fault| Error::at(ErrorKind::Usage, vec![*fault]))?;
    Ok((fuse(&expanded, &sizes, &[]), sizes))
}

fn watch(token: Option<&CancelToken>) -> Watch {
    token.map_or_else(Watch::default, |token| Watch::with_flag(token.0.clone()))
}

impl State {
    /// Sets aside the data, all zero, and compiles the kernels.
    pub fn new(
        device: &Device,
        program: &Arc<Program>,
        given: &[(&str, usize)],
        token: Option<CancelToken>,
    ) -> Result<Self> {
        let (fused, sizes) = specialize(program, &sizes::from_names(program, given, &[])?)?;
        let setup =
            Setup { watch: watch(token.as_ref()), guard: token.is_some().then_some(Duration::MAX), ..Setup::default() };
        let driver =
            Driver::new(device, &fused, &sizes, setup).map_err(|error| Error::from_device(error, Some(program)))?;
        Ok(Self { program: program.clone(), driver, unset: needed_inputs(program), token, deadline: None })
    }

    /// Does `work` with the driver, and gives a failure its place in the program.
    pub(crate) fn drive<T>(&mut self, work: impl FnOnce(&mut Driver) -> cgis_exec::Result<T>) -> Result<T> {
        work(&mut self.driver).map_err(|error| Error::from_device(error, Some(&self.program)))
    }

    /// Goes on with other sizes, and with all data whose shape is the same.
    pub(crate) fn resize(&mut self, given: &[(&str, usize)]) -> Result<()> {
        let old = self.driver.sizes().to_vec();
        let new = sizes::from_names(&self.program, given, &old)?;
        if old.starts_with(&new) {
            return Ok(());
        }
        let (fused, new) = specialize(&self.program, &new)?;
        self.drive(|driver| driver.resize(&fused, &new))?;
        let mut unset = needed_inputs(&self.program);
        unset.retain(|leaf| {
            let is_resized =
                target::sizes(&self.program, leaf).iter().any(|size| new[size.index()] != old[size.index()]);
            is_resized || self.unset.contains(leaf)
        });
        self.unset = unset;
        Ok(())
    }

    pub(crate) fn set_cancel_token(&mut self, token: Option<CancelToken>) {
        self.token = token;
        self.update_watch();
    }

    pub(crate) fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.deadline = deadline;
        self.update_watch();
    }

    fn can_be_stopped(&self) -> bool {
        self.token.is_some() || self.deadline.is_some()
    }

    fn update_watch(&mut self) {
        self.driver.set_watch(watch(self.token.as_ref()).with_deadline(self.deadline));
        self.driver.set_guard(self.can_be_stopped().then_some(Duration::MAX));
    }

    /// The sizes of some data; a scalar has none.
    pub(crate) fn shape(&self, data: &Target) -> Vec<usize> {
        self.driver.shape(data).into_iter().map(|size| size as usize).collect()
    }

    /// The data `name` and the number of such items in it, if they fit it.
    fn fitting(&self, name: &str, purpose: Purpose, item: Item, count: Option<usize>) -> Result<(Target, usize)> {
        let data = data::find(&self.program, name, purpose)?;
        let count = item.check(&self.program, &data, self.shape(&data).iter().product(), count)?;
        Ok((data, count))
    }

    /// Sets some data to the bytes of `count` items.
    pub(crate) fn set(&mut self, name: &str, item: Item, count: usize, bytes: &[u8]) -> Result<()> {
        let (data, _) = self.fitting(name, Purpose::Set, item, Some(count))?;
        self.write(&data, bytes)
    }

    /// Sets some data to its stored form.
    pub fn write(&mut self, data: &Target, bytes: &[u8]) -> Result<()> {
        self.drive(|driver| driver.write(data, bytes))?;
        self.unset.retain(|leaf| !leaf.overlaps(data));
        Ok(())
    }

    /// The number of items in some data, if they fit it and this machine has memory for them.
    pub(crate) fn count<T: Pod>(&mut self, name: &str) -> Result<usize> {
        let (data, count) = self.fitting(name, Purpose::Get, Item::of::<T>(), None)?;
        self.drive(|driver| driver.check_room(&data, count * size_of::<T>()))?;
        Ok(count)
    }

    /// Fills `bytes`, which must be as long as the data.
    pub(crate) fn get(&mut self, name: &str, bytes: &mut [u8]) -> Result<()> {
        let (data, _) = self.fitting(name, Purpose::Get, Item::RAW, Some(bytes.len()))?;
        self.drive(|driver| driver.read_into(&data, bytes))
    }

    /// Executes CONTROL once.
    pub fn execute(&mut self) -> Result<()> {
        if self.unset.is_empty() {
            return self.drive(Driver::execute);
        }
        let names: Vec<_> = self.unset.iter().map(|leaf| target::name(&self.program, leaf)).collect();
        let program = &self.program.name;
        let names = listed(&names);
        Err(Error::usage(format!("`{program}` cannot execute before all its `extern in` data is set; set {names}")))
    }

    /// What the last `show` displayed.
    pub fn picture(&mut self) -> Result<Option<Picture>> {
        let array = self.drive(Driver::picture)?;
        Ok(self.program.show.as_ref().zip(array).map(|(show, array)| {
            let [width, height] = array.picture_size().map(|side| side as usize);
            Picture { width, height, pixels: colour::pixels(&self.program, show, &array) }
        }))
    }

    /// Waits for the device, and hands over the times so far.
    pub fn finish(&mut self) -> Result<Vec<KernelTime>> {
        let timings = self.drive(Driver::finish)?;
        let program = self.driver.program();
        let lines = SourceLines::new(&self.program);
        let entry = |kernels: Vec<KernelId>| {
            let kernel = &program.kernels[kernels[0]];
            let times = kernels.iter().map(|id| timings.kernels[id.index()]);
            let ms: f64 = times.clone().map(|time| time.ms).sum();
            let SourceLine { file, line } = lines.of(kernel.span);
            KernelTime {
                name: kernel.name.to_string(),
                file,
                line,
                launches: times.map(|time| time.launches).sum(),
                time: Duration::try_from_secs_f64(ms / 1e3).unwrap_or_default(),
            }
        };
        Ok(entries(program).into_iter().map(entry).collect())
    }

    /// Hands over the lines that have been printed so far.
    pub(crate) fn take_printed(&mut self) -> Vec<PrintedLine> {
        Printer::new(&self.program).take(&mut self.driver).into_iter().map(PrintedLine).collect()
    }

    /// The `extern` stream, or the field of one, that `name` stands for.
    pub fn stream(&self, name: &str) -> Result<StreamView> {
        match data::find(&self.program, name, Purpose::Refer)? {
            Target::Stream(view) => Ok(view),
            Target::Scalar(_) | Target::Size(_) => {
                Err(Error::usage(format!("`{name}` is a scalar, but only streams are shared or borrowed")))
            }
        }
    }
}

impl Drop for State {
    /// A driver that is dropped while the device is busy would keep the device open for ever.
    fn drop(&mut self) {
        // A launch that was cancelled may still be running, and the watch must not cut this wait short.
        let deadline = self.can_be_stopped().then(|| Instant::now() + LAST_WAIT);
        self.driver.set_watch(Watch::default().with_deadline(deadline));
        drop(self.driver.finish());
    }
}
