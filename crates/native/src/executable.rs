//! Memory that holds machine code. It is written first, and then made executable and no longer writable.
#![allow(unsafe_code, reason = "the compiler cannot check code that is made at run time")]

use memmap2::{Mmap, MmapMut};

use crate::allocate::Location;
#[cfg(target_arch = "aarch64")]
use crate::arm::assemble;
use crate::lir::Function;
#[cfg(target_arch = "x86_64")]
use crate::x86::assemble;

/// Machine code that starts at its first byte.
pub(crate) struct Assembled {
    pub(crate) bytes: Vec<u8>,
    /// Where it is entered to go on after a request.
    pub(crate) resume: usize,
}

#[cfg(target_arch = "x86_64")]
type Entry = unsafe extern "sysv64" fn(frame: *mut u8);
#[cfg(not(target_arch = "x86_64"))]
type Entry = unsafe extern "C" fn(frame: *mut u8);

pub(crate) struct Executable {
    memory: Mmap,
    resume: usize,
}

impl Executable {
    /// Encodes a function, unless the system refuses to let a process run code of its own making.
    pub(crate) fn new(function: &mut Function, locations: &[Location]) -> Option<Self> {
        let Assembled { bytes, resume } = assemble(function, locations)?;
        let mut memory = MmapMut::map_anon(bytes.len()).ok()?;
        memory.copy_from_slice(&bytes);
        let memory = memory.make_exec().ok()?;
        // Arm's instruction cache does not notice writes by itself.
        #[cfg(target_arch = "aarch64")]
        dynasmrt::cache_control::synchronize_icache(&memory);
        Some(Self { memory, resume })
    }

    /// Whether the system lets this process make memory executable.
    pub(crate) fn is_allowed() -> bool {
        MmapMut::map_anon(1).and_then(MmapMut::make_exec).is_ok()
    }

    /// Runs the code from its start until it returns.
    ///
    /// # Safety
    ///
    /// `frame` must be laid out for this code. Its pointers must lead to memory of the sizes that the code was made
    /// for, and its area must lie within the extents of the code's schedule.
    pub(crate) unsafe fn start(&self, frame: *mut u8) {
        // SAFETY: the caller promises it.
        unsafe { self.enter(0, frame) }
    }

    /// Runs it on from its last request.
    ///
    /// # Safety
    ///
    /// The same, and the code must have returned with a request the last time that it had this frame.
    pub(crate) unsafe fn resume(&self, frame: *mut u8) {
        // SAFETY: the caller promises it.
        unsafe { self.enter(self.resume, frame) }
    }

    unsafe fn enter(&self, offset: usize, frame: *mut u8) {
        #[cfg(target_arch = "aarch64")]
        dynasmrt::cache_control::prepare_for_execution(&self.memory);
        // SAFETY: a function of this type starts at both offsets, and an `InstructionSet` shows that the processor can
        // run it.
        unsafe { std::mem::transmute::<*const u8, Entry>(self.memory[offset..].as_ptr())(frame) }
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn assemble(_: &mut Function, _: &[Location]) -> Option<Assembled> {
    None
}
