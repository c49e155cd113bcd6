//! The style: how each token joins the one before it, and which tokens form a group.

use super::columns::{DataRow, align_data};
use super::source::Source;
use crate::ast::{AssignOp, Stmt};
use crate::parser::infix_level;
use crate::{AstNode, GreenNodeData, NodeOrToken, SyntaxKind as K};

/// The most statements that a body on one line may have.
const MAX_SHORT_BODY: usize = 3;

/// One instruction for the printer. Exactly one `Join` comes before each `Token`.
#[derive(Clone, Copy)]
pub(super) enum Instruction {
    Open(Group),
    Close,
    Join(Join),
    Token,
}

/// Tokens whose further lines have one indentation.
#[derive(Clone, Copy)]
pub(super) enum Group {
    /// An item or a statement; they are indented once.
    Statement,
    /// What stands in braces. A `short` one may stay on its line.
    Block { short: bool },
    /// They start below its first token.
    Aligned,
}

/// What stands between two tokens, where no comment forces a line break.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Join {
    /// So many spaces.
    Spaces(usize),
    /// A space, or a break if the author made one or what follows does not fit.
    Soft,
    /// The same before an operator, to where a break after the operator moves.
    Operator,
    /// So many spaces after a bracket or `=`; or a break, if the author made one or there is no room to align.
    Hang(usize),
    /// Nothing before a closing bracket, or the author's break if there is one after the opening bracket too.
    Closer,
    /// A space before a later part of a statement, such as `{` or `else`.
    Beside,
    /// A break before such a part.
    Below,
    /// A break before an item or a statement.
    Line,
    /// An empty line before a section.
    Paragraph,
    /// A break before `}`.
    End,
}

const TIGHT: Join = Join::Spaces(0);
const SPACE: Join = Join::Spaces(1);

/// A child that is not trivia: its kind, and itself if it is a node.
type Child<'g> = (K, Option<&'g GreenNodeData>);

/// Whether a child goes on with its parent's chain of operators, or of `if` and `else`.
#[derive(Clone, Copy, PartialEq)]
enum Chain {
    Starts,
    Continues,
}

struct Planner {
    instructions: Vec<Instruction>,
    /// How many tokens have been passed.
    tokens: usize,
    rows: Vec<DataRow>,
}

/// The instructions for a file without syntax errors.
pub(super) fn plan(root: &GreenNodeData, source: &Source) -> Vec<Instruction> {
    let mut planner = Planner { instructions: Vec::new(), tokens: 0, rows: Vec::new() };
    for item in children(root) {
        planner.instructions.push(Instruction::Join(if item.0 == K::Section { Join::Paragraph } else { Join::Line }));
        planner.grouped(Group::Statement, item);
    }
    planner.instructions.extend([Instruction::Join(Join::Line), Instruction::Token]);
    align_data(&planner.rows, source, &mut planner.instructions);
    planner.instructions
}

impl Planner {
    /// Plans a child in a group of its own.
    fn grouped(&mut self, group: Group, child: Child) {
        self.instructions.push(Instruction::Open(group));
        self.child(child, Chain::Starts);
        self.instructions.push(Instruction::Close);
    }

    fn child(&mut self, (kind, node): Child, chain: Chain) {
        match node {
            Some(node) if kind == K::Binary => self.binary(node),
            Some(node) if kind == K::Conditional => self.conditional(node),
            Some(node) => self.node(kind, &children(node), chain),
            None => {
                self.instructions.push(Instruction::Token);
                self.tokens += 1;
            }
        }
    }

    /// Plans a child that is no statement.
    fn part(&mut self, child: Child) {
        match child.0 {
            K::Binary | K::Conditional => self.grouped(Group::Aligned, child),
            _ => self.child(child, Chain::Starts),
        }
    }

    fn joined(&mut self, join: Join, child: Child) {
        self.instructions.push(Instruction::Join(join));
        self.part(child);
    }

