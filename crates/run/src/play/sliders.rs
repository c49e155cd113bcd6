//! The values that a user gives to input scalars while a program plays.

use std::collections::BTreeMap;
use std::sync::Arc;

use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::DiskLoader;
use cgis_driver::sizes::{Setting, Solution};
use cgis_driver::target;
use cgis_hir::{Code, Database, Request};
use cgis_ir::{Constant, Program, Type};

use crate::inputs;

/// The sliders that have been moved.
pub(super) struct Sliders {
    /// By input, a constant expression.
    pub(super) set: BTreeMap<String, String>,
    /// By input, what the last program's own lines gave it.
    defaults: Vec<(String, Constant)>,
}

impl Sliders {
    pub(super) fn new(set: BTreeMap<String, String>) -> Self {
        Self { set, defaults: Vec::new() }
    }

    /// Lets go of each slider whose input is gone, or has got another type or value in the text. `plain` is the
    /// program's solution without sliders.
    pub(super) fn follow(&mut self, program: &Program, plain: &Solution) {
        let defaults = inputs::values(program, plain);
        let is_changed = |old: &&(String, Constant)| !defaults.contains(old);
        for (name, _) in self.defaults.iter().filter(is_changed) {
            self.set.remove(name);
        }
        self.defaults = defaults;
    }

    /// Puts the sliders' values in the place of the settings for their inputs.
    pub(super) fn apply(&self, program: &Program, settings: &mut Vec<Setting>) -> Fallible<()> {
        let inputs = inputs::scalars(program);
        for (name, text) in &self.set {
            let Some(input) = inputs.iter().find(|input| target::name(program, input) == *name) else {
                let message = format!("`{}` has no input scalar `{name}`", program.name);
                return Err(Diagnostic::error(Code::BadRun, Place::of_program(program), message).into());
            };
            let place = Place::declaration(program, input);
            let value = evaluate(target::ty(program, input), text).map_err(|why| {
                Diagnostic::error(Code::BadRun, place.clone(), format!("`{name}` cannot be set to `{text}`: {why}"))
            })?;
            let array = Array { shape: Vec::new(), bytes: target::codec(program, input).encode(value.components()) };
            let after = settings.iter().rposition(|setting| setting.target().overlaps(input)).map_or(0, |at| at + 1);
            settings.insert(after, Setting::Load { datum: Datum::new(input.clone(), array, place), from_caller: true });
            settings.extract_if(..after, |setting| setting.target() == input).for_each(drop);
        }
        Ok(())
    }
}

/// The value that a `//@` line with this text would give to a scalar of the type, or the first error.
fn evaluate(ty: &Type, text: &str) -> Result<Constant, String> {
    let declaration = ty.declaration("value");
    let text = text.replace(['\r', '\n'], " ");
    if text.contains('"') {
        return Err("a slider takes no file".into());
    }
    let source = format!("PROGRAM slider;\n//@ value = {text}\nINTERFACE extern in {declaration}; CODE CONTROL");
    let db = Database::new(Arc::new(DiskLoader));
    let lowered = cgis_hir::lower_run(&db, db.scratch("slider.cgis", &source), &Request::default());
    let runnable = lowered.map_err(|mut errors| errors.swap_remove(0).message)?;
    let mut solution = inputs::solve(&runnable, None).map_err(|fault| fault.message)?;
    Ok(Constant::new(ty.clone(), solution.scalars.swap_remove(0)))
}
