//! Prints a function in SSA form.
//!
//! A value becomes a `let` with the name of its variable in the source. One that has no name and a single use close by
//! is written into that use, so that expressions come out much as they were typed. The results of an `if` and the
//! parameters of a loop become `var`s.

mod control;
mod speculation;

use cgis_ir::{Base, BinaryOp, SlotId, UnaryOp, Vector};
use cgis_opt::analysis::{arithmetic, may_be_large_angle};
use cgis_opt::schedule::Strategy;
use cgis_opt::ssa::{
    Address, Block, Call, Callee, Definition, Function, Instruction, InstructionId, LocalId, Op, Operation, Value,
};
use rustc_hash::FxHashMap;

use self::control::Exit;
use crate::expression::{Expression, Form, apply};
use crate::module::{Module, emit};
use crate::names::{LETTERS, compose};
use crate::operation::may_be_negation;
use crate::tuple::Tuple;
use crate::{locals, names};

/// A longer expression gets a name. This also bounds the nesting, which naga limits.
const MAX_INLINE_LENGTH: usize = 72;

/// What a function is given, as WGSL that is valid in its body.
#[derive(Default)]
pub(crate) struct Parameters {
    /// Their declarations.
    pub(crate) signature: String,
    /// One for each parameter of the SSA function.
    pub(crate) values: Vec<String>,
    /// The leaves at the current position, which its caller has loaded.
    pub(crate) elements: FxHashMap<SlotId, String>,
}

impl Module<'_> {
    /// Adds `function` under `name`. It returns a value of the tuple `results`.
    pub(crate) fn ssa_function(&mut self, function: &Function, name: &str, parameters: Parameters, results: &Tuple) {
        let cheaper = cgis_opt::with_reciprocals(self.plan, function);
        let function = cheaper.as_ref().unwrap_or(function);
        let mut printer = Printer {
            module: self,
            function,
            elements: parameters.elements,
            spellings: vec![None; function.values.len()],
            uses: vec![Uses::None; function.values.len()],
            exits: Vec::new(),
            large_angle_flag: None,
            callees: FxHashMap::default(),
            locals: FxHashMap::default(),
        };
        printer.count_uses(&function.body);
        for (&parameter, text) in function.body.parameters.iter().zip(parameters.values) {
            printer.spellings[parameter.index()] = Some(Expression::fixed(text));
        }
        printer.body(&function.body, name, &parameters.signature, results);
    }
}

struct Printer<'m, 'a> {
    module: &'m mut Module<'a>,
    function: &'m Function,
    elements: FxHashMap<SlotId, String>,
    /// By value, once it has been printed.
    spellings: Vec<Option<Expression>>,
    uses: Vec<Uses>,
    /// One for each loop around the current instruction.
    exits: Vec<Exit>,
    /// Within a loop that takes its angles to be small, the variable that says whether one was not.
    large_angle_flag: Option<String>,
    /// The procedures that are not inlined, with their names and results.
    callees: FxHashMap<&'m Callee, (String, Tuple)>,
    /// The names of the arrays of the WGSL function being written.
    locals: FxHashMap<LocalId, String>,
}

/// Where a value is used.
#[derive(Clone, Copy, PartialEq)]
enum Uses {
    None,
    /// Once, in the block that defines it.
    OneNearby,
    Other,
}

impl<'m, 'a> Printer<'m, 'a> {
    fn count_uses(&mut self, block: &Block) {
        let function = self.function;
        let mut used = Vec::new();
        for instruction in function.instructions_of(block) {
            used.extend(&instruction.args);
            for inner in instruction.op.blocks() {
                self.count_uses(inner);
            }
        }
        for &value in used.iter().chain(&block.results) {
            let is_local = matches!(
                function.values[value].definition,
                Definition::Result(id, _) if block.instructions.binary_search(&id).is_ok()
            );
            let uses = &mut self.uses[value.index()];
            *uses = if *uses == Uses::None && is_local { Uses::OneNearby } else { Uses::Other };
        }
    }

    fn get(&mut self, value: Value) -> Expression {
        match self.function.constant(value) {
            Some(bits) => self.module.constant(self.function.ty(value), bits),
            None => self.spellings[value.index()].clone().expect("a value is printed before its uses"),
        }
    }

