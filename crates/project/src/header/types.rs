//! C structs with the layout of the program's.

use cgis_ir::{Base, Struct, Type};

use super::{names, text};

/// The structs in these types, each once and after those that it holds.
pub(super) fn structs<'a>(types: impl Iterator<Item = &'a Type>) -> Vec<&'a Struct> {
    fn collect<'a>(ty: &'a Type, found: &mut Vec<&'a Struct>) {
        if let Type::Struct(definition) = ty
            && found.iter().all(|known| known.name != definition.name)
        {
            definition.fields.iter().for_each(|field| collect(&field.ty, found));
            found.push(definition);
        }
    }
    let mut found = Vec::new();
    types.for_each(|ty| collect(ty, &mut found));
    found
}

/// A `typedef` for each of `structs`, under the identifier at its place.
pub(super) fn definitions(structs: &[&Struct], identifiers: &[String]) -> String {
    let mut out = String::new();
    for (definition, identifier) in structs.iter().zip(identifiers) {
        out.push_str("\ntypedef struct {\n");
        let names = names::fields(definition.fields.iter().map(|field| field.name.as_str()));
        for (field, name) in definition.fields.iter().zip(names) {
            let member = match &field.ty {
                Type::Vector(vector) if vector.width == 1 => format!("{} {name}", word(vector.base)),
                Type::Vector(vector) => format!("{} {name}[{}]", word(vector.base), vector.width),
                Type::Struct(inner) => {
                    let index = structs.iter().take_while(|known| known.name != inner.name).count();
                    format!("{} {name}", identifiers[index])
                }
            };
            out.push_str(&format!("    {member}; {}\n", text::comment(&format!("{} {}", field.ty, field.name))));
        }
        out.push_str(&format!("}} {identifier};\n"));
    }
    out
}

/// The C type of one component.
const fn word(base: Base) -> &'static str {
    match base {
        Base::Float => "float",
        Base::Int => "int32_t",
        Base::Uint | Base::Bool => "uint32_t",
    }
}
