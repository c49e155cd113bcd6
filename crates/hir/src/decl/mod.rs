//! What a program declares at its top level.
//!
//! Each table here is one query for the whole program. Bodies and steps read no table, only single names from it
//! through the small `…_named` queries, so a change to one declaration reaches only the bodies that use it.

mod arrays;
mod callables;
mod consts;
mod globals;
mod imports;
mod packing;
mod signatures;
mod types;

pub(crate) use self::arrays::{LENGTH_RULE, array_type, brackets};
pub(crate) use self::callables::{
    callable_named, instance_line, item_named as procedure_named, procedures, symbol as procedure_symbol,
};
pub(crate) use self::consts::{constant_named, constants};
pub(crate) use self::globals::{
    GlobalSize, GlobalStream, Interface, MAX_DIMENSIONS, Rule, check_dimensions, global_named, interface, spelling,
    stream_numbered,
};
pub(crate) use self::imports::sources;
pub use self::imports::{imported_file, is_program};
pub(crate) use self::packing::read as read_packing;
pub(crate) use self::signatures::{Gathered, border, flow, signature};
pub use self::signatures::{Instance, Parameter, Signature};
pub use self::types::built_in_types;
pub(crate) use self::types::{is_struct_name, resolve_type, struct_of, structs};
