//! Finding things: definitions, references, symbols, structure and renaming.

pub(crate) mod places;
pub(crate) mod rename;
pub(crate) mod symbols;
pub(crate) mod tokens;
