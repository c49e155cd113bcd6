//! Names, types, flows and hints, and lowering to a program. Internal to cgis, with no stable API.
//!
//! [`check`] gives a program's diagnostics, [`lower`] the program itself, [`lower_run`] one of its runs, and
//! [`item_facts`] what an editor wants to know.
//! Each takes the program's own file as `root`, since what an imported name means depends on who imports it.

mod builtins;
mod capability;
mod checker;
mod codes;
mod cycles;
mod db;
mod decl;
mod diagnostic;
mod extensions;
mod facts;
pub mod foreign;
mod hints;
mod items;
mod library;
mod limits;
mod lower;
pub mod packing;
mod query;
mod run;
mod scope;
mod symbol;
#[cfg(test)]
mod tests;
mod whole;
mod words;

pub use cgis_ir::Profile;
pub use cgis_syntax::{Encoding, LineCol, LineIndex, STACK_SIZE, TextRange, TextSize, decode};

pub use crate::builtins::{Builtin, INDEX_FUNCTIONS};
pub(crate) use crate::capability::Capability;
pub use crate::checker::COMPONENT_LETTERS;
pub use crate::codes::Code;
pub use crate::db::{Database, Db, File, Loader, NoFiles, Options};
pub use crate::decl::{Instance, Parameter, Signature, built_in_types, imported_file, is_program};
pub use crate::diagnostic::{Diagnostic, FileRange, Fix, Label, Severity};
pub use crate::facts::{Bound, Construct, ConstructKind, Conversion, Facts, Reference};
pub use crate::hints::{Hint, HintKind};
pub use crate::items::{Item, ItemKind, Site, item_at, range_of};
pub use crate::library::{Module, import_edit, is_library};
pub use crate::lower::{Expression, Request, RunHead, lower, lower_data, lower_run, lower_tests, runs};
pub use crate::query::*;
pub use crate::run::{Condition, Expectation, Input, InputSource, Origin, Run, Runnable, Signal, Update};
pub use crate::scope::{Holder, Location, Scope, Visible};
pub use crate::symbol::{Symbol, SymbolKind};
pub use crate::whole::{all_facts, check, item_facts};
pub use crate::words::{count as counted, list as listed, nearest};
