//! The kernel that `docs/architecture.md` follows comes out as that page shows it.

use crate::assert_says;
use crate::common::Folder;

const PAGE: &str = include_str!("../../docs/architecture.md");

/// The first block of the page that has this tag.
fn block(tag: &str) -> &'static str {
    PAGE.split_once(&format!("```{tag}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
fn the_page_shows_what_emit_prints() {
    let folder = Folder::program(block("cgis"));
    let emit = |target| folder.cgis(&["emit", "p.cgis", "--target", target]).stdout;
    assert_says(&emit("ssa"), block("ssa"));
    let shader = emit("wgsl");
    for part in block("wgsl").split("\n// …\n\n") {
        assert_says(&shader, part);
    }
}
