//! Every link between the repository's Markdown files leads to a file, and to a heading if it names one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use walkdir::{DirEntry, WalkDir};

use crate::common::{Folder, repository};

/// What a Markdown file offers to links, and where its own links and images point.
#[derive(Default)]
struct Page {
    anchors: BTreeSet<String>,
    links: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let mut page = Self::default();
        // The text since the last heading began.
        let mut words = String::new();
        for event in Parser::new_ext(&fs::read_to_string(path).unwrap(), Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::Text(text) | Event::Code(text) => words += &text,
                Event::End(TagEnd::Heading(_)) => page.add_heading(&words),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                _ => {}
            }
        }
        page
    }

    /// Names a heading as GitHub does: in lower case, without punctuation, and with a number if the name is taken.
    fn add_heading(&mut self, title: &str) {
        let mut name = title.to_lowercase().replace(' ', "-");
        name.retain(|letter| letter.is_alphanumeric() || letter == '-' || letter == '_');
        let mut anchor = name.clone();
        let mut repeats = 0;
        while self.anchors.contains(&anchor) {
            repeats += 1;
            anchor = format!("{name}-{repeats}");
        }
        self.anchors.insert(anchor);
    }
}

/// The Markdown files below `root`, apart from those that tools have put there.
fn pages(root: &Path) -> BTreeMap<PathBuf, Page> {
    let is_ours = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
    };
    let paths = WalkDir::new(root).into_iter().filter_entry(is_ours).map(|entry| entry.unwrap().into_path());
    let markdown = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    markdown.map(|path| (path.canonicalize().unwrap(), Page::read(&path))).collect()
}

/// Whether `link`, on the page `from`, leads somewhere.
fn resolves(link: &str, from: &Path, pages: &BTreeMap<PathBuf, Page>) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { from.to_owned() } else { from.with_file_name(file) };
    let Ok(target) = target.canonicalize() else { return false };
    anchor.is_empty() || pages.get(&target).is_some_and(|page| page.anchors.contains(anchor))
}

/// The links below `root` that lead nowhere, each after its page. Links to the web are not followed.
fn broken_links(root: &Path) -> Vec<String> {
    let root = root.canonicalize().unwrap();
    let pages = pages(&root);
    assert!(pages.contains_key(&root.join("README.md")));
    let mut broken = Vec::new();
    for (path, page) in &pages {
        for link in &page.links {
            if !link.contains("://") && !resolves(link, path, &pages) {
                broken.push(format!("{}: {link}", path.strip_prefix(&root).unwrap().display()));
            }
        }
    }
    broken
}

#[test]
fn every_link_and_anchor_resolves() {
    let broken = broken_links(&repository());
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn missing_files_and_headings_are_found() {
    let readme = "# Top\n\
        [a](#top) [b](docs/b.md#cgisrun-and-x) [c](docs/b.md#twice-1) [d](docs) `[e](code.md)`\n\
        [f](#bottom) [g](docs/b.md#twice-2) ![h](gone.png)\n";
    let other = "## `cgis.run`, and X†\n## Twice\n## Twice\n[up](../README.md#top)\n";
    let folder = Folder::with(&[("README.md", readme), ("docs/b.md", other)]);
    assert_eq!(
        broken_links(&folder.path(".")),
        ["README.md: #bottom", "README.md: docs/b.md#twice-2", "README.md: gone.png"]
    );
}
