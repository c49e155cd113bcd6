//! The top level: one item at a time, and the order of the sections.

use super::{
    Code, Element, LOOKAHEAD, Parser, Place, Silence, TokenCache, data, foreign, global, procedure, step, stmt,
};
use crate::ast::{Flow, SectionKind};
use crate::lexer::LOOKAHEAD_BYTES;
use crate::{SyntaxError, SyntaxKind as K, TextSize};

const SECTIONS: [SectionKind; 3] = [SectionKind::Interface, SectionKind::Code, SectionKind::Control];

const OUTLINE: &str = "a program is `PROGRAM name;`, then `INTERFACE`, `CODE` and `CONTROL`, each once, even if empty";

/// What is known of a section's keyword.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Keyword {
    #[default]
    Awaited,
    /// Its absence has had its error.
    Missed,
    Seen,
}

/// All that an item's parse depends on in the text before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Context {
    /// Whether anything came before.
    started: bool,
    /// Whether a header or a section keyword came before.
    program: bool,
    section: Option<SectionKind>,
    keywords: [Keyword; 3],
    /// Whether the last item had an error.
    broken: bool,
    /// Whether the last item was unreadable, and may have been or hidden a section keyword.
    lost: bool,
    /// Whether a broken step ended at a `}`, so that the one that really closes it may yet come.
    closed_early: bool,
}

impl Context {
    /// Whether steps are expected, be it for want of the keyword.
    fn in_control(&self) -> bool {
        self.section == Some(SectionKind::Control) || self.keywords[SectionKind::Control as usize] == Keyword::Missed
    }
}

/// One top-level item with the trivia before it, or the trivia at the end. Its offsets count from its start.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Chunk {
    pub(crate) elements: Vec<Element>,
    pub(crate) errors: Vec<SyntaxError>,
    pub(crate) len: TextSize,
    /// How much text was looked at.
    pub(crate) reach: TextSize,
    pub(crate) before: Context,
    /// The context of the next chunk; none after the last.
    pub(crate) after: Option<Context>,
}

/// Parses the chunk that starts at `start`.
pub(crate) fn chunk<'t>(text: &'t str, start: TextSize, before: Context, cache: &mut TokenCache<'t>) -> Chunk {
    let (first, left_open) = read_chunk(Parser::new(text, start, Place::Item, cache), before);
    if !left_open {
        return first;
    }
    // The constants after a body that is never closed were not meant as its locals.
    let (second, _) =
        read_chunk(Parser { const_ends_body: true, ..Parser::new(text, start, Place::Item, cache) }, before);
    Chunk { reach: first.reach.max(second.reach), ..second }
}

/// Parses a chunk, and tells whether a block in it lacks its `}`.
fn read_chunk(mut p: Parser, before: Context) -> (Chunk, bool) {
    let start = p.last_end;
    let mut context = before;
    let after = if p.at(K::End) {
        end(&mut p, &mut context);
        None
    } else {
        let kind = item(&mut p, &mut context);
        Some(Context { started: true, broken: p.silence != Silence::None, lost: kind == K::Error, ..context })
    };
    let chunk = Chunk {
        len: p.last_end - start,
        reach: p.ahead[LOOKAHEAD - 1].range.end() - start + TextSize::new(LOOKAHEAD_BYTES),
        elements: p.elements.into_iter().map(|(element, _)| element).collect(),
        errors: p.errors.into_iter().map(|error| error.moved(|range| range - start)).collect(),
        before,
        after,
    };
    (chunk, p.left_open)
}

fn end(p: &mut Parser, context: &mut Context) {
    if context.program
        && let Some(section) = first_missing(context, SECTIONS.len())
        && !context.broken
    {
        p.error(p.missing(&format!("`{}`", section.text())).help(OUTLINE));
    }
    p.trivia();
}

/// The first of the first `count` sections whose absence is news; after this, none of them is.
fn first_missing(context: &mut Context, count: usize) -> Option<SectionKind> {
    let first = SECTIONS[..count].iter().find(|&&section| context.keywords[section as usize] == Keyword::Awaited);
    for keyword in context.keywords[..count].iter_mut().filter(|keyword| **keyword == Keyword::Awaited) {
        *keyword = Keyword::Missed;
    }
    first.copied()
}

