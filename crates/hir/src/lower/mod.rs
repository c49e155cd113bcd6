//! Links the checked items of a program into a [`Program`], and its `//@` lines into a run.

mod calls;
mod debugger;
mod generated;
mod hints;
mod link;
mod run;
mod steps;

use std::cell::LazyCell;
use std::path::PathBuf;
use std::sync::Arc;

use cgis_ir::{Access, Constraint, Name, Packing, Program, Scalar, Show, Size, SizeRule, Stream};
use cgis_syntax::TextRange;

pub(crate) use self::calls::faults_of_calls;
pub use self::debugger::Expression;
use self::link::Linker;
use crate::checker::{Directive, Source, check_options, lines_of_run, run_lines, step};
use crate::decl::{Interface, Rule, interface, is_program, sources};
use crate::whole::{Requirement, all_facts, analyse, diagnostics, option_diagnostics};
use crate::words::list;
use crate::{Code, Db, Diagnostic, File, FileRange, ItemKind, Options, Profile, Runnable};

/// Which run of a program is wanted.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Its name; by default, the first.
    pub run: Option<String>,
    /// A file of `//@` lines that override those of the run.
    pub options: Option<File>,
    /// The data files of the first of those lines, in place of the strings on them. No string could spell every path.
    pub paths: Vec<PathBuf>,
    /// The target to check for, whose hints are put in force.
    pub profile: Profile,
    /// Whether the `expect` lines are wanted.
    pub test: bool,
}

/// Where a run starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunHead {
    /// `None` for the one run of a program that has no `run` line.
    pub name: Option<Name>,
    /// Its `run` line, or the program's header.
    pub range: TextRange,
    /// Whether an `expect` line applies to it.
    pub expects: bool,
    /// Which `run` line it has, counted from zero.
    number: Option<usize>,
}

/// The runs of a program; the first is the default. A fragment has none.
pub fn runs(db: &dyn Db, root: File) -> Vec<RunHead> {
    if !is_program(db, root) {
        return Vec::new();
    }
    let Some(header) = sources(db, root).of(ItemKind::Header).next() else { return Vec::new() };
    let lines = run_lines(db, root);
    let head = |name, range, number| {
        let expects = lines_of_run(lines, number).any(|line| matches!(line.directive, Some(Directive::Expect(..))));
        RunHead { name, range, expects, number }
    };
    let named = lines.iter().filter_map(|line| {
        let Some(Directive::Run(name)) = &line.directive else { return None };
        Some(head(Some(name.clone()), line.facts.item.range(db), line.run))
    });
    let named: Vec<RunHead> = named.collect();
    if named.is_empty() { vec![head(None, header.range(db), None)] } else { named }
}

/// The program `root` by itself, with the hints for `profile` in force, or the errors that keep it from running.
pub fn lower(db: &dyn Db, root: File, profile: Profile) -> Result<Program, Vec<Diagnostic>> {
    let mut program = link(db, root, profile)?.program;
    program.apply_hints(profile);
    Ok(program)
}

/// The same with the requested run.
pub fn lower_run(db: &dyn Db, root: File, request: &Request) -> Result<Runnable, Vec<Diagnostic>> {
    let linker = link(db, root, request.profile)?;
    add_run(linker, &choose_run(db, root, request.run.as_deref())?, request)
}

/// Several of the [`runs`] of `root`, each with its `expect` lines. The program is checked and linked only once.
pub fn lower_tests(db: &dyn Db, root: File, heads: &[RunHead]) -> Vec<Result<Runnable, Vec<Diagnostic>>> {
    let request = Request { test: true, ..Request::default() };
    let linker = LazyCell::new(|| link(db, root, request.profile));
    heads.iter().map(|head| add_run((*linker).clone()?, head, &request)).collect()
}

/// Completes a linked program with the run at `head`.
fn add_run(mut linker: Linker<'_>, head: &RunHead, request: &Request) -> Result<Runnable, Vec<Diagnostic>> {
    let (db, root) = (linker.db, linker.root);
    let mut options = Vec::new();
    if let Some(file) = request.options {
        options = check_options(db, root, head.number, file);
        fail_on_errors(option_diagnostics(db, file, &options))?;
    }
    for (line, path) in options.iter_mut().zip(&request.paths) {
        if let Some(Directive::Set(_, source)) = &mut line.directive {
            *source = Source::File(path.clone());
        }
    }
    let own: Vec<_> = lines_of_run(run_lines(db, root), head.number).collect();
    let linked = linker.run(head.name.clone(), &own, &options, request.test);
    fail_on_errors(linker.errors)?;
    linked.ok_or_else(|| untyped(root))?;
    linker.program.apply_hints(request.profile);
    Ok(Runnable { program: Arc::new(linker.program), run: linker.run })
}

