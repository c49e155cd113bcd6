//! C's `switch`, as a chain of `if` and `else if`.

use std::ops::Range;

use cgis_hir::{Fix, TextRange};
use cgis_syntax::SyntaxKind as K;

use super::tokens::Tokens;
use crate::actions::Source;
use crate::actions::layout::lines;

/// Labels that follow one another, and the statements after them.
struct Case {
    /// The tokens of each label's value.
    values: Vec<Range<usize>>,
    is_default: bool,
    body: Range<usize>,
}

impl Tokens<'_> {
    /// The cases between two braces; none if anything else stands there.
    fn cases(&self, opener: usize, closer: usize) -> Option<Vec<Case>> {
        let mut cases: Vec<Case> = Vec::new();
        let mut at = opener + 1;
        while at < closer {
            let is_default = self.text(at) == "default" && self.kind(at + 1) == K::Colon;
            if !is_default && self.text(at) != "case" {
                at = self.closer(at).unwrap_or(at) + 1;
                cases.last_mut()?.body.end = at;
                continue;
            }
            let colon = self.next_outside_brackets(at, K::Colon)?;
            if cases.last().is_none_or(|last| !last.body.is_empty()) {
                cases.push(Case { values: Vec::new(), is_default: false, body: 0..0 });
            }
            let case = cases.last_mut()?;
            case.is_default |= is_default;
            case.values.extend(Some(at + 1..colon).filter(|value| !value.is_empty()));
            case.body = colon + 1..colon + 1;
            at = colon + 1;
        }
        Some(cases)
    }

    /// The word of the jump with which `body` ends on every path, if it plainly does.
    fn final_jump(&self, mut body: Range<usize>) -> Option<usize> {
        while !body.is_empty() && self.kind(body.end - 1) == K::RBrace {
            let opener =
                body.clone().find(|&at| self.kind(at) == K::LBrace && self.closer(at) == Some(body.end - 1))?;
            if self.lacks_block(opener) {
                return None;
            }
            body = opener + 1..body.end - 1;
        }
        let is_last = |&at: &usize| self.next_outside_brackets(at, K::Semicolon) == Some(body.end - 1);
        let mut jumps = body.clone().filter(|&at| matches!(self.text(at), "break" | "continue" | "return"));
        jumps.find(is_last).filter(|&at| !self.lacks_block(at))
    }

    /// The `break`s and `continue`s in `body` that no loop or `switch` inside it takes.
    fn loose_jumps(&self, body: Range<usize>) -> Vec<usize> {
        let mut jumps = Vec::new();
        let mut loop_end = 0;
        let mut switch_end = 0;
        for at in body {
            match self.text(at) {
                "for" | "while" | "do" => loop_end = loop_end.max(self.end_of_construct(at).unwrap_or(0)),
                "switch" => switch_end = switch_end.max(self.end_of_construct(at).unwrap_or(0)),
                "break" if at > loop_end.max(switch_end) => jumps.push(at),
                "continue" if at > loop_end => jumps.push(at),
                _ => {}
            }
        }
        jumps
    }

    /// The last token of the statement that starts at `at`.
    fn end_of_construct(&self, at: usize) -> Option<usize> {
        // Braces are skipped whole, so this nests only for statements that stand under one another without any.
        let mut at = at;
        let mut open_ifs = 0_usize;
        loop {
            let end = match self.text(at) {
                "if" | "for" | "while" | "switch" => {
                    open_ifs += usize::from(self.kind(at) == K::IfKw);
                    at = self.closer(at + 1)? + 1;
                    continue;
                }
                "do" => {
                    at += 1;
                    continue;
                }
                "{" => self.closer(at)?,
                _ => self.next_outside_brackets(at, K::Semicolon)?,
            };
            if open_ifs == 0 || self.kind(end + 1) != K::ElseKw {
                return Some(end);
            }
            open_ifs -= 1;
            at = end + 2;
        }
    }

    /// The text of some tokens, in parentheses unless it binds more tightly than `==`.
    fn operand_text(&self, text: &str, tokens: Range<usize>) -> String {
        let spelled = &text[self.span(tokens.start, tokens.end - 1)];
        let is_tight = |at: usize| matches!(self.kind(at), K::Ident | K::Int | K::Hex | K::Dot | K::Minus | K::Percent);
        if tokens.len() == 1 || tokens.clone().all(is_tight) { spelled.to_owned() } else { format!("({spelled})") }
    }
}

