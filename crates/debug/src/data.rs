//! A driver's data as it is before one step.

use std::collections::HashMap;

use cgis_driver::Driver;
use cgis_hir::{Holder, Probe};
use cgis_ir::{Binding, Bits, Codec, Evaluator, Frame, Given, SizeId, StreamView, Stuck, World, shape};

/// The most statements that an expression of the user's may run.
const PROBE_FUEL: u64 = 1_000_000;

/// The data, and a position in it.
pub(super) struct Data<'a> {
    pub(super) driver: &'a mut Driver,
    /// The sizes of the running launch, and its element. Both are empty between launches.
    domain: Vec<u32>,
    position: Vec<u32>,
    /// The streams that have been read.
    streams: HashMap<StreamView, (Codec, Vec<u8>)>,
}

/// The number of the element at `position`, if `shape` has one there.
pub(super) fn number_of(position: &[u32], shape: &[u32]) -> Option<u64> {
    // A stream of one dimension is a picture of one row.
    let (position, beyond) = position.split_at_checked(shape.len())?;
    let inside = beyond.iter().all(|&at| at == 0) && position.iter().zip(shape).all(|(at, size)| at < size);
    inside.then(|| position.iter().zip(shape).rfold(0, |sum, (&at, &size)| sum * u64::from(size) + u64::from(at)))
}

/// A position as an index.
pub(super) fn spell(position: &[u32]) -> String {
    format!("{position:?}")
}

impl<'a> Data<'a> {
    /// The data before a launch over `domain`, at its first element.
    pub(super) fn new(driver: &'a mut Driver, domain: &[SizeId]) -> Self {
        let mut data = Self { driver, domain: Vec::new(), position: vec![0; domain.len()], streams: HashMap::new() };
        data.domain = data.sizes(domain);
        data
    }

    /// The sizes of the launch.
    pub(super) fn domain(&self) -> &[u32] {
        &self.domain
    }

    /// Moves to the element with this number.
    pub(super) fn go_to(&mut self, number: u64) {
        self.position = shape::position(number, &self.domain);
    }

    /// A stream's sizes.
    pub(super) fn shape(&self, stream: &StreamView) -> Vec<u32> {
        self.sizes(&self.driver.program().streams[stream.global].shape)
    }

    fn sizes(&self, shape: &[SizeId]) -> Vec<u32> {
        shape::extents(shape, self.driver.sizes())
    }

    /// What a launched function gets for `binding`.
    pub(super) fn bound(&mut self, binding: &Binding) -> Result<Given, Stuck> {
        Ok(Given::Value(match binding {
            Binding::Stream(view) => return Ok(Given::Stream(view.clone())),
            Binding::Size(size) => vec![self.driver.sizes()[size.index()].into()],
            Binding::Scalar(view) => self.driver.value(view).map_err(|_| Stuck::Ended)?.components().to_vec(),
            Binding::Element(view) => {
                let number = number_of(&self.position, &self.domain).ok_or(Stuck::NeedsStreams)?;
                self.element(view, number as usize)?
            }
        }))
    }

    /// What `holder` has in `frame`, or in CONTROL if there is none.
    pub(super) fn held(&mut self, holder: &Holder, frame: Option<&Frame>) -> Result<Given, Stuck> {
        let frame = frame.ok_or(Stuck::NeedsStreams);
        let stream = |id: usize| frame?.streams[id].clone().ok_or(Stuck::NeedsStreams);
        Ok(match holder {
            Holder::Variable(variable) => Given::Value(frame?.variables[variable.index()].clone()),
            Holder::Stream(id) => Given::Stream(stream(id.index())?),
            Holder::Extent(id, _, axis) => Given::Value(vec![self.extent(&stream(id.index())?, (*axis).into()).into()]),
            Holder::Position => Given::Value(self.position.iter().copied().map(Bits::from).collect()),
            Holder::Global(binding) => self.bound(binding)?,
        })
    }

    /// The components of an expression of the user's, or why there are none.
    pub(super) fn probe(&mut self, probe: &Probe, frame: Option<&Frame>) -> Result<Vec<Bits>, String> {
        let args: Result<Vec<Given>, Stuck> = probe.args.iter().map(|holder| self.held(holder, frame)).collect();
        let run = |args| Evaluator::new(&probe.functions, PROBE_FUEL).within(self).call_with(probe.function, args);
        match args.and_then(run) {
            Ok(mut results) => Ok(results.pop().expect("the last parameter of a probe is its value")),
            Err(Stuck::OutOfFuel) => Err(format!("this has not ended after {PROBE_FUEL} statements")),
            Err(Stuck::NeedsStreams | Stuck::Ended) => Err("the data cannot be read".into()),
        }
    }
}

impl World for Data<'_> {
    fn position(&self) -> &[u32] {
        &self.position
    }

    fn extent(&self, stream: &StreamView, axis: usize) -> u32 {
        self.shape(stream)[axis]
    }

    fn element(&mut self, stream: &StreamView, number: usize) -> Result<Vec<Bits>, Stuck> {
        if !self.streams.contains_key(stream) {
            let bytes = self.driver.read(stream).map_err(|_| Stuck::Ended)?;
            self.streams.insert(stream.clone(), (self.driver.program().element_codec(stream), bytes));
        }
        let (codec, bytes) = &self.streams[stream];
        Ok(codec.decode(&bytes[number * codec.bytes()..][..codec.bytes()]))
    }

    fn reach(&mut self, _: &Frame) -> Result<(), Stuck> {
        Ok(())
    }
}
