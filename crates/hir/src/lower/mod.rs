//! Links the checked items of a program, and one of its runs, into a [`Program`].

mod inputs;
mod link;
mod missing;
mod probe;
mod run;

use cgis_ir::{Constraint, Name, Packing, Program, Scalar, Show, Size, SizeRule, Stream};
use cgis_syntax::TextRange;

use self::link::Linker;
pub use self::probe::Probe;
use crate::checker::{Directive, check_options, run_lines, step};
use crate::decl::{Rule, interface, is_program, sources};
use crate::whole::{Requirement, all_facts, analyse, diagnostics, option_diagnostics};
use crate::words::list;
use crate::{Code, Db, Diagnostic, File, FileRange, Hint, HintKind, ItemKind, Options, Profile};

/// Which run of a program is wanted.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Its name; by default, the first.
    pub run: Option<String>,
    /// A file of `//@` lines that override those of the run.
    pub options: Option<File>,
    /// Picks the hints that have a prefix.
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
}

/// The runs of a program; the first is the default. A fragment has none.
pub fn runs(db: &dyn Db, root: File) -> Vec<RunHead> {
    let Some(header) = sources(db, root).of(ItemKind::Header).next().filter(|_| is_program(db, root)) else {
        return Vec::new();
    };
    let lines = run_lines(db, root);
    let expects = |run| {
        let mut own = lines.iter().filter(|line| line.run.is_none() || line.run == run);
        own.any(|line| matches!(line.directive, Some(Directive::Expect(..))))
    };
    let named = lines.iter().filter_map(|line| {
        let Some(Directive::Run(name)) = &line.directive else { return None };
        Some(RunHead { name: Some(name.clone()), range: line.facts.item.range(db), expects: expects(line.run) })
    });
    let named: Vec<RunHead> = named.collect();
    if named.is_empty() { vec![RunHead { name: None, range: header.range(db), expects: expects(None) }] } else { named }
}

/// The program `root` with the requested run, or the errors that keep it from running.
pub fn lower(db: &dyn Db, root: File, request: &Request) -> Result<Program, Vec<Diagnostic>> {
    let all = all_facts(db, root);
    let analysis = analyse(db, root, &all);
    only_if_sound(diagnostics(db, root, &all, analysis.faults, Options { profile: request.profile, strict: false }))?;
    let (number, name) = choose_run(db, root, request.run.as_deref())?;
    let options = request.options.map(|file| check_options(db, root, number, file)).unwrap_or_default();
    only_if_sound(request.options.map(|file| option_diagnostics(db, file, &options)).unwrap_or_default())?;

    let mut linker = Linker::new(db, root, request.profile);
    let own = run_lines(db, root).iter().filter(|line| line.run.is_none() || line.run == number);
    let linked = linker.globals().and_then(|()| {
        analysis.requirements.iter().for_each(|requirement| linker.require(requirement));
        linker.control()?;
        linker.run(name, &own.collect::<Vec<_>>(), &options, request.test)
    });
    only_if_sound(linker.errors)?;
    linked.map(|()| linker.program).ok_or_else(|| {
        let message = "this program passed its checks, but a part of it has no type";
        let mut fault =
            Diagnostic::new(Code::TypeMismatch, FileRange { file: root, range: TextRange::default() }, message);
        fault.help("this is a fault of cgis; please report it");
        vec![fault]
    })
}

/// The program `root` with its sizes and data alone, if they all have types. That is enough to lay out buffers, and
/// takes no look at code or steps.
pub fn lower_data(db: &dyn Db, root: File) -> Option<Program> {
    let mut linker = Linker::new(db, root, Profile::default());
    linker.globals().map(|()| linker.program)
}

fn only_if_sound(mut diagnostics: Vec<Diagnostic>) -> Result<(), Vec<Diagnostic>> {
    diagnostics.retain(Diagnostic::is_error);
    if diagnostics.is_empty() { Ok(()) } else { Err(diagnostics) }
}

/// The number of the wanted `run` line, if there are any, and its name.
fn choose_run(db: &dyn Db, root: File, wanted: Option<&str>) -> Result<(Option<usize>, Option<Name>), Vec<Diagnostic>> {
    let runs = runs(db, root);
    if let Some(number) = runs.iter().position(|run| wanted.is_none() || run.name.as_deref() == wanted) {
        return Ok((runs[number].name.as_ref().map(|_| number), runs[number].name.clone()));
    }
    let place = FileRange { file: root, range: runs.first().map(|run| run.range).unwrap_or_default() };
    let names = list(runs.iter().filter_map(|run| run.name.as_ref()));
    let (message, help) = match wanted.filter(|_| !runs.is_empty()) {
        None => ("a fragment cannot be run".into(), "run a program that imports it".into()),
        Some(name) if names.is_empty() => {
            (format!("there is no run `{name}`"), "this program has no `//@ run` lines".into())
        }
        Some(name) => (format!("there is no run `{name}`"), format!("this program has {names}")),
    };
    let mut fault = Diagnostic::new(Code::BadRun, place, message);
    fault.help = Some(help);
    Err(vec![fault])
}

impl Linker<'_> {
    fn globals(&mut self) -> Option<()> {
        let interface = interface(self.db, self.root);
        self.program.name = sources(self.db, self.root).of(ItemKind::Header).next()?.name.clone();
        self.program.no_texture_reuse =
            Hint::in_force(&interface.hints, HintKind::NoTextureReuse, self.profile).is_some();
        for symbol in &interface.scalars {
            let span = self.span(&symbol.site);
            self.program.scalars.push(Scalar {
                name: symbol.name.clone(),
                ty: symbol.ty.clone()?,
                access: symbol.access(),
                span,
            });
        }
        for stream in &interface.streams {
            let (symbol, shape, packing) = (&stream.symbol, stream.shape.clone(), stream.packing?);
            let (name, element, span) = (symbol.name.clone(), symbol.ty.clone()?, self.span(&symbol.site));
            self.program.streams.push(Stream { name, element, shape, access: symbol.access(), packing, span });
        }
        for size in &interface.sizes {
            let rule = match &size.rule {
                Rule::Fixed(value) => SizeRule::Fixed(*value),
                Rule::Named => SizeRule::Named,
                Rule::Derived(glue) => SizeRule::Derived(self.formula(glue)?),
            };
            let span = self.span(&size.site);
            self.program.sizes.push(Size { name: size.name.clone(), rule, span });
        }
        Some(())
    }

    fn require(&mut self, &Requirement { sizes: (left, right), relation, streams, ref site }: &Requirement) {
        let span = self.span(site);
        let known = |it: &Constraint| (it.left, it.relation, it.right) == (left, relation, right);
        if !self.program.constraints.iter().any(known) {
            self.program.constraints.push(Constraint { left, relation, right, streams, span });
        }
    }

    fn control(&mut self) -> Option<()> {
        for item in sources(self.db, self.root).of(ItemKind::Step) {
            let control = &step(self.db, self.root, item.clone()).control;
            if let Some((stream, range)) = control.shows.first() {
                let packing = self.program.streams[stream.global].packing;
                let channels = if let Packing::Fixed { channels, .. } = packing { Some(channels) } else { None };
                self.program.show =
                    Some(Show { stream: stream.clone(), channels, span: self.span(&item.site(*range)) });
            }
            self.program.iterated.extend(&control.iterated);
            let mut steps = self.steps(item, &control.actions)?;
            self.program.control.append(&mut steps);
        }
        Some(())
    }
}