    fn arguments(&mut self, values: &[Value]) -> Vec<String> {
        values.iter().map(|&value| self.get(value).argument()).collect()
    }

    /// The opposite of a condition.
    fn negated(&mut self, condition: Value) -> Expression {
        match self.function.operation(condition) {
            Some((Operation::Unary(UnaryOp::Not), &[opposite])) => self.get(opposite),
            Some(_) | None => self.get(condition).not(),
        }
    }

    /// A new name for a value.
    fn name(&mut self, value: Value) -> String {
        match self.function.values[value].variable {
            Some(variable) => self.module.namer.name(&self.module.plan.variable_name(variable)),
            None => self.module.temporary(),
        }
    }

    /// Makes `expression` the spelling of a value, or computes it now under a name.
    fn define(&mut self, value: Value, mut expression: Expression) {
        let is_unnamed = self.function.values[value].variable.is_none();
        let is_short = self.uses[value.index()] == Uses::OneNearby && expression.text.len() <= MAX_INLINE_LENGTH;
        if !(is_unnamed && (is_short || expression.form == Form::Fixed)) {
            let name = self.name(value);
            emit!(self.module, "let {name} = {};", expression.text);
            expression = Expression::fixed(name);
        }
        self.spellings[value.index()] = Some(expression);
    }

    /// Defines values as the components of a vector that is read from memory.
    fn define_vector(&mut self, values: &[Value], vector: Expression) {
        if let &[only] = values {
            return self.define(only, vector);
        }
        let name = match values.iter().find_map(|&value| self.function.values[value].variable) {
            Some(variable) => self.module.namer.name(&self.module.plan.leaf_name(variable).0),
            None => self.module.temporary(),
        };
        emit!(self.module, "let {name} = {};", vector.text);
        for (&value, letter) in values.iter().zip(LETTERS) {
            self.spellings[value.index()] = Some(Expression::fixed(format!("{name}.{letter}")));
        }
    }

    /// The same, but with a name even for a single use, since a write may come before that.
    fn define_now(&mut self, values: &[Value], vector: Expression) {
        let &[only] = values else { return self.define_vector(values, vector) };
        let name = self.name(only);
        emit!(self.module, "let {name} = {};", vector.text);
        self.spellings[only.index()] = Some(Expression::fixed(name));
    }

    /// Declares a variable for a value, which starts as `initial` or else as zero.
    fn declare(&mut self, value: Value, initial: Option<Expression>) -> String {
        let name = self.name(value);
        match initial {
            Some(initial) => emit!(self.module, "var {name} = {};", initial.text),
            None => emit!(self.module, "var {name}: {};", names::scalar(self.function.ty(value))),
        }
        self.spellings[value.index()] = Some(Expression::variable(name.clone()));
        name
    }

    fn assign(&mut self, target: &str, value: Value) {
        let value = self.get(value).text;
        emit!(self.module, "{target} = {value};");
    }

    /// Adds a WGSL function whose parameters have their spellings already.
    fn body(&mut self, block: &'m Block, name: &str, signature: &str, results: &Tuple) {
        let outer = self.module.begin_function();
        emit!(self.module, "fn {name}({signature}){} {{", results.arrow());
        self.declare_locals(block);
        self.block(block);
        if !results.is_empty() {
            let components = self.arguments(&block.results);
            emit!(self.module, "return {};", results.of_components(&components));
        }
        emit!(self.module, "}}");
        self.module.end_function(outer);
    }

    /// The index of a read from a local. A constant is hidden from the driver, since NVIDIA's compiler can crash when it
    /// works out such a read and then drops other accesses to the array.
    fn read_index(&mut self, index: Value) -> Expression {
        let spelt = self.get(index);
        if self.function.constant(index).is_none() {
            return spelt;
        }
        Expression::fixed(format!("({} + {})", spelt.operand(), self.module.opaque(0)))
    }

    /// Declares the arrays that `block` uses. The body of a call uses none.
    fn declare_locals(&mut self, block: &Block) {
        let function = self.function;
        function.walk(block, &mut |instruction| {
            if let Some((id, _)) = instruction.local_access()
                && !self.locals.contains_key(&id)
            {
                let local = &function.locals[id];
                let name = match local.variable {
                    Some(variable) => {
                        let source = &self.module.plan.program.functions[variable.function].variables[variable.id];
                        self.module.namer.name(&source.name)
                    }
                    None => self.module.temporary(),
                };
                emit!(self.module, "{}", locals::declaration(local, &name));
                self.locals.insert(id, name);
            }
        });
    }

