//! `//@` lines, and the run options that are spelled like them.

mod each;
mod unset;

use std::collections::BTreeMap;

use cgis_ir::{Access, Base, Binding, Flow, Name, StreamView, Target, Type, Vector, View};
use cgis_syntax::{AstNode, SyntaxToken, TextRange, ast};

pub(crate) use self::each::Each;
use crate::checker::control::Tie;
use crate::checker::setting::{Let, Scope, Source};
use crate::checker::{Capture, Checker, Closure, Context};
use crate::items::{outline, range_of};
use crate::symbol::Storage;
use crate::words::a;
use crate::{Code, Db, Facts, File, Item, ItemKind, SymbolKind, limits};

/// A checked `//@` line.
pub(crate) struct Line {
    pub facts: Facts,
    /// `None` for a line that is empty or faulty, or a `let`.
    pub directive: Option<Directive>,
    /// The `run` line that it is or belongs to, counted from zero.
    pub run: Option<usize>,
    pub ties: Vec<Tie>,
    pub range: TextRange,
    /// Its random numbers, if it sets something.
    draw: Option<Draw>,
}

/// Tells the random numbers of a line from those of earlier lines that set the same data.
#[derive(Clone)]
struct Draw {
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

/// What the left side of a line stands for.
struct Named {
    target: Target,
    name: String,
    ty: Type,
}

fn items(db: &dyn Db, file: File) -> impl Iterator<Item = &Item> {
    outline(db, file).iter().map(|(item, _)| item).filter(|item| item.kind == ItemKind::RunLine)
}

/// The `//@` lines of a program's own file.
#[salsa::tracked(no_eq, returns(deref))]
pub(crate) fn run_lines(db: &dyn Db, root: File) -> Vec<Line> {
    let mut reader = Reader::default();
    let mut lines: Vec<Line> = items(db, root).filter_map(|item| reader.line(db, root, item)).collect();
    unset::warn(db, root, &mut lines);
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
    let earlier = own.filter_map(|line| line.draw.clone()).map(|draw| (draw.name.clone(), draw));
    let mut reader = Reader { lets: lets.collect(), earlier_draws: earlier.collect(), ..Reader::default() };
    items(db, options).filter_map(|item| reader.line(db, root, item)).collect()
}

/// Lines by the names of what they set.
type Draws = BTreeMap<String, Draw>;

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
    draws: Draws,
    /// The same for the lines that those override.
    earlier_draws: Draws,
}

impl Reader {
    fn line(&mut self, db: &dyn Db, root: File, item: &Item) -> Option<Line> {
        let syntax = item.syntax::<ast::RunLine>(db).filter(|_| !self.is_full)?;
        let mut checker = Checker::new(db, root, Context::Run, Facts::new(item.clone(), syntax.has_error()));
        if let Some(message) = self.excess(item, &syntax) {
            checker.report(Code::Limit, range_of(&syntax), message).help("move the work into procedures or files");
            self.is_full = true;
        }
        checker.setting.lets = std::mem::take(&mut self.lets);
        let mut draw = None;
        let directive = match syntax.directive() {
            _ if self.is_full => None,
            Some(ast::RunDirective::RunName(run)) => self.start_run(&mut checker, &run),
            Some(ast::RunDirective::RunSet(set)) => self.set(&mut checker, &set).map(|(directive, own)| {
                draw = Some(own);
                directive
            }),
            directive => directive.and_then(|directive| checker.directive(&directive)),
        };
        self.lets = checker.setting.lets;
        let (mut facts, run) = (checker.facts, self.runs.len().checked_sub(1));
        // These lines are comments to the language of 2007, and no kernels of the program.
        facts.extensions.clear();
        facts.demands.clear();
        Some(Line { facts, directive, run, ties: checker.control.ties, range: range_of(&syntax), draw })
    }

