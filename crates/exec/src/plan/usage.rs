//! Which parts of its parameters a function uses, through all its calls.

use cgis_ir::{
    Arena, Arg, Call, ExprId, ExprKind, Flow, Function, Inlining, Loop, Param, Place, Stmt, StmtKind, Type, walk,
};

/// A loop that is proved to end within this many rounds needs no guard.
const MAX_UNGUARDED_ROUNDS: u32 = 4096;

/// One flag for each word of a value. The words of one vector agree.
pub(crate) type Mask = Vec<bool>;

/// What a function does with its parameters.
#[derive(Clone, Debug)]
pub(crate) struct Usage {
    pub(crate) params: Vec<ParamUse>,
    /// By variable, whether anything assigns to it.
    pub(crate) assigned: Vec<bool>,
    pub(crate) traits: Traits,
}

/// What a function does with a value parameter, or with the elements of a stream parameter.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ParamUse {
    /// The words whose old value matters.
    pub(crate) read: Mask,
    /// The words that the caller gets back, or that a writeback may change.
    pub(crate) written: Mask,
    /// Whether a writeback combines with the element.
    pub(crate) combined: bool,
}

/// What kind of code a function is, with all that it calls.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    /// Roughly the operations that it runs.
    pub(crate) cost: u64,
    /// Whether it has a loop that may not end, or not soon.
    pub(crate) unbounded: bool,
    /// Whether it asks for its position, if only to gather.
    pub(crate) positional: bool,
    /// Whether it has a writeback.
    pub(crate) scatters: bool,
    /// Whether a hint asks that some of it is not duplicated.
    pub(crate) single_copy: bool,
}

impl Traits {
    /// The traits of running both.
    pub(crate) fn and(self, other: Self) -> Self {
        Self {
            cost: self.cost.saturating_add(other.cost),
            unbounded: self.unbounded | other.unbounded,
            positional: self.positional | other.positional,
            scatters: self.scatters | other.scatters,
            single_copy: self.single_copy | other.single_copy,
        }
    }
}

/// Whether a loop may not end, or not soon.
pub(crate) fn is_unbounded(repeated: &Loop) -> bool {
    repeated.proved_rounds.is_none_or(|rounds| rounds > MAX_UNGUARDED_ROUNDS)
}

/// The usage of each function.
pub(super) fn analyse(functions: &Arena<Function>) -> Vec<Usage> {
    let mut usages = Vec::new();
    for function in functions.values() {
        usages.push(Analysis::run(function, &usages));
    }
    usages
}

fn traits(function: &Function, block: &[Stmt], known: &[Usage]) -> Traits {
    let callee = |call: &Call| known[function.callees[call.callee].index()].traits;
    let mut all = Traits::default();
    for stmt in block {
        let mut own = match &stmt.kind {
            StmtKind::Call(call) => callee(call),
            StmtKind::If { accept, reject, .. } => {
                traits(function, &accept.body, known).and(traits(function, &reject.body, known))
            }
            StmtKind::Loop(repeated) => {
                let round = traits(function, &repeated.body, known).and(traits(function, &repeated.step, known));
                let cost = round.cost.saturating_mul(repeated.proved_rounds.unwrap_or(1).into());
                Traits { cost, unbounded: round.unbounded || is_unbounded(repeated), ..round }
            }
            kind => Traits { scatters: matches!(kind, StmtKind::Store { .. }), ..Traits::default() },
        };
        for root in stmt.kind.operands() {
            function.walk_expr(root, &mut |id| {
                own = own.and(match &function.exprs[id].kind {
                    ExprKind::Call(call) => callee(call),
                    ExprKind::Constant(_) | ExprKind::Variable(_) | ExprKind::Field(..) => Traits::default(),
                    kind => {
                        let positional = matches!(kind, ExprKind::Position(_) | ExprKind::Gather { .. });
                        Traits { cost: 1, positional, ..Traits::default() }
                    }
                });
            });
        }
        all = all.and(own);
    }
    all
}

/// Liveness without regard to order: a word is live if any statement needs it for a live word, a condition or a store.
struct Analysis<'a> {
    function: &'a Function,
    known: &'a [Usage],
    variables: Vec<ParamUse>,
    streams: Vec<ParamUse>,
    changed: bool,
}

/// Sets the flags of `from` in `mask`, from word `start` on. Returns whether any is new.
fn include(mask: &mut [bool], start: usize, from: &[bool]) -> bool {
    let mut changed = false;
    for (word, &set) in mask[start..].iter_mut().zip(from) {
        changed |= set && !*word;
        *word |= set;
    }
    changed
}

fn mask(ty: &Type, set: bool) -> Mask {
    vec![set; ty.words() as usize]
}

