//! What positions print. Of a launch's lines the first are kept, so they do not depend on the number of threads.

use parking_lot::Mutex;

use crate::log::{Log, MAX_PRINTED_LINES, Record};

/// What one thread has logged.
#[derive(Default)]
pub(super) struct Logger {
    log: Log,
    /// The position from which on it has no room for lines.
    full_at: Option<u32>,
}

/// Drops all lines but the first. Those of one position stay in order.
fn keep_first(records: &mut Vec<Record>) {
    records.sort_by_key(|record| record.position);
    records.truncate(MAX_PRINTED_LINES);
}

impl Logger {
    /// Takes a line, or an assertion that has failed.
    pub(super) fn add(&mut self, record: Record, is_failure: bool) {
        if is_failure { self.fail(record) } else { self.print(record) }
    }

    fn print(&mut self, line: Record) {
        if self.log.records.len() > 2 * MAX_PRINTED_LINES {
            keep_first(&mut self.log.records);
            self.full_at = self.log.records.last().map(|record| record.position);
        }
        self.log.count += 1;
        if self.full_at.is_none_or(|full_at| line.position < full_at) {
            self.log.records.push(line);
        }
    }

    fn fail(&mut self, failure: Record) {
        if self.log.failure.as_ref().is_none_or(|first| failure.position < first.position) {
            self.log.failure = Some(failure);
        }
    }

    /// Moves its records into those of the launch. It takes the lock only if it has any.
    pub(super) fn hand_in(&mut self, all: &Mutex<Log>) {
        if self.log.count == 0 && self.log.failure.is_none() {
            return;
        }
        let all = &mut *all.lock();
        let Log { records, count, failure } = std::mem::take(&mut self.log);
        all.records.extend(records);
        keep_first(&mut all.records);
        all.count += count;
        all.failure = all.failure.take().into_iter().chain(failure).min_by_key(|record| record.position);
    }
}