/// Checks the program, and links its data and CONTROL.
fn link(db: &dyn Db, root: File, profile: Profile) -> Result<Linker<'_>, Vec<Diagnostic>> {
    let all = all_facts(db, root);
    let analysis = analyse(db, root, &all);
    fail_on_errors(diagnostics(db, root, &all, analysis.faults, Options { profile, strict: false }))?;
    if !is_program(db, root) {
        let start = FileRange { file: root, range: TextRange::default() };
        let mut fault = Diagnostic::new(Code::BadRun, start, "a fragment cannot be run");
        fault.help("run a program that imports it");
        return Err(vec![fault]);
    }
    let mut linker = Linker::new(db, root);
    linker.equalities = analysis.equalities;
    linker.globals().ok_or_else(|| untyped(root))?;
    for requirement in &analysis.requirements {
        linker.require(requirement);
    }
    linker.control().ok_or_else(|| untyped(root))?;
    Ok(linker)
}

/// The error for a program that the checker has passed, but the linker cannot put together.
fn untyped(root: File) -> Vec<Diagnostic> {
    let message = "this program passed its checks, but a part of it has no type";
    let mut fault = Diagnostic::new(Code::Internal, FileRange { file: root, range: TextRange::default() }, message);
    fault.help("this is a fault of cgis; please report it");
    vec![fault]
}

/// The program `root` with its sizes and data alone, if they all have types. That is enough to lay out buffers, and
/// takes no look at code or steps.
pub fn lower_data(db: &dyn Db, root: File) -> Option<Program> {
    let mut linker = Linker::new(db, root);
    linker.globals()?;
    linker.program.apply_hints(Profile::default());
    Some(linker.program)
}

fn fail_on_errors(mut diagnostics: Vec<Diagnostic>) -> Result<(), Vec<Diagnostic>> {
    diagnostics.retain(Diagnostic::is_error);
    if diagnostics.is_empty() { Ok(()) } else { Err(diagnostics) }
}

/// The run of the wanted name, or else the first.
fn choose_run(db: &dyn Db, root: File, wanted: Option<&str>) -> Result<RunHead, Vec<Diagnostic>> {
    let runs = runs(db, root);
    if let Some(run) = runs.iter().find(|run| wanted.is_none() || run.name.as_deref() == wanted) {
        return Ok(run.clone());
    }
    let place = FileRange { file: root, range: runs.first().expect("every program has a run").range };
    let names = list(runs.iter().filter_map(|run| run.name.as_ref()));
    let help = if names.is_empty() {
        "this program has no `//@ run` lines".into()
    } else {
        format!("this program has {names}")
    };
    let name = wanted.expect("only a name can fail to match");
    let mut fault = Diagnostic::new(Code::BadRun, place, format!("there is no run `{name}`"));
    fault.help = Some(help);
    Err(vec![fault])
}

impl Linker<'_> {
    fn globals(&mut self) -> Option<()> {
        let interface = interface(self.db, self.root);
        self.program.name = sources(self.db, self.root).of(ItemKind::Header).next()?.name.clone();
        self.program.hints.no_texture_reuse = hints::no_texture_reuse(&interface.hints);
        for symbol in &interface.scalars {
            let span = self.span(&symbol.site);
            self.program.scalars.push(Scalar {
                name: symbol.name.clone(),
                ty: symbol.ty.clone()?,
                access: symbol.access(),
                span,
            });
        }
        self.streams_and_sizes(interface)
    }

    /// Adds those of the program, or of a procedure of steps.
    fn streams_and_sizes(&mut self, interface: &Interface) -> Option<()> {
        for stream in &interface.streams {
            let symbol = &stream.symbol;
            let shape = stream.shape.clone();
            let packing = stream.packing?;
            let access = if symbol.is_global() { symbol.access() } else { Access::Hidden };
            let name = symbol.name.clone();
            let element = symbol.ty.clone()?;
            let span = self.span(&symbol.site);
            self.program.streams.push(Stream { name, element, shape, access, packing, span });
        }
        for size in &interface.sizes {
            let rule = match &size.rule {
                Rule::Fixed(value) => SizeRule::Fixed(*value),
                Rule::Named => SizeRule::Named,
                Rule::Derived(closure) => SizeRule::Derived(self.formula(closure)?),
            };
            let span = self.span(&size.site);
            self.program.sizes.push(Size { name: size.name.clone(), rule, span });
        }
        Some(())
    }

    fn require(&mut self, need: &Requirement) {
        let new = self.constraint(need);
        let known = |it: &Constraint| (it.left, it.relation, it.right) == (new.left, new.relation, new.right);
        if !self.program.constraints.iter().any(known) {
            self.program.constraints.push(new);
        }
    }

    fn control(&mut self) -> Option<()> {
        for item in sources(self.db, self.root).of(ItemKind::Step) {
            let checked = step(self.db, self.root, item.clone());
            let control = &checked.control;
            if let Some((stream, range)) = control.shows.first() {
                let packing = self.program.streams[stream.global].packing;
                let channels = if let Packing::Fixed { channels, .. } = packing { Some(channels) } else { None };
                self.program.show =
                    Some(Show { stream: stream.clone(), channels, span: self.span(&item.site(*range)) });
            }
            self.program.iterated.extend(&control.iterated);
            let mut steps = self.steps(checked, &control.actions)?;
            self.program.control.append(&mut steps);
        }
        self.step_procedures()
    }
}
