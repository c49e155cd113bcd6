//! Code actions.

use cgis_ide::{Action, ActionKind, Code, File, FileRange, TextRange};
use tower_lsp_server::ls_types::*;

use crate::run::tuning;
use crate::view::View;
use crate::{commands, packing, values};

/// The actions for a range. A program's runs are offered anywhere in it, for the editors that have no lenses.
pub(crate) fn answer(view: &View, file: File, params: &CodeActionParams) -> Option<CodeActionResponse> {
    let wants = |kind: CodeActionKind| {
        params.context.only.as_ref().is_none_or(|only| only.iter().any(|wanted| includes(wanted, &kind)))
    };
    let mut actions = Vec::new();
    let selection = FileRange { file, range: view.text_range(file, params.range) };
    if view.abilities.action_literals {
        // Fixing the whole file checks a copy of the program, which is too much for every move of the cursor.
        let is_asked_for = |kind| kind != ActionKind::FixAll || params.context.only.is_some();
        let mut found = view.analysis.actions(selection, |kind| wants(protocol_kind(kind)) && is_asked_for(kind));
        found.extend(conversions(view, selection).filter(|action| wants(protocol_kind(action.kind))));
        actions.extend(found.into_iter().filter_map(|action| convert(view, action, &params.context).map(Into::into)));
    }
    // Runs have no kind, so that nothing which applies a kind of action on saving can start one.
    if wants(CodeActionKind::EMPTY) {
        let uri = &params.text_document.uri;
        let note = Some(NumberOrString::String(Code::PackingCopy.name().into()));
        let at_note = params.context.diagnostics.iter().any(|shown| shown.code == note);
        if view.abilities.action_literals {
            actions.extend(tuning::action(view, file).map(Into::into));
        }
        let drawing = (at_note || view.analysis.declares_stream(file, selection.range)).then(|| packing::command(uri));
        let offered = values::offered(view, selection, uri).into_iter().chain(commands::offered(view, file, uri));
        actions.extend(offered.chain(drawing).map(|command| {
            if !view.abilities.action_literals {
                return command.into();
            }
            CodeAction { title: command.title.clone(), command: Some(command), ..CodeAction::default() }.into()
        }));
    }
    Some(actions)
}

/// A hint for each branch in the selection whose counts speak for one.
fn conversions(view: &View, FileRange { file, range }: FileRange) -> impl Iterator<Item = Action> {
    let branches = view.results.counts(view, file).iter().flat_map(|line| &line.branches);
    let heads =
        branches.filter(|it| it.wants_conversion()).map(|it| TextRange::new(it.head.start.into(), it.head.end.into()));
    let touched = heads.filter(move |head| head.intersect(range).is_some());
    touched.filter_map(move |range| view.analysis.force_conversion(FileRange { file, range }))
}

/// Whether `kind` is `wanted`, or lies under it as `refactor.extract` does under `refactor`.
fn includes(wanted: &CodeActionKind, kind: &CodeActionKind) -> bool {
    let rest = kind.as_str().strip_prefix(wanted.as_str());
    wanted.as_str().is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

fn protocol_kind(kind: ActionKind) -> CodeActionKind {
    match kind {
        ActionKind::QuickFix => CodeActionKind::QUICKFIX,
        ActionKind::FixAll => CodeActionKind::SOURCE_FIX_ALL,
        ActionKind::Extract => CodeActionKind::REFACTOR_EXTRACT,
        ActionKind::Generate => CodeActionKind::REFACTOR,
    }
}

/// One action, tied to the editor's own copy of its diagnostic.
fn convert(view: &View, action: Action, context: &CodeActionContext) -> Option<CodeAction> {
    let edit = view.workspace_edit(action.edits).ok()?;
    let fixed = action.diagnostic.and_then(|fixed| {
        let range = view.range(fixed.primary.place.file, fixed.primary.place.range);
        let code = Some(NumberOrString::String(fixed.code.name().into()));
        context.diagnostics.iter().find(|shown| shown.range == range && shown.code == code).cloned()
    });
    Some(CodeAction {
        title: action.title,
        kind: Some(protocol_kind(action.kind)),
        diagnostics: fixed.map(|fixed| vec![fixed]),
        edit: Some(edit),
        is_preferred: (action.preferred && view.abilities.preferred_actions).then_some(true),
        ..CodeAction::default()
    })
}
