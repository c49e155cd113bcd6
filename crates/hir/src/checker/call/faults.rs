//! Calls that cannot be made: the callee is unknown or of the other kind, or the arguments are too many or too few.

use cgis_ir::Type;
use cgis_syntax::{TextRange, ast};

use super::Role;
use crate::checker::Checker;
use crate::decl::{Signature, is_struct_name, procedures};
use crate::foreign::{self, ForeignType};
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
        let is_struct = is_struct_name(self.db, self.root, text);
        let fault = self.report(Code::UnknownName, range, format!("there is no procedure `{text}`"));
        match foreign::type_named(text) {
            _ if matches!(text, "sort" | "swap") => {
                _ = fault.help(format!("`{text}` is a step, and stands in no kernel"))
            }
            _ if text == "return" => fault.explain_return(),
            _ if let Some(formula) = foreign::formula(text, call.args().count()) => _ = fault.help(formula.help()),
            _ if let Some(advice) = foreign::advice_on_call(text) => _ = fault.help(advice),
            _ if is_struct => _ = fault.help(format!("a struct is built in braces, as in `{text} s = {{…}};`")),
            _ if Type::from_name(text).is_some() => {
                fault.help("a conversion is a value, and a struct or type variable of this name hides it");
            }
            Some(ForeignType { ty: Type::Vector(ty), .. }) if call.args().count() > 1 => self.advise_brackets(call, ty),
            Some(ForeignType { ty: Type::Vector(ty), .. }) if ty.base.is_signed_integer() => {
                fault.help(format!(
                    "write `{ty}(trunc(x))` for floats, as `{ty}(x)` rounds down, and `{ty}(x)` for integers"
                ));
            }
            Some(ours) => _ = fault.respell_type(&ForeignType { is_exact: false, ..ours }),
            None if foreign::is_known(text) => {}
            None => _ = fault.suggest(similar),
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
