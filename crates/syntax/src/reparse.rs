//! Puts a file together from chunks, and after an edit parses only the chunks that can differ.
//!
//! A chunk is a function of the text within its reach and of the [`Context`] before it. So an old
//! chunk is still right if the edit lies beyond its reach, or if the edit lies before it and the
//! parser arrives at its start in the same context.

use std::sync::Arc;

use rowan::GreenToken;

use crate::parser::{Chunk, Context, TokenCache, chunk};
use crate::{ErrorKind, GreenNode, MAX_BYTES, Parse, SyntaxError, SyntaxKind, TextRange, TextSize};

/// Parses all of `text`.
pub(crate) fn parse(text: &str) -> Parse {
    let mut cache = TokenCache::default();
    assemble(text, |offset, context| Arc::new(chunk(text, offset, context, &mut cache)))
}

/// Parses the text of `old` after an edit.
pub(crate) fn reparse(old: &Parse, deleted: TextRange, inserted: &str) -> Parse {
    let [start, end] = [deleted.start(), deleted.end()].map(|at| old.text.floor_char_boundary(at.into()));
    let text = [&old.text[..start], inserted, &old.text[end..]].concat();
    let [start, old_end] = [start, end].map(|at| TextSize::of(&old.text[..at]));
    let new_end = start + TextSize::of(inserted);
    // Where an offset after the edit was before it.
    let shifted = |offset: TextSize| offset.checked_sub(new_end).map(|distance| old_end + distance);

    let starts = old.chunks.iter().scan(TextSize::new(0), |at, chunk| Some(std::mem::replace(at, *at + chunk.len)));
    let starts: Vec<_> = starts.collect();
    let index_of = |old_offset: TextSize| starts.binary_search(&old_offset).ok();
    let mut cache = TokenCache::default();
    assemble(&text, |offset, context| {
        let index = index_of(shifted(offset).unwrap_or(offset));
        let untouched = |chunk: &Chunk| offset >= new_end || offset + chunk.reach <= start;
        if let Some(known) = index.map(|index| &old.chunks[index]).filter(|c| c.before == context && untouched(c)) {
            return known.clone();
        }
        let mut new = chunk(&text, offset, context, &mut cache);
        let end = offset + new.len;
        let following = if end <= start { index_of(end) } else { shifted(end).and_then(index_of) };
        if let Some(index) = following.and_then(|index| index.checked_sub(1)) {
            share_nodes(&old.chunks[index], &mut new);
        }
        Arc::new(new)
    })
}

/// Keeps the old green nodes that came out the same: an edit near an item need not change it.
fn share_nodes(old: &Chunk, new: &mut Chunk) {
    for (old, new) in old.elements.iter().rev().zip(new.elements.iter_mut().rev()) {
        if old == new {
            *new = old.clone();
        }
    }
}

/// A text that is too long to parse, as one error. It has no chunks to use again.
fn oversized(text: &str) -> Parse {
    let message = format!("this file is larger than {} MiB", MAX_BYTES >> 20);
    let error = SyntaxError::new(TextRange::default(), message, "").help("keep bulky data in data files");
    let all = GreenNode::new(SyntaxKind::Error.into(), [GreenToken::new(SyntaxKind::Unknown.into(), text).into()]);
    Parse {
        green: GreenNode::new(SyntaxKind::SourceFile.into(), [all.into()]),
        errors: [SyntaxError { kind: ErrorKind::Limit, ..error }].into(),
        text: text.into(),
        chunks: Arc::default(),
    }
}

/// Joins the chunks that `chunk_at` gives for each offset and context in turn.
fn assemble(text: &str, mut chunk_at: impl FnMut(TextSize, Context) -> Arc<Chunk>) -> Parse {
    if text.len() > MAX_BYTES {
        return oversized(text);
    }
    let mut chunks = Vec::new();
    let mut elements = Vec::new();
    let mut errors = Vec::new();
    let mut offset = TextSize::new(0);
    let mut next = Some(Context::default());
    while let Some(context) = next {
        let chunk = chunk_at(offset, context);
        elements.extend_from_slice(&chunk.elements);
        errors.extend(chunk.errors.iter().map(|error| error.clone().moved(|range| range + offset)));
        (offset, next) = (offset + chunk.len, chunk.after);
        chunks.push(chunk);
    }
    errors.sort_by_key(|error| error.range.start());
    let green = GreenNode::new(SyntaxKind::SourceFile.into(), elements);
    Parse { green, errors: errors.into(), text: text.into(), chunks: chunks.into() }
}
