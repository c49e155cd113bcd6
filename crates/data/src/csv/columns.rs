//! Which column of a table holds which component.

use cgis_driver::Code;
use cgis_driver::diagnostic::Fallible;
use cgis_driver::target;
use cgis_driver::wording::listed;
use cgis_ir::{Leaf, Target, Type};

use super::table::Table;
use crate::DataFile;

/// What the components of a vector are called; the first is how they are written.
const LETTERS: [[&str; 4]; 3] = [["x", "y", "z", "w"], ["r", "g", "b", "a"], ["0", "1", "2", "3"]];

/// A field, with the column of each of its components.
type Field = (Target, Vec<usize>);

/// The name of each component of a value. As these start with identifiers, no spreadsheet takes one for a formula.
pub(super) fn header(file: DataFile) -> Vec<String> {
    let (ty, path) = (file.ty(), file.name());
    // An index alone would be read as a number.
    let root = if ty.items().is_some() { path.rsplit('.').next().unwrap_or_default() } else { "" };
    ty.leaves()
        .iter()
        .flat_map(|leaf| (0..leaf.ty.width).map(|index| name(ty, root, leaf, LETTERS[0][usize::from(index)])))
        .collect()
}

/// The fields that the header names, or nothing if the columns are to be taken in order.
///
/// Each component has a list of spellings, the best first, such as `pos.x`, `pos.r` and `x`. Components take their
/// columns rank by rank, so that one's poor spelling never takes the column that another names better. That is done
/// with exact names, and then again without case and punctuation. A field is given only if all its components are.
pub(super) fn named(file: DataFile, table: &Table) -> Fallible<Option<Vec<Field>>> {
    let (ty, root, leaves) = (file.ty(), file.name(), file.ty().leaves());
    let is_struct = ty.base().is_none();
    let names: Vec<_> =
        table.columns().filter_map(|column| Some((column, table.names.get(column)?.as_str()))).collect();
    if names.is_empty() || !is_struct && file.dimensions() > 1 && names.len() != ty.components() as usize {
        return Ok(None);
    }
    let fault = |message: String| {
        let fault = file.fault_at(Code::BadData, table.header_place(), message);
        fault.help(format!("the columns of a `{ty}` are {}", listed(header(file))))
    };
    // In a struct with one vector, `x` is enough.
    let one_vector = leaves.iter().filter(|leaf| leaf.ty.width > 1).count() == 1;
    let components = leaves.iter().flat_map(|leaf| (0..usize::from(leaf.ty.width)).map(move |index| (leaf, index)));
    let spellings = components.map(|(leaf, index)| {
        let roots = ["", &root, root.rsplit('.').next().unwrap_or_default()];
        let full = LETTERS.iter().flat_map(|letters| roots.map(|root| name(ty, root, leaf, letters[index])));
        let short_letters = if one_vector && leaf.ty.width > 1 { &LETTERS[..2] } else { &[] };
        let short = short_letters.iter().map(|letters| letters[index].into());
        full.chain(short).filter(|name| !name.is_empty()).collect()
    });
    let spellings: Vec<Vec<String>> = spellings.collect();
    let mut found = vec![None; spellings.len()];
    // Exact names go first, so that `m` and `M` are told apart.
    for key in [str::to_owned, loosely] {
        let keys: Vec<_> = names.iter().map(|&(column, name)| (column, key(name))).collect();
        for rank in 0..spellings.iter().map(Vec::len).max().unwrap_or_default() {
            for (index, spellings) in spellings.iter().enumerate() {
                if found[index].is_some() || rank >= spellings.len() {
                    continue;
                }
                let wanted = key(&spellings[rank]);
                let mut hits = keys.iter().filter(|(column, name)| *name == wanted && !found.contains(&Some(*column)));
                let first = hits.next().map(|(column, _)| *column);
                let second = hits.next();
                if second.is_some() {
                    return Err(fault(format!("two columns are called `{}`", spellings[rank])).into());
                }
                found[index] = first;
            }
        }
    }
    let unknown: Vec<_> =
        names.iter().filter(|(column, _)| !found.contains(&Some(*column))).map(|(_, name)| name).collect();
    let mut fields = Vec::new();
    let mut lacking = Vec::new();
    let header = header(file);
    let mut start = 0;
    for member in target::members(file.program, file.target) {
        let components = start..start + target::ty(file.program, &member).components() as usize;
        start = components.end;
        match found[components.clone()].iter().copied().collect::<Option<Vec<_>>>() {
            Some(columns) => fields.push((member, columns)),
            None if unknown.is_empty() && found[components.clone()].iter().all(Option::is_none) => {}
            None => lacking.extend(components.filter(|&index| found[index].is_none()).map(|index| &header[index])),
        }
    }
    let says_nothing = table.header_is_comment() || names.iter().all(|(_, name)| name.parse::<u32>().is_ok());
    match lacking.as_slice() {
        [] => Ok(Some(fields)),
        _ if !is_struct || says_nothing && found.iter().all(Option::is_none) => Ok(None),
        _ if unknown.is_empty() => Err(fault(format!("the header lacks {} for `{root}`", listed(&lacking))).into()),
        _ => {
            Err(fault(format!("the header lacks {} for `{root}`, but has {}", listed(&lacking), listed(&unknown)))
                .into())
        }
    }
}

/// The path from `root` to a component of a leaf.
fn name(ty: &Type, root: &str, leaf: &Leaf, letter: &str) -> String {
    let path = ty.path_name(root, &leaf.path);
    if leaf.ty.width == 1 { path } else { format!("{path}.{letter}") }.trim_start_matches('.').into()
}

/// A name without its case, its punctuation and a unit in parentheses.
pub(super) fn loosely(name: &str) -> String {
    let name = name.split(" (").next().unwrap_or_default();
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
