//! Where streams lie in memory. The shaders, the transfers and the packing view all ask here.

use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use crate::{
    Arena, Encoding, FieldPath, Format, Id, Packing, Shape, Stream, StreamId, StreamView, Type, Vector, shape,
};

pub type BufferId = Id<Buffer>;
pub type SlotId = Id<Slot>;

/// The buffers of a program.
///
/// A stream, or each vector inside a struct stream, has a buffer to itself. The streams of a packing group are
/// interleaved in one, in channel order and without the unused channels. Nothing is padded.
///
/// The elements of an array, and the rows of a matrix, share a buffer. Each has a *plane* there, which holds its value
/// at all positions. So neighbouring threads read neighbouring memory, and an index costs one multiplication.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub buffers: Arena<Buffer>,
    /// Stream after stream, the leaves of each in storage order.
    slots: Arena<Slot>,
    /// By stream, the indices of its leaves.
    ranges: Vec<Range<usize>>,
    /// By buffer, the leaves in it.
    contents: Vec<Vec<SlotId>>,
}

/// An array of *entries* of `stride_bytes`. Plane after plane, it has one for each position of `shape`, row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The leaf's path without its indices, or `group2` for packing group 2.
    pub name: String,
    pub shape: Shape,
    pub planes: u32,
    pub stride_bytes: u32,
    pub group: Option<u32>,
}

impl Buffer {
    /// Its entries for these values of the program's sizes, or `u64::MAX` if there are more.
    pub fn entries(&self, sizes: &[u32]) -> u64 {
        shape::count(&self.shape, sizes).saturating_mul(self.planes.into())
    }

    /// Its size, likewise. With a format, that need not be whole words.
    pub fn bytes(&self, sizes: &[u32]) -> u64 {
        self.entries(sizes).saturating_mul(self.stride_bytes.into())
    }
}

/// The place of one leaf of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub stream: StreamId,
    pub path: FieldPath,
    pub ty: Vector,
    pub format: Option<Format>,
    pub buffer: BufferId,
    /// Of `n` elements, number `i` is in entry `plane * n + i` of the buffer.
    pub plane: u32,
    /// Where each component starts in its entry.
    pub byte_offsets: Vec<u32>,
}

impl Slot {
    /// How each component is stored.
    pub fn encoding(&self) -> Encoding {
        Encoding { base: self.ty.base, format: self.format }
    }

    /// The size of the leaf in memory.
    pub fn bytes(&self) -> u32 {
        self.encoding().bytes() as u32 * u32::from(self.ty.width)
    }
}

/// The stream's name, followed by those of the fields along `path`.
fn name_without_indices(stream: &Stream, path: &[u32]) -> String {
    let mut ty = &stream.element;
    let mut name = stream.name.to_string();
    for &number in path {
        if let Type::Struct(definition) = ty {
            name = format!("{name}.{}", definition.fields[number as usize].name);
        }
        ty = ty.part(number);
    }
    name
}

impl Layout {
    /// Lays out `streams`, whose packings must have been checked.
    pub fn new(streams: &Arena<Stream>) -> Self {
        // By group and channel, the size of the component there.
        let mut channel_bytes: FxHashMap<u32, [u32; 4]> = FxHashMap::default();
        for stream in streams.values() {
            if let Packing::Fixed { group: Some(group), channels } = stream.packing {
                let base = stream.element.base().expect("a struct stream takes no channels");
                channels.iter().for_each(|at| channel_bytes.entry(group).or_default()[usize::from(at)] = base.bytes());
            }
        }
        let mut buffers: Arena<Buffer> = Arena::default();
        let mut groups = FxHashMap::default();
        let mut slots: Arena<Slot> = Arena::default();
        let mut ranges = Vec::new();
        for (id, stream) in streams.iter() {
            let first = slots.len();
            let format = stream.format();
            let mut own_buffers = FxHashMap::default();
            for leaf in stream.element.leaves() {
                let component_bytes = Encoding { base: leaf.ty.base, format }.bytes() as u32;
                let shape = stream.shape.clone();
                let (buffer, byte_offsets): (BufferId, Vec<u32>) = match stream.packing {
                    Packing::Fixed { group: Some(group), channels } => {
                        let bytes = channel_bytes[&group];
                        let buffer = *groups.entry(group).or_insert_with(|| {
                            let stride_bytes = bytes.iter().sum();
                            buffers.push(Buffer {
                                name: format!("group{group}"),
                                shape,
                                planes: 1,
                                stride_bytes,
                                group: Some(group),
                            })
                        });
                        (buffer, channels.iter().map(|channel| bytes[..channel.into()].iter().sum()).collect())
                    }
                    Packing::Free
                    | Packing::Fixed { group: None, .. }
                    | Packing::Matrix
                    | Packing::Vector
                    | Packing::Narrow(_) => {
                        let name = name_without_indices(stream, &leaf.path);
                        let stride_bytes = component_bytes * u32::from(leaf.ty.width);
                        let buffer = *own_buffers.entry(name.clone()).or_insert_with(|| {
                            buffers.push(Buffer { name, shape, planes: 0, stride_bytes, group: None })
                        });
                        buffers[buffer].planes += 1;
                        (buffer, (0..stride_bytes).step_by(component_bytes as usize).collect())
                    }
                };
                let plane = buffers[buffer].planes - 1;
                slots.push(Slot { stream: id, path: leaf.path, ty: leaf.ty, format, buffer, plane, byte_offsets });
            }
            ranges.push(first..slots.len());
        }
        let mut contents = vec![Vec::new(); buffers.len()];
        slots.iter().for_each(|(id, slot)| contents[slot.buffer.index()].push(id));
        Self { buffers, slots, ranges, contents }
    }

    /// The leaves of `view`, in storage order.
    pub fn slots<'a>(&'a self, view: &StreamView) -> &'a [Slot] {
        &self.slots.values()[self.indices(view)]
    }

    /// The ids of those leaves.
    pub fn slot_ids(&self, view: &StreamView) -> impl Iterator<Item = SlotId> + use<> {
        self.indices(view).map(SlotId::new)
    }

    /// The ids of the leaves that lie in the same buffer as `slot`, in its stream: one for each plane.
    pub fn planes(&self, slot: SlotId) -> impl Iterator<Item = SlotId> {
        self.slot_ids(&self[slot].stream.into()).filter(move |&other| self[other].buffer == self[slot].buffer)
    }

    /// The leaves of all streams.
    pub fn leaves(&self) -> impl Iterator<Item = SlotId> {
        self.slots.ids()
    }

    /// Whether a leaf has each entry of its buffer to itself.
    pub fn is_alone(&self, slot: &Slot) -> bool {
        self.buffers[slot.buffer].stride_bytes == slot.bytes()
    }

    /// The leaves that lie in `buffer`.
    pub fn slots_in(&self, buffer: BufferId) -> impl Iterator<Item = &Slot> {
        self.contents[buffer.index()].iter().map(|&slot| &self.slots[slot])
    }

    fn indices(&self, view: &StreamView) -> Range<usize> {
        let range = self.ranges[view.global.index()].clone();
        let all = &self.slots.values()[range.clone()];
        let before = all.partition_point(|slot| slot.path < view.fields);
        let count = all[before..].partition_point(|slot| slot.path.starts_with(&view.fields));
        range.start + before..range.start + before + count
    }
}

impl Index<SlotId> for Layout {
    type Output = Slot;

    fn index(&self, id: SlotId) -> &Slot {
        &self.slots[id]
    }
}
