//! A trace in words, at its places in the text.

use std::collections::BTreeMap;

use cgis_debug::{Role, Series, Trace, Visit, spell_shape};
use cgis_driver::wording::counted;
use cgis_ide::{Combine, File, FileRange, Span, TextRange, TextSize};

use crate::view::View;

/// The most characters of one value in a hint.
const MAX_LABEL_CHARS: usize = 64;

/// All that a trace shows.
#[derive(Default)]
pub(super) struct Annotations {
    pub(super) hints: Vec<ValueHint>,
    pub(super) skipped: Vec<FileRange>,
}

/// What one statement did.
pub(crate) struct ValueHint {
    pub(crate) statement: FileRange,
    /// Where its label goes.
    pub(crate) offset: TextSize,
    pub(crate) label: String,
    /// Whose value it is, and the earlier ones.
    pub(crate) explanation: String,
}

/// Places a trace of `program`, whose text is as it was traced. The library has no place, and is left out.
pub(super) fn annotate(view: &View, program: File, trace: &Trace, step: u64) -> Annotations {
    let db = view.analysis.db();
    let files = view.analysis.files_of(program);
    let file_of = |span: Span| files.iter().copied().find(|file| file.path(db) == trace.files[span.file.index()]);
    let range_of = |span: &Span| TextRange::new(span.start.into(), span.end.into());
    let mut annotations = Annotations::default();
    for visit in &trace.visits {
        let Some(file) = visit.series.first().map(|it| it.span).or(visit.reached.first().copied()).and_then(file_of)
        else {
            continue;
        };
        let heading = heading(view, step, visit, file, file_of(visit.call));
        let mut statements: BTreeMap<(u32, u32), Vec<&Series>> = BTreeMap::new();
        for series in &visit.series {
            statements.entry((series.span.start, series.span.end)).or_default().push(series);
        }
        for mut all in statements.into_values() {
            all.sort_by_key(|series| order(series.role));
            let statement = FileRange { file, range: range_of(&all[0].span) };
            annotations.hints.extend(hint(view, statement, &all, &heading));
        }
        let [reached, missed] = [&visit.reached, &visit.missed].map(|all| all.iter().map(range_of).collect::<Vec<_>>());
        let skipped = view.analysis.skipped(file, &reached, &missed);
        annotations.skipped.extend(skipped.into_iter().map(|range| FileRange { file, range }));
    }
    annotations.hints.sort_by_key(|hint| (hint.statement.file, hint.offset));
    annotations.skipped.sort_by_key(|place| (place.file, place.range.start()));
    annotations
}

/// Says whose values those of a visit to `file` are. `caller` is the file that has its launch.
fn heading(view: &View, step: u64, visit: &Visit, file: File, caller: Option<File>) -> String {
    let mut heading = format!("Element {:?} of {}, in step {step}", visit.position, spell_shape(&visit.extents));
    if let Some(caller) = caller {
        let line = view.position(caller, visit.call.start.into()).line + 1;
        let name = caller.path(view.analysis.db()).file_name().unwrap_or_default().display();
        heading +=
            &if caller == file { format!(", launched on line {line}") } else { format!(", launched at {name}:{line}") };
    }
    if visit.launches > 1 {
        heading += &format!(". It came here in {} launches of this step", visit.launches);
    }
    heading + "."
}

/// The hint for the series of one statement.
fn hint(view: &View, statement: FileRange, all: &[&Series], heading: &str) -> Option<ValueHint> {
    let mut labels = Vec::new();
    let mut lines = vec![heading.to_owned()];
    for series in all {
        let argument = match series.role {
            Role::Result(number) => view.analysis.argument_text(statement, number)?,
            Role::Assigned | Role::Component(_) | Role::Combined(_) | Role::Iterations | Role::Contribution => {
                String::new()
            }
        };
        let word = |value: &str| phrase(series.role, &argument, value);
        let (count, last) = series.values.last()?;
        labels.push(word(&shortened(last, MAX_LABEL_CHARS)));
        if *count == 1 {
            lines.push(word(last));
        } else {
            lines.push(format!("It ran {}:", counted(*count as usize, "time")));
            for (index, (number, value)) in series.values.iter().enumerate() {
                if index > 0 && series.values[index - 1].0 + 1 != *number {
                    lines.push("…".into());
                }
                lines.push(format!("{number}: {}", word(value)));
            }
        }
        if !series.earlier.is_empty() {
            let earlier: Vec<&str> = series.earlier.iter().map(String::as_str).collect();
            lines.push(format!("In earlier launches, the latest last: {}", earlier.join("; ")));
        }
    }
    let offset = match all[0].role {
        Role::Iterations => statement.range.end(),
        Role::Assigned | Role::Component(_) | Role::Combined(_) | Role::Result(_) | Role::Contribution => {
            view.analysis.value_offset(statement)?
        }
    };
    Some(ValueHint { statement, offset, label: labels.join(", "), explanation: lines.join("\n") })
}

/// A value with what it means. `argument` is the text of the argument that it is the result in.
fn phrase(role: Role, argument: &str, value: &str) -> String {
    match role {
        Role::Assigned => format!("= {value}"),
        Role::Component(number) => format!("{} = {value}", ["x", "y", "z", "w"][usize::from(number)]),
        Role::Combined(Combine::Add) => format!("+= {value}"),
        Role::Combined(Combine::Min) => format!("min= {value}"),
        Role::Combined(Combine::Max) => format!("max= {value}"),
        Role::Result(_) => format!("{argument} = {value}"),
        Role::Iterations if value == "1" => "1 iteration".into(),
        Role::Iterations => format!("{value} iterations"),
        Role::Contribution => format!("gives {value}"),
    }
}

/// The place of a series among those of its statement.
fn order(role: Role) -> usize {
    match role {
        Role::Component(number) => number.into(),
        Role::Result(number) => number,
        Role::Assigned | Role::Combined(_) | Role::Iterations | Role::Contribution => 0,
    }
}

/// A text of at most so many characters and an ellipsis. It is cut at a space, so that no number loses digits.
pub(super) fn shortened(text: &str, most: usize) -> String {
    let Some((end, _)) = text.char_indices().nth(most) else { return text.into() };
    text[..end].rfind(' ').map_or_else(|| text.into(), |space| format!("{} …", &text[..space]))
}
