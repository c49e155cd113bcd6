//! A program's global data: sizes, scalars and streams.

use serde::{Deserialize, Serialize};

use crate::{FieldPath, Flow, Format, Formula, Id, Name, Span, Type};

pub type SizeId = Id<Size>;
pub type ScalarId = Id<Scalar>;
pub type StreamId = Id<Stream>;

/// One to three sizes, the fastest-running first: `<W,H>` is `H` rows of `W` elements.
pub type Shape = Vec<SizeId>;

/// A size of streams. Its value is between 1 and `i32::MAX`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Size {
    /// Its text: `W`, `256` or `(N + 1)`.
    pub name: Name,
    pub rule: SizeRule,
    pub span: Span,
}

/// Where a size's value comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SizeRule {
    Fixed(u32),
    /// From the host.
    Named,
    /// An `int` computed from named sizes.
    Derived(Formula),
}

/// What a step needs of two sizes. It is checked before a run starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constraint {
    pub left: SizeId,
    pub relation: Relation,
    pub right: SizeId,
    /// The streams that have those sizes.
    pub streams: [StreamId; 2],
    pub span: Span,
}

/// How the sizes of a [`Constraint`] relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Relation {
    Equals,
    Divides,
}

/// Who may touch a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    Extern(Flow),
    Intern,
    /// Not declared in INTERFACE: a variable or a condition of CONTROL, a local stream, or the value that an `expect`
    /// line asks for.
    Hidden,
}

impl Access {
    /// What the program itself may do with the data.
    pub const fn flow(self) -> Flow {
        match self {
            Self::Extern(Flow::In) => Flow::In,
            Self::Extern(Flow::Out | Flow::InOut) | Self::Intern | Self::Hidden => Flow::InOut,
        }
    }
}

/// A global that holds one value. It starts as zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scalar {
    pub name: Name,
    pub ty: Type,
    pub access: Access,
    pub span: Span,
}

/// A global array. It starts as zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    pub name: Name,
    pub element: Type,
    pub shape: Shape,
    pub access: Access,
    pub packing: Packing,
    pub span: Span,
}

/// What a stream's declaration says about its place in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Packing {
    #[default]
    Free,
    /// Fixed channels, and perhaps a group whose streams lie together.
    Fixed {
        group: Option<u32>,
        channels: Channels,
    },
    Matrix,
    Vector,
    /// Its elements are vectors, of a type that the format can store.
    Narrow(Format),
}

impl Packing {
    /// The format of a stream's components, if they are not stored as their type.
    pub fn format(self) -> Option<Format> {
        match self {
            Self::Narrow(format) => Some(format),
            Self::Free | Self::Fixed { .. } | Self::Matrix | Self::Vector => None,
        }
    }
}

impl Stream {
    /// The format of its packing, if that has one.
    pub fn format(&self) -> Option<Format> {
        self.packing.format()
    }
}

/// A set of the channels R, G, B and A, as bits 0 to 3.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Channels(pub u8);

impl Channels {
    /// The channels' letters.
    pub const LETTERS: [char; 4] = ['R', 'G', 'B', 'A'];

    /// The numbers of the channels in the set, rising. Component `i` of a stream lies in the `i`th.
    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..4).filter(move |channel| self.0 >> channel & 1 == 1)
    }
}

impl std::fmt::Display for Channels {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.iter().try_for_each(|channel| write!(f, "{}", Self::LETTERS[usize::from(channel)]))
    }
}

/// Something that has a value while a program runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Size(SizeId),
    Scalar(ScalarView),
    Stream(StreamView),
}

impl Target {
    /// Whether the two have a component in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => a.overlaps(b),
            (Self::Stream(a), Self::Stream(b)) => a.overlaps(b),
            (Self::Size(_) | Self::Scalar(_) | Self::Stream(_), _) => self == other,
        }
    }
}

impl From<&Self> for Target {
    fn from(target: &Self) -> Self {
        target.clone()
    }
}

impl From<&ScalarView> for Target {
    fn from(view: &ScalarView) -> Self {
        Self::Scalar(view.clone())
    }
}

impl From<&StreamView> for Target {
    fn from(view: &StreamView) -> Self {
        Self::Stream(view.clone())
    }
}

/// A global, or a part inside it. For a stream, that is the stream of its elements' fields, and the path leads into no
/// array or matrix.
#[derive(Debug, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct View<T> {
    pub global: Id<T>,
    pub fields: FieldPath,
}

pub type ScalarView = View<Scalar>;
pub type StreamView = View<Stream>;

impl<T> View<T> {
    /// Whether the two have a component in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.global == other.global && paths_overlap(&self.fields, &other.fields)
    }
}

/// Whether one path into a value leads through, or to the end of, the other.
pub fn paths_overlap(a: &[u32], b: &[u32]) -> bool {
    a.starts_with(b) || b.starts_with(a)
}

impl<T> From<Id<T>> for View<T> {
    fn from(global: Id<T>) -> Self {
        Self { global, fields: Vec::new() }
    }
}

// Deriving these would ask the same of `T`.
impl<T> Clone for View<T> {
    fn clone(&self) -> Self {
        Self { global: self.global, fields: self.fields.clone() }
    }
}

impl<T> PartialEq for View<T> {
    fn eq(&self, other: &Self) -> bool {
        self.global == other.global && self.fields == other.fields
    }
}

impl<T> Eq for View<T> {}

impl<T> std::hash::Hash for View<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.global, &self.fields).hash(state);
    }
}
