//! A program's typed header for C and C++. It holds the program's text, and all state lives in the C library.

mod names;
mod text;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use cgis_driver::diagnostic::Diagnostic;
use cgis_driver::loader::DiskLoader;
use cgis_driver::source::{self, Loaded};
use cgis_driver::target;
use cgis_ir::{Access, Base, Struct, Type};

use self::names::Names;

/// The C library's own header.
const LIBRARY: &str = include_str!("../../c/include/cgis.h");

/// What all headers have in common. Each `$word$` is filled in.
const TEMPLATE: &str = include_str!("header/template.h");

/// One constant of an `enum`.
struct Constant {
    /// What the C library calls it.
    name: String,
    identifier: String,
    comment: String,
}

/// The header of the program at `path`, unless there are errors among its diagnostics.
pub fn c_header(path: &Path) -> (Option<String>, Vec<Diagnostic>) {
    match source::load(DiskLoader, path) {
        Ok(loaded) => (Some(write(&loaded)), loaded.warnings),
        Err(errors) => (None, errors),
    }
}

fn write(loaded: &Loaded) -> String {
    let program = &*loaded.program;
    let files = text::files(&loaded.db, loaded.root);
    let mut hasher = DefaultHasher::new();
    files.hash(&mut hasher);
    let hash = format!("{:016x}", hasher.finish());

    let externs = target::globals(program, |access| matches!(access, Access::Extern(_)));
    let data_names: Vec<_> = externs.iter().map(|data| target::name(program, data)).collect();
    let size_names: Vec<_> = program.named_sizes().map(|size| program.sizes[size].name.to_string()).collect();
    let structs = structs_in(externs.iter().map(|data| target::ty(program, data)));
    let struct_names = structs.iter().map(|definition| definition.name.to_string());
    let names = Names::new(&program.name, data_names.iter().chain(&size_names).cloned().chain(struct_names).collect());

    let constant = |name: &str, identifier, comment| Constant { name: name.to_owned(), identifier, comment };
    let mut identifiers = names.members.iter().cloned();
    let mut data = vec![constant("*", format!("CGIS_alldata_{}", names.program), "all data".into())];
    for ((target, name), identifier) in externs.iter().zip(&data_names).zip(&mut identifiers) {
        data.push(constant(name, identifier, target::spelled_declaration(program, target)));
    }
    let sizes = size_names.iter().zip(&mut identifiers);
    let mut sizes: Vec<_> = sizes.map(|(name, identifier)| constant(name, identifier, name.clone())).collect();
    if sizes.is_empty() {
        sizes.push(constant("*", format!("CGIS_nosize_{}", names.program), "C has no empty enum".into()));
    }
    let structs = struct_definitions(&structs, &identifiers.collect::<Vec<_>>());

    let fill = |word: &str| match word {
        "name" => names.program.clone(),
        "hash" => hash.clone(),
        "key" => text::literal(format!("{}#{hash}", program.name).as_bytes()),
        "library" => LIBRARY.trim_end().to_owned(),
        "structs" => structs.clone(),
        "data" => enumerators(&data),
        "sizes" => enumerators(&sizes),
        "data_names" => literals(&data),
        "size_names" => literals(&sizes),
        "files" => text::list(&files),
        _ => unreachable!("the template has no `{word}`"),
    };
    TEMPLATE.split('$').enumerate().map(|(index, part)| if index % 2 == 1 { fill(part) } else { part.into() }).collect()
}

/// The body of an `enum`.
fn enumerators(constants: &[Constant]) -> String {
    let lines = constants.iter().enumerate().map(|(index, constant)| {
        let comma = if index + 1 < constants.len() { "," } else { "" };
        format!("    {}{comma} {}", constant.identifier, text::comment(&constant.comment))
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The body of an array of the constants' names.
fn literals(constants: &[Constant]) -> String {
    let lines = constants.iter().map(|constant| format!("        {},", text::literal(constant.name.as_bytes())));
    lines.collect::<Vec<_>>().join("\n")
}

/// The structs in these types, each once and after those that it holds.
fn structs_in<'a>(types: impl Iterator<Item = &'a Type>) -> Vec<&'a Struct> {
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
fn struct_definitions(structs: &[&Struct], identifiers: &[String]) -> String {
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
