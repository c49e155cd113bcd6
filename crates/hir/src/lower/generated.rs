//! Generates the inputs that nobody gave.
//!
//! A `float` scalar is usually 0.5, but as the bound of a loop that would leave almost no work to time. [`loop_bounds`]
//! therefore finds the scalars that a loop's condition compares, and those get the value of an integer. It follows
//! parameters from callees to callers in one pass, since a callee always precedes its callers in the program.

use cgis_ir::{
    Arg, Base, Binding, ExprId, ExprKind, Format, Function, Param, Program, ScalarView, StmtKind, Target, VariableId,
    View, walk,
};

use crate::Origin;
use crate::checker::{Source, generated_input};
use crate::decl::interface;
use crate::lower::link::Linker;
use crate::lower::run::{RankedSetting, encloses};

impl Linker<'_> {
    /// Adds a value for each field of the host's data that no line covers.
    pub(super) fn generate_inputs(&mut self, given: &[&RankedSetting]) -> Option<()> {
        let interface = interface(self.db, self.root);
        let bounds = loop_bounds(&self.program);

        let scalars = interface.scalars.iter().enumerate().map(|(index, symbol)| (index, symbol, false));
        let streams = interface.streams.iter().enumerate().map(|(index, stream)| (index, &stream.symbol, true));
        for (index, symbol, is_stream) in scalars.chain(streams).filter(|(_, symbol, _)| symbol.is_input()) {
            let ty = symbol.ty.as_ref()?;
            for fields in ty.members() {
                let name = ty.path_name(&symbol.name, &fields);
                let part = ty.at(&fields);
                let scalar = View { global: cgis_ir::Id::new(index), fields };
                let format = is_stream.then(|| self.program.streams.values()[index].format()).flatten();
                let is_bound = bounds.iter().any(|bound| bound.overlaps(&scalar));
                let value = |base| if is_stream { element_text(base, format) } else { scalar_text(base, is_bound) };
                let target = if is_stream {
                    Target::Stream(View { global: cgis_ir::Id::new(index), fields: scalar.fields })
                } else {
                    Target::Scalar(scalar)
                };
                // A file may give only some fields of a struct. The host, which reads it, drops what it need not
                // generate.
                let covers = |line: &&RankedSetting| match line.source {
                    Source::File(_) => *line.target == target,
                    Source::Closure(_) => encloses(line.target, &target),
                };
                if !given.iter().any(covers) {
                    let closure = generated_input(self.db, self.root, &target, &name, part, &symbol.site, &value)?;
                    let input =
                        self.input(target, &Source::Closure(Box::new(closure)), Origin::Generated, &symbol.site)?;
                    self.run.inputs.push(input);
                }
            }
        }
        Some(())
    }
}

/// The generated value of one component of a scalar.
fn scalar_text(base: Base, bounds_loop: bool) -> &'static str {
    match base {
        Base::Bool => "true",
        Base::Float | Base::Double if !bounds_loop => "0.5",
        Base::Float | Base::Double | Base::Int | Base::Uint | Base::Long | Base::Ulong => "64",
    }
}

/// The same for a stream. No format rounds a `float` to 0 or 1.
fn element_text(base: Base, format: Option<Format>) -> &'static str {
    match base {
        Base::Bool => "random < 0.5",
        Base::Float if format.is_some() => "(1 + 253 * random) / 255",
        Base::Float | Base::Double => "random max 3e-8",
        Base::Int | Base::Uint | Base::Long | Base::Ulong => "1 + int(16 * random)",
    }
}

/// A variable, and the fields that lead into it.
type Part = (VariableId, Vec<u32>);

/// The scalars that some loop compares its progress with.
fn loop_bounds(program: &Program) -> Vec<ScalarView> {
    // For each function, the parameters that bound a loop in it or in a callee, as their numbers and fields.
    let mut by_function: Vec<Vec<(usize, Vec<u32>)>> = Vec::new();
    for function in program.functions.values() {
        let mut parts: Vec<Part> = Vec::new();
        let mut calls = Vec::new();
        walk(&function.body, &mut |stmt| match &stmt.kind {
            StmtKind::Loop(repeated) => parts.extend(compared(function, repeated.condition)),
            StmtKind::Call(call) => calls.push(call),
            StmtKind::Assign { .. }
            | StmtKind::If { .. }
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return
            | StmtKind::Store(_)
            | StmtKind::Print(_)
            | StmtKind::Assert { .. } => {}
        });
        calls.extend(
            function
                .exprs
                .values()
                .iter()
                .filter_map(|it| if let ExprKind::Call(call) = &it.kind { Some(call) } else { None }),
        );
        for call in calls {
            for (param, fields) in &by_function[function.callees[call.callee].index()] {
                let Some(Arg::Value(value)) = call.args.get(*param) else { continue };
                parts.extend(part(function, *value).map(|(variable, outer)| (variable, [&outer[..], fields].concat())));
            }
        }
        let number =
            |variable| function.params.iter().position(|param| matches!(param, Param::Value(it, _) if *it == variable));
        let mut params: Vec<_> =
            parts.into_iter().filter_map(|(variable, fields)| Some((number(variable)?, fields))).collect();
        params.sort();
        params.dedup();
        by_function.push(params);
    }
    let launches = program.kernels.values().iter().filter_map(|kernel| kernel.work.launch());
    let mut bounds = Vec::new();
    for launch in launches {
        for (param, fields) in &by_function[launch.function.index()] {
            if let Some(Binding::Scalar(view)) = launch.bindings.get(*param) {
                bounds.push(View { global: view.global, fields: [&view.fields[..], fields].concat() });
            }
        }
    }
    bounds
}

/// The variables that stand alone on one side of a comparison in `condition`.
fn compared(function: &Function, condition: ExprId) -> Vec<Part> {
    let mut parts = Vec::new();
    function.walk_expr(condition, &mut |id| {
        if let ExprKind::Binary(op, left, right) = function.exprs[id].kind
            && op.is_comparison()
        {
            parts.extend([left, right].into_iter().filter_map(|side| part(function, side)));
        }
    });
    parts
}

/// The variable or field that `id` is, conversions, swizzles and indices aside.
fn part(function: &Function, id: ExprId) -> Option<Part> {
    match function.exprs[id].kind {
        ExprKind::Variable(variable) => Some((variable, Vec::new())),
        ExprKind::Convert(inner) | ExprKind::Swizzle(inner, _) | ExprKind::Index(inner, _) => part(function, inner),
        ExprKind::Field(inner, field) => {
            part(function, inner).map(|(variable, fields)| (variable, [fields, vec![field]].concat()))
        }
        _ => None,
    }
}
