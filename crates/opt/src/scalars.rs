//! Where a program's scalars lie, and on which side they are kept.

use std::ops::Range;

use cgis_ir::{Arena, Binding, FieldPath, FoldTarget, Id, Program, ScalarId, ScalarView, Type, Vector, Work};

pub type ScalarSlotId = Id<ScalarSlot>;

/// A larger scalar is too much to hand to each launch.
const MAX_HANDED_COMPONENTS: u32 = 256;

/// All scalars, leaf after leaf, in one run of bytes.
#[derive(Clone, Debug)]
pub struct ScalarLayout {
    pub slots: Arena<ScalarSlot>,
    pub bytes: usize,
    /// By scalar, the indices of its slots.
    ranges: Vec<Range<usize>>,
}

/// The place of one leaf of a scalar.
#[derive(Clone, Debug)]
pub struct ScalarSlot {
    /// Its path as the source spells it.
    pub name: String,
    pub scalar: ScalarId,
    pub ty: Vector,
    pub bytes: Range<usize>,
    /// Whether kernels on the device produce it, or it is a large array. Its readers then take it from the device's
    /// copy, so that the host need not wait for it. Other scalars are handed to each launch.
    pub is_resident: bool,
    path: FieldPath,
}

impl ScalarLayout {
    pub(crate) fn new(program: &Program) -> Self {
        let mut layout = Self { slots: Arena::default(), bytes: 0, ranges: Vec::new() };
        for ((id, scalar), is_resident) in program.scalars.iter().zip(resident_scalars(program)) {
            let first = layout.slots.len();
            for leaf in scalar.ty.leaves() {
                let bytes = layout.bytes..layout.bytes + leaf.ty.bytes() as usize;
                layout.bytes = bytes.end;
                let name = scalar.ty.path_name(&scalar.name, &leaf.path);
                layout.slots.push(ScalarSlot { name, scalar: id, ty: leaf.ty, bytes, is_resident, path: leaf.path });
            }
            layout.ranges.push(first..layout.slots.len());
        }
        layout
    }

    /// The leaves of `view`, in storage order.
    pub fn slot_ids(&self, view: &ScalarView) -> impl Iterator<Item = ScalarSlotId> {
        let all = self.ranges[view.global.index()].clone().map(ScalarSlotId::new);
        all.filter(|&slot| self.slots[slot].path.starts_with(&view.fields))
    }

    /// The bytes that `view` takes up.
    pub fn bytes_of(&self, view: &ScalarView) -> Range<usize> {
        let leaves = self.slot_ids(view).map(|slot| self.slots[slot].bytes.clone());
        leaves.reduce(|first, last| first.start..last.end).expect("a scalar has a leaf")
    }
}

/// By scalar, whether it is a large array or the result of a reduction, or may be computed from one or from a stream.
fn resident_scalars(program: &Program) -> Vec<bool> {
    let is_large = |ty: &Type| ty.has_array() && ty.components() > MAX_HANDED_COMPONENTS;
    let mut resident: Vec<bool> = program.scalars.values().iter().map(|scalar| is_large(&scalar.ty)).collect();
    loop {
        let before = resident.clone();
        let needs_device = |binding: &Binding| match binding {
            Binding::Scalar(view) => before[view.global.index()],
            Binding::Size(_) => false,
            Binding::Element(_) | Binding::Stream(_) => true,
        };
        for kernel in program.kernels.values() {
            match &kernel.work {
                Work::Fold { target: FoldTarget::Scalar(view), .. } => resident[view.global.index()] = true,
                Work::Map(launch) if launch.bindings.iter().any(needs_device) => {
                    let function = &program.functions[launch.function];
                    for (binding, &param) in launch.bindings.iter().zip(&function.params) {
                        if let Binding::Scalar(view) = binding {
                            resident[view.global.index()] |= function.flow(param).writes();
                        }
                    }
                }
                Work::Map(_) | Work::Fold { .. } | Work::Product { .. } | Work::Sort { .. } => {}
            }
        }
        if resident == before {
            return resident;
        }
    }
}
