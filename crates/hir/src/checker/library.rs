//! The rules that hold only for the standard library.
//!
//! The type variables of its templates say by their names what they take, and a call converts its arguments to fit
//! them. Its own text can also use *intrinsics*: a machine's instructions, and questions about types, on whose answers
//! an `if` is decided during the check.

use cgis_ir::{Base, Constant, ExprId, ExprKind, Flow, Type, UnaryOp, Vector};
use cgis_syntax::ast;

use crate::checker::Checker;
use crate::checker::call::Argument;
use crate::checker::expr::Operand;
use crate::decl::{Instance, Parameter, Signature, callable_named, signature};
use crate::items::range_of;
use crate::library::{Class, is_library};
use crate::words::a_type;
use crate::{Capability, Code};

/// The class of the type variable that `param` has.
fn class_of(open: &Signature, param: &Parameter) -> Option<Class> {
    Class::of(&open.type_variables[param.variable?].name)
}

/// The numbers of the arguments whose parameters have the type variable `name`.
fn arguments_of(open: &Signature, name: &str, given: usize) -> Vec<usize> {
    let has_it = |at: &usize| open.params[*at].variable.is_some_and(|it| open.type_variables[it].name == name);
    (0..given).filter(has_it).collect()
}

/// The type by which an argument meets others. As with operators, a whole literal counts with 32 bits.
fn meeting_type(arg: &Argument, ty: &Option<Type>) -> Option<Type> {
    let ty = ty.as_ref()?.as_vector()?;
    let base = if arg.is_literal && ty.base.is_integer() && ty.base.is_64_bit() { Base::Int } else { ty.base };
    Some(base.times(ty.width).into())
}

/// A function that is built in for the library.
#[derive(Clone, Copy)]
pub(super) enum Intrinsic {
    /// An operation on each component of floats.
    OfFloats(UnaryOp),
    /// The same of integers.
    OfIntegers(UnaryOp),
    ToBits,
    FromBits,
    /// A constant that depends on its arguments' types alone. They are not read.
    Question(fn(&[Type]) -> Option<Constant>),
}

impl Intrinsic {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "_inverse_sqrt" => Self::OfFloats(UnaryOp::InverseSqrt),
            "_count_ones" => Self::OfIntegers(UnaryOp::CountOnes),
            "_leading_zeros" => Self::OfIntegers(UnaryOp::LeadingZeros),
            "_trailing_zeros" => Self::OfIntegers(UnaryOp::TrailingZeros),
            "_reverse_bits" => Self::OfIntegers(UnaryOp::ReverseBits),
            "_to_bits" => Self::ToBits,
            "_from_bits" => Self::FromBits,
            "_is_64_bit" => Self::Question(|types| has_base(types, Base::is_64_bit)),
            "_is_integer" => Self::Question(|types| has_base(types, Base::is_integer)),
            "_is_signed" => Self::Question(|types| has_base(types, Base::is_signed_integer)),
            "_width" => Self::Question(width),
            "_holds" => Self::Question(holds),
            _ => return None,
        })
    }
}

fn has_base(types: &[Type], test: fn(Base) -> bool) -> Option<Constant> {
    let [ty] = types else { return None };
    Some(Constant::bool(ty.base().is_some_and(test)))
}

/// The number of a vector's components, or of a matrix's rows.
fn width(types: &[Type]) -> Option<Constant> {
    let [ty] = types else { return None };
    Some(Constant::int(ty.indices().cast_signed()))
}

/// Whether both are integers, and the first type has every value of the second.
fn holds(types: &[Type]) -> Option<Constant> {
    let [outer, inner] = types else { return None };
    let bases = outer.base().zip(inner.base());
    Some(Constant::bool(matches!(
        bases,
        Some(
            (Base::Int, Base::Int)
                | (Base::Uint, Base::Uint)
                | (Base::Long, Base::Int | Base::Uint | Base::Long)
                | (Base::Ulong, Base::Uint | Base::Ulong)
        )
    )))
}

