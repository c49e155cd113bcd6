//! Looks near the usual generated values for ones that a program accepts.
//!
//! Each blamed guess gets a list of candidates, the best first: powers of two and relatives of the program's own
//! numbers, ordered by their distance from the usual value, and then its plain neighbours. Combinations are tried by
//! the sum of their places in those lists. So the first that works is near the usual values in all guesses at once, and
//! no single guess uses up all tries.

use std::collections::HashSet;

use cgis_ir::{Base, Bits, Evaluator, ExprKind, SizeRule, scalar};

use super::attempt::{Blame, State, Violation, attempt};
use super::{Guess, Problem};
use crate::target;

/// How many combinations to try for one violation, in each of the two passes.
const MAX_TRIES: usize = 20_000;

/// The same for a call of steps, which each try expands.
const MAX_CALL_TRIES: usize = 2000;

/// How far on either side of the usual value every integer is tried.
const NEIGHBOURS: i64 = 256;

/// The usual value of a generated integer.
const USUAL_INTEGER: i64 = 64;

/// Changes `guesses` so that the violation of `state`, and all before it, are gone.
pub(super) fn repair(
    problem: &Problem,
    guesses: &mut [Guess],
    state: &State,
    evaluator: &mut Evaluator,
) -> Option<State> {
    let fault = state.fault?;
    let landmarks = landmarks(problem, state);
    let mut search = Search { problem, evaluator, beyond: fault.violation, blame: fault.blame, tries: 0 };
    // The second pass also varies what stood in the way during the first.
    for _ in 0..2 {
        let blamed = (0..guesses.len()).filter(|&index| search.blame.includes(index));
        let choices: Vec<_> = blamed.map(|index| (index, candidates(problem, guesses[index], &landmarks))).collect();
        let together: usize = choices.iter().map(|(_, candidates)| candidates.len()).sum();
        search.tries = if state.call_fault.is_some() { MAX_CALL_TRIES } else { MAX_TRIES };
        for distance in 0..together {
            if let Some(found) = search.vary(&mut guesses.to_vec(), &choices, distance) {
                guesses.copy_from_slice(&found.0);
                return Some(found.1);
            }
        }
    }
    None
}

/// A search for guesses whose first violation, if any, comes later than `beyond`.
struct Search<'a, 'p> {
    problem: &'a Problem<'a>,
    evaluator: &'a mut Evaluator<'p>,
    beyond: Violation,
    /// All guesses that any failed try has blamed.
    blame: Blame,
    tries: usize,
}

impl Search<'_, '_> {
    /// Tries each combination of `choices` whose places in their lists add up to `distance`.
    fn vary(
        &mut self,
        guesses: &mut [Guess],
        choices: &[(usize, Vec<Guess>)],
        distance: usize,
    ) -> Option<(Vec<Guess>, State)> {
        let Some(((index, candidates), rest)) = choices.split_first() else {
            self.tries -= 1;
            let mut state = attempt(self.problem, guesses, self.evaluator);
            state.check_calls(self.problem.program);
            let fault = state.fault.filter(|fault| fault.violation <= self.beyond);
            self.blame = fault.map_or(self.blame, |fault| self.blame.and(fault.blame));
            return fault.is_none().then(|| (guesses.to_vec(), state));
        };
        let left_over = distance.saturating_sub(rest.iter().map(|(_, candidates)| candidates.len() - 1).sum());
        for (place, candidate) in candidates.iter().enumerate().take(distance + 1).skip(left_over) {
            if self.tries == 0 {
                break;
            }
            guesses[*index] = *candidate;
            if let Some(found) = self.vary(guesses, rest, distance - place) {
                return Some(found);
            }
        }
        None
    }
}

