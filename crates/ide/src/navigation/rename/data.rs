//! What a rename does to a run's inputs. Files can hold data by name, and `random` draws its numbers by name.

use std::path::Path;

use cgis_hir::{File, FileRange, Request, Runnable, is_program, lower_data, range_of};
use cgis_ir::{Bits, ExprKind, Program, Target, View};
use cgis_syntax::{AstNode, ast};

use super::trial::Trial;
use crate::Analysis;
use crate::navigation::paths::data_lines;

impl Trial<'_> {
    /// A `//@` line that would no longer read from its file what it does.
    pub(super) fn misread_file(&self) -> Option<String> {
        let mut programs = self.roots.iter().filter(|&&root| is_program(&self.before.db, root));
        programs.find_map(|&root| self.misread_file_of(root))
    }

    fn misread_file_of(&self, root: File) -> Option<String> {
        let db = &self.before.db;
        let copied_root = self.copy_of(root);
        let programs = lower_data(db, root).zip(lower_data(&self.after.db, copied_root));
        for (line, renamed_line) in data_lines(db, root).into_iter().zip(data_lines(&self.after.db, copied_root)) {
            let at = self.file_and_line(FileRange { file: copied_root, range: range_of(&renamed_line.target) });
            let file = &line.path;
            let Self { old, new, .. } = self;
            let Some((program, renamed)) = &programs else {
                return Some(format!("`{file}` at {at} may hold `{old}` by name; fix the errors in INTERFACE first"));
            };
            let Some((target, renamed_target)) =
                target(program, &line.target).zip(target(renamed, &renamed_line.target))
            else {
                continue;
            };
            let path = root.path(db).parent().unwrap_or(Path::new("")).join(file);
            if !self.before.workspace.reads_alike(&path, (program, &target), (renamed, &renamed_target)) {
                return Some(format!(
                    "`{file}` holds its data by name, so the line at {at} would no longer read the same; \
                     give the file `{new}` for `{old}` first"
                ));
            }
        }
        None
    }

    /// Whether a run gets other random numbers. Their seeds are the only constants that depend on a name.
    pub(super) fn redraws(&self) -> bool {
        self.roots.iter().any(|&root| {
            self.before.runs(root).into_iter().any(|run| {
                let request = Request { run: run.name.map(Into::into), test: true, ..Request::default() };
                let lowered = |analysis: &Analysis, root| analysis.lower_request(root, &request).ok();
                let runs = lowered(self.before, root).zip(lowered(&self.after, self.copy_of(root)));
                runs.is_some_and(|(old, renamed)| constants(&old).ne(constants(&renamed)))
            })
        })
    }
}

/// The components of each constant in the code of a run.
fn constants(runnable: &Runnable) -> impl Iterator<Item = &[Bits]> {
    let exprs = runnable.program.functions.values().iter().flat_map(|function| function.exprs.values());
    exprs.filter_map(|expr| if let ExprKind::Constant(value) = &expr.kind { Some(value.components()) } else { None })
}

/// What the left side of a line stands for. An index that is no plain number counts as 0, whose element has the same
/// fields.
fn target(program: &Program, expr: &ast::Expr) -> Option<Target> {
    let base = match expr {
        ast::Expr::Field(field) => field.base(),
        ast::Expr::Index(index) => index.base(),
        _ => return global(program, &expr.syntax().to_string()),
    };
    let mut whole = target(program, &base?)?;
    let (ty, path) = match &mut whole {
        Target::Scalar(view) => (program.scalar_type(view), &mut view.fields),
        Target::Stream(view) => (program.element_type(view), &mut view.fields),
        Target::Size(_) => return None,
    };
    let last = expr.syntax().last_child()?.to_string();
    let part = match expr {
        ast::Expr::Field(_) => ty.fields().iter().position(|field| field.name == last)? as u32,
        _ => Some(last.parse().unwrap_or(0)).filter(|&index| ty.items().is_some() && index < ty.parts())?,
    };
    path.push(part);
    Some(whole)
}

fn global(program: &Program, name: &str) -> Option<Target> {
    let sizes = program.sizes.iter().map(|(id, size)| (&size.name, Target::Size(id)));
    let scalars = program.scalars.iter().map(|(id, scalar)| (&scalar.name, Target::Scalar(View::from(id))));
    let streams = program.streams.iter().map(|(id, stream)| (&stream.name, Target::Stream(View::from(id))));
    sizes.chain(scalars).chain(streams).find(|(known, _)| *known == name).map(|(_, target)| target)
}
