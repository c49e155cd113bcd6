//! Single values, as JSON and as text.

use cgis_ir::{Base, Bits, Constant, Type};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

/// The value as a data file holds it.
pub fn to_json(value: &Constant) -> serde_json::Value {
    // Going through text keeps 0.1 from widening to 0.10000000149011612.
    serde_json::from_str(&to_json_text(value)).expect("what serde_json writes is JSON")
}

/// The text of that.
pub(crate) fn to_json_text(value: &Constant) -> String {
    let json = AsJson { ty: &value.ty, components: value.components() };
    serde_json::to_string(&json).expect("every value has a form in JSON")
}

/// The value as text. If it has an array in it, that ends after the last component within so many characters.
pub fn abridged(value: &Constant, width: usize) -> String {
    let text = value.to_string();
    if !value.ty.has_array() || text.len() <= width {
        return text;
    }
    match text[..text.floor_char_boundary(width)].rfind(", ") {
        Some(end) => format!("{}, …", &text[..end]),
        None => text,
    }
}

/// Serialises components as the JSON of their type: a struct is an object, and anything else with parts is an array.
pub struct AsJson<'a> {
    pub ty: &'a Type,
    pub components: &'a [Bits],
}

impl Serialize for AsJson<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.ty {
            Type::Vector(vector) if vector.width == 1 => {
                Component(vector.base, self.components[0]).serialize(serializer)
            }
            Type::Vector(vector) => {
                serializer.collect_seq(self.components.iter().map(|&bits| Component(vector.base, bits)))
            }
            Type::Matrix(items) | Type::Array(items) => {
                let parts = self.components.chunks(items.ty.components() as usize);
                serializer.collect_seq(parts.map(|components| AsJson { ty: &items.ty, components }))
            }
            Type::Struct(definition) => {
                let mut object = serializer.serialize_map(Some(definition.fields.len()))?;
                let mut rest = self.components;
                for field in &definition.fields {
                    let components;
                    (components, rest) = rest.split_at(field.ty.components() as usize);
                    object.serialize_entry(field.name.as_str(), &AsJson { ty: &field.ty, components })?;
                }
                object.end()
            }
        }
    }
}

/// One number or `bool`.
struct Component(Base, Bits);

impl Serialize for Component {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(base, bits) = *self;
        match base {
            Base::Uint | Base::Ulong => serializer.serialize_u64(bits),
            Base::Int | Base::Long => serializer.serialize_i64(base.integer(bits) as i64),
            Base::Bool => serializer.serialize_bool(bits != 0),
            Base::Float | Base::Double if !base.real(bits).is_finite() => serializer.collect_str(&base.real(bits)),
            Base::Float => serializer.serialize_f32(f32::from_bits(bits as u32)),
            Base::Double => serializer.serialize_f64(f64::from_bits(bits)),
        }
    }
}
