//! The user's cache.

use std::path::PathBuf;

use etcetera::BaseStrategy;
use etcetera::base_strategy::{Xdg, choose_native_strategy};

/// The folder for what cgis can make again. It may not exist yet.
pub fn cache_folder() -> Option<PathBuf> {
    // A user who sets this means it on any system.
    let folder = match std::env::var_os("XDG_CACHE_HOME") {
        Some(_) => Xdg::new().ok()?.cache_dir(),
        None => choose_native_strategy().ok()?.cache_dir(),
    };
    Some(folder.join("cgis"))
}
