//! Evaluation on the host, one value at a time: constants, sizes, the conditions of a run, and a debugger's element.
//!
//! This is a tree-walking interpreter of the unoptimised code, and the reference that the back ends are tested against.
//! Each statement, call and iteration takes one unit of *fuel*, so that a loop which never ends cannot hang its caller.

mod operations;
mod world;

use std::ops::Range;

pub use self::operations::fold;
use self::operations::{nearest, operate};
pub use self::world::{Effect, Frame, Given, Stored, World};
use crate::{
    Arena, Arg, Bits, Border, Call, Constant, ExprId, ExprKind, Function, FunctionId, Loop, Param, Piece, Place,
    Selector, Stmt, StmtId, StmtKind, Store, StreamParamId, StreamView, Type, VariableId,
};

/// Where a [`Place`] lies, once its indices are known.
struct Location {
    variable: VariableId,
    /// The components that a read takes.
    components: Range<usize>,
    /// Whether a write takes effect, since no index is outside.
    is_inside: bool,
}

impl Location {
    fn read(&self, frame: &Frame) -> Vec<Bits> {
        frame.variables[self.variable.index()][self.components.clone()].to_vec()
    }

    /// The components that a write changes, if it changes any.
    fn target<'f>(&self, frame: &'f mut Frame) -> Option<&'f mut [Bits]> {
        self.is_inside.then(|| &mut frame.variables[self.variable.index()][self.components.clone()])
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
    /// An `assert` failed.
    Failed,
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
    /// An evaluator that gives up after `fuel` statements, calls and iterations of loops in all.
    pub fn new(functions: &'a Arena<Function>, fuel: u64) -> Self {
        Self { functions, fuel, world: None }
    }

    /// The same, with streams and a position.
    pub fn within(self, world: &'a mut dyn World) -> Self {
        Self { world: Some(world), ..self }
    }

    /// Calls `function` and returns the final components of each parameter.
    ///
    /// The arguments of `out` parameters are ignored, and may be left off the end.
    pub fn call(&mut self, function: FunctionId, args: &[Vec<Bits>]) -> Result<Vec<Vec<Bits>>, Stuck> {
        self.enter(function, args.iter().cloned().map(Given::Value).collect(), None)
    }

    /// The same for a function that may take streams, for which it returns no components.
    pub fn call_with(&mut self, function: FunctionId, args: Vec<Given>) -> Result<Vec<Vec<Bits>>, Stuck> {
        self.enter(function, args, None)
    }

    fn enter(&mut self, id: FunctionId, args: Vec<Given>, caller: Option<&Frame>) -> Result<Vec<Vec<Bits>>, Stuck> {
        self.consume_fuel()?;
        let function = &self.functions[id];
        let variables = function.variables.values().iter().map(|variable| vec![0; variable.ty.components() as usize]);
        let streams = vec![None; function.streams.len()];
        let mut frame = Frame { function: id, statement: None, variables: variables.collect(), streams, caller };
        for (&param, arg) in function.params.iter().zip(args) {
            match (param, arg) {
                (Param::Value(variable, flow), Given::Value(components)) if flow.reads() => {
                    frame.variables[variable.index()] = components;
                }
                (Param::Stream(stream), Given::Stream(view)) => frame.streams[stream.index()] = Some(view),
                (Param::Stream(_), Given::Value(_)) => return Err(Stuck::NeedsStreams),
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

    /// Calls `function` and returns the components of its last parameter, as for a [`crate::Formula`].
    pub fn value(&mut self, function: FunctionId, args: &[Vec<Bits>]) -> Result<Vec<Bits>, Stuck> {
        Ok(self.call(function, args)?.pop().unwrap_or_default())
    }

    fn consume_fuel(&mut self) -> Result<(), Stuck> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Stuck::OutOfFuel)?;
        Ok(())
    }

    fn reach(&mut self, frame: &mut Frame, statement: Option<StmtId>) -> Result<(), Stuck> {
        frame.statement = statement;
        self.world.as_mut().map_or(Ok(()), |world| world.reach(frame))
    }

    fn note(&mut self, frame: &Frame, stmt: &Stmt, effect: Effect) {
        if let Some(world) = &mut self.world {
            world.note(frame, stmt, effect);
        }
    }

    fn world(&mut self) -> Result<&mut (dyn World + 'a), Stuck> {
        self.world.as_deref_mut().ok_or(Stuck::NeedsStreams)
    }

    fn locate(&mut self, frame: &mut Frame, place: &Place) -> Result<Location, Stuck> {
        let ty = self.functions[frame.function].variables[place.variable].ty.clone();
        let (components, is_inside) = self.follow(frame, ty, &place.path)?;
        Ok(Location { variable: place.variable, components, is_inside })
    }

    /// The components of a value of type `ty` that `path` leads to, and whether all its indices are inside.
    fn follow(&mut self, frame: &mut Frame, mut ty: Type, path: &[Selector]) -> Result<(Range<usize>, bool), Stuck> {
        let mut start = 0;
        let mut is_inside = true;
        for &selector in path {
            let number = match selector {
                Selector::Part(number) => number,
                Selector::Index(index) => {
                    let index = self.expr(frame, index)?[0];
                    let number = nearest(index, ty.indices() as usize);
                    is_inside &= number as Bits == index;
                    number as u32
                }
            };
            let (offset, inner) = ty.step(number);
            start += offset;
            ty = inner;
        }
        Ok((start..start + ty.components() as usize, is_inside))
    }

    fn block(&mut self, frame: &mut Frame, block: &[Stmt]) -> Result<Exit, Stuck> {
        for stmt in block {
            self.consume_fuel()?;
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
                let location = self.locate(frame, place)?;
                match (location.target(frame), components) {
                    (Some(target), Some(mask)) => {
                        mask.components().iter().zip(&value).for_each(|(&c, &bits)| target[usize::from(c)] = bits)
                    }
                    (Some(target), None) => target.copy_from_slice(&value),
                    (None, _) => {}
                }
                self.note(frame, stmt, Effect::Wrote { value: &value, is_inside: location.is_inside });
            }
            StmtKind::Call(call) => {
                let results = self.callee(frame, call)?;
                self.note(frame, stmt, Effect::Returned(&results));
            }
            StmtKind::If { condition, accept, reject } => {
                let branch = if self.holds(frame, *condition)? { accept } else { reject };
                return self.block(frame, &branch.body);
            }
            StmtKind::Loop(repeated) => return self.repeat(frame, stmt, repeated),
            StmtKind::Break => return Ok(Exit::Break),
            StmtKind::Continue => return Ok(Exit::Continue),
            StmtKind::Return => return Ok(Exit::Return),
            StmtKind::Store(store) => self.store(frame, stmt, store)?,
            StmtKind::Print(pieces) => self.print(frame, pieces)?,
            StmtKind::Assert { condition, pieces } => {
                if !self.holds(frame, *condition)? {
                    self.print(frame, pieces)?;
                    return Err(Stuck::Failed);
                }
            }
        }
        Ok(Exit::End)
    }

    fn store(&mut self, frame: &mut Frame, stmt: &Stmt, store: &Store) -> Result<(), Stuck> {
        let param = &self.functions[frame.function].streams[store.stream];
        let value = self.expr(frame, store.value)?;
        let positions = self.positions(frame, &store.positions)?;
        let (part, is_inside) = self.follow(frame, param.element.clone(), &store.path)?;
        let numbers: Vec<usize> = match store.components {
            Some(mask) => mask.components().iter().map(|&component| part.start + usize::from(component)).collect(),
            None => part.collect(),
        };
        let border = if param.border == Some(Border::Wrap) { Border::Wrap } else { Border::Zero };
        let world = self.world()?;
        let view = stream(frame, store.stream)?;
        let number = if is_inside { world::element_number(world, view, &positions, border) } else { None };
        world.note(frame, stmt, Effect::Wrote { value: &value, is_inside: number.is_some() });
        let Some(number) = number else { return Ok(()) };
        let components = numbers.into_iter().zip(value).collect();
        world.store(view, number, Stored { components, combine: store.combine })
    }

    /// Evaluates the values of a line, and hands them to the world if there is one.
    fn print(&mut self, frame: &mut Frame, pieces: &[Piece]) -> Result<(), Stuck> {
        let mut values = Vec::new();
        for value in Piece::values(pieces) {
            let ty = self.functions[frame.function].exprs[value].ty.clone();
            values.push(Constant::new(ty, self.expr(frame, value)?));
        }
        if let Some(world) = &mut self.world {
            world.print(frame, values);
        }
        Ok(())
    }

    /// The element of a stream at `positions`.
    fn read(
        &mut self,
        frame: &Frame,
        id: StreamParamId,
        positions: &[i64],
        border: Border,
    ) -> Result<Vec<Bits>, Stuck> {
        let element = &self.functions[frame.function].streams[id].element;
        let world = self.world()?;
        let view = stream(frame, id)?;
        match world::element_number(world, view, positions, border) {
            Some(number) => world.element(view, number),
            None => Ok(vec![0; element.components() as usize]),
        }
    }

    fn repeat(&mut self, frame: &mut Frame, stmt: &Stmt, repeated: &Loop) -> Result<Exit, Stuck> {
        let mut iterations = 0;
        let mut exit = Exit::End;
        while iterations == 0 && !repeated.test_first || self.holds(frame, repeated.condition)? {
            self.consume_fuel()?;
            iterations += 1;
            match self.block(frame, &repeated.body)? {
                Exit::Break => break,
                Exit::Return => {
                    exit = Exit::Return;
                    break;
                }
                Exit::End | Exit::Continue => self.block(frame, &repeated.step)?,
            };
            self.reach(frame, Some(stmt.id))?;
        }
        self.note(frame, stmt, Effect::Looped(iterations));
        Ok(exit)
    }

    /// Makes a call, copies its results back, and returns the final components of each parameter.
    fn callee(&mut self, frame: &mut Frame, call: &Call) -> Result<Vec<Vec<Bits>>, Stuck> {
        let mut args = Vec::new();
        let mut locations = Vec::new();
        for (number, arg) in call.args.iter().enumerate() {
            args.push(match arg {
                Arg::Value(value) => Given::Value(self.expr(frame, *value)?),
                Arg::Place(place) => {
                    let location = self.locate(frame, place)?;
                    let value = location.read(frame);
                    locations.push((number, location));
                    Given::Value(value)
                }
                Arg::Stream(id, fields) => {
                    let mut view = stream(frame, *id)?.clone();
                    view.fields.extend(fields);
                    Given::Stream(view)
                }
            });
        }
        let results = self.enter(self.functions[frame.function].callees[call.callee], args, Some(frame))?;
        for (number, location) in locations {
            if let Some(target) = location.target(frame) {
                target.copy_from_slice(&results[number]);
            }
        }
        Ok(results)
    }

    fn holds(&mut self, frame: &mut Frame, condition: ExprId) -> Result<bool, Stuck> {
        Ok(self.expr(frame, condition)? != [0])
    }

    fn positions(&mut self, frame: &mut Frame, positions: &[ExprId]) -> Result<Vec<i64>, Stuck> {
        let mut coordinates = Vec::new();
        for &position in positions {
            coordinates.extend(self.expr(frame, position)?.into_iter().map(|at| i64::from(at as i32)));
        }
        Ok(coordinates)
    }

    fn expr(&mut self, frame: &mut Frame, id: ExprId) -> Result<Vec<Bits>, Stuck> {
        let exprs = &self.functions[frame.function].exprs;
        match &exprs[id].kind {
            ExprKind::Variable(variable) => Ok(frame.variables[variable.index()].clone()),
            ExprKind::Call(call) => Ok(self.callee(frame, call)?.pop().unwrap_or_default()),
            ExprKind::Position(axis) => Ok(vec![self.world()?.position()[usize::from(*axis)].into()]),
            ExprKind::Extent(id, axis) => {
                Ok(vec![self.world()?.extent(stream(frame, *id)?, usize::from(*axis)).into()])
            }
            ExprKind::Lookup(id, positions) => {
                let positions = self.positions(frame, positions)?;
                let border = self.functions[frame.function].streams[*id].border.unwrap_or_default();
                self.read(frame, *id, &positions, border)
            }
            ExprKind::Gather { stream: id, offsets, border } => {
                let positions = self.world()?.position().iter().zip(offsets);
                let positions: Vec<i64> = positions.map(|(&at, &by)| i64::from(at) + i64::from(by)).collect();
                self.read(frame, *id, &positions, *border)
            }
            ExprKind::Select { condition, accept, reject } if exprs[*condition].ty.components() == 1 => {
                let side = if self.holds(frame, *condition)? { accept } else { reject };
                self.expr(frame, *side)
            }
            kind => {
                let values = kind.operands().into_iter().map(|operand| self.expr(frame, operand));
                let values = values.collect::<Result<Vec<_>, _>>()?;
                let operands: Vec<&[Bits]> = values.iter().map(Vec::as_slice).collect();
                operate(&exprs[id], exprs, &operands).ok_or(Stuck::NeedsStreams)
            }
        }
    }
}

fn stream<'f>(frame: &'f Frame, id: StreamParamId) -> Result<&'f StreamView, Stuck> {
    frame.streams[id.index()].as_ref().ok_or(Stuck::NeedsStreams)
}
