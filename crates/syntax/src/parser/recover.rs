//! Error recovery: reporting a fault once, and finding the way back to the grammar.
//!
//! After an error the parser's idea of where it is may be wrong, so further errors would mostly be noise. Each report
//! therefore starts a [`Silence`], which lasts to the end of the item, or only to the end of the statement if the
//! meaning of the text is plain. Errors are not reported in that time, but each still leaves an `Error` node, so that
//! the checker knows which items are broken. To get back on track, the parser skips tokens up to a closing bracket, a
//! semicolon or the start of a statement. It never skips the start of an item, so one broken item cannot swallow the
//! next.

use rowan::GreenToken;

use super::{Code, Parser, Place, Silence, foreign, procedure, run, stmt};
use crate::lexer::is_line_end;
use crate::{ErrorKind, MAX_DEPTH, SyntaxError, SyntaxKind as K, TextRange};

/// How many characters of the user's text a message quotes.
const MAX_QUOTE: usize = 40;

/// `text` in backticks, cut short if it is long.
pub(super) fn quote(text: &str) -> String {
    match text.char_indices().nth(MAX_QUOTE) {
        Some((cut, _)) => format!("`{}…`", &text[..cut]),
        None => format!("`{text}`"),
    }
}

impl Parser<'_, '_> {
    /// Reports a fault after which the rest of the item cannot be trusted.
    pub(super) fn error(&mut self, error: SyntaxError) {
        self.report(error, Silence::Item);
    }

    /// Reports a fault whose meaning is plain, so that later statements may still be judged.
    pub(super) fn recoverable_error(&mut self, error: SyntaxError) {
        self.report(error, Silence::Statement);
    }

    fn report(&mut self, error: SyntaxError, silence: Silence) {
        if self.silence == Silence::None {
            self.errors.push(error);
        }
        self.silence = self.silence.max(silence);
        self.elements.push((GreenToken::new(K::Whitespace.into(), "").into(), 0));
        self.wrap_all(self.elements.len() - 1, K::Error);
    }

    /// The error for a current token that is not `what`.
    pub(super) fn unexpected(&self, what: &str) -> SyntaxError {
        let found = match self.current() {
            K::Unknown => return run::uncommented_marker(self).unwrap_or_else(|| foreign::unknown_token(self)),
            K::End if self.place == Place::Run => "the end of the line".to_owned(),
            K::End => "the end of the file".to_owned(),
            _ => quote(self.nth_text(0)),
        };
        let range = if self.at(K::End) { self.gap() } else { self.range() };
        SyntaxError::new(range, format!("expected {what}, found {found}"), format!("expected {what}"))
    }

    /// The error for a missing `what`. It stays on the line where the text breaks off.
    pub(super) fn missing(&self, what: &str) -> SyntaxError {
        let error = self.unexpected(what);
        if self.starts_line() && !self.at(K::Unknown) { SyntaxError { range: self.gap(), ..error } } else { error }
    }

    /// Reports that `what` is missing.
    pub(super) fn expected(&mut self, what: &str) {
        self.error(self.missing(what));
    }

    /// The error for a token that surely belongs right after the last one.
    pub(super) fn omitted(&self, text: &str) -> SyntaxError {
        SyntaxError::new(self.gap(), format!("missing `{text}`"), format!("expected `{text}` here"))
            .help(format!("add `{text}`"))
            .replace(text)
    }

    /// The error for a current token that is one too many.
    pub(super) fn surplus(&self) -> SyntaxError {
        let token = quote(self.nth_text(0));
        let label = if self.at(K::Semicolon) { "ends nothing" } else { "closes nothing" };
        SyntaxError::new(self.range(), format!("a {token} too many"), label).help("remove it").replace("")
    }

    /// Takes a token of this kind, or reports that it is missing.
    pub(super) fn expect(&mut self, kind: K) -> bool {
        if self.eat(kind) {
            return true;
        }
        let what = match kind.text() {
            Some(text) => quote(text),
            None if kind == K::String => "a path in double quotes".to_owned(),
            None => "a whole number".to_owned(),
        };
        self.skip_stray(&what, &[kind]);
        let found = self.eat(kind);
        if !found {
            self.expected(&what);
        }
        found
    }

