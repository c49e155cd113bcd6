//! The values on `//@` lines: positions, `random`, `let` names, and streams that stand for their elements.

use std::path::PathBuf;

use cgis_ir::{
    Base, BinaryOp, Binding, Constant, ExprId, ExprKind, Flow, Name, Shape, StreamId, Target, Type, VariableId, Vector,
};
use cgis_syntax::{TextRange, ast};

use crate::checker::fill::Filler;
use crate::checker::path::Path;
use crate::checker::{Capture, Checker, Closure, Context};
use crate::items::range_of;
use crate::{Code, Severity, Signal, Symbol};

/// What the value that is being checked can use.
#[derive(Default)]
pub(super) struct Setting {
    pub cardinality: Cardinality,
    pub lets: Vec<Let>,
    /// The variable of each `let` name that the closure has computed, by its index.
    computed: Vec<(usize, VariableId)>,
    /// With the number of mentions so far, this tells one `random` from all others.
    seed: String,
    mentions: u32,
    /// The counters of the loops that fill an array, which tell its elements apart.
    pub counters: Vec<VariableId>,
}

/// How many values a line gives.
#[derive(Clone, Default)]
pub(super) enum Cardinality {
    /// One: there is no position.
    #[default]
    Once,
    /// One for each element of this stream.
    Elements(StreamId, Shape),
    /// One for each element of whatever stream will mention this `let` name.
    AnyElements,
    /// One for each step.
    EachStep,
    /// One, for the first step of such a line.
    FirstStep,
}

impl Cardinality {
    fn has_signals(&self) -> bool {
        matches!(self, Self::EachStep | Self::FirstStep)
    }
}

/// A `//@ let` line.
#[derive(Clone)]
pub(super) struct Let {
    pub symbol: std::sync::Arc<Symbol>,
    /// `None` if it is faulty.
    pub value: Option<ast::Expr>,
}

/// Where a line's value comes from.
pub(crate) enum Source {
    /// Its result is a size, a scalar, or an element of a stream.
    Closure(Box<Closure>),
    File(PathBuf),
}

impl Setting {
    /// Whether the value has mentioned `random` itself.
    pub(super) fn has_used_random(&self) -> bool {
        self.mentions > 0
    }

    /// The names that it offers, for suggestions.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let random = if self.seed.is_empty() { None } else { Some("random") };
        let signals: &[Signal] = if self.cardinality.has_signals() { &Signal::ALL } else { &[] };
        self.lets
            .iter()
            .map(|it| it.symbol.name.as_str())
            .chain(random)
            .chain(signals.iter().map(|signal| -> &str { signal.name() }))
    }
}

