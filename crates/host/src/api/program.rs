//! A program that has passed its checks.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use cgis_hir::Loader;
use cgis_ir::{Access, Flow};

use super::sources::{self, Loaded, Texts};
use super::{Diagnostic, Error, ErrorKind, Result, worker};
use crate::loader::DiskLoader;
use crate::target;
use crate::variants::Variants;

/// A compiled program, for any device and any sizes. Clones share it. Its `//@` lines are plain comments.
#[derive(Clone)]
pub struct Program(Arc<Compiled>);

struct Compiled {
    /// Absent only while it is dropped.
    variants: Option<Variants>,
    warnings: Vec<Diagnostic>,
    inputs: Vec<String>,
    outputs: Vec<String>,
}

impl Program {
    /// Compiles a file, with the files that it imports.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::compile(DiskLoader, path.as_ref())
    }

    /// Compiles a text that imports nothing.
    pub fn from_text(text: &str) -> Result<Self> {
        Self::from_texts(&[("program.cgis", text)])
    }

    /// Compiles the first of these files, each a path and a text. It can import the others, and nothing from disk.
    pub fn from_texts(files: &[(&str, &str)]) -> Result<Self> {
        let (first, _) = files.first().ok_or_else(|| Error::usage("a program needs at least one text"))?;
        Self::compile(Texts::new(files), Path::new(first))
    }

    fn compile(loader: impl Loader + 'static, path: &Path) -> Result<Self> {
        worker::once(|| {
            let Loaded { variants, warnings, .. } =
                sources::load(loader, path).map_err(|errors| Error::at(ErrorKind::Compile, errors))?;
            let names = |wanted: fn(Flow) -> bool| {
                let data = target::globals(variants.any(), |it| matches!(it, Access::Extern(flow) if wanted(flow)));
                data.iter().map(|data| target::name(variants.any(), data)).collect()
            };
            let (inputs, outputs) = (names(Flow::reads), names(Flow::writes));
            let warnings = warnings.into_iter().map(Diagnostic).collect();
            Ok(Self(Arc::new(Compiled { variants: Some(variants), warnings, inputs, outputs })))
        })
    }

    /// The name after `PROGRAM`.
    pub fn name(&self) -> &str {
        &self.variants().any().name
    }

    /// What the checker warns of.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The names of the `extern in` and `inout` data, which a host can set.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.0.inputs.iter().map(String::as_str)
    }

    /// The names of the `extern out` and `inout` data, which a host can read.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.0.outputs.iter().map(String::as_str)
    }

    pub(super) fn variants(&self) -> &Variants {
        self.0.variants.as_ref().expect("a program has its code until it is dropped")
    }
}

impl Drop for Compiled {
    /// Dropping nested statements takes as much stack as walking them.
    fn drop(&mut self) {
        let variants = self.variants.take();
        drop(worker::once(|| {
            drop(variants);
            Ok(())
        }));
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.name()).finish()
    }
}
