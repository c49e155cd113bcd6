//! `//@` lines, and the run options that are spelled like them.
//!
//! A line depends on those before it, through its run, its `let` names and its random numbers. So one query reads all
//! lines of a file in order, and a [`Reader`] carries that state from each to the next.

mod directives;

use std::collections::BTreeMap;

use cgis_ir::{Access, Flow, Name, StreamView, Target};
use cgis_syntax::{AstNode, TextRange, ast};

pub(crate) use self::directives::Each;
use crate::checker::control::ShapeConstraint;
use crate::checker::setting::{Let, Source};
use crate::checker::{Capture, Checker, Closure, Context};
use crate::decl::interface;
use crate::items::{outline, range_of};
use crate::{Code, Db, Facts, File, Item, ItemKind, Severity, limits};

/// A checked `//@` line.
pub(crate) struct Line {
    pub facts: Facts,
    /// `None` for a line that is empty or faulty, or a `let`.
    pub directive: Option<Directive>,
    /// The `run` line that it is or belongs to, counted from zero.
    pub run: Option<usize>,
    pub constraints: Vec<ShapeConstraint>,
    pub range: TextRange,
    /// Its random numbers, if it sets something.
    random: Option<RandomState>,
}

/// Tells the random numbers of a line from those of earlier lines that set the same data.
#[derive(Clone)]
struct RandomState {
    name: String,
    /// How many of the lines for it so far have used `random`, and still count.
    count: u32,
}

/// What a line says.
pub(crate) enum Directive {
    Run(Name),
    Set(Target, Source),
    Each(Box<Each>),
    Expect(Target, Source, Option<f64>),
    Require(Closure),
    Until(Closure),
    Steps(u32),
    ShowEvery(u32),
    Swap(StreamView, StreamView),
}

fn items(db: &dyn Db, file: File) -> impl Iterator<Item = &Item> {
    outline(db, file).iter().map(|(item, _)| item).filter(|item| item.kind == ItemKind::RunLine)
}

/// The `//@` lines of a program's own file.
#[salsa::tracked(no_eq, returns(deref))]
pub(crate) fn run_lines(db: &dyn Db, root: File) -> Vec<Line> {
    let mut reader = Reader::default();
    let mut lines: Vec<Line> = items(db, root).filter_map(|item| reader.line(db, root, item)).collect();
    warn_of_unset_data(db, root, &mut lines);
    lines
}

/// Those of a program's `lines` that apply to a run: the common ones, and then its own.
pub(crate) fn lines_of_run(lines: &[Line], run: Option<usize>) -> impl Iterator<Item = &Line> + Clone {
    // The lines are in the order of their runs.
    let (common, others) = lines.split_at(lines.partition_point(|line| line.run.is_none()));
    let own = others.partition_point(|line| line.run < run)..others.partition_point(|line| line.run <= run);
    common.iter().chain(&others[own])
}

/// The lines of the file `options`, as if they stood at the end of this run.
pub(crate) fn check_options(db: &dyn Db, root: File, run: Option<usize>, options: File) -> Vec<Line> {
    let own = lines_of_run(run_lines(db, root), run);
    let lets = own.clone().filter_map(|line| {
        let (symbol, _) = line.facts.scopes.first()?;
        let ast::RunDirective::RunLet(syntax) = line.facts.item.syntax::<ast::RunLine>(db)?.directive()? else {
            return None;
        };
        Some(Let { symbol: symbol.clone(), value: syntax.value() })
    });
    let earlier = own.filter_map(|line| line.random.clone()).map(|random| (random.name.clone(), random));
    let mut reader = Reader { lets: lets.collect(), overridden_states: earlier.collect(), ..Reader::default() };
    items(db, options).filter_map(|item| reader.line(db, root, item)).collect()
}

/// Lines by the names of what they set.
type RandomStates = BTreeMap<String, RandomState>;

/// What a line needs to know of those before it.
#[derive(Default)]
struct Reader {
    lets: Vec<Let>,
    /// How many of `lets` stand before the first `run` line.
    common: usize,
    runs: Vec<(Name, crate::Site)>,
    /// Whether a line has passed a limit, after which no more are read.
    is_full: bool,
    /// By the name of the data, the last line for it since the last `run` line.
    random_states: RandomStates,
    /// The same for the lines that those override.
    overridden_states: RandomStates,
}

impl Reader {
    fn line(&mut self, db: &dyn Db, root: File, item: &Item) -> Option<Line> {
        if self.is_full {
            return None;
        }
        let syntax = item.syntax::<ast::RunLine>(db)?;
        let mut checker =
            Checker::new(db, root, Context::Run, Facts { broken: syntax.has_error(), ..Facts::new(item.clone()) });
        if let Some(message) = self.excess(item, &syntax) {
            checker.report(Code::Limit, range_of(&syntax), message).help("move the work into procedures or files");
            self.is_full = true;
        }
        checker.setting.lets = std::mem::take(&mut self.lets);
        let mut random = None;
        let directive = match syntax.directive() {
            _ if self.is_full => None,
            Some(ast::RunDirective::RunName(run)) => self.start_run(&mut checker, &run),
            Some(ast::RunDirective::RunSet(set)) => self.set(&mut checker, &set).map(|(directive, own)| {
                random = Some(own);
                directive
            }),
            directive => directive.and_then(|directive| checker.directive(&directive)),
        };
        self.lets = checker.setting.lets;
        let mut facts = checker.facts;
        let run = self.runs.len().checked_sub(1);
        // These lines are comments to the language of 2007, and no kernels of the program.
        facts.extensions.clear();
        facts.capabilities.clear();
        Some(Line { facts, directive, run, constraints: checker.control.constraints, range: range_of(&syntax), random })
    }

