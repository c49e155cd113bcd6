//! What a stream's declaration says about its layout.

use cgis_ir::{Channels, Packing, Type};
use cgis_syntax::ast;

use crate::decl::globals::GlobalStream;
use crate::words::{a_type, count};
use crate::{Code, Facts};

/// The packing that `layout` asks for a stream of `element`s, if it is sound.
pub(super) fn read(layout: &ast::Layout, element: Option<&Type>, facts: &mut Facts) -> Option<Packing> {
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
    let numbers: Option<Vec<usize>> =
        letters.chars().map(|letter| Channels::LETTERS.iter().position(|&known| known == letter)).collect();
    let (message, help) = match (numbers, element) {
        (None, _) => (format!("`{letters}` are no channels"), "write letters from `RGBA`, or `matrix` or `vector`"),
        (Some(numbers), _) if !numbers.is_sorted_by(|a, b| a < b) => {
            (format!("the channels `{letters}` are out of order, or repeat"), "write them in the order of `RGBA`")
        }
        (_, Some(ty @ Type::Struct(_))) => (
            format!("a stream of `{ty}` structs takes no channels"),
            "its fields are laid out one by one; to place them, make each a stream",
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
        (facts.report(Code::BadPacking, stream.layout.range, message).also(other.layout.clone(), "taken here"))
            .help("give one of them other channels, or another group");
        stream.packing = None;
    }
}
