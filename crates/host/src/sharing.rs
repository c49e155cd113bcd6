//! Streams that several instances, or an instance and its host, have in common.

use std::fmt;

use cgis_driver::{SharedBuffer, target};
use cgis_exec::Device;
use cgis_ir::{Access, BufferId, Format, Slot, StreamView, Target, Vector};

use crate::state::State;
use crate::{Error, Result, StreamBuffer};

/// A stream of one instance, which others can [attach](crate::Instance::attach). It keeps the stream's memory alive.
#[derive(Clone)]
pub struct SharedStream {
    device: Device,
    form: Form,
    /// One for each of the form's parts.
    memory: Vec<SharedBuffer>,
}

/// All that two streams must agree in to be one, and the words for it.
#[derive(Clone)]
struct Form {
    /// As in "`cells` of `life`".
    name: String,
    element: String,
    shape: Vec<usize>,
    /// One for each buffer.
    parts: Vec<Part>,
}

/// A vector's type, and the offsets of its components in a buffer.
type Position = (Vector, Vec<u32>);

/// Where one vector of an element lies, and what else lies in its buffer.
#[derive(Clone, PartialEq)]
struct Part {
    own: Position,
    format: Option<Format>,
    planes: u32,
    /// In the order of their offsets.
    occupants: Vec<Position>,
}

impl Form {
    /// Why the two cannot be one stream, if they cannot.
    fn conflict(&self, other: &Self) -> Option<String> {
        let types =
            |form: &Self| form.parts.iter().map(|part| (part.own.0, part.format, part.planes)).collect::<Vec<_>>();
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
        for Part { own, occupants, .. } in self.parts.iter().take(1) {
            for occupant in occupants {
                let star = if occupant == own { "*" } else { "" };
                words.extend(occupant.1.iter().map(|offset| (offset, format!("{star}{}", occupant.0))));
            }
        }
        words.sort();
        format!("({})", words.into_iter().map(|(_, word)| word).collect::<Vec<_>>().join(", "))
    }
}

/// Programs can use each other's memory if this is the same for their devices.
fn wgpu_device(device: &Device) -> Option<&wgpu::Device> {
    device.as_wgpu().map(|(device, _)| device)
}

/// The leaves that stand for all planes of their buffers.
fn first_planes<'a>(slots: impl IntoIterator<Item = &'a Slot>) -> impl Iterator<Item = &'a Slot> {
    slots.into_iter().filter(|slot| slot.plane == 0)
}

impl State {
    /// The buffers of a stream.
    fn buffers(&self, view: &StreamView) -> Vec<BufferId> {
        first_planes(self.driver.layout().slots(view)).map(|slot| slot.buffer).collect()
    }

    /// Notes that others may be the ones to give the streams in `buffers` a value.
    fn count_as_set(&mut self, buffers: &[BufferId]) {
        let layout = self.driver.layout();
        let is_among = |view: &StreamView| layout.slots(view).iter().all(|slot| buffers.contains(&slot.buffer));
        self.unset.retain(|member| !matches!(member, Target::Stream(view) if is_among(view)));
    }

    /// Lets others use the memory of a stream.
    fn share_memory(&mut self, view: &StreamView) -> Result<Vec<SharedBuffer>> {
        let buffers = self.buffers(view);
        let memory = self.drive(|driver| driver.share(&buffers))?;
        self.count_as_set(&buffers);
        Ok(memory)
    }

    /// The form of a stream, unless sharing it would expose data that is not `extern`.
    fn form(&self, name: &str, view: &StreamView) -> Result<Form> {
        let program = &self.program;
        let layout = self.driver.layout();
        let position = |slot: &Slot| (slot.ty, slot.byte_offsets.clone());
        let mut parts = Vec::new();
        for slot in first_planes(layout.slots(view)) {
            let mut streams = layout.slots_in(slot.buffer).map(|occupant| &program.streams[occupant.stream]);
            if let Some(private) = streams.find(|stream| !matches!(stream.access, Access::Extern(_))) {
                return Err(Error::usage(format!(
                    "`{name}` is shared with its whole packing group, but `{}` in it is `intern`; declare that `extern`",
                    private.name
                )));
            }
            let mut occupants: Vec<_> = first_planes(layout.slots_in(slot.buffer)).map(position).collect();
            occupants.sort_by_key(|(_, offsets)| offsets[0]);
            let planes = layout.buffers[slot.buffer].planes;
            parts.push(Part { own: position(slot), format: slot.format, planes, occupants });
        }
        let name = format!("`{name}` of `{}`", program.name);
        let element = target::spelled_type(program, &view.into());
        Ok(Form { name, element, shape: self.shape(&Target::Stream(view.clone())), parts })
    }

    /// Offers a stream to other instances.
    pub fn share(&mut self, name: &str) -> Result<SharedStream> {
        let view = self.stream(name)?;
        Ok(SharedStream {
            form: self.form(name, &view)?,
            memory: self.share_memory(&view)?,
            device: self.driver.device().clone(),
        })
    }

    /// Makes a stream the same as another instance's.
    pub fn attach(&mut self, name: &str, shared: SharedStream) -> Result<()> {
        let view = self.stream(name)?;
        let form = self.form(name, &view)?;
        let buffers = self.buffers(&view);
        let is_taken = buffers
            .iter()
            .zip(&shared.memory)
            .any(|(&buffer, memory)| self.driver.buffer_with(memory).is_some_and(|holder| holder != buffer));
        let conflict = if wgpu_device(self.driver.device()) != wgpu_device(&shared.device) {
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
        self.drive(|driver| driver.attach(&buffers, &shared.memory))?;
        self.count_as_set(&buffers);
        Ok(())
    }

    /// Lends a stream's buffer to the host, and keeps the stream in it from now on.
    pub(crate) fn lend(&mut self, name: &str) -> Result<StreamBuffer> {
        let view = self.stream(name)?;
        let layout = self.driver.layout();
        let refuse = |why: &str| Error::usage(format!("cannot borrow the buffer of `{name}`: {why}"));
        if self.driver.device().as_wgpu().is_none() {
            return Err(refuse("the program runs on the CPU; open a wgpu device"));
        }
        let [slot] = first_planes(layout.slots(&view)).collect::<Vec<_>>()[..] else {
            if self.program.element_type(&view).items().is_some() {
                return Err(refuse("each field of its structs has its own; declare a struct of arrays instead"));
            }
            return Err(refuse(&format!("each field of a struct has its own; name one, as in `{name}.FIELD`")));
        };
        if !slot.byte_offsets.is_sorted_by(|a, b| a + slot.encoding().bytes() as u32 == *b) {
            return Err(refuse("another stream lies between its components; give it neighbouring channels"));
        }
        let offset = u64::from(slot.byte_offsets[0]);
        let stride = u64::from(layout.buffers[slot.buffer].stride_bytes);
        let planes = layout.buffers[slot.buffer].planes;
        let plane_stride = self.driver.shape(&view).into_iter().map(u64::from).product::<u64>() * stride;
        let buffer = self.share_memory(&view)?[0].pin();
        let buffer =
            buffer.ok_or_else(|| refuse("it is larger than the device can bind, and so lies in several buffers"))?;
        Ok(StreamBuffer { buffer, offset, stride, planes, plane_stride })
    }
}

impl SharedStream {
    pub(crate) fn shape(&self) -> &[usize] {
        &self.form.shape
    }
}

impl fmt::Debug for SharedStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedStream").field(&self.form.name).finish()
    }
}
