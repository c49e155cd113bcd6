//! Where streams lie in memory. The shaders, the transfers and the packing view all ask here.

use std::ops::{Index, Range};

use rustc_hash::FxHashMap;

use crate::{Arena, FieldPath, Id, Packing, Shape, Stream, StreamId, StreamView, Vector, shape};

pub type BufferId = Id<Buffer>;
pub type SlotId = Id<Slot>;

/// The buffers of a program.
///
/// A stream, or each vector inside a struct stream, has a buffer to itself. The streams of a packing group are
/// interleaved in one, in channel order and without the unused channels. Nothing is padded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub buffers: Arena<Buffer>,
    /// Stream after stream, the leaves of each in storage order.
    slots: Arena<Slot>,
    /// By stream, the indices of its leaves.
    ranges: Vec<Range<usize>>,
}

/// An array of bytes: `stride_bytes` of them for each position of `shape`, row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The leaf's path, or `group2` for packing group 2.
    pub name: String,
    pub shape: Shape,
    pub stride_bytes: u32,
    pub group: Option<u32>,
}

impl Buffer {
    /// Its size for these values of the program's sizes, or `u64::MAX` if it is more.
    pub fn bytes(&self, sizes: &[u32]) -> u64 {
        shape::count(&self.shape, sizes).saturating_mul(self.stride_bytes.into())
    }
}

/// The place of one leaf of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub stream: StreamId,
    pub path: FieldPath,
    pub ty: Vector,
    pub buffer: BufferId,
    /// Component `c` of element `i` starts at byte `i * stride_bytes + byte_offsets[c]` of the buffer.
    pub byte_offsets: Vec<u32>,
}

impl Layout {
    /// Lays out `streams`, whose packings must have been checked.
    pub fn new(streams: &Arena<Stream>) -> Self {
        let mut used: FxHashMap<u32, u8> = FxHashMap::default();
        for stream in streams.values() {
            if let Packing::Fixed { group: Some(group), channels } = stream.packing {
                *used.entry(group).or_default() |= channels.0;
            }
        }
        let mut buffers = Arena::default();
        let mut groups = FxHashMap::default();
        let mut slots = Arena::default();
        let mut ranges = Vec::new();
        for (id, stream) in streams.iter() {
            let first = slots.len();
            for leaf in stream.element.leaves() {
                let component_bytes = leaf.ty.base.bytes();
                let shape = stream.shape.clone();
                let (buffer, components): (BufferId, Vec<u32>) = match stream.packing {
                    Packing::Fixed { group: Some(group), channels } => {
                        let used = used[&group];
                        let buffer = *groups.entry(group).or_insert_with(|| {
                            let stride_bytes = used.count_ones() * component_bytes;
                            buffers.push(Buffer {
                                name: format!("group{group}"),
                                shape,
                                stride_bytes,
                                group: Some(group),
                            })
                        });
                        (buffer, channels.iter().map(|channel| (used & ((1 << channel) - 1)).count_ones()).collect())
                    }
                    _ => {
                        let name = stream.element.path_name(&stream.name, &leaf.path);
                        let buffer = buffers.push(Buffer { name, shape, stride_bytes: leaf.ty.bytes(), group: None });
                        (buffer, (0..leaf.ty.width.into()).collect())
                    }
                };
                let byte_offsets = components.into_iter().map(|component| component * component_bytes).collect();
                slots.push(Slot { stream: id, path: leaf.path, ty: leaf.ty, buffer, byte_offsets });
            }
            ranges.push(first..slots.len());
        }
        Self { buffers, slots, ranges }
    }

    /// The leaves of `view`, in storage order.
    pub fn slots<'a>(&'a self, view: &StreamView) -> &'a [Slot] {
        &self.slots.values()[self.indices(view)]
    }

    /// The ids of those leaves.
    pub fn slot_ids(&self, view: &StreamView) -> impl Iterator<Item = SlotId> + use<> {
        self.indices(view).map(SlotId::new)
    }

    /// The leaves that lie in `buffer`.
    pub fn tenants(&self, buffer: BufferId) -> impl Iterator<Item = &Slot> {
        self.slots.values().iter().filter(move |slot| slot.buffer == buffer)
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
