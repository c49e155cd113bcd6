//! Expressions. They open no blocks around each other and are cut into short `let`s, so any depth compiles.

use cgis_ir::{Base, BinaryOp, Constant, ExprId, ExprKind, Type, UnaryOp, Vector};

use super::function::Frame;
use super::names::{self, LETTERS, compose, literal, reinterpret};
use super::writer::{Helper, Writer, bare, emit};

/// A longer expression gets a name. This also bounds the nesting, which naga limits.
const MAX_INLINE_LENGTH: usize = 72;

/// The type of an expression that is no struct.
fn vector_of(frame: &Frame, id: ExprId) -> Vector {
    frame.function.exprs[id].ty.as_vector().unwrap_or(Vector::UINT)
}

fn constant_of<'f>(frame: &'f Frame, id: ExprId) -> Option<&'f Constant> {
    if let ExprKind::Constant(value) = &frame.function.exprs[id].kind { Some(value) } else { None }
}

impl Writer<'_> {
    /// The value of an expression, in a form that needs no parentheses. Its calls run only if `path` holds.
    pub(super) fn expr(&mut self, frame: &Frame, id: ExprId, path: Option<&str>) -> String {
        let text = self.spell(frame, id, path);
        let is_constant = constant_of(frame, id).is_some();
        if text.len() > MAX_INLINE_LENGTH && !is_constant { self.hold(&text) } else { text }
    }

    /// `value`, or a name for it if using it twice would compute it twice.
    pub(super) fn shared(&mut self, value: String) -> String {
        if value.contains('(') { self.hold(&value) } else { value }
    }

    fn exprs(&mut self, frame: &Frame, ids: &[ExprId], path: Option<&str>) -> Vec<String> {
        ids.iter().map(|&id| self.expr(frame, id, path)).collect()
    }

    fn spell(&mut self, frame: &Frame, id: ExprId, path: Option<&str>) -> String {
        let exprs = &frame.function.exprs;
        let (ty, result) = (&exprs[id].ty, vector_of(frame, id));
        match &exprs[id].kind {
            ExprKind::Constant(value) => names::constant(value, |base, word| self.word(base, word)),
            ExprKind::Zero => format!("{}()", self.ty(ty)),
            ExprKind::Variable(variable) => frame.names[variable.index()].clone(),
            ExprKind::Field(whole, field) => {
                let value = self.expr(frame, *whole, path);
                self.field(&value, &exprs[*whole].ty, &[*field])
            }
            ExprKind::Swizzle(whole, swizzle) => {
                let value = self.expr(frame, *whole, path);
                if vector_of(frame, *whole).width == 1 {
                    return compose(result, &[value]);
                }
                format!("{value}.{}", swizzle.components().iter().map(|&c| LETTERS[usize::from(c)]).collect::<String>())
            }
            ExprKind::Compose(parts) => format!("{}({})", self.ty(ty), self.exprs(frame, parts, path).join(", ")),
            ExprKind::Convert(operand) => {
                convert(&self.expr(frame, *operand, path), vector_of(frame, *operand), result)
            }
            ExprKind::Unary(UnaryOp::Abs, operand) if result.base == Base::Uint => {
                // NVIDIA's driver takes the result of `abs` to be below 2³¹.
                let value = self.expr(frame, *operand, path);
                let bits = self.shared(reinterpret(&value, vector_of(frame, *operand), Base::Uint));
                format!("min({bits}, 0u - {bits})")
            }
            ExprKind::Unary(op, operand) => unary(*op, &self.expr(frame, *operand, path), vector_of(frame, *operand)),
            ExprKind::Binary(op, left, right) => self.binary(frame, *op, *left, *right, path),
            ExprKind::Select { condition, accept, reject } => self.select(frame, [*condition, *accept, *reject], path),
            ExprKind::Call(call) => match path {
                None => self.call(frame, call),
                Some(path) => {
                    let (name, ty) = (self.temporary(), self.ty(ty));
                    emit!(self, "var {name}: {ty};");
                    self.under(path, |w| {
                        let value = w.call(frame, call);
                        emit!(w, "{name} = {value};");
                    });
                    name
                }
            },
            ExprKind::Position(axis) => format!("position.{}", LETTERS[usize::from(*axis)]),
            ExprKind::Extent(stream, axis) => {
                let stream = &self.plan.program.streams[frame.streams[stream.index()].global];
                // A variable, since WGSL rejects constant expressions that overflow or divide by zero.
                let (size, name) = (self.size(stream.shape[usize::from(*axis)]), self.temporary());
                emit!(self, "var {name} = {size};");
                name
            }
            ExprKind::Lookup(stream, positions) => {
                let positions = self.exprs(frame, positions, path);
                self.lookup(&frame.streams[stream.index()], &positions)
            }
            ExprKind::Gather { stream, offsets, wrap } => self.gather(&frame.streams[stream.index()], offsets, *wrap),
        }
    }

    /// One component of a constant. WGSL has no constants that are not finite.
    fn word(&mut self, base: Base, word: u32) -> String {
        if base == Base::Float && !f32::from_bits(word).is_finite() {
            reinterpret(&self.opaque(word), Vector::UINT, base)
        } else {
            literal(base, word)
        }
    }

    /// The function for `%` on floats. A GPU's quotient can fall just beside a whole number, so this corrects for it.
    fn remainder(&mut self, ty: Vector) -> String {
        self.helper(Helper::Remainder(ty), "remainder", |w, name| {
            let ty = names::vector(ty);
            emit!(w, "fn {name}(x: {ty}, y: {ty}) -> {ty} {{\nlet size = abs(y);");
            emit!(w, "var rest = fma(-size, trunc(abs(x) / size), abs(x));");
            emit!(
                w,
                "rest = select(rest, rest + size, (rest < {ty}()));\nrest = select(rest, rest - size, rest >= size);"
            );
            emit!(w, "return select(rest, -rest, (x < {ty}()));\n}}");
        })
    }

    /// Both sides are computed, which is harmless but for calls: those run only on the side that is chosen.
    fn select(&mut self, frame: &Frame, [condition, accept, reject]: [ExprId; 3], path: Option<&str>) -> String {
        let lazy = vector_of(frame, condition).width == 1;
        let mut test = self.expr(frame, condition, path);
        let mut side = |w: &mut Self, id, sign| {
            let mut calls = false;
            frame.function.walk_expr(id, &mut |id| calls |= matches!(frame.function.exprs[id].kind, ExprKind::Call(_)));
            if !(calls && lazy) {
                return w.expr(frame, id, path);
            }
            test = w.shared(std::mem::take(&mut test));
            let narrower = w.both(path, &format!("{sign}{test}"));
            w.expr(frame, id, Some(&narrower))
        };
        let (accepted, rejected) = (side(self, accept, ""), side(self, reject, "!"));
        if let Type::Vector(ty) = frame.function.exprs[accept].ty {
            if ty.base == Base::Bool && !lazy {
                return self
                    .per_component(ty, [rejected, accepted, test], |parts| format!("select({})", parts.join(", ")));
            }
            return format!("select({}, {}, {test})", bare(&rejected), bare(&accepted));
        }
        let name = self.temporary();
        emit!(self, "var {name} = {rejected};\nif {test} {{\n{name} = {accepted};\n}}");
        name
    }

    /// An operation on vectors, written for each component. NVIDIA's driver mixes up the components of some.
    fn per_component<const N: usize>(
        &mut self,
        ty: Vector,
        operands: [String; N],
        spell: impl Fn([String; N]) -> String,
    ) -> String {
        let operands = operands.map(|operand| self.shared(operand));
        let component = |letter| spell(operands.each_ref().map(|operand| format!("{operand}.{letter}")));
        compose(ty, &LETTERS[..ty.width.into()].iter().map(component).collect::<Vec<_>>())
    }

    /// A name for `path`, if any, and `condition` holding together.
    pub(super) fn both(&mut self, path: Option<&str>, condition: &str) -> String {
        self.hold(&path.map_or(condition.to_owned(), |path| format!("{path} & {condition}")))
    }

    /// A divisor whose constant zeros are hidden, also where they are only some of its components. WGSL rejects those
    /// in an integer division, and Mesa folds a float division by one to zero.
    fn divisor(&mut self, frame: &Frame, id: ExprId, path: Option<&str>) -> String {
        match &frame.function.exprs[id].kind {
            ExprKind::Constant(value) => names::constant(value, |base, word| {
                if word == 0 || (base == Base::Float && f32::from_bits(word) == 0.0) {
                    reinterpret(&self.opaque(word), Vector::UINT, base)
                } else {
                    self.word(base, word)
                }
            }),
            ExprKind::Compose(parts) => {
                let parts: Vec<String> = parts.iter().map(|&part| self.divisor(frame, part, path)).collect();
                self.hold(&format!("{}({})", names::vector(vector_of(frame, id)), parts.join(", ")))
            }
            _ => self.expr(frame, id, path),
        }
    }

    fn binary(&mut self, frame: &Frame, op: BinaryOp, left: ExprId, right: ExprId, path: Option<&str>) -> String {
        let ty = vector_of(frame, left);
        let a = self.expr(frame, left, path);
        let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder);
        let b = if divides { self.divisor(frame, right, path) } else { self.expr(frame, right, path) };
        let symbol = match op {
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::RotateLeft | BinaryOp::RotateRight => {
                return self.shift(op, ty, a, b, constant_of(frame, right));
            }
            BinaryOp::Remainder if ty.base == Base::Float => return format!("{}({a}, {b})", self.remainder(ty)),
            BinaryOp::Divide | BinaryOp::Remainder if ty.base.is_integer() && ty.width > 1 => {
                return self
                    .per_component(ty, [a, b], |parts| parts.join(if op == BinaryOp::Divide { " / " } else { " % " }));
            }
            BinaryOp::Min => return format!("min({}, {})", bare(&a), bare(&b)),
            BinaryOp::Max => return format!("max({}, {})", bare(&a), bare(&b)),
            BinaryOp::Cross => return format!("cross({}, {})", bare(&a), bare(&b)),
            BinaryOp::Dot if ty.width > 1 => return format!("dot({}, {})", bare(&a), bare(&b)),
            // With `!=`, drivers say that NaN equals everything.
            BinaryOp::NotEqual if ty.base == Base::Float => return format!("(!({a} == {b}))"),
            BinaryOp::Xor if ty.base == Base::Bool => "!=",
            BinaryOp::Add => "+",
            BinaryOp::Subtract => "-",
            BinaryOp::Multiply | BinaryOp::Dot => "*",
            BinaryOp::Divide => "/",
            BinaryOp::Remainder => "%",
            BinaryOp::And => "&",
            BinaryOp::Or => "|",
            BinaryOp::Xor => "^",
            BinaryOp::Less => "<",
            BinaryOp::LessEqual => "<=",
            BinaryOp::Greater => ">",
            BinaryOp::GreaterEqual => ">=",
            BinaryOp::Equal => "==",
            BinaryOp::NotEqual => "!=",
        };
        format!("({a} {symbol} {b})")
    }

    /// A shift or a rotation of `value` by `count`, modulo 32. `known` is the count if it is a constant.
    fn shift(&mut self, op: BinaryOp, ty: Vector, value: String, count: String, known: Option<&Constant>) -> String {
        let unsigned = Base::Uint.times(ty.width);
        let rotates = matches!(op, BinaryOp::RotateLeft | BinaryOp::RotateRight);
        let [forth, back] = match known {
            Some(count) => [1, u32::MAX].map(|sign| {
                names::constant(&Constant::from_fn(unsigned, |c| count.words()[c].wrapping_mul(sign) & 31), literal)
            }),
            None => {
                let count = reinterpret(&if rotates { self.shared(count) } else { count }, ty, Base::Uint);
                let mask = compose(unsigned, &["31u".to_owned()]);
                [format!("({count} & {mask})"), format!("((32u - {count}) & {mask})")]
            }
        };
        let (up, down) = match op {
            BinaryOp::ShiftLeft => return format!("({value} << {forth})"),
            BinaryOp::ShiftRight => return format!("({value} >> {forth})"),
            BinaryOp::RotateLeft => (forth, back),
            _ => (back, forth),
        };
        let bits = self.shared(reinterpret(&value, ty, Base::Uint));
        if self.options.funnels && known.is_none() && ty.width == 1 {
            let doubled = format!("((u64({bits}) << 32u) | u64({bits}))");
            let turned = if op == BinaryOp::RotateLeft {
                format!("({doubled} << {up}) >> 32u")
            } else {
                format!("{doubled} >> {down}")
            };
            return reinterpret(&format!("u32({turned})"), unsigned, ty.base);
        }
        reinterpret(&format!("(({bits} << {up}) | ({bits} >> {down}))"), unsigned, ty.base)
    }
}

