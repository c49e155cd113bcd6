//! What traces and captures need of the text: which value a selection means, where values are shown, and which code was
//! skipped.

use cgis_hir::{File, FileRange, TextRange, TextSize, range_of};
use cgis_syntax::{AstNode, SyntaxKind, SyntaxNode, SyntaxToken, ast};

use crate::Analysis;
use crate::kernels::kernel_around;

/// A variable or an expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    /// Its text on one line, without comments.
    pub text: String,
    pub range: TextRange,
    pub role: SubjectRole,
}

/// What a [`Subject`] is in its statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubjectRole {
    Read,
    /// The target of this assignment.
    Target(TextRange),
    /// The argument of this number in this call statement, which may write it.
    Argument(TextRange, usize),
    /// A name whose declaration ends here.
    Declared(TextSize),
}

/// The expression or the declared name that `range` selects.
fn selected_node(root: &SyntaxNode, range: TextRange) -> Option<SyntaxNode> {
    let is_subject = |node: &SyntaxNode| ast::Expr::can_cast(node.kind()) || node.kind() == SyntaxKind::Name;
    let tokens = root.token_at_offset(range.start()).filter(|token| token.text_range().contains_range(range));
    let token = tokens.filter(|token| !token.kind().is_trivia()).max_by_key(|token| token.kind().is_word());
    let node = match token {
        Some(token) => token.parent_ancestors().take(2).find(is_subject)?,
        None => root.covering_element(range).ancestors().find(is_subject).filter(|it| it.text_range() == range)?,
    };
    let declares_value = |parent: SyntaxNode| match ast::Param::cast(parent.clone()) {
        Some(param) => param.dim_list().is_none(),
        None => matches!(parent.kind(), SyntaxKind::Var | SyntaxKind::GatherEntry | SyntaxKind::LookupEntry),
    };
    let has_value = match node.kind() {
        SyntaxKind::Name => node.parent().is_some_and(declares_value),
        kind => !matches!(kind, SyntaxKind::Literal | SyntaxKind::StringLiteral),
    };
    if has_value { Some(node) } else { None }
}

/// Whether `node` stands in a kernel's procedure, or in the body of a `forall`.
fn has_positions(node: &SyntaxNode) -> bool {
    let holds = |holder: SyntaxNode| match ast::Forall::cast(holder.clone()) {
        Some(forall) => forall.body().is_some_and(|body| range_of(&body).contains_range(node.text_range())),
        None => ast::Procedure::cast(holder).is_some_and(|procedure| !procedure.is_steps()),
    };
    node.ancestors().all(|holder| holder.kind() != SyntaxKind::RunLine)
        && (kernel_around(node).is_some() || node.ancestors().any(holds))
}

fn argument(node: &SyntaxNode) -> Option<SubjectRole> {
    let call = ast::Call::cast(node.parent()?.parent()?)?;
    ast::CallStmt::cast(call.syntax().parent()?)?;
    Some(SubjectRole::Argument(range_of(&call), call.args().position(|arg| arg.syntax() == node)?))
}

