//! A program with its sizes and its data, on a device.

use std::fmt;
use std::time::Instant;

use bytemuck::Pod;

use crate::data::{self, Purpose};
use crate::item::Item;
use crate::state::State;
use crate::worker::{self, Worker};
use crate::{
    CancelToken, Device, Error, ErrorKind, KernelTime, Picture, PrintedLine, Program, Result, SharedStream,
    StreamBuffer,
};

/// Copying more than this for the worker takes longer than starting a thread that can borrow it.
const MAX_COPIED_BYTES: usize = 256 << 10;

/// A program that is ready to execute. Its data starts as zeros, and stays on the device between executions.
///
/// # Data
///
/// Only `extern` data has a name here, and `points.mass` names a field. A host sets `in` and `inout` data, and reads
/// `out` and `inout` data. A stream is a slice, row by row, and a scalar is a slice of one. Nothing is padded:
///
/// | CGiS | Rust |
/// |---|---|
/// | `float`, `int`, `uint` | `f32`, `i32`, `u32` |
/// | `double`, `long`, `ulong` | `f64`, `i64`, `u64` |
/// | `bool` | `u32`: anything but 0 is true, and true reads as 1 |
/// | `float3` and the other vectors | `[f32; 3]`, or three `f32`s for each element |
/// | `float3x3`, `float w[3][3]` | `[[f32; 3]; 3]`, or its rows, or its numbers |
/// | a struct | a `#[repr(C)]` struct with the same fields, which is [`Pod`]; with 64-bit fields, `packed(4)` too |
/// | a stream with a [format](crate::Format) | the stored form, such as `u8` for `unorm8` |
///
/// Numbers and arrays of them are checked for their type. Of any other item, only the size can be checked.
pub struct Instance {
    worker: Worker<State>,
    /// Whether the program has a `print` or an `assert`.
    has_messages: bool,
}

impl Instance {
    /// Sets aside the data and compiles the kernels. `sizes` has a value for each of the program's named sizes.
    pub fn new(device: &Device, program: &Program, sizes: &[(&str, usize)]) -> Result<Self> {
        worker::once(|| {
            let state = State::new(&device.inner, program.code(), sizes, None)?;
            Ok(Self { has_messages: state.driver.has_messages(), worker: Worker::new(state)? })
        })
    }

    /// Changes some sizes, and forgets the picture, the times and the printed lines so far.
    ///
    /// A stream whose shape changes starts again as zeros, and is no longer shared or borrowed: others keep the old
    /// one. All other data stays as it is.
    pub fn resize(&mut self, sizes: &[(&str, usize)]) -> Result<()> {
        self.worker.call_borrowing(|state| state.resize(sizes))
    }

    /// The sizes of a stream as it is declared, such as `[W, H]`. A scalar has none.
    pub fn shape(&self, name: &str) -> Result<Vec<usize>> {
        self.with(name, |state, name| Ok(state.shape(&data::find(&state.program, name, Purpose::Refer)?)))
    }

    /// The number of bytes in all of a stream, or in a scalar.
    pub fn byte_len(&self, name: &str) -> Result<usize> {
        self.with(name, |state, name| {
            let data = data::find(&state.program, name, Purpose::Refer)?;
            Ok(state.driver.byte_len(&data))
        })
    }

    /// Sets a whole stream, or a scalar.
    pub fn set<T: Pod>(&mut self, name: &str, items: &[T]) -> Result<()> {
        self.set_items(name, Item::of::<T>(), items)
    }

    /// As [`Self::set`], with no check of the type.
    pub fn set_bytes(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.set_items(name, Item::RAW, bytes)
    }

    /// Reads a whole stream, or a scalar, once all executions so far are done.
    pub fn get<T: Pod>(&mut self, name: &str) -> Result<Vec<T>> {
        let count = self.with(name, State::count::<T>)?;
        let no_room = |()| Error::new(ErrorKind::Device, format!("this machine has no memory for a copy of `{name}`"));
        let mut items = bytemuck::try_zeroed_vec(count).map_err(no_room)?;
        self.get_bytes(name, bytemuck::cast_slice_mut(&mut items))?;
        Ok(items)
    }

    /// As [`Self::get`], with no check of the type, into exactly [`Self::byte_len`] bytes.
    pub fn get_bytes(&mut self, name: &str, bytes: &mut [u8]) -> Result<()> {
        if bytes.len() > MAX_COPIED_BYTES {
            return self.worker.call_borrowing(|state| state.get(name, bytes));
        }
        let mut copy = vec![0; bytes.len()];
        bytes.copy_from_slice(&self.with(name, move |state, name| state.get(name, &mut copy).map(|()| copy))?);
        Ok(())
    }

