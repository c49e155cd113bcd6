//! The arrays that each thread has to itself. One of `bool`s holds them as bits, since a thread's memory is small.

use cgis_ir::Base;
use cgis_opt::ssa::Local;

use crate::expression::Expression;
use crate::names;

/// The type and the length of the WGSL array for a local.
fn cells(local: &Local) -> (Base, u32) {
    if local.ty == Base::Bool { (Base::Uint, local.length.div_ceil(u32::BITS)) } else { (local.ty, local.length) }
}

/// The memory that a local takes in a shader.
pub fn local_bytes(local: &Local) -> u32 {
    let (ty, length) = cells(local);
    ty.bytes() * length
}

/// The declaration of a local under `name`.
pub(crate) fn declaration(local: &Local, name: &str) -> String {
    let (ty, length) = cells(local);
    format!("var {name}: array<{}, {length}>;", names::scalar(ty))
}

/// The entry at `index`.
pub(crate) fn read(local: &Local, name: &str, index: &Expression) -> String {
    if local.ty == Base::Bool {
        format!("(({name}[{0} >> 5u] >> ({0} & 31u)) & 1u) != 0u", index.operand())
    } else {
        format!("{name}[{}]", index.text)
    }
}

/// The statement that sets it.
pub(crate) fn write(local: &Local, name: &str, index: &Expression, value: &Expression) -> String {
    if local.ty == Base::Bool {
        let [word, bit] = [format!("{name}[{} >> 5u]", index.operand()), format!("({} & 31u)", index.operand())];
        format!("{word} = ({word} & ~(1u << {bit})) | (u32({}) << {bit});", value.argument())
    } else {
        format!("{name}[{}] = {};", index.text, value.text)
    }
}
