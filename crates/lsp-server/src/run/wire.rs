//! What a server and its worker say to each other.

use std::io::{self, BufRead, Read};
use std::time::Duration;

use cgis_debug::{Answer, Inquiry};
use cgis_run::{Progress, Report, RunOptions, Runnable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Starts each message, so that whatever a driver prints between them can be skipped.
const MARK: &[u8] = b"cgis\0";

/// To the worker.
#[derive(Serialize, Deserialize)]
pub(super) struct WorkRequest {
    pub(super) runnable: Runnable,
    pub(super) options: RunOptions,
    /// For a tuning, how long it may search.
    pub(super) budget: Option<Duration>,
    /// For a trace or a capture, the question.
    pub(super) inquiry: Option<Inquiry>,
}

/// From the worker.
#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Progress(Progress),
    Done(Box<Done>),
}

/// How a run has ended.
#[derive(Serialize, Deserialize)]
pub(super) struct Done {
    pub(super) report: Report,
    /// That of a trace or a capture.
    pub(super) answer: Option<Answer>,
    /// Whether the worker has left its device busy, and is of no more use.
    pub(super) stuck: bool,
}

/// A message, framed. One that cannot be encoded (for a path that is not UTF-8) is empty, and fails to decode.
pub(super) fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = [MARK, &0u64.to_le_bytes()].concat();
    let head = bytes.len();
    if postcard::to_io(message, &mut bytes).is_err() {
        bytes.truncate(head);
    }
    let length = (bytes.len() - head) as u64;
    bytes[MARK.len()..head].copy_from_slice(&length.to_le_bytes());
    bytes
}

/// The next message.
pub(super) fn read<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<T> {
    let mut bytes = Vec::new();
    while !bytes.ends_with(MARK) {
        bytes.clear();
        if input.read_until(0, &mut bytes)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut length = [0; 8];
    input.read_exact(&mut length)?;
    bytes.clear();
    input.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_between_messages_is_skipped() {
        let bytes = [b"a driver's \0 remark\n".to_vec(), encode(&7u32), b"more".to_vec(), encode(&0u32)].concat();
        let mut input = &bytes[..];
        assert_eq!([(); 3].map(|()| read::<u32>(&mut input).ok()), [Some(7), Some(0), None]);
    }
}
