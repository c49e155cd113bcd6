//! Signature help.

use cgis_ide::File;
use tower_lsp_server::ls_types::*;

use crate::features::hover::documentation;
use crate::view::View;

/// The signature of the call around a position.
pub(crate) fn answer(view: &View, file: File, at: &TextDocumentPositionParams) -> Option<SignatureHelp> {
    let help = view.analysis.signature_help(file, view.offset(file, at.position))?;
    let parameters = help.parameters.into_iter().map(|range| {
        // Names are ASCII, so these offsets are the same in every encoding.
        let label = if view.abilities.parameter_offsets {
            ParameterLabel::LabelOffsets([range.start as u32, range.end as u32])
        } else {
            ParameterLabel::Simple(help.label[range].into())
        };
        ParameterInformation { label, documentation: None }
    });
    let signature = SignatureInformation {
        parameters: Some(parameters.collect()),
        label: help.label,
        documentation: help.documentation.map(|it| documentation(it, view.abilities.signature_markdown)),
        active_parameter: None,
    };
    let active_parameter = Some(help.active as u32);
    Some(SignatureHelp { signatures: vec![signature], active_signature: Some(0), active_parameter })
}
