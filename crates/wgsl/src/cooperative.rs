//! The entry points of a cooperative schedule, and the instructions of a workgroup.

use cgis_ir::{Base, SlotId};
use cgis_opt::Output;
use cgis_opt::schedule::{Cooperative, Entry, QUAD, Resource};
use cgis_opt::ssa::{Function, Shared, SharedId, WorkgroupOp};

use crate::function::Parameters;
use crate::module::{Access, Module, emit};
use crate::names::{self, components, compose, reinterpret};
use crate::quads::Quad;

/// The most workgroups that every device dispatches in one row. More are rounded up to whole rows.
const MAX_EXACT_WORKGROUPS: u32 = 65_535;

/// The type of the cells of an array in workgroup memory. An atomic `float` is held as its bits, and so is any `bool`,
/// since NVIDIA's driver reads wrong values from arrays of those.
fn cell(array: &Shared) -> Base {
    match array.ty.base {
        Base::Bool => Base::Uint,
        base if array.is_atomic && base.is_floating() => base.unsigned(),
        base => base,
    }
}

impl Module<'_> {
    /// Adds an entry point for each pass.
    pub(crate) fn cooperative(&mut self, schedule: &Cooperative) {
        for (number, pass) in schedule.passes.iter().enumerate() {
            self.declare_shared(&pass.function);
            let name = self.namer.name(&self.plan.program.kernels[self.id].name);
            let parameters = Parameters {
                signature: "group: i32, local: i32".to_owned(),
                values: vec!["group".to_owned(), "local".to_owned()],
                ..Parameters::default()
            };
            let nothing = self.tuple("", []);
            self.ssa_function(&pass.function, &name, parameters, &nothing);
            let exists = (pass.workgroups > MAX_EXACT_WORKGROUPS).then(|| format!("group < {}", pass.workgroups));
            self.entry(Entry::of_pass(number), pass.threads, |m| {
                m.emit_if_any(exists.as_deref(), |m| emit!(m, "{name}(group, local);"));
            });
        }
    }

    fn declare_shared(&mut self, function: &Function) {
        self.shared.clear();
        for array in function.shared.values() {
            let name = self.namer.name(&array.name);
            let ty = names::vector(cell(array).times(array.ty.width));
            let ty = if array.is_atomic { format!("atomic<{ty}>") } else { ty };
            self.globals.push_str(&format!("var<workgroup> {name}: array<{ty}, {}>;\n\n", array.length));
            self.shared.push(name);
        }
    }

    fn shared_entry(&self, id: SharedId, index: &str) -> String {
        format!("{}[{index}]", self.shared[id.index()])
    }

    fn partial_word(&mut self, index: &str) -> String {
        self.bind(Resource::Partials, Access::ReadWrite, "partials", "u32");
        format!("partials[{index}]")
    }

    fn numbered_quad(&mut self, index: &str) -> Quad {
        let number = self.hold(&format!("i32({index})"));
        let first = self.hold(&format!("{number} * {QUAD}"));
        Quad::whole(number, &first)
    }

    /// Emits an instruction of a workgroup, but for its condition, and returns its results.
    pub(crate) fn workgroup_op(&mut self, function: &Function, op: WorkgroupOp, args: &[String]) -> Vec<String> {
        match op {
            WorkgroupOp::ReadShared(id) => {
                let array = &function.shared[id];
                let entry = self.shared_entry(id, &args[0]);
                let cells = self.hold(&if array.is_atomic { format!("atomicLoad(&{entry})") } else { entry });
                let value = |held: String| reinterpret(&held, cell(array).times(1), array.ty.base);
                return components(&cells, array.ty).map(value).collect();
            }
            WorkgroupOp::WriteShared(id) => {
                let array = &function.shared[id];
                let entry = self.shared_entry(id, &args[0]);
                let held = |value: &String| reinterpret(value, array.ty.base.times(1), cell(array));
                let cells = compose(cell(array).times(array.ty.width), &args[1..].iter().map(held).collect::<Vec<_>>());
                if array.is_atomic {
                    emit!(self, "atomicStore(&{entry}, {cells});");
                } else {
                    emit!(self, "{entry} = {cells};");
                }
            }
            WorkgroupOp::CombineShared(id, combine) => {
                let array = &function.shared[id];
                let index = self.hold(&args[0]);
                let value = self.hold(&args[1]);
                self.combine_privately(&self.shared_entry(id, &index), cell(array), &value, array.ty.base, combine);
            }
            WorkgroupOp::ClaimShared(id) => {
                let (index, claimant) = (self.hold(&args[0]), self.hold(&args[1]));
                return vec![self.claim(&self.shared_entry(id, &index), &claimant)];
            }
            WorkgroupOp::Barrier => emit!(self, "workgroupBarrier();"),
            WorkgroupOp::ReadQuad(slot) => {
                let quad = self.numbered_quad(&args[0]);
                let ty = self.plan.layout[slot].ty;
                let leaves = self.load_leaves(slot, &quad);
                return leaves.iter().flat_map(|leaf| components(leaf, ty)).collect();
            }
            WorkgroupOp::WriteQuad(slot) => self.write_quad(slot, &args[0], &args[1..]),
            WorkgroupOp::CombineComponent(slot, combine) => self.combine_component(slot, &args[0], &args[1], combine),
            WorkgroupOp::ReadPartial => {
                let word = self.partial_word(&args[0]);
                return vec![self.hold(&word)];
            }
            WorkgroupOp::WritePartial => emit!(self, "{} = {};", self.partial_word(&args[0]), args[1]),
            WorkgroupOp::WriteScalar(slot) => {
                let value = self.hold(&compose(self.plan.scalars.slots[slot].ty, args));
                self.store_output(Output::Scalar(slot), "", &value);
            }
        }
        Vec::new()
    }

    fn write_quad(&mut self, slot: SlotId, index: &str, values: &[String]) {
        let quad = self.numbered_quad(index);
        let ty = self.plan.layout[slot].ty;
        let leaves: Vec<String> = values.chunks(ty.width.into()).map(|leaf| self.hold(&compose(ty, leaf))).collect();
        self.store_leaves(slot, &quad, &leaves);
    }

    /// The first thread's value of `condition`, which all threads of the workgroup compute. A loop with a barrier in it
    /// can only be left by all of them together.
    pub(crate) fn uniform_condition(&mut self, condition: &str) -> String {
        let agree = self.routine("agree", "(local: i32, holds: bool) -> bool", |m| {
            m.globals.push_str("var<workgroup> verdict: u32;\n\n");
            emit!(m, "if local == 0 {{\nverdict = u32(holds);\n}}\nreturn workgroupUniformLoad(&verdict) != 0u;");
        });
        format!("{agree}(local, {condition})")
    }
}
