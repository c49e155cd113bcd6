//! The commands that look at a document's last run.

use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use cgis_ide::{File, FileRange, Span};
use cgis_protocol::{self as protocol, Area, Slice, WindowData, WindowFormat, WindowRequest, to_json};
use cgis_run::{Plane, RunData, StreamData, rounded, scalars_to_protocol};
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

/// Lets only a few threads work on a run's data, so that the others stay free for editing.
static TURNS: Semaphore = Semaphore::const_new(2);

/// Which data a command is about.
#[derive(Deserialize)]
pub(super) struct Source {
    uri: Uri,
    #[serde(flatten)]
    slice: Slice,
}

/// The argument of `cgis.window`.
#[derive(Deserialize)]
pub(super) struct Window {
    uri: Uri,
    #[serde(flatten)]
    request: WindowRequest,
}

/// The argument of `cgis.save`.
#[derive(Deserialize)]
pub(super) struct Save {
    #[serde(flatten)]
    source: Source,
    path: PathBuf,
}

/// Data that a window can be cut from: that of a run, or of a capture.
struct DataSource {
    /// That of the program's results, or 0 if it has none.
    id: u64,
    program: String,
    data: RunData,
}

impl Server {
    /// All of the last run but its elements.
    pub(super) async fn results(&self, Document { uri }: Document) -> Result<Value> {
        self.read(move |view| to_json(&last_run(view, &uri).map(|last| summary(view, last)))).await
    }

    /// A downsampled part of a stream or of the picture.
    pub(super) async fn window(&self, Window { uri, request }: Window) -> Result<Value> {
        let WindowRequest { slice, x, y, width, height, max_width, max_height, format } = request;
        let format = format.unwrap_or(if slice.stream.is_some() { WindowFormat::Values } else { WindowFormat::Png });
        self.with_plane(Source { uri, slice }, move |found, plane, component| {
            let most = [max_width, max_height].map(|side| side.unwrap_or(DEFAULT_SIDE));
            let origin = [x, y].map(|at| at.unwrap_or(0));
            let size = [width, height].map(|n| n.unwrap_or(u32::MAX));
            let grid = match format {
                WindowFormat::Png => plane.grid(origin, size, most.map(|side| side.min(MAX_PNG_SIDE)))?,
                WindowFormat::Values | WindowFormat::Ranges | WindowFormat::Histogram => {
                    plane.grid(origin, size, most)?.at_most(MAX_BUCKETS)
                }
            };
            let data = match format {
                WindowFormat::Values => WindowData::Values { values: plane.values(grid) },
                WindowFormat::Ranges => {
                    let [min, max] = plane.ranges(grid);
                    WindowData::Ranges { min, max }
                }
                WindowFormat::Histogram => WindowData::Histogram { histogram: plane.histogram(component)? },
                WindowFormat::Png => WindowData::Png { png: BASE64_STANDARD.encode(plane.png(grid, component)?) },
            };
            let area = Area { x: grid.origin[0], y: grid.origin[1], width: grid.size[0], height: grid.size[1] };
            let [columns, rows] = grid.buckets;
            Ok(to_json(&protocol::Window { id: found.id, area, columns, rows, data }))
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
        let stream = source.slice.stream.as_ref().map(|stream| format!("-{stream}")).unwrap_or_default();
        let file = self.with_plane(source, move |found, plane, component| {
            Ok((format!("{}{stream}.png", found.program), plane.whole_png(component)?))
        });
        let (name, png) = file.await?;
        self.show_file(name, png).await.map(|()| Value::Null)
    }

    /// Has another thread work on a plane and a component of it. That holds no snapshot, so no edit waits for it.
    async fn with_plane<T: Send + 'static>(
        &self,
        Source { uri, slice: Slice { stream, frame, plane, component } }: Source,
        work: impl FnOnce(&DataSource, Plane, usize) -> std::result::Result<T, String> + Send + 'static,
    ) -> Result<T> {
        let turn = TURNS.acquire().await;
        let name = stream.clone();
        let found = self.read(move |view| find_data(view, &uri, name.as_deref())).await?;
        let found = found.ok_or_else(|| failure("that document has no results: run it first"))?;
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&found, found.data.plane(stream.as_deref(), frame, plane.unwrap_or(0))?, component.unwrap_or(0))
        });
        task.await.map_err(|error| panicked(&error.to_string()))?.map_err(failure)
    }
}

/// The commands that show the last run's picture and streams.
pub(super) fn pictures(view: &View, file: File, uri: &Uri) -> Vec<Command> {
    let Some(LastRun { data, .. }) = view.results.last_run(file).map(Arc::as_ref) else { return Vec::new() };
    let command = |what: &str, argument| Command::new(format!("Show {what}"), SHOW.into(), Some(vec![argument]));
    let picture = data.picture.iter().filter(|picture| picture.last.has_elements());
    let streams = data.streams.iter().filter(|stream| stream.has_elements()).take(MAX_OFFERED);
    let streams = streams.map(|stream| command(&stream.name, json!({"uri": uri, "stream": stream.name})));
    picture.map(|_| command("the picture", json!({"uri": uri}))).chain(streams).collect()
}

fn last_run<'a>(view: &'a View, uri: &Uri) -> Option<&'a Arc<LastRun>> {
    view.results.last_run(view.program(view.file(uri)?))
}

/// The data that has a stream, or else the picture.
fn find_data(view: &View, uri: &Uri, stream: Option<&str>) -> Option<DataSource> {
    let program = view.program(view.file(uri)?);
    let last = view.results.last_run(program);
    let captured = stream.and_then(|it| view.values.capture_with(program, it));
    let data = captured.map(|captured| &captured.data).or(last.map(|last| &last.data))?.clone();
    let program = last.map_or("capture".into(), |last| last.measured.report.program.clone());
    Some(DataSource { id: last.map_or(0, |last| last.id), program, data })
}

fn summary(view: &View, last: &LastRun) -> protocol::Results {
    let LastRun { id, set, measured, data, .. } = last;
    let report = &measured.report;
    let staleness = measured.staleness(view);
    let location = |span: Span| {
        let call = staleness.calls.iter().find(|call| call.span == span)?;
        view.protocol_location(FileRange { file: call.file, range: call.range })
    };
    let kernels = report.kernels.iter().map(|kernel| protocol::KernelResult {
        location: location(kernel.span),
        previous_ms: measured.previous(kernel).map(|old| rounded(old.ms)),
        change: measured.change(kernel).map(rounded),
        reach: report.utilisation(kernel).map(|utilisation| utilisation.to_string()),
    });
    let streams = data.streams.iter().map(StreamData::to_protocol).chain(view.values.captured_streams(view, last));
    protocol::Results {
        id: *id,
        uri: view.uri(measured.file()).map(|uri| uri.as_str().into()),
        report: report.to_protocol(),
        set: set.clone(),
        playing: report.is_of_play && view.playing.as_ref().is_some_and(|playing| playing.program == measured.file()),
        played: report.is_of_play,
        stale: staleness.stale,
        upload_ms: rounded((report.time_ms.data - data.readback_ms).max(0.0)),
        readback_ms: rounded(data.readback_ms),
        kernels: kernels.collect(),
        calls: report.calls.iter().map(|call| protocol::CallResult { location: location(call.span) }).collect(),
        inputs: scalars_to_protocol(&data.inputs),
        outputs: scalars_to_protocol(&data.outputs),
        streams: streams.collect(),
        picture: data.picture.as_ref().map(|picture| picture.to_protocol(report.steps)),
    }
}
