//! A program that has passed its checks.

use std::collections::HashMap;
use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cgis_driver::loader::DiskLoader;
use cgis_driver::source::{self, Loaded};
use cgis_driver::target;
use cgis_hir::Loader;
use cgis_ir::{Access, Target};

use crate::{Data, Diagnostic, Error, ErrorKind, Result, sizes, worker};

/// A compiled program, for any device and any sizes. Clones share it. Its `//@` lines are plain comments.
#[derive(Clone)]
pub struct Program(Arc<Compiled>);

struct Compiled {
    /// With its calls fused. It is absent only while it is dropped.
    code: Option<Arc<cgis_ir::Program>>,
    warnings: Vec<Diagnostic>,
    /// The `extern` data in text order, by name.
    externs: Vec<(String, Target)>,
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

    pub(crate) fn compile(loader: impl Loader + 'static, path: &Path) -> Result<Self> {
        worker::once(|| {
            let Loaded { program, warnings, .. } =
                source::load(loader, path).map_err(|errors| Error::at(ErrorKind::Compile, errors))?;
            let externs = target::globals(&program, |access| matches!(access, Access::Extern(_)));
            Ok(Self(Arc::new(Compiled {
                code: Some(program.clone()),
                warnings: warnings.into_iter().map(Diagnostic).collect(),
                externs: externs.into_iter().map(|data| (target::name(&program, &data), data)).collect(),
            })))
        })
    }

    /// The name after `PROGRAM`.
    pub fn name(&self) -> &str {
        &self.code().name
    }

    /// What the checker warns of.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The names of the `extern in` and `inout` data, which a host can set.
    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        self.data().filter(Data::is_input).map(|data| data.name())
    }

    /// The names of the `extern out` and `inout` data, which a host can read.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.data().filter(Data::is_output).map(|data| data.name())
    }

    /// All `extern` data in text order, with its flows, types and shapes.
    pub fn data(&self) -> impl Iterator<Item = Data<'_>> {
        self.0.externs.iter().map(|(name, target)| Data { program: self.code(), name, target })
    }

    /// The names of the sizes that an instance must be given.
    pub fn sizes(&self) -> impl Iterator<Item = &str> {
        let code = self.code();
        code.named_sizes().map(|size| code.sizes[size].name.as_str())
    }

    /// The value of each of [`Self::sizes`], for [`crate::Instance::new`] or `resize`, from the `shapes` of some data
    /// and from `sizes` that are given by name.
    ///
    /// A shape is in the order of the declaration, `[W, H]` for `H` rows of `W` elements. A size also follows from one
    /// that a step needs it to equal, and `N` from `(N + 1)`. It is an error if the values disagree, or leave a size
    /// open.
    ///
    /// ```
    /// let program = cgis_host::Program::from_text(
    ///     "PROGRAM p; INTERFACE extern out float gaps<N,H>; extern in float fence<(N + 1),H>; CODE CONTROL",
    /// )?;
    /// assert_eq!(program.sizes_from_shapes(&[("fence", &[5, 2])], &[])?, [("N", 4), ("H", 2)]);
    /// # Ok::<(), cgis_host::Error>(())
    /// ```
    pub fn sizes_from_shapes(
        &self,
        shapes: &[(&str, &[usize])],
        sizes: &[(&str, usize)],
    ) -> Result<Vec<(&str, usize)>> {
        let code = self.code();
        let values = worker::once(|| sizes::from_shapes(code, shapes, sizes))?;
        Ok(code.named_sizes().map(|size| (code.sizes[size].name.as_str(), values[size.index()] as usize)).collect())
    }

    pub(crate) fn code(&self) -> &Arc<cgis_ir::Program> {
        self.0.code.as_ref().expect("a program has its code until it is dropped")
    }
}

impl Drop for Compiled {
    /// Dropping nested statements takes as much stack as walking them.
    fn drop(&mut self) {
        let code = self.code.take();
        drop(worker::once(|| {
            drop(code);
            Ok(())
        }));
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.name()).finish()
    }
}

/// Files that a host has in memory.
struct Texts(HashMap<PathBuf, String>);

impl Texts {
    /// These files, by name and text. Of two with one name, the first counts.
    fn new(files: &[(&str, &str)]) -> Self {
        Self(files.iter().rev().map(|&(name, text)| (tidy(Path::new(name)), text.to_owned())).collect())
    }
}

/// A path without its detours.
fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            Component::CurDir => {}
            _ => tidy.push(part),
        }
    }
    tidy
}

impl Loader for Texts {
    fn identify(&self, path: &Path) -> PathBuf {
        tidy(path)
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        let text = self.0.get(path).ok_or("it is not among the texts that the host gave")?;
        cgis_driver::loader::check_source(text.as_bytes()).map(|()| text.clone())
    }
}