    /// Executes CONTROL once. All `extern in` data must have been set, shared or borrowed.
    ///
    /// A GPU may do the work after this returns, so a later call can be the one to report its failure. Only a
    /// [cancel token](Self::set_cancel_token) or a [deadline](Self::set_deadline) stops a loop that does not end.
    pub fn execute(&mut self) -> Result<()> {
        self.worker.call(State::execute)
    }

    /// Lets `token` stop this instance from any thread, or with `None` no longer.
    ///
    /// While it is cancelled, executions fail with [`crate::ErrorKind::Cancelled`], and so does any call that would
    /// have to wait for the device. After [`CancelToken::reset`], set the data again and go on.
    ///
    /// A GPU cannot be interrupted. So while an instance has a token or a deadline, its kernels with loops that are not
    /// proved to end run in bounded attempts, which is slower and makes [`Self::execute`] wait for them.
    pub fn set_cancel_token(&mut self, token: Option<&CancelToken>) -> Result<()> {
        let token = token.cloned();
        self.worker.call(|state| {
            state.set_cancel_token(token);
            Ok(())
        })
    }

    /// Makes the same calls fail with [`crate::ErrorKind::Timeout`] from `deadline` on, or with `None` never.
    ///
    /// On a GPU, a loop may be given up sooner, once another attempt could not end in time.
    pub fn set_deadline(&mut self, deadline: Option<Instant>) -> Result<()> {
        self.worker.call(move |state| {
            state.set_deadline(deadline);
            Ok(())
        })
    }

    /// Waits for the device, and says what each kernel has cost since the last call of this.
    pub fn finish(&mut self) -> Result<Vec<KernelTime>> {
        self.worker.call(State::finish)
    }

    /// The lines that the program has printed since the last call of this, also in an execution that failed. There are
    /// at most 1,000, and any more are dropped.
    pub fn take_printed(&mut self) -> Result<Vec<PrintedLine>> {
        if self.has_messages { self.worker.call(|state| Ok(state.take_printed())) } else { Ok(Vec::new()) }
    }

    /// What the last `show` displayed, if one has been reached.
    pub fn picture(&mut self) -> Result<Option<Picture>> {
        self.worker.call(State::picture)
    }

    /// Offers a stream, with its whole packing group, for other instances to [attach](Self::attach).
    pub fn share(&mut self, name: &str) -> Result<SharedStream> {
        self.with(name, State::share)
    }

    /// Drops a stream's contents, and makes it the same stream as `shared`: each instance sees what the others write.
    ///
    /// The two must be on one device, and agree in their types, formats and sizes, and in the layout of their packing groups.
    pub fn attach(&mut self, name: &str, shared: &SharedStream) -> Result<()> {
        let shared = shared.clone();
        self.with(name, |state, name| state.attach(name, shared))
    }

    /// Borrows the wgpu buffer of a stream, or of one field of a stream of structs.
    ///
    /// Commands that the host submits after an execution see its results there, and an execution sees what they wrote.
    /// It stays the stream's buffer until the stream is resized or attached to another. That costs a copy on the device
    /// in each execution that would have left the stream elsewhere, by `swap` or by a gather from an `inout` stream.
    pub fn buffer(&mut self, name: &str) -> Result<StreamBuffer> {
        self.with(name, State::lend)
    }

    fn set_items<T: Pod>(&mut self, name: &str, item: Item, items: &[T]) -> Result<()> {
        // An item without a size is refused later, with a message.
        let (count, bytes): (_, &[u8]) = (items.len(), bytemuck::try_cast_slice(items).unwrap_or_default());
        if bytes.len() > MAX_COPIED_BYTES {
            return self.worker.call_borrowing(|state| state.set(name, item, count, bytes));
        }
        let copy = bytes.to_vec();
        self.with(name, move |state, name| state.set(name, item, count, &copy))
    }

    /// Has the worker do something with the data `name`.
    fn with<T: Send + 'static>(
        &self,
        name: &str,
        work: impl FnOnce(&mut State, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let name = name.to_owned();
        self.worker.call(move |state| work(state, &name))
    }
}

impl fmt::Debug for Instance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instance").finish_non_exhaustive()
    }
}