    fn block(&mut self, block: &'m Block) {
        let function = self.function;
        let mut operations = 0;
        for &id in &block.instructions {
            let instruction = &function.instructions[id];
            operations += arithmetic(function, instruction);
            if !matches!(instruction.op, Op::Pure(_)) {
                self.tally(std::mem::take(&mut operations));
            }
            self.instruction(id);
        }
        self.tally(operations);
    }

    fn tally(&mut self, operations: u32) {
        if self.module.schedule.loops.is_guarded && operations > 0 {
            emit!(self.module, "tally += {operations}u;");
        }
    }

    fn instruction(&mut self, id: InstructionId) {
        let instruction = &self.function.instructions[id];
        let Instruction { op, args, results, .. } = instruction;
        match op {
            // A thread that stores what it loads must have loaded it first.
            Op::Pure(operation @ (Operation::Load(..) | Operation::Scalar(_)))
                if matches!(self.module.schedule.strategy, Strategy::Cooperative(_)) =>
            {
                let expression = self.operation(*operation, args);
                self.define_now(results, expression);
            }
            Op::Pure(operation) => {
                let expression = self.operation(*operation, args);
                self.define_vector(results, expression);
            }
            &Op::Store { slot, address, components, combine } => {
                let ty = self.module.plan.layout[slot].ty.base.times(components.width());
                let mut arguments = self.arguments(&args[1..]);
                let values = arguments.split_off(arguments.len() - usize::from(ty.width));
                arguments.push(compose(ty, &values));
                let store = self.module.store_function(slot, address, components, combine);
                self.effect(args[0], |m| emit!(m, "{store}({});", arguments.join(", ")));
            }
            &Op::Read { slot, address } => {
                let leaf = self.operation(Operation::Load(slot, address), args);
                self.define_now(results, leaf);
            }
            &Op::Log { message, is_failure } => {
                let words = self.arguments(&args[1..]);
                let log = if is_failure { Module::log_failure } else { Module::log_line };
                self.effect(args[0], |m| log(m, message, &words));
            }
            Op::ReadLocal(local) => {
                let index = self.read_index(args[0]);
                let entry = locals::read(&self.function.locals[*local], &self.locals[local], &index);
                self.define_now(results, Expression::call(entry));
            }
            Op::WriteLocal(local) => {
                let [index, value] = [args[1], args[2]].map(|arg| self.get(arg));
                let statement = locals::write(&self.function.locals[*local], &self.locals[local], &index, &value);
                self.effect(args[0], |m| emit!(m, "{statement}"));
            }
            &Op::Workgroup(op) if op.writes() => {
                let function = self.function;
                let arguments = self.arguments(&args[1..]);
                self.effect(args[0], |m| _ = m.workgroup_op(function, op, &arguments));
            }
            &Op::Workgroup(op) => {
                let arguments = self.arguments(args);
                for (result, name) in results.iter().zip(self.module.workgroup_op(self.function, op, &arguments)) {
                    self.spellings[result.index()] = Some(Expression::fixed(name));
                }
            }
            Op::If(branch) => self.branch(branch, args[0], results),
            Op::Loop(repeated) => self.repeat(instruction, repeated),
            Op::BreakUnless => self.break_unless(id, args[0], &args[1..]),
            Op::Call(call) => self.call(call, args, results),
            Op::Probe { .. } => unreachable!("only the CPU runs {op:?}"),
        }
    }

