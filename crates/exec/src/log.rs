//! What kernels print, and the assertions that fail in them.

use cgis_ir::{Codec, Constant, Span, shape};
use cgis_opt::{MessageId, Piece, Plan};

/// The most printed lines that a run keeps.
pub const MAX_PRINTED_LINES: usize = 1000;

/// What one launch has logged.
#[derive(Debug, Default)]
pub(crate) struct Log {
    /// Any [`MAX_PRINTED_LINES`] of the printed lines, or all if there are fewer. Those of one position are in order.
    pub(crate) records: Vec<Record>,
    /// The number of all printed lines.
    pub(crate) count: u64,
    /// The failed assertion of the first position that has one.
    pub(crate) failure: Option<Record>,
}

/// One execution of a `print`, or one failed `assert`.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub(crate) message: MessageId,
    /// Its position's number in storage order.
    pub(crate) position: u32,
    /// The arguments of [`cgis_opt::ssa::Op::Log`], after the condition.
    pub(crate) words: Vec<u32>,
}

/// The lines that a session has printed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Printed {
    /// At most [`MAX_PRINTED_LINES`], in the order of the launches, and within one by position.
    pub lines: Vec<Line>,
    /// The number of all lines, kept or not.
    pub count: u64,
}

/// What one position gave to a `print`, or to an `assert` that failed.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// The statement.
    pub span: Span,
    /// The position, x first. A step of CONTROL has none.
    pub element: Option<Vec<u32>>,
    pub parts: Vec<LinePart>,
}

/// One argument in a [`Line`].
#[derive(Clone, Debug, PartialEq)]
pub enum LinePart {
    Text(String),
    Value(Constant),
}

impl Printed {
    /// Adds the lines of a launch with these extents.
    pub(crate) fn add(&mut self, plan: &Plan, extents: &[u32], mut records: Vec<Record>, count: u64) {
        records.sort_by_key(|record| record.position);
        records.truncate(MAX_PRINTED_LINES - self.lines.len());
        self.lines.extend(records.iter().map(|record| Line::new(plan, extents, record)));
        self.count += count;
    }
}

impl Line {
    pub(crate) fn new(plan: &Plan, extents: &[u32], record: &Record) -> Self {
        let message = &plan.messages.list[record.message];
        // The words of a value are its stored form.
        let mut rest: &[u8] = bytemuck::cast_slice(&record.words);
        let mut parts = Vec::new();
        for piece in &message.pieces {
            parts.push(match piece {
                Piece::Text(text) => LinePart::Text(text.clone()),
                Piece::Value(ty) => {
                    let codec = Codec::new(ty, None);
                    let stored = rest.split_off(..codec.bytes()).expect("a record has the words of its message");
                    LinePart::Value(Constant::new(ty.clone(), codec.decode(stored)))
                }
            });
        }
        let element = (!extents.is_empty()).then(|| shape::position(record.position.into(), extents));
        Self { span: message.span, element, parts }
    }
}