/// Parses one item, and tells what it took it for.
fn item(p: &mut Parser, context: &mut Context) -> K {
    let kind = classify(p, context);
    // What is left over from a broken item gets no error of its own.
    if context.broken && !p.at_item() && (!p.starts_line() || matches!(p.current(), K::RBrace | K::ElseKw)) {
        p.silence = Silence::Item;
    }
    if p.at(K::RBrace) && p.starts_line() && std::mem::take(&mut context.closed_early) {
        p.silence = Silence::Item;
    }
    let marker = p.marker();
    let (parse, sections): (fn(&mut Parser), &[SectionKind]) = match kind {
        K::Header | K::Section => {
            p.node(kind, |p| if kind == K::Header { header(p, context) } else { section(p, context) });
            context.program = true;
            return kind;
        }
        K::Struct => (global::struct_item, &SECTIONS[..1]),
        K::Data => (data::data, &SECTIONS[..1]),
        K::Const => (global::constant, &SECTIONS[..2]),
        K::Import => (global::import, &SECTIONS[..2]),
        K::Procedure => (procedure::procedure, &SECTIONS[1..2]),
        K::Instance => (procedure::instance, &SECTIONS[1..2]),
        K::Hint => (global::hint_rest, &[]),
        K::Hash => {
            foreign::directive(p);
            return kind;
        }
        K::Var => {
            foreign::enumeration(p);
            return kind;
        }
        K::Forall => {
            control_statement(p, context);
            return kind;
        }
        _ => {
            skip_unknown_item(p, context);
            return kind;
        }
    };
    placement(p, context, sections);
    parse(p);
    p.wrap(marker, kind);
    kind
}

/// The kind of the item that starts here: `Forall` for any statement, `Hash` for a directive, `Var` for an `enum`.
fn classify(p: &Parser, context: &Context) -> K {
    let is_type = |n: usize| matches!(p.nth(n), K::Ident | K::BuiltinType);
    let opens_struct = !context.broken && p.nth(usize::from(p.at(K::Ident))) == K::LBrace;
    match p.current() {
        K::ProgramKw => K::Header,
        _ if section_at(p).is_some() => K::Section,
        K::StructKw => K::Struct,
        K::ExternKw | K::InternKw => K::Data,
        K::ImportKw => K::Import,
        K::ProcedureKw | K::TemplateKw => K::Procedure,
        K::InstanceKw => K::Instance,
        K::HintKw => K::Hint,
        K::Hash => K::Hash,
        K::RBrace => K::Error,
        _ if procedure::at_steps(p) => K::Procedure,
        _ if context.section == Some(SectionKind::Control) || step::at_step(p) => K::Forall,
        K::IfKw | K::ForKw | K::WhileKw | K::DoKw if context.program && p.ahead[0].at_margin => K::Forall,
        K::Ident if p.at_word("const") => K::Const,
        K::Ident if foreign::at_enumeration(p) => K::Var,
        K::Ident if !context.started && p.nth_text(0).eq_ignore_ascii_case("program") => K::Header,
        K::Ident if p.at_word("typedef") && p.nth(1) == K::StructKw => K::Struct,
        _ if procedure::at_function(p) => K::Procedure,
        _ if context.in_control() => K::Forall,
        K::Ident if p.at_word("steps") && context.section == Some(SectionKind::Code) => K::Procedure,
        _ if procedure::at_instance(p) => K::Instance,
        _ if context.section != Some(SectionKind::Interface) && procedure::at_template(p) => K::Procedure,
        K::LBrace | K::Ident if context.section == Some(SectionKind::Interface) && opens_struct => K::Struct,
        K::String => K::Import,
        K::Ident if p.nth(1) == K::String => K::Import,
        K::InKw | K::OutKw | K::InoutKw => K::Data,
        _ if p.ahead[1].starts_line => K::Error,
        _ if is_type(0) && (is_type(1) || Flow::from_token(p.nth(1)).is_some()) => K::Data,
        _ => K::Error,
    }
}

/// The section that starts here; its keyword may be in the wrong case if it has the line to itself.
fn section_at(p: &Parser) -> Option<SectionKind> {
    let alone = p.at(K::Ident) && p.ahead[1].starts_line && p.nth(1) != K::Ident;
    SectionKind::from_token(p.current()).or_else(|| {
        let ends_line = alone && (p.nth(1).is_word() || matches!(p.nth(1), K::End | K::HintKw));
        SECTIONS.into_iter().find(|section| ends_line && section.text().eq_ignore_ascii_case(p.nth_text(0)))
    })
}

