//! A function as text, for `cgis emit --target ssa` and for snapshots.

use cgis_ir::{Base, SlotId};
use rustc_hash::FxHashMap;

use super::{Address, Block, Function, Instruction, LocalId, Op, Operation, Value};
use crate::Plan;
use crate::analysis::TripCount;

/// The text of `function`, under `name`. Values are named after their variables, or else numbered in order.
pub(crate) fn print(plan: &Plan, function: &Function, name: &str) -> String {
    let mut printer = Printer {
        plan,
        function,
        names: FxHashMap::default(),
        locals: FxHashMap::default(),
        uses: FxHashMap::default(),
        text: String::new(),
        depth: 0,
    };
    let parameters = printer.define(&function.body.parameters);
    printer.line(&format!("function {name}({parameters}) {{"));
    printer.declare_locals();
    printer.block(&function.body, "return");
    printer.line("}");
    printer.text
}

struct Printer<'a> {
    plan: &'a Plan,
    function: &'a Function,
    names: FxHashMap<Value, String>,
    locals: FxHashMap<LocalId, String>,
    /// How many values each variable has named so far. Those without one count under the empty name.
    uses: FxHashMap<String, usize>,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text.push_str(&"    ".repeat(self.depth));
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }

    /// Names the locals that are used, and lists them.
    fn declare_locals(&mut self) {
        for (number, id) in (1..).zip(self.function.used_locals()) {
            let local = &self.function.locals[id];
            let origin = local.variable.map(|variable| format!(", from {} on", self.plan.variable_name(variable)));
            self.line(&format!(
                "    local ${number}: {}[{}]{}",
                local.ty.name(),
                local.length,
                origin.unwrap_or_default()
            ));
            self.locals.insert(id, format!("${number}"));
        }
    }

    /// Names new values, and lists them with their types.
    fn define(&mut self, values: &[Value]) -> String {
        let mut definitions = Vec::new();
        for &value in values {
            let variable = self.function.values[value].variable.map(|variable| self.plan.variable_name(variable));
            let stem = variable.unwrap_or_default();
            let uses = self.uses.entry(stem.clone()).or_default();
            *uses += 1;
            let name = match *uses {
                _ if stem.is_empty() => format!("%{uses}"),
                1 => format!("%{stem}"),
                _ => format!("%{stem}.{uses}"),
            };
            definitions.push(format!("{name}: {}", self.function.ty(value).name()));
            self.names.insert(value, name);
        }
        definitions.join(", ")
    }

    fn value(&self, value: Value) -> String {
        let ty = self.function.ty(value);
        match self.function.constant(value) {
            Some(bits) if ty == Base::Uint => format!("{bits}u"),
            Some(bits) => ty.spell(bits),
            None => self.names.get(&value).cloned().unwrap_or_else(|| format!("%undefined{}", value.index())),
        }
    }

    fn list(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value)).collect::<Vec<_>>().join(", ")
    }

    /// Prints a block's instructions, and its results behind the word `ending`.
    fn block(&mut self, block: &Block, ending: &str) {
        self.depth += 1;
        for instruction in self.function.instructions_of(block) {
            self.instruction(instruction);
        }
        if !block.results.is_empty() {
            self.line(&format!("{ending} {}", self.list(&block.results)));
        }
        self.depth -= 1;
    }

    /// Names a block's parameters, and lists them with their arguments.
    fn bind(&mut self, block: &Block, args: &[Value]) -> String {
        let bindings = block.parameters.iter().zip(args);
        let bindings =
            bindings.map(|(&parameter, &arg)| format!("{} = {}", self.define(&[parameter]), self.value(arg)));
        bindings.collect::<Vec<_>>().join(", ")
    }

    fn instruction(&mut self, Instruction { op, args, results, .. }: &Instruction) {
        let target = if results.is_empty() { String::new() } else { format!("{} = ", self.define(results)) };
        match op {
            Op::Pure(operation) => self.line(&format!("{target}{}", self.operation(*operation, args))),
            &Op::Store { slot, address, components, combine } => {
                let (at, values) = args[1..].split_at(args.len() - 1 - usize::from(components.width()));
                let kind = combine.map_or("store".to_owned(), |combine| format!("atomic {}", lowercase(combine)));
                let mut place = self.element(slot, address, at);
                if components.width() < self.plan.layout[slot].ty.width {
                    place.push('.');
                    place.extend(
                        components.components().iter().map(|&number| ['x', 'y', 'z', 'w'][usize::from(number)]),
                    );
                }
                self.line(&format!("{kind} {place}, {}{}", self.list(values), self.condition(args[0])));
            }
            &Op::Read { slot, address } => self.line(&format!("{target}read {}", self.element(slot, address, args))),
            Op::Log { message, is_failure } => {
                let kind = if *is_failure { "fail" } else { "print" };
                self.line(&format!("{kind} {}({}){}", message.index(), self.list(&args[1..]), self.condition(args[0])));
            }
            Op::ReadLocal(local) => self.line(&format!("{target}read {}[{}]", self.locals[local], self.value(args[0]))),
            Op::WriteLocal(local) => {
                let index = self.value(args[1]);
                let value = self.value(args[2]);
                let condition = self.condition(args[0]);
                self.line(&format!("write {}[{index}], {value}{condition}", self.locals[local]));
            }
            Op::Probe { site, probe } => {
                self.line(&format!("probe {site} {probe:?} {}{}", self.list(&args[1..]), self.condition(args[0])));
            }
            Op::Workgroup(op) => self.line(&format!("{target}{op:?} {}", self.list(args))),
            Op::If(branch) => {
                self.line(&format!("{target}if {} {{", self.value(args[0])));
                self.block(&branch.sides[0], "yield");
                if !results.is_empty() || !branch.sides[1].instructions.is_empty() {
                    self.line("} else {");
                    self.block(&branch.sides[1], "yield");
                }
                self.line("}");
            }
            Op::Loop(repeated) => {
                let trips = match repeated.trip_count {
                    TripCount::Exactly(count) => format!("exactly {count} times"),
                    TripCount::AtMost(count) => format!("at most {count} times"),
                    TripCount::Unknown => "maybe for ever".to_owned(),
                };
                let bindings = self.bind(&repeated.body, args);
                self.line(&format!("{target}loop ({bindings}) {trips} {{"));
                self.block(&repeated.body, "next");
                self.line("}");
            }
            Op::BreakUnless => {
                let values = if args.len() > 1 { format!(" with {}", self.list(&args[1..])) } else { String::new() };
                self.line(&format!("break unless {}{values}", self.value(args[0])));
            }
            Op::Call(call) => {
                let bindings = self.bind(&call.body, args);
                let name = &self.plan.program.functions[call.callee.function].name;
                self.line(&format!("{target}call {name}({bindings}) {{"));
                self.block(&call.body, "return");
                self.line("}");
            }
        }
    }

    fn operation(&self, operation: Operation, args: &[Value]) -> String {
        match operation {
            Operation::Position(axis) => format!("position {}", ["x", "y", "z"][usize::from(axis)]),
            Operation::Scalar(slot) => format!("scalar {}", self.plan.scalars.slots[slot].name),
            Operation::ScalarAt { scalar, .. } => {
                format!("scalar {} at word {}", self.plan.program.scalars[scalar].name, self.list(args))
            }
            Operation::Table(table) => {
                let table = &self.function.tables[table];
                let entries: Vec<String> = table.entries.iter().map(|&bits| table.ty.spell(bits)).collect();
                format!("table {{{}}}[{}]", entries.join(", "), self.list(args))
            }
            Operation::Pick => format!("pick {}", self.list(args)),
            Operation::Element(slot) => format!("element {}", self.plan.slot_name(slot)),
            Operation::Gather { slot, offsets, wrap } => {
                let border = if wrap { " wrap" } else { "" };
                format!("gather {}{:?}{border}", self.plan.slot_name(slot), &offsets[..self.function.domain.len()])
            }
            Operation::Load(slot, address) => format!("load {}", self.element(slot, address, args)),
            Operation::Convert(_) => format!("convert {}", self.list(args)),
            Operation::Reinterpret(_) => format!("reinterpret {}", self.list(args)),
            Operation::Round(format) => format!("round {} to {}", self.list(args), format.name()),
            Operation::Unary(op) => format!("{} {}", lowercase(op), self.list(args)),
            Operation::Binary(op) => format!("{} {}", lowercase(op), self.list(args)),
            Operation::Select => format!("select {}", self.list(args)),
        }
    }

    fn element(&self, slot: SlotId, address: Address, at: &[Value]) -> String {
        match address {
            Address::Coordinates | Address::Index => format!("{}[{}]", self.plan.slot_name(slot), self.list(at)),
            Address::Entry => {
                format!("{} at entry {}", self.plan.layout.buffers[self.plan.layout[slot].buffer].name, self.list(at))
            }
        }
    }

    /// The condition of a store or a probe, unless it always holds.
    fn condition(&self, condition: Value) -> String {
        match self.function.constant(condition) {
            Some(_) => String::new(),
            None => format!(" if {}", self.value(condition)),
        }
    }
}

/// An operator's name, as in `less_equal`.
fn lowercase(op: impl std::fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{op:?}").chars() {
        if letter.is_ascii_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
