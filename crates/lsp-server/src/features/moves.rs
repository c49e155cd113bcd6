//! Keeps imports and the paths of data files right when files or folders are renamed or moved.

use std::path::{Path, PathBuf};

use cgis_driver::loader::DiskLoader;
use cgis_ide::Loader;
use tower_lsp_server::ls_types::*;

use crate::abilities::Abilities;
use crate::address::Address;
use crate::view::View;

/// A file or a folder that goes elsewhere.
pub(crate) struct Move {
    pub(crate) from: PathBuf,
    pub(crate) to: PathBuf,
}

/// Asks to hear of every move, since a data file can have any name and a folder can hold anything.
pub(crate) fn capabilities(abilities: Abilities) -> Option<WorkspaceFileOperationsServerCapabilities> {
    let pattern = FileOperationPattern { glob: "**/*".into(), ..FileOperationPattern::default() };
    let filters = vec![FileOperationFilter { scheme: Some("file".into()), pattern }];
    let all = FileOperationRegistrationOptions { filters };
    (abilities.announces_moves || abilities.reports_moves).then(|| WorkspaceFileOperationsServerCapabilities {
        will_rename: abilities.announces_moves.then(|| all.clone()),
        did_rename: abilities.reports_moves.then_some(all),
        ..WorkspaceFileOperationsServerCapabilities::default()
    })
}

/// The moves on disk that a message names.
pub(crate) fn of(params: &RenameFilesParams) -> Vec<Move> {
    let path = |uri: &str| Some(entry(&Address::of(&uri.parse().ok()?).into_path()?));
    params.files.iter().filter_map(|file| Some(Move { from: path(&file.old_uri)?, to: path(&file.new_uri)? })).collect()
}

/// The edits to make before the moves, if any are needed, or why a path cannot follow its file.
pub(crate) fn edit(view: &View, moves: &[Move]) -> Result<Option<WorkspaceEdit>, String> {
    let db = view.analysis.db();
    let mut edits = Vec::new();
    for place in view.analysis.written_paths() {
        let file = place.file.path(db);
        let written = Path::new(&place.file.text(db)[place.range]);
        if !file.is_absolute() {
            continue;
        }
        let Some(folder) = file.parent() else { continue };
        let target = entry(&folder.join(written));
        let new_file = moved(moves, file);
        let new_target = moved(moves, &target);
        let new_folder = new_file.parent().unwrap_or(folder);
        // A path that leads nowhere now may be the reason for the move.
        if new_folder == folder && new_target == target || !target.exists() {
            continue;
        }
        let relative = if written.is_relative() { pathdiff::diff_paths(&new_target, new_folder) } else { None };
        let path = relative.unwrap_or(new_target);
        let text = spelled(&path).ok_or_else(|| format!("no string in CGiS can hold the path {path:?}"))?;
        if Path::new(&text) != written.strip_prefix(".").unwrap_or(written) {
            edits.push((place, text));
        }
    }
    if edits.is_empty() { Ok(None) } else { view.workspace_edit(edits).map(Some) }
}

/// The one spelling of a path, in which a link stands for itself.
fn entry(path: &Path) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => DiskLoader.identify(folder).join(name),
        None => DiskLoader.identify(path),
    }
}

/// Where `path` is after the moves. Of two that hold it, the inner one decides.
fn moved(moves: &[Move], path: &Path) -> PathBuf {
    let holders = moves.iter().filter_map(|it| Some((it, path.strip_prefix(&it.from).ok()?)));
    match holders.min_by_key(|(_, rest)| rest.components().count()) {
        Some((holder, rest)) => holder.to.components().chain(rest.components()).collect(),
        None => path.to_owned(),
    }
}

/// A path as the contents of a string, which has no escapes. Every system reads `/`.
fn spelled(path: &Path) -> Option<String> {
    let text = path.to_str().filter(|text| !text.contains(['"', '\n', '\r']))?;
    Some(text.replace(std::path::MAIN_SEPARATOR, "/"))
}
