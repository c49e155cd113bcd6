//! What a stream's declaration says about its layout.

use cgis_ir::{Channels, Format, Packing, Type};
use cgis_syntax::{TextRange, ast};

use crate::decl::globals::GlobalStream;
use crate::extensions::Extension;
use crate::words::{a_type, count, list, nearest};
use crate::{Capability, Code, Facts};

/// The packing that `layout` asks for a stream of `element`s, if it is sound.
pub(crate) fn read(layout: &ast::Layout, element: Option<&Type>, facts: &mut Facts) -> Option<Packing> {
    if let Some(word) = layout.shape() {
        return Some(if word.text() == "matrix" { Packing::Matrix } else { Packing::Vector });
    }
    let mut group = None;
    if let Some(number) = layout.group() {
        group = number.text().parse::<i32>().ok().map(i32::cast_unsigned);
        if group.is_none() {
            facts.report(Code::BadLiteral, number.text_range(), "this group's number does not fit an `int`");
            return None;
        }
    }
    let word = layout.channels()?;
    let letters = word.text();
    if let Some(format) = Format::from_name(letters)
        && group.is_none()
    {
        return narrow(format, element?, word.text_range(), facts);
    }
    let numbers: Option<Vec<usize>> =
        letters.chars().map(|letter| Channels::LETTERS.iter().position(|&known| known == letter)).collect();
    let (message, help) = match (numbers, element) {
        (None, _) if Format::from_name(letters).is_some() => {
            ("a stream in a group takes no format".into(), "write the format alone, or letters from `RGBA`")
        }
        (None, _) => {
            let formats = Format::ALL.map(Format::name);
            let help = format!("write letters from `RGBA`, or `matrix` or `vector`; the formats are {}", list(formats));
            facts
                .report(Code::BadPacking, word.text_range(), format!("`{letters}` are no channels, and no format"))
                .help(help)
                .suggest(if group.is_none() { nearest(letters, formats) } else { None });
            return None;
        }
        (Some(numbers), _) if !numbers.is_sorted_by(|a, b| a < b) => {
            (format!("the channels `{letters}` are out of order, or repeat"), "write them in the order of `RGBA`")
        }
        (_, Some(ty @ Type::Struct(_))) => (
            format!("a stream of `{ty}` structs takes no channels"),
            "its fields are laid out one by one; to place them, make each a stream",
        ),
        (_, Some(ty @ (Type::Array(_) | Type::Matrix(_)))) => (
            format!("a stream of `{ty}`s takes no channels"),
            "each element or row lies in a plane of its own; to place them, make each a stream",
        ),
        (Some(numbers), Some(Type::Vector(ty))) if numbers.len() != ty.width.into() => (
            format!("{} needs {}, but `{letters}` is {}", a_type(ty), count(ty.width.into(), "channel"), numbers.len()),
            "write one letter for each component",
        ),
        (Some(numbers), _) => {
            return Some(Packing::Fixed { group, channels: Channels(numbers.iter().map(|number| 1 << number).sum()) });
        }
    };
    facts.report(Code::BadPacking, word.text_range(), message).help(help);
    None
}

/// The packing of a stream of `element`s in `format`, if that can store them.
fn narrow(format: Format, element: &Type, range: TextRange, facts: &mut Facts) -> Option<Packing> {
    facts.extensions.push((range, Extension::Format));
    let base = element.as_vector().map(|ty| ty.base);
    let stores = |format: &Format| base.is_some_and(|base| format.bases().contains(&base));
    if stores(&format) {
        facts.capabilities.push((range, Capability::Formats));
        return Some(Packing::Narrow(format));
    }
    let fitting: Vec<&str> = Format::ALL.into_iter().filter(stores).map(Format::name).collect();
    let help = match (base, &fitting[..]) {
        (None, _) => "only a stream of numbers, `bool`s or vectors has a format".into(),
        (Some(_), []) => "a 64-bit type has no format".into(),
        (Some(base), [only]) => format!("the format for `{}` is `{only}`", base.name()),
        (Some(base), _) => format!("the formats for `{}` are {}", base.name(), list(fitting)),
    };
    facts.report(Code::BadPacking, range, format!("`{}` cannot store `{element}`s", format.name())).help(help);
    None
}

/// Checks that `stream` finds its channels free in its group; if not, it gets no packing.
pub(super) fn join_group(stream: &mut GlobalStream, earlier: &[GlobalStream], facts: &mut Facts) {
    let Some(Packing::Fixed { group: Some(group), channels }) = stream.packing else { return };
    let clash = earlier.iter().find_map(|other| match other.packing? {
        Packing::Fixed { group: theirs, channels: taken } if theirs == Some(group) && taken.0 & channels.0 != 0 => {
            Some((other, Channels(taken.0 & channels.0)))
        }
        _ => None,
    });
    if let Some((other, shared)) = clash {
        let message =
            format!("`{}` and `{}` both want `{shared}` of group {group}", other.symbol.name, stream.symbol.name);
        facts
            .report(Code::BadPacking, stream.layout.range, message)
            .also(other.layout.clone(), "taken here")
            .help("give one of them other channels, or another group");
        stream.packing = None;
    }
}
