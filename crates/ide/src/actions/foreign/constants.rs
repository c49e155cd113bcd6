//! The preprocessor's lines, and `enum`: what C has in the place of constants.

use std::ops::Range;

use cgis_hir::{Fix, TextRange, constant_symbols, foreign};
use cgis_ir::{Base, Type, Vector};
use cgis_syntax::SyntaxKind as K;

use super::tokens::Tokens;
use crate::actions::{QuickFix, Source};

impl Source<'_> {
    /// The type of the program's constant of that name: `Some(None)` if it has a fault.
    pub(super) fn constant_type(self, name: &str) -> Option<Option<Type>> {
        constant_symbols(self.db, self.root).find(|symbol| symbol.name == name).map(|symbol| symbol.ty.clone())
    }

    /// Makes a constant of a `#define`, and removes the lines that have no work to do here.
    pub(super) fn fix_directive(self, word: TextRange) -> Option<QuickFix> {
        let tokens = self.tokens();
        let hash = tokens.starting_at(word.start())?;
        let end = tokens.after_directive(hash);
        let has_no_effect = match tokens.text(hash + 1) {
            "define" => return self.define_as_constant(&tokens, hash, end),
            "include" => tokens.kind(hash + 2) == K::Lt,
            "pragma" => matches!(tokens.text(hash + 2), "once" | "unroll"),
            word => word == "version",
        };
        let edits = vec![self.delete(tokens.span(hash, end - 1))];
        has_no_effect.then(|| QuickFix::sure(Fix { title: "Remove this line".into(), edits }))
    }

    /// Removes GLSL's `precision highp float;`.
    pub(super) fn remove_precision(self, range: TextRange) -> Option<Fix> {
        let tokens = self.tokens();
        let first = tokens.starting_at(range.start()).filter(|&first| tokens.kind(first + 3) == K::Semicolon)?;
        Some(Fix { title: "Remove this line".into(), edits: vec![self.delete(tokens.span(first, first + 3))] })
    }

    fn define_as_constant(self, tokens: &Tokens, hash: usize, end: usize) -> Option<QuickFix> {
        let name = hash + 2;
        let value = hash + 3..end;
        let has_parameters = tokens.touches_next(name) && tokens.kind(name + 1) == K::LParen;
        if tokens.kind(name) != K::Ident || value.is_empty() || has_parameters {
            return None;
        }
        let (continuations, value): (Vec<usize>, Vec<usize>) = value.partition(|&at| tokens.kind(at) == K::Backslash);
        let value = *value.first()?..*value.last()? + 1;
        let ty = self.macro_type(tokens, value.clone())?;
        let mut edits = vec![
            self.edit(tokens.span(hash, name), format!("const {ty} {} =", tokens.text(name))),
            self.edit(TextRange::empty(tokens.range(value.end - 1).end()), ";"),
        ];
        edits.extend(continuations.into_iter().map(|at| self.edit(tokens.range(at), "")));

        let uses = (0..tokens.len()).filter(|&at| at != name && tokens.text(at) == tokens.text(name));
        let is_redefined = |at: usize| at > 0 && matches!(tokens.text(at - 1), "define" | "undef");
        let is_sure = uses.into_iter().all(|at| !is_redefined(at) && tokens.stays_whole(value.clone(), at));
        Some(QuickFix { fix: Fix { title: format!("Declare the constant `{}`", tokens.text(name)), edits }, is_sure })
    }

    /// The type that C gives a macro's value, if that is plain arithmetic on numbers and known constants.
    fn macro_type(self, tokens: &Tokens, value: Range<usize>) -> Option<Vector> {
        let mut types = Vec::new();
        let mut at = value.start;
        while at < value.end {
            let text = tokens.text(at);
            let is_call = tokens.kind(at + 1) == K::LParen && at + 1 < value.end;
            match tokens.kind(at) {
                K::Int | K::Hex | K::Float | K::Unknown => types.push(number_type(text)?.times(1)),
                K::TrueKw | K::FalseKw => types.push(Vector::BOOL),
                K::BuiltinType | K::Ident if is_call && let Some(named) = foreign::type_named(text) => {
                    types.push(named.ty.as_vector()?);
                    at = tokens.closer(at + 1)?;
                }
                K::BuiltinFn if text != "abs" => types.push(Base::Float.times(1)),
                K::Ident if text.starts_with("M_") => types.push(Base::Float.times(1)),
                K::Ident if !is_call => types.push(self.constant_type(text)??.as_vector()?),
                K::LParen | K::RParen | K::Plus | K::Minus | K::Star | K::Slash | K::Percent | K::Backslash => {}
                K::Shl | K::Shr | K::Amp | K::Pipe | K::Caret | K::Tilde => {}
                _ => return None,
            }
            at += 1;
        }
        let rank = |base: &Base| {
            if base.is_integer() { (0, base.bytes(), !base.is_signed_integer()) } else { (1, base.bytes(), false) }
        };
        let base = types.iter().map(|ty| ty.base).max_by_key(rank)?;
        Some(base.times(types.iter().map(|ty| ty.width).max()?))
    }

    /// Rewrites the `enum` at `word` as `int` constants, and its name as `int` wherever that is used.
    pub(super) fn enum_as_constants(self, word: TextRange) -> Option<Fix> {
        let tokens = self.tokens();
        let keyword = tokens.starting_at(word.start())?;
        let first = if keyword > 0 && tokens.text(keyword - 1) == "typedef" { keyword - 1 } else { keyword };
        let opener = tokens.next_outside_brackets(keyword, K::LBrace)?;
        let closer = tokens.closer(opener)?;
        let alias = if first < keyword { Some(closer + 1) } else { None };
        let last = Some(alias.unwrap_or(closer) + 1).filter(|&last| tokens.kind(last) == K::Semicolon)?;
        let tag = keyword + 1 + usize::from(matches!(tokens.text(keyword + 1), "class" | "struct"));
        if opener > tag + 1 && (tokens.text(opener - 1), opener) != ("int", tag + 3) {
            return None;
        }
        let members = tokens.members(opener, closer);
        let first_member = members.first()?.start;
        let last_member = members.last()?.end - 1;

        let is_one_line = !tokens.starts_line(first_member);
        let head_end = if is_one_line { tokens.with_blanks(opener) } else { tokens.range(opener) };
        let head = if is_one_line { "const int " } else { "const int" };
        let mut edits = vec![self.edit(tokens.range(first).cover(head_end), head)];
        let mut next = "0".to_owned();
        for member in &members {
            let name = tokens.text(member.start);
            if member.len() == 1 {
                edits.push(self.edit(TextRange::empty(tokens.range(member.start).end()), format!(" = {next}")));
            } else {
                next = self.text()[tokens.span(member.start + 2, member.end - 1)].to_owned();
            }
            let is_decimal = next == "0" || !next.starts_with('0');
            let number =
                if is_decimal { next.parse::<i32>().ok().and_then(|number| number.checked_add(1)) } else { None };
            next = number.map_or_else(|| format!("{name} + 1"), |number| number.to_string());
        }
        // A comment after the last constant stays.
        let tail = TextRange::new(tokens.range(last_member).end(), tokens.range(closer).start());
        let comment = self.text()[tail].trim_start().trim_start_matches(',').trim();
        let ending = if comment.is_empty() { ";".to_owned() } else { format!("; {comment}\n") };
        edits.push(self.edit(tail.cover(tokens.range(last)), ending));

        let names: Vec<&str> =
            Some(tag).filter(|&tag| tag < opener).into_iter().chain(alias).map(|at| tokens.text(at)).collect();
        for at in (0..tokens.len()).filter(|&at| !(first..=last).contains(&at) && names.contains(&tokens.text(at))) {
            let start = if at > 0 && tokens.text(at - 1) == "enum" { at - 1 } else { at };
            match (tokens.kind(at + 1), tokens.kind(at + 2)) {
                (K::Colon, K::Colon) => edits.push(self.edit(tokens.span(at, at + 2), "")),
                (K::Ident, _) => edits.push(self.edit(tokens.span(start, at), "int")),
                _ => {}
            }
        }
        Some(Fix { title: "Declare constants instead".into(), edits })
    }
}