impl<'a> Analysis<'a> {
    fn run(function: &'a Function, known: &'a [Usage]) -> Usage {
        let unused = |ty| ParamUse { read: mask(ty, false), written: mask(ty, false), combined: false };
        let mut analysis = Self {
            function,
            known,
            variables: function.variables.values().iter().map(|variable| unused(&variable.ty)).collect(),
            streams: function.streams.values().iter().map(|stream| unused(&stream.element)).collect(),
            changed: true,
        };
        let mut statements = Vec::new();
        walk(&function.body, &mut |stmt| statements.push(&stmt.kind));
        while std::mem::take(&mut analysis.changed) {
            for &param in &function.params {
                // What is handed back is live, and may still hold its old value.
                if let Param::Value(variable, Flow::Out | Flow::InOut) = param {
                    let ParamUse { read, written, .. } = &mut analysis.variables[variable.index()];
                    include(read, 0, written);
                }
            }
            statements.iter().rev().for_each(|kind| analysis.statement(kind));
        }
        let params = function.params.iter().map(|&param| match param {
            Param::Stream(stream) => analysis.streams[stream.index()].clone(),
            Param::Value(variable, flow) => {
                let (ty, used) = (&function.variables[variable].ty, analysis.variables[variable.index()].clone());
                match flow {
                    Flow::In => ParamUse { written: mask(ty, false), ..used },
                    Flow::Out => ParamUse { written: mask(ty, true), ..unused(ty) },
                    Flow::InOut => used,
                }
            }
        });
        let own = Traits { single_copy: function.inlining == Inlining::Never, ..Traits::default() };
        Usage {
            params: params.collect(),
            assigned: analysis.variables.iter().map(|used| used.written.contains(&true)).collect(),
            traits: traits(function, &function.body, known).and(own),
        }
    }

    fn statement(&mut self, kind: &StmtKind) {
        match kind {
            StmtKind::Assign { place, value, .. } => {
                let words = self.words(place);
                let used = &mut self.variables[place.variable.index()];
                self.changed |= include(&mut used.written, words.start, &vec![true; words.len()]);
                // Under a mask, the value is narrower than the place.
                let needed = used.read[words][..self.function.exprs[*value].ty.words() as usize].to_vec();
                self.expr(*value, &needed);
            }
            StmtKind::Call(call) => self.call(call),
            _ => kind.operands().into_iter().for_each(|operand| self.whole(operand, true)),
        }
        if let StmtKind::Store { stream, combine, .. } = kind {
            let used = &mut self.streams[stream.index()];
            used.written.fill(true);
            used.combined |= combine.is_some();
        }
    }

    fn words(&self, place: &Place) -> std::ops::Range<usize> {
        self.function.variables[place.variable].ty.words_at(&place.fields)
    }

    fn call(&mut self, call: &Call) {
        let callee = &self.known[self.function.callees[call.callee].index()];
        for (arg, inner) in call.args.iter().zip(&callee.params) {
            let (start, outer) = match arg {
                Arg::Value(value) => {
                    self.expr(*value, &inner.read);
                    continue;
                }
                Arg::Place(place) => (self.words(place).start, &mut self.variables[place.variable.index()]),
                Arg::Stream(stream, path) => {
                    (self.function.streams[*stream].element.words_at(path).start, &mut self.streams[stream.index()])
                }
            };
            self.changed |= include(&mut outer.read, start, &inner.read);
            self.changed |= include(&mut outer.written, start, &inner.written);
            outer.combined |= inner.combined;
        }
    }

    fn whole(&mut self, id: ExprId, needed: bool) {
        self.expr(id, &mask(&self.function.exprs[id].ty, needed));
    }

    /// Marks what the `needed` words of an expression come from. Calls run even if nothing needs their value.
    fn expr(&mut self, id: ExprId, needed: &[bool]) {
        let exprs = &self.function.exprs;
        let any = needed.contains(&true);
        match &exprs[id].kind {
            ExprKind::Variable(variable) => {
                self.changed |= include(&mut self.variables[variable.index()].read, 0, needed);
            }
            ExprKind::Field(whole, field) => {
                let mut outer = mask(&exprs[*whole].ty, false);
                include(&mut outer, exprs[*whole].ty.words_at(&[*field]).start, needed);
                self.expr(*whole, &outer);
            }
            ExprKind::Compose(fields) if exprs[id].ty.as_vector().is_none() => {
                for (index, field) in (0..).zip(fields) {
                    self.expr(*field, &needed[exprs[id].ty.words_at(&[index])]);
                }
            }
            ExprKind::Select { condition, accept, reject } => {
                self.whole(*condition, true);
                self.expr(*accept, needed);
                self.expr(*reject, needed);
            }
            ExprKind::Call(call) => self.call(call),
            kind => {
                if let ExprKind::Lookup(stream, _) | ExprKind::Gather { stream, .. } = kind {
                    include(&mut self.streams[stream.index()].read, 0, needed);
                }
                kind.operands().into_iter().for_each(|operand| self.whole(operand, any));
            }
        }
    }
}
