//! Runs compiled code on one thread, and answers its requests.
//!
//! The code keeps each access inside an array of the size that it was compiled for. This module checks that the memory
//! has those sizes, and that each area lies inside the domain. Together, that makes running it safe.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::AtomicU32;

use cgis_ir::{Bits, BufferId, scalar};
use cgis_opt::MessageId;
use cgis_opt::ssa::Statement;

use crate::Code;
use crate::frame::{
    ALIGNMENT, AREA, Computation, FINISHED, OPERATIONS, Offset, Pointer, RECORD_COUNT, REQUEST, Request, WORD_BYTES,
};
use crate::lower::PITCH;
use crate::schedule::MAX_EXTENT;

/// The words that a join may read past the end of its operands.
pub const SPARE_WORDS: usize = 128;

/// The entry of a record that stores nothing.
pub const NO_ENTRY: u32 = u32::MAX;

/// What code needs done while it runs.
pub trait Host {
    /// Why the code must not go on.
    type Stop;

    /// A loop has run for a while. Of those that are open, the one with this statement has made the most iterations.
    fn poll(&mut self, longest: Option<(Statement, u64)>) -> Result<(), Self::Stop>;

    /// Takes the next records of the destination with this number.
    fn record(&mut self, destination: usize, records: Records) -> Result<(), Self::Stop>;

    /// Takes a line, or a failed assertion, of the position with this number.
    fn log(&mut self, message: MessageId, is_failure: bool, position: u32, words: Vec<u32>);
}

/// Stores to one destination, in the order `for row in 0..len { for site in 0..sites }`.
///
/// Each site has a column with the entry in the buffer, or [`NO_ENTRY`]. A column for each word of the
/// destination's components follows, with the low word first and not yet narrowed to a format.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    pub sites: usize,
    pub len: usize,
    /// The words from the start of one column to that of the next.
    pub pitch: usize,
    /// All `pitch` words of all columns.
    pub words: &'a [u32],
}

impl<'a> Records<'a> {
    /// For each site, the words of its columns, if a value has so many words.
    #[inline(always)]
    pub fn by_site(self, value_words: usize) -> std::slice::ChunksExact<'a, u32> {
        let site_words = (1 + value_words) * self.pitch;
        self.words[..self.sites * site_words].chunks_exact(site_words)
    }
}

/// A rectangle of positions.
#[derive(Clone, Debug)]
pub struct Area {
    pub x: Range<u32>,
    pub y: Range<u32>,
    pub z: u32,
}

/// Lists of values that belong to no stream. Each has a row for each word of a value, and rows are `pitch` words apart.
pub struct Rows<'a> {
    pub words: &'a mut [u32],
    pub pitch: usize,
}

/// One thread's state for one piece of code, with the memory of one launch.
pub struct Worker<'a> {
    code: &'a Code,
    /// The frame starts at the first of these words that is aligned.
    words: Vec<u32>,
    start: usize,
    /// Those that the code runs over.
    extents: [u32; 3],
    operations: u64,
    memory: PhantomData<&'a [AtomicU32]>,
}

