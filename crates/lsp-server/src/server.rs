//! The server's state, and the two ways to it: change it at once, or read a snapshot on another thread.

use std::sync::Arc;
use std::time::Duration;

use cgis_ide::{AnalysisHost, File};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use serde_json::Value;
use tokio::sync::watch;
use tower_lsp_server::Client;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{ClientCapabilities, ConfigurationItem, MessageType, Uri};

use crate::abilities::Abilities;
use crate::disk::Disk;
use crate::documents::Documents;
use crate::errors::panicked;
use crate::program::Recent;
use crate::run::play::Playing;
use crate::run::{Kind, Queue, Results};
use crate::settings::{SECTION, Settings};
use crate::show::PictureFolder;
use crate::transport::Outbox;
use crate::values::Values;
use crate::view::View;

/// How long typing must pause before slower work starts, such as packing and comparing times with the text.
const TYPING_PAUSE: Duration = Duration::from_millis(150);

/// Waits until the state has not changed for [`TYPING_PAUSE`].
pub(crate) async fn pause_in_typing(changes: &mut watch::Receiver<u64>) {
    while let Ok(Ok(())) = tokio::time::timeout(TYPING_PAUSE, changes.changed()).await {}
}

/// A handle to the server.
#[derive(Clone)]
pub(crate) struct Server {
    /// For requests to the editor.
    pub(crate) client: Client,
    /// For notifications.
    pub(crate) outbox: Outbox,
    pub(crate) disk: Arc<Disk>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) pictures: Arc<PictureFolder>,
    state: Arc<Mutex<State>>,
    revision: watch::Sender<u64>,
}

/// All that answers depend on. Only the main thread touches it.
pub(crate) struct State {
    pub(crate) host: AnalysisHost,
    pub(crate) documents: Arc<Documents>,
    /// The settings of the `initialize` request, which the configuration is laid over.
    pub(crate) initial: Settings,
    pub(crate) settings: Settings,
    pub(crate) abilities: Abilities,
    /// Whether programs may run. Only `initialize` says, since a workspace can bring its own configuration.
    pub(crate) trusted: bool,
    pub(crate) results: Results,
    pub(crate) playing: Option<Arc<Playing>>,
    pub(crate) recent: Recent,
    pub(crate) values: Values,
    /// The file that holds the newest `set` as lines. Files are never freed, so each kind of job has only one.
    pub(crate) overrides: FxHashMap<Kind, File>,
    /// Counts configurations, so that a late answer cannot replace a newer one.
    configurations: u64,
}

impl Server {
    /// A server that waits for `initialize`.
    pub(crate) fn new(client: Client, outbox: Outbox) -> Self {
        let disk = Arc::new(Disk::default());
        let state = State {
            host: AnalysisHost::new(disk.clone(), disk.clone()),
            documents: Arc::default(),
            initial: Settings::default(),
            settings: Settings::default(),
            abilities: Abilities::new(&ClientCapabilities::default(), &Value::Null),
            trusted: true,
            results: Results::default(),
            playing: None,
            recent: Recent::default(),
            values: Values::default(),
            overrides: FxHashMap::default(),
            configurations: 0,
        };
        let state = Arc::new(Mutex::new(state));
        let revision = watch::Sender::new(0);
        Self { client, outbox, disk, queue: Arc::default(), pictures: Arc::default(), state, revision }
    }

    /// The state, for a glance. Changes go through [`Self::change`].
    pub(crate) fn state(&self) -> impl std::ops::Deref<Target = State> {
        self.state.lock()
    }

