//! The data of a run, kept so that an editor can look at it.

mod window;

use std::sync::Arc;

use cgis_driver::value;
use cgis_ir::{Base, Bits, Channels, Constant, Encoding, Format, Vector};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;

pub use self::window::Plane;

/// The greatest integer that JavaScript tells from its neighbours.
const MAX_SAFE_INTEGER: u128 = (1 << f64::MANTISSA_DIGITS) - 1;

/// A run's scalars, its output streams and its picture. Each field of a struct is an entry of its own, and so is each
/// vector in the elements of a stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    /// The input scalars, as they were before the first step.
    pub inputs: Vec<(String, Constant)>,
    pub outputs: Vec<(String, Constant)>,
    pub streams: Vec<KeptStream>,
    pub picture: Option<Picture>,
    /// The part of the time for data that went into reading results.
    pub readback_ms: f64,
}

/// A stream of vectors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptStream {
    pub name: String,
    ty: Vector,
    format: Option<Format>,
    shape: Vec<u32>,
    /// The least and the greatest finite component.
    range: Option<[Bits; 2]>,
    stored: Option<Stored>,
}

/// What `show` displayed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub last: KeptStream,
    pub(crate) channels: Option<Channels>,
    /// The pictures of some steps before the last, each after its step's number.
    pub(crate) earlier: Vec<(u32, Stored)>,
}

/// Elements in the stored form. They are serialised as one block of bytes, for a process on the same machine.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored(pub(crate) Arc<Vec<u8>>);

impl Kept {
    /// The memory that its elements take.
    pub fn bytes(&self) -> usize {
        let streams = self.streams.iter().chain(self.picture.iter().map(|picture| &picture.last));
        let frames = self.picture.iter().flat_map(|picture| &picture.earlier).map(|(_, stored)| stored);
        streams.flat_map(|stream| &stream.stored).chain(frames).map(|stored| stored.0.len()).sum()
    }

    /// Lets go of all elements.
    pub fn shed(&mut self) {
        self.streams.iter_mut().for_each(|stream| stream.stored = None);
        if let Some(picture) = &mut self.picture {
            (picture.last.stored, picture.earlier) = (None, Vec::new());
        }
    }
}

impl KeptStream {
    /// A stream with its elements, unless they were too many.
    pub(crate) fn new(
        name: String,
        ty: Vector,
        format: Option<Format>,
        shape: Vec<u32>,
        bytes: Option<Vec<u8>>,
    ) -> Self {
        let mut stream = Self { name, ty, format, shape, range: None, stored: None };
        let (encoding, all) = (stream.encoding(), bytes.as_deref().unwrap_or_default());
        let components = all.chunks_exact(encoding.bytes()).map(|stored| encoding.read(stored));
        stream.range = extremes(ty.base, components.filter(|&bits| ty.base.real(bits).is_finite()));
        stream.stored = bytes.map(|bytes| Stored(Arc::new(bytes)));
        stream
    }

    fn encoding(&self) -> Encoding {
        Encoding { base: self.ty.base, format: self.format }
    }

    /// Whether it has its elements.
    pub fn is_kept(&self) -> bool {
        self.stored.is_some()
    }

    /// All but its elements.
    pub fn to_json(&self) -> serde_json::Value {
        let [min, max] = [0, 1].map(|end| self.range.map(|range| number_json(self.ty.base, range[end])));
        json!({
            "name": self.name, "type": self.ty.to_string(), "format": self.format.map(Format::name),
            "components": self.ty.width, "shape": self.shape, "min": min, "max": max, "kept": self.is_kept(),
        })
    }
}

impl Picture {
    /// All but its elements, for a run of so many steps.
    pub fn to_json(&self, steps: u32) -> serde_json::Value {
        let mut json = self.last.to_json();
        json["frames"] = self.earlier.iter().map(|(step, _)| *step).chain([steps]).collect();
        json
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
fn number_json(base: Base, bits: Bits) -> serde_json::Value {
    let text = match base {
        // Going through text keeps 0.1 from widening to 0.10000000149011612.
        Base::Float => f32::from_bits(bits as u32).to_string(),
        Base::Double if base.real(bits).is_finite() => return base.real(bits).into(),
        Base::Double => base.real(bits).to_string(),
        Base::Uint | Base::Int | Base::Ulong | Base::Long | Base::Bool => return integer_json(base.integer(bits)),
    };
    text.parse().ok().and_then(serde_json::Number::from_f64).map_or_else(|| text.into(), Into::into)
}

fn integer_json(integer: i128) -> serde_json::Value {
    if integer.unsigned_abs() <= MAX_SAFE_INTEGER { (integer as i64).into() } else { integer.to_string().into() }
}

/// The name, the type and the value of each scalar, for an editor.
pub fn scalars_json(scalars: &[(String, Constant)]) -> serde_json::Value {
    let entry = |(name, value): &(_, Constant)| json!({"name": name, "type": value.ty.to_string(), "value": editor_json(value)});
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
