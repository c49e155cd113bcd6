//! C structs with the layout of the program's.

use cgis_ir::{Base, Struct, Type};

use super::{names, text};

/// The structs in these types, each once and after those that it holds.
pub(super) fn structs<'a>(types: impl Iterator<Item = &'a Type>) -> Vec<&'a Struct> {
    fn collect<'a>(ty: &'a Type, found: &mut Vec<&'a Struct>) {
        if let Type::Struct(definition) = ty.without_arrays().0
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
///
/// C would pad a struct with 64-bit fields, so that one is packed. The array type after it does not compile unless the
/// compiler has obeyed.
pub(super) fn definitions(structs: &[&Struct], identifiers: &[String]) -> String {
    let mut out = String::new();
    for (definition, identifier) in structs.iter().zip(identifiers) {
        let mut members = String::new();
        let names = names::fields(definition.fields.iter().map(|field| field.name.as_str()));
        for (field, name) in definition.fields.iter().zip(names) {
            let ty = match field.ty.without_arrays().0 {
                Type::Struct(inner) => {
                    &identifiers[structs.iter().take_while(|known| known.name != inner.name).count()]
                }
                numbers @ (Type::Vector(_) | Type::Matrix(_) | Type::Array(_)) => {
                    component(numbers.base().expect("a type without a struct has one base"))
                }
            };
            let lengths: String = field.ty.axes().iter().map(|length| format!("[{length}]")).collect();
            members += &format!("    {ty} {name}{lengths}; {}\n", text::comment(&field.ty.declaration(&field.name)));
        }
        let typedef = format!("typedef struct {{\n{members}}} {identifier};\n");
        let types = || definition.fields.iter().map(|field| &field.ty);
        if types().flat_map(Type::bases).any(Base::is_64_bit) {
            let bytes: u32 = types().map(Type::bytes).sum();
            out += &format!("\n#pragma pack(push, 4)\n{typedef}#pragma pack(pop)\n");
            out += &format!("typedef char cgis_unpadded_{identifier}[sizeof({identifier}) == {bytes} ? 1 : -1];\n");
        } else {
            out += &format!("\n{typedef}");
        }
    }
    out
}

/// The C type of one component.
const fn component(base: Base) -> &'static str {
    match base {
        Base::Float => "float",
        Base::Double => "double",
        Base::Int => "int32_t",
        Base::Long => "int64_t",
        Base::Uint | Base::Bool => "uint32_t",
        Base::Ulong => "uint64_t",
    }
}
