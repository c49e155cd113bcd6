//! Calls that cannot be made: the callee is unknown or of the other kind, or the arguments are too many or too few.

use cgis_ir::Type;
use cgis_syntax::{AstNode, SyntaxKind, TextRange, ast};

use super::Role;
use crate::builtins::{Spelling, foreign_function, foreign_type};
use crate::checker::Checker;
use crate::decl::{Signature, procedures};
use crate::items::range_of;
use crate::words::{count, nearest};
use crate::{Builtin, Code, Symbol};

impl Checker<'_> {
    /// Reports a kernel that is called as a step, or steps that are called in another `role`.
    pub(super) fn report_wrong_kind(&mut self, callee: &Symbol, role: Role, range: TextRange) {
        let name = &callee.name;
        let (message, help) = match role {
            Role::Step => (
                format!("`{name}` is a kernel, so its call needs a `forall`"),
                format!("write `forall (e in Stream) {name}(…);`, or `forall (i < 1) {name}(…);` to run it once"),
            ),
            Role::Statement | Role::Value => (
                format!("`{name}` is a procedure of steps, so its call is a step by itself"),
                format!("write `{name}(…);` in CONTROL or in a procedure of steps, outside any `forall`"),
            ),
        };
        self.report(Code::BadCall, range, message).also(callee.site.clone(), "declared here").help(help);
    }

    pub(super) fn report_unknown_callee(&mut self, call: &ast::Call, name: &ast::NameRef) {
        let (text, range) = (name.text(), range_of(name));
        let declared = procedures(self.db, self.root).by_name.keys().map(|name| name.as_str());
        let similar = nearest(text, declared.chain(Builtin::ALL.iter().map(|builtin| builtin.name)));
        let fault = self.report(Code::UnknownName, range, format!("there is no procedure `{text}`"));
        match (foreign_function(text), foreign_type(text.trim_start_matches("make_"))) {
            _ if matches!(text, "sort" | "swap") => {
                _ = fault.help(format!("`{text}` is a step, and stands in no kernel"))
            }
            _ if text == "return" => fault.explain_return(),
            (Some(Spelling::Renamed(ours)), _) => {
                _ = fault.suggest(Some(ours)).help(format!("in CGiS, write `{ours}`"))
            }
            (Some(Spelling::Written(ours, names)), _) => {
                fault.help(format!("in CGiS, write `{ours}`"));
                if let Some(text) = written_out(call, ours, names) {
                    let place = fault.primary.place.item.site(range_of(call));
                    fault.fix(format!("Write it as `{ours}`"), place, text);
                }
            }
            (_, Some(Type::Vector(_))) if call.args().count() > 1 => self.offer_brackets(call),
            _ if Type::from_name(text).is_some() => {
                fault.help("a conversion is a value, and a struct or type variable of this name hides it");
            }
            (_, Some(ty)) => _ = fault.suggest(Some(&ty.to_string())).help(format!("in CGiS, write `{ty}`")),
            _ => _ = fault.suggest(similar),
        }
    }

    pub(super) fn count_arguments(
        &mut self,
        callee: &Symbol,
        signature: &Signature,
        given: usize,
        as_value: bool,
        range: TextRange,
    ) -> bool {
        let (name, params) = (&callee.name, &signature.params);
        let texts: Vec<&str> = params.iter().map(|param| param.text.as_str()).collect();
        let mut help = format!("it is declared as `{name}({})`", texts.join(", "));
        let message = if as_value && !signature.gives_value() {
            help = "a call is a value only if the last parameter is an `out` value, and all others are `in`".into();
            format!("a call to `{name}` is a statement, not a value")
        } else if given + usize::from(as_value) == params.len() {
            return true;
        } else if as_value {
            help += ", and the last parameter is the value";
            format!("as a value, `{name}` takes {}, but is given {given}", count(params.len() - 1, "argument"))
        } else {
            format!("`{name}` takes {}, but is given {given}", count(params.len(), "argument"))
        };
        self.report(Code::BadCall, range, message).also(callee.site.clone(), "declared here").help(help);
        false
    }
}

/// `formula` in the place of `call`, with the arguments for its `names`, and parentheses where operators meet.
fn written_out(call: &ast::Call, formula: &str, names: &[&str]) -> Option<String> {
    use SyntaxKind::{Binary, CallStmt, Conditional, Field, Prefix};
    let (args, parent) = (call.args().collect::<Vec<_>>(), call.syntax().parent()?.kind());
    if args.is_empty() || args.len() != names.len() || parent == CallStmt {
        return None;
    }
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(|letter: char| !letter.is_alphanumeric());
        let Some((_, arg)) = names.iter().zip(&args).find(|(name, _)| **name == word) else { return piece.into() };
        let (arg, rest) = (arg.syntax(), &piece[word.len()..]);
        if matches!(arg.kind(), Binary | Conditional | Prefix) {
            format!("({arg}){rest}")
        } else {
            format!("{arg}{rest}")
        }
    };
    let text: String = formula.split_inclusive(|letter: char| !letter.is_alphanumeric()).map(piece).collect();
    Some(if matches!(parent, Binary | Field | Prefix) { format!("({text})") } else { text })
}
