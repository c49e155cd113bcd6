//! What a program needs that only some devices have: the 64-bit types, and combining stores of them.

use cgis_ir::{
    Access, Base, ExprKind, Function, FunctionId, Param, Program, Span, Stmt, StmtKind, Store, Type, Work, walk,
};
use wgpu::Features;

use super::Gpu;
use crate::{Error, ErrorKind, Result};

/// Something that a device may lack.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Type(Base),
    CombiningStore(Base),
}

/// The types come first: a device without one has no stores of it either.
const NEEDS: [[Need; 3]; 2] = [
    [Need::Type(Base::Double), Need::Type(Base::Long), Need::Type(Base::Ulong)],
    [Need::CombiningStore(Base::Double), Need::CombiningStore(Base::Long), Need::CombiningStore(Base::Ulong)],
];

/// The features that only make shaders faster.
pub(super) const OPTIONAL: Features = Features::SHADER_FLOAT32_ATOMIC;

/// The features that some program needs.
pub(super) fn all() -> Features {
    NEEDS.as_flattened().iter().fold(Features::empty(), |all, need| all | need.features())
}

impl Gpu {
    /// Fails if `program` needs what this device lacks, at the first place that does.
    pub(crate) fn check_types(&self, program: &Program) -> Result<()> {
        for needs in NEEDS {
            let lacking = needs.into_iter().filter(|need| !self.device.features().contains(need.features()));
            let uses = lacking.filter_map(|need| Some((need, need.first_use(program)?)));
            if let Some((need, span)) = uses.min_by_key(|&(_, span)| text_order(span)) {
                return Err(need.error(&self.info.name).at(span));
            }
        }
        Ok(())
    }
}

/// The program's own file comes first.
fn text_order(span: Span) -> (usize, u32) {
    (span.file.index(), span.start)
}

fn contains(ty: &Type, base: Base) -> bool {
    match ty {
        Type::Vector(vector) => vector.base == base,
        Type::Matrix(items) | Type::Array(items) => contains(&items.ty, base),
        Type::Struct(definition) => definition.fields.iter().any(|field| contains(&field.ty, base)),
    }
}

impl Need {
    fn features(self) -> Features {
        match self {
            // WGSL reaches the bits of a `double` only through a 64-bit integer.
            Self::Type(Base::Double) => Features::SHADER_F64 | Features::SHADER_INT64,
            Self::Type(_) => Features::SHADER_INT64,
            Self::CombiningStore(_) => Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS,
        }
    }

    fn error(self, device: &str) -> Error {
        let (message, other) = match self {
            Self::Type(base) => (format!("{device} lacks the type `{}`", base.name()), "a 32-bit type"),
            Self::CombiningStore(base) => {
                (format!("{device} lacks combining writebacks of `{}`", base.name()), "a reduction")
            }
        };
        Error::new(ErrorKind::Device, message).help(format!("use the `cpu` back end, or {other}"))
    }

    /// The first declaration or statement with this need. That of an imported procedure also counts at its calls.
    fn first_use(self, program: &Program) -> Option<Span> {
        let mut uses = Vec::new();
        let scalars = program.scalars.values().iter().filter(|scalar| scalar.access != Access::Hidden);
        uses.extend(scalars.filter(|scalar| self.is_in(&scalar.ty)).map(|scalar| scalar.span));
        let streams = program.streams.values().iter();
        uses.extend(streams.filter(|stream| self.is_in(&stream.element)).map(|stream| stream.span));

        // By function, whether its calls count. A function stands after those that it calls.
        let mut counts_at_calls: Vec<bool> = Vec::new();
        for (function, source) in program.functions.values().iter().zip(&program.sources.functions) {
            let before = uses.len();
            let takes = |param: &Param| match *param {
                Param::Value(variable, _) => self.is_in(&function.variables[variable].ty),
                Param::Stream(stream) => self.is_in(&function.streams[stream].element),
            };
            if function.params.iter().any(takes) {
                uses.push(source.span);
            }
            walk(&function.body, &mut |stmt| {
                if self.is_in_statement(function, stmt, &counts_at_calls) {
                    uses.push(source.statements[stmt.id.index()]);
                }
            });
            counts_at_calls.push(uses.len() > before && source.span.file.index() > 0);
        }
        for kernel in program.kernels.values() {
            let functions: Vec<FunctionId> = match &kernel.work {
                Work::Map(launch) => vec![launch.function],
                Work::Fold { elements, combine, .. } => vec![elements.function, *combine],
                Work::Product { .. } | Work::Sort { .. } => Vec::new(),
            };
            if functions.iter().any(|function| counts_at_calls[function.index()]) {
                uses.push(kernel.span);
            }
        }
        uses.into_iter().min_by_key(|&span| text_order(span))
    }

    fn is_in(self, ty: &Type) -> bool {
        match self {
            Self::Type(base) => contains(ty, base),
            Self::CombiningStore(_) => false,
        }
    }

    /// Whether a statement has this need, without the statements inside it.
    fn is_in_statement(self, function: &Function, stmt: &Stmt, counts_at_calls: &[bool]) -> bool {
        let mut calls = Vec::new();
        let mut is_needed = false;
        for root in stmt.kind.operands() {
            function.walk_expr(root, &mut |id| {
                is_needed |= self.is_in(&function.exprs[id].ty);
                if let ExprKind::Call(call) = &function.exprs[id].kind {
                    calls.push(call);
                }
            });
        }
        if let StmtKind::Call(call) = &stmt.kind {
            calls.push(call);
        }
        if let (Self::CombiningStore(base), StmtKind::Store(Store { value, combine: Some(_), .. })) = (self, &stmt.kind)
        {
            is_needed |= contains(&function.exprs[*value].ty, base);
        }
        is_needed || calls.iter().any(|call| counts_at_calls[function.callees[call.callee].index()])
    }
}
