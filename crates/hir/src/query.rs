//! Questions that an editor asks about a program.

use std::sync::Arc;

use cgis_ir::{Format, Type};
use cgis_syntax::TextSize;
use rustc_hash::FxHashSet;

use crate::checker::{control_variables, procedure_facts, run_lines, steps_body};
use crate::decl::{self, callable_named, constants, interface, procedures, sources, struct_of, structs};
use crate::library::root_for;
use crate::symbol::Storage;
use crate::{Db, Facts, File, Item, ItemKind, Signature, Symbol, all_facts, is_library, item_at, item_facts, limits};

/// The file `root` and all that it imports, missing files included, but not the library.
pub fn files_of(db: &dyn Db, root: File) -> &[File] {
    &sources(db, root).files
}

/// The modules of the library that the program `root` imports.
pub fn modules_of(db: &dyn Db, root: File) -> &[File] {
    &sources(db, root).modules
}

/// What is known about the item at `offset` in `file`, a file of the program `root`.
pub fn facts(db: &dyn Db, root: File, file: File, offset: TextSize) -> Option<&Facts> {
    item_facts(db, root, &item_at(db, file, offset)?)
}

/// What is known about each template for each set of types that the program `root` gives it, the first made first.
pub fn instance_facts(db: &dyn Db, root: File) -> Vec<&Facts> {
    let mut found = all_facts(db, root);
    let mut seen = FxHashSet::default();
    let mut next = 0;
    let written = found.len();
    while let Some(&facts) = found.get(next)
        && seen.len() <= limits::INSTANCES
    {
        let made = facts.calls.iter().filter(|call| call.instantiates && seen.insert(&call.callee));
        found.extend(made.map(|call| procedure_facts(db, root, call.callee.clone())));
        next += 1;
    }
    found.split_off(written)
}

/// The procedure, template or instance called `name`, with its signature unless its declaration is faulty.
pub fn callable<'db>(db: &'db dyn Db, root: File, name: &str) -> Option<(&'db Arc<Symbol>, Option<&'db Signature>)> {
    let callable = callable_named(db, root, name.into()).as_ref()?;
    Some((&callable.symbol, callable.instance.clone().map(|instance| decl::signature(db, root, instance))))
}

/// The names of all procedures, templates and instances, in no order.
pub fn callable_names(db: &dyn Db, root: File) -> impl Iterator<Item = &str> {
    procedures(db, root).by_name.keys().map(|name| name.as_str())
}

/// All structs, in no order.
pub fn struct_symbols(db: &dyn Db, root: File) -> impl Iterator<Item = &Arc<Symbol>> {
    structs(db, root).by_name.values().map(|definition| &definition.symbol)
}

/// The fields of a struct type; a vector has none.
pub fn field_symbols<'db>(db: &'db dyn Db, root: File, ty: &Type) -> &'db [Arc<Symbol>] {
    struct_of(db, root, ty).map_or(&[], |definition| &definition.fields)
}

/// The values that `item` sees besides those that it declares itself, in no order. The library's are left out.
pub fn outer_values(db: &dyn Db, root: File, item: &Item) -> Vec<Arc<Symbol>> {
    let mut values: Vec<Arc<Symbol>> = constants(db, root).by_name.values().cloned().collect();
    values.retain(|constant| !is_library(db, constant.site.item.file));
    if matches!(item.kind, ItemKind::Data | ItemKind::Step | ItemKind::RunLine) {
        let globals = interface(db, root).by_name.values();
        values.extend(
            globals.filter(|it| item.kind != ItemKind::Data || matches!(it.storage, Storage::Size(_))).cloned(),
        );
    }
    if item.kind == ItemKind::Step {
        values.extend(control_variables(db, root).values().filter(|it| it.site.item.nth < item.nth).cloned());
    }
    if item.kind == ItemKind::RunLine {
        let (earlier, rest) = run_lines(db, root).split_at_checked(item.nth as usize).unwrap_or_default();
        let same_run =
            earlier.iter().filter(|line| line.run.is_none() || rest.first().is_some_and(|own| own.run == line.run));
        values.extend(same_run.filter_map(|line| Some(line.facts.scopes.first()?.0.clone())));
    }
    values
}

/// The texts of a stream's sizes, each with its value if that is a fixed number.
pub fn stream_sizes<'db>(db: &'db dyn Db, root: File, stream: &Symbol) -> Vec<(&'db str, Option<u32>)> {
    let Storage::Stream(_, shape) = &stream.storage else { return Vec::new() };
    let sizes = shape.iter().map(|&size| table_of(db, root, stream).size(size));
    sizes
        .map(|size| (size.name.as_str(), if let decl::Rule::Fixed(value) = size.rule { Some(value) } else { None }))
        .collect()
}

/// The format of a stream, if it has one.
pub fn stream_format(db: &dyn Db, root: File, stream: &Symbol) -> Option<Format> {
    let Storage::Stream(id, _) = stream.storage else { return None };
    table_of(db, root, stream).stream(id).packing?.format()
}

/// The table that a stream's ids belong to: that of its procedure of steps, or the program's.
fn table_of<'db>(db: &'db dyn Db, root: File, stream: &Symbol) -> &'db decl::Interface {
    let item = &stream.site.item;
    if item.kind != ItemKind::Procedure {
        return interface(db, root);
    }
    &steps_body(db, root_for(db, root, item.file), decl::Instance::of(item.clone())).control.own
}

/// All constants, in no order.
pub fn constant_symbols(db: &dyn Db, root: File) -> impl Iterator<Item = &Arc<Symbol>> {
    constants(db, root).by_name.values()
}

/// The sizes, scalars and streams of INTERFACE, in no order.
pub fn interface_symbols(db: &dyn Db, root: File) -> impl Iterator<Item = &Arc<Symbol>> {
    interface(db, root).by_name.values()
}

/// The variables at the top of CONTROL, in no order.
pub fn control_symbols(db: &dyn Db, root: File) -> impl Iterator<Item = &Arc<Symbol>> {
    control_variables(db, root).values()
}

/// What is known about each step of CONTROL, in text order.
pub fn step_facts(db: &dyn Db, root: File) -> impl Iterator<Item = &Facts> {
    sources(db, root).of(ItemKind::Step).filter_map(move |item| item_facts(db, root, item))
}

/// Whether the first token from `start` on lies in the same body as `target`: in one procedure, or both in CONTROL.
pub fn leads_into_body(db: &dyn Db, file: File, start: TextSize, target: TextSize) -> bool {
    let first = file.parse(db).syntax().token_at_offset(start).right_biased();
    let token = std::iter::successors(first, |token| token.next_token()).find(|token| !token.kind().is_trivia());
    let (Some(token), Some(target)) = (token, item_at(db, file, target)) else { return false };
    let is_same_body = |item: Item| item == target || (item.kind == ItemKind::Step && target.kind == ItemKind::Step);
    token.text() == "CONTROL" || item_at(db, file, token.text_range().end()).is_some_and(is_same_body)
}
