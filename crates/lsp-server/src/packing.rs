//! The packing commands, and the packer's turn in each pause of typing.

use cgis_driver::diagnostic::{Diagnostic, Place};
use cgis_ide::{File, Packing, PackingReview};
use cgis_protocol::{self as protocol, PackingAnswer};
use cgis_run::{PackReport, Runnable, pack};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{Command, MessageType, Uri};

use crate::errors::{not_open, panicked};
use crate::server::{Server, pause_in_typing};
use crate::settings::profile_named;
use crate::view::View;

/// The command that answers with the packing.
pub(crate) const REPORT: &str = "cgis.packing";

/// The command that opens a picture of it.
pub(crate) const DRAW: &str = "cgis.drawPacking";

/// The one argument of both.
#[derive(Deserialize)]
pub(crate) struct Argument {
    uri: Uri,
    /// Without one, that of the settings.
    profile: Option<String>,
}

/// A report, or the errors that keep a program from having one.
type Outcome<T = PackReport> = std::result::Result<T, Vec<Diagnostic>>;

/// The URI of each of a program's files, by the path that reports give.
type Uris = FxHashMap<String, Uri>;

/// The command behind "Show the packing".
pub(crate) fn command(uri: &Uri) -> Command {
    Command::new("Show the packing".into(), DRAW.into(), Some(vec![json!({"uri": uri})]))
}

impl Server {
    /// Carries out [`REPORT`].
    pub(crate) async fn report_packing(&self, argument: Argument) -> Result<Value> {
        let (outcome, uris) = self.pack(argument).await?;
        let uri_of = |path: &str| uris.get(path).map(|uri| uri.as_str().to_owned());
        let with_uris = |error: &Diagnostic| {
            let mut error = error.to_protocol();
            error.uri = uri_of(&error.range.file);
            for label in &mut error.labels {
                label.uri = uri_of(&label.range.file);
            }
            error
        };
        let answer = match outcome {
            Ok(report) => report.to_protocol(Vec::new(), &uri_of),
            Err(errors) => PackingAnswer::Failed { diagnostics: errors.iter().map(with_uris).collect() },
        };
        Ok(protocol::to_json(&answer))
    }

    /// Carries out [`DRAW`]. Editors do not show a command's answer, so a failure is a message.
    pub(crate) async fn draw_packing(&self, argument: Argument) -> Result<Value> {
        match self.pack(argument).await?.0 {
            Ok(report) => {
                let name = format!("{}-packing-{}.svg", report.program, report.profile);
                self.show_file(name, report.to_svg().into_bytes()).await?;
            }
            Err(errors) => {
                if let Some(error) = errors.first() {
                    let Place { file, start, .. } = &error.primary.place;
                    let name = file.file_name().unwrap_or_default().display();
                    let message =
                        format!("There is no packing, for an error at {name}:{}: {}", start.line, error.message);
                    self.outbox.show(MessageType::ERROR, message);
                }
            }
        }
        Ok(Value::Null)
    }

    /// Packs the text as it is once the edits let the search end.
    async fn pack(&self, Argument { uri, profile }: Argument) -> Result<(Outcome, Uris)> {
        let profile = profile.as_deref().map(profile_named).transpose();
        let profile = profile.map_err(|wanted| Error::invalid_params(format!("`profile` must be {wanted}")))?;
        let read = move |view: &View| {
            let db = view.analysis.db();
            let file = view.file(&uri)?;
            let owned = |errors: Vec<_>| errors.iter().map(|error| Diagnostic::from_checker(db, error)).collect();
            let packing: Outcome<_> =
                view.analysis.packing(file, profile.unwrap_or(view.settings.profile)).map_err(owned);
            Some((packing, uris(view, file)))
        };
        let found = self.read(read).await?;
        let (packing, uris) = found.ok_or_else(not_open)?;
        let outcome = tokio::task::spawn_blocking(|| packing.and_then(report)).await;
        Ok((outcome.map_err(|error| panicked(&error.to_string()))?, uris))
    }
}

fn report(Packing { profile, program, run, packed }: Packing) -> Outcome {
    match packed {
        Some(packed) => Ok(PackReport::of_textures(&program, profile, &packed)),
        None => pack(&Runnable { program, run }, profile).map_err(|error| vec![*error]),
    }
}

fn uris(view: &View, file: File) -> Uris {
    let entry = |&file: &File| Some((file.path(view.analysis.db()).to_string_lossy().into_owned(), view.uri(file)?));
    view.analysis.files_of(view.analysis.context(file)).iter().filter_map(entry).collect()
}

/// Follows the state for ever. In each pause it packs the open programs, and renews their notes and hints.
pub(crate) async fn follow(server: Server) {
    let mut changes = server.changes();
    let mut last = PackingReview::default();
    let mut last_hinted = None;
    // A document may have been opened before this task got its first turn.
    changes.mark_changed();
    while changes.changed().await.is_ok() {
        pause_in_typing(&mut changes).await;
        let read = |view: &View| (view.analysis.review_packings(), view.settings.clone());
        let Ok(Some((review, settings))) = server.try_read(read).await else { continue };
        if review.notes != last.notes {
            server.change(|state| state.host.set_packing_notes(review.notes.clone()));
        }
        let hinted = settings.inlay_hints.packing.then_some(settings.profile);
        if hinted != last_hinted || hinted.is_some() && !review.shares_packings_with(&last) {
            server.refresh();
        }
        last = review;
        last_hinted = hinted;
    }
}
