//! The commands that look at a document's last run.

use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cgis_ide::{File, FileRange, Span};
use cgis_run::{Kept, KeptStream, Plane, rounded, scalars_json};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{Command, Uri};

use super::{Document, SHOW};
use crate::errors::{failure, panicked};
use crate::run::LastRun;
use crate::server::Server;
use crate::view::View;

/// The columns and rows of a window, unless it says otherwise.
const DEFAULT_SIDE: u32 = 512;

/// The most columns and rows of a window as a PNG.
const MAX_PNG_SIDE: u32 = 2048;

/// The most buckets of a window as numbers.
const MAX_BUCKETS: u32 = 512 * 512;

/// The most streams that get a code action.
const MAX_OFFERED: usize = 12;

/// Lets only a few threads work on kept data, so that the others stay free for editing.
static TURNS: Semaphore = Semaphore::const_new(2);

/// Which data a command is about.
#[derive(Deserialize)]
pub(super) struct Source {
    uri: Uri,
    /// Without one, the picture.
    stream: Option<String>,
    frame: Option<usize>,
    plane: Option<u32>,
    component: Option<usize>,
}

/// The argument of `cgis.window`.
#[derive(Deserialize)]
pub(super) struct Window {
    #[serde(flatten)]
    source: Source,
    x: Option<u32>,
    y: Option<u32>,
    width: Option<u32>,
    height: Option<u32>,
    max_width: Option<u32>,
    max_height: Option<u32>,
    format: Option<Format>,
}

/// What a window's buckets are given as.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    Values,
    Ranges,
    Histogram,
    Png,
}

/// The argument of `cgis.save`.
#[derive(Deserialize)]
pub(super) struct Save {
    #[serde(flatten)]
    source: Source,
    path: PathBuf,
}

/// Data that a window can be cut from: that of a run, or of a capture.
struct Shelf {
    /// That of the program's results, or 0 if it has none.
    id: u64,
    program: String,
    kept: Kept,
}

impl Server {
    /// All of the last run but its elements.
    pub(super) async fn results(&self, Document { uri }: Document) -> Result<Value> {
        self.read_while(|| true, move |view| json!(last_run(view, &uri).map(|last| summary(view, last)))).await
    }

    /// A downsampled part of a stream or of the picture.
    pub(super) async fn window(&self, window: Window) -> Result<Value> {
        let Window { source, x, y, width, height, max_width, max_height, format } = window;
        let format = format.unwrap_or(if source.stream.is_some() { Format::Values } else { Format::Png });
        self.with_plane(source, move |shelf, plane, component| {
            let most = [max_width, max_height].map(|side| side.unwrap_or(DEFAULT_SIDE));
            let (origin, size) = ([x, y].map(|at| at.unwrap_or(0)), [width, height].map(|n| n.unwrap_or(u32::MAX)));
            let grid = match format {
                Format::Png => plane.grid(origin, size, most.map(|side| side.min(MAX_PNG_SIDE)))?,
                Format::Values | Format::Ranges | Format::Histogram => plane.grid(origin, size, most)?.at_most(MAX_BUCKETS),
            };
            let ([x, y], [width, height], [columns, rows]) = (grid.origin, grid.size, grid.buckets);
            let mut answer =
                json!({"id": shelf.id, "x": x, "y": y, "width": width, "height": height, "columns": columns, "rows": rows});
            match format {
                Format::Values => answer["values"] = plane.values(grid),
                Format::Ranges => [answer["min"], answer["max"]] = plane.ranges(grid),
                Format::Histogram => answer["histogram"] = plane.histogram(component)?,
                Format::Png => answer["png"] = BASE64_STANDARD.encode(plane.png(grid, component)?).into(),
            }
            Ok(answer)
        })
        .await
    }

    /// Writes a PNG at full size.
    pub(super) async fn save(&self, Save { source, path }: Save) -> Result<Value> {
        if !path.is_absolute() {
            return Err(Error::invalid_params(format!("`{}` is not an absolute path", path.display())));
        }
        self.with_plane(source, move |_, plane, component| plane.save(component, &path).map(|()| Value::Null)).await
    }