impl Source<'_> {
    /// Rewrites the `switch` at `word`. A case that falls through gets a copy of the statements that it falls into.
    pub(super) fn switch_as_ifs(self, word: TextRange) -> Option<Fix> {
        let tokens = self.tokens();
        let first = tokens.starting_at(word.start())?;
        let header_end = tokens.closer(first + 1).filter(|&end| end > first + 2)?;
        let last = tokens.closer(header_end + 1)?;
        let cases = tokens.cases(header_end + 1, last).filter(|cases| !cases.is_empty())?;
        let subject = tokens.operand_text(self.text(), first + 2..header_end);
        let indent = self.indent(word.start());

        // The default is taken only if no label fits, wherever it stands.
        let mut order: Vec<usize> = (0..cases.len()).collect();
        order.sort_by_key(|&number| cases[number].is_default);
        let mut branches = Vec::new();
        for number in order {
            let block = self.block_of_case(&tokens, &cases[number..], indent)?;
            let values = cases[number].values.iter().map(|value| tokens.operand_text(self.text(), value.clone()));
            let tests: Vec<String> = values.map(|value| format!("{subject} == {value}")).collect();
            branches.push(if cases[number].is_default {
                block
            } else {
                format!("if ({}) {block}", tests.join(" or "))
            });
        }
        let mut text = branches.join(" else ");
        if tokens.lacks_block(first) {
            text = format!("{{ {text} }}");
        }
        let edits = vec![self.edit(tokens.span(first, last), text)];
        Some(Fix { title: "Write it with `if` and `else if`".into(), edits })
    }

    /// The block that does what the first of `cases` does. None if it has both a `continue` and an early `break`.
    fn block_of_case(self, tokens: &Tokens, cases: &[Case], indent: &str) -> Option<String> {
        let mut statements = Vec::new();
        let mut early_jumps = Vec::new();
        for case in cases {
            let jump = tokens.final_jump(case.body.clone());
            let final_break = jump.filter(|&at| tokens.text(at) == "break");
            statements.extend(self.lines_of_case(tokens, case, final_break));
            let loose = tokens.loose_jumps(case.body.clone()).into_iter().filter(|&at| Some(at) != final_break);
            early_jumps.extend(loose.map(|at| tokens.text(at)));
            if jump.is_some() {
                break;
            }
        }
        let step = self.indent_unit();
        let body: String = statements.iter().map(|line| format!("\n{indent}{step}{line}")).collect();
        let block = if body.is_empty() { "{}".to_owned() } else { format!("{{{body}\n{indent}}}") };
        if !early_jumps.contains(&"break") {
            return Some(block);
        }
        (!early_jumps.contains(&"continue")).then(|| format!("do {block} while (false);"))
    }

    /// The lines of a case with its comments, without its `final_break` and without the indentation that they share.
    fn lines_of_case(self, tokens: &Tokens, case: &Case, final_break: Option<usize>) -> Vec<String> {
        let start = tokens.range(case.body.start - 1).end();
        let end = tokens.range(case.body.end).start();
        let text = match final_break {
            Some(at) => {
                let after = TextRange::new(tokens.with_blanks(at + 1).end(), end);
                [&self.text()[TextRange::new(start, tokens.range(at).start())], &self.text()[after]].concat()
            }
            None => self.text()[TextRange::new(start, end)].to_owned(),
        };
        let all = lines(&text);
        let depth = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
        let shared = all[1..].iter().filter(|line| !line.trim().is_empty()).map(|line| depth(line)).min().unwrap_or(0);
        let kept = all.iter().enumerate().filter(|(_, line)| !line.trim().is_empty());
        kept.map(|(number, line)| if number == 0 { line.trim() } else { line[shared..].trim_end() }.to_owned())
            .collect()
    }
}
