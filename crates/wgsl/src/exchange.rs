//! The shader that swaps two streams of which one or both lie in a packing group.

use cgis_ir::{Layout, Slot};
use cgis_opt::schedule::{PORTABLE_THREADS, WORD_BYTES};

use crate::gate::{Halt, RETURN_IF_HALTED};

/// The words of an entry that hold a leaf. It has no format: such streams have buffers of their own to exchange.
fn word_offsets(slot: &Slot) -> impl Iterator<Item = u32> {
    let words = slot.ty.base.bytes() / WORD_BYTES;
    slot.byte_offsets.iter().flat_map(move |byte| (byte / WORD_BYTES..).take(words as usize))
}

/// A shader whose `main` exchanges one element of two leaves in each of its [`PORTABLE_THREADS`] threads a workgroup.
///
/// `a` is at binding 1, and `b` there too or at binding 2. The uniform block has the number of elements, and where they
/// start in each.
pub fn exchange(layout: &Layout, a: &Slot, b: &Slot, halt: Halt) -> String {
    let binding = |index, name| format!("@group(0) @binding({index}) var<storage, read_write> {name}: array<u32>;\n");
    let (second, bindings) =
        if a.buffer == b.buffer { ("a", binding(1, "a")) } else { ("b", binding(1, "a") + &binding(2, "b")) };
    let halt = halt.declare(if a.buffer == b.buffer { 2 } else { 3 });
    let stride = |slot: &Slot| layout.buffers[slot.buffer].stride_bytes / WORD_BYTES;
    let swaps = word_offsets(a).zip(word_offsets(b)).map(|(first, other)| {
        let x = format!("a[(args.y + i) * {}u + {first}u]", stride(a));
        let y = format!("{second}[(args.z + i) * {}u + {other}u]", stride(b));
        format!("{{ let word = {x}; {x} = {y}; {y} = word; }}\n")
    });
    format!(
        "@group(0) @binding(0) var<uniform> args: vec3<u32>;\n{bindings}{halt}\
         @compute @workgroup_size({PORTABLE_THREADS})\n\
         fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {{\n\
         {RETURN_IF_HALTED}let i = id.y * grid.x * {PORTABLE_THREADS}u + id.x;\n\
         if i < args.x {{\n{}}}\n}}\n",
        swaps.collect::<String>()
    )
}