/// The text of `node`, with one space for each stretch of spaces and comments.
fn one_line(node: &SyntaxNode) -> String {
    let tokens = node.descendants_with_tokens().filter_map(|element| element.into_token());
    let piece = |token: SyntaxToken| if token.kind().is_trivia() { " ".into() } else { token.text().to_owned() };
    tokens.map(piece).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Analysis {
    /// What a selection may mean, the likeliest first. It has to be one whole expression, or lie in one token. A part
    /// of a path, such as `cell` in `cell.mass`, may have no value by itself, so the longer paths follow it.
    pub fn subjects(&self, FileRange { file, range }: FileRange) -> Vec<Subject> {
        let selected = &file.text(&self.db)[range];
        let start = range.end() - TextSize::of(selected.trim_start());
        let range = TextRange::at(start, TextSize::of(selected.trim()));
        let Some(mut node) = selected_node(&file.parse(&self.db).syntax(), range).filter(has_positions) else {
            return Vec::new();
        };
        let subject = |node: &SyntaxNode, role| Subject { text: one_line(node), range: node.text_range(), role };
        if node.kind() == SyntaxKind::Name {
            let declaration = node.parent().map(|parent| parent.text_range().end());
            return Vec::from_iter(declaration.map(|end| subject(&node, SubjectRole::Declared(end))));
        }
        let mut subjects = Vec::new();
        while let Some(parent) = node.parent().filter(|parent| parent.kind() != SyntaxKind::CallStmt) {
            let is_first = parent.first_child().as_ref() == Some(&node);
            if parent.kind() == SyntaxKind::Assign && is_first {
                // Only `+=` and the like read their target, and they read the value before.
                return vec![subject(&node, SubjectRole::Target(parent.text_range()))];
            }
            subjects.extend(argument(&node).map(|role| subject(&node, role)));
            subjects.push(subject(&node, SubjectRole::Read));
            if !is_first || !matches!(parent.kind(), SyntaxKind::Field | SyntaxKind::Index) {
                break;
            }
            node = parent;
        }
        subjects
    }

    /// Whether an offset lies in code that runs at each position.
    pub fn is_in_kernel(&self, FileRange { file, range }: FileRange) -> bool {
        let token = file.parse(&self.db).syntax().token_at_offset(range.start()).right_biased();
        token.and_then(|token| token.parent()).is_some_and(|node| has_positions(&node))
    }

    /// Where the value of a statement goes: after it, and after its semicolon. A declaration without a value has none.
    pub fn value_offset(&self, statement: FileRange) -> Option<TextSize> {
        let node = self.node_of(statement);
        if ast::Var::cast(node.clone()).is_some_and(|var| var.init().is_none()) {
            return None;
        }
        let end = statement.range.end();
        let mut tokens = std::iter::successors(node.last_token(), |token| token.next_token()).skip(1);
        if node.text_range().end() != end {
            return Some(end);
        }
        let next = tokens.find(|token| !token.kind().is_trivia());
        Some(next.filter(|token| token.kind() == SyntaxKind::Semicolon).map_or(end, |token| token.text_range().end()))
    }

    /// The text of one argument of a call.
    pub fn argument_text(&self, call: FileRange, number: usize) -> Option<String> {
        Some(one_line(ast::Call::cast(self.node_of(call))?.args().nth(number)?.syntax()))
    }

    /// The largest statements that hold some of those that were `missed`, and none that was `reached`, in text order.
    pub fn skipped(&self, file: File, reached: &[TextRange], missed: &[TextRange]) -> Vec<TextRange> {
        let mut starts: Vec<TextSize> = reached.iter().map(|range| range.start()).collect();
        starts.sort();
        let is_unreached = |node: &SyntaxNode| {
            let first = starts.get(starts.partition_point(|&start| start < node.text_range().start()));
            first.is_none_or(|&start| start >= node.text_range().end())
        };
        let largest = |&range: &TextRange| {
            let unreached = self.node_of(FileRange { file, range }).ancestors().take_while(is_unreached);
            unreached.filter(|node| ast::Stmt::can_cast(node.kind())).last().map_or(range, |node| node.text_range())
        };
        let mut ranges: Vec<TextRange> = missed.iter().map(largest).collect();
        ranges.sort_by_key(|range| range.start());
        ranges.dedup();
        ranges
    }

    /// The smallest node that covers a place, or the largest of those that have the same text, short of a statement.
    fn node_of(&self, FileRange { file, range }: FileRange) -> SyntaxNode {
        let root = file.parse(&self.db).syntax();
        let smallest = root.covering_element(range).ancestors().next().unwrap_or(root);
        let same = smallest.ancestors().take_while(|it| it.text_range() == range && !ast::Stmt::can_cast(it.kind()));
        same.last().unwrap_or(smallest)
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Fixture;
    use crate::{FileRange, SubjectRole, TextRange, TextSize};

    /// Each subject of the selection of so many bytes at the cursor, with the first letter of its role.
    #[track_caller]
    fn check(body: &str, length: u32, expected: &[&str]) {
        let fixture = Fixture::new(&format!("procedure f(in float a) {{ {body} }}"));
        let range = TextRange::at(fixture.cursor, TextSize::new(length));
        let subjects = fixture.analysis().subjects(FileRange { file: fixture.main, range });
        let letter = |role| match role {
            SubjectRole::Read => 'R',
            SubjectRole::Target(_) => 'T',
            SubjectRole::Argument(..) => 'A',
            SubjectRole::Declared(_) => 'D',
        };
        let found: Vec<_> = subjects.iter().map(|it| format!("{} {}", letter(it.role), it.text)).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn a_cursor_means_the_name_or_the_operation_at_it() {
        check("float $0b = a;", 0, &["D b"]);
        check("b = a$0;", 0, &["R a"]);
        check("b = a $0*  /* twice */ 2;", 0, &["R a * 2"]);
        check("b = $0sqrt(a);", 0, &["R sqrt(a)"]);
        check("b = $0c.v[1];", 0, &["R c", "R c.v", "R c.v[1]"]);
        check("$0c.v += 1;", 0, &["T c.v"]);
        check("g(a, $0b);", 0, &["A b", "R b"]);
    }

    #[test]
    fn a_selection_has_to_be_a_whole_expression() {
        check("b =$0 a * a + 1;", 7, &["R a * a"]);
        check("b = a * $0a + 1;", 5, &[]);
        check("$0g(a, b);", 0, &[]);
        check("b = $012;", 2, &[]);
    }
}
