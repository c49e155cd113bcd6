//! Streams that several instances, or an instance and its host, have in common.
//!
//! Swaps and gathers move a stream from one memory to another. So between calls its memory lies in a [`Cell`]: an
//! instance takes it out for each call, and puts back whichever holds the stream afterwards.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cgis_exec::{Session, Store, Windows};
use cgis_ir::{Access, BufferId, Slot, StreamView, Target, Vector};

use super::state::State;
use super::{Device, Error, Result, StreamBuffer, worker};

/// The memory of one shared buffer.
pub(super) struct Cell(Mutex<Contents>);

struct Contents {
    /// Absent while an instance has it.
    store: Option<Store>,
    /// The buffer that a host has borrowed, into which the stream must return after each call.
    home: Option<Windows>,
}

impl Cell {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A stream of one instance, which others can [attach](super::Instance::attach). It keeps the stream's memory alive.
#[derive(Clone)]
pub struct SharedStream {
    device: Device,
    form: Form,
    /// One for each of the form's parts.
    cells: Vec<Arc<Cell>>,
}

/// All that two streams must agree in to be one, and the words for it.
#[derive(Clone)]
struct Form {
    /// As in "`cells` of `life`".
    name: String,
    element: String,
    shape: Vec<usize>,
    /// One for each vector in an element.
    parts: Vec<Part>,
}

/// A vector's type, and the offsets of its components in a buffer.
type Position = (Vector, Vec<u32>);

/// Where one vector of an element lies, and what else lies in its buffer.
#[derive(Clone, PartialEq)]
struct Part {
    own: Position,
    /// In the order of their offsets.
    tenants: Vec<Position>,
}

impl Form {
    /// Why the two cannot be one stream, if they cannot.
    fn conflict(&self, other: &Self) -> Option<String> {
        let types = |form: &Self| form.parts.iter().map(|part| part.own.0).collect::<Vec<_>>();
        if types(self) != types(other) {
            let alike = if self.element == other.element { " with other fields" } else { "" };
            Some(format!("one holds `{}` and the other `{}`{alike}", self.element, other.element))
        } else if self.shape != other.shape {
            Some(format!("their sizes are {:?} and {:?}", self.shape, other.shape))
        } else if self.parts != other.parts {
            let [ours, theirs] = [self, other].map(Self::layout);
            Some(format!(
                "a packing group is shared whole, but one lies in {ours} and the other in {theirs}; \
                 declare the group in a file that both import"
            ))
        } else {
            None
        }
    }

    /// The words of an element of its first buffer, as in "(float, *int2, *int2)", with a star at its own.
    fn layout(&self) -> String {
        let mut words = Vec::new();
        for Part { own, tenants } in self.parts.iter().take(1) {
            for tenant in tenants {
                let star = if tenant == own { "*" } else { "" };
                words.extend(tenant.1.iter().map(|offset| (offset, format!("{star}{}", tenant.0))));
            }
        }
        words.sort();
        format!("({})", words.into_iter().map(|(_, word)| word).collect::<Vec<_>>().join(", "))
    }
}

impl State {
    /// Does `work` while the session has the memory of its shared buffers, and no other instance does.
    pub(super) fn work<T>(&mut self, work: impl FnOnce(&mut Session) -> cgis_exec::Result<T>) -> Result<T> {
        let Self { device, program, session, cells, .. } = self;
        // All instances lock in one order, so none waits for another that waits for it.
        let mut cells: Vec<_> = cells.iter().collect();
        cells.sort_by_key(|(_, cell)| Arc::as_ptr(cell));
        let mut held: Vec<_> = cells.into_iter().map(|(&buffer, cell)| (buffer, cell.lock())).collect();
        for (buffer, contents) in &mut held {
            contents.store.take().into_iter().for_each(|store| session.put(*buffer, store));
        }
        let homes: Vec<_> = held.iter().map(|(buffer, contents)| (*buffer, contents.home.clone())).collect();
        let failed = |error| Error::from_device(error, Some(program));
        let result = worker::caught(|| {
            device.scoped(|| {
                let result = work(session);
                let released = if homes.is_empty() { Ok(()) } else { session.release(&homes) };
                result.and_then(|value| released.map(|()| value)).map_err(failed)
            })
        });
        held.iter_mut().for_each(|(buffer, contents)| contents.store = Some(session.take(*buffer)));
        result
    }

    /// Gives up a released buffer's memory for that of `cell`.
    pub(super) fn join(&mut self, buffer: BufferId, cell: Arc<Cell>) {
        drop(self.session.take(buffer));
        self.cells.insert(buffer, cell);
    }

