//! The commands of `docs/protocol.md`: their names, their arguments, and those that need no run.

mod results;

use std::process::Stdio;
use std::time::Duration;

use cgis_driver::Backend;
use cgis_driver::diagnostic::Diagnostic;
use cgis_ide::{File, FileRange, Profile, TextRange};
use cgis_protocol::{Shader, to_json};
use cgis_run::Specialized;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{Command, ExecuteCommandParams, Position, Uri};

use crate::errors::{failure, not_open};
use crate::run::{play, tuning};
use crate::server::Server;
use crate::values::{capture, trace};
use crate::view::View;
use crate::{packing, program, run};

const PROGRAM: &str = "cgis.program";
pub(crate) const STOP: &str = "cgis.stop";
const RESULTS: &str = "cgis.results";
const WINDOW: &str = "cgis.window";
const SAVE: &str = "cgis.save";
const SHOW: &str = "cgis.show";
const WGSL: &str = "cgis.wgsl";
const DEVICES: &str = "cgis.devices";

/// The commands that [`Server::command`] knows.
pub(crate) const ALL: &[&str] = &[
    PROGRAM,
    run::COMMAND,
    play::COMMAND,
    play::STEER,
    play::FRAME,
    STOP,
    RESULTS,
    WINDOW,
    SAVE,
    SHOW,
    WGSL,
    DEVICES,
    packing::REPORT,
    packing::DRAW,
    tuning::COMMAND,
    trace::COMMAND,
    capture::COMMAND,
];

/// How long drivers may take to list their devices.
const LISTING_TIME: Duration = Duration::from_secs(30);

/// An argument that names a document.
#[derive(Deserialize)]
struct Document {
    uri: Uri,
}

/// The argument of [`WGSL`].
#[derive(Deserialize)]
struct At {
    uri: Uri,
    position: Position,
}

impl Server {
    /// Carries out a command.
    pub(crate) async fn command(&self, params: ExecuteCommandParams) -> Result<Value> {
        let token = params.work_done_progress_params.work_done_token.clone();
        match params.command.as_str() {
            run::COMMAND | play::COMMAND | tuning::COMMAND | trace::COMMAND | capture::COMMAND | SAVE | SHOW
                if !self.state().trusted =>
            {
                Err(failure("this workspace is not trusted, so its programs are checked but not run"))
            }
            run::COMMAND => self.run(argument(&params)?, token).await,
            play::COMMAND => self.play(argument(&params)?).await,
            play::STEER => self.steer(argument(&params)?).await,
            play::FRAME => self.frame(argument(&params)?).await,
            tuning::COMMAND => self.tune(argument(&params)?, token).await,
            trace::COMMAND => self.trace(argument(&params)?, token).await,
            capture::COMMAND => self.capture(argument(&params)?, token).await,
            PROGRAM => {
                let Document { uri } = argument(&params)?;
                self.read(move |view| to_json(&program::describe(view, &uri))).await
            }
            STOP => self.stop(argument(&params)?).await,
            RESULTS => self.results(argument(&params)?).await,
            WINDOW => self.window(argument(&params)?).await,
            SAVE => self.save(argument(&params)?).await,
            SHOW => self.show(argument(&params)?).await,
            packing::REPORT => self.report_packing(argument(&params)?).await,
            packing::DRAW => self.draw_packing(argument(&params)?).await,
            WGSL => {
                let at = argument(&params)?;
                self.read(move |view| wgsl(view, &at)).await?
            }
            DEVICES => devices().await.map_err(|error| failure(format!("cannot list the devices: {error}"))),
            other => Err(Error::invalid_params(format!("there is no command `{other}`"))),
        }
    }

    /// Cancels all that runs of a program.
    async fn stop(&self, Document { uri }: Document) -> Result<Value> {
        let program = self.read(move |view| Some(view.program(view.file(&uri)?))).await?;
        let program = program.ok_or_else(not_open)?;
        self.queue.cancel_runs_of(program);
        self.stop_playing(program).await;
        Ok(Value::Null)
    }
}

/// The commands to offer anywhere in a document: its runs, and for the last one pictures, checks, counts and
/// tuning; then its plays.
pub(crate) fn offered(view: &View, file: File, uri: &Uri) -> Vec<Command> {
    if !view.trusted {
        return Vec::new();
    }
    let heads = view.analysis.runs(file);
    let latest = view.results.latest(file).map(|measured| &measured.report.run);
    let runs = heads.iter().map(|head| run::command(uri, head.name.as_deref()));
    let chosen = heads.iter().find(|head| latest.is_some_and(|run| run.as_deref() == head.name.as_deref()));
    let chosen = chosen.or(heads.first());
    let probing = chosen.into_iter().flat_map(|it| run::probing_commands(uri, it.name.as_deref()));
    let tuning = match view.settings.backend {
        Backend::Cpu => None,
        Backend::Auto | Backend::Wgpu => chosen.map(|it| tuning::command(uri, it.name.as_deref())),
    };
    let plays = heads.iter().map(|head| play::command(view, file, uri, head.name.as_deref()));
    runs.chain(results::pictures(view, file, uri)).chain(probing).chain(tuning).chain(plays).collect()
}

fn argument<T: DeserializeOwned>(params: &ExecuteCommandParams) -> Result<T> {
    T::deserialize(params.arguments.first().unwrap_or(&json!({})))
        .map_err(|error| Error::invalid_params(format!("`{}` has a wrong argument: {error}", params.command)))
}

fn wgsl(view: &View, at: &At) -> Result<Value> {
    let file = view.file(&at.uri).ok_or_else(not_open)?;
    let root = view.program(file);
    let runnable = view.analysis.lower(root, None, Profile::Wgpu).map_err(|errors| {
        let first = errors.first().map(|error| format!(": {}", error.message)).unwrap_or_default();
        failure(format!("there is no WGSL while the program has an error{first}"))
    })?;
    if !view.trusted && runnable.run.reads_files() {
        return Err(failure("the WGSL depends on a data file, which is not read since this workspace is not trusted"));
    }
    let refused = |fault: Box<Diagnostic>| failure(format!("the WGSL depends on the sizes: {}", fault.message));
    let specialized = Specialized::new(&runnable, view.settings.fuse).map_err(refused)?;
    let offset = view.offset(file, at.position).into();
    let shader = specialized.shader_at(file.path(view.analysis.db()), offset).map_err(refused)?;
    Ok(to_json(&shader.map(|shader| {
        let program = &specialized.plan.program;
        let kernel = &program.kernels[shader.kernel];
        let file = view.analysis.db().known_file(&program.sources.files[kernel.span.file].path);
        let range = TextRange::new(kernel.span.start.into(), kernel.span.end.into());
        let location = file.and_then(|file| view.protocol_location(FileRange { file, range }));
        Shader { name: kernel.name.to_string(), location, wgsl: shader.text }
    })))
}

/// Asks another process, so that no driver can bring the server down.
async fn devices() -> std::io::Result<Value> {
    let mut command = run::own_command()?;
    command.args(["devices", "--format", "json"]).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(LISTING_TIME, command.output()).await??;
    Ok(serde_json::from_slice(&output.stdout)?)
}
