//! The data of a run, kept so that an editor can look at it.

mod captured;
mod window;

use std::sync::Arc;

use cgis_driver::value;
use cgis_ir::{Base, Bits, Channels, Constant, Encoding, Format, Vector};
use cgis_protocol::{self as protocol, Datum};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::window::Plane;

/// The greatest integer that JavaScript tells from its neighbours.
const MAX_SAFE_INTEGER: u128 = (1 << f64::MANTISSA_DIGITS) - 1;

/// A run's scalars, its output streams and its picture. Each field of a struct is an entry of its own, and so is each
/// vector in the elements of a stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunData {
    /// The input scalars, as they were before the first step.
    pub inputs: Vec<(String, Constant)>,
    pub outputs: Vec<(String, Constant)>,
    pub streams: Vec<StreamData>,
    pub picture: Option<Picture>,
    /// The part of the time for data that went into reading results.
    pub readback_ms: f64,
}

/// A stream of vectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StreamData {
    pub name: String,
    ty: Vector,
    format: Option<Format>,
    shape: Vec<u32>,
    /// The least and the greatest finite value of each component.
    ranges: Vec<Option<[Bits; 2]>>,
    stored: Option<Stored>,
    /// In a capture, a byte for each position, which is zero if that has no value.
    reached: Option<Stored>,
}

/// What `show` displayed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub last: StreamData,
    pub(crate) channels: Option<Channels>,
    /// The pictures of some steps before the last, each after its step's number.
    pub(crate) earlier: Vec<(u32, Stored)>,
}

/// Elements in the stored form. They are serialised as one block of bytes, for a process on the same machine.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored(pub(crate) Arc<Vec<u8>>);

impl RunData {
    /// The memory that its elements take.
    pub fn bytes(&self) -> usize {
        let streams = self.streams.iter().chain(self.picture.iter().map(|picture| &picture.last));
        let frames = self.picture.iter().flat_map(|picture| &picture.earlier).map(|(_, stored)| stored);
        streams.map(StreamData::bytes).chain(frames.map(|stored| stored.0.len())).sum()
    }

    /// Lets go of all elements.
    pub fn drop_elements(&mut self) {
        self.streams.iter_mut().for_each(|stream| stream.stored = None);
        if let Some(picture) = &mut self.picture {
            picture.last.stored = None;
            picture.earlier = Vec::new();
        }
    }
}

impl StreamData {
    /// A stream with its elements, unless they were too many.
    pub(crate) fn new(
        name: String,
        ty: Vector,
        format: Option<Format>,
        shape: Vec<u32>,
        bytes: Option<Vec<u8>>,
    ) -> Self {
        let ranges = vec![None; ty.width.into()];
        let mut stream = Self { name, ty, format, shape, ranges, stored: None, reached: None };
        if let Some(bytes) = bytes {
            stream.fill(bytes);
        }
        stream
    }

    fn fill(&mut self, bytes: Vec<u8>) {
        let base = self.ty.base;
        let range =
            |component| extremes(base, self.column(&bytes, component).filter(|&bits| base.real(bits).is_finite()));
        self.ranges = (0..self.ty.width.into()).map(range).collect();
        self.stored = Some(Stored(Arc::new(bytes)));
    }

    fn encoding(&self) -> Encoding {
        Encoding { base: self.ty.base, format: self.format }
    }

    fn element_bytes(&self) -> usize {
        self.encoding().bytes() * usize::from(self.ty.width)
    }

    fn component(&self, element: &[u8], index: usize) -> Bits {
        self.encoding().read(&element[index * self.encoding().bytes()..])
    }

    fn check_component(&self, index: usize) -> Result<(), String> {
        let last = usize::from(self.ty.width) - 1;
        if index > last { Err(format!("the last component of `{}` is {last}", self.name)) } else { Ok(()) }
    }

    /// Whether the element with this number has a value.
    fn is_reached(&self, number: usize) -> bool {
        self.reached.as_ref().is_none_or(|reached| reached.0[number] != 0)
    }

    /// One component of each of the `stored` elements that has a value.
    fn column(&self, stored: &[u8], index: usize) -> impl Iterator<Item = Bits> {
        let elements = stored.chunks_exact(self.element_bytes()).enumerate();
        elements.filter(|(number, _)| self.is_reached(*number)).map(move |(_, element)| self.component(element, index))
    }

    /// The least and the greatest finite value of all components.
    fn range(&self) -> Option<[Bits; 2]> {
        extremes(self.ty.base, self.ranges.iter().flatten().flatten().copied())
    }

    /// The memory that its elements take.
    pub fn bytes(&self) -> usize {
        self.stored.as_ref().map_or(0, |stored| stored.0.len())
    }

