//! The checks that span items, and the list of all diagnostics.
//!
//! This runs after every edit, so it only joins what the queries for single items have cached.

mod calls;
mod code_size;
mod effects;
mod markers;
mod profile;
mod sizes;
mod unused;

use cgis_syntax::{ErrorKind, SyntaxError, TextRange, TextSize};
use rustc_hash::FxHashMap;

pub(crate) use self::code_size::CodeSize;
pub(crate) use self::sizes::Equalities;
pub(crate) use self::sizes::Requirement;
use crate::checker::{Line, procedure_facts, run_lines, step};
use crate::db::{options, reads_runs};
use crate::decl::{Instance, constants, instance_line, interface, is_program, procedures, sources, structs};
use crate::facts::Fault;
use crate::library::{advise, is_library, root_for};
use crate::lower::faults_of_calls;
use crate::{Code, Db, Diagnostic, Facts, File, FileRange, Item, ItemKind, Options, limits};

/// What holds of a program whatever it is checked for.
pub(crate) struct Analysis {
    pub faults: Vec<Fault>,
    /// What the steps need of the sizes, in text order; each becomes a [`cgis_ir::Constraint`].
    pub requirements: Vec<Requirement>,
    pub equalities: Equalities,
}

/// What is known about one item of the program `root`.
pub fn item_facts<'db>(db: &'db dyn Db, root: File, item: &Item) -> Option<&'db Facts> {
    let root = root_for(db, root, item.file);
    let among = |all: &'db [Facts]| all.iter().find(|facts| facts.item == *item);
    match item.kind {
        ItemKind::Header | ItemKind::Import => None,
        ItemKind::Struct => among(&structs(db, root).facts),
        ItemKind::Const => among(&constants(db, root).facts),
        ItemKind::Data | ItemKind::Hint => among(&interface(db, root).facts),
        ItemKind::Procedure => Some(procedure_facts(db, root, Instance::of(item.clone()))),
        ItemKind::Instance => Some(instance_line(db, root, item.clone())),
        ItemKind::Step => Some(&step(db, root, item.clone()).facts),
        ItemKind::RunLine => run_lines(db, root).iter().map(|line| &line.facts).find(|facts| facts.item == *item),
    }
}

/// What is known about each item of the program `root`: declarations first, then code, steps and `//@` lines in order,
/// and last the procedures of the library that those reach.
pub fn all_facts(db: &dyn Db, root: File) -> Vec<&Facts> {
    let tables = [&structs(db, root).facts, &constants(db, root).facts, &interface(db, root).facts];
    let items = sources(db, root).items.iter().map(|(item, _)| item);
    let code = items.filter(|item| matches!(item.kind, ItemKind::Procedure | ItemKind::Instance | ItemKind::Step));
    let lines = run_lines(db, root).iter().map(|line| &line.facts);
    let mut all: Vec<&Facts> =
        tables.into_iter().flatten().chain(code.filter_map(|item| item_facts(db, root, item))).chain(lines).collect();
    all.extend(profile::library_procedures(db, root, all.iter().flat_map(|&facts| &facts.calls)));
    all
}

pub(crate) fn analyse(db: &dyn Db, root: File, all: &[&Facts]) -> Analysis {
    let mut faults = sources(db, root).faults.clone();
    let sound = || all.iter().copied().filter(|facts| !facts.broken);
    faults.extend(sound().chain(&procedures(db, root).facts).flat_map(|facts| &facts.faults).cloned());
    calls::report_recursion(all, &mut faults);
    let has_few_instances = calls::report_instances(db, root, all, &mut faults);
    if has_few_instances {
        code_size::report(db, root, all, &mut faults);
    }
    let effects = effects::Effects::new(db, root, all, &mut faults);
    effects.report_narrow_streams(all, &mut faults);
    let equalities = Equalities::new(db, root, all, &effects);
    let (requirements, sizes) = sizes::unify(db, root, &equalities, &mut faults);
    if has_few_instances {
        report_calls_of_steps(db, root, &equalities, &sizes, &mut faults);
    }
    let mut shows = sources(db, root)
        .of(ItemKind::Step)
        .flat_map(|item| step(db, root, item.clone()).control.shows.iter().map(|(_, range)| item.site(*range)));
    if let Some(first) = shows.next() {
        for later in shows {
            faults
                .push_mut(Fault::new(Code::BadShow, later, "a program has one `show` at most"))
                .also(first.clone(), "the first one");
        }
    }
    if is_program(db, root) {
        unused::report(root, all, &mut faults);
    }
    Analysis { faults, requirements, equalities }
}

/// Reports what follows from the sizes and formats that CONTROL's calls of steps are given. A call gets one error.
fn report_calls_of_steps(
    db: &dyn Db,
    root: File,
    equalities: &Equalities,
    sizes: &[Option<u32>],
    faults: &mut Vec<Fault>,
) {
    let endless = faults.iter().filter(|fault| matches!(fault.code, Code::Recursion | Code::Limit));
    let endless = endless.map(|fault| &fault.primary.place.item).collect();
    let mut found = faults_of_calls(db, root, equalities, sizes, &endless);
    found.retain(|new| !faults.iter().any(|old| old.is_error() && old.primary.place == new.primary.place));
    faults.append(&mut found);
}

