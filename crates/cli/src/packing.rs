//! A packing as a terminal shows it.

use cgis_run::{PackKernel, PackReport, PackStore, PackUse};
use clap::builder::styling::{Ansi256Color, AnsiColor, Style};

use crate::console::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, paint, plain};

/// The backgrounds of streams, in turn: pale, so that black reads well on them.
const FILLS: [u8; 10] = [153, 223, 157, 183, 229, 159, 218, 193, 147, 217];

/// The most textures or buffers that the grid has columns for; beyond that, each kernel lists its own.
const MAX_COLUMNS: usize = 24;

/// The textures or buffers, and the kernels against them, in paragraphs.
pub(crate) fn drawing(report: &PackReport) -> String {
    let title = format!("{} on {}", paint(BOLD, &report.program), report.profile);
    let heading = vec![[vec![title], report.headline()].concat().join(" · ")];
    let width = report.stores.iter().map(|store| store.drawing.width).max().unwrap_or(0);
    let stores = report.stores.iter().enumerate().flat_map(|(index, it)| store(index, it, width)).collect();
    let notes = report.notes().iter().map(|note| format!("{} {note}", paint(YELLOW, "note:"))).collect();
    let paragraphs = [heading, stores, grid(report), notes].into_iter().filter(|lines| !lines.is_empty());
    paragraphs.map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

fn store(index: usize, store: &PackStore, width: usize) -> [String; 3] {
    let mut drawing = store.drawing.clone();
    drawing.width = width;
    let [top, middle, bottom] = drawing.lines(|cell, text| match &cell.leaf {
        Some(leaf) => {
            let fill = Ansi256Color(FILLS[leaf.global.index() % FILLS.len()]);
            paint(Ansi256Color(16).on(fill), text)
        }
        None => paint(DIM, text),
    });
    let caption = paint(DIM, plain(&store.caption()));
    [format!("     {top}"), format!("{index:>4} {middle}  {caption}"), format!("     {bottom}")]
}

fn grid(report: &PackReport) -> Vec<String> {
    if report.kernels.is_empty() {
        return Vec::new();
    }
    let count = report.stores.len();
    let kernels = &report.kernels;
    let names = kernels.iter().map(|kernel| kernel.name.len()).fold("kernel".len(), usize::max);
    let line = |kernel: &PackKernel| plain(&kernel.line().to_string());
    let places = kernels.iter().map(|kernel| line(kernel).chars().count()).fold(5, usize::max);
    let row = |name: &str, line: &str, figures: &[String]| {
        format!("  {name:<names$}  {line:>places$}{}", figures.iter().map(|it| format!("{it:>10}")).collect::<String>())
    };
    let uses = |kernel: &PackKernel| {
        let cells = (0..count).map(|store| match (kernel.uses(store), count <= MAX_COLUMNS) {
            (Some(used), true) => paint(style(used), format_args!("{:>3}", used.mark())),
            (None, true) => paint(DIM, "  ·"),
            (Some(used), false) => paint(style(used), format_args!(" {store}:{}", used.mark())),
            (None, false) => String::new(),
        });
        cells.collect::<String>()
    };
    let numbers: String = match count {
        ..=MAX_COLUMNS => (0..count).map(|store| format!("{store:>3}")).collect(),
        _ => format!(" {}s", report.noun()),
    };
    let columns: Vec<_> = report.columns().iter().map(|column| column.to_string()).collect();
    let mut lines = vec![paint(DIM, format_args!("{}  {numbers}", row("kernel", "line", &columns)))];
    lines.extend(kernels.iter().map(|kernel| {
        let start = row(&kernel.name, &line(kernel), &kernel.figures());
        format!("{}  {}", paint(if kernel.is_costly() { YELLOW } else { Style::new() }, start), uses(kernel))
    }));
    let legend = PackUse::ALL.map(|used| format!("{} {}", paint(style(used), used.mark()), paint(DIM, used.meaning())));
    lines.extend([String::new(), format!("  {}", legend.join("   "))]);
    lines
}

fn style(used: PackUse) -> Style {
    [CYAN, GREEN, AnsiColor::Magenta.on_default(), RED][used as usize].bold()
}
