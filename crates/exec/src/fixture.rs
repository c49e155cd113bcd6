//! Builds programs by hand, for tests.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, LazyLock};

use cgis_ir::*;

use crate::{Backend, Device, Session};

pub(crate) mod random;

/// The device that all tests share.
pub(crate) static DEVICE: LazyLock<Device> = LazyLock::new(|| Device::open(Backend::Wgpu, None).unwrap());

/// A span that starts at `start`.
pub(crate) fn span(start: u32) -> Span {
    Span { file: Id::new(0), start, end: start }
}

/// The 32-bit words in `bytes`.
pub(crate) fn words_in(bytes: crate::Result<Vec<u8>>) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&bytes.unwrap())
}

/// A function being built.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) function: RefCell<Function>,
    statements: Cell<usize>,
}

impl Code {
    pub(crate) fn local(&self, name: &str, ty: impl Into<Type>) -> VariableId {
        self.function.borrow_mut().variables.push(Variable { name: name.into(), ty: ty.into() })
    }

    pub(crate) fn param(&self, flow: Flow, name: &str, ty: impl Into<Type>) -> VariableId {
        let variable = self.local(name, ty);
        self.function.borrow_mut().params.push(Param::Value(variable, flow));
        variable
    }

    pub(crate) fn stream(&self, flow: Flow, ty: impl Into<Type>, dimensions: u8) -> StreamParamId {
        let mut function = self.function.borrow_mut();
        let stream = function.streams.push(StreamParam {
            name: "s".into(),
            element: ty.into(),
            dimensions,
            flow,
            border: None,
            is_in_place: false,
        });
        function.params.push(Param::Stream(stream));
        stream
    }

    pub(crate) fn expr(&self, kind: ExprKind, ty: impl Into<Type>) -> ExprId {
        self.function.borrow_mut().exprs.push(Expr { kind, ty: ty.into() })
    }

    fn type_of(&self, id: ExprId) -> Type {
        self.function.borrow().exprs[id].ty.clone()
    }

    pub(crate) fn get(&self, variable: VariableId) -> ExprId {
        let ty = self.function.borrow().variables[variable].ty.clone();
        self.expr(ExprKind::Variable(variable), ty)
    }

    pub(crate) fn field(&self, variable: VariableId, field: u32) -> ExprId {
        let whole = self.get(variable);
        self.expr(ExprKind::Field(whole, field), self.type_of(whole).at(&[field]).clone())
    }

    pub(crate) fn int(&self, value: i32) -> ExprId {
        self.expr(ExprKind::Constant(Constant::int(value)), Vector::INT)
    }

    pub(crate) fn binary(&self, a: ExprId, op: BinaryOp, b: ExprId) -> ExprId {
        let ty = self.type_of(a).as_vector().unwrap();
        self.expr(ExprKind::Binary(op, a, b), if op.is_comparison() { Base::Bool.times(ty.width) } else { ty })
    }

    pub(crate) fn gather(&self, stream: StreamParamId, offsets: &[i32], wrap: bool) -> ExprId {
        let ty = self.function.borrow().streams[stream].element.clone();
        let border = if wrap { Border::Wrap } else { Border::Clamp };
        self.expr(ExprKind::Gather { stream, offsets: offsets.to_vec(), border }, ty)
    }

    /// A statement, whose span starts at its number.
    pub(crate) fn stmt(&self, kind: StmtKind) -> Stmt {
        Stmt { id: Id::new(self.statements.replace(self.statements.get() + 1)), kind }
    }

    pub(crate) fn set(&self, variable: VariableId, value: ExprId) -> Stmt {
        self.stmt(StmtKind::Assign { place: variable.into(), components: None, value })
    }

    pub(crate) fn repeat(&self, condition: ExprId, body: Vec<Stmt>) -> Stmt {
        let repeated = Loop { condition, test_first: true, body, step: vec![], max_count: None };
        self.stmt(StmtKind::Loop(repeated))
    }
}

/// A program being built, with the values of its sizes.
#[derive(Default)]
pub(crate) struct Build {
    pub(crate) program: Program,
    pub(crate) sizes: Vec<u32>,
    /// Where to run, if not on [`DEVICE`].
    pub(crate) device: Option<Device>,
}

/// A struct of two fields, `a` and `b`.
pub(crate) fn pair(ty: Vector) -> Type {
    let fields = ["a", "b"].map(|name| Field { name: name.into(), ty: ty.into() }).to_vec();
    Type::Struct(Arc::new(Struct::new("pair".into(), fields)))
}