/// The diagnostics of a program, or of a fragment by itself, with those of all that it imports; in text order.
#[salsa::tracked(no_eq, returns(deref))]
pub fn check(db: &dyn Db, root: File) -> Vec<Diagnostic> {
    let all = all_facts(db, root);
    diagnostics(db, root, &all, analyse(db, root, &all).faults, options(db))
}

/// `faults` in their files, with the syntax errors and what `options` add.
pub(crate) fn diagnostics(
    db: &dyn Db,
    root: File,
    all: &[&Facts],
    mut faults: Vec<Fault>,
    options: Options,
) -> Vec<Diagnostic> {
    let own: Vec<&Facts> = all.iter().copied().filter(|it| !it.broken && !is_library(db, it.item.file)).collect();
    for facts in &own {
        profile::report(facts, options, &mut faults);
    }
    if options.strict {
        profile::report_instances(db, root, &mut faults);
    }
    if !is_library(db, root) {
        profile::report_library(db, root, &own, options, &mut faults);
    }
    let sources = sources(db, root);
    faults.retain(|fault| !(sources.incomplete && matches!(fault.code, Code::UnknownName | Code::Unused)));
    let mut diagnostics: Vec<Diagnostic> = faults.iter().map(|fault| place(db, fault)).collect();
    let unknown = diagnostics.iter_mut().zip(&faults).filter(|(_, it)| it.code == Code::UnknownName && !options.strict);
    for (diagnostic, _) in unknown.take(limits::DIAGNOSTICS) {
        advise(db, root, diagnostic);
    }
    for &file in &sources.files {
        diagnostics.extend(syntax_errors(db, file));
    }
    if is_program(db, root) && reads_runs(db) {
        markers::report(db, root, &mut diagnostics);
    }
    if is_program(db, root) && root.parse(db).tree().is_fragment() && root.parse(db).errors().is_empty() {
        let start = FileRange { file: root, range: TextRange::empty(TextSize::new(0)) };
        diagnostics
            .push_mut(Diagnostic::new(Code::Syntax, start, "a program starts with `PROGRAM name;`"))
            .help("then come `INTERFACE`, `CODE` and `CONTROL`; a fragment to import is named `….cgish`");
    }
    let order: FxHashMap<File, usize> = sources.files.iter().copied().zip(0..).collect();
    diagnostics.sort_by_cached_key(|it| (order.get(&it.primary.place.file), it.primary.place.range.start()));
    diagnostics.dedup_by(|a, b| (a.code, a.primary.place, &a.message) == (b.code, b.primary.place, &b.message));
    truncate_diagnostics(&mut diagnostics);
    diagnostics
}

/// Leaves out the later ones of too many diagnostics, warnings before errors, and says so where the first would stand.
fn truncate_diagnostics(diagnostics: &mut Vec<Diagnostic>) {
    let errors = diagnostics.iter().filter(|it| it.is_error()).count().min(limits::DIAGNOSTICS);
    let mut room = [limits::DIAGNOSTICS - errors, errors];
    let is_surplus = |it: &mut Diagnostic| {
        let left = &mut room[usize::from(it.is_error())];
        std::mem::replace(left, left.saturating_sub(1)) == 0
    };
    let surplus: Vec<Diagnostic> = diagnostics.extract_if(.., is_surplus).collect();
    let Some(first) = surplus.iter().find(|it| it.is_error()).or(surplus.first()) else { return };
    let message = format!("only {} diagnostics are shown; this is one of {} more", limits::DIAGNOSTICS, surplus.len());
    let note = diagnostics.push_mut(Diagnostic::new(Code::Limit, first.primary.place, message));
    note.help("fix the others first").severity = first.severity;
}

/// The diagnostics of lines that are no part of the program's text.
pub(crate) fn option_diagnostics(db: &dyn Db, file: File, lines: &[Line]) -> Vec<Diagnostic> {
    let faults = lines.iter().filter(|line| !line.facts.broken).flat_map(|line| &line.facts.faults);
    syntax_errors(db, file).chain(faults.map(|fault| place(db, fault))).collect()
}

/// A fault with its places in files. All faults of a `//@` line have one code.
pub(crate) fn place(db: &dyn Db, fault: &Fault) -> Diagnostic {
    let mut diagnostic = fault.map(|site| site.resolve(db));
    if fault.primary.place.item.kind == ItemKind::RunLine && fault.is_error() {
        diagnostic.code = Code::BadRun;
    }
    diagnostic
}

fn syntax_errors(db: &dyn Db, file: File) -> impl Iterator<Item = Diagnostic> {
    let errors = file.parse(db).errors().iter().filter(|error| error.kind != ErrorKind::Run || reads_runs(db));
    errors.map(move |SyntaxError { range, kind, message, label, help, fix, is_sure }| {
        let code = match kind {
            ErrorKind::Syntax => Code::Syntax,
            ErrorKind::Limit => Code::Limit,
            ErrorKind::Run => Code::BadRun,
        };
        let mut diagnostic = Diagnostic::new(code, FileRange { file, range: *range }, message);
        diagnostic.label(label).help.clone_from(help);
        if let Some((range, text)) = fix {
            let title = match (range.is_empty(), text.trim()) {
                (_, "") => format!("Remove `{}`", file.text(db)[*range].trim()),
                (true, text) => format!("Insert `{text}`"),
                (false, text) => format!("Change to `{text}`"),
            };
            diagnostic.fix(title, FileRange { file, range: *range }, text).first_fix_is_sure = *is_sure;
        }
        diagnostic
    })
}