    /// Opens a PNG at full size.
    pub(super) async fn show(&self, source: Source) -> Result<Value> {
        let stream = source.stream.as_ref().map(|stream| format!("-{stream}")).unwrap_or_default();
        let file = self.with_plane(source, move |shelf, plane, component| {
            Ok((format!("{}{stream}.png", shelf.program), plane.whole_png(component)?))
        });
        let (name, png) = file.await?;
        self.show_file(name, png).await.map(|()| Value::Null)
    }

    /// Has another thread work on a plane and a component of it. That holds no snapshot, so no edit waits for it.
    async fn with_plane<T: Send + 'static>(
        &self,
        Source { uri, stream, frame, plane, component }: Source,
        work: impl FnOnce(&Shelf, Plane, usize) -> std::result::Result<T, String> + Send + 'static,
    ) -> Result<T> {
        let turn = TURNS.acquire().await;
        let name = stream.clone();
        let shelf = self.read_while(|| true, move |view| shelf(view, &uri, name.as_deref())).await?;
        let shelf = shelf.ok_or_else(|| failure("that document has no results: run it first"))?;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&shelf, shelf.kept.plane(stream.as_deref(), frame, plane.unwrap_or(0))?, component.unwrap_or(0))
        });
        task.await.map_err(|error| panicked(&error.to_string()))?.map_err(failure)
    }
}

/// The commands that show the last run's picture and streams.
pub(super) fn pictures(view: &View, file: File, uri: &Uri) -> Vec<Command> {
    let Some(LastRun { kept, .. }) = view.results.last_run(file).map(Arc::as_ref) else { return Vec::new() };
    let command = |what: &str, argument| Command::new(format!("Show {what}"), SHOW.into(), Some(vec![argument]));
    let picture = kept.picture.iter().filter(|picture| picture.last.is_kept());
    let streams = kept.streams.iter().filter(|sheet| sheet.is_kept()).take(MAX_OFFERED);
    let streams = streams.map(|sheet| command(&sheet.name, json!({"uri": uri, "stream": sheet.name})));
    picture.map(|_| command("the picture", json!({"uri": uri}))).chain(streams).collect()
}

fn last_run<'a>(view: &'a View, uri: &Uri) -> Option<&'a Arc<LastRun>> {
    view.results.last_run(view.program(view.file(uri)?))
}

/// The data that has a stream, or else the picture.
fn shelf(view: &View, uri: &Uri, stream: Option<&str>) -> Option<Shelf> {
    let program = view.program(view.file(uri)?);
    let (last, captured) =
        (view.results.last_run(program), stream.and_then(|it| view.values.capture_with(program, it)));
    let kept = captured.map(|captured| &captured.kept).or(last.map(|last| &last.kept))?.clone();
    let program = last.map_or("capture".into(), |last| last.measured.report.program.clone());
    Some(Shelf { id: last.map_or(0, |last| last.id), program, kept })
}

fn summary(view: &View, last: &LastRun) -> Value {
    let LastRun { id, set, measured, kept, .. } = last;
    let (report, standing) = (&measured.report, measured.standing(view));
    let location = |span: Span| {
        let call = standing.calls.iter().find(|call| call.span == span)?;
        view.location(FileRange { file: call.file, range: call.range })
    };
    let kernels = report.kernels.iter().map(|kernel| {
        json!({
            "location": location(kernel.span),
            "previous_ms": measured.previous(kernel).map(|old| rounded(old.ms)),
            "change": measured.change(kernel).map(rounded),
            "reach": report.reach(kernel).map(|reach| reach.to_string()),
        })
    });
    let streams = kept.streams.iter().map(KeptStream::to_json).chain(view.values.captured_streams(view, last));
    json!({
        "id": id,
        "uri": view.uri(measured.file()),
        "report": report.to_json(),
        "set": set,
        "playing": report.is_of_play && view.playing.as_ref().is_some_and(|playing| playing.program == measured.file()),
        "played": report.is_of_play,
        "stale": standing.stale,
        "upload_ms": rounded((report.time_ms.data - kept.readback_ms).max(0.0)),
        "readback_ms": rounded(kept.readback_ms),
        "kernels": kernels.collect::<Value>(),
        "calls": report.calls.iter().map(|call| json!({"location": location(call.span)})).collect::<Value>(),
        "inputs": scalars_json(&kept.inputs),
        "outputs": scalars_json(&kept.outputs),
        "streams": streams.collect::<Value>(),
        "picture": kept.picture.as_ref().map(|picture| picture.to_json(report.steps)),
    })
}
