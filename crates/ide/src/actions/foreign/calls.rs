//! Calls of other languages' functions and constructors. What they become depends on the arguments' types.

use cgis_hir::foreign::{self, Formula, Takes};
use cgis_hir::{Code, Diagnostic, Fix, TextRange, callable, struct_symbols};
use cgis_ir::{Base, Type, Vector};
use cgis_syntax::{AstNode, SyntaxKind as K, ast};

use super::{callee_name, converted, grouped, grouped_for, is_whole_number};
use crate::actions::{QuickFix, Source, range_of};

/// An argument, with its type if that is a number, a `bool` or a vector.
type Argument = (ast::Expr, Option<Vector>);

/// The text of an argument by itself, and as an operand.
struct ArgumentText {
    bare: String,
    grouped: String,
}

impl Source<'_> {
    /// Fixes the call that `diagnostic` refuses, or whose name it does not know.
    pub(super) fn fix_call(self, diagnostic: &Diagnostic) -> Option<QuickFix> {
        let range = diagnostic.primary.place.range;
        let call = match diagnostic.code {
            Code::TypeMismatch => self.refused_conversion(range)?,
            _ => self.around::<ast::Call>(range).filter(|call| range_of(call).start() == range.start())?,
        };
        let name = callee_name(&call);
        if call.syntax().parent()?.kind() == K::CallStmt || self.has_own(&name) {
            return None;
        }
        let args: Vec<Argument> = call.args().map(|arg| (arg.clone(), self.vector_of(&arg))).collect();
        if struct_symbols(self.db, self.root).any(|symbol| symbol.name == name) {
            return Some(QuickFix::sure(self.struct_in_braces(&call, &name)?));
        }
        let (text, is_sure) = if name == "power" {
            (self.as_product(&call, &args)?, true)
        } else if let Some(formula) = foreign::formula(&name, args.len()) {
            self.fill_in(formula, &call, &args)?
        } else if let Some(row) = Type::from_name(&name).and_then(|ty| ty.matrix_row()) {
            (rows_of_numbers(&name, row.width, &args)?, true)
        } else {
            let named = foreign::type_named(&name)?;
            (self.construct(named.ty.as_vector()?, &call, &args)?, named.is_exact)
        };
        Some(QuickFix { fix: self.write_as(range_of(&call), &text)?, is_sure })
    }

    /// The `bool(n)` at `range`, or the `float2(v)` whose `v` stands there and is too wide.
    fn refused_conversion(self, range: TextRange) -> Option<ast::Call> {
        let mut calls = self.node(range)?.ancestors().filter_map(ast::Call::cast).take(2);
        calls.find(|call| {
            let is_refused = range_of(call) == range || call.args().map(|arg| range_of(&arg)).eq([range]);
            let is_conversion = Vector::from_name(&callee_name(call)).is_some();
            is_refused && is_conversion && self.type_of(&ast::Expr::Call(call.clone())).is_none()
        })
    }

    /// The text of a call with the formula in its place, and whether that is sure. None while it waits for a type.
    fn fill_in(self, mut formula: Formula, call: &ast::Call, args: &[Argument]) -> Option<(String, bool)> {
        if formula.pieces().any(|piece| self.has_own(piece) && !Formula::PARAMETERS.contains(&piece)) {
            return None;
        }
        let is_float = |(_, ty): &Argument| ty.is_some_and(|ty| ty.base.is_floating());
        let are_known = args.iter().all(|(arg, _)| self.type_of(arg).is_some());
        if callee_name(call) == "mul" {
            if !are_known {
                return None;
            }
            if args.iter().any(|(_, ty)| ty.is_some_and(|ty| ty.width == 1)) {
                formula.text = "a * b";
            }
        }

        let mut texts: Vec<ArgumentText> = args
            .iter()
            .map(|(arg, _)| ArgumentText { bare: arg.syntax().to_string(), grouped: grouped(arg) })
            .collect();
        let mut is_sure = true;
        match formula.takes {
            // The product in `a * b + c` must not be one of integers, whatever `c` is.
            Takes::Floats if !args.iter().take(2).any(is_float) => {
                let (first, ty) = args.first()?;
                let bare = converted(first, (*ty)?, Base::Float);
                let grouped = if bare.starts_with('-') { format!("({bare})") } else { bare.clone() };
                texts[0] = ArgumentText { bare, grouped };
            }
            Takes::UndisputedFloats if !args.iter().any(is_float) => {
                if !are_known {
                    return None;
                }
                // What has a type and is no vector is a matrix, which holds floats.
                is_sure = args.iter().any(|(_, ty)| ty.is_none());
            }
            Takes::Anything | Takes::Floats | Takes::UndisputedFloats => {}
        }
        let text = substitute(formula, &texts);
        Some((if formula.is_one_call() { text } else { grouped_for(call.syntax(), text) }, is_sure))
    }

    /// Python's `a ** b` as NumPy's `power(a, b)`, which a later pass fixes when it knows the types.
    pub(super) fn as_numpy_power(self, with_pow: &Fix) -> Option<Fix> {
        if callable(self.db, self.root, "power").is_some() || self.has_own("pow") {
            return None;
        }
        let edits = with_pow.edits.iter().map(|(place, text)| (*place, text.replacen("pow", "power", 1))).collect();
        Some(Fix { title: with_pow.title.clone(), edits })
    }

    /// A square or a cube as a product, which keeps an integer exact. Not so beside a `/`, which in Python makes
    /// floats.
    fn as_product(self, call: &ast::Call, args: &[Argument]) -> Option<String> {
        let [(base, Some(ty)), (exponent, _)] = args else { return None };
        let factors = exponent.syntax().to_string().parse::<usize>().ok().filter(|count| (2..=3).contains(count))?;
        let is_divided =
            call.syntax().ancestors().filter_map(ast::Binary::cast).any(|it| it.op() == Some(ast::BinaryOp::Div));
        let is_simple = base.syntax().descendants().all(|node| !matches!(node.kind(), K::Call | K::Binary));
        let suits = if ty.base.is_floating() { is_simple } else { !is_divided };
        suits.then(|| grouped_for(call.syntax(), vec![grouped(base); factors].join(" * ")))
    }

    /// The text for a constructor of the type `to`, which converts each of its arguments.
    fn construct(self, to: Vector, call: &ast::Call, args: &[Argument]) -> Option<String> {
        if let [(arg, from)] = args {
            return self.convert_whole(to, call, arg, *from);
        }
        let known = || args.iter().filter_map(|(_, ty)| Some((*ty)?.base));
        let are_known = known().count() == args.len();
        let mut texts: Vec<String> = args.iter().map(|(arg, _)| arg.syntax().to_string()).collect();
        let mut common = known().max();
        if args.is_empty() || !are_known && !to.base.is_floating() {
            return None;
        }
        // In brackets the entries meet at their common type. They need no conversion if that is the wanted one.
        let are_numbers = known().all(Base::is_number);
        let are_digits = args.iter().all(|(arg, _)| is_whole_number(arg)) && to.base == Base::Float;
        let loses_digits = common.is_some_and(|common| common.is_floating() && common > to.base);
        if to.base.is_number() && (!are_numbers || are_digits || loses_digits) {
            for (text, (arg, ty)) in texts.iter_mut().zip(args) {
                *text = ty.map_or(text.clone(), |ty| converted(arg, ty, to.base));
            }
            common = Some(to.base);
        }
        let vector = format!("[{}]", self.with_arguments(call, &texts)?);
        Some(if common == Some(to.base) { vector } else { format!("{to}({vector})") })
    }

    /// The text for a constructor with one argument, which may be repeated, converted or cut short.
    fn convert_whole(self, to: Vector, call: &ast::Call, arg: &ast::Expr, from: Option<Vector>) -> Option<String> {
        let Some(from) = from else {
            return to.base.is_floating().then(|| format!("{to}({})", arg.syntax()));
        };
        let mut text = arg.syntax().to_string();
        if from.width > to.width {
            text = format!("{}.{}", grouped(arg), &"xyzw"[..to.width.into()]);
        }
        Some(match (from.base, to.base) {
            _ if from.base == to.base && from.width > to.width => text,
            (Base::Bool, Base::Bool) if from.width == 1 => format!("[{}]", vec![text; to.width.into()].join(", ")),
            (_, Base::Bool) if from == from.base.times(to.width) && from.base.is_number() => {
                grouped_for(call.syntax(), format!("{} != 0", grouped(arg)))
            }
            (_, Base::Bool) => return None,
            _ if to.base.is_signed_integer() && from.base.is_floating() && !super::needs_no_truncation(arg) => {
                format!("{to}(trunc({text}))")
            }
            _ => format!("{to}({text})"),
        })
    }

    /// What stands between the parentheses of `call`, with other texts for its arguments. Comments and lines stay.
    fn with_arguments(self, call: &ast::Call, texts: &[String]) -> Option<String> {
        let list = range_of(&call.arg_list()?);
        let mut end = list.start() + cgis_hir::TextSize::of('(');
        let mut joined = String::new();
        for (arg, text) in call.args().zip(texts) {
            joined += &self.text()[TextRange::new(end, range_of(&arg).start())];
            joined += text;
            end = range_of(&arg).end();
        }
        joined += self.text()[TextRange::new(end, list.end())].strip_suffix(')')?;
        Some(if joined.contains(['\n', '\r']) { joined } else { joined.trim().to_owned() })
    }

    /// Rewrites GLSL's `Ray(a, b)`, where it is all that a variable starts as or is assigned.
    fn struct_in_braces(self, call: &ast::Call, name: &str) -> Option<Fix> {
        let texts: Vec<String> = call.args().map(|arg| arg.syntax().to_string()).collect();
        let braces = format!("{{{}}}", self.with_arguments(call, &texts)?);
        let parent = call.syntax().parent()?;
        if matches!(parent.kind(), K::Var | K::InitList) {
            return self.write_as(range_of(call), &braces);
        }
        let assign = ast::Assign::cast(parent).filter(|assign| assign.op() == Some(ast::AssignOp::Set))?;
        let statement = ast::AssignStmt::cast(assign.syntax().parent()?).filter(|it| it.assigns().count() == 1)?;
        let tokens = self.tokens();
        let made = self.fresh_variable("made", &tokens, 0..tokens.len());
        let text = format!("{{ {name} {made} = {braces}; {} = {made}; }}", assign.target()?.syntax());
        if statement.syntax().to_string().ends_with(';') { self.write_as(range_of(&statement), &text) } else { None }
    }
}

/// The text of `formula` with `arguments` in the places of its parameters.
fn substitute(formula: Formula, arguments: &[ArgumentText]) -> String {
    let pieces: Vec<&str> = formula.pieces().collect();
    let filled = pieces.iter().enumerate().map(|(at, piece)| {
        let Some(number) = Formula::PARAMETERS.iter().position(|name| name == piece) else { return *piece };
        let is_opened = at > 0 && (pieces[at - 1].ends_with('(') || pieces[at - 1] == ", ");
        let is_closed = pieces.get(at + 1).is_some_and(|next| next.starts_with([')', ',']));
        if is_opened && is_closed { &arguments[number].bare } else { &arguments[number].grouped }
    });
    filled.collect()
}

/// HLSL's `float2x2(a, b, c, d)`, whose numbers fill the rows.
fn rows_of_numbers(name: &str, side: u8, args: &[Argument]) -> Option<String> {
    let side = usize::from(side);
    let rows = args.chunks(side).map(|row| {
        let entries: Vec<String> = row.iter().map(|(arg, _)| arg.syntax().to_string()).collect();
        format!("[{}]", entries.join(", "))
    });
    (args.len() == side * side).then(|| format!("{name}({})", rows.collect::<Vec<_>>().join(", ")))
}