    /// Checks a line that sets something. Its random numbers are others than those of an earlier line for the same
    /// data, unless it overrides that one.
    fn set(&mut self, checker: &mut Checker, set: &ast::RunSet) -> Option<(Directive, RandomState)> {
        let named = checker.target_of_line(set.target(), set.value(), Flow::Out)?;
        let name = named.name.clone();
        let root = name.split(['.', '[']).next().unwrap_or_default();
        let lets = checker.setting.lets.iter().filter_map(|it| it.value.as_ref()).map(AstNode::syntax);
        let value = set.value();
        let mut names = value.iter().map(AstNode::syntax).chain(lets).flat_map(|node| node.descendants());
        let builds_on_earlier = names.any(|node| ast::NameRef::cast(node).is_some_and(|it| it.text() == root));
        let overridden = if builds_on_earlier { self.overridden_states.get(&name) } else { None };
        let earlier = self.random_states.get(&name).or(overridden);
        let count = earlier.map_or(0, |random| random.count);
        let seed = if count == 0 { name.clone() } else { format!("{name} {count}") };
        let source = checker.source(&named, &seed, value, set.file(), range_of(set))?;
        let random = RandomState { name: name.clone(), count: count + u32::from(checker.setting.has_used_random()) };
        self.random_states.insert(name, random.clone());
        Some((Directive::Set(named.target, source), random))
    }

    /// The limit that this line passes, if any.
    fn excess(&self, item: &Item, line: &ast::RunLine) -> Option<String> {
        if item.nth as usize >= limits::RUN_LINES {
            return Some(format!("a program can have at most {} `//@` lines", limits::RUN_LINES));
        }
        let ast::RunDirective::RunLet(new) = line.directive()? else { return None };
        let values = self.lets.iter().filter_map(|it| it.value.clone()).chain(new.value());
        let bytes: usize = values.map(|value| usize::from(range_of(&value).len())).sum();
        (self.lets.len() >= limits::LETS || bytes > limits::LET_BYTES).then(|| {
            format!("a run can have at most {} `let` lines, of {} KiB in all", limits::LETS, limits::LET_BYTES >> 10)
        })
    }

    fn start_run(&mut self, checker: &mut Checker, run: &ast::RunName) -> Option<Directive> {
        let name = run.name()?;
        if self.runs.is_empty() {
            self.common = checker.setting.lets.len();
            self.overridden_states = self.random_states.clone();
        }
        self.random_states.clear();
        checker.setting.lets.truncate(self.common);
        if let Some((_, earlier)) = self.runs.iter().find(|(earlier, _)| earlier == name.text()) {
            checker
                .report(Code::BadRun, range_of(&name), format!("there is a run `{}` already", name.text()))
                .also(earlier.clone(), "the first one");
        }
        self.runs.push((name.text().into(), checker.facts.site(range_of(&name))));
        Some(Directive::Run(name.text().into()))
    }
}

/// Warns of each line that reads `intern` or `extern out` data which no line of its run sets.
fn warn_of_unset_data(db: &dyn Db, root: File, lines: &mut [Line]) {
    let interface = interface(db, root);
    let set = |line: &Line| match &line.directive {
        Some(Directive::Set(target, _)) => Some((target.clone(), line.run)),
        _ => None,
    };
    let set: Vec<(Target, Option<usize>)> = lines.iter().filter_map(set).collect();
    for line in lines.iter_mut().filter(|line| !line.facts.has_errors()) {
        let read: Vec<Target> =
            read_at_start(line).iter().flat_map(|closure| &closure.captures).filter_map(Capture::target).collect();
        let is_set = |data: &Target| {
            let mut in_run = set.iter().filter(|(_, run)| run.is_none() || line.run.is_none() || *run == line.run);
            in_run.any(|(target, _)| target.overlaps(data))
        };
        let mut symbols = read.iter().filter(|data| !is_set(data)).filter_map(|data| match data {
            Target::Scalar(view) => interface.scalars.get(view.global.index()),
            Target::Stream(view) => Some(&interface.stream(view.global).symbol),
            Target::Size(_) => None,
        });
        let unset = symbols.find(|symbol| matches!(symbol.access(), Access::Intern | Access::Extern(Flow::Out)));
        if let Some(symbol) = unset {
            let message =
                format!("`{}` is still zero here, since this line is worked out before the first step", symbol.name);
            let fault = line.facts.report(Code::BadRun, line.range, message);
            fault.also(symbol.site.clone(), "only CONTROL gives this a value");
            fault.help("use an input or a constant, or compute the value in CONTROL");
            fault.severity = Severity::Warning;
        }
    }
}

/// The code of a line that is worked out before the first step.
fn read_at_start(line: &Line) -> Option<&Closure> {
    match line.directive.as_ref()? {
        Directive::Set(_, Source::Closure(closure)) | Directive::Expect(_, Source::Closure(closure), _) => {
            Some(closure)
        }
        Directive::Require(closure) => Some(closure),
        Directive::Set(_, Source::File(_)) | Directive::Expect(_, Source::File(_), _) => None,
        Directive::Run(_)
        | Directive::Each(_)
        | Directive::Until(_)
        | Directive::Steps(_)
        | Directive::ShowEvery(_)
        | Directive::Swap(..) => None,
    }
}