    /// Checks a line that sets something. Its random numbers are others than those of an earlier line for the same
    /// data, unless it overrides that one.
    fn set(&mut self, checker: &mut Checker, set: &ast::RunSet) -> Option<(Directive, Draw)> {
        let named = checker.target_of_line(set.target(), set.value(), Flow::Out)?;
        let name = named.name.clone();
        let root = name.split(['.', '[']).next().unwrap_or_default();
        let lets = checker.setting.lets.iter().filter_map(|it| it.value.as_ref()).map(AstNode::syntax);
        let value = set.value();
        let mut names = value.iter().map(AstNode::syntax).chain(lets).flat_map(|node| node.descendants());
        let builds_on_earlier = names.any(|node| ast::NameRef::cast(node).is_some_and(|it| it.text() == root));
        let earlier = self.draws.get(&name).or(self.earlier_draws.get(&name).filter(|_| builds_on_earlier));
        let count = earlier.map_or(0, |draw| draw.count);
        let seed = if count == 0 { name.clone() } else { format!("{name} {count}") };
        let source = checker.source(&named, &seed, value, set.file(), range_of(set))?;
        let draw = Draw { name: name.clone(), count: count + u32::from(checker.setting.has_drawn()) };
        self.draws.insert(name, draw.clone());
        Some((Directive::Set(named.target, source), draw))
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
            self.earlier_draws = self.draws.clone();
        }
        self.draws.clear();
        checker.setting.lets.truncate(self.common);
        if let Some((_, earlier)) = self.runs.iter().find(|(earlier, _)| earlier == name.text()) {
            (checker.report(Code::BadRun, range_of(&name), format!("there is a run `{}` already", name.text())))
                .also(earlier.clone(), "the first one");
        }
        self.runs.push((name.text().into(), checker.facts.site(range_of(&name))));
        Some(Directive::Run(name.text().into()))
    }
}

