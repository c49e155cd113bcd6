//! A driver's data as it is before one step, for the evaluator to run an element or an expression on.
//!
//! A stream is copied from the driver when it is first read. Nothing is ever written back: what an element stores in
//! place is kept beside the copy, so that the same element can read it again.

use std::collections::HashMap;

use cgis_driver::Driver;
use cgis_hir::{Expression, Holder};
use cgis_ir::{
    Binding, Bits, Codec, Constant, Effect, Evaluator, Frame, Given, Launch, Stmt, Stored, StreamId, StreamView, Stuck,
    World, scalar, shape,
};

/// The most statements that an expression of the user's may run.
pub(super) const EXPRESSION_FUEL: u64 = 1_000_000;

/// The data, and a position in it.
pub(super) struct Data<'a> {
    pub(super) driver: &'a mut Driver,
    /// The sizes of the running launch, and its element. Both are empty between launches.
    domain: Vec<u32>,
    position: Vec<u32>,
    /// The streams that have been read.
    streams: HashMap<StreamView, (Codec, Vec<u8>)>,
    /// The streams that the launch takes in place.
    in_place: Vec<StreamView>,
    /// What this element has stored to those: by stream, element and component.
    stored: HashMap<(StreamId, usize, usize), Bits>,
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
    /// The data between two launches.
    pub(super) fn new(driver: &'a mut Driver) -> Self {
        Self {
            driver,
            domain: Vec::new(),
            position: Vec::new(),
            streams: HashMap::new(),
            in_place: Vec::new(),
            stored: HashMap::new(),
        }
    }

    /// The data before a launch with these `extents`, at its first element.
    pub(super) fn before(driver: &'a mut Driver, launch: &Launch, extents: &[u32]) -> Self {
        let in_place = launch.in_place(&driver.program().functions);
        Self { domain: extents.to_vec(), position: vec![0; extents.len()], in_place, ..Self::new(driver) }
    }

    /// The sizes of the launch.
    pub(super) fn domain(&self) -> &[u32] {
        &self.domain
    }

    /// Moves to the element with this number.
    pub(super) fn go_to(&mut self, number: u64) {
        self.position = shape::position(number, &self.domain);
        self.stored.clear();
    }

    /// A stream's sizes.
    pub(super) fn shape(&self, stream: &StreamView) -> Vec<u32> {
        self.driver.shape(stream)
    }

    /// The number of the first component of a field, among those of its stream's whole elements.
    fn first_component(&self, stream: &StreamView) -> usize {
        self.driver.program().streams[stream.global].element.components_at(&stream.fields).start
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
            Holder::Extent(id, _, axis) => {
                Given::Value(vec![self.shape(&stream(id.index())?)[usize::from(*axis)].into()])
            }
            Holder::Position => Given::Value(self.position.iter().copied().map(Bits::from).collect()),
            Holder::Counter(axis) => Given::Value(vec![self.position[usize::from(*axis)].into()]),
            Holder::Global(binding) => self.bound(binding)?,
        })
    }

    /// The components of an expression of the user's, or why there are none.
    pub(super) fn evaluate(&mut self, expression: &Expression, frame: Option<&Frame>) -> Result<Vec<Bits>, String> {
        let args: Result<Vec<Given>, Stuck> = expression.args.iter().map(|holder| self.held(holder, frame)).collect();
        let mut world = Observed { data: self, observer: &mut Unobserved };
        let mut evaluator = Evaluator::new(&expression.functions, EXPRESSION_FUEL).within(&mut world);
        match args.and_then(|args| evaluator.call_with(expression.function, args)) {
            Ok(mut results) => Ok(results.pop().expect("the last parameter of an expression is its value")),
            Err(Stuck::OutOfFuel) => Err(format!("it has not ended after {EXPRESSION_FUEL} statements")),
            Err(Stuck::Failed) => Err("an assertion fails in it".into()),
            Err(Stuck::NeedsStreams | Stuck::Ended) => Err("the data cannot be read".into()),
        }
    }

    /// That of the running element. It is empty between launches.
    pub(super) fn position(&self) -> &[u32] {
        &self.position
    }

    /// The components of the element with this number, after the stores of the running one.
    pub(super) fn element(&mut self, stream: &StreamView, number: usize) -> Result<Vec<Bits>, Stuck> {
        if !self.streams.contains_key(stream) {
            let bytes = self.driver.read(stream).map_err(|_| Stuck::Ended)?;
            self.streams.insert(stream.clone(), (self.driver.program().element_codec(stream), bytes));
        }
        let (codec, bytes) = &self.streams[stream];
        let mut components = codec.decode(&bytes[number * codec.bytes()..][..codec.bytes()]);
        for (component, bits) in (self.first_component(stream)..).zip(&mut components) {
            *bits = *self.stored.get(&(stream.global, number, component)).unwrap_or(bits);
        }
        Ok(components)
    }

    /// No read could tell of a store to a stream that is not taken in place, so that is dropped.
    fn store(&mut self, stream: &StreamView, number: usize, stored: Stored) -> Result<(), Stuck> {
        if !self.in_place.iter().any(|view| view.overlaps(stream)) {
            return Ok(());
        }
        let mut element = self.element(stream, number)?;
        let codec = self.driver.program().element_codec(stream);
        for &(component, bits) in &stored.components {
            let base = codec.components()[component].1.base;
            let old = element[component];
            element[component] = stored.combine.map_or(bits, |combine| scalar::binary(combine.op(), base, old, bits));
        }
        // A narrow stream rounds what it holds.
        let element = codec.decode(&codec.encode(&element));
        for (component, bits) in (self.first_component(stream)..).zip(element) {
            self.stored.insert((stream.global, number, component), bits);
        }
        Ok(())
    }
}

/// Whoever watches the evaluator run code on the [`Data`]. Its methods are called as those of [`World`] are.
pub(super) trait Observer {
    fn reach(&mut self, _frame: &Frame, _data: &mut Data) -> Result<(), Stuck> {
        Ok(())
    }

    fn print(&mut self, _frame: &Frame, _values: Vec<Constant>, _data: &mut Data) {}

    fn note(&mut self, _frame: &Frame, _stmt: &Stmt, _effect: Effect) {}
}

/// Watches nothing. What a user's expression prints is no part of the run.
struct Unobserved;

impl Observer for Unobserved {}

/// The data with its observer, as the evaluator takes them.
pub(super) struct Observed<'a, 'data> {
    pub(super) data: &'a mut Data<'data>,
    pub(super) observer: &'a mut dyn Observer,
}

impl World for Observed<'_, '_> {
    fn position(&self) -> &[u32] {
        self.data.position()
    }

    fn extent(&self, stream: &StreamView, axis: usize) -> u32 {
        self.data.shape(stream)[axis]
    }

    fn element(&mut self, stream: &StreamView, number: usize) -> Result<Vec<Bits>, Stuck> {
        self.data.element(stream, number)
    }

    fn store(&mut self, stream: &StreamView, number: usize, stored: Stored) -> Result<(), Stuck> {
        self.data.store(stream, number, stored)
    }

    fn print(&mut self, frame: &Frame, values: Vec<Constant>) {
        self.observer.print(frame, values, self.data);
    }

    fn reach(&mut self, frame: &Frame) -> Result<(), Stuck> {
        self.observer.reach(frame, self.data)
    }

    fn note(&mut self, frame: &Frame, stmt: &Stmt, effect: Effect) {
        self.observer.note(frame, stmt, effect);
    }
}
