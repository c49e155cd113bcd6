//! Which program a document stands for, and which of its runs the user is working with.

use cgis_driver::target;
use cgis_ide::{Access, File, Profile, Program, Target};
use cgis_protocol as protocol;
use tower_lsp_server::ls_types::Uri;

use crate::view::View;

/// The run that was started last of each program, the latest last.
#[derive(Clone, Default)]
pub(crate) struct Recent(Vec<(File, Option<String>)>);

impl Recent {
    /// Notes that a run of a program has been started.
    pub(crate) fn note(&mut self, program: File, run: Option<&str>) {
        self.forget(program);
        self.0.push((program, run.map(Into::into)));
    }

    /// Drops a program.
    pub(crate) fn forget(&mut self, program: File) {
        self.0.retain(|(known, _)| *known != program);
    }
}

impl View {
    /// The program that `file` stands for. Of those that import a fragment, that is the one which was started last.
    pub(crate) fn program(&self, file: File) -> File {
        let mut started = self.recent.0.iter().rev().map(|(program, _)| *program);
        started.find(|&program| self.analysis.is_part_of(file, program)).unwrap_or_else(|| self.analysis.context(file))
    }

    /// The name of the run that was started last if it still exists, or else that of the first.
    pub(crate) fn current_run(&self, program: File) -> Option<String> {
        let names = self.run_names(program);
        let last = self.recent.0.iter().find(|(known, _)| *known == program).map(|(_, run)| run);
        last.filter(|last| names.contains(last)).or(names.first())?.clone()
    }

    fn run_names(&self, program: File) -> Vec<Option<String>> {
        self.analysis.runs(program).into_iter().map(|head| head.name.map(Into::into)).collect()
    }
}

/// The answer to `cgis.program`.
pub(crate) fn describe(view: &View, uri: &Uri) -> Option<protocol::Program> {
    let program = view.program(view.file(uri)?);
    let runs = view.run_names(program);
    let last_run = view.current_run(program);
    if runs.is_empty() {
        return None;
    }
    let runnable = view.analysis.lower(program, last_run.as_deref(), Profile::Wgpu).ok();
    let inputs = runnable.map(|runnable| input_scalars(&runnable.program));
    let uri_of = |file: File| view.uri(file).map(|uri| uri.as_str().to_owned());
    let files = view.analysis.files_of(program).iter().filter_map(|&file| uri_of(file)).collect();
    Some(protocol::Program { uri: uri_of(program)?, files, runs, last_run, inputs })
}

fn input_scalars(program: &Program) -> Vec<String> {
    let inputs = target::globals(program, |access| matches!(access, Access::Extern(flow) if flow.reads()));
    let scalars = inputs.iter().filter(|input| matches!(input, Target::Scalar(_)));
    scalars.flat_map(|scalar| target::members(program, scalar)).map(|member| target::name(program, &member)).collect()
}
