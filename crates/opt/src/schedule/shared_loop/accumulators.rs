//! The values that a loop carries and only adds to, so that its iterations can run apart and be joined afterwards.
//!
//! A carried value is an *accumulator* if its next value is itself joined with terms by one operation that is
//! associative and commutative, perhaps in branches and inner loops, and if neither those terms nor those branches
//! depend on any carried value. Running the body from the operation's identity then gives what one iteration
//! contributes.
//!
//! Two more kinds of value can be joined if each part also says in which iteration it got them. One is replaced exactly
//! when a minimum or maximum improves, as the index of an arg-min is. The other is simply assigned now and then.

use cgis_ir::{Base, BinaryOp, Bits, scalar};

use super::chains::{Assignment, Chains};
use super::slice::ForwardSlice;
use crate::schedule::cooperative::Instance;
use crate::ssa::{Builder, Function, Loop, Value};

/// How two parts of an accumulator become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Join {
    Binary(BinaryOp),
    /// The later part replaces the earlier one if it compares with it in this way. Unlike `min`, that keeps a first
    /// NaN.
    Replace(BinaryOp),
    /// It is taken from the part that wins by the stamp with this number.
    Follow(usize),
}

/// The number, from 1, of the iteration in which something last happened. It decides between two parts.
#[derive(PartialEq)]
enum Stamp {
    /// The accumulator with this number passed this comparison. The better value wins, and among equal ones the
    /// earliest.
    Improved(usize, BinaryOp),
    /// A value was assigned. The latest wins.
    Assigned(Assignment),
}

/// The accumulators of one loop. A *state* has a value for each, and then its stamps.
pub(super) struct Accumulators {
    /// The numbers of the parameters, each with its join.
    list: Vec<(usize, Join)>,
    stamps: Vec<Stamp>,
}

impl Accumulators {
    /// Classifies the `carried` parameters of a loop, or returns the next value of one that is no accumulator.
    pub(super) fn of(
        function: &Function,
        repeated: &Loop,
        carried: &[usize],
        dependent: &ForwardSlice,
    ) -> Result<Self, Value> {
        let ends = |parameter: usize| (repeated.body.parameters[parameter], repeated.body.results[parameter]);
        let mut chains = Chains::new(function, dependent);
        let joins: Vec<Option<Join>> = carried.iter().map(|&parameter| chains.join(ends(parameter))).collect();
        let mut accumulators = Self { list: Vec::new(), stamps: Vec::new() };
        for (&parameter, &join) in carried.iter().zip(&joins) {
            if let Some(join) = join {
                accumulators.list.push((parameter, join));
                continue;
            }
            let (start, next) = ends(parameter);
            let improved = joins.iter().enumerate().find_map(|(number, join)| {
                let better = join.and_then(Join::improvement)?;
                let (its_start, its_next) = ends(carried[number]);
                chains.follows([its_start, start], [its_next, next]).then_some(Stamp::Improved(number, better))
            });
            let assigned = || chains.assignment(&repeated.body, start, next).map(Stamp::Assigned);
            let stamp = improved.or_else(assigned).ok_or(next)?;
            let known = accumulators.stamps.iter().position(|known| *known == stamp);
            accumulators.list.push((parameter, Join::Follow(known.unwrap_or(accumulators.stamps.len()))));
            if known.is_none() {
                accumulators.stamps.push(stamp);
            }
        }
        Ok(accumulators)
    }

    /// The numbers of the loop's parameters that the first values of a state stand for.
    pub(super) fn parameters(&self) -> impl Iterator<Item = usize> {
        self.list.iter().map(|&(parameter, _)| parameter)
    }

    /// Those whose first value is their identity too.
    pub(super) fn idempotent_parameters(&self) -> impl Iterator<Item = usize> {
        self.list.iter().filter(|(_, join)| join.identity(Base::Int).is_none()).map(|&(parameter, _)| parameter)
    }

    /// The types of a state's values.
    pub(super) fn types(&self, function: &Function, repeated: &Loop) -> Vec<Base> {
        let own = self.parameters().map(|parameter| function.ty(repeated.body.parameters[parameter]));
        own.chain(self.stamps.iter().map(|_| Base::Uint)).collect()
    }