fn convert(value: &str, from: Vector, to: Vector) -> String {
    match (from.base, to.base) {
        (Base::Float, Base::Int) => format!("{}(floor({}))", names::vector(to), bare(value)),
        (Base::Float, _) | (_, Base::Float) => format!("{}({})", names::vector(to), bare(value)),
        _ => reinterpret(value, from, to.base),
    }
}

fn unary(op: UnaryOp, value: &str, ty: Vector) -> String {
    let function = match op {
        UnaryOp::Negate if ty.base == Base::Uint => return format!("(0u - {value})"),
        UnaryOp::Negate => return format!("(-{value})"),
        UnaryOp::Not if ty.base == Base::Bool => return format!("(!{value})"),
        UnaryOp::Not => return format!("(~{value})"),
        UnaryOp::All | UnaryOp::Any if ty.width == 1 => return value.to_owned(),
        UnaryOp::Abs => "abs",
        UnaryOp::Sin => "sin",
        UnaryOp::Cos => "cos",
        UnaryOp::Tan => "tan",
        UnaryOp::Exp => "exp",
        UnaryOp::Exp2 => "exp2",
        UnaryOp::Ln => "log",
        UnaryOp::Log2 => "log2",
        UnaryOp::Sqrt => "sqrt",
        UnaryOp::Floor => "floor",
        UnaryOp::Fract => "fract",
        UnaryOp::All => "all",
        UnaryOp::Any => "any",
    };
    format!("{function}({})", bare(value))
}