impl Tokens<'_> {
    /// Whether a macro's `value`, pasted in the place of the token `at`, is still computed as one piece.
    fn stays_whole(&self, value: Range<usize>, at: usize) -> bool {
        let mut operators = Vec::new();
        let mut next = value.start + usize::from(matches!(self.kind(value.start), K::Minus | K::Plus));
        while next < value.end {
            if (K::Plus..=K::Pipe).contains(&self.kind(next)) {
                operators.push(self.kind(next));
            }
            next = self.closer(next).unwrap_or(next) + 1;
        }
        let before = self.kind_before(at);
        let after = self.kind(at + 1);
        let is_arithmetic = |kind: &K| (K::Plus..=K::Percent).contains(kind);
        let is_operator = |kind: K| (K::Plus..=K::Pipe).contains(&kind) || kind == K::Dot;
        if operators.iter().all(|&operator| operator == K::Star) {
            operators.is_empty() || !matches!(before, K::Slash | K::Percent | K::Tilde) && after != K::Dot
        } else if operators.iter().all(|operator| matches!(operator, K::Star | K::Slash | K::Percent)) {
            !matches!(before, K::Star | K::Slash | K::Percent | K::Tilde) && after != K::Dot
        } else if operators.iter().all(is_arithmetic) {
            ![before, after].iter().any(|kind| is_arithmetic(kind) || matches!(kind, K::Tilde | K::Dot))
        } else {
            !is_operator(before) && !is_operator(after)
        }
    }
}

/// The type of one of C's numbers, with its suffix. A decimal fraction counts as a `float`, as in a shader.
fn number_type(text: &str) -> Option<Base> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let value = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None if digits.len() > 1 && digits.bytes().all(|byte| byte.is_ascii_digit()) && digits.starts_with('0') => {
            return None;
        }
        None => match digits.parse::<u64>() {
            Ok(value) => value,
            Err(_) => return digits.trim_end_matches('f').parse::<f64>().ok().map(|_| Base::Float),
        },
    };
    let is_unsigned = text.contains('u') || text.starts_with("0x") && i32::try_from(value).is_err();
    let limit = if is_unsigned { u32::MAX.into() } else { i32::MAX as u64 };
    let signed = if text.contains('l') || value > limit { Base::Long } else { Base::Int };
    Some(if is_unsigned { signed.unsigned() } else { signed })
}