/// Takes a keyword that is written in capitals.
fn capitals(p: &mut Parser, keyword: &str) {
    if p.at(K::Ident) {
        p.error(p.unexpected(&format!("`{keyword}`")).help("write it in capitals").replace(keyword).sure());
    }
    p.bump();
}

fn header(p: &mut Parser, context: &Context) {
    if context.program || context.started && !context.broken {
        p.error(SyntaxError::new(p.range(), "`PROGRAM` must be the first word", "comes too late").help(OUTLINE));
    }
    capitals(p, "PROGRAM");
    p.name(K::Name, "the program's name");
    p.semicolon();
}

fn section(p: &mut Parser, context: &mut Context) {
    let Some(section) = section_at(p) else { return };
    let skipped = first_missing(context, section as usize);
    let keyword = &mut context.keywords[section as usize];
    if std::mem::replace(keyword, Keyword::Seen) == Keyword::Seen {
        let message = format!("a second `{}`", section.text());
        p.error(SyntaxError::new(p.range(), message, "this section has already begun").help(OUTLINE));
    } else if !context.program && !context.lost && !context.broken {
        p.error(p.unexpected("`PROGRAM name;`").help(OUTLINE));
    } else if let Some(skipped) = skipped
        && !context.lost
    {
        p.error(p.unexpected(&format!("`{}`", skipped.text())).help(OUTLINE));
    }
    context.section = Some(section);
    capitals(p, section.text());
    if matches!(p.current(), K::Colon | K::Semicolon) && !p.starts_line() {
        p.error(
            p.unexpected("the section's first item").help("remove it: the keyword stands alone").replace("").sure(),
        );
        p.leaf(K::Error);
    }
}

/// Reports an item that stands in none of its `sections`. A keyword that is missing gets one error in all.
fn placement(p: &mut Parser, context: &mut Context, sections: &[SectionKind]) {
    let Some(&first_section) = sections.first() else { return };
    let in_fragment = !context.program && first_section != SectionKind::Control;
    if in_fragment || context.section.is_some_and(|section| sections.contains(&section)) {
        return;
    }
    let keyword = &mut context.keywords[first_section as usize];
    let error = SyntaxError::new(
        p.range(),
        format!("this belongs in the `{}` section", first_section.text()),
        "stands outside it",
    );
    match std::mem::replace(keyword, if *keyword == Keyword::Seen { Keyword::Seen } else { Keyword::Missed }) {
        Keyword::Seen => p.error(error.help("move it there")),
        Keyword::Awaited if context.lost || context.broken && first_section == SectionKind::Control => {}
        Keyword::Awaited if context.program => {
            p.error(error.help(format!("move it there, or write `{}` before it", first_section.text())))
        }
        Keyword::Awaited => p.error(error.help(OUTLINE)),
        Keyword::Missed => {}
    }
}

fn control_statement(p: &mut Parser, context: &mut Context) {
    let marker = p.marker();
    p.place = Place::Control;
    p.code = Code::Control;
    placement(p, context, &SECTIONS[2..]);
    let misplaced = p.elements.len() > marker.0;
    stmt::statement(p);
    if misplaced {
        p.wrap(marker, K::Error);
    }
    let at_brace = p.at(K::RBrace) || p.text[..p.last_end.into()].ends_with('}');
    context.closed_early |= at_brace && p.silence == Silence::Item;
}

/// Skips text that starts no item, up to the next line that could.
fn skip_unknown_item(p: &mut Parser, context: &Context) {
    let marker = p.marker();
    let error = p.unexpected(match context.section {
        _ if !context.program => "`PROGRAM`, a global or a procedure",
        None => "`INTERFACE`",
        Some(SectionKind::Interface) => "a global or `CODE`",
        Some(SectionKind::Code) => "a procedure or `CONTROL`",
        Some(SectionKind::Control) => "a step",
    });
    let surplus = matches!(p.current(), K::RBrace | K::Semicolon);
    p.error(match p.current() {
        _ if surplus => p.surplus(),
        K::Unknown => error,
        _ if stmt::at_statement(p) => error.help("statements stand in a procedure's body or after `CONTROL`"),
        _ => error,
    });
    p.skip_until(|p| {
        let resumes = step::at_step(p) || procedure::at_function(p) || matches!(p.current(), K::Hash);
        surplus && context.in_control() || p.starts_line() && p.brackets == 0 && resumes
    });
    p.wrap(marker, K::Error);
}
