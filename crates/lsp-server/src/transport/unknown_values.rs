//! Drops the values of enumerations that a later version of the protocol may add.
//!
//! The protocol has a server ignore them, but the types of `ls_types` would refuse the whole `initialize` request. Only
//! the enumerations below are closed there. All others, and all that later requests hold, take any number or string.

use serde::de::DeserializeOwned;
use serde_json::Value;
use tower_lsp_server::ls_types::{
    FailureHandlingKind, FoldingRangeKind, MarkupKind, ResourceOperationKind, TraceValue,
};

/// Leaves only known values in the parameters of `initialize`.
pub(super) fn remove(params: &mut Value) {
    keep::<TraceValue>(params, "/trace");
    let Some(declared) = params.get_mut("capabilities") else { return };
    keep::<FailureHandlingKind>(declared, "/workspace/workspaceEdit/failureHandling");
    keep::<ResourceOperationKind>(declared, "/workspace/workspaceEdit/resourceOperations");
    keep::<FoldingRangeKind>(declared, "/textDocument/foldingRange/foldingRangeKind/valueSet");
    keep::<MarkupKind>(declared, "/textDocument/hover/contentFormat");
    keep::<MarkupKind>(declared, "/textDocument/completion/completionItem/documentationFormat");
    keep::<MarkupKind>(declared, "/textDocument/signatureHelp/signatureInformation/documentationFormat");
}

/// Keeps the value at `path`, or the entries of the list there, if they are of type `T`.
fn keep<T: DeserializeOwned>(root: &mut Value, path: &str) {
    let is_known = |value: &Value| T::deserialize(value).is_ok();
    match root.pointer_mut(path) {
        Some(Value::Array(values)) => values.retain(is_known),
        Some(value) if !is_known(value) => *value = Value::Null,
        _ => {}
    }
}
