//! One file for each thing that the server offers. Each turns an answer of `cgis-ide` into the protocol's types.

pub(crate) mod code_actions;
pub(crate) mod code_lenses;
pub(crate) mod completion;
pub(crate) mod diagnostics;
pub(crate) mod formatting;
pub(crate) mod hover;
pub(crate) mod inlay_hints;
pub(crate) mod moves;
pub(crate) mod navigation;
pub(crate) mod signature_help;
