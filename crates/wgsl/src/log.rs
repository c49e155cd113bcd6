//! The log buffer, through which a shader hands over what it prints and which assertion fails first.
//!
//! A printed line takes the next *record* while there is one, and is counted in the status buffer in any case.
//!
//! Failures compete without a lock. A position's *rank* is the higher the earlier it is. The failure's record has a
//! word for each of its bits, which takes the maximum of the rank with that bit appended. So whatever the threads'
//! order, every word ends up with the bit of the first position. Only a thread that raises the highest rank so far
//! takes that trouble.

use cgis_opt::schedule::{Resource, WORD_BYTES};
use cgis_opt::ssa::Op;
use cgis_opt::{Kernel, MessageId, Plan};

use crate::MAX_POSITIONS;
use crate::module::{Access, Module, emit};
use crate::status::{FAILED, KEPT, PRINTED, PRINTED_CARRIES};

/// The records for the printed lines of one launch.
pub const RECORDS: u32 = 1000;

/// Where things lie in one kernel's log buffer: first the failure, and then the printed lines.
#[derive(Clone, Copy, Debug)]
pub struct LogLayout {
    /// The words of the failure: those of its message's number and its values, spread out.
    failure_words: u32,
    /// The words of a printed line: its position, its message's number and its values.
    record_words: u32,
}

/// A printed line or a failure, as a shader has left it.
pub struct Logged {
    pub position: u32,
    pub message: MessageId,
    pub words: Vec<u32>,
}

impl LogLayout {
    /// The layout for a kernel, which is empty unless that logs.
    pub fn of(plan: &Plan, kernel: &Kernel) -> Self {
        let mut layout = Self { failure_words: 0, record_words: 0 };
        for function in kernel.work.functions() {
            function.walk(&function.body, &mut |instruction| {
                let Op::Log { message, is_failure } = instruction.op else { return };
                let words = plan.messages.list[message].words;
                if is_failure {
                    layout.failure_words = layout.failure_words.max((1 + words) * u32::BITS);
                } else {
                    layout.record_words = layout.record_words.max(2 + words);
                }
            });
        }
        layout
    }

    /// The size of the buffer up to the end of so many records. With none, that is what must start as zero.
    pub fn bytes(self, records: u32) -> u64 {
        (u64::from(self.failure_words) + u64::from(records) * u64::from(self.record_words)) * u64::from(WORD_BYTES)
    }

    /// The printed lines in a buffer that ends after the last of them.
    pub fn lines(self, plan: &Plan, buffer: &[u32]) -> Vec<Logged> {
        let records = buffer[self.failure_words as usize..].chunks(self.record_words.max(1) as usize);
        records.map(|record| Logged::new(plan, record[0], &record[1..])).collect()
    }

    /// The failure in a buffer that has one.
    pub fn failure(self, plan: &Plan, buffer: &[u32]) -> Logged {
        let spread = buffer[..self.failure_words as usize].chunks(u32::BITS as usize);
        let words: Vec<u32> = spread.map(|bits| bits.iter().rev().fold(0, |word, bit| word << 1 | bit & 1)).collect();
        Logged::new(plan, MAX_POSITIONS - (buffer[0] >> 1), &words)
    }
}

impl Logged {
    /// `words` starts with the message's number, and may go on after its values.
    fn new(plan: &Plan, position: u32, words: &[u32]) -> Self {
        let message = MessageId::new(words[0] as usize);
        Self { position, message, words: words[1..][..plan.messages.list[message].words as usize].to_vec() }
    }
}

impl Module<'_> {
    /// Declares what a kernel needs if it logs. Its entry point sets `log_position`.
    pub(crate) fn declare_log(&mut self) {
        if self.kernel.effects.logs {
            self.bind_status();
            self.bind(Resource::Log, Access::ReadWrite, "logged", "atomic<u32>");
            self.globals.push_str("var<private> log_position: u32;\n\n");
        }
    }

    /// Emits the printing of a line with these `u32`s.
    pub(crate) fn log_line(&mut self, message: MessageId, values: &[String]) {
        let LogLayout { failure_words, record_words } = self.log;
        let next = self.routine("next record", "() -> u32", |m| {
            emit!(m, "if atomicAdd(&status[{PRINTED}], 1u) == 0xffffffffu {{");
            emit!(m, "atomicAdd(&status[{PRINTED_CARRIES}], 1u);\n}}");
            emit!(m, "if atomicLoad(&status[{KEPT}]) >= {RECORDS}u {{\nreturn {RECORDS}u;\n}}");
            emit!(m, "return atomicAdd(&status[{KEPT}], 1u);");
        });
        let record = self.hold(&format!("{next}()"));
        self.emit_if(&format!("{record} < {RECORDS}u"), |m| {
            let start = m.hold(&format!("{failure_words}u + {record} * {record_words}u"));
            let head = ["log_position".to_owned(), format!("{}u", message.index())];
            for (number, word) in head.iter().chain(values).enumerate() {
                emit!(m, "atomicStore(&logged[{start} + {number}u], {word});");
            }
        });
    }

    /// Emits the report of a failed assertion with these `u32`s.
    pub(crate) fn log_failure(&mut self, message: MessageId, values: &[String]) {
        self.has_loops = true;
        let spread = self.routine("spread bits", "(rank: u32, number: u32, word: u32)", |m| {
            emit!(m, "for (var bit = 0u; bit < 32u; bit += 1u) {{");
            emit!(m, "atomicMax(&logged[number * 32u + bit], (rank << 1u) | ((word >> bit) & 1u));\n}}");
        });
        let rank = self.hold(&format!("{MAX_POSITIONS}u - log_position"));
        self.emit_if(&format!("atomicMax(&status[{FAILED}], {rank}) < {rank}"), |m| {
            for (number, word) in [format!("{}u", message.index())].iter().chain(values).enumerate() {
                emit!(m, "{spread}({rank}, {number}u, {word});");
            }
        });
    }
}
