//! A counted run's source text, with its figures in the margin.

use cgis_run::{COUNTS_NOTE, FileCounts, LineCounts};

use crate::console::{BOLD, CYAN, DIM, YELLOW, paint, plain};

/// The lines without counts that are shown before and after one with counts.
const CONTEXT: u32 = 2;

/// The listings of all files, and what they mean.
pub(crate) fn listing(files: &[FileCounts]) -> Vec<String> {
    let mut rows: Vec<String> = files.iter().flat_map(file).collect();
    let legend = "A branch diverges in a group of 32 neighbouring elements that takes both sides.";
    rows.extend([COUNTS_NOTE, legend].map(|line| paint(DIM, line)));
    rows
}

fn file(counts: &FileCounts) -> Vec<String> {
    let width = counts.lines.iter().map(|line| line.runs.to_string().len()).fold("runs".len(), usize::max);
    let margin = |runs: &str, rate: &str| format!("  {runs:>width$}  {rate:>11}");
    let title = paint(BOLD, plain(&counts.path.to_string_lossy()));
    let mut rows = vec![format!("{}  {title}", paint(DIM, margin("runs", "per element")))];
    let mut last = None;
    for (text, number) in counts.text.lines().zip(1_u32..) {
        let near = &counts.lines[counts.lines.partition_point(|line| line.line + CONTEXT < number)..];
        if near.first().is_none_or(|line| line.line > number + CONTEXT) {
            continue;
        }
        if last.replace(number).is_some_and(|last| last + 1 < number) {
            rows.push(paint(DIM, format_args!("{}  {:>4}", margin("", ""), "⋮")));
        }
        let own = near.iter().take_while(|line| line.line <= number).last().filter(|line| line.line == number);
        let figures = own.map_or_else(|| margin("", ""), |line| margin(&line.runs.to_string(), &line.rate()));
        let row = format!("{figures}  {} {}", paint(DIM, format_args!("{number:>4} │")), plain(text));
        rows.push(row.trim_end().to_owned() + &own.map(remarks).unwrap_or_default());
    }
    rows.push(String::new());
    rows
}

fn remarks(line: &LineCounts) -> String {
    let mut remarks: Vec<String> = line.remarks().iter().map(|remark| paint(CYAN, remark)).collect();
    if line.branches.iter().any(|branch| branch.wants_conversion()) {
        remarks.push(paint(YELLOW, "try #HINT(force_conversion)"));
    }
    if remarks.is_empty() { String::new() } else { format!("   ◀ {}", remarks.join(" · ")) }
}
