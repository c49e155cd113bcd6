//! JSON messages behind `Content-Length` headers, as LSP and DAP both send them. Internal to cgis, with no stable API.

use std::io::{self, BufRead, Read, Write};

use serde_json::Value;

/// The longest message that is read, in bytes.
const MAX_MESSAGE: u64 = 64 << 20;

/// How much of a header line's end is looked at.
const MAX_HEADER: usize = 1024;

/// The next message, or what is wrong with it. The outer error is the end of the input.
///
/// A header counts wherever it starts in a line, so reading finds its way back after a wrong length. No JSON string
/// can fake one, since it holds no raw line end.
pub fn read(input: &mut impl BufRead) -> io::Result<Result<Value, String>> {
    let mut announced = None;
    let length = loop {
        let line = line_end(input)?.to_ascii_lowercase();
        if let Some((_, length)) = line.rsplit_once("content-length:") {
            announced = length.trim().parse::<u64>().ok().or(announced);
        } else if line.trim().is_empty() {
            break announced;
        }
    };
    let Some(length) = length else {
        return Ok(Err("a message needs a Content-Length header with a number".into()));
    };
    if length > MAX_MESSAGE {
        return Ok(Err(format!("a message of {length} bytes is over the limit of {MAX_MESSAGE}")));
    }
    let mut body = Vec::new();
    if (input.take(length).read_to_end(&mut body)? as u64) < length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    tracing::trace!("read {}", String::from_utf8_lossy(&body));
    let message = serde_json::from_slice(&body).or_else(|_| serde_json::from_str(&repair(&body)));
    Ok(message.map_err(|error| format!("the message is not JSON: {error}")))
}

/// Writes one message.
pub fn write(output: &mut impl Write, message: &Value) -> io::Result<()> {
    let body = message.to_string();
    tracing::trace!("writing {body}");
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    output.flush()
}

/// The end of the next line, however long that is.
fn line_end(input: &mut impl BufRead) -> io::Result<String> {
    let mut line = Vec::new();
    while line.last() != Some(&b'\n') {
        line.drain(..line.len().saturating_sub(MAX_HEADER));
        if input.take(MAX_HEADER as u64).read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok(String::from_utf8_lossy(&line).into_owned())
}

/// Puts placeholders for stray bytes and halves of surrogate pairs. Editors send both, and to drop such an edit would
/// leave the document out of step.
fn repair(body: &[u8]) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let text = cgis_syntax::decode(body);
    let (mut repaired, mut rest) = (String::new(), text.as_str());
    while let Some(start) = rest.find('\\') {
        repaired += &rest[..start];
        rest = &rest[start..];
        let (length, kept) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (12, true),
            (Some(0xD800..0xE000), _) => (6, false),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, true),
        };
        repaired += if kept { &rest[..length] } else { "\\uFFFD" };
        rest = &rest[length..];
    }
    repaired + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(mut input: &[u8]) -> Vec<Option<Value>> {
        std::iter::from_fn(|| read(&mut input).ok()).map(Result::ok).collect()
    }

    #[test]
    fn reading_goes_on_after_a_bad_frame() {
        let long = format!("Content-Length: 99999999999\r\n\r\n{}", "x".repeat(10 * MAX_HEADER + 1020));
        for bad in
            ["Content-Length: 2\r\n\r\n{\"a\": 1}", "Content-Length: many\r\n\r\n{}", "Other: 1\r\n\r\n{}", &long]
        {
            let input = format!("{bad}content-length: 1\r\nContent-Type: any\r\n\r\n7");
            assert_eq!(all(input.as_bytes()), [None, Some(7.into())], "{bad}");
        }
    }

    #[test]
    fn broken_characters_become_placeholders() {
        let body = b"\"\\ud83d \xe9 \\ud83d\\ude00 \\\\ud83d\"";
        let input = [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat();
        assert_eq!(all(&input), [Some("\u{FFFD} \u{FFFD} 😀 \\ud83d".into())]);
    }
}
