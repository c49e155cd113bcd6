//! What a file is read for, and the faults that all kinds of file share.

use std::fmt::Display;
use std::path::Path;

use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::{Code, Severity, target};
use cgis_ir::{Codec, Format, Program, Target, Type};

use super::MAX_DATA_BYTES;

/// The path of an array that is in no file.
pub(super) const IN_MEMORY: &str = "<array>";

/// A file, with the target whose value it holds.
#[derive(Clone, Copy)]
pub(super) struct DataFile<'a> {
    pub(super) path: &'a Path,
    pub(super) program: &'a Program,
    pub(super) target: &'a Target,
}

impl<'a> DataFile<'a> {
    pub(super) fn name(self) -> String {
        target::name(self.program, self.target)
    }

    pub(super) fn ty(self) -> &'a Type {
        target::ty(self.program, self.target)
    }

    pub(super) fn format(self) -> Option<Format> {
        target::format(self.program, self.target)
    }

    pub(super) fn codec(self) -> Codec {
        target::codec(self.program, self.target)
    }

    /// 0 for a size or a scalar.
    pub(super) fn dimensions(self) -> usize {
        target::sizes(self.program, self.target).len()
    }

    /// What the target is, as in "`a` is a 2-D stream of `float`".
    pub(super) fn description(self) -> String {
        let ty = target::spelled_type(self.program, self.target);
        match self.dimensions() {
            0 => format!("`{}` is a single `{ty}`", self.name()),
            dimensions => format!("`{}` is a {dimensions}-D stream of `{ty}`", self.name()),
        }
    }

    /// Its value, from the file as a whole.
    pub(super) fn datum(self, shape: Vec<u32>, bytes: Vec<u8>) -> Datum {
        Datum::new(self.target.clone(), Array { shape, bytes }, Place::whole(self.path))
    }

    /// A fault of the file as a whole. `problem` follows the file's name.
    pub(super) fn fault(self, code: Code, problem: impl Display) -> Diagnostic {
        self.fault_at(code, Place::whole(self.path), format!("{} {problem}", self.source()))
    }

    /// The same as a warning.
    pub(super) fn warning(self, problem: impl Display) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..self.fault(Code::BadData, problem) }
    }

    /// The file, as the subject of a sentence.
    pub(super) fn source(self) -> String {
        if self.path == Path::new(IN_MEMORY) { "the array".into() } else { format!("`{}`", self.path.display()) }
    }

    /// A fault that also points at the target's declaration.
    pub(super) fn fault_at(self, code: Code, place: Place, message: String) -> Diagnostic {
        let declaration = Place::declaration(self.program, self.target);
        Diagnostic::error(code, place, message).also(declaration, "declared here")
    }

    /// The fault for a file that breaks the rules of its `kind`.
    pub(super) fn damaged(self, kind: &str, why: impl Display) -> Box<Diagnostic> {
        damaged(self.path, kind, why)
    }

    /// Refuses more elements than a file may give.
    pub(super) fn check_count(self, elements: u64) -> Fallible<()> {
        // An array in memory is as large as it says.
        if elements.saturating_mul(self.codec().bytes() as u64) <= MAX_DATA_BYTES || self.path == Path::new(IN_MEMORY) {
            return Ok(());
        }
        Err(too_large(self.path))
    }

    /// The whole value, from parts that are the target itself or lie inside it.
    pub(super) fn join(self, mut parts: Vec<Datum>) -> Fallible<Datum> {
        if let Some(index) = parts.iter().position(|part| part.target == *self.target) {
            return Ok(parts.swap_remove(index));
        }
        let mut sources: Vec<(&Datum, usize)> = Vec::new();
        for leaf in self.ty().leaves() {
            let leaf = target::inside(self.target, &leaf.path);
            let name = target::name(self.program, &leaf);
            let part = parts.iter().find(|part| part.target.overlaps(&leaf));
            let part = part.ok_or_else(|| self.fault(Code::BadData, format!("lacks the field `{name}`")))?;
            if part.array.shape != parts[0].array.shape {
                return Err(self
                    .fault(Code::SizeMismatch, format!("has another shape for `{name}` than for the rest"))
                    .into());
            }
            if sources.last().is_none_or(|&(last, _)| !std::ptr::eq(last, part)) {
                sources.push((part, target::codec(self.program, &part.target).bytes()));
            }
        }
        let count = sources[0].0.array.bytes.len() / sources[0].1;
        let element =
            |index| sources.iter().flat_map(move |(part, width)| &part.array.bytes[index * width..][..*width]);
        let datum = self.datum(parts[0].array.shape.clone(), (0..count).flat_map(element).copied().collect());
        let place = parts[0].place.clone();
        Ok(Datum { place, warnings: parts.into_iter().flat_map(|part| part.warnings).collect(), ..datum })
    }
}

/// The fault for a file that breaks the rules of its `kind`.
pub(super) fn damaged(path: &Path, kind: &str, why: impl Display) -> Box<Diagnostic> {
    let why = why.to_string();
    let why = why.lines().next().unwrap_or_default().trim_end_matches('.');
    let message = format!("`{}` is not a sound {kind} file: {why}", path.display());
    Diagnostic::error(Code::BadData, Place::whole(path), message).into()
}

/// The fault for a file that would unpack to too much.
pub(super) fn too_large(path: &Path) -> Box<Diagnostic> {
    let most = MAX_DATA_BYTES >> 30;
    let message = format!("`{}` claims to hold more than the {most} GiB of data that a file may give", path.display());
    Diagnostic::error(Code::Limit, Place::whole(path), message).into()
}