    /// Emits what `write` does, to run if `condition` holds.
    fn effect(&mut self, condition: Value, write: impl FnOnce(&mut Module<'a>)) {
        match self.function.constant(condition) {
            Some(0) => {}
            Some(_) => write(self.module),
            None => {
                let condition = self.get(condition).text;
                self.module.emit_if(&condition, write);
            }
        }
    }

    fn operation(&mut self, operation: Operation, args: &[Value]) -> Expression {
        let operands: Vec<Expression> = args.iter().map(|&arg| self.get(arg)).collect();
        let ty = || self.function.ty(args[0]);
        match operation {
            Operation::Position(axis) => Expression::fixed(format!("position.{}", LETTERS[usize::from(axis)])),
            Operation::Scalar(slot) => Expression::call(self.module.load_scalar(slot)),
            Operation::Element(slot) => Expression::fixed(self.elements[&slot].clone()),
            Operation::Gather { slot, offsets, wrap } => Expression::call(self.module.gather(slot, offsets, wrap)),
            Operation::Load(slot, Address::Coordinates) => {
                apply(&self.module.load_function(slot), &operands.iter().collect::<Vec<_>>())
            }
            Operation::Load(slot, Address::Entry) => apply(&self.module.entry_function(slot), &[&operands[0]]),
            Operation::Load(slot, Address::Index) => {
                let entry = self.module.entry_of(slot, &operands[0].operand());
                Expression::call(format!("{}({entry})", self.module.entry_function(slot)))
            }
            Operation::ScalarAt { ty, .. } => Expression::call(self.module.load_scalar_at(ty, &operands[0].operand())),
            Operation::Table(table) => {
                Expression::call(self.module.load_from_table(&self.function.tables[table], &operands[0].operand()))
            }
            Operation::Convert(to) => self.module.convert(&operands[0], ty(), to),
            Operation::Round(format) => {
                let stored = self.module.narrow(format, ty(), &operands[0].argument());
                Expression::call(self.module.widen(format, ty(), &stored))
            }
            Operation::Reinterpret(to) => operands[0].reinterpreted(ty(), to),
            Operation::Unary(op @ (UnaryOp::Sin | UnaryOp::Cos | UnaryOp::Tan))
                if may_be_large_angle(self.function, args[0]) =>
            {
                let angle = self.driver_angle(&operands[0]);
                self.module.unary(op, ty(), &angle)
            }
            Operation::Unary(op) => self.module.unary(op, ty(), &operands[0]),
            Operation::Binary(op @ (BinaryOp::Min | BinaryOp::Max))
                if ty() == Base::Int && self.module.dialect.loses_negations =>
            {
                let [a, b] = [0, 1].map(|side| {
                    let operand = &operands[side];
                    if may_be_negation(self.function, args[side]) {
                        self.module.opaque_copy(operand, Base::Int)
                    } else {
                        operand.clone()
                    }
                });
                self.module.binary(op, Base::Int, &a, &b, None)
            }
            Operation::Binary(op) => {
                self.module.binary(op, ty(), &operands[0], &operands[1], self.function.constant(args[1]))
            }
            Operation::Select => apply("select", &[&operands[2], &operands[1], &operands[0]]),
            Operation::Pick => unreachable!("the last pass replaces {operation:?}"),
        }
    }

    fn call(&mut self, call: &'m Call, args: &[Value], results: &[Value]) {
        if !self.callees.contains_key(&call.callee) {
            self.add_callee(call);
        }
        let (name, tuple) = self.callees[&call.callee].clone();
        let text = format!("{name}({})", self.arguments(args).join(", "));
        if tuple.is_empty() {
            return emit!(self.module, "{text};");
        }
        let value = self.module.hold(&text);
        for (&result, component) in results.iter().zip(tuple.components(&value)) {
            self.define(result, Expression::fixed(component));
        }
    }

    fn add_callee(&mut self, call: &'m Call) {
        let function = self.function;
        let plan = self.module.plan;
        let procedure = &plan.program.functions[call.callee.function].name;
        let mut parameters = Vec::new();
        for &parameter in &call.body.parameters {
            let name = self.name(parameter);
            parameters.push(format!("{name}: {}", names::scalar(function.ty(parameter))));
            self.spellings[parameter.index()] = Some(Expression::fixed(name));
        }
        let results = call.body.results.iter().map(|&result| -> (String, Vector) {
            let variable = function.values[result].variable;
            (
                variable.map_or("result".to_owned(), |variable| plan.variable_name(variable)),
                function.ty(result).times(1),
            )
        });
        let [name, tuple_name] =
            [procedure.to_string(), format!("{procedure} results")].map(|it| self.module.namer.name(&it));
        let tuple = self.module.tuple(&tuple_name, results);
        self.body(&call.body, &name, &parameters.join(", "), &tuple);
        self.callees.insert(&call.callee, (name, tuple));
    }
}