impl<'a> Checker<'a> {
    /// The instance that these arguments call, after converting them. It stays open if one has no type.
    pub(super) fn library_instance(&mut self, template: &Instance, args: &mut [Argument]) -> Option<Instance> {
        let open = signature(self.db, self.root, template.clone());
        self.finish_literals(open, args);
        let types: Vec<Option<Type>> = args.iter().map(|arg| self.operand_type(arg.operand.as_ref()?)).collect();
        self.check_classes(template, open, args, &types)?;
        if open.params.iter().zip(&types).any(|(param, ty)| param.variable.is_some() && ty.is_none()) {
            return Some(template.clone());
        }
        let mut instance = self.variant_for_integers(template, &types).unwrap_or_else(|| template.clone());
        let chosen = signature(self.db, self.root, instance.clone());
        for variable in &chosen.type_variables {
            let own = arguments_of(chosen, &variable.name, args.len());
            // A variant has the public template's result, so all arguments of that template have their say.
            let meeting = arguments_of(open, &variable.name, args.len());
            let meeting: Vec<Type> = meeting.iter().filter_map(|&at| meeting_type(&args[at], &types[at])).collect();
            let ty = match Class::of(&variable.name).and_then(|class| class.meet(&meeting)) {
                Some(met) => {
                    for &at in &own {
                        self.convert_argument(&mut args[at], &chosen.params[at], met);
                    }
                    met.into()
                }
                None => types[*own.first().expect("each of the library's variables has an argument")].clone()?,
            };
            instance.types.push(ty);
        }
        self.widen_companions(chosen, &instance, args);
        Some(instance)
    }

    /// Works out the literals for type variables: in 64 bits if another such argument has them.
    fn finish_literals(&mut self, open: &Signature, args: &mut [Argument]) {
        let mut general: Vec<_> = open.params.iter().zip(args).filter(|(param, _)| param.variable.is_some()).collect();
        let others = general.iter().filter(|(_, arg)| !arg.is_literal);
        let types: Option<Vec<Type>> = others.map(|(_, arg)| self.operand_type(arg.operand.as_ref()?)).collect();
        let base = types.map(|all| all.iter().filter_map(Type::base).find(|it| it.is_64_bit()).unwrap_or(Base::Int));
        for (_, arg) in &mut general {
            self.finish_argument(arg, base);
        }
    }

    /// Reports the first argument that its type variable does not take, and warns of those that lose digits.
    fn check_classes(
        &mut self,
        template: &Instance,
        open: &Signature,
        args: &[Argument],
        types: &[Option<Type>],
    ) -> Option<()> {
        let name = &template.name;
        for ((param, arg), ty) in open.params.iter().zip(args).zip(types) {
            let (Some(class), Some(ty)) = (class_of(open, param), ty) else { continue };
            if let Some(wanted) = class.refuses(ty) {
                let message = format!("`{name}` takes {wanted}, but this is {}", a_type(ty));
                self.report(Code::TypeMismatch, arg.range, message)
                    .label(format!("goes to `{}`", param.text))
                    .also(param.site.clone(), "this parameter");
                return None;
            }
            if let Some(base) = ty.base()
                && !self.is_in_library()
            {
                self.warn_of_lost_digits(name, class, param, arg, base);
            }
        }
        Some(())
    }

    fn warn_of_lost_digits(&mut self, callee: &str, class: Class, param: &Parameter, arg: &Argument, base: Base) {
        let ty = base.name();
        if class == Class::Key && base.is_floating() {
            let message = format!("`{callee}` rounds this `{ty}` down, so 0.1 and 0.7 are the same {}", param.name);
            self.report(Code::LossyArgument, arg.range, message)
                .help("pass an integer, such as the position; `float_to_bits(…)` of `std/bits.cgish` keeps all digits");
        } else if callee == "indexed" && base != Base::Float && !arg.is_literal {
            let message = format!("`indexed` rounds this `{ty}` to a `float`, so near values may count as equal");
            self.report(Code::LossyArgument, arg.range, message)
                .help(format!("`indexed_{ty}` keeps it exactly; if it is always small, write `float(…)` around it"));
        }
    }

    /// The template `_NAME_of_integers` beside `template`, if there is one and the arguments are integers where it
    /// asks.
    fn variant_for_integers(&self, template: &Instance, types: &[Option<Type>]) -> Option<Instance> {
        let name = format!("_{}_of_integers", template.name);
        let variant = callable_named(self.db, template.item.file, name.into()).as_ref()?.instance.clone()?;
        let open = signature(self.db, self.root, variant.clone());
        let fits = |(param, ty): (&Parameter, &Option<Type>)| {
            class_of(open, param).zip(ty.as_ref()).is_none_or(|(class, ty)| class.refuses(ty).is_none())
        };
        // Widths that do not meet are reported of the template that the program knows.
        let widths: Vec<u32> = types.iter().flatten().map(Type::components).filter(|&width| width > 1).collect();
        let is_sound = widths.windows(2).all(|pair| pair[0] == pair[1]) && open.params.iter().zip(types).all(fits);
        is_sound.then(|| Instance { name: template.name.clone(), ..variant })
    }