    /// Operators of one level share a group, so that the loosest break first.
    fn binary(&mut self, node: &GreenNodeData) {
        let [left, operator, right] = children(node)[..] else { return };
        let inner = if left.0 == K::Binary { left.1.and_then(|left| children(left).get(1).copied()) } else { None };
        if inner.is_some_and(|inner| infix_level(inner.0) == infix_level(operator.0)) {
            self.child(left, Chain::Continues);
        } else {
            self.part(left);
        }
        self.joined(Join::Operator, operator);
        self.joined(SPACE, right);
    }

    /// A chain of choices breaks before each `:` first.
    fn conditional(&mut self, node: &GreenNodeData) {
        let [condition, question, then, colon, otherwise] = children(node)[..] else { return };
        self.instructions.push(Instruction::Open(Group::Aligned));
        self.part(condition);
        self.joined(Join::Operator, question);
        self.joined(SPACE, then);
        self.instructions.push(Instruction::Close);
        self.joined(Join::Operator, colon);
        self.instructions.push(Instruction::Join(SPACE));
        if otherwise.0 == K::Conditional { self.child(otherwise, Chain::Continues) } else { self.part(otherwise) }
    }

    fn node(&mut self, parent: K, all: &[Child], chain: Chain) {
        let Some(&first) = all.first() else { return };
        let chained = chain == Chain::Continues;
        let has_else = parent == K::If && (chained || all.iter().any(|child| child.0 == K::ElseKw));
        let list = all.iter().position(|child| is_entry(parent, child.0));
        let start = self.tokens;
        let mut in_braces = false;
        let mut after_else = false;
        if list == Some(0) {
            self.instructions.push(Instruction::Open(Group::Aligned));
        }
        self.part(first);
        for (index, pair) in all.windows(2).enumerate() {
            let before = pair[0].0;
            let child = pair[1];
            let kind = child.0;
            if before == K::LBrace && parent != K::InitList {
                let short = !(parent == K::Block && chained) && is_short(parent, &all[index + 1..]);
                self.instructions.push(Instruction::Open(Group::Block { short }));
                in_braces = true;
            }
            after_else |= before == K::ElseKw;
            if in_braces && kind == K::RBrace {
                self.instructions.extend([Instruction::Join(Join::End), Instruction::Close]);
                self.part(child);
                in_braces = false;
            } else if in_braces {
                self.instructions.push(Instruction::Join(Join::Line));
                self.grouped(Group::Statement, child);
            } else if is_statement(kind) && matches!(before, K::RParen | K::ElseKw | K::DoKw | K::Hint | K::ParamList) {
                self.body(parent, child, has_else, after_else);
            } else if opens(before) && closes(kind) {
                self.joined(TIGHT, child);
            } else if opens(before) {
                self.instructions.push(Instruction::Open(Group::Aligned));
                self.joined(Join::Hang(0), child);
            } else if closes(kind) {
                self.instructions.extend([Instruction::Join(Join::Closer), Instruction::Close]);
                self.part(child);
            } else if AssignOp::from_token(before).is_some() && !matches!(parent, K::HintEntry | K::Writeback) {
                self.instructions.push(Instruction::Open(Group::Aligned));
                self.joined(Join::Hang(1), child);
                self.instructions.push(Instruction::Close);
            } else if list == Some(index + 1) {
                self.instructions.extend([Instruction::Join(SPACE), Instruction::Open(Group::Aligned)]);
                self.part(child);
            } else {
                if (parent, kind) == (K::Data, K::TypeRef) {
                    self.rows.push(DataRow {
                        first: start,
                        ty: self.tokens,
                        instruction: self.instructions.len(),
                        end: 0,
                    });
                }
                self.joined(join(parent, before, child), child);
            }
        }
        self.instructions.extend(list.map(|_| Instruction::Close));
        if let Some(row) = self.rows.last_mut()
            && parent == K::Data
        {
            row.end = self.tokens;
        }
    }