    /// The state before the first iteration, from the `initial` values of all the loop's parameters.
    pub(super) fn first(&self, b: &mut Builder, initial: &[Value]) -> Vec<Value> {
        let own: Vec<Value> = self.parameters().map(|parameter| initial[parameter]).collect();
        own.into_iter().chain(self.stamps.iter().map(|_| b.constant(Base::Uint, 0))).collect()
    }

    /// The state that changes nothing when it is joined with that one, or with any that comes from it.
    pub(super) fn identity(&self, b: &mut Builder, initial: &[Value]) -> Vec<Value> {
        let mut state = self.first(b, initial);
        for (value, (_, join)) in state.iter_mut().zip(&self.list) {
            let ty = b.function.ty(*value);
            if let Some(bits) = join.identity(ty) {
                *value = b.constant(ty, bits);
            }
        }
        state
    }

    /// The state after the iteration with the number `iteration`, which `instance` has just copied from `repeated`.
    pub(super) fn after(
        &self,
        b: &mut Builder,
        instance: &Instance,
        repeated: &Loop,
        before: &[Value],
        iteration: Value,
    ) -> Vec<Value> {
        let next = instance.of_all(b, &repeated.body.results);
        let mut state: Vec<Value> = self.parameters().map(|parameter| next[parameter]).collect();
        for (stamp, &earlier) in self.stamps.iter().zip(&before[self.list.len()..]) {
            let has_happened = match stamp {
                &Stamp::Improved(leader, better) => b.binary(better, state[leader], before[leader]),
                Stamp::Assigned(assignment) => assignment.happens(b, instance),
            };
            let from_one = b.plus(iteration, 1);
            state.push(b.select(has_happened, from_one, earlier));
        }
        state
    }

    /// Two states as one.
    pub(super) fn join(&self, b: &mut Builder, left: &[Value], right: &[Value]) -> Vec<Value> {
        let wins = |(at, stamp): (usize, &Stamp)| {
            let &Stamp::Improved(leader, better) = stamp else {
                return b.binary(BinaryOp::Greater, right[at], left[at]);
            };
            let is_better = b.binary(better, right[leader], left[leader]);
            let is_equal = b.binary(BinaryOp::Equal, right[leader], left[leader]);
            let is_earlier = b.binary(BinaryOp::Less, right[at], left[at]);
            let breaks_tie = b.and(is_equal, is_earlier);
            b.binary(BinaryOp::Or, is_better, breaks_tie)
        };
        let right_wins: Vec<Value> = (self.list.len()..).zip(&self.stamps).map(wins).collect();
        let joins = self.list.iter().map(|&(_, join)| join).chain((0..self.stamps.len()).map(Join::Follow));
        let joined = joins.enumerate().map(|(at, join)| match join {
            Join::Binary(op) => b.binary(op, left[at], right[at]),
            Join::Replace(better) => {
                let wins = b.binary(better, right[at], left[at]);
                b.select(wins, right[at], left[at])
            }
            Join::Follow(stamp) => b.select(right_wins[stamp], right[at], left[at]),
        });
        joined.collect()
    }
}

impl Join {
    /// The value that changes no other, unless joining a value with itself changes nothing.
    fn identity(self, ty: Base) -> Option<Bits> {
        match self {
            // Adding a positive zero would change a negative one.
            Self::Binary(BinaryOp::Add) => Some(scalar::convert(Base::Double, ty, (-0.0_f64).to_bits())),
            Self::Binary(BinaryOp::Multiply) => Some(scalar::convert(Base::Int, ty, 1)),
            Self::Binary(BinaryOp::Xor) => Some(0),
            Self::Binary(_) | Self::Replace(_) | Self::Follow(_) => None,
        }
    }

    /// The comparison that a better value passes, if this keeps the best.
    fn improvement(self) -> Option<BinaryOp> {
        match self {
            Self::Binary(BinaryOp::Min) | Self::Replace(BinaryOp::Less) => Some(BinaryOp::Less),
            Self::Binary(BinaryOp::Max) | Self::Replace(BinaryOp::Greater) => Some(BinaryOp::Greater),
            Self::Binary(_) | Self::Replace(_) | Self::Follow(_) => None,
        }
    }
}
