//! A program for each back end, since `auto` chooses one only when it opens the device.

use std::sync::Arc;

use cgis_exec::DeviceInfo;
use cgis_hir::{Database, File, Profile, Request};
use cgis_ir::{Fusion, Program, StreamId};
use serde::{Deserialize, Serialize};

/// A program as each back end's hints make it. The variants differ in nothing else, so their ids are the same.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variants {
    wgpu: Arc<Program>,
    /// Absent if it is the same.
    cpu: Option<Arc<Program>>,
}

impl Variants {
    /// Lowers a program; a second time only if it has hints.
    pub fn new<E>(lower: impl Fn(Profile) -> Result<Program, E>) -> Result<Self, E> {
        let wgpu = lower(Profile::Wgpu)?;
        let hinted = wgpu.sources.files.values().iter().any(|file| file.text.contains("HINT"));
        let cpu = hinted.then(|| lower(Profile::Cpu)).transpose()?.filter(|cpu| *cpu != wgpu);
        Ok(Self { wgpu: Arc::new(wgpu), cpu: cpu.map(Arc::new) })
    }

    /// Lowers one run of the program in `root`, with the lines in `options` overriding its own.
    pub fn lower(
        db: &Database,
        root: File,
        run: Option<&str>,
        options: Option<File>,
    ) -> Result<Self, Vec<cgis_hir::Diagnostic>> {
        Self::new(|profile| {
            cgis_hir::lower(db, root, &Request { run: run.map(Into::into), options, profile, test: false })
        })
    }

    /// Lowers one run as its own lines have it, with its `expect` lines.
    pub fn lower_expecting(db: &Database, root: File, run: Option<&str>) -> Result<Self, Vec<cgis_hir::Diagnostic>> {
        let request = Request { run: run.map(Into::into), test: true, ..Request::default() };
        Self::new(|profile| cgis_hir::lower(db, root, &Request { profile, ..request.clone() }))
    }

    /// The same with neighbouring calls joined. The `intern` streams in `seen` are still stored.
    pub(crate) fn fused(&self, seen: &[StreamId]) -> Self {
        let fusion = Fusion::new(&self.wgpu, seen);
        let apply = |program: &Arc<Program>| Arc::new(fusion.apply(program));
        Self { wgpu: apply(&self.wgpu), cpu: self.cpu.as_ref().map(apply) }
    }

    /// The program for one profile.
    pub fn get(&self, profile: Profile) -> &Arc<Program> {
        self.cpu.as_ref().filter(|_| profile == Profile::Cpu).unwrap_or(&self.wgpu)
    }

    /// The program, for questions that no hint touches.
    pub fn any(&self) -> &Arc<Program> {
        &self.wgpu
    }
}

/// The profile of a device's back end.
pub fn profile_of(device: &DeviceInfo) -> Profile {
    Profile::from_name(&device.backend).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile::compile;
    use crate::overrides::Overrides;

    /// The code that each back end gets for a branch with these hints.
    fn code(hints: &str) -> [String; 2] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("p.cgis");
        let text = format!(
            "PROGRAM p; INTERFACE extern inout int n<N>;
             CODE procedure k(inout int v) {{ if (v > 0) #HINT({hints}) v = 1; }}
             CONTROL forall (v in n) k(v);"
        );
        std::fs::write(&path, text).unwrap();
        let variants = compile(&path, None, &Overrides::default()).program.unwrap();
        ["wgpu", "cpu"].map(|backend| {
            let device = DeviceInfo { backend: backend.into(), name: String::new(), software: false };
            format!("{:?}", variants.get(profile_of(&device)).functions)
        })
    }

    #[test]
    fn each_back_end_gets_the_hints_with_its_prefix() {
        let ([converted, _], [_, kept]) = (code("force_conversion"), code("no_conversion"));
        assert_ne!(converted, kept);
        assert_eq!(code("force_conversion, CPU:no_conversion"), [converted.clone(), kept.clone()]);
        assert_eq!(code("force_conversion, wgpu:no_conversion"), [kept, converted]);
    }
}