    /// Changes the state, which wakes whatever follows it.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.revision.send_modify(|revision| *revision += 1);
        change(&mut self.state.lock())
    }

    /// Tells of each later change of the state.
    pub(crate) fn changes(&self) -> watch::Receiver<u64> {
        self.revision.subscribe()
    }

    /// How often the state has changed.
    pub(crate) fn revision(&self) -> u64 {
        *self.revision.borrow()
    }

    /// Runs `read` on the state as it is at the first poll. Gives `None` if a change cancelled it.
    pub(crate) async fn try_read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&View) -> T + Send + 'static,
    ) -> Result<Option<T>> {
        let revision = self.revision();
        let task = {
            let view = self.view();
            tokio::task::spawn_blocking(move || cgis_ide::cancellable(|| read(&view)))
        };
        match task.await.map_err(|error| error.try_into_panic()) {
            Ok(Some(value)) => Ok(Some(value)),
            Ok(None) if self.revision() != revision => Ok(None),
            Err(Ok(panic)) => Err(panicked(&*panic)),
            // Cancelled without a change: it was waiting for a thread that panicked.
            Ok(None) | Err(Err(_)) => Err(panicked(&())),
        }
    }

    /// Runs `read` on the state as it is, and again whenever a change cancels it.
    pub(crate) async fn read<T: Send + 'static>(&self, read: impl Fn(&View) -> T + Send + Sync + 'static) -> Result<T> {
        self.read_while(|| true, read).await
    }

    /// The same, for as long as `wanted` holds.
    async fn read_while<T: Send + 'static>(
        &self,
        wanted: impl Fn() -> bool,
        read: impl Fn(&View) -> T + Send + Sync + 'static,
    ) -> Result<T> {
        let read = Arc::new(read);
        while wanted() {
            let read = read.clone();
            if let Some(value) = self.try_read(move |view| read(view)).await? {
                return Ok(value);
            }
        }
        Err(Error::content_modified())
    }

    /// Answers a request about the document that `uri` picks from it. An edit of that document voids the request.
    pub(crate) async fn answer<P: Send + Sync + 'static, T: Send + 'static>(
        &self,
        params: P,
        uri: fn(&P) -> &Uri,
        feature: fn(&View, File, &P) -> Option<T>,
    ) -> Result<Option<T>> {
        let about = uri(&params).clone();
        let version = || self.state().documents.get(&about).map(|document| document.version);
        let asked = version();
        self.read_while(|| version() == asked, move |view| feature(view, view.file(uri(&params))?, &params)).await
    }

    /// Lays a configuration over the initial settings, and puts the result in force.
    pub(crate) fn configure(&self, configuration: &Value) {
        self.change(|state| {
            state.configurations += 1;
            let before = std::mem::replace(&mut state.settings, state.initial.clone());
            for complaint in state.settings.overlay(configuration) {
                self.outbox.show(MessageType::WARNING, complaint);
            }
            state.host.set_options(state.settings.checking());
            // The first configuration is part of `initialize`, when the server may not yet send requests.
            let is_news = state.configurations > 1 && before.inlay_hints != state.settings.inlay_hints;
            if is_news && state.abilities.refreshes_hints {
                let client = self.client.clone();
                tokio::spawn(async move { client.inlay_hint_refresh().await });
            }
        });
    }

    /// Asks the editor for the configuration.
    pub(crate) async fn fetch_configuration(&self) {
        self.state.lock().configurations += 1;
        let asked = self.state().configurations;
        let item = ConfigurationItem { scope_uri: None, section: Some(SECTION.into()) };
        if let Ok(answers) = self.client.configuration(vec![item]).await
            && self.state().configurations == asked
        {
            self.configure(answers.first().unwrap_or(&Value::Null));
        }
    }

    fn view(&self) -> View {
        let state = self.state.lock();
        View {
            analysis: state.host.snapshot(),
            documents: state.documents.clone(),
            settings: state.settings.clone(),
            abilities: state.abilities,
            trusted: state.trusted,
            results: state.results.clone(),
            playing: state.playing.clone(),
            recent: state.recent.clone(),
            values: state.values.clone(),
            revision: self.revision(),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::routes;
    use crate::transport::Outbox;

    #[tokio::test]
    async fn a_panic_on_a_snapshot_leaves_the_state_usable() {
        let (service, _socket) = routes::service(Outbox::discarding());
        let server = service.inner();
        let error = server.try_read::<()>(|_| panic!("the cause")).await.unwrap_err();
        assert!(error.message.contains("the cause"), "{error}");
        // This would wait for ever if the snapshot had outlived the panic.
        server.configure(&serde_json::json!({"strict": true}));
        assert_eq!(server.try_read(|view| view.analysis.db().options().strict).await, Ok(Some(true)));
    }
}
