//! Which kinds of thing may stand at the cursor.

use std::path::{Component, Path, PathBuf};

use cgis_hir::{ConstructKind, HintKind, Module, Profile, SymbolKind as S, is_program};
use cgis_syntax::ast::{self, SectionKind};
use cgis_syntax::{AstNode, SyntaxKind as K};

use super::cursor::Region;
use super::snippets::CallForm;
use super::{Completer, CompletionKind, snippets};
use crate::HoverSection;
use crate::hover::manual;

/// The words that name a border.
pub(super) const BORDERS: [&str; 4] = ["clamp", "wrap", "mirror", "zero"];

impl Completer<'_> {
    /// Finds all candidates.
    pub(super) fn complete(&mut self) {
        let kinds = self.cursor.kinds();
        let touches =
            self.cursor.previous.as_ref().is_some_and(|it| it.text_range().end() == self.cursor.typed.start());
        match (self.cursor.region, &kinds[..]) {
            (_, [K::ImportKw]) if self.cursor.quoted => self.import_paths(),
            _ if self.cursor.quoted => {}
            (_, [.., K::Int | K::Hex | K::Float | K::Unknown]) if touches => {}
            (_, [K::HintKw, K::LParen, .., K::Comma] | [K::HintKw, K::LParen]) => self.hints(None),
            (_, [K::HintKw, .., _, K::Colon]) => self.hints(Profile::from_name(self.word(kinds.len() - 2))),
            (_, [K::HintKw, ..]) => {}
            (_, [.., K::Dot]) => self.members(),
            _ if self.is_in_length() => self.length(),
            (Region::RunLine, _) => self.run_line(&kinds),
            (Region::Struct, []) => self.types(),
            (Region::Struct, _) => {}
            (Region::Items(section), []) => self.item_start(section),
            (Region::Items(_), _) => self.item(&kinds),
            (_, []) => self.statement_start(),
            _ => self.statement(&kinds),
        }
    }

    /// Whether the innermost open bracket is that of an array's length.
    fn is_in_length(&self) -> bool {
        let bracket = self.cursor.open_brackets().pop().and_then(|(index, _)| self.cursor.words[index].parent());
        bracket.is_some_and(|node| node.kind() == K::Length)
    }

    pub(super) fn word(&self, index: usize) -> &str {
        self.cursor.words.get(index).map_or("", |word| word.text())
    }

    fn item_start(&mut self, section: Option<SectionKind>) {
        if self.cursor.head.is_some() {
            return self.keywords(&["#HINT"]);
        }
        let db = &self.analysis.db;
        let present: Vec<_> = self.file.parse(db).tree().sections().filter_map(|it| it.kind()).collect();
        if is_program(db, self.file) || !present.is_empty() {
            let next = match section {
                None => SectionKind::Interface,
                Some(SectionKind::Interface) => SectionKind::Code,
                Some(_) => SectionKind::Control,
            };
            if self.cursor.previous.is_none() {
                self.keywords(&["PROGRAM"]);
            } else if !present.contains(&next) {
                self.keywords(&[next.text()]);
            }
        }
        if self.cursor.previous.is_none()
            && present.is_empty()
            && self.file.path(db).extension().is_none_or(|it| it != "cgish")
        {
            self.offer_snippet("program", "a whole program", snippets::PROGRAM.into());
        }
        if section.is_none() && is_program(db, self.file) {
            return;
        }
        if section != Some(SectionKind::Code) {
            self.keywords(&["extern", "intern", "struct", "#HINT"]);
        }
        if section != Some(SectionKind::Interface) {
            self.keywords(&["procedure", "steps", "template", "instance"]);
        }
        self.keywords(&["const", "import"]);
    }

    pub(super) fn item(&mut self, kinds: &[K]) {
        let in_angles = kinds.iter().rev().find(|kind| matches!(kind, K::Lt | K::Gt)) == Some(&K::Lt);
        let procedure = self.cursor.words[0].parent().and_then(ast::Procedure::cast);
        let is_steps = procedure.as_ref().is_some_and(ast::Procedure::is_steps);
        let in_params = procedure.is_some() && !in_angles && self.cursor.open_brackets().len() == 1;
        match kinds {
            [K::ExternKw] => self.keywords(&["in", "out", "inout"]),
            [K::InternKw] | [.., K::InKw | K::OutKw | K::InoutKw | K::ReduceKw] => self.types(),
            [K::Ident] if self.word(0) == "const" => self.types(),
            [.., K::LParen | K::Comma] if in_params && is_steps => self.keywords(&["in", "out", "inout"]),
            [.., K::LParen | K::Comma] if in_params => self.keywords(&["in", "out", "inout", "inplace", "reduce"]),
            [.., K::LParen | K::Comma, K::Ident] if in_params && self.word(kinds.len() - 1) == "inplace" => {
                self.types()
            }
            [.., K::Gt] if in_params && !is_steps => self.keywords(&BORDERS),
            [K::TemplateKw, .., K::Gt] if !in_params => self.keywords(&["steps"]),
            [K::Ident, .., K::Comma] if self.cursor.open_brackets().is_empty() => {}
            [K::Ident, ..] if self.word(0) == "const" && kinds.contains(&K::Eq) => self.expression(),
            [K::InstanceKw] => self.callables(|symbol, _| symbol.kind == S::Template, CallForm::Name),
            [K::InstanceKw, .., K::Lt | K::Comma] => self.types(),
            [K::ExternKw | K::InternKw, .., K::Gt, K::Colon] => self.layouts(),
            [K::ExternKw | K::InternKw, ..] if in_angles => {
                self.values(|it| matches!(it.kind, S::Size | S::KernelSize | S::Constant | S::LocalConstant));
            }
            _ => {}
        }
    }

    fn run_line(&mut self, kinds: &[K]) {
        let is_data = |it: &cgis_hir::Symbol| matches!(it.kind, S::Scalar | S::Stream);
        let has_value = kinds.contains(&K::Eq);
        match (self.word(0), kinds.len()) {
            ("", _) => {
                let is_output = |it: &cgis_hir::Symbol| it.flow.as_ref().is_some_and(|(flow, _)| !flow.reads());
                self.values(|it| it.kind == S::Size || is_data(it) && !is_output(it));
                self.keywords(&["run", "let", "each", "require", "steps", "swap", "until", "show", "expect"]);
            }
            ("require" | "until", _) => self.expression(),
            _ if has_value => self.expression(),
            ("each", 1) => self.values(|it| it.kind == S::Scalar && it.flow.as_ref().is_some_and(|it| it.0.reads())),
            ("expect", 1) => self.values(is_data),
            ("swap", 1 | 2) => self.values(|it| it.kind == S::Stream),
            ("show", 1) => self.keywords(&["every"]),
            _ => {}
        }
    }

    /// The hints that fit the construct and that `prefix` can obey; and the profiles, unless one is given.
    fn hints(&mut self, prefix: Option<Profile>) {
        let construct = match (self.cursor.head, self.cursor.region) {
            (Some(construct), _) => construct,
            (None, Region::Items(None | Some(SectionKind::Interface))) => ConstructKind::Interface,
            _ => return,
        };
        let is_obeyed = |kind: &HintKind| prefix.is_none_or(|profile| kind.obstacle(profile).is_none());
        let is_strict = self.is_strict();
        let fits = |kind: &HintKind| kind.fits(construct) && (kind.tunable().is_none() || !is_strict);
        for kind in HintKind::ALL.into_iter().filter(fits).filter(is_obeyed) {
            let number = match kind {
                HintKind::MaxCount => Some(self.proved_iterations().unwrap_or(snippets::SOME_COUNT)),
                _ => kind.example(),
            };
            let Some(candidate) = self.offer(kind.name(), CompletionKind::Hint) else { continue };
            candidate.completion.documentation = Some(HoverSection::Prose(kind.doc().into()));
            candidate.completion.snippet = number.map(|number| format!("{}=${{1:{number}}}", kind.name()));
        }
        let has_prefix = self.cursor.words.last().is_some_and(|last| last.kind() == K::Colon);
        if has_prefix {
            return;
        }
        for profile in Profile::ALL {
            let Some(candidate) = self.offer(&format!("{profile}:"), CompletionKind::Profile) else { continue };
            candidate.completion.documentation = Some(HoverSection::Prose(manual::profile_meaning(profile).into()));
        }
    }

    /// The bound of the loop whose head is the last before the cursor.
    fn proved_iterations(&self) -> Option<u32> {
        let (facts, start) = self.facts?;
        let before = facts.constructs.iter().filter(|it| it.head.end() + start <= self.cursor.typed.start());
        Some(before.max_by_key(|it| it.head.end())?.bound?.iterations.max(1))
    }

    /// The workspace's other fragments, nearest first.
    fn import_paths(&mut self) {
        let own = self.file.path(&self.analysis.db);
        let folder = own.parent().filter(|folder| folder.has_root());
        let all = self.analysis.workspace.paths();
        let fragments = all.iter().filter(|path| *path != own && path.extension().is_some_and(|it| it == "cgish"));
        let mut paths: Vec<String> = fragments.filter_map(|path| relative(folder?, path)).collect();
        paths.sort_by_key(|path| (path.starts_with("../"), path.matches('/').count()));
        let modules = if self.is_strict() { &[] } else { Module::ALL };
        for module in modules {
            if !paths.iter().any(|own| own == module.path) {
                paths.push(module.path.into());
            }
        }
        for path in &paths {
            self.offer(path, CompletionKind::File);
        }
    }
}

/// The way from `folder` to `path`, if an import can spell it.
fn relative(folder: &Path, path: &Path) -> Option<String> {
    let shared = folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(path.components().skip(shared)).collect();
    let text = way.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    if text.contains(['"', '\n', '\r']) { None } else { Some(text) }
}
