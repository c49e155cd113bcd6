//! Emacs, with `--batch`. The steps of each test are in `cgis-mode-tests.el`.

use std::process::Command;

use crate::home::{Home, from_manual, programs_in, repository, require, succeed};
use crate::{INDENTED, PROGRAM};

#[test]
fn emacs_highlights_comments_indents_and_runs() {
    let probe = "(progn (package-initialize) (require 'eglot))";
    if !require("Emacs with Eglot", Command::new("emacs").args(["--batch", "--eval", probe])) {
        return;
    }
    let home = Home::new();
    home.install("Emacs");
    home.write("init.el", from_manual("Emacs", "elisp"));
    home.write("totals.cgis", PROGRAM);
    home.write("indented.cgis", INDENTED);
    let examples = std::env::join_paths(programs_in("examples")).unwrap();
    let mut emacs = home.command("emacs");
    // With `--batch`, Emacs does by itself neither of the two things that it otherwise starts with.
    emacs.args(["--batch", "--funcall", "package-activate-all", "--load", "init.el"]).env("CGIS_EXAMPLES", examples);
    emacs.arg("--load").arg(repository().join("tests/editors/cgis-mode-tests.el"));
    let said = succeed(emacs.args(["--funcall", "ert-run-tests-batch-and-exit"]));
    assert!(said.contains("Ran 5 tests, 5 results as expected"), "{said}");
}
