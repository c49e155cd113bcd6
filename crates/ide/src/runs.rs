//! A program's runs, and the calls that they time.

use cgis_hir::{Diagnostic, File, Profile, Request, RunHead, Runnable, TextRange};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use crate::Analysis;

/// A call or a matrix step in CONTROL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// With its semicolon.
    pub range: TextRange,
    /// What it is known by after an edit, from the most telling to the least: its text after its iterators, its text,
    /// and its name. Spaces and comments are no part of these.
    pub(crate) marks: [String; 3],
}

impl Analysis {
    /// The runs of a program, the default one first. A fragment has none.
    pub fn runs(&self, file: File) -> Vec<RunHead> {
        cgis_hir::runs(&self.db, file)
    }

    /// The calls and matrix steps of CONTROL, in text order.
    pub fn calls(&self, file: File) -> Vec<CallSite> {
        let steps = file.parse(&self.db).tree().items().filter(|item| matches!(item, ast::Item::Stmt(_)));
        let nodes = steps.flat_map(|step| step.syntax().descendants());
        nodes.filter(|node| matches!(node.kind(), SyntaxKind::CallStmt | SyntaxKind::MatrixStep)).map(site).collect()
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

fn site(node: SyntaxNode) -> CallSite {
    let iterators = node.parent().and_then(ast::Forall::cast).into_iter().flat_map(|forall| forall.iterators());
    let header: String = iterators.map(|iterator| words(iterator.syntax())).collect();
    let (text, name) = (words(&node), node.first_token().map(|token| token.text().to_owned()).unwrap_or_default());
    CallSite { range: node.text_range(), marks: [header + &text, text, name] }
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
    fn each_run_line_is_a_run() {
        check("//@ run small\n//@ run large\nPROGRAM p; INTERFACE CODE CONTROL", &["small", "large"]);
    }

    #[test]
    fn a_fragment_has_no_runs() {
        check("//- a.cgish\nprocedure f() {}", &[]);
    }
}
