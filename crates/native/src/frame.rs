//! The *frame*: the memory that one thread's code has to itself, and through which it talks with Rust.
//!
//! It holds the arguments, the constants, the spilled registers and the local arrays, so the code needs no stack.

use cgis_ir::BufferId;
use cgis_ir::{Base, BinaryOp, UnaryOp};
use cgis_opt::MessageId;
use cgis_opt::ssa::Statement;
use rustc_hash::FxHashMap;

use crate::isa::Isa;

/// The bytes from the start of the frame.
pub(crate) type Offset = i32;

/// The number of the request with which the code has returned, or [`FINISHED`].
pub(crate) const REQUEST: Offset = 0;
pub(crate) const FINISHED: u32 = u32::MAX;
/// The address at which it goes on after a request.
pub(crate) const RESUME: Offset = 8;
/// The positions of a call: the start and the end along x, the same along y, and z.
pub(crate) const AREA: [Offset; 5] = [16, 20, 24, 28, 32];
/// The number of records that a request hands over.
pub(crate) const RECORD_COUNT: Offset = 36;
/// The operations that all calls have counted, in 64 bits.
pub(crate) const OPERATIONS: Offset = 40;
const HEADER_BYTES: usize = 48;

/// The alignment of the frame, which is that of a cache line and of the widest vector.
pub(crate) const ALIGNMENT: usize = 64;

pub(crate) const WORD_BYTES: usize = size_of::<u32>();

/// An address that Rust puts into the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pointer {
    /// That of a buffer as it was before the launch.
    Old(BufferId),
    /// That of where its new contents go.
    New(BufferId),
    Scalars,
    /// That of the row that takes this word of the results.
    Result(usize),
    /// Those of the rows that have this word of the two values of a join.
    Earlier(usize),
    Later(usize),
}

/// An operation that Rust does for the code, lane by lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Computation {
    Unary(UnaryOp, Base),
    Binary(BinaryOp, Base),
    Convert(Base, Base),
}

impl Computation {
    /// The type of its operands, and that of its result.
    pub(crate) fn types(self) -> (Base, Base) {
        match self {
            Self::Unary(_, ty) | Self::Binary(_, ty) => (ty, ty),
            Self::Convert(from, to) => (from, to),
        }
    }
}

/// What the code asks for when it returns before its end.
#[derive(Clone, Debug)]
pub(crate) enum Request {
    /// The operands lie at these places, and the result goes to the first.
    Compute { computation: Computation, operands: [Offset; 2] },
    /// Whether it may go on. For each long loop that it is in, this has the statement and the place of its 64-bit count
    /// of iterations.
    Poll(Vec<(Option<Statement>, Offset)>),
    /// Takes the records of a destination, whose columns start here.
    Records { destination: usize, sites: usize, columns: Offset, words: usize },
    /// Columns of one word for each lane: whether it logs, its three coordinates, and the words of the message.
    Log { message: MessageId, is_failure: bool, columns: Offset, words: usize },
}

/// What lies where in a frame, and what it starts with.
#[derive(Default)]
pub(crate) struct FrameLayout {
    bytes: usize,
    /// All else starts as zeros.
    pub(crate) constants: Vec<(Offset, Vec<u32>)>,
    pub(crate) pointers: Vec<(Pointer, Offset)>,
    pub(crate) requests: Vec<Request>,
    constant_places: FxHashMap<Vec<u32>, Offset>,
    /// The place and the size of the scratch memory.
    scratch: (Offset, usize),
}

impl FrameLayout {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes.max(HEADER_BYTES)
    }

    /// Sets aside so many bytes, aligned as a number or a vector of that size would be.
    pub(crate) fn reserve(&mut self, bytes: usize) -> Offset {
        let start = self.bytes().next_multiple_of(bytes.next_power_of_two().min(ALIGNMENT));
        self.bytes = start + bytes;
        Offset::try_from(self.bytes).expect("a frame is far smaller than 2 GiB");
        start as Offset
    }

    /// The place of some words that never change.
    pub(crate) fn constant(&mut self, words: &[u32]) -> Offset {
        if let Some(&known) = self.constant_places.get(words) {
            return known;
        }
        let offset = self.reserve(words.len() * WORD_BYTES);
        self.constants.push((offset, words.to_vec()));
        self.constant_places.insert(words.to_vec(), offset);
        offset
    }

    pub(crate) fn pointer(&mut self, pointer: Pointer) -> Offset {
        if let Some(&(_, known)) = self.pointers.iter().find(|&&(other, _)| other == pointer) {
            return known;
        }
        let offset = self.reserve(size_of::<usize>());
        self.pointers.push((pointer, offset));
        offset
    }

    /// The number of a new request.
    pub(crate) fn request(&mut self, request: Request) -> u32 {
        self.requests.push(request);
        self.requests.len() as u32 - 1
    }

    /// Memory for a moment. The next caller may get the same.
    pub(crate) fn scratch(&mut self, bytes: usize) -> Offset {
        if self.scratch.1 < bytes {
            self.scratch = (self.reserve(bytes), bytes);
        }
        self.scratch.0
    }
}

/// The vectors that the operands of a [`Request::Compute`] may take.
pub(crate) const OPERAND_VECTORS: usize = 4;

/// The places of its one or two operands, in such memory from `start` on.
pub(crate) fn operand_places(start: Offset, isa: Isa, count: usize) -> [Offset; 2] {
    [start, start + (OPERAND_VECTORS / 2 * isa.vector_bytes() * (count - 1)) as Offset]
}
