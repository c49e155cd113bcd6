//! Drives a real Neovim, set up with the manual's lines. It is the one that `CGIS_TEST_NVIM` names, or else `nvim`.

use std::env;
use std::io::Write;
use std::path::Path;
use std::process::Command;

const MANUAL: &str = include_str!("../../docs/editors.md");

/// Ends Neovim with an error unless it is as new as the manual asks.
const VERSION_CHECK: &str = "if has('nvim-0.12') | quit | else | cquit | endif";

#[test]
fn neovim_goes_from_an_error_to_a_time_and_a_value_beside_the_code() {
    let neovim = || {
        let mut command = Command::new(env::var_os("CGIS_TEST_NVIM").unwrap_or("nvim".into()));
        command.args(["--clean", "-n", "--headless"]);
        command
    };
    if !neovim().args(["-c", VERSION_CHECK]).output().is_ok_and(|done| done.status.success()) {
        assert!(env::var_os("CI").is_none(), "Neovim 0.12 is not installed");
        // The harness would hide what `eprintln!` prints.
        return writeln!(std::io::stderr(), "SKIPPED: Neovim 0.12 is not installed").unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let set_up = MANUAL.split_once("```lua").unwrap().1.split_once("```").unwrap().0;
    std::fs::write(folder.path().join("init.lua"), set_up).unwrap();
    std::fs::write(folder.path().join("session.lua"), include_str!("neovim.lua")).unwrap();

    let (ours, others) = (Path::new(env!("CARGO_BIN_EXE_cgis")).parent().unwrap(), env::var_os("PATH").unwrap());
    let path = env::join_paths([ours.to_owned()].into_iter().chain(env::split_paths(&others))).unwrap();
    let mut command = neovim();
    command.args(["-u", "init.lua", "-l", "session.lua"]).current_dir(&folder);
    command.env("XDG_CACHE_HOME", folder.path());
    let done = command.env("PATH", path).env("XDG_STATE_HOME", folder.path()).output().unwrap();
    let said = String::from_utf8_lossy(&done.stderr);
    assert!(done.status.success() && said.contains("all steps passed"), "{said}");
}
