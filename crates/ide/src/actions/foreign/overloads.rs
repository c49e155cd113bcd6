//! Functions of one name with different parameters, as GLSL and C++ have them. Each gets a name of its own.

use cgis_hir::{Fix, Module, TextRange, callable};
use cgis_ir::{Base, Type};
use cgis_syntax::{AstNode, ast};

use super::Origins;
use crate::actions::Source;

/// A function that shared its name with others.
pub(super) struct Overload {
    /// What its calls name, as those of the others do.
    pub(super) old_name: String,
    pub(super) new_name: String,
}

impl Source<'_> {
    /// What the calls of overloads named `name` are called until one is chosen. They must not reach the library unseen.
    pub(super) fn undecided_name(self, name: &str) -> String {
        let is_in_library = Module::ALL.iter().any(|module| module.exports(self.db).any(|item| item.name == name));
        if is_in_library { format!("{name}_overloaded") } else { name.to_owned() }
    }

    /// Points the call of the name at `range` to the one overload that its arguments fit best.
    pub(super) fn choose_overload(self, range: TextRange, origins: &Origins) -> Option<Fix> {
        let call = ast::Call::cast(self.node(range)?.parent()?)?;
        let given: Vec<Type> = call.args().map(|arg| self.type_of(&arg)).collect::<Option<_>>()?;
        let is_statement = ast::CallStmt::can_cast(call.syntax().parent()?.kind());
        let mut candidates = Vec::new();
        for overload in origins.overloads.iter().filter(|it| it.old_name == self.text()[range]) {
            let params = &callable(self.db, self.root, &overload.new_name)?.1?.params;
            let wanted: Vec<Type> = params.iter().map(|param| param.ty.clone()).collect::<Option<_>>()?;
            if wanted.len() == given.len() + usize::from(!is_statement) {
                candidates.push((overload, wanted));
            }
        }
        let only_fitting = |fits: fn(&Type, &Type) -> bool| {
            let mut fitting = candidates.iter().filter(|(_, wanted)| given.iter().zip(wanted).all(|(a, b)| fits(a, b)));
            let first = fitting.next()?;
            if fitting.next().is_none() { Some(first) } else { None }
        };
        let (overload, _) = only_fitting(|given, wanted| given == wanted).or_else(|| only_fitting(widens))?;
        self.write_as(range, &overload.new_name)
    }
}

/// Whether an argument fits as it is, or as floats in the place of its integers.
fn widens(given: &Type, wanted: &Type) -> bool {
    let as_floats = given.as_vector().filter(|ty| ty.base.is_integer()).map(|ty| Base::Float.times(ty.width));
    given == wanted || as_floats.is_some() && as_floats == wanted.as_vector()
}
