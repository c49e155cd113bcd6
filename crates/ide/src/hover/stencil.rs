//! A drawing of the neighbours that a gather reads.

use std::collections::{BTreeMap, BTreeSet};

use cgis_syntax::ast;

use super::HoverSection;

/// The most columns, rows or planes in a drawing.
const MAX_SIDE: usize = 11;

/// The most letters of a name in a cell.
const MAX_NAME: usize = 8;

/// The grid of a gather's names, with the offsets on its edges and `marked` in brackets.
pub(super) fn drawing(gather: &ast::Gather, marked: Option<&str>) -> Option<HoverSection> {
    let mut cells = BTreeMap::from([([0; 3], short(gather.source()?.text()))]);
    let mut dimensions = 1;
    for entry in gather.entries() {
        let Some((name, at)) = entry.name().zip(offsets(&entry)) else { continue };
        dimensions = dimensions.max(entry.offsets().count());
        if marked == Some(name.text()) {
            cells.insert(at, format!("[{}]", short(name.text())));
        } else {
            cells.entry(at).or_insert_with(|| short(name.text()));
        }
    }
    let [xs, ys, zs] = [0, 1, 2].map(|axis| ticks(cells.keys().map(|at| at[axis]).collect()));
    let (xs, ys, zs) = (xs?, ys?, zs?);
    let widest = |ticks: &[i64]| ticks.iter().map(|tick| tick.to_string().len()).max().unwrap_or(0);
    let width = cells.values().map(|cell| cell.chars().count()).max()?.max(widest(&xs));
    let row = |label: String, cells: Vec<String>| {
        let cells: Vec<String> = cells.iter().map(|cell| format!("{cell:^width$}")).collect();
        let label = if dimensions > 1 { format!("{label:>0$}  ", widest(&ys)) } else { String::new() };
        format!("{label}{}", cells.join(" ")).trim_end().to_owned()
    };
    let mut lines = vec![row(String::new(), xs.iter().map(i64::to_string).collect())];
    for z in zs {
        if dimensions > 2 {
            lines.push(format!("z = {z}"));
        }
        let cell = |x, y| cells.get(&[x, y, z]).map_or("·", String::as_str).to_owned();
        lines.extend(ys.iter().map(|&y| row(y.to_string(), xs.iter().map(|&x| cell(x, y)).collect())));
    }
    (cells.len() > 1).then(|| HoverSection::Drawing(lines.join("\n")))
}

fn offsets(entry: &ast::GatherEntry) -> Option<[i64; 3]> {
    let mut at = [0; 3];
    for (axis, offset) in entry.offsets().enumerate() {
        let number = i64::from(offset.number()?.text().parse::<u32>().ok()?);
        *at.get_mut(axis)? = if offset.sign().is_some_and(|sign| sign.text() == "-") { -number } else { number };
    }
    Some(at)
}

/// The offsets to draw on one axis: all from the least to the greatest if they fit, else the `used` ones if those do.
fn ticks(used: BTreeSet<i64>) -> Option<Vec<i64>> {
    let (least, greatest) = (*used.first()?, *used.last()?);
    if greatest - least < MAX_SIDE as i64 {
        return Some((least..=greatest).collect());
    }
    (used.len() <= MAX_SIDE).then(|| used.into_iter().collect())
}

fn short(name: &str) -> String {
    if name.len() > MAX_NAME { name.chars().take(MAX_NAME - 1).chain(['…']).collect() } else { name.into() }
}
