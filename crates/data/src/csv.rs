//! Tables of text: `.csv`, `.tsv` and `.txt` files.
//!
//! [`table`] finds the separator, the cells and the header, [`columns`] what that names, and [`cells`] the
//! numbers.

mod cells;
mod columns;
mod table;

use std::io::{self, Write};
use std::ops::Range;

use cgis_driver::Code;
use cgis_driver::array::{Array, Datum};
use cgis_driver::diagnostic::Fallible;
use cgis_driver::wording::counted;

use self::cells::Cells;
use self::table::Table;
use super::DataFile;

/// Reads a table. A header that names fields gives each by itself.
pub(super) fn read(file: DataFile, bytes: &[u8]) -> Fallible<Vec<Datum>> {
    let table = Table::parse(file, super::decode(bytes).into())?;
    let mut parts = read_table(file, &table)?;
    if let Some(first) = parts.first_mut() {
        first.warnings.extend(table.warnings);
    }
    Ok(parts)
}

fn read_table(file: DataFile, table: &Table) -> Fallible<Vec<Datum>> {
    let rows = table.rows() as u32;
    let place = table.place(0, None);
    let Some(fields) = columns::named(file, table)? else {
        let warning = table.check_numbered()?;
        let shape = shape(file, table)?;
        let mut datum = Cells::new(table, table.columns().collect())?.read(file, shape)?;
        datum.warnings.extend(warning);
        return Ok(vec![Datum { place, ..datum }]);
    };
    if file.dimensions() == 0 && rows > 1 {
        return Err(file.fault(Code::SizeMismatch, format!("has {rows} rows, but {}", file.description())).into());
    }
    let all = Cells::new(table, fields.iter().flat_map(|(_, columns)| columns).copied().collect())?;
    let shape = if file.dimensions() == 0 { Vec::new() } else { vec![rows] };
    let field = |(target, columns)| {
        let file = DataFile { target: &target, ..file };
        Ok(Datum { place: place.clone(), ..all.only(columns).read(file, shape.clone())? })
    };
    fields.into_iter().map(field).collect()
}

/// The sizes that a table gives the target, if all its cells are taken in order.
fn shape(file: DataFile, table: &Table) -> Fallible<Vec<u32>> {
    let Range { start, end } = table.columns();
    let rows = table.rows();
    let width = file.ty().components() as usize;
    let columns = end - start;
    let need = match file.dimensions() {
        0 if columns * rows == width && columns.min(rows) == 1 => return Ok(Vec::new()),
        0 => counted(width, "value"),
        1 if columns == width => return Ok(vec![rows as u32]),
        1 if rows == 1 && width == 1 => return Ok(vec![columns as u32]),
        1 => counted(width, "column"),
        _ if columns % width == 0 => return Ok(vec![(columns / width) as u32, rows as u32]),
        _ => format!("a multiple of {width} columns"),
    };
    let found = format!("{} of {}", counted(rows, "row"), counted(columns, "column"));
    let message = format!("`{}` has {found}, but {} and needs {need}", file.path.display(), file.description());
    let mut fault = file.fault_at(Code::SizeMismatch, table.place(0, None), message);
    if width == 1 && file.dimensions() < 2 {
        let name = file.name();
        let commas = if columns == 2 && table.separator == b',' {
            "; for decimal commas, start the file with the line `sep=;`"
        } else {
            ""
        };
        fault = fault.help(format!("to pick a column, call it `{name}` in a header{commas}"));
    }
    Err(fault.into())
}

/// Writes an element to a line, under a header if it has several components; or else a stream's row to a line.
pub(super) fn write(out: impl Write, file: DataFile, array: &Array, separator: u8) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(out);
    let bases = file.ty().bases();
    let codec = file.codec();
    let per_row = if array.shape.len() < 2 { 1 } else { array.shape[0] as usize };
    if array.shape.len() < 2 && (bases.len() > 1 || file.ty().as_vector().is_none()) {
        writer.write_record(columns::header(file))?;
    }
    for row in array.bytes.chunks(per_row * codec.bytes()) {
        let cells = codec.decode(row).into_iter().zip(bases.iter().cycle());
        writer.write_record(cells.map(|(bits, base)| base.spell(bits)))?;
    }
    writer.flush()
}