    /// Readies the buffers of a stream for others, who may be the ones to give it a value.
    fn release(&mut self, view: &StreamView) -> Result<Vec<BufferId>> {
        let buffers: Vec<_> = self.session.layout().slots(view).iter().map(|slot| slot.buffer).collect();
        self.work(|session| session.release(&buffers.iter().map(|&buffer| (buffer, None)).collect::<Vec<_>>()))?;
        let layout = self.session.layout();
        self.unset
            .retain(|leaf| !matches!(leaf, Target::Stream(view) if buffers.contains(&layout.slots(view)[0].buffer)));
        Ok(buffers)
    }

    /// The cells of a stream's buffers, which are made when first asked for.
    fn cells_of(&mut self, view: &StreamView) -> Result<Vec<Arc<Cell>>> {
        let cells = self.release(view)?.into_iter().map(|buffer| {
            let new = || Arc::new(Cell(Mutex::new(Contents { store: Some(self.session.take(buffer)), home: None })));
            self.cells.entry(buffer).or_insert_with(new).clone()
        });
        Ok(cells.collect())
    }

    /// The form of a stream, unless sharing it would expose data that is not `extern`.
    fn form(&self, name: &str, view: &StreamView) -> Result<Form> {
        let (program, layout) = (&self.program, self.session.layout());
        let position = |slot: &Slot| (slot.ty, slot.offsets.clone());
        let mut parts = Vec::new();
        for slot in layout.slots(view) {
            let mut streams = layout.tenants(slot.buffer).map(|tenant| &program.streams[tenant.stream]);
            if let Some(private) = streams.find(|stream| !matches!(stream.access, Access::Extern(_))) {
                return Err(Error::usage(format!(
                    "`{name}` is shared with its whole packing group, but `{}` in it is `intern`; declare that `extern`",
                    private.name
                )));
            }
            let mut tenants: Vec<_> = layout.tenants(slot.buffer).map(position).collect();
            tenants.sort_by_key(|(_, offsets)| offsets[0]);
            parts.push(Part { own: position(slot), tenants });
        }
        let (name, element) = (format!("`{name}` of `{}`", program.name), program.element_type(view).to_string());
        Ok(Form { name, element, shape: self.shape(&Target::Stream(view.clone())), parts })
    }

    /// Offers a stream to other instances.
    pub(super) fn share(&mut self, name: &str) -> Result<SharedStream> {
        let view = self.stream(name)?;
        Ok(SharedStream { form: self.form(name, &view)?, cells: self.cells_of(&view)?, device: self.device.clone() })
    }

    /// Makes a stream the same as another instance's.
    pub(super) fn attach(&mut self, name: &str, shared: SharedStream) -> Result<()> {
        let view = self.stream(name)?;
        let (form, slots) = (self.form(name, &view)?, self.session.layout().slots(&view));
        let is_taken = slots.iter().zip(&shared.cells).any(|(slot, cell)| {
            self.cells.iter().any(|(&buffer, known)| buffer != slot.buffer && Arc::ptr_eq(known, cell))
        });
        let conflict = if !self.device.is_same(&shared.device) {
            Some("they are on different devices; open one, and use it for both".into())
        } else if is_taken {
            Some(format!("another stream of `{}` already is that one", self.program.name))
        } else {
            form.conflict(&shared.form)
        };
        if let Some(why) = conflict {
            return Err(Error::usage(format!(
                "{} cannot be the same stream as {}: {why}",
                form.name, shared.form.name
            )));
        }
        self.release(&view)?.into_iter().zip(shared.cells).for_each(|(buffer, cell)| self.join(buffer, cell));
        Ok(())
    }

    /// Lends a stream's buffer to the host, and keeps the stream in it from now on.
    pub(super) fn lend(&mut self, name: &str) -> Result<StreamBuffer> {
        let (view, layout) = (self.stream(name)?, self.session.layout());
        let refuse = |why: &str| Error::usage(format!("cannot borrow the buffer of `{name}`: {why}"));
        let on_cpu = || refuse("the program runs on the CPU; open a wgpu device");
        self.device.as_wgpu().ok_or_else(on_cpu)?;
        let [slot] = layout.slots(&view) else {
            return Err(refuse(&format!("each field of a struct has its own; name one, as in `{name}.FIELD`")));
        };
        if !slot.offsets.is_sorted_by(|a, b| a + 1 == *b) {
            return Err(refuse("another stream lies between its components; give it neighbouring channels"));
        }
        let (offset, stride) = (u64::from(slot.offsets[0]) * 4, u64::from(layout.buffers[slot.buffer].stride) * 4);
        let cells = self.cells_of(&view)?;
        let contents = &mut *cells[0].lock();
        let Some(Store::Gpu(windows)) = &contents.store else { return Err(on_cpu()) };
        if windows.all().len() > 1 {
            return Err(refuse("it is larger than the device can bind, and so lies in several buffers"));
        }
        Ok(StreamBuffer {
            buffer: contents.home.get_or_insert_with(|| windows.clone()).all()[0].clone(),
            offset,
            stride,
        })
    }
}

impl fmt::Debug for SharedStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedStream").field(&self.form.name).finish()
    }
}