    /// Skips one token that stands in the way of `what`, so that the item still declares its name.
    pub(super) fn skip_stray(&mut self, what: &str, wanted: &[K]) {
        use K::{BuiltinType, Comma, LBrace, LParen, RBrace, RParen, Semicolon, Unknown};
        let kind = self.current();
        let in_the_way = matches!(kind, LParen | RParen | LBrace | RBrace | Comma | Semicolon | Unknown | BuiltinType);
        let before_wanted = !wanted.contains(&kind) && wanted.contains(&self.nth(1)) && !self.ahead[1].starts_line;
        if self.place == Place::Item && in_the_way && before_wanted {
            self.error(self.unexpected(what));
            self.leaf(K::Error);
        }
    }

    /// Takes the keyword that starts an item, or the misspelling of it; it may be absent before `next`.
    pub(super) fn keyword(&mut self, kind: K, next: K) {
        if self.eat(kind) {
            return;
        }
        let text = kind.text().unwrap_or_default();
        let error = self.unexpected(&quote(text)).help(format!("start with `{text}`"));
        if self.nth(1) == next {
            self.error(error.replace(text));
            self.leaf(K::Error);
        } else {
            self.error(error.fix(TextRange::empty(self.range().start()), format!("{text} ")));
        }
    }

    /// Takes the `)`, `]` or `>` that ends a list, skipping whatever stands before it.
    pub(super) fn close(&mut self, closer: K) {
        if self.eat(closer) {
            return;
        }
        let text = closer.text().unwrap_or_default();
        let ended = matches!(self.current(), K::Semicolon | K::LBrace | K::RBrace) || self.at_item();
        self.error(match foreign::misplaced_operator(self) {
            Some(error) => error,
            None if ended => self.omitted(text),
            None => self.missing(&quote(text)),
        });
        if !stmt::at_statement(self) {
            self.skip_to(&[closer, K::RParen, K::LBrace]);
            self.eat(closer);
        }
    }

    /// Takes the `;` that ends a statement or an item, skipping whatever stands before it.
    pub(super) fn semicolon(&mut self) {
        if self.eat(K::Semicolon) {
            return;
        }
        let ended = self.starts_line() || self.at(K::RBrace) || self.at_item() || stmt::at_statement(self);
        self.error(match foreign::misplaced_operator(self) {
            Some(error) => error,
            None if matches!(self.current(), K::RParen | K::RBracket) => self.surplus(),
            None if ended && self.comment_hides_semicolon() => {
                self.omitted(";").help("`//` starts a comment; for Python's `a // b`, write `flr(float(a) / b)`")
            }
            None if ended && !self.at(K::Unknown) => self.omitted(";").sure(),
            None => self.unexpected("`;`"),
        });
        self.skip_statement();
    }

    /// Whether the last token is followed by a comment that ends with a `;`.
    fn comment_hides_semicolon(&self) -> bool {
        let gap = &self.text[TextRange::new(self.last_end, self.range().start().max(self.last_end))];
        let rest = gap.split(is_line_end).next().unwrap_or_default().trim();
        rest.starts_with("//") && rest.ends_with(';')
    }

    /// Parses a name as a node of this kind. A reserved word that is used as a name is kept as one.
    pub(super) fn name(&mut self, kind: K, what: &str) {
        self.skip_stray(what, &[K::Ident]);
        if self.at(K::Ident) {
            return self.leaf(kind);
        }
        let ends_name = matches!(
            self.nth(1),
            K::Eq | K::Comma | K::Semicolon | K::Colon | K::LParen | K::RParen | K::LBracket | K::Lt | K::Gt | K::InKw
        );
        if self.starts_line() || self.at_item() {
            self.expected(what);
        } else if self.current().is_word() && ends_name {
            self.error(foreign::reserved_name(self));
            self.leaf(kind);
        } else {
            self.expected(what);
            if self.at(K::Unknown) {
                self.leaf(K::Error);
            }
        }
    }

