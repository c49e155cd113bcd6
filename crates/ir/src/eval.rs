//! Evaluation on the host, one value at a time: constants, sizes, the conditions of a run, and a debugger's element.

mod world;

pub use self::world::{Frame, Given, World};
use crate::{
    Arena, Arg, Base, BinaryOp, Call, Constant, Expr, ExprId, ExprKind, Function, FunctionId, Loop, Param, Place, Stmt,
    StmtId, StmtKind, StreamParamId, StreamView, UnaryOp, scalar,
};

/// The value of `expr`, if it is a vector and all its operands in `exprs` are constants.
pub fn fold(expr: &Expr, exprs: &Arena<Expr>) -> Option<Constant> {
    let ty = expr.ty.as_vector()?;
    let constant = |id: ExprId| if let ExprKind::Constant(value) = &exprs[id].kind { Some(value) } else { None };
    let operands: Vec<&[u32]> =
        expr.kind.operands().into_iter().map(|id| Some(constant(id)?.words())).collect::<Option<_>>()?;
    let words = operate(expr, exprs, &operands)?;
    Some(Constant::from_fn(ty, |i| words[i]))
}

/// The value of `expr` given those of its operands, unless it also depends on variables, streams or a callee.
fn operate(expr: &Expr, exprs: &Arena<Expr>, operands: &[&[u32]]) -> Option<Vec<u32>> {
    let base = |id: &ExprId| exprs[*id].ty.as_vector().map(|vector| vector.base);
    Some(match (&expr.kind, operands) {
        (ExprKind::Constant(value), _) => value.words().to_vec(),
        (ExprKind::Zero, _) => vec![0; expr.ty.words() as usize],
        (ExprKind::Field(id, field), [a]) => a[exprs[*id].ty.words_at(&[*field])].to_vec(),
        (ExprKind::Swizzle(_, swizzle), [a]) => swizzle.components().iter().map(|&c| a[usize::from(c)]).collect(),
        (ExprKind::Compose(_), parts) => parts.concat(),
        (ExprKind::Convert(id), [a]) => {
            let (from, to) = (base(id)?, expr.ty.as_vector()?.base);
            a.iter().map(|&a| scalar::convert(from, to, a)).collect()
        }
        (ExprKind::Unary(UnaryOp::All, _), [a]) => vec![u32::from(!a.contains(&0))],
        (ExprKind::Unary(UnaryOp::Any, _), [a]) => vec![u32::from(a.contains(&1))],
        (ExprKind::Unary(op, id), [a]) => {
            let base = base(id)?;
            a.iter().map(|&a| scalar::unary(*op, base, a)).collect()
        }
        (ExprKind::Binary(op, id, _), [a, b]) => binary(*op, base(id)?, a, b),
        (ExprKind::Select { .. }, [[condition], a, b]) => if *condition != 0 { a } else { b }.to_vec(),
        (ExprKind::Select { .. }, [mask, a, b]) => {
            (0..a.len()).map(|i| if mask[i] != 0 { a[i] } else { b[i] }).collect()
        }
        _ => return None,
    })
}

fn binary(op: BinaryOp, base: Base, a: &[u32], b: &[u32]) -> Vec<u32> {
    let term = |i: usize, j: usize| scalar::binary(op, base, a[i], b[j]);
    let terms = (0..a.len()).map(|i| term(i, i));
    match op {
        BinaryOp::Dot => terms.reduce(|sum, term| scalar::binary(BinaryOp::Add, base, sum, term)).into_iter().collect(),
        BinaryOp::Cross => [(1, 2), (2, 0), (0, 1)]
            .map(|(i, j)| scalar::binary(BinaryOp::Subtract, base, term(i, j), term(j, i)))
            .to_vec(),
        _ => terms.collect(),
    }
}

/// Why an [`Evaluator`] has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stuck {
    /// The function touches a stream or asks for a position, and there is no [`World`].
    NeedsStreams,
    /// It ran more statements than allowed.
    OutOfFuel,
    /// Its [`World`] ended it.
    Ended,
}

/// Runs functions on values alone, or in a [`World`].
pub struct Evaluator<'a> {
    functions: &'a Arena<Function>,
    fuel: u64,
    world: Option<&'a mut dyn World>,
}

/// How a block of statements or of steps ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    End,
    Break,
    Continue,
    Return,
}

