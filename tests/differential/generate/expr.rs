//! Expressions of a given type.

use cgis_ir::{Base, Vector};

use super::{Generator, Ty, Variable, is_constant, list};

/// Integers at which operations change their behaviour.
const EDGES: [i32; 12] = [0, 1, -1, 2, 3, 7, 31, 32, 33, 65_536, i32::MIN, i32::MAX];

impl Generator {
    /// A value of exactly this type. There is none for a type other than a vector that no variable holds.
    pub(super) fn value(&mut self, ty: Ty, depth: u32) -> Option<String> {
        if let Ty::Vector(vector) = ty {
            return Some(self.exact(vector, depth));
        }
        let [first, second] = [(); 2].map(|()| self.variable(|it| it.ty == ty).map(|it| it.path));
        match self.between(0, 3) {
            0 if depth > 0 => Some(format!("({} ? {} : {})", self.exact(Vector::BOOL, depth - 1), first?, second?)),
            1 if depth > 0 => self.call_as_value(ty, depth - 1).or(first),
            _ => first,
        }
    }

    /// A value of exactly this type, which is tame if it is a `float`.
    pub(super) fn exact(&mut self, ty: Vector, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else { return self.leaf(ty) };
        let general = match self.between(0, 15) {
            0 => Some(self.leaf(ty)),
            1 => {
                let (condition, (accept, reject)) =
                    (self.exact(Base::Bool.times(self.pick(&[1, ty.width])), below), self.operands(ty, below));
                Some(format!("({condition} ? {accept} : {reject})"))
            }
            2 if ty.width > 1 => {
                let first = self.between(1, i32::from(ty.width) - 1) as u8;
                Some(format!("[{}]", list([first, ty.width - first].map(|it| self.exact(ty.base.times(it), below)))))
            }
            3 => {
                let width = self.between(2, 4) as u8;
                let whole = self.exact(ty.base.times(width), below);
                (!is_constant(&whole)).then(|| format!("({whole}).{}", self.swizzle(width, ty.width)))
            }
            4 => self.call_as_value(Ty::Vector(ty), below),
            5 | 6 => self.indexed(ty, below),
            _ => None,
        };
        general.unwrap_or_else(|| match ty.base {
            Base::Bool => self.logical(ty, below),
            Base::Float | Base::Double => self.tame(ty, below),
            Base::Int | Base::Uint | Base::Long | Base::Ulong => self.integer(ty, below),
        })
    }

    /// A value that an assignment converts to this type.
    pub(super) fn assignable(&mut self, ty: Vector, depth: u32) -> String {
        let width = self.pick(&[1, ty.width, ty.width, ty.width]);
        match (ty.base, self.between(0, 5)) {
            (base, 0) if base.is_integer() => self.wide(self.floating_base().times(width), depth),
            (base, 1) if base.is_integer() => self.exact(self.integer_base().times(width), depth),
            (base, 0) if base.is_floating() => self.small(width, depth),
            (base, 1) if base.is_floating() => self.exact(self.floating_base().times(width), depth),
            _ => self.exact(ty.base.times(width), depth),
        }
    }

    /// Two values that meet at this type.
    pub(super) fn operands(&mut self, ty: Vector, depth: u32) -> (String, String) {
        let (own, width) = (self.exact(ty, depth), self.pick(&[1, ty.width, ty.width]));
        let other = match ty.base {
            Base::Int if self.one_in(5) => self.exact(Base::Uint.times(width), depth),
            Base::Long if self.one_in(5) => self.exact(self.integer_base().times(width), depth),
            Base::Double if self.one_in(5) => self.exact(Base::Float.times(width), depth),
            Base::Float | Base::Double if self.one_in(5) => self.small(width, depth),
            base => self.exact(base.times(width), depth),
        };
        if self.one_in(2) { (own, other) } else { (other, own) }
    }

    /// One of `operators` on two values that meet at this type.
    pub(super) fn binary(&mut self, ty: Vector, operators: &[&str], depth: u32) -> String {
        let (left, right) = self.operands(ty, depth);
        format!("({left} {} {right})", self.pick(operators))
    }

    /// An integer that is no constant with a zero in it.
    pub(super) fn divisor(&mut self, ty: Vector, depth: u32) -> String {
        let divisor = self.exact(ty, depth);
        if is_constant(&divisor) { format!("({divisor} | {:#x})", self.pick(&[1, 2, 8])) } else { divisor }
    }

    /// A number of any type, mostly near `0..size`.
    pub(super) fn position(&mut self, size: u32, depth: u32) -> (Vector, String) {
        let ty = self.pick(&[Base::Int, self.integer_base(), self.integer_base(), self.floating_base()]).times(1);
        let value = self.exact(ty, depth);
        let near = ty.base.is_integer() && !self.one_in(5);
        (ty, if near { format!("({value} % {:#x})", size + 2) } else { value })
    }

