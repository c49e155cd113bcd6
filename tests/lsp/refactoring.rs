//! Edits that reach beyond one text: files that move, change on disk, or name data.
