//! Every request of an editor. Each place in an answer must be a part of its file.

use cgis_hir::Database;
use cgis_ide::{Action, Analysis, File, FileRange, TextRange, TextSize};
use fastrand::Rng;

use super::files::check_place;

/// At how many places of a file to ask.
const CURSORS: usize = 3;

/// New names: a free one, likely clashes, and some that cannot be names.
const NAMES: [&str; 8] = ["fresh", "x", "N", "sin", "float", "a b", "é", ""];

/// Anywhere in `text`.
pub(super) fn offset(text: &str, dice: &mut Rng) -> TextSize {
    TextSize::of(&text[..text.floor_char_boundary(dice.usize(..=text.len()))])
}

/// Any part of `text`, more often a short one.
pub(super) fn range(text: &str, dice: &mut Rng) -> TextRange {
    let start = offset(text, dice);
    let rest = &text[start.into()..];
    let longest = dice.choice([1, 10, 100, 1000]).unwrap();
    TextRange::at(start, offset(&rest[..rest.floor_char_boundary(longest)], dice))
}

/// Asks about the whole file, and at some places in it.
pub(super) fn ask(analysis: &Analysis, file: File, dice: &mut Rng) {
    let (db, text) = (analysis.db(), file.text(analysis.db()));
    let check = |range| check_place(db, FileRange { file, range });
    let part = if dice.bool() { TextRange::up_to(TextSize::of(&**text)) } else { range(text, dice) };
    analysis.coloured_tokens(file, part).into_iter().for_each(|token| check(token.range));
    analysis.inlay_hints(file, part).into_iter().for_each(|hint| check(TextRange::empty(hint.offset)));
    analysis.format(file, Some(part)).into_iter().flatten().for_each(|edit| check(edit.range));
    analysis.import_links(file).into_iter().for_each(|link| check(link.range));
    analysis.calls(file).into_iter().for_each(|call| check(call.range));
    analysis.runs(file).into_iter().for_each(|run| check(run.range));
    for entry in analysis.outline(file) {
        entry.walk(None, &mut |entry, _| {
            check_place(db, entry.place);
            assert!(entry.place.range.contains_range(entry.focus), "the name of {entry:?} is outside it");
        });
    }
    analysis.workspace_symbols(dice.choice(NAMES).unwrap()).iter().for_each(|(it, _)| check_place(db, it.place));
    assert!(analysis.folds(file).iter().all(|fold| fold.first_line <= fold.last_line));
    // Packing is a search, which would take most of the time.
    if dice.u8(..8) == 0 {
        analysis.review_packings();
        analysis.packing_hints(file, part).into_iter().for_each(|hint| check(TextRange::empty(hint.offset)));
    }
    for _ in 0..CURSORS {
        ask_at(analysis, file, offset(text, dice), dice);
    }
}

/// Asks all that can be asked at a cursor.
pub(super) fn ask_at(analysis: &Analysis, file: File, cursor: TextSize, dice: &mut Rng) {
    let db = analysis.db();
    let (check, check_any) = (|range| check_place(db, FileRange { file, range }), |place| check_place(db, place));
    analysis.hover(file, cursor).into_iter().for_each(|hover| check(hover.range));
    analysis.completions(file, cursor, dice.bool()).into_iter().for_each(|found| check(found.range));
    if let Some(help) = analysis.signature_help(file, cursor) {
        assert!(help.parameters.iter().all(|range| help.label.get(range.clone()).is_some()), "{}", help.label);
    }
    analysis.definition(file, cursor).into_iter().chain(analysis.type_definition(file, cursor)).for_each(check_any);
    let uses = analysis.references(file, cursor).into_iter().chain(analysis.highlights(file, cursor));
    uses.for_each(|occurrence| check_any(occurrence.place));
    analysis.selections(file, cursor).into_iter().chain(analysis.prepare_rename(file, cursor)).for_each(check);
    let edges = analysis.incoming_calls(file, cursor).into_iter().chain(analysis.outgoing_calls(file, cursor));
    edges.map(|edge| edge.other).chain(analysis.call_node(file, cursor)).for_each(|entry| check_any(entry.place));
    // A rename checks the program again.
    if dice.u8(..4) == 0 {
        analysis
            .rename(file, cursor, dice.choice(NAMES).unwrap())
            .into_iter()
            .flat_map(|it| it.places)
            .for_each(check_any);
    }
    let range = if dice.bool() { TextRange::empty(cursor) } else { range(file.text(db), dice) };
    let selection = FileRange { file, range };
    for action in analysis.actions(selection, |_| true).into_iter().chain(analysis.force_conversion(selection)) {
        check_action(db, &action);
    }
}

/// The edits of an action lie in their files, in order and apart.
pub(super) fn check_action(db: &Database, action: &Action) {
    action.edits.iter().for_each(|(place, _)| check_place(db, *place));
    let apart = |a: FileRange, b: FileRange| a.file != b.file || a.range.end() <= b.range.start();
    assert!(action.edits.is_sorted_by(|a, b| apart(a.0, b.0)), "the edits of {action:?} overlap");
}