impl<'a> Worker<'a> {
    /// A worker for a launch that the code [can run](Code::can_run). `buffer` gives the words of a buffer as they were
    /// before the launch, and those that the launch writes.
    pub fn new(
        code: &'a Code,
        extents: [u32; 3],
        buffer: impl Fn(BufferId) -> [&'a [AtomicU32]; 2],
        scalars: &'a [u8],
    ) -> Self {
        assert!(code.can_run(extents) && scalars.len() >= code.scalar_bytes);
        assert!(code.buffer_words.iter().all(|&(id, words)| buffer(id).iter().all(|it| it.len() >= words)));
        let words = vec![0_u32; (code.frame.bytes() + ALIGNMENT).div_ceil(WORD_BYTES)];
        let start = words.as_ptr().addr().wrapping_neg() % ALIGNMENT / WORD_BYTES;
        let extents = if code.is_flattened { code.extents } else { extents };
        let mut worker = Self { code, words, start, extents, operations: 0, memory: PhantomData };
        for (offset, words) in &code.frame.constants {
            worker.frame(*offset)[..words.len()].copy_from_slice(words);
        }
        for &(pointer, offset) in &code.frame.pointers {
            let address = match pointer {
                Pointer::Old(id) => buffer(id)[0].as_ptr().expose_provenance(),
                Pointer::New(id) => buffer(id)[1].as_ptr().expose_provenance(),
                Pointer::Scalars => scalars.as_ptr().expose_provenance(),
                Pointer::Result(_) | Pointer::Earlier(_) | Pointer::Later(_) => continue,
            };
            worker.set_wide(offset, address as u64);
        }
        worker
    }

    /// The operations that the code has counted so far.
    pub fn operations(&self) -> u64 {
        self.operations
    }

    /// Runs the positions with these numbers in storage order. Results that belong to no stream go to `rows`, from `to`
    /// on.
    ///
    /// Code for subtrees runs only whole groups, or whole vectors if its values are not neighbours.
    pub fn run<H: Host>(
        &mut self,
        mut positions: Range<usize>,
        rows: &mut Rows,
        mut to: usize,
        host: &mut H,
    ) -> Result<(), H::Stop> {
        let [width, height, _] = self.extents.map(|extent| extent as usize);
        while !positions.is_empty() {
            let (x, row) = if positions.start < width {
                (positions.start, 0)
            } else {
                (positions.start % width, positions.start / width)
            };
            let (y, z) = if row < height { (row, 0) } else { (row % height, row / height) };
            let most = positions.len().min(MAX_EXTENT as usize);
            let size =
                if x == 0 && most > width { [width, (most / width).min(height - y)] } else { [most.min(width - x), 1] };
            let area = Area { x: x as u32..(x + size[0]) as u32, y: y as u32..(y + size[1]) as u32, z: z as u32 };
            self.point_to_rows(rows, [to, usize::MAX, usize::MAX], size[0] * size[1] / self.code.neighbours);
            self.run_area(&area, host)?;
            positions.start += size[0] * size[1];
            to += size[0] * size[1];
        }
        Ok(())
    }

    /// Runs one layer of a [tile](Code::tile).
    pub fn run_tile<H: Host>(&mut self, area: &Area, host: &mut H) -> Result<(), H::Stop> {
        self.point_to_rows(&mut Rows { words: &mut [], pitch: 0 }, [usize::MAX; 3], 0);
        self.run_area(area, host)
    }

    /// Joins so many pairs of values, forwards. `starts` says where the results go, and where the earlier and the later
    /// values start.
    pub fn join<H: Host>(
        &mut self,
        rows: &mut Rows,
        starts: [usize; 3],
        count: usize,
        host: &mut H,
    ) -> Result<(), H::Stop> {
        self.point_to_rows(rows, starts, count);
        self.run_area(&Area { x: 0..u32::try_from(count).expect("a join is short"), y: 0..1, z: 0 }, host)
    }

    /// Gives the code the addresses of its rows, for so many positions. It panics if a row is too short.
    #[inline]
    fn point_to_rows(&mut self, rows: &mut Rows, [to, earlier, later]: [usize; 3], count: usize) {
        let read = if self.code.joins_neighbours { 2 * count } else { count } + SPARE_WORDS;
        let all = rows.words.as_mut_ptr().expose_provenance();
        for &(pointer, offset) in &self.code.frame.pointers {
            let (word, start, len) = match pointer {
                Pointer::Result(word) => (word, to, count),
                Pointer::Earlier(word) => (word, earlier, read),
                Pointer::Later(word) => (word, later, read),
                Pointer::Old(_) | Pointer::New(_) | Pointer::Scalars => continue,
            };
            let start = start.saturating_add(word.saturating_mul(rows.pitch));
            assert!(start.saturating_add(len) <= rows.words.len(), "a row is long enough");
            self.set_wide(offset, (all + start * WORD_BYTES) as u64);
        }
    }

    #[allow(unsafe_code, reason = "it enters the code")]
    fn run_area<H: Host>(&mut self, Area { x, y, z }: &Area, host: &mut H) -> Result<(), H::Stop> {
        let [width, height, depth] = self.code.extents;
        assert!(!x.is_empty() && !y.is_empty() && x.end <= width && y.end <= height && *z < depth);
        for (offset, value) in AREA.into_iter().zip([x.start, x.end, y.start, y.end, *z]) {
            self.frame(offset)[0] = value;
        }
        let code = self.code;
        // SAFETY: `new` has laid the frame out and checked the buffers, `point_to_rows` the rows, and this the area.
        unsafe { code.executable.start(self.frame(0).as_mut_ptr().cast()) };
        while self.frame(REQUEST)[0] != FINISHED {
            let request = &code.frame.requests[self.frame(REQUEST)[0] as usize];
            self.answer(request, host)?;
            // SAFETY: the code has just returned with a request, and the answer changes only the request's operands.
            unsafe { code.executable.resume(self.frame(0).as_mut_ptr().cast()) };
        }
        self.operations += self.wide(OPERATIONS);
        Ok(())
    }

    /// The words of the frame from some place on.
    #[inline]
    fn frame(&mut self, offset: Offset) -> &mut [u32] {
        &mut self.words[self.start + offset as usize / WORD_BYTES..]
    }

    #[inline]
    fn wide(&mut self, offset: Offset) -> u64 {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&self.frame(offset)[..2]))
    }

    #[inline]
    fn set_wide(&mut self, offset: Offset, value: u64) {
        self.frame(offset)[..2].copy_from_slice(&bytemuck::cast::<u64, [u32; 2]>(value));
    }

    fn answer<H: Host>(&mut self, request: &Request, host: &mut H) -> Result<(), H::Stop> {
        match *request {
            Request::Compute { computation, operands } => self.compute(computation, operands),
            Request::Poll(ref loops) => {
                let iterations =
                    |&(statement, place): &(Option<Statement>, Offset)| Some((statement?, self.wide(place)));
                return host.poll(loops.iter().filter_map(iterations).max_by_key(|&(_, iterations)| iterations));
            }
            Request::Records { destination, sites, columns, words } => {
                let len = self.frame(RECORD_COUNT)[0] as usize;
                return host
                    .record(destination, Records { sites, len, pitch: PITCH, words: &self.frame(columns)[..words] });
            }
            Request::Log { message, is_failure, columns, words } => {
                let [width, height, _] = self.extents;
                let Code { lanes, vector_lanes, .. } = self.code;
                let columns = self.frame(columns);
                for lane in (0..*lanes).filter(|&lane| columns[lane] != 0) {
                    let word = |column: usize| columns[column * vector_lanes + lane];
                    let position = word(1) + width * (word(2) + height * word(3));
                    host.log(message, is_failure, position, (4..4 + words).map(word).collect());
                }
            }
        }
        Ok(())
    }

    fn compute(&mut self, computation: Computation, operands: [Offset; 2]) {
        let (from, to) = computation.types();
        let mut results = [0; crate::isa::MAX_LANES];
        let mut last: Option<([Bits; 2], Bits)> = None;
        for (lane, result) in results[..self.code.vector_lanes].iter_mut().enumerate() {
            let [a, b] = operands.map(|start| {
                let place = start + (lane * from.bytes() as usize) as Offset;
                if from.is_64_bit() { self.wide(place) } else { self.frame(place)[0].into() }
            });
            // Often all lanes are alike.
            *result = match (last, computation) {
                (Some((operands, result)), _) if operands == [a, b] => result,
                (_, Computation::Unary(op, ty)) => scalar::unary(op, ty, a),
                (_, Computation::Binary(op, ty)) => scalar::binary(op, ty, a, b),
                (_, Computation::Convert(from, to)) => scalar::convert(from, to, a),
            };
            last = Some(([a, b], *result));
        }
        for (lane, &result) in results[..self.code.vector_lanes].iter().enumerate() {
            let place = operands[0] + (lane * to.bytes() as usize) as Offset;
            if to.is_64_bit() { self.set_wide(place, result) } else { self.frame(place)[0] = result as u32 }
        }
    }
}
