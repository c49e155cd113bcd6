//! Neovim: the one that `CGIS_TEST_NVIM` names, or else `nvim`. The steps of each test are in a Lua file.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::home::{Home, from_manual, programs_in, repository, require, succeed};
use crate::{INDENTED, PROGRAM};

/// Ends Neovim with an error unless it is as new as the manual asks.
const VERSION_CHECK: &str = "if has('nvim-0.12') | quit | else | cquit | endif";

/// Neovim, with a home of its own.
pub(crate) struct Neovim {
    pub(crate) home: Home,
}

impl Neovim {
    /// One with an empty `init.lua`, if it is installed.
    fn bare() -> Option<Self> {
        let neovim = Self { home: Home::new() };
        neovim.home.write(".config/nvim/init.lua", "");
        require("Neovim 0.12", neovim.command().args(["-c", VERSION_CHECK])).then_some(neovim)
    }

    /// One with the plugin.
    pub(crate) fn with_plugin() -> Option<Self> {
        Self::bare().inspect(|neovim| neovim.home.install("Neovim"))
    }

    fn command(&self) -> Command {
        let mut command = self.home.command(env::var_os("CGIS_TEST_NVIM").unwrap_or("nvim".into()));
        command.args(["-n", "--headless", "-u", ".config/nvim/init.lua"]);
        command
    }

    /// Runs a script of this folder to its end.
    pub(crate) fn run(&self, script: &str, arguments: &[PathBuf]) {
        let script = repository().join("tests/editors").join(script);
        let said = succeed(self.command().arg("-l").arg(script).args(arguments));
        assert!(said.contains("all steps passed"), "{said}");
    }
}

#[test]
fn the_lines_for_init_lua_lead_from_an_error_to_a_time_and_a_value_beside_the_code() {
    let Some(neovim) = Neovim::bare() else { return };
    neovim.home.write(".config/nvim/init.lua", from_manual("Neovim", "lua"));
    neovim.run("neovim_server.lua", &[]);
}

#[test]
fn so_does_the_plugin() {
    let Some(neovim) = Neovim::with_plugin() else { return };
    neovim.run("neovim_server.lua", &[]);
}

#[test]
fn the_plugin_highlights_folds_comments_and_indents() {
    let Some(neovim) = Neovim::with_plugin() else { return };
    neovim.home.write("totals.cgis", PROGRAM);
    neovim.home.write("indented.cgis", INDENTED);
    neovim.run("neovim_editing.lua", &programs_in("examples"));
}

#[test]
fn what_the_plugin_tells_nvim_dap_leads_to_a_breakpoint() {
    let Some(neovim) = Neovim::with_plugin() else { return };
    neovim.home.write("totals.cgis", PROGRAM);
    neovim.run("neovim_debugging.lua", &[]);
}