    fn integer(&mut self, ty: Vector, depth: u32) -> String {
        match self.between(0, 11) {
            0 => format!("({} {})", self.pick(&["-", "+", "~"]), self.exact(ty, depth)),
            1 if !ty.base.is_signed_integer() => {
                let signed = ty.base.signed();
                format!("abs({})", self.exact(self.pick(&[ty.base, signed]).times(ty.width), depth))
            }
            3 if self.one_in(3) => format!("{ty}({})", self.exact(Base::Bool.times(ty.width), depth)),
            2 | 3 => format!("{ty}({})", self.assignable(ty, depth)),
            4 | 5 => format!("({} {} {})", self.exact(ty, depth), self.pick(&["/", "%"]), self.divisor(ty, depth)),
            6 => {
                let count = self.exact(self.integer_base().times(self.pick(&[1, ty.width])), depth);
                format!("({} {} {count})", self.exact(ty, depth), self.pick(&["<<", ">>", "<<<", ">>>"]))
            }
            7 if ty.width == 1 => self.binary(ty.base.times(self.width()), &["\\"], depth),
            _ => self.binary(ty, &["+", "+", "-", "*", "min", "max", "&", "|", "^"], depth),
        }
    }

    fn logical(&mut self, ty: Vector, depth: u32) -> String {
        const COMPARISONS: [&str; 6] = ["<", "<=", ">", ">=", "==", "!="];
        match self.between(0, 7) {
            0 => format!("(not {})", self.exact(ty, depth)),
            1 => self.binary(ty, &["and", "or", "xor"], depth),
            2 if ty.width == 1 => {
                format!("{}({})", self.pick(&["hand", "hor"]), self.exact(Base::Bool.times(self.width()), depth))
            }
            3 | 4 => {
                let [left, right] = [(); 2].map(|()| self.wide(self.floating_base().times(ty.width), depth));
                format!("({left} {} {right})", self.pick(&COMPARISONS))
            }
            _ => self.binary(self.integer_base().times(ty.width), &COMPARISONS, depth),
        }
    }

    /// A part of an element of a stream parameter, if one has this base type.
    fn indexed(&mut self, ty: Vector, depth: u32) -> Option<String> {
        let stream = self.choose(&self.scope.streams)?.clone();
        let path = format!(
            "{}[{}]",
            stream.element.path,
            list(stream.shape.iter().map(|&n| self.position(n, depth.min(1)).1))
        );
        let parts = self.parts(&Variable { path, ..stream.element });
        self.choose(parts.iter().filter_map(|part| self.resized(&part.path, part.ty.vector()?, ty)))
    }

    fn leaf(&mut self, ty: Vector) -> String {
        let fitting = self.variable(|it| it.ty.vector().is_some_and(|own| own.base == ty.base));
        let found = match (self.between(0, 9), fitting) {
            (0, _) => self.choose(self.constants.iter().filter_map(|(name, own)| self.resized(name, *own, ty))),
            (1 | 2, _) => None,
            (3..=8, Some(it)) => it.ty.vector().and_then(|own| self.resized(&it.path, own, ty)),
            _ => self.converted(ty),
        };
        found.unwrap_or_else(|| match ty.width {
            1 => self.literal(ty.base),
            width => format!("[{}]", list((0..width).map(|_| self.literal(ty.base)))),
        })
    }

    /// A variable of any type, brought to this one.
    fn converted(&self, ty: Vector) -> Option<String> {
        let variable = self.variable(|it| it.ty.vector().is_some_and(|own| own.base.is_number()))?;
        let own = variable.ty.vector()?;
        let value = self.resized(&variable.path, own, own.base.times(ty.width))?;
        Some(match ty.base {
            Base::Bool => format!("({value} > {})", self.literal(own.base)),
            Base::Float | Base::Double => format!("{ty}({value} % 16)"),
            Base::Int | Base::Uint | Base::Long | Base::Ulong => format!("{ty}({value})"),
        })
    }

    /// `path`, of type `own`, at the width of `ty`, if the two have one base type.
    fn resized(&self, path: &str, own: Vector, ty: Vector) -> Option<String> {
        (own.base == ty.base).then(|| match own.width {
            width if width == ty.width && (width == 1 || !self.one_in(3)) => path.into(),
            1 => format!("[{}]", list(vec![path; ty.width.into()])),
            width => format!("{path}.{}", self.swizzle(width, ty.width)),
        })
    }

    fn swizzle(&self, from: u8, to: u8) -> String {
        let letters = self.pick(&[['x', 'y', 'z', 'w'], ['r', 'g', 'b', 'a']]);
        (0..to).map(|_| self.pick(&letters[..from.into()])).collect()
    }

    /// Mostly `short`, else an integer that needs 64 bits.
    fn long_integer(&self, short: i32) -> i64 {
        let any = self.rng.borrow_mut().i64(..);
        if self.one_in(2) { short.into() } else { self.pick(&[any, any >> 20, 63, 64, 1 << 32, i64::MIN, i64::MAX]) }
    }

    fn literal(&self, base: Base) -> String {
        let integer =
            self.pick(&[self.pick(&EDGES), self.between(-9, 9), self.between(1, 9), self.between(i32::MIN, i32::MAX)]);
        match base {
            Base::Bool => self.one_in(2).to_string(),
            Base::Float => format!("{:?}", f64::from(self.between(-16, 16)) / 4.0),
            Base::Int => integer.to_string(),
            Base::Uint => format!("{integer:#x}"),
            Base::Double => format!("double({})", self.literal(Base::Float)),
            Base::Long => format!("long({})", self.long_integer(integer)),
            Base::Ulong => format!("ulong({:#x})", self.long_integer(integer)),
        }
    }
}
