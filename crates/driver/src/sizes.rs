//! Finds the value of every size and scalar before a run starts.
//!
//! This is a small constraint problem. Sizes come from settings and from the shapes of files, derived sizes are
//! arbitrary formulas, and steps need some sizes to equal or to divide others. So it is solved by propagation and
//! search.
//!
//! An [`attempt`] works out all that follows from the settings and from a list of *guesses*, the values for what nobody
//! gave. Guesses are added one at a time, at their usual values, until every size is known. If something is then
//! violated, [`search`] varies just the guesses that the violation depends on. Violations are ordered, and a repair
//! counts only if what remains comes later, so this ends. Where no repair is found, [`explain`] words the violation.

mod attempt;
mod explain;
mod search;
mod unfold;

use cgis_hir::{Condition, Origin};
use cgis_ir::{Binding, Bits, Evaluator, FUEL, Formula, KernelId, Program, Relation, SizeId, SizeRule, Span, Target};

pub use self::attempt::Violation;
pub use self::unfold::unfold;
use crate::array::Datum;
use crate::diagnostic::{Diagnostic, Fallible};
use crate::target;

/// The generated size of a stream, by its number of dimensions.
const DEFAULT_SIZES: [u32; 3] = [65536, 512, 64];

/// The sizes and scalars that a run starts with.
#[derive(Debug)]
pub struct Solution {
    /// By size.
    pub sizes: Vec<u32>,
    /// By scalar, its components.
    pub scalars: Vec<Vec<Bits>>,
    /// The names of the sizes and data that were generated.
    pub generated: Vec<String>,
}

impl Solution {
    /// The sizes that a host would give, each after its name.
    pub fn named_sizes(&self, program: &Program) -> Vec<(String, u32)> {
        program.named_sizes().map(|size| (program.sizes[size].name.to_string(), self.sizes[size.index()])).collect()
    }
}

/// What is known before any guess.
struct Problem<'a> {
    program: &'a Program,
    settings: &'a [Setting],
    /// What the sizes and scalars must satisfy.
    requirements: &'a [Condition],
    /// By size, a number that it shares with those that it must equal.
    classes: Vec<usize>,
    /// By size, the setting that gives it directly.
    setters: Vec<Option<usize>>,
    /// What the shapes of loaded streams say.
    extents: Vec<Extent>,
}

/// The length of a loaded stream along one axis.
#[derive(Clone, Copy)]
struct Extent {
    setting: usize,
    axis: usize,
    size: SizeId,
    value: i32,
}

/// A value that nobody gave.
#[derive(Clone, Copy)]
enum Guess {
    Size(SizeId, u32),
    /// The scalar of a generated setting, with the bits for all its components if the usual value will not do.
    Scalar(usize, Option<Bits>),
}

/// What follows from the values of some sizes.
#[derive(Debug)]
pub struct Inference {
    /// By size, unless nothing determines it.
    pub sizes: Vec<Option<i32>>,
    /// The first thing that does not hold. [`Violation::Extent`] counts the known values.
    pub violation: Option<Violation>,
}

/// Works out the sizes that follow from `known` ones, which may be derived or fixed. None is generated.
pub fn infer(program: &Program, known: &[(SizeId, i32)]) -> Inference {
    let extents = known.iter().map(|&(size, value)| Extent { setting: 0, axis: 0, size, value }).collect();
    let problem = Problem { extents, ..Problem::new(program, &[], &[]) };
    let state = attempt::attempt(&problem, &[], &mut Evaluator::new(&program.functions, FUEL));
    Inference {
        sizes: program.sizes.ids().map(|size| state.size(size).map(|known| known.value)).collect(),
        violation: state.fault.map(|fault| fault.violation),
    }
}

/// Solves for the sizes and scalars of `program`, generating those that `settings` leave open.
pub fn solve(program: &Program, settings: &[Setting], requirements: &[Condition]) -> Fallible<Solution> {
    let problem = Problem::new(program, settings, requirements);
    let evaluator = &mut Evaluator::new(&program.functions, FUEL);
    let scalars = settings.iter().enumerate().filter(|(_, setting)| {
        let vector = target::ty(program, setting.target()).as_vector().is_some();
        setting.is_generated() && vector && matches!(setting.target(), Target::Scalar(_))
    });
    let mut guesses: Vec<_> = scalars.map(|(index, _)| Guess::Scalar(index, None)).collect();
    let mut state = attempt::attempt(&problem, &guesses, evaluator);
    while !state.is_stuck()
        && let Some(size) = problem.next_to_guess(|size| state.size(size).is_none())
    {
        guesses.push(Guess::Size(size, problem.default_size(size)));
        state = attempt::attempt(&problem, &guesses, evaluator);
    }
    state.check_calls(program);
    while let Some(fault) = state.fault {
        let Some(better) = search::repair(&problem, &mut guesses, &state, evaluator) else {
            return Err(explain::explain(&problem, &guesses, &state, fault).into());
        };
        state = better;
    }
    let sizes = guesses.iter().filter(|guess| matches!(guess, Guess::Size(..))).map(|guess| problem.name(*guess));
    let data = settings.iter().filter(|setting| setting.is_generated() && !matches!(setting.target(), Target::Size(_)));
    let generated = sizes.chain(data.map(|setting| target::name(program, setting.target()))).collect();
    let (sizes, scalars) = state.into_values();
    Ok(Solution { sizes, scalars, generated })
}