impl Build {
    pub(crate) fn shape(&mut self, values: &[u32]) -> Shape {
        self.sizes.extend(values);
        let size = |name: &str| Size { name: name.into(), rule: SizeRule::Named, span: span(0) };
        ["W", "H", "D"][..values.len()].iter().map(|name| self.program.sizes.push(size(name))).collect()
    }

    pub(crate) fn stream(&mut self, name: &str, ty: impl Into<Type>, shape: &Shape) -> StreamView {
        let (name, element, shape) = (name.into(), ty.into(), shape.clone());
        let stream = Stream { name, element, shape, access: Access::Intern, packing: Packing::Free, span: span(0) };
        self.program.streams.push(stream).into()
    }

    /// An `int` stream in one channel of group 1.
    pub(crate) fn grouped(&mut self, name: &str, channel: u8, shape: &Shape) -> StreamView {
        let view = self.stream(name, Vector::INT, shape);
        self.program.streams[view.global].packing = Packing::Fixed { group: Some(1), channels: Channels(1 << channel) };
        view
    }

    pub(crate) fn scalar(&mut self, name: &str, ty: impl Into<Type>) -> ScalarView {
        self.program
            .scalars
            .push(Scalar { name: name.into(), ty: ty.into(), access: Access::Intern, span: span(0) })
            .into()
    }

    /// Adds the function whose body `write` returns.
    pub(crate) fn function(&mut self, name: &str, write: impl FnOnce(&Code) -> Vec<Stmt>) -> FunctionId {
        let code = Code::default();
        let body = write(&code);
        let statements = (0..code.statements.get() as u32).map(span).collect();
        let source = FunctionSource { span: span(0), end: span(0).end, is_wrapper: false, statements, scopes: vec![] };
        self.program.sources.functions.push(source);
        self.program.functions.push(Function { name: name.into(), body, ..code.function.into_inner() })
    }

    /// Adds a step.
    pub(crate) fn step(&mut self, work: Work) -> KernelId {
        let kernel = self.program.kernels.push(Kernel {
            name: "kernel".into(),
            reported: true,
            work,
            hints: Default::default(),
            span: span(0),
        });
        self.control(StepKind::Launch(kernel));
        kernel
    }

    /// Adds a step of any kind.
    pub(crate) fn control(&mut self, kind: StepKind) {
        self.program.control.push(Step { id: Id::new(self.program.control.len()), span: span(0), kind });
    }

    pub(crate) fn map(
        &mut self,
        domain: &Shape,
        bindings: Vec<Binding>,
        write: impl FnOnce(&Code) -> Vec<Stmt>,
    ) -> KernelId {
        let function = self.function("each", write);
        self.step(Work::Map(Launch { function, bindings, domain: Domain::Shape(domain.clone()) }))
    }

    /// Adds a step that folds `source`; `join` gets the earlier and the later value.
    pub(crate) fn fold(
        &mut self,
        source: &StreamView,
        target: FoldTarget,
        join: impl FnOnce(&Code, VariableId, VariableId) -> ExprId,
    ) {
        let ty = self.program.element_type(source).clone();
        let function = self.function("take", |c| {
            let value = c.param(Flow::In, "value", ty.clone());
            vec![c.set(c.param(Flow::Out, "result", ty.clone()), c.get(value))]
        });
        let combine = self.function("combine", |c| {
            let (later, earlier) = (c.param(Flow::In, "later", ty.clone()), c.param(Flow::InOut, "earlier", ty));
            vec![c.set(earlier, join(c, earlier, later))]
        });
        let domain = Domain::Shape(self.program.streams[source.global].shape.clone());
        let elements = Launch { function, bindings: vec![Binding::Element(source.clone())], domain };
        self.step(Work::Fold { elements, combine, target });
    }

    /// Starts a session with these streams set.
    pub(crate) fn start(&self, inputs: &[(&StreamView, &[u32])]) -> Session {
        let mut session =
            Session::new(self.device.as_ref().unwrap_or(&DEVICE), Arc::new(self.program.clone()), &self.sizes).unwrap();
        inputs.iter().for_each(|(view, words)| session.write_stream(view, bytemuck::cast_slice(words)).unwrap());
        session
    }

    /// Executes CONTROL once.
    pub(crate) fn run(&self, inputs: &[(&StreamView, &[u32])]) -> Session {
        let mut session = self.start(inputs);
        session.execute().unwrap();
        session
    }
}