/// The *landmarks* are the numbers that the violation may have to do with: all sizes, and the constants of the
/// conditions.
fn landmarks(problem: &Problem, state: &State) -> Vec<f64> {
    let program = problem.program;
    let derived = program.sizes.values().iter().filter_map(|size| match &size.rule {
        SizeRule::Derived(formula) => Some(formula),
        SizeRule::Fixed(_) | SizeRule::Named => None,
    });
    let formulas = problem.requirements.iter().map(|requirement| &requirement.formula).chain(derived);
    let exprs = formulas.flat_map(|formula| program.functions[formula.function].exprs.values());
    let constants = exprs.filter_map(|expr| match &expr.kind {
        ExprKind::Constant(constant) => Some(constant.ty.base()?.real(constant.components()[0])),
        _ => None,
    });
    let sizes: Vec<f64> = program.sizes.ids().filter_map(|size| Some(f64::from(state.size(size)?.value))).collect();
    let mut landmarks: Vec<f64> = constants.chain(sizes.iter().copied()).collect();
    if state.call_fault.is_some() {
        // Procedures of steps often go from one level of a pyramid to the next.
        landmarks.extend(sizes.iter().flat_map(|size| [size / 2.0, size * 2.0]));
        let own = program.procedures.values().iter().flat_map(|procedure| procedure.sizes.values());
        landmarks.extend(own.filter_map(|size| match size.rule {
            SizeRule::Fixed(value) => Some(f64::from(value)),
            SizeRule::Named | SizeRule::Derived(_) => None,
        }));
    }
    landmarks
}

/// What to try for one guess, best first, starting with the guess itself.
fn candidates(problem: &Problem, guess: Guess, landmarks: &[f64]) -> Vec<Guess> {
    let others: Vec<_> = match guess {
        Guess::Size(size, _) => {
            let values = integers(problem.default_size(size).into(), landmarks).into_iter().filter(|&value| value >= 1);
            values.map(|value| Guess::Size(size, value.cast_unsigned())).collect()
        }
        Guess::Scalar(setting, _) => {
            let ty = target::ty(problem.program, problem.settings[setting].target());
            let base = ty.as_vector().expect("only a vector is guessed").base;
            let (from, values): (Base, Vec<Bits>) = match base {
                Base::Bool => (Base::Bool, vec![0, 1]),
                Base::Float | Base::Double => (Base::Float, floats(landmarks)),
                Base::Int | Base::Uint | Base::Long | Base::Ulong => {
                    let values = integers(USUAL_INTEGER, landmarks).into_iter();
                    (Base::Int, values.map(|value| value.cast_unsigned().into()).collect())
                }
            };
            values.into_iter().map(|bits| Guess::Scalar(setting, Some(scalar::convert(from, base, bits)))).collect()
        }
    };
    [guess].into_iter().chain(others).collect()
}

/// Round numbers and relatives of the landmarks, nearest to `usual` first; then its neighbours, and small numbers.
fn integers(usual: i64, landmarks: &[f64]) -> Vec<i32> {
    let mut special: Vec<i64> = (0..=24).map(|power| 1 << power).collect();
    for landmark in landmarks.iter().map(|&landmark| i64::from(landmark as i32)) {
        let multiple = usual.checked_div(landmark).unwrap_or(0) * landmark;
        special.extend([landmark, landmark - 1, landmark + 1, multiple, multiple + landmark]);
        let divisors = (1..=landmark.max(0).isqrt()).filter(|divisor| landmark % divisor == 0);
        special.extend(divisors.flat_map(|divisor| [divisor, landmark / divisor]));
    }
    let remoteness = |value: i64| if value > 0 { (value as f64 / usual as f64).ln().abs() } else { f64::MAX };
    special.sort_by(|a, b| remoteness(*a).total_cmp(&remoteness(*b)));
    let neighbours = (1..=NEIGHBOURS).flat_map(|step| [usual - step, usual + step]);
    let all = special.into_iter().chain(neighbours).chain((1..=NEIGHBOURS).rev());
    let mut seen = HashSet::new();
    all.filter_map(|value| i32::try_from(value).ok()).filter(|value| seen.insert(*value)).collect()
}

/// Floats between, at and beyond the landmarks, as components.
fn floats(landmarks: &[f64]) -> Vec<Bits> {
    let mut marks: Vec<f32> = landmarks.iter().map(|&landmark| landmark as f32).chain([0.0]).collect();
    marks.sort_by(f32::total_cmp);
    let between = marks.windows(2).map(|pair| pair[0].midpoint(pair[1]));
    let beyond = marks.iter().flat_map(|&mark| [mark, mark * 2.0, mark - 1.0, mark + 1.0]);
    between.chain(beyond).filter(|value| value.is_finite()).map(|value| value.to_bits().into()).collect()
}