impl Checker<'_> {
    /// Starts a line whose `random`s are told from those of other lines by `seed`.
    pub(super) fn start_setting(&mut self, cardinality: Cardinality, seed: &str) {
        self.discard();
        let lets = std::mem::take(&mut self.setting.lets);
        self.setting = Setting { cardinality, lets, seed: seed.into(), ..Setting::default() };
    }

    /// Starts the line that gives a value to `target`.
    pub(super) fn start_target(&mut self, target: &Target, seed: &str) {
        let cardinality = match target {
            Target::Stream(view) => {
                Cardinality::Elements(view.global, self.interface().stream(view.global).shape.clone())
            }
            Target::Size(_) | Target::Scalar(_) => Cardinality::Once,
        };
        self.start_setting(cardinality, seed);
    }

    /// The closure that computes `value` for the target that has been started, which has this name and type.
    pub(super) fn setting(&mut self, name: &str, ty: &Type, value: &ast::Init, range: TextRange) -> Option<Closure> {
        let mut result = self.init(value.clone(), Some(ty))?;
        // Each component is taken from an evaluation of its own, and so gets its own random numbers.
        let again =
            |this: &mut Self, ty: Vector| this.recheck_for_error(|this| this.init(value.clone(), Some(&ty.into()))).0;
        if self.setting.mentions > 0 {
            if let Some(ty) = ty.as_vector() {
                result = Filler { checker: self, range, evaluate: &again }.components(result, ty)?;
            } else if matches!(self.draft.function.exprs[result].kind, ExprKind::Fill(_)) {
                result = Filler { checker: self, range, evaluate: &again }.fill(ty)?;
            }
        }
        Some(self.finish_formula(name, range, result))
    }

    /// Runs `check` on text that has been checked before, and returns its first error instead of recording anything.
    fn recheck_for_error<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> (T, Option<String>) {
        let constraints = self.control.constraints.len();
        let statements = (self.draft.statements.len(), self.draft.scopes.len());
        let (result, found) = self.recheck(check);
        // Ranges in that text mean nothing in this item.
        let line = self.facts.item.syntax::<ast::RunLine>(self.db).map(|line| range_of(&line)).unwrap_or_default();
        for constraint in &mut self.control.constraints[constraints..] {
            constraint.range = line;
            constraint.step = line.start();
        }
        self.draft.statements[statements.0..].fill(line);
        self.draft.scopes[statements.1..].fill(line);
        (result, found.faults.into_iter().find(|fault| fault.is_error()).map(|fault| fault.message))
    }

    /// The value of `name`, if it is one of the names that only `//@` lines have.
    pub(super) fn setting_name(&mut self, name: &ast::NameRef) -> Option<Option<ExprId>> {
        if !matches!(self.context, Context::Run) {
            return None;
        }
        let text = name.text();
        let range = range_of(name);
        if let Some(index) = self.setting.lets.iter().position(|it| it.symbol.name == text) {
            return Some(self.let_value(index, range));
        }
        if let Some(signal) = Signal::named(text)
            && self.setting.cardinality.has_signals()
        {
            return Some(self.signal(signal, &self.setting.seed.clone(), range));
        }
        let axis = (0..).zip([["x", "u"], ["y", "v"], ["z", "w"]]).find(|(_, names)| names.contains(&text));
        let global = self.lookup(text);
        let per_element = matches!(self.setting.cardinality, Cardinality::Elements(..) | Cardinality::AnyElements);
        let value = match axis {
            Some((axis, [whole, _])) if per_element && (axis < 2 || global.is_none()) => {
                if text == whole {
                    self.whole_coordinate(axis, range)?
                } else {
                    self.unit_coordinate(axis, range)?
                }
            }
            None if text == "random" && (per_element || global.is_none()) => self.random(range)?,
            _ => return None,
        };
        if let Some(global) = global {
            let meaning = if axis.is_some() { "the element's position" } else { "a random number" };
            let fault = self.report(Code::BadRun, range, format!("here `{text}` is {meaning}, not the global"));
            fault.also(global.site.clone(), "this is not meant").help("rename the global to use it here");
            fault.severity = Severity::Warning;
        }
        Some(Some(value))
    }

    fn let_value(&mut self, index: usize, range: TextRange) -> Option<ExprId> {
        let Let { symbol, value } = self.setting.lets[index].clone();
        self.facts.refer(range, &symbol);
        if let Some(&(_, variable)) = self.setting.computed.iter().find(|(known, _)| *known == index) {
            return Some(self.draft.push_variable(variable));
        }
        let value = value?;
        let seed = std::mem::replace(&mut self.setting.seed, format!("let {}", symbol.name));
        let mentions = std::mem::take(&mut self.setting.mentions);
        let later = self.setting.lets.split_off(index);
        let (value, error) = self.recheck_for_error(|this| this.value(&value));
        self.setting.lets.extend(later);
        (self.setting.seed, self.setting.mentions) = (seed, mentions);
        if let Some(error) = error {
            self.report(Code::BadRun, range, format!("`{}` has no value on this line: {error}", symbol.name))
                .also(symbol.site.clone(), "declared here");
        }
        let variable = self.draft.temporary(&symbol.name, value?, range);
        self.setting.computed.push((index, variable));
        Some(self.draft.push_variable(variable))
    }

    /// Checks that the stream `path` can stand for its element.
    pub(super) fn element_in_setting(&mut self, path: &Path) -> bool {
        match (self.setting.cardinality.clone(), path.stream_view()) {
            (Cardinality::Elements(target, _), Some(view)) => {
                self.same_shape(target, view.global, path.range, path.range)
            }
            (Cardinality::AnyElements, _) => true,
            _ => {
                self.report(
                    Code::BadRun,
                    path.range,
                    format!("`{}` is a stream, but this line needs one value", path.name()),
                )
                .help("reduce the stream to a scalar in CONTROL, and use that");
                false
            }
        }
    }

    /// The position along an axis, and the size of that axis. A stream is one element long on the axes that it lacks.
    fn axis(&mut self, axis: u8, range: TextRange) -> Option<[Coordinate; 2]> {
        let size = match &self.setting.cardinality {
            Cardinality::Elements(_, shape) => shape.get(usize::from(axis)).copied(),
            Cardinality::AnyElements => return Some([Coordinate::Position(axis), Coordinate::Position(axis)]),
            Cardinality::Once | Cardinality::EachStep | Cardinality::FirstStep => None,
        };
        let Some(size) = size else { return Some([Coordinate::Constant(0), Coordinate::Constant(1)]) };
        let name: Name = self.interface().size(size).name.clone();
        let size = self.draft.capture_value(
            Capture::Global(Binding::Size(size)),
            &name,
            &Vector::INT.into(),
            Flow::In,
            range,
        )?;
        Some([Coordinate::Position(axis), Coordinate::Size(size)])
    }

    fn push_coordinate(&mut self, coordinate: Coordinate, base: Base) -> ExprId {
        let value = match coordinate {
            Coordinate::Constant(value) => self.draft.push_constant(Constant::int(value)),
            Coordinate::Position(axis) => self.draft.push(ExprKind::Position(axis), Vector::INT),
            Coordinate::Size(size) => self.draft.push_variable(size),
        };
        self.cast(value, base.times(1))
    }

    /// The position along an axis, as `x` gives it.
    fn whole_coordinate(&mut self, axis: u8, range: TextRange) -> Option<ExprId> {
        let [position, _] = self.axis(axis, range)?;
        Some(self.push_coordinate(position, Base::Int))
    }

    /// The position divided by the size, as `u` gives it.
    fn unit_coordinate(&mut self, axis: u8, range: TextRange) -> Option<ExprId> {
        let [position, size] = self.axis(axis, range)?;
        let [position, size] = [position, size].map(|it| self.push_coordinate(it, Base::Float));
        Some(self.draft.push_binary(BinaryOp::Divide, position, size))
    }

    /// A `float` in [0, 1): a hash of the element's number and of this mention. Integer arithmetic keeps it the same
    /// on every back end.
    fn random(&mut self, range: TextRange) -> Option<ExprId> {
        let mut number = self.draft.push_constant(Constant::uint(0));
        for axis in (0..3).rev() {
            if let [position @ Coordinate::Position(_), size] = self.axis(axis, range)? {
                let [position, size] = [position, size].map(|it| self.push_coordinate(it, Base::Uint));
                let start = self.draft.push_binary(BinaryOp::Multiply, number, size);
                number = self.draft.push_binary(BinaryOp::Add, start, position);
            }
        }
        self.setting.mentions += 1;
        let bytes = self.setting.seed.bytes().chain(self.setting.mentions.to_le_bytes());
        let salt = bytes.fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        let hash = self.draft.temporary("random", number, range);
        let with = |this: &mut Self, op, constant| {
            let left = this.draft.push_variable(hash);
            let right = this.draft.push_constant(Constant::uint(constant));
            this.draft.push_binary(op, left, right)
        };
        let mut offsets = Vec::from([0x9e37_79b9, salt].map(|offset| self.draft.push_constant(Constant::uint(offset))));
        let mut counters = self.setting.counters.clone();
        if self.setting.cardinality.has_signals() {
            counters.push(self.signal_variable(Signal::Step, range)?);
        }
        for counter in counters {
            let counter = self.draft.push_variable(counter);
            offsets.push(self.cast(counter, Vector::UINT));
        }
        for offset in offsets {
            let before = self.draft.push_variable(hash);
            let moved = self.draft.push_binary(BinaryOp::Add, before, offset);
            self.draft.emit_assign(hash.into(), moved, range);
            for (shift, factor) in [(16, 0x7feb_352d), (15, 0x846c_a68b), (16, 1)] {
                let high = with(self, BinaryOp::ShiftRight, shift);
                let all = self.draft.push_variable(hash);
                let mixed = self.draft.push_binary(BinaryOp::Xor, all, high);
                let factor = self.draft.push_constant(Constant::uint(factor));
                let mixed = self.draft.push_binary(BinaryOp::Multiply, mixed, factor);
                self.draft.emit_assign(hash.into(), mixed, range);
            }
        }
        let bits = with(self, BinaryOp::ShiftRight, 8);
        let bits = self.cast(bits, Vector::FLOAT);
        let scale = self.draft.push_constant(Constant::float(1.0 / 16_777_216.0));
        Some(self.draft.push_binary(BinaryOp::Multiply, bits, scale))
    }
}

/// A position or a size along one axis.
#[derive(Clone, Copy)]
enum Coordinate {
    Constant(i32),
    Position(u8),
    Size(VariableId),
}
