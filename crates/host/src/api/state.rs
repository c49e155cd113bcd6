//! One instance's session, as its worker keeps it.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cgis_exec::Session;
use cgis_ir::shape::extents;
use cgis_ir::{Access, BufferId, Flow, Program, StreamView, Target};

use super::data::{self, Item, Purpose};
use super::sharing::Cell;
use super::{Device, Error, KernelTime, Picture, Result, sizes};
use crate::data::Array;
use crate::diagnostic::Place;
use crate::variants::profile_of;
use crate::wording::listed;
use crate::{picture, target};

/// A program with its data.
pub(super) struct State {
    pub(super) device: Device,
    pub(super) program: Arc<Program>,
    pub(super) session: Session,
    /// The buffers that others can use too. The session has their memory only within [`Self::work`].
    pub(super) cells: HashMap<BufferId, Arc<Cell>>,
    /// The leaves of `extern in` data that nothing has given a value.
    pub(super) unset: Vec<Target>,
}

/// The leaves of all `extern in` data.
fn inputs(program: &Program) -> Vec<Target> {
    let inputs = target::globals(program, |access| access == Access::Extern(Flow::In));
    inputs.iter().flat_map(|input| target::leaves(program, input)).collect()
}

impl State {
    /// Sets aside the data, all zero, and compiles the kernels.
    pub(super) fn new(device: &Device, program: &super::Program, given: &[(String, usize)]) -> Result<Self> {
        let variants = program.variants().fused(&[]);
        let program = variants.get(profile_of(device.inner.info()));
        Self::sized(device, program, &sizes::solve(program, given, &[])?)
    }

    fn sized(device: &Device, program: &Arc<Program>, sizes: &[u32]) -> Result<Self> {
        let session = device.scoped(|| {
            let session = Session::new(&device.inner, program.clone(), sizes);
            let session = session.and_then(|mut session| session.compile().map(|()| session));
            session.map_err(|error| Error::from_device(error, Some(program)))
        })?;
        let (device, program) = (device.clone(), program.clone());
        Ok(Self { device, session, cells: HashMap::new(), unset: inputs(&program), program })
    }

    /// Goes on with other sizes, and with all data whose shape is the same.
    pub(super) fn resize(&mut self, given: &[(String, usize)]) -> Result<()> {
        let (program, old) = (self.program.clone(), self.session.sizes().to_vec());
        let sizes = sizes::solve(&program, given, &old)?;
        if sizes == old {
            return Ok(());
        }
        let mut next = Self::sized(&self.device, &program, &sizes)?;
        let stays = |shape: &cgis_ir::Shape| shape.iter().all(|size| sizes[size.index()] == old[size.index()]);
        let buffers = self.session.layout().buffers.iter().filter(|(_, buffer)| stays(&buffer.shape));
        let kept: Vec<BufferId> = buffers.map(|(id, _)| id).collect();
        self.work(|session| {
            for scalar in program.scalars.ids() {
                next.session.write_scalar(&scalar.into(), &session.read_scalar(&scalar.into())?)?;
            }
            session.finish()
        })?;
        for buffer in kept {
            match self.cells.remove(&buffer) {
                Some(cell) => next.join(buffer, cell),
                None => next.session.put(buffer, self.session.take(buffer)),
            }
        }
        next.unset.retain(|leaf| match leaf {
            Target::Stream(view) if !stays(&program.streams[view.global].shape) => true,
            _ => self.unset.contains(leaf),
        });
        *self = next;
        Ok(())
    }

    /// The sizes of some data; a scalar has none.
    pub(super) fn shape(&self, data: &Target) -> Vec<usize> {
        target::sizes(&self.program, data).iter().map(|size| self.session.sizes()[size.index()] as usize).collect()
    }

    /// The data `name`, if such items fit it.
    fn fitting(&self, name: &str, purpose: Purpose, item: Item, count: Option<usize>) -> Result<Target> {
        let data = data::find(&self.program, name, purpose)?;
        item.check(name, target::ty(&self.program, &data), self.shape(&data).iter().product(), count).map(|()| data)
    }

    /// Sets some data to the words of `count` items.
    pub(super) fn set(&mut self, name: &str, item: Item, count: usize, mut words: Cow<[u32]>) -> Result<()> {
        let data = self.fitting(name, Purpose::Set, item, Some(count))?;
        data::settle_bools(target::ty(&self.program, &data), &mut words);
        self.work(|session| match &data {
            Target::Scalar(view) => session.write_scalar(view, &words),
            Target::Stream(view) => session.write_stream(view, &words),
            Target::Size(_) => Ok(()),
        })?;
        self.unset.retain(|leaf| !target::overlap(leaf, &data));
        Ok(())
    }

    /// The words of some data, which must make `count` items if there is a count.
    pub(super) fn get(&mut self, name: &str, item: Item, count: Option<usize>) -> Result<Vec<u32>> {
        let data = self.fitting(name, Purpose::Get, item, count)?;
        self.work(|session| target::read(session, &data))
    }

    /// Executes CONTROL once.
    pub(super) fn execute(&mut self) -> Result<()> {
        if self.unset.is_empty() {
            return self.work(Session::execute);
        }
        let names: Vec<_> = self.unset.iter().map(|leaf| target::name(&self.program, leaf)).collect();
        let (program, names) = (&self.program.name, listed(&names));
        Err(Error::usage(format!("`{program}` cannot execute before all its `extern in` data is set; set {names}")))
    }

    /// What the last `show` displayed.
    pub(super) fn picture(&mut self) -> Result<Option<Picture>> {
        let words = self.work(Session::picture)?;
        Ok(self.program.show.as_ref().zip(words).map(|(show, words)| {
            let shape = extents(&self.program.streams[show.stream.global].shape, self.session.sizes());
            let array = Array { shape, words };
            let [width, height] = array.picture_size().map(|side| side as usize);
            Picture { width, height, pixels: picture::pixels(&self.program, show, &array) }
        }))
    }

    /// Waits for the device, and hands over the times so far.
    pub(super) fn finish(&mut self) -> Result<Vec<KernelTime>> {
        let timings = self.work(Session::finish)?;
        let kernels = self.program.kernels.values().iter().zip(timings.kernels).filter(|(kernel, _)| kernel.reported);
        let times = kernels.map(|(kernel, time)| KernelTime {
            name: kernel.name.to_string(),
            line: Place::in_program(&self.program, kernel.span).start.line,
            launches: time.launches,
            time: Duration::try_from_secs_f64(time.ms / 1e3).unwrap_or_default(),
        });
        Ok(times.collect())
    }

    /// The `extern` stream, or the field of one, that `name` stands for.
    pub(super) fn stream(&self, name: &str) -> Result<StreamView> {
        match data::find(&self.program, name, Purpose::Refer)? {
            Target::Stream(view) => Ok(view),
            _ => Err(Error::usage(format!("`{name}` is a scalar, but only streams are shared or borrowed"))),
        }
    }
}

impl Drop for State {
    /// A session that is dropped while the device is busy would keep the device open for ever.
    fn drop(&mut self) {
        drop(self.device.scoped(|| Ok(self.session.finish())));
    }
}