impl<'a> Problem<'a> {
    fn new(program: &'a Program, settings: &'a [Setting], requirements: &'a [Condition]) -> Self {
        let mut classes: Vec<_> = (0..program.sizes.len()).collect();
        for constraint in program.constraints.iter().filter(|constraint| constraint.relation == Relation::Equals) {
            let (old, new) = (classes[constraint.right.index()], classes[constraint.left.index()]);
            classes.iter_mut().filter(|class| **class == old).for_each(|class| *class = new);
        }
        let mut extents = Vec::new();
        let mut from_caller = vec![false; classes.len()];
        for (setting, entry) in settings.iter().enumerate() {
            let Setting::Load { datum, from_caller: callers } = entry else { continue };
            debug_assert_eq!(
                datum.array.bytes.len(),
                datum.array.shape.iter().product::<u32>() as usize * target::codec(program, &datum.target).bytes()
            );
            let shape = match &datum.target {
                Target::Stream(view) => {
                    // The last length of a shape that is not yet unfolded is no size.
                    let sizes = &program.streams[view.global].shape;
                    let told = datum.array.shape.len();
                    if told < sizes.len() { &sizes[..told - 1] } else { sizes }
                }
                Target::Size(size) => std::slice::from_ref(size),
                Target::Scalar(_) => &[],
            };
            shape.iter().for_each(|size| from_caller[classes[size.index()]] |= callers);
            let axes = shape.iter().zip(&datum.array.shape).enumerate();
            extents.extend(axes.map(|(axis, (&size, value))| Extent {
                setting,
                axis,
                size,
                value: value.cast_signed(),
            }));
        }
        let mut setters = vec![None; classes.len()];
        for (index, setting) in settings.iter().enumerate() {
            let Target::Size(size) = setting.target() else { continue };
            let is_line = matches!(setting, Setting::Compute { origin: Origin::Line, .. });
            let replaced = setting.is_generated() || is_line && from_caller[classes[size.index()]];
            if !replaced {
                setters[size.index()] = Some(index);
            }
        }
        Self { program, settings, requirements, classes, setters, extents }
    }

    /// Whether `size` is named, and set by nothing.
    fn is_open(&self, size: SizeId) -> bool {
        self.program.sizes[size].rule == SizeRule::Named && self.setters[size.index()].is_none()
    }

    /// The sizes that `size` must equal, itself included.
    fn peers(&self, size: SizeId) -> impl Iterator<Item = SizeId> {
        self.program.sizes.ids().filter(move |other| self.classes[other.index()] == self.classes[size.index()])
    }

    /// An open size that is still `unknown`; if possible, one that no other guess will bring with it.
    fn next_to_guess(&self, unknown: impl Fn(SizeId) -> bool) -> Option<SizeId> {
        let open = self.program.sizes.ids().filter(|&size| unknown(size) && self.is_open(size));
        open.min_by_key(|&size| !self.peers(size).all(|peer| self.is_open(peer)))
    }

    /// The usual value of a size, which depends on the most dimensions of any stream that it has a say in.
    fn default_size(&self, size: SizeId) -> u32 {
        let same = |other: SizeId| self.classes[other.index()] == self.classes[size.index()];
        let follows = |&other: &SizeId| match &self.program.sizes[other].rule {
            SizeRule::Derived(formula) => same(other) || sizes_of(formula).any(same),
            SizeRule::Fixed(_) | SizeRule::Named => same(other),
        };
        let shapes = self.program.streams.values().iter().map(|stream| &stream.shape);
        let dimensions = shapes.filter(|shape| shape.iter().any(follows)).map(Vec::len).max();
        DEFAULT_SIZES[dimensions.unwrap_or(1) - 1]
    }

    /// The name of what is guessed.
    fn name(&self, guess: Guess) -> String {
        match guess {
            Guess::Size(size, _) => self.program.sizes[size].name.to_string(),
            Guess::Scalar(setting, _) => target::name(self.program, self.settings[setting].target()),
        }
    }
}

/// The sizes that a formula reads.
fn sizes_of(formula: &Formula) -> impl Iterator<Item = SizeId> {
    formula.bindings.iter().filter_map(|binding| if let Binding::Size(size) = binding { Some(*size) } else { None })
}

/// One thing to do before the first step. Of two that overlap, the later wins.
#[derive(Debug)]
pub enum Setting {
    /// Gives a size or a scalar the value of a formula.
    Compute { target: Target, formula: Formula, origin: Origin, span: Span },
    /// Fills a stream by launching a kernel.
    Fill { target: Target, kernel: KernelId, origin: Origin },
    /// Copies a value from a file: the caller's, or one that a line names.
    Load { datum: Datum, from_caller: bool },
}

impl Setting {
    /// What it sets.
    pub fn target(&self) -> &Target {
        match self {
            Self::Compute { target, .. } | Self::Fill { target, .. } => target,
            Self::Load { datum, .. } => &datum.target,
        }
    }

    /// The warnings about its file.
    pub fn warnings(&self) -> &[Diagnostic] {
        if let Self::Load { datum, .. } = self { &datum.warnings } else { &[] }
    }

    /// Whether nobody gave its value.
    fn is_generated(&self) -> bool {
        matches!(self, Self::Compute { origin: Origin::Generated, .. } | Self::Fill { origin: Origin::Generated, .. })
    }
}
