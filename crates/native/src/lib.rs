//! Machine code for kernels, made at run time. Internal to cgis, with no stable API.
//!
//! | stage | module | does |
//! |---|---|---|
//! | scheduling | `schedule`, `divergence` | lays the positions on the lanes of vectors |
//! | lowering | `lower`, `lanes` | turns the SSA form into `lir`, which is the same for all processors |
//! | allocation | `allocate` | gives values registers |
//! | encoding | `x86`, `arm` | writes the instructions |
//! | running | `worker`, `executable` | checks a call's bounds, enters the code, and answers its requests |
//!
//! The code calls nothing, and keeps all its state in a `frame`. When it needs Rust, it returns and is resumed.

mod allocate;
#[cfg(target_arch = "aarch64")]
mod arm;
mod code;
mod divergence;
mod executable;
mod frame;
mod isa;
mod lanes;
mod lir;
mod lower;
mod schedule;
mod worker;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use self::code::{Code, FoldCode, Options, Subtrees};
pub use self::isa::InstructionSet;
pub use self::worker::{Area, Host, NO_ENTRY, Records, Rows, SPARE_WORDS, Worker};
