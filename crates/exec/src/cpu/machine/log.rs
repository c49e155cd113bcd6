//! Puts together the lines of a tile, whose words come one instruction at a time.

use cgis_opt::MessageId;

use super::execute::{Row, each};
use crate::cpu::logger::Logger;
use crate::cpu::tile::WIDTH;
use crate::log::Record;

/// The lines or the failures that one instruction has started.
#[derive(Default)]
pub(super) struct Lines {
    logger: Logger,
    /// Each with its lane.
    started: Vec<(usize, Record)>,
    are_failures: bool,
}

impl Lines {
    /// Starts a printed line in each lane of `mask`. The first lane has the position `first`.
    pub(super) fn start_lines(&mut self, message: MessageId, first: usize, mask: Row, live: u32) {
        self.finish();
        self.are_failures = false;
        self.start(message, first, mask, live);
    }

    /// The same for the reports of a failed assertion.
    pub(super) fn start_failures(&mut self, message: MessageId, first: usize, mask: Row, live: u32) {
        self.finish();
        self.are_failures = true;
        self.start(message, first, mask, live);
    }

    fn start(&mut self, message: MessageId, first: usize, mask: Row, live: u32) {
        each(live, |chunk| {
            let mask = mask.at(chunk).get();
            if mask != [0; WIDTH] {
                let lanes = (0..WIDTH).filter(|&at| mask[at] != 0).map(|at| chunk * WIDTH + at);
                let record = |lane| Record { message, position: (first + lane) as u32, words: Vec::new() };
                self.started.extend(lanes.map(|lane| (lane, record(lane))));
            }
        });
    }

    /// Adds a word to each.
    pub(super) fn add_word(&mut self, words: Row) {
        for (lane, record) in &mut self.started {
            record.words.push(words.at(*lane / WIDTH).get()[*lane % WIDTH]);
        }
    }

    /// Ends those that have been started, and returns all that has been logged.
    pub(super) fn finish(&mut self) -> &mut Logger {
        for (_, record) in self.started.drain(..) {
            self.logger.add(record, self.are_failures);
        }
        &mut self.logger
    }
}