    /// Makes a `float` a `double` for a parameter such as `in F_scalar eta`, where `F` is doubles.
    fn widen_companions(&mut self, open: &Signature, instance: &Instance, args: &mut [Argument]) {
        let filled = signature(self.db, self.root, instance.clone());
        for ((param, filled), arg) in open.params.iter().zip(&filled.params).zip(args) {
            let wanted = filled.ty.as_ref().and_then(Type::as_vector).filter(|ty| ty.base == Base::Double);
            if let (Some(wanted), None) = (wanted, &param.ty) {
                self.convert_argument(arg, param, wanted);
            }
        }
    }

    /// Converts an argument that is only read, if an assignment would. Any other is left to be judged as it is.
    fn convert_argument(&mut self, arg: &mut Argument, param: &Parameter, to: Vector) {
        let found = arg.operand.as_ref().and_then(|operand| self.operand_type(operand)?.as_vector());
        let converts = found.is_some_and(|ty| ty != to && ty.base.is_number() && [1, to.width].contains(&ty.width));
        if converts && param.flow == Flow::In && !param.is_stream() {
            let value = arg.operand.take().and_then(|operand| self.operand_value(&operand));
            arg.operand = value.map(|value| Operand::Value(self.convert_assigned(value, arg.range, to)));
            arg.is_index = false;
        }
    }

    pub(super) fn is_in_library(&self) -> bool {
        is_library(self.db, self.facts.item.file)
    }

    /// The intrinsic that a call of `name` means here, if any.
    pub(super) fn intrinsic_named(&self, name: &str) -> Option<Intrinsic> {
        if self.is_in_library() { Intrinsic::named(name) } else { None }
    }

    /// In the library, the value of a constant condition. Only the side that it chooses is checked, so the other may be
    /// for other types.
    pub(super) fn decided(&self, condition: Option<ExprId>) -> Option<bool> {
        if !self.is_in_library() {
            return None;
        }
        let value = self.draft.constant(condition?)?;
        Some(value.components() != [0])
    }

    pub(super) fn intrinsic(&mut self, call: &ast::Call, name: &str, intrinsic: Intrinsic) -> Option<ExprId> {
        if let Intrinsic::Question(answer) = intrinsic {
            return self.question(call, name, answer);
        }
        let takes_integers = matches!(intrinsic, Intrinsic::OfIntegers(_) | Intrinsic::FromBits);
        if !matches!(intrinsic, Intrinsic::OfFloats(_)) {
            self.facts.capabilities.push((range_of(call), Capability::BitOperations));
        }
        let (value, range) = self.only_argument(call, name, Base::Float)?;
        let Some(ty) =
            self.draft.vector(value).filter(|ty| ty.base.is_number() && (ty.base.is_integer() || !takes_integers))
        else {
            self.report(Code::TypeMismatch, range, format!("`{name}` cannot take {}", a_type(self.draft.ty(value))));
            return None;
        };
        let floats = ty.base.floating().times(ty.width);
        let value = if takes_integers { value } else { self.cast(value, floats) };
        Some(match intrinsic {
            Intrinsic::OfFloats(op) => self.draft.push(ExprKind::Unary(op, value), floats),
            Intrinsic::OfIntegers(op) => self.draft.push(ExprKind::Unary(op, value), ty),
            Intrinsic::ToBits => self.draft.push(ExprKind::Reinterpret(value), ty.base.unsigned().times(ty.width)),
            Intrinsic::FromBits => self.draft.push(ExprKind::Reinterpret(value), floats),
            Intrinsic::Question(_) => unreachable!("a question has been answered above"),
        })
    }

    fn question(&mut self, call: &ast::Call, name: &str, answer: fn(&[Type]) -> Option<Constant>) -> Option<ExprId> {
        let operands: Vec<_> = call.args().map(|arg| self.operand(&arg)).collect();
        let types: Vec<Type> = operands.iter().map(|it| self.operand_type(it.as_ref()?)).collect::<Option<_>>()?;
        let Some(value) = answer(&types) else {
            self.report(Code::BadCall, range_of(call), format!("`{name}` takes another number of arguments"));
            return None;
        };
        Some(self.draft.push_constant(value))
    }
}