impl<'a> Evaluator<'a> {
    /// An evaluator that gives up after `fuel` statements, calls and rounds of loops in all.
    pub fn new(functions: &'a Arena<Function>, fuel: u64) -> Self {
        Self { functions, fuel, world: None }
    }

    /// The same, with streams and a position.
    pub fn within(self, world: &'a mut dyn World) -> Self {
        Self { world: Some(world), ..self }
    }

    /// Calls `function` and returns the final words of each parameter.
    ///
    /// The arguments of `out` parameters are ignored, and may be left off the end.
    pub fn call(&mut self, function: FunctionId, args: &[Vec<u32>]) -> Result<Vec<Vec<u32>>, Stuck> {
        self.enter(function, args.iter().cloned().map(Given::Words).collect(), None)
    }

    /// The same for a function that may take streams, for which it returns no words.
    pub fn call_with(&mut self, function: FunctionId, args: Vec<Given>) -> Result<Vec<Vec<u32>>, Stuck> {
        self.enter(function, args, None)
    }

    fn enter(&mut self, id: FunctionId, args: Vec<Given>, caller: Option<&Frame>) -> Result<Vec<Vec<u32>>, Stuck> {
        self.burn()?;
        let function = &self.functions[id];
        let variables = function.variables.values().iter().map(|variable| vec![0; variable.ty.words() as usize]);
        let streams = vec![None; function.streams.len()];
        let mut frame = Frame { function: id, statement: None, variables: variables.collect(), streams, caller };
        for (&param, arg) in function.params.iter().zip(args) {
            match (param, arg) {
                (Param::Value(variable, flow), Given::Words(words)) if flow.reads() => {
                    frame.variables[variable.index()] = words;
                }
                (Param::Stream(stream), Given::Stream(view)) => frame.streams[stream.index()] = Some(view),
                (Param::Stream(_), Given::Words(_)) => return Err(Stuck::NeedsStreams),
                (Param::Value(..), _) => {}
            }
        }
        self.block(&mut frame, &function.body)?;
        self.reach(&mut frame, None)?;
        let result = |param: &Param| match param {
            Param::Value(variable, _) => std::mem::take(&mut frame.variables[variable.index()]),
            Param::Stream(_) => Vec::new(),
        };
        Ok(function.params.iter().map(result).collect())
    }

    /// Calls `function` and returns the words of its last parameter, as for a [`crate::Formula`].
    pub fn value(&mut self, function: FunctionId, args: &[Vec<u32>]) -> Result<Vec<u32>, Stuck> {
        Ok(self.call(function, args)?.pop().unwrap_or_default())
    }

