//! The data of a run, kept so that an editor can look at it.

mod window;

use std::sync::Arc;

use cgis_driver::value::Value;
use cgis_ir::{Base, Channels, Vector};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;

pub use self::window::Plane;

/// A run's scalars, its output streams and its picture. Each field of a struct is an entry of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    /// The input scalars, as they were before the first step.
    pub inputs: Vec<(String, Value)>,
    pub outputs: Vec<(String, Value)>,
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
    shape: Vec<u32>,
    /// The least and the greatest finite component.
    range: Option<[f64; 2]>,
    words: Option<Words>,
}

/// What `show` displayed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Picture {
    pub last: KeptStream,
    pub(crate) channels: Option<Channels>,
    /// The pictures of some steps before the last, each after its step's number.
    pub(crate) earlier: Vec<(u32, Words)>,
}

/// Elements, one after the other. They are serialised as one block of bytes, for a process on the same machine.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Words(pub(crate) Arc<Vec<u32>>);

impl Kept {
    /// The memory that its elements take.
    pub fn bytes(&self) -> usize {
        let streams = self.streams.iter().chain(self.picture.iter().map(|picture| &picture.last));
        let frames = self.picture.iter().flat_map(|picture| &picture.earlier).map(|(_, words)| words);
        streams.flat_map(|stream| &stream.words).chain(frames).map(|words| size_of_val(&words.0[..])).sum()
    }

    /// Lets go of all elements.
    pub fn shed(&mut self) {
        self.streams.iter_mut().for_each(|stream| stream.words = None);
        if let Some(picture) = &mut self.picture {
            (picture.last.words, picture.earlier) = (None, Vec::new());
        }
    }
}

impl KeptStream {
    /// A stream with its elements, unless they were too many.
    pub(crate) fn new(name: String, ty: Vector, shape: Vec<u32>, words: Option<Vec<u32>>) -> Self {
        let (mut least, mut greatest) = (f64::INFINITY, f64::NEG_INFINITY);
        for &word in words.as_deref().unwrap_or_default() {
            let value = number(ty.base, word);
            if value.is_finite() {
                (least, greatest) = (least.min(value), greatest.max(value));
            }
        }
        let range = (least <= greatest).then_some([least, greatest]);
        Self { name, ty, shape, range, words: words.map(|words| Words(Arc::new(words))) }
    }

    /// Whether it has its elements.
    pub fn is_kept(&self) -> bool {
        self.words.is_some()
    }

    /// All but its elements.
    pub fn to_json(&self) -> serde_json::Value {
        let [min, max] = [0, 1].map(|end| self.range.map(|range| number_json(self.ty.base, range[end])));
        json!({
            "name": self.name, "type": self.ty.to_string(), "components": self.ty.width, "shape": self.shape,
            "min": min, "max": max, "kept": self.is_kept(),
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

/// A component's value, exactly.
fn number(base: Base, word: u32) -> f64 {
    match base {
        Base::Float => f32::from_bits(word).into(),
        Base::Int => word.cast_signed().into(),
        Base::Uint | Base::Bool => word.into(),
    }
}

/// The JSON of what [`number`] gave.
fn number_json(base: Base, value: f64) -> serde_json::Value {
    if base != Base::Float {
        return (value as i64).into();
    }
    // Going through text keeps 0.1 from widening to 0.10000000149011612.
    let text = (value as f32).to_string();
    text.parse().ok().and_then(serde_json::Number::from_f64).map_or_else(|| text.into(), Into::into)
}

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytemuck::cast_slice(&self.0))
    }
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        let mut words = vec![0u32; bytes.len().div_ceil(size_of::<u32>())];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        Ok(Self(Arc::new(words)))
    }
}
