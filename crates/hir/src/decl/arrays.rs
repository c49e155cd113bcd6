//! The lengths after a declared name, and the array types that they make.

use std::sync::Arc;

use cgis_ir::{MAX_ARRAY_COMPONENTS, Name, Type};
use cgis_syntax::{AstNode, TextRange, ast};
use rustc_hash::FxHashMap;

use crate::checker::{Checker, Context};
use crate::decl::consts::{constants, constants_before_structs};
use crate::items::range_of;
use crate::{Code, Db, Facts, File, Symbol, library, limits};

pub(crate) const LENGTH_RULE: &str = "a length is a constant `int` of at least 1; for a size that varies, use a stream";

/// The type of a field that is declared as `element name`, with any lengths.
pub(super) fn field_type(
    db: &dyn Db,
    root: File,
    facts: &mut Facts,
    name: &ast::Name,
    element: Option<Type>,
) -> Option<Type> {
    if name.lengths().next().is_none() {
        return element;
    }
    let early = constants_before_structs(db, root);
    if let Some(late) = mentions(name).find(|it| early.later.contains(it.text())) {
        let message = format!("`{}` needs a struct, so it cannot give the length of a field", late.text());
        facts.report(Code::BadArray, range_of(&late), message).help("use a constant that is made of numbers alone");
        return None;
    }
    let lengths = among(db, root, facts, name, &early.by_name);
    array_type(facts, name, element, &lengths?)
}

/// The lengths of a global or a parameter. `varies` tells the names of its neighbours, which are no constants.
pub(super) fn lengths(
    db: &dyn Db,
    root: File,
    facts: &mut Facts,
    name: &ast::Name,
    varies: impl Fn(&str) -> bool,
) -> Option<Vec<u32>> {
    if name.lengths().next().is_none() {
        return Some(Vec::new());
    }
    if let Some(variable) = mentions(name).find(|it| varies(it.text())) {
        let message = format!("`{}` is no constant, so it cannot give a length", variable.text());
        facts.report(Code::BadArray, range_of(&variable), message).help(LENGTH_RULE);
        return None;
    }
    among(db, root, facts, name, &constants(db, library::root_for(db, root, facts.item.file)).by_name)
}

/// The values that the lengths after `name` mention.
fn mentions(name: &ast::Name) -> impl Iterator<Item = ast::NameRef> {
    let nodes = name.lengths().flat_map(|length| length.syntax().descendants());
    nodes.filter_map(|node| ast::NameExpr::cast(node)?.name())
}

/// The lengths after `name`, where only `constants` are visible.
fn among(
    db: &dyn Db,
    root: File,
    facts: &mut Facts,
    name: &ast::Name,
    constants: &FxHashMap<Name, Arc<Symbol>>,
) -> Option<Vec<u32>> {
    let mut checker = Checker::new(db, root, Context::Length(constants), facts.take());
    let lengths = checker.lengths(name);
    *facts = checker.facts;
    lengths
}

/// The text of all lengths after `name`.
pub(crate) fn brackets(name: &ast::Name) -> Option<TextRange> {
    name.lengths().map(|length| range_of(&length)).reduce(TextRange::cover)
}

/// The type that these `lengths` after `name` make of `element`, unless it is too large.
pub(crate) fn array_type(facts: &mut Facts, name: &ast::Name, element: Option<Type>, lengths: &[u32]) -> Option<Type> {
    let Some(range) = brackets(name) else { return element };
    let element = element?;
    let around = |ty: &&'_ Type| matches!(ty, Type::Array(_));
    let depth = std::iter::successors(Some(&element), |ty| Some(&ty.items()?.ty)).take_while(around).count();
    let components = lengths.iter().fold(element.components().into(), |all: u64, &it| all.saturating_mul(it.into()));
    let message = if depth + lengths.len() > limits::ARRAY_DEPTH {
        format!("`{}` nests arrays more than {} deep", name.text(), limits::ARRAY_DEPTH)
    } else if components > MAX_ARRAY_COMPONENTS.into() {
        format!("`{}` has {components} components, and the limit is {MAX_ARRAY_COMPONENTS}", name.text())
    } else {
        return Some(lengths.iter().rev().copied().fold(element, Type::array));
    };
    facts.report(Code::Limit, range, message).help("keep bulky data in streams, as in `a<N>`");
    None
}