impl Checker<'_> {
    fn directive(&mut self, directive: &ast::RunDirective) -> Option<Directive> {
        use ast::RunDirective::*;
        let range = range_of(directive);
        Some(match directive {
            RunName(_) | RunSet(_) => unreachable!("the reader checks the lines that depend on earlier ones"),
            RunLet(it) => return self.let_line(it).and(None),
            RunEach(it) => self.each_line(it)?,
            RunExpect(it) => {
                let named = self.target_of_line(it.target(), it.value(), Flow::In)?;
                let source = self.source(&named, &named.name, it.value(), it.file(), range)?;
                self.refuse_outputs(&source, it.value().map_or(range, |value| range_of(&value)));
                Directive::Expect(named.target, source, it.tolerance().and_then(|number| number.text().parse().ok()))
            }
            RunRequire(it) => Directive::Require(self.line_condition(it.condition())?),
            RunUntil(it) => Directive::Until(self.line_condition(it.condition())?),
            RunSteps(it) => Directive::Steps(self.line_count(&it.count()?)?),
            RunShow(it) => Directive::ShowEvery(self.line_count(&it.count()?)?),
            RunSwap(it) => {
                let mut streams = it.streams();
                let (first, second) = self.swapped(&streams.next()?, &streams.next()?, range)?;
                Directive::Swap(first, second)
            }
        })
    }

    /// An expected value is worked out before the first step, when no output has been written.
    fn refuse_outputs(&mut self, source: &Source, range: TextRange) {
        let Source::Closure(closure) = source else { return };
        let interface = self.interface();
        let mut mentioned = closure.captures.iter().filter_map(|capture| match capture {
            Capture::Global(Binding::Scalar(view)) => interface.scalars.get(view.global.index()),
            other => other.stream().map(|view| &interface.stream(view.global).symbol),
        });
        if let Some(output) = mentioned.find(|symbol| symbol.access() == Access::Extern(Flow::Out)) {
            let message = format!("`{}` is an output, so it has no value yet", output.name);
            self.report(Code::BadRun, range, message)
                .label("worked out before the first step")
                .help("to compare two results, have the program compute their difference, and expect that to be 0");
        }
    }

    fn let_line(&mut self, line: &ast::RunLet) -> Option<()> {
        let name = line.name()?;
        self.start_setting(Scope::AnyElements, name.text());
        let ty = line.value().and_then(|value| self.value(&value)).map(|value| self.ty(value).clone());
        let earlier = self.setting.lets.iter().find(|it| it.symbol.name == name.text()).map(|it| it.symbol.clone());
        if let Some(earlier) = earlier.or_else(|| self.rival(name.text())) {
            self.facts.duplicate(range_of(&name), &earlier);
            return None;
        }
        let value = line.value().filter(|_| ty.is_some() && !self.facts.broken);
        let symbol = self.facts.declare(crate::Symbol { ty, ..self.symbol(&name, SymbolKind::Let) });
        self.facts.scopes.push((symbol.clone(), TextRange::empty(range_of(line).end())));
        self.setting.lets.push(Let { symbol, value });
        Some(())
    }

    fn line_condition(&mut self, condition: Option<ast::Expr>) -> Option<Closure> {
        let range = range_of(condition.as_ref()?);
        let value = self.condition(condition)?;
        Some(self.finish_formula("condition", range, value))
    }

    fn line_count(&mut self, number: &SyntaxToken) -> Option<u32> {
        let count = self.integer(number.text(), false, number.text_range())?;
        if count == 0 {
            self.report(Code::BadRun, number.text_range(), "this number is at least 1");
        }
        Some(count.cast_unsigned())
    }

    /// The left side of a line that sets it (`Out`) or looks at it (`In`). If that is faulty, `value` is still checked.
    fn target_of_line(&mut self, target: Option<ast::Expr>, value: Option<ast::Init>, flow: Flow) -> Option<Named> {
        let named = target.and_then(|target| self.line_target(&target, flow));
        if named.is_none() {
            self.start_setting(Scope::AnyElements, "");
            value.and_then(|value| self.init(value, None));
        }
        named
    }

    /// The right side: a value, whose `random`s are told from those of other lines by `seed`, or a file.
    fn source(
        &mut self,
        Named { target, name, ty }: &Named,
        seed: &str,
        value: Option<ast::Init>,
        file: Option<String>,
        range: TextRange,
    ) -> Option<Source> {
        if let Some(file) = file {
            let folder = self.facts.item.file.path(self.db).parent().unwrap_or("".as_ref());
            return Some(Source::File(folder.join(file)));
        }
        let value = value?;
        self.start_target(target, seed);
        let closure = self.setting(name, ty, &value, range)?;
        let constant = closure.code.function.exprs.values().last().map(|expr| &expr.kind);
        if let (Target::Size(_), Some(cgis_ir::ExprKind::Constant(size))) = (target, constant)
            && size.ty == Vector::INT.into()
            && Base::Int.integer(size.components()[0]) < 1
        {
            self.report(Code::BadRun, range_of(&value), format!("a size is at least 1, but this is {size}"));
        }
        Some(Source::Closure(Box::new(closure)))
    }

    fn line_target(&mut self, expr: &ast::Expr, flow: Flow) -> Option<Named> {
        // On the left, `x` and `random` are ordinary names, and a stream is all of it.
        let Some((path, parts)) = self.global_path(expr)?.and_then(|path| path.parts().map(|parts| (path, parts)))
        else {
            self.report(Code::BadRun, range_of(expr), "a line names a whole size, scalar or stream, or a field of one")
                .help("a scalar's array or matrix also takes a constant index; a stream's is given whole, as in `{1, x, 3}`");
            return None;
        };
        self.allow(&path, flow, None);
        let target = match (&path.symbol.storage, flow) {
            (_, Flow::Out) if path.symbol.access() == Access::Extern(Flow::Out) => {
                let (_, keyword) = path.symbol.flow.clone()?;
                self.report(Code::BadRun, path.range, format!("`{}` is an output, so it cannot be set", path.name()))
                    .also(keyword, "declared `out` here")
                    .help("declare it `extern inout` to give it a first value");
                return None;
            }
            (Storage::Size(size), Flow::Out) => Target::Size(*size),
            (Storage::Scalar(global), _) => Target::Scalar(View { global: *global, fields: parts }),
            (Storage::Stream(..), _) => Target::Stream(path.stream_view()?),
            _ => {
                let verb = if flow == Flow::Out { "set" } else { "tested" };
                let message = format!("`{}` is {}, so it cannot be {verb}", path.name(), a(path.symbol.kind.name()));
                self.report(Code::BadRun, path.range, message).also(path.symbol.site.clone(), "declared here");
                return None;
            }
        };
        Some(Named { target, name: path.name(), ty: path.ty? })
    }
}
