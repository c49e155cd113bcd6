//! Where streams lie in memory. The shaders, the transfers and the packing view all ask here.

use rustc_hash::FxHashMap;

use crate::{Arena, FieldPath, Id, Packing, Shape, Stream, StreamId, StreamView, Vector, shape};

pub type BufferId = Id<Buffer>;

/// The buffers of a program.
///
/// A stream, or each vector inside a struct stream, has a buffer to itself. The streams of a packing group are
/// interleaved in one, in channel order and without the unused channels. Nothing is padded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub buffers: Arena<Buffer>,
    /// By stream, its leaves in storage order.
    slots: Vec<Vec<Slot>>,
}

/// An array of words: `stride` of them for each position of `shape`, row by row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The leaf's path, or `group2` for packing group 2.
    pub name: String,
    pub shape: Shape,
    pub stride: u32,
    pub group: Option<u32>,
}

impl Buffer {
    /// Its size for these values of the program's sizes, or `u64::MAX` if it is more.
    pub fn bytes(&self, sizes: &[u32]) -> u64 {
        shape::count(&self.shape, sizes).saturating_mul(u64::from(self.stride) * 4)
    }
}

/// The place of one leaf of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub stream: StreamId,
    pub path: FieldPath,
    pub ty: Vector,
    pub buffer: BufferId,
    /// Component `c` of element `i` is word `i * stride + offsets[c]` of the buffer.
    pub offsets: Vec<u32>,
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
        let mut slots = Vec::new();
        for (id, stream) in streams.iter() {
            let shape = || stream.shape.clone();
            let places = stream.element.leaves().into_iter().map(|leaf| {
                let (buffer, offsets) = if let Packing::Fixed { group: Some(group), channels } = stream.packing {
                    let used = used[&group];
                    let buffer = *groups.entry(group).or_insert_with(|| {
                        let (name, stride) = (format!("group{group}"), used.count_ones());
                        buffers.push(Buffer { name, shape: shape(), stride, group: Some(group) })
                    });
                    (buffer, channels.iter().map(|channel| (used & ((1 << channel) - 1)).count_ones()).collect())
                } else {
                    let (name, stride) = (stream.element.path_name(&stream.name, &leaf.path), leaf.ty.width.into());
                    (buffers.push(Buffer { name, shape: shape(), stride, group: None }), (0..stride).collect())
                };
                Slot { stream: id, path: leaf.path, ty: leaf.ty, buffer, offsets }
            });
            slots.push(places.collect());
        }
        Self { buffers, slots }
    }

    /// The leaves of `view`, in storage order.
    pub fn slots<'a>(&'a self, view: &StreamView) -> &'a [Slot] {
        let all = &self.slots[view.global.index()];
        let start = all.partition_point(|slot| slot.path < view.fields);
        let count = all[start..].partition_point(|slot| slot.path.starts_with(&view.fields));
        &all[start..start + count]
    }

    /// The leaves that lie in `buffer`.
    pub fn tenants(&self, buffer: BufferId) -> impl Iterator<Item = &Slot> {
        self.slots.iter().flatten().filter(move |slot| slot.buffer == buffer)
    }
}
