//! What positions print. Of a launch's lines the first are kept, so they do not depend on the number of threads.

use cgis_opt::MessageId;

use super::execute::{Row, each};
use crate::cpu::tile::WIDTH;
use crate::log::{Log, MAX_PRINTED_LINES, Record};

/// What one thread has logged.
#[derive(Default)]
pub(super) struct Logger {
    log: Log,
    /// The position from which on it has no room for lines.
    full_at: Option<u32>,
    /// The lanes of the last records, which still wait for their words.
    printing: Vec<usize>,
    /// The same for the failure.
    failing: Option<usize>,
}

/// Drops all lines but the first. Those of one position stay in order.
fn keep_first(records: &mut Vec<Record>) {
    records.sort_by_key(|record| record.position);
    records.truncate(MAX_PRINTED_LINES);
}

/// Calls `visit` with each lane in which `mask` holds.
fn each_lane(mask: Row, live: u32, mut visit: impl FnMut(usize)) {
    each(live, |chunk| {
        let mask = mask.at(chunk).get();
        if mask != [0; WIDTH] {
            (0..WIDTH).filter(|&at| mask[at] != 0).for_each(|at| visit(chunk * WIDTH + at));
        }
    });
}

impl Logger {
    /// Starts a line in the lanes of `mask`. The first lane has the position `start`.
    pub(super) fn print(&mut self, message: MessageId, start: usize, mask: Row, live: u32) {
        self.end_records();
        if self.log.records.len() > 2 * MAX_PRINTED_LINES {
            keep_first(&mut self.log.records);
            self.full_at = self.log.records.last().map(|record| record.position);
        }
        each_lane(mask, live, |lane| {
            let position = (start + lane) as u32;
            self.log.count += 1;
            if self.full_at.is_none_or(|full_at| position < full_at) {
                self.log.records.push(Record { message, position, words: Vec::new() });
                self.printing.push(lane);
            }
        });
    }

    /// The same for an assertion that fails in these lanes.
    pub(super) fn fail(&mut self, message: MessageId, start: usize, mask: Row, live: u32) {
        self.end_records();
        each_lane(mask, live, |lane| {
            let position = (start + lane) as u32;
            if self.log.failure.as_ref().is_none_or(|first| position < first.position) {
                self.log.failure = Some(Record { message, position, words: Vec::new() });
                self.failing = Some(lane);
            }
        });
    }

    fn end_records(&mut self) {
        self.printing.clear();
        self.failing = None;
    }

    /// Adds a word to each record that was started last.
    pub(super) fn add_word(&mut self, words: Row) {
        let printed = self.log.records.iter_mut().rev().zip(self.printing.iter().rev());
        for (record, &lane) in printed.chain(self.log.failure.iter_mut().zip(&self.failing)) {
            record.words.push(words.at(lane / WIDTH).get()[lane % WIDTH]);
        }
    }

    /// Whether it has anything to hand in.
    pub(super) fn has_logged(&self) -> bool {
        self.log.count > 0 || self.log.failure.is_some()
    }

    /// Moves its records into those of the launch.
    pub(super) fn hand_in(&mut self, all: &mut Log) {
        let Log { records, count, failure } = std::mem::take(&mut self.log);
        all.records.extend(records);
        keep_first(&mut all.records);
        all.count += count;
        all.failure = all.failure.take().into_iter().chain(failure).min_by_key(|record| record.position);
    }
}