    /// Plans what a procedure, a branch, a loop or a `forall` runs.
    fn body(&mut self, parent: K, child: Child, has_else: bool, after_else: bool) {
        let (join, group) = match child.0 {
            K::Block => (Join::Beside, None),
            K::If if after_else => (Join::Beside, None),
            K::EmptyStmt => (SPACE, None),
            kind if is_compound(kind) || parent == K::DoWhile => (Join::Line, Some(Group::Statement)),
            _ => (Join::Soft, Some(Group::Statement)),
        };
        self.instructions.push(Instruction::Join(join));
        match group {
            Some(group) => self.grouped(group, child),
            None => self.child(child, if has_else { Chain::Continues } else { Chain::Starts }),
        }
    }
}

/// How `child` joins its sibling `before`, away from brackets and bodies.
fn join(parent: K, before: K, (kind, node): Child) -> Join {
    let angled = matches!(parent, K::SizeList | K::DimList | K::PositionList | K::GatherEntry);
    let signed = || kind == K::Prefix && node.is_some_and(|operand| children(operand)[0].0 == before);
    match (before, kind) {
        _ if angled || matches!(parent, K::HintEntry | K::Offset) => TIGHT,
        _ if parent == K::CounterDecl => SPACE,
        (_, K::Comma | K::Semicolon) => TIGHT,
        (K::Comma | K::Semicolon, _) => Join::Soft,
        (K::Block, K::ElseKw | K::WhileKw) | (_, K::LBrace) => Join::Beside,
        (_, K::ElseKw | K::WhileKw) => Join::Below,
        // `--x` would read as a decrement, and `1.f` as a number.
        (K::Plus | K::Minus, _) if parent == K::Prefix && signed() => SPACE,
        (K::Literal, K::Dot) => SPACE,
        (K::Plus | K::Minus | K::Tilde, _) | (_, K::Plus | K::Minus) => TIGHT,
        (K::Dot | K::Lt, _) | (_, K::Dot | K::Lt | K::Gt | K::LBracket) => TIGHT,
        (K::MinKw | K::MaxKw, K::Eq) | (_, K::Length) => TIGHT,
        (_, K::SizeList | K::DimList | K::PositionList | K::TypeParamList | K::ParamList | K::ArgList) => TIGHT,
        (_, K::LParen) if matches!(parent, K::Hint | K::Layout | K::Show | K::MatrixStep) => TIGHT,
        (K::Colon, _) if parent == K::Assign => TIGHT,
        (_, K::Colon) if !matches!(parent, K::Declarator | K::Layout) => TIGHT,
        _ => SPACE,
    }
}

fn children(node: &GreenNodeData) -> Vec<Child<'_>> {
    let all = node.children().map(|child| (K::from(child.kind()), NodeOrToken::into_node(child)));
    all.filter(|(kind, _)| !kind.is_trivia() && *kind != K::RunLine).collect()
}

/// Whether a child is an entry of a list that has no brackets.
fn is_entry(parent: K, kind: K) -> bool {
    matches!(kind, K::Declarator | K::Var | K::Assign | K::GatherEntry | K::LookupEntry | K::WritebackEntry)
        || (parent, kind) == (K::FieldDecl, K::Name)
}

/// Whether a body may stand on one line, given the children after its `{`.
fn is_short(parent: K, rest: &[Child]) -> bool {
    parent == K::Struct || rest.len() - 1 <= MAX_SHORT_BODY && !rest.iter().any(|child| is_compound(child.0))
}

fn is_statement(kind: K) -> bool {
    Stmt::can_cast(kind) && kind != K::Hint
}

fn is_compound(kind: K) -> bool {
    matches!(kind, K::Block | K::If | K::While | K::DoWhile | K::For | K::Forall)
}

/// Whether this is an opening bracket.
pub(super) fn opens(kind: K) -> bool {
    matches!(kind, K::LParen | K::LBracket | K::LBrace)
}

fn closes(kind: K) -> bool {
    matches!(kind, K::RParen | K::RBracket | K::RBrace)
}