    /// Whether it has its elements.
    pub fn has_elements(&self) -> bool {
        self.stored.is_some()
    }

    /// All but its elements.
    pub fn to_protocol(&self) -> protocol::Stream {
        let ends = |range: [Bits; 2]| range.map(|end| datum(self.ty.base, end));
        let [min, max] = self.range().map_or([None, None], |range| ends(range).map(Some));
        protocol::Stream {
            name: self.name.clone(),
            ty: self.ty.to_string(),
            format: self.format.map(Format::name),
            components: self.ty.width,
            shape: self.shape.clone(),
            min,
            max,
            ranges: self.ranges.iter().map(|range| range.map(ends)).collect(),
            captured: self.reached.is_some(),
            kept: self.has_elements(),
            frames: None,
            step: None,
            stale: None,
        }
    }
}

impl Picture {
    /// All but its elements, for a run of so many steps.
    pub fn to_protocol(&self, steps: u32) -> protocol::Stream {
        let frames = self.earlier.iter().map(|(step, _)| *step).chain([steps]).collect();
        protocol::Stream { frames: Some(frames), ..self.last.to_protocol() }
    }
}

/// Measures values from the least of a range to its greatest.
struct Scale {
    base: Base,
    least: Bits,
    greatest: Bits,
}

impl Scale {
    fn new(base: Base, range: Option<[Bits; 2]>) -> Self {
        let [least, greatest] = range.unwrap_or_default();
        Self { base, least, greatest }
    }

    /// From 0 for the least to 1 for the greatest, or 0 if they are equal.
    fn fraction(&self, bits: Bits) -> f64 {
        self.above_least(bits) / self.above_least(self.greatest).max(f64::MIN_POSITIVE)
    }

    /// Large integers can be near each other, and large doubles too far apart for a difference.
    fn above_least(&self, bits: Bits) -> f64 {
        if self.base.is_floating() {
            self.base.real(bits) / 2.0 - self.base.real(self.least) / 2.0
        } else {
            (self.base.integer(bits) - self.base.integer(self.least)) as f64
        }
    }
}

/// The least and the greatest of some components, if there are any. A NaN counts only among NaNs.
fn extremes(base: Base, components: impl Iterator<Item = Bits>) -> Option<[Bits; 2]> {
    let is_less =
        |a, b| if base.is_floating() { base.real(a) < base.real(b) } else { base.integer(a) < base.integer(b) };
    components.map(|bits| [bits; 2]).reduce(|[least, greatest], [next, _]| {
        if base.real(least).is_nan() {
            return [next; 2];
        }
        [if is_less(next, least) { next } else { least }, if is_less(greatest, next) { next } else { greatest }]
    })
}

/// One component for an editor, as in [`editor_json`], but a `bool` is 0 or 1.
fn datum(base: Base, bits: Bits) -> Datum {
    let text = match base {
        // Going through text keeps 0.1 from widening to 0.10000000149011612.
        Base::Float => f32::from_bits(bits as u32).to_string(),
        Base::Double if base.real(bits).is_finite() => return Datum(base.real(bits).into()),
        Base::Double => base.real(bits).to_string(),
        Base::Uint | Base::Int | Base::Ulong | Base::Long | Base::Bool => {
            return Datum(integer_json(base.integer(bits)));
        }
    };
    Datum(text.parse().ok().and_then(serde_json::Number::from_f64).map_or_else(|| text.into(), Into::into))
}

fn integer_json(integer: i128) -> serde_json::Value {
    if integer.unsigned_abs() <= MAX_SAFE_INTEGER { (integer as i64).into() } else { integer.to_string().into() }
}

/// The name, the type and the value of each scalar, for an editor.
pub fn scalars_to_protocol(scalars: &[(String, Constant)]) -> Vec<protocol::Scalar> {
    let entry = |(name, value): &(String, Constant)| protocol::Scalar {
        name: name.clone(),
        ty: value.ty.to_string(),
        value: protocol::Value(editor_json(value)),
    };
    scalars.iter().map(entry).collect()
}

/// A value as a data file holds it, except that an integer is a string of digits if JavaScript would round it.
fn editor_json(value: &Constant) -> serde_json::Value {
    fn protect(json: &mut serde_json::Value) {
        use serde_json::Value::{Array, Bool, Null, Number, Object, String};
        match json {
            Array(items) => items.iter_mut().for_each(protect),
            Object(fields) => fields.values_mut().for_each(protect),
            Number(number) => number.as_i128().into_iter().for_each(|integer| *json = integer_json(integer)),
            Null | Bool(_) | String(_) => {}
        }
    }
    let mut json = value::to_json(value);
    protect(&mut json);
    json
}

impl Serialize for Stored {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Arc::new(<&[u8]>::deserialize(deserializer)?.to_vec())))
    }
}
