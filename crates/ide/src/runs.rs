//! A program's runs, and the calls that they time.

use cgis_hir::{Diagnostic, File, Profile, Request, RunHead, Runnable, TextRange, TextSize, range_of};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use crate::Analysis;
use crate::kernels::kernel_around;

/// What a run can time: a call or a matrix step among steps, or a `forall` whose body is a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub file: File,
    /// With its semicolon. That of a kernel in braces on several lines ends with its `{`.
    pub range: TextRange,
    /// What it is known by after an edit, from the most telling to the least: its text after its header, its text,
    /// and its name. A kernel has its header in the place of its text. Spaces and comments are no part of these.
    pub(crate) keys: [String; 3],
}

impl Analysis {
    /// The runs of a program, the default one first. A fragment has none.
    pub fn runs(&self, file: File) -> Vec<RunHead> {
        cgis_hir::runs(&self.db, file)
    }

    /// The call sites of CONTROL and of the procedures of steps in `file`, in text order.
    pub fn calls(&self, file: File) -> Vec<CallSite> {
        let nodes = file.parse(&self.db).syntax().children().flat_map(|item| item.descendants());
        let steps = nodes.filter(|node| ast::Stmt::can_cast(node.kind()));
        let site = |node: SyntaxNode| match ast::Forall::cast(node.clone()) {
            Some(forall) => kernel_site(file, &forall),
            None => call_site(file, &node),
        };
        steps.filter_map(site).collect()
    }

    /// A program with one of its runs and one profile's hints, or the errors that keep it from running.
    pub fn lower(&self, file: File, run: Option<&str>, profile: Profile) -> Result<Runnable, Vec<Diagnostic>> {
        let request = Request { run: run.map(Into::into), profile, ..Request::default() };
        self.lower_request(file, &request)
    }

    /// The same for any request.
    pub fn lower_request(&self, file: File, request: &Request) -> Result<Runnable, Vec<Diagnostic>> {
        cgis_hir::lower_run(&self.db, file, request)
    }
}

fn call_site(file: File, node: &SyntaxNode) -> Option<CallSite> {
    if !matches!(node.kind(), SyntaxKind::CallStmt | SyntaxKind::MatrixStep) || kernel_around(node).is_some() {
        return None;
    }
    let header = node.ancestors().find_map(ast::Forall::cast).map(|forall| header(&forall)).unwrap_or_default();
    let text = words(node);
    let name = node.first_token()?.text().to_owned();
    Some(CallSite { file, range: node.text_range(), keys: [header + &text, text, name] })
}

fn kernel_site(file: File, forall: &ast::Forall) -> Option<CallSite> {
    let kernel = forall.kernel()?;
    let mut range = range_of(forall);
    if matches!(kernel, ast::Stmt::Block(_)) && kernel.syntax().to_string().contains(['\n', '\r']) {
        range = TextRange::new(range.start(), range_of(&kernel).start() + TextSize::of('{'));
    }
    Some(CallSite { file, range, keys: [words(forall.syntax()), header(forall), "forall".into()] })
}

/// The words of the iterators or counters.
fn header(forall: &ast::Forall) -> String {
    let iterators = forall.iterators().map(|iterator| words(iterator.syntax()));
    iterators.chain(forall.counters().map(|counter| words(counter.syntax()))).collect()
}

/// The tokens of `node`, each followed by one space.
fn words(node: &SyntaxNode) -> String {
    let tokens = node.descendants_with_tokens().filter_map(|element| element.into_token());
    tokens.filter(|token| !token.kind().is_trivia()).map(|token| format!("{token} ")).collect()
}

#[cfg(test)]
mod tests {
    use crate::FileRange;
    use crate::fixture::Fixture;

    /// The runs' names, and then the calls' texts.
    #[track_caller]
    fn check(text: &str, expected: &[&str]) {
        let fixture = Fixture::new(text);
        let (analysis, file) = (fixture.analysis(), fixture.main);
        let runs = analysis.runs(file).into_iter().map(|head| head.name.map_or("unnamed".into(), String::from));
        let calls = analysis.calls(file).into_iter().map(|call| fixture.text(FileRange { file, range: call.range }));
        assert_eq!(runs.chain(calls).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn only_controls_calls_count() {
        check(
            "PROGRAM p; INTERFACE CODE procedure f() { inner(); }
             CONTROL forall (a in A) { f(a); g(a); } show(A); matvecmul(M, v, r);",
            &["unnamed", "f(a);", "g(a);", "matvecmul(M, v, r);"],
        );
    }

    #[test]
    fn a_kernel_in_a_forall_is_one_call_and_steps_have_calls_of_their_own() {
        check(
            "PROGRAM p; INTERFACE CODE steps s() { forall (i < 2) f(i); sort(K); }
             CONTROL s(); forall (a in A) { a = 1; f(a); } forall (a in A) {\n a = 2; }",
            &["unnamed", "f(i);", "sort(K);", "s();", "forall (a in A) { a = 1; f(a); }", "forall (a in A) {"],
        );
    }

    #[test]
    fn each_run_line_is_a_run() {
        check("//@ run small\n//@ run large\nPROGRAM p; INTERFACE CODE CONTROL", &["small", "large"]);
    }

    #[test]
    fn a_fragment_has_no_runs() {
        check("//- a.cgish\nprocedure f() {}", &[]);
    }
}
