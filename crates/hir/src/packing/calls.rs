//! The streams that a call in CONTROL is given to write, and those that its procedure mentions.

use cgis_ir::{
    Arg, Binding, Call, ExprId, ExprKind, FieldPath, Flow, FoldTarget, Function, FunctionId, Kernel, Launch, Param,
    Place, Program, StmtKind, StreamView, Work, walk,
};

/// The number of a parameter, with a path into it.
type Mention = (usize, FieldPath);

/// What a call touches. The views may overlap.
#[derive(Default)]
pub(super) struct Touched {
    pub read: Vec<StreamView>,
    pub written: Vec<StreamView>,
}

/// What `kernel` touches, if it is a call.
pub(super) fn touched(program: &Program, kernel: &Kernel) -> Option<Touched> {
    let (Work::Map(launch) | Work::Fold { elements: launch, .. }) = &kernel.work else { return None };
    if !kernel.reported {
        return None;
    }
    let function = &program.functions[launch.function];
    let mut wrapper = Wrapper { program, launch, function, touched: Touched::default() };
    if !program.sources.functions[launch.function.index()].is_wrapper {
        return Some(wrapper.inline_kernel());
    }
    let mut assigned = vec![FieldPath::new()];
    if let Work::Fold { combine, target, .. } = &kernel.work {
        assigned = element_mentions(program, *combine);
        if let FoldTarget::Blocks(view) | FoldTarget::Prefixes(view, _) = target {
            wrapper.touched.written.push(view.clone());
        }
    }
    walk(&function.body, &mut |stmt| match &stmt.kind {
        StmtKind::Call(call) => wrapper.call(call),
        StmtKind::Assign { place, value, .. } => {
            wrapper.pass(*value, &assigned);
            wrapper.touched.written.extend(wrapper.view(of_place(function, place)));
        }
        other => other.operands().into_iter().for_each(|value| wrapper.pass(value, &assigned)),
    });
    Some(wrapper.touched)
}

/// The function between a step and its procedure.
struct Wrapper<'a> {
    program: &'a Program,
    launch: &'a Launch,
    function: &'a Function,
    touched: Touched,
}

impl Wrapper<'_> {
    /// What the function touches if it is a kernel in a `forall`, which counts as a call that passes what it names.
    fn inline_kernel(mut self) -> Touched {
        for (index, mentioned) in mentions(self.function).into_iter().enumerate() {
            let flow = self.function.flow(self.function.params[index]);
            self.give(Some((index, FieldPath::new())), flow, &mentioned);
        }
        self.touched
    }

    /// Notes that `data` goes to a parameter of this flow, whose `mentioned` parts count.
    fn give(&mut self, data: Option<Mention>, flow: Flow, mentioned: &[FieldPath]) {
        let Some(view) = self.view(data) else { return };
        if flow.reads() {
            self.read(&view, mentioned);
        }
        if flow.writes() {
            self.touched.written.push(view);
        }
    }

    fn call(&mut self, call: &Call) {
        let callee = &self.program.functions[self.function.callees[call.callee]];
        for ((arg, &param), mentioned) in call.args.iter().zip(&callee.params).zip(mentions(callee)) {
            if let Arg::Value(value) = arg {
                self.pass(*value, &mentioned);
            } else {
                self.give(of_arg(self.function, arg), callee.flow(param), &mentioned);
            }
        }
    }

    /// Notes what `value` reads, as the argument of a parameter whose `mentioned` parts count.
    fn pass(&mut self, value: ExprId, mentioned: &[FieldPath]) {
        if let Some(view) = self.view(of_path(self.function, value)) {
            self.read(&view, mentioned);
        } else if !mentioned.is_empty() {
            let views: Vec<_> = below(self.function, value).into_iter().filter_map(|it| self.view(Some(it))).collect();
            self.touched.read.extend(views);
        }
    }

    fn read(&mut self, view: &StreamView, mentioned: &[FieldPath]) {
        self.touched.read.extend(mentioned.iter().map(|fields| within(view, fields)));
    }

    /// The stream behind one of the wrapper's own parameters.
    fn view(&self, mention: Option<Mention>) -> Option<StreamView> {
        let (param, fields) = mention?;
        let (Binding::Element(view) | Binding::Stream(view)) = self.launch.bindings.get(param)? else { return None };
        Some(within(view, &fields))
    }
}

