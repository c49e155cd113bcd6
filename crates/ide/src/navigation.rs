//! Finding things: definitions, references, symbols, structure and renaming.

mod calls;
mod definition;
mod names;
mod outline;
mod paths;
mod references;
mod rename;
mod structure;
#[cfg(test)]
mod tests;
mod tokens;

pub use cgis_hir::SymbolKind;

pub use self::calls::CallEdge;
pub use self::definition::ImportLink;
pub use self::outline::{OutlineEntry, OutlineKind};
pub use self::references::{Occurrence, OccurrenceRole};
pub use self::rename::Renaming;
pub use self::structure::{Fold, FoldKind};
pub use self::tokens::{ColouredToken, TokenClass};