    /// Whether an item or a section starts here, which ends whatever is still open.
    pub(super) fn at_item(&self) -> bool {
        let next = self.ahead[1];
        let used_as_name = !next.starts_line
            && !next.kind.is_word()
            && !matches!(next.kind, K::LBrace | K::String | K::HintKw | K::Unknown);
        // In a body, a global is more likely misplaced than the sign of a missing brace.
        let outside_body = match self.place {
            Place::Body { indented } => indented && self.ahead[0].at_margin,
            Place::Control => self.brackets == 0 || self.ahead[0].at_margin,
            Place::Item | Place::Run => true,
        };
        match self.current() {
            K::End => true,
            _ if self.place == Place::Run => false,
            K::ProgramKw | K::InterfaceKw | K::CodeKw | K::ControlKw | K::ProcedureKw | K::InstanceKw => !used_as_name,
            K::TemplateKw => !used_as_name || (next.kind == K::Lt && self.starts_line() || self.nth(3) == K::Gt),
            K::InternKw if self.code == Code::Steps => false,
            K::ExternKw | K::InternKw | K::StructKw | K::ImportKw => !used_as_name && outside_body,
            K::Ident if procedure::at_steps(self) => !next.starts_line,
            K::Ident => {
                let ends_body = self.const_ends_body && self.place != Place::Control && outside_body;
                (self.place == Place::Item || ends_body) && self.at_const()
            }
            _ => false,
        }
    }

    /// Whether this is `const type name`.
    pub(super) fn at_const(&self) -> bool {
        let named = self.nth(2) == K::Ident || self.nth(2).is_word() && self.nth(3) == K::Eq;
        matches!(self.nth(1), K::BuiltinType | K::Ident) && named && self.at_word("const")
    }

    /// Skips to one of `stops` outside brackets, or to the end of the statement, whichever is first.
    pub(super) fn skip_to(&mut self, stops: &[K]) {
        self.node(K::Error, |p| {
            let mut braces = 0usize;
            let mut others = 0usize;
            while !p.at_item() {
                let kind = p.current();
                let ended = matches!(kind, K::Semicolon | K::RBrace) || p.starts_line() && stmt::at_statement(p);
                if braces == 0 && (ended || (others == 0 || kind == K::LBrace) && stops.contains(&kind)) {
                    break;
                }
                p.bump();
                match kind {
                    K::LBrace => braces += 1,
                    K::RBrace if braces == 1 && p.starts_line() => break,
                    K::RBrace => braces -= 1,
                    K::LParen | K::LBracket => others += 1,
                    K::RParen | K::RBracket => others = others.saturating_sub(1),
                    _ => {}
                }
            }
        });
    }

    /// Skips the rest of a statement, with its semicolon.
    pub(super) fn skip_statement(&mut self) {
        self.skip_to(&[]);
        self.eat(K::Semicolon);
    }

    /// Skips the current token, and the following ones until `stop` holds or an item starts.
    pub(super) fn skip_until(&mut self, stop: impl Fn(&Self) -> bool) {
        self.node(K::Error, |p| {
            p.bump();
            while !p.at_item() && !stop(p) {
                p.bump();
            }
        });
    }

    /// Runs `parse` one level deeper, unless that is too deep.
    pub(super) fn nested(&mut self, parse: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_DEPTH {
            return self.give_up();
        }
        self.depth += 1;
        parse(self);
        self.depth -= 1;
    }

    /// Whether the last node may become the first child of another, as in `a + b + …`.
    pub(super) fn may_chain(&mut self) -> bool {
        let fits = self.depth + self.elements.last().map_or(0, |&(_, height)| height) < MAX_DEPTH;
        if !fits {
            self.give_up();
        }
        fits
    }

    /// Skips the rest of an item that is too deep, and then pretends that the text has ended.
    fn give_up(&mut self) {
        let message = format!("this nests more than {MAX_DEPTH} levels deep");
        let error = SyntaxError::new(self.range(), message, "the limit is reached here")
            .help("split it with variables or procedures; each operator of a chain and each `else if` is a level");
        self.error(SyntaxError { kind: ErrorKind::Limit, ..error });
        self.node(K::Error, |p| {
            while !p.at_item() {
                let may_end = matches!(p.current(), K::Semicolon | K::RBrace) && p.place != Place::Run;
                p.bump();
                if may_end && p.brackets == 0 && !matches!(p.current(), K::ElseKw | K::WhileKw) {
                    break;
                }
            }
        });
        for token in &mut self.ahead {
            token.kind = K::End;
        }
    }
}
