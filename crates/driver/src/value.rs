//! Single values, as JSON and as text.

use std::fmt;

use cgis_ir::{Base, Constant, Type};
use serde::ser::{SerializeMap, SerializeSeq};
use serde::{Deserialize, Serialize, Serializer};

/// A scalar's value, or one element of a stream.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    pub ty: Type,
    pub words: Vec<u32>,
}

impl Value {
    /// The value as a data file holds it.
    pub fn to_json(&self) -> serde_json::Value {
        // Going through text keeps 0.1 from widening to 0.10000000149011612.
        let text = serde_json::to_string(&AsJson { ty: &self.ty, words: &self.words });
        text.and_then(|text| serde_json::from_str(&text)).expect("every value has a form in JSON")
    }
}

/// Writes the value as CGiS source would, with the names of a struct's fields.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(vector) = self.ty.as_vector() {
            return Constant::from_fn(vector, |i| self.words[i]).fmt(f);
        }
        for (index, field) in (0..).zip(self.ty.fields()) {
            let value = Self { ty: field.ty.clone(), words: self.words[self.ty.words_at(&[index])].to_vec() };
            write!(f, "{}{}: {value}", if index == 0 { "{" } else { ", " }, field.name)?;
        }
        f.write_str("}")
    }
}

/// Serialises words as the JSON of their type: a vector is an array, and a struct an object.
pub struct AsJson<'a> {
    pub ty: &'a Type,
    pub words: &'a [u32],
}

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.ty {
            Type::Vector(vector) if vector.width == 1 => Component(vector.base, self.words[0]).serialize(serializer),
            Type::Vector(vector) => {
                let mut array = serializer.serialize_seq(Some(self.words.len()))?;
                self.words.iter().try_for_each(|&word| array.serialize_element(&Component(vector.base, word)))?;
                array.end()
            }
            Type::Struct(definition) => {
                let mut object = serializer.serialize_map(Some(definition.fields.len()))?;
                let mut rest = self.words;
                for field in &definition.fields {
                    let words;
                    (words, rest) = rest.split_at(field.ty.words() as usize);
                    object.serialize_entry(field.name.as_str(), &AsJson { ty: &field.ty, words })?;
                }
                object.end()
            }
        }
    }
}

/// One word of a base type.
struct Component(Base, u32);

impl Serialize for Component {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let float = f32::from_bits(self.1);
        match self.0 {
            Base::Uint => serializer.serialize_u32(self.1),
            Base::Int => serializer.serialize_i32(self.1.cast_signed()),
            Base::Bool => serializer.serialize_bool(self.1 != 0),
            Base::Float if float.is_finite() => serializer.serialize_f32(float),
            Base::Float => serializer.collect_str(&float),
        }
    }
}