    fn burn(&mut self) -> Result<(), Stuck> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Stuck::OutOfFuel)?;
        Ok(())
    }

    fn reach(&mut self, frame: &mut Frame, statement: Option<StmtId>) -> Result<(), Stuck> {
        frame.statement = statement;
        self.world.as_mut().map_or(Ok(()), |world| world.reach(frame))
    }

    fn world(&mut self) -> Result<&mut (dyn World + 'a), Stuck> {
        self.world.as_deref_mut().ok_or(Stuck::NeedsStreams)
    }

    fn place<'f>(&self, frame: &'f mut Frame, place: &Place) -> &'f mut [u32] {
        let words = self.functions[frame.function].variables[place.variable].ty.words_at(&place.fields);
        &mut frame.variables[place.variable.index()][words]
    }

    fn block(&mut self, frame: &mut Frame, block: &[Stmt]) -> Result<Exit, Stuck> {
        for stmt in block {
            self.burn()?;
            self.reach(frame, Some(stmt.id))?;
            let exit = self.statement(frame, stmt)?;
            if exit != Exit::End {
                return Ok(exit);
            }
        }
        Ok(Exit::End)
    }

    fn statement(&mut self, frame: &mut Frame, stmt: &Stmt) -> Result<Exit, Stuck> {
        match &stmt.kind {
            StmtKind::Assign { place, components, value } => {
                let value = self.expr(frame, *value)?;
                let target = self.place(frame, place);
                match components {
                    Some(mask) => {
                        mask.components().iter().zip(value).for_each(|(&c, word)| target[usize::from(c)] = word)
                    }
                    None => target.copy_from_slice(&value),
                }
            }
            StmtKind::Call(call) => {
                for (arg, result) in call.args.iter().zip(self.callee(frame, call)?) {
                    if let Arg::Place(place) = arg {
                        self.place(frame, place).copy_from_slice(&result);
                    }
                }
            }
            StmtKind::If { condition, accept, reject } => {
                let branch = if self.holds(frame, *condition)? { accept } else { reject };
                return self.block(frame, &branch.body);
            }
            StmtKind::Loop(repeated) => return self.repeat(frame, stmt.id, repeated),
            StmtKind::Break => return Ok(Exit::Break),
            StmtKind::Continue => return Ok(Exit::Continue),
            StmtKind::Return => return Ok(Exit::Return),
            StmtKind::Store { stream: id, positions, value, combine } => {
                let positions = self.positions(frame, positions)?;
                let value = self.expr(frame, *value)?;
                world::write(self.world()?, stream(frame, *id)?, &positions, value, *combine);
            }
        }
        Ok(Exit::End)
    }

    fn repeat(&mut self, frame: &mut Frame, id: StmtId, repeated: &Loop) -> Result<Exit, Stuck> {
        let mut test = repeated.test_first;
        while !test || self.holds(frame, repeated.condition)? {
            self.burn()?;
            test = true;
            match self.block(frame, &repeated.body)? {
                Exit::Break => break,
                Exit::Return => return Ok(Exit::Return),
                Exit::End | Exit::Continue => self.block(frame, &repeated.step)?,
            };
            self.reach(frame, Some(id))?;
        }
        Ok(Exit::End)
    }

    /// Makes a call, and returns the final words of each parameter.
    fn callee(&mut self, frame: &mut Frame, call: &Call) -> Result<Vec<Vec<u32>>, Stuck> {
        let args = call.args.iter().map(|arg| match arg {
            Arg::Value(value) => self.expr(frame, *value).map(Given::Words),
            Arg::Place(place) => Ok(Given::Words(self.place(frame, place).to_vec())),
            Arg::Stream(id, fields) => {
                let mut view = stream(frame, *id)?.clone();
                view.fields.extend(fields);
                Ok(Given::Stream(view))
            }
        });
        let args = args.collect::<Result<_, _>>()?;
        self.enter(self.functions[frame.function].callees[call.callee], args, Some(frame))
    }

    fn holds(&mut self, frame: &mut Frame, condition: ExprId) -> Result<bool, Stuck> {
        Ok(self.expr(frame, condition)? != [0])
    }

    fn positions(&mut self, frame: &mut Frame, positions: &[ExprId]) -> Result<Vec<i64>, Stuck> {
        positions.iter().map(|&at| Ok(self.expr(frame, at)?[0].cast_signed().into())).collect()
    }

    fn expr(&mut self, frame: &mut Frame, id: ExprId) -> Result<Vec<u32>, Stuck> {
        let exprs = &self.functions[frame.function].exprs;
        match &exprs[id].kind {
            ExprKind::Variable(variable) => Ok(frame.variables[variable.index()].clone()),
            ExprKind::Call(call) => Ok(self.callee(frame, call)?.pop().unwrap_or_default()),
            ExprKind::Position(axis) => Ok(vec![self.world()?.position()[usize::from(*axis)]]),
            ExprKind::Extent(id, axis) => Ok(vec![self.world()?.extent(stream(frame, *id)?, usize::from(*axis))]),
            ExprKind::Lookup(id, positions) => {
                let positions = self.positions(frame, positions)?;
                world::read(self.world()?, stream(frame, *id)?, &positions, false)
            }
            ExprKind::Gather { stream: id, offsets, wrap } => {
                let positions = self.world()?.position().iter().zip(offsets);
                let positions: Vec<i64> = positions.map(|(&at, &by)| i64::from(at) + i64::from(by)).collect();
                world::read(self.world()?, stream(frame, *id)?, &positions, *wrap)
            }
            ExprKind::Select { condition, accept, reject } if exprs[*condition].ty.words() == 1 => {
                let side = if self.holds(frame, *condition)? { accept } else { reject };
                self.expr(frame, *side)
            }
            kind => {
                let values = kind.operands().into_iter().map(|operand| self.expr(frame, operand));
                let values = values.collect::<Result<Vec<_>, _>>()?;
                let operands: Vec<&[u32]> = values.iter().map(Vec::as_slice).collect();
                operate(&exprs[id], exprs, &operands).ok_or(Stuck::NeedsStreams)
            }
        }
    }
}

fn stream<'f>(frame: &'f Frame, id: StreamParamId) -> Result<&'f StreamView, Stuck> {
    frame.streams[id.index()].as_ref().ok_or(Stuck::NeedsStreams)
}
