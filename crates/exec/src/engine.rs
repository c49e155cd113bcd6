//! What a back end does for a session.

use std::time::Duration;

use cgis_ir::{BufferId, KernelId, SlotId};

use crate::log::Log;
use crate::{Result, Store, Timings, Watch, Windows};

/// Who launches a kernel. Only CONTROL's launches count towards `exe_ms`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Launcher {
    Control,
    Caller,
}

/// The memory and the kernels of one run on one device. Work takes effect in the order of the calls, though perhaps
/// after they return.
pub(crate) trait Engine: Send {
    /// Sets what to poll while waiting.
    fn set_watch(&mut self, watch: Watch);

    /// Sets how long a launch may spend in loops that have no proved bound.
    fn set_guard(&mut self, patience: Option<Duration>);

    /// Says that all launches from now on repeat earlier ones, whose loops have been seen to end.
    fn expect_repeats(&mut self) {}

    /// Whether a kernel's loops have guards now. A back end that can always be stopped needs none.
    fn is_guarded(&self, _kernel: KernelId) -> bool {
        false
    }

    /// Sets whether kernels count their operations, where their code does not fix those. On a GPU, the guards do.
    fn set_counting(&mut self, _counts: bool) {}

    /// This engine, if it is the CPU's.
    fn as_cpu(&mut self) -> Option<&mut crate::cpu::Runner> {
        None
    }

    /// This engine, if it is worth not waiting for it, and it can take back its work.
    fn as_speculative(&mut self) -> Option<&mut dyn Speculative> {
        None
    }

    /// The schedules of the kernels that have been launched, if this back end has any.
    fn schedules(&self) -> Vec<crate::UsedSchedule> {
        Vec::new()
    }

    /// Gets a kernel ready to launch.
    fn compile(&mut self, kernel: KernelId) -> Result<()>;

    /// Runs a kernel. `scalars` has all scalars; those that it reads and that are not resident are up to date.
    ///
    /// A kernel with [bounds](cgis_opt::Kernel::bounds) is given the `extents` of this launch, which has between 1 and
    /// [`cgis_opt::positions::MAX_POSITIONS`] positions.
    fn launch(&mut self, kernel: KernelId, extents: Option<&[u32]>, scalars: &[u8], launcher: Launcher) -> Result<()>;

    /// Waits for the last launch, and hands over what it logged. This follows each launch of a kernel that logs.
    fn take_log(&mut self) -> Result<Log>;

    /// Sets a buffer to zero.
    fn clear(&mut self, buffer: BufferId) -> Result<()>;

    /// Sets some of the device's copy of the scalars.
    fn write_scalars(&mut self, start: usize, bytes: &[u8]) -> Result<()>;

    /// The device's copy of all the scalars.
    fn read_scalars(&mut self) -> Result<Vec<u8>>;

    /// Sets a whole buffer, from exactly its bytes. Their number need not be a multiple of 4.
    fn write(&mut self, buffer: BufferId, bytes: &[u8]) -> Result<()>;

    /// Fills `bytes` from the start of a buffer.
    fn read(&mut self, buffer: BufferId, bytes: &mut [u8]) -> Result<()>;

    /// Exchanges two buffers of one length.
    fn swap_buffers(&mut self, a: BufferId, b: BufferId);

    /// Exchanges two leaves of one type and length, and leaves the rest of their buffers alone.
    fn swap_leaves(&mut self, a: SlotId, b: SlotId) -> Result<()>;

    /// Keeps a copy of a buffer as it is now, in place of the last one.
    fn keep(&mut self, buffer: BufferId) -> Result<()>;

    /// Fills `bytes` from the start of the copy that `keep` made.
    fn read_kept(&mut self, bytes: &mut [u8]) -> Result<()>;

    /// Takes away a buffer's memory.
    fn take(&mut self, buffer: BufferId) -> Store;

    /// Gives a buffer other memory.
    fn put(&mut self, buffer: BufferId, store: Store);

    /// Moves a buffer's contents back into `home`, wherever exchanges have left that. No stream's contents change.
    fn move_home(&mut self, _buffer: BufferId, _home: &Windows) -> Result<()> {
        Ok(())
    }

    /// Gives the device all work so far, so that what others submit comes after it.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Sets all scalars and these buffers to zero. The CPU also renews the memory that has been taken from it.
    fn reset(&mut self, buffers: &[BufferId]) -> Result<()>;

    /// Waits for all work, and hands over the times since the last call.
    fn finish(&mut self) -> Result<Timings>;
}

/// An engine that checks guesses of conditions by itself, and does nothing after a wrong one.
///
/// While a guess is not settled, it may be asked to launch what it can skip, to clear, swap and keep buffers, and to
/// write scalars.
pub(crate) trait Speculative {
    /// Whether a launch of this kernel may follow a guess.
    fn can_skip(&self, kernel: KernelId) -> bool;

    /// Takes the place of a launch of `test`, which sets only a condition. Returns the guess's number, from 1 up.
    fn guess(&mut self, test: KernelId, expected: bool, scalars: &[u8]) -> Result<u32>;

    /// Whether the work that the device has not been given yet is worth a look.
    fn has_much_unsent(&self) -> bool;

    /// Gives the device that work, and waits only for what it had before, so that it stays busy.
    fn look(&mut self) -> Result<()>;

    /// What is known without waiting.
    fn verdicts(&self) -> Verdicts;

    /// Waits for all work. If a guess was wrong, returns the first such, and is as it was then. Numbers start afresh.
    fn settle(&mut self) -> Result<Option<u32>>;

    /// Forgets all guesses without waiting. The data is unspecified after that.
    fn abandon(&mut self);
}

/// What the device has said of the guesses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Verdicts {
    /// All up to this number were right.
    pub(crate) right: u32,
    pub(crate) wrong: Option<u32>,
}