fn within(view: &StreamView, fields: &[u32]) -> StreamView {
    StreamView { global: view.global, fields: [&view.fields, fields].concat() }
}

/// The parts of its element that a reduction mentions.
fn element_mentions(program: &Program, combine: FunctionId) -> Vec<FieldPath> {
    let function = &program.functions[combine];
    // A wrapper stands before a reduction whose element comes second.
    let is_wrapper = program.sources.functions[combine.index()].is_wrapper;
    match function.callees.values().first() {
        Some(&reduction) if is_wrapper => mentions(&program.functions[reduction]).swap_remove(1),
        Some(_) | None => mentions(function).swap_remove(0),
    }
}

/// By parameter, the parts of it that the function's own body mentions, be the code dead or alive.
fn mentions(function: &Function) -> Vec<Vec<FieldPath>> {
    let mut is_root = vec![true; function.exprs.len()];
    let operands = function.exprs.values().iter().flat_map(|expr| expr.kind.operands());
    for operand in operands {
        is_root[operand.index()] = false;
    }
    let roots = function.exprs.ids().filter(|id| is_root[id.index()]);
    let mut all: Vec<Mention> = roots.flat_map(|root| below(function, root)).collect();
    walk(&function.body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign { place, .. } => all.extend(of_place(function, place)),
        StmtKind::Store(store) => all.extend(of_param(function, Param::Stream(store.stream), &[])),
        StmtKind::Call(call) => all.extend(call.args.iter().filter_map(|arg| of_arg(function, arg))),
        StmtKind::If { .. }
        | StmtKind::Loop(_)
        | StmtKind::Break
        | StmtKind::Continue
        | StmtKind::Return
        | StmtKind::Print(_)
        | StmtKind::Assert { .. } => {}
    });
    let mut by_param = vec![Vec::new(); function.params.len()];
    for (param, fields) in all {
        by_param[param].push(fields);
    }
    by_param
}

/// The longest paths into parameters that an expression holds.
fn below(function: &Function, root: ExprId) -> Vec<Mention> {
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        let kind = &function.exprs[id].kind;
        if let Some(mention) = of_path(function, id) {
            found.push(mention);
            continue;
        }
        match kind {
            ExprKind::Lookup(stream, _) | ExprKind::Gather { stream, .. } => {
                found.extend(of_param(function, Param::Stream(*stream), &[]));
            }
            ExprKind::Call(call) => found.extend(call.args.iter().filter_map(|arg| of_arg(function, arg))),
            _ => {}
        }
        pending.extend(kind.operands());
    }
    found
}

/// The parameter, or the field of one, that an expression is.
fn of_path(function: &Function, id: ExprId) -> Option<Mention> {
    match function.exprs[id].kind {
        ExprKind::Variable(variable) => of_place(function, &variable.into()),
        ExprKind::Field(whole, field) => {
            let (param, mut fields) = of_path(function, whole)?;
            fields.push(field);
            Some((param, fields))
        }
        _ => None,
    }
}

/// The parameter that an argument other than a value names.
fn of_arg(function: &Function, arg: &Arg) -> Option<Mention> {
    match arg {
        Arg::Value(_) => None,
        Arg::Place(place) => of_place(function, place),
        Arg::Stream(stream, fields) => of_param(function, Param::Stream(*stream), fields),
    }
}

fn of_place(function: &Function, place: &Place) -> Option<Mention> {
    let is_it = |param: &Param| matches!(param, Param::Value(variable, _) if *variable == place.variable);
    Some((function.params.iter().position(is_it)?, place.fixed_path()))
}

fn of_param(function: &Function, wanted: Param, fields: &[u32]) -> Option<Mention> {
    Some((function.params.iter().position(|param| *param == wanted)?, fields.to_vec()))
}
