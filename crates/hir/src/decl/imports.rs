//! Follows imports, to list a program's items as if they stood in one text.

use std::path::Path;

use cgis_syntax::MAX_BYTES;
use cgis_syntax::ast::{self, SectionKind};
use rustc_hash::FxHashSet;

use crate::db::{UNTRUSTED, has_extension, is_trusted};
use crate::facts::Fault;
use crate::items::{is_broken, outline};
use crate::library::{self, Module, is_library};
use crate::{Code, Db, File, Item, ItemKind, Site, limits};

/// The help for a program that is too large.
const BULK: &str = "import only what it uses, and keep bulky data in data files";

/// A program's text, with imports followed.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Sources {
    /// In text order, each with the section that it is in or was imported in; the `//@` lines come last.
    pub items: Vec<(Item, Option<SectionKind>)>,
    /// The root, then each file that it imports or tries to, the library aside.
    pub files: Vec<File>,
    /// The modules of the library that those files import. Their items are not listed above.
    pub modules: Vec<File>,
    /// The path in each import of a module.
    pub module_imports: Vec<Site>,
    pub faults: Vec<Fault>,
    /// Whether an import failed, so that declarations may be missing.
    pub incomplete: bool,
}

impl Sources {
    /// The items of one kind.
    pub(crate) fn of(&self, kind: ItemKind) -> impl Iterator<Item = &Item> {
        self.items.iter().map(|(item, _)| item).filter(move |item| item.kind == kind)
    }
}

#[salsa::tracked]
pub(crate) fn sources(db: &dyn Db, root: File) -> Sources {
    let mut walk = Walk { db, sources: Sources::default(), open: Vec::new(), seen: FxHashSet::default(), bytes: 0 };
    walk.first_sight(root);
    walk.file(root, None);
    walk.sources
}

/// Whether `file` is a program rather than a fragment: its name says so, or else its text.
#[salsa::tracked(returns(copy))]
pub fn is_program(db: &dyn Db, file: File) -> bool {
    let path = file.path(db);
    has_extension(path, "cgis") || (!has_extension(path, "cgish") && has_sections(db, file))
}

#[salsa::tracked(returns(copy))]
fn has_sections(db: &dyn Db, file: File) -> bool {
    !file.parse(db).tree().is_fragment()
}

/// The file that `import "path";` in `from` stands for: one of the user's, or else a module of the library.
pub fn imported_file(db: &dyn Db, from: File, path: &str) -> File {
    let beside = || db.file_at(&from.path(db).parent().unwrap_or(Path::new("")).join(path));
    let private = if is_library(db, from) { Module::PRIVATE } else { &[] };
    let is_overridden = || !is_library(db, from) && from.has_folder(db) && beside().unreadable(db).is_none();
    match Module::ALL.iter().chain(private).find(|module| module.path == path) {
        Some(module) if !is_overridden() => module.file(db),
        _ => beside(),
    }
}

struct Walk<'a> {
    db: &'a dyn Db,
    sources: Sources,
    /// The chain of imports that leads to the current file.
    open: Vec<File>,
    seen: FxHashSet<File>,
    /// The length of all files seen.
    bytes: usize,
}

impl Walk<'_> {
    fn first_sight(&mut self, file: File) -> bool {
        let first = self.seen.insert(file);
        if first {
            self.sources.files.push(file);
            self.bytes += file.text(self.db).len();
        }
        first
    }

    fn file(&mut self, file: File, imported_in: Option<SectionKind>) {
        self.open.push(file);
        let mut misplaced = false;
        for (item, section) in outline(self.db, file) {
            let section = section.or(imported_in);
            if item.kind == ItemKind::Import {
                self.import(item, section);
            } else if item.kind != ItemKind::RunLine || self.open.len() == 1 {
                misplaced = misplaced || imported_in.is_some_and(|section| self.report_if_misplaced(item, section));
                self.sources.items.push((item.clone(), section));
            }
        }
        self.open.pop();
    }

    fn report_if_misplaced(&mut self, item: &Item, section: SectionKind) -> bool {
        let (what, own_section) = match item.kind {
            ItemKind::Struct | ItemKind::Data => ("a global", SectionKind::Interface),
            ItemKind::Procedure | ItemKind::Instance => ("a code item", SectionKind::Code),
            _ => return false,
        };
        let misplaced = own_section != section && section != SectionKind::Control;
        if misplaced {
            let message = format!("this is {what}, but its file is imported in {}", section.text());
            self.sources.faults.push_mut(Fault::new(Code::Syntax, item.name_site(self.db), message)).help(format!(
                "an import stands for the file's text; put this in a file that is imported in {}",
                own_section.text()
            ));
        }
        misplaced
    }

    fn import(&mut self, item: &Item, section: Option<SectionKind>) {
        let db = self.db;
        let import = item.syntax::<ast::Import>(db);
        let Some((import, token, path)) = import.and_then(|it| Some((it.clone(), it.path_token()?, it.path()?))) else {
            self.sources.incomplete = true;
            return;
        };
        let mut code = Code::BadImport;
        let mut is_unknown_module = false;
        let too_large = || (format!("with its imports, this program is larger than {} MiB", MAX_BYTES >> 20), BULK);
        let (message, help) = if self.bytes > MAX_BYTES {
            code = Code::Limit;
            too_large()
        } else if self.seen.len() > limits::IMPORTS {
            code = Code::Limit;
            (format!("a program can import at most {} files", limits::IMPORTS), "merge some of them")
        } else {
            let file = imported_file(db, item.file, &path);
            if is_library(db, file) {
                self.sources.module_imports.push(item.site(token.text_range()));
                if !self.sources.modules.contains(&file) {
                    self.sources.modules.push(file);
                }
                return;
            }
            let is_refused = !is_trusted(db) && !has_extension(file.path(db), "cgish");
            let first = !is_refused && self.first_sight(file);
            is_unknown_module = file.unreadable(db).is_some() && path.starts_with(library::PREFIX);
            if is_refused {
                let help = "trust the workspace, or import a `.cgish` file; a link counts as the file that it leads to";
                (format!("cannot import `{path}`: {UNTRUSTED}"), help)
            } else if let Some(reason) = file.unreadable(db) {
                (format!("cannot import `{path}`: {reason}"), "the path is relative to the folder of this file")
            } else if self.bytes > MAX_BYTES {
                code = Code::Limit;
                self.sources.files.retain(|&other| other != file);
                too_large()
            } else if !first && self.open.contains(&file) {
                (format!("importing `{path}` here closes a circle"), "move what both files need into a third")
            } else if has_sections(db, file) {
                self.sources.files.retain(|&other| other != file);
                let help = "only fragments are imported: files with no `PROGRAM` line and no sections";
                (format!("`{path}` is a whole program"), help)
            } else {
                if first {
                    self.file(file, section);
                }
                return;
            }
        };
        let repeated = code == Code::Limit && self.sources.faults.iter().any(|fault| fault.code == code);
        if !is_broken(&import) && !repeated {
            let fault = self.sources.faults.push_mut(Fault::new(code, item.site(token.text_range()), message));
            fault.help(help);
            if is_unknown_module {
                library::report_unknown_module(fault, &path);
            }
        }
        self.sources.incomplete = true;
    }
}
