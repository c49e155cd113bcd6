//! A packing as a picture: a row for each texture or buffer, and beside them a column for each kernel.

use super::report::{PackReport, PackStore, PackUse};

/// The space around the picture.
const MARGIN: usize = 28;

/// The height of a row, and of the cells in it.
const ROW: usize = 48;
const CELL: usize = 40;

/// The width of a character, rounded up.
const LETTER: usize = 8;

/// The height of a line of text.
const LINE: usize = 22;

/// The width of the rows' numbers.
const GUTTER: usize = 28;

/// The width that the legend needs.
const LEGEND: usize = 660;

/// The hues of streams, in turn.
const HUES: [u32; 10] = [212, 28, 152, 278, 48, 186, 338, 96, 244, 8];

const STYLE: &str = "\
svg{--paper:#fff;--ink:#1c2330;--soft:#667085;--rule:#d5dae3;--band:#f4f6f9;--alarm:#c4320a}\
@media(prefers-color-scheme:dark){svg{--paper:#171b22;--ink:#e8ecf2;--soft:#98a2b3;--rule:#3a4352;--band:#20262f;\
--alarm:#ff9c66}}\
text{font:13px system-ui,'Segoe UI',Helvetica,Arial,sans-serif;fill:#1c2330;fill:var(--ink,#1c2330)}\
.paper{fill:var(--paper,#fff)}.band{fill:var(--band,#f4f6f9)}.rule{stroke:var(--rule,#d5dae3)}\
.title{font-size:21px;font-weight:650}.soft{fill:var(--soft,#667085);font-size:12px}\
.code{font-family:ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace}\
.middle{text-anchor:middle}.end{text-anchor:end}.leaf{fill:#141a24;font-weight:600}\
.type{fill:#141a24;opacity:.68;font-size:10.5px}.mark{fill:#fff;font-size:12px;font-weight:700}\
.alarm{fill:var(--alarm,#c4320a);font-weight:650}";

/// A picture that is being drawn.
#[derive(Default)]
struct Canvas(String);

impl Canvas {
    fn text(&mut self, [x, y]: [usize; 2], class: &str, text: &str) {
        self.0 += &format!("<text x='{x}' y='{y}' class='{class}'>{}</text>\n", escape(text));
    }

    fn rect(&mut self, [x, y, width, height]: [usize; 4], attributes: &str) {
        self.0 += &format!("<rect x='{x}' y='{y}' width='{width}' height='{height}' rx='6' {attributes}/>\n");
    }

    fn waste(&mut self, area: [usize; 4]) {
        self.rect(area, "fill='url(#waste)' class='rule'");
    }

    /// The badge for a use, around a point.
    fn badge(&mut self, [x, y]: [usize; 2], used: PackUse) {
        let colour = ["#2e74d9", "#16875a", "#7f56d9", "#d9480f"][used as usize];
        self.rect([x - 15, y - 11, 30, 22], &format!("fill='{colour}'"));
        self.text([x, y + 4], "mark middle", used.mark());
    }

    /// The cells of a texture or a buffer, each component `step` wide.
    fn store(&mut self, [mut x, y]: [usize; 2], step: usize, store: &PackStore) {
        for cell in &store.drawing.cells {
            let width = step * cell.heads.len() - 4;
            if let Some(leaf) = store.leaf(cell) {
                let hue = HUES[leaf.view.global.index() % HUES.len()];
                self.rect([x, y, width, CELL], &format!("fill='hsl({hue},78%,83%)' stroke='hsl({hue},52%,62%)'"));
                self.text([x + width / 2, y + 18], "leaf code middle", &cell.name);
                self.text([x + width / 2, y + 32], "type middle", &leaf.ty);
            } else {
                self.waste([x, y, width, CELL]);
            }
            x += width + 4;
        }
    }
}

impl PackReport {
    /// The packing as a picture that needs no other file.
    pub fn to_svg(&self) -> String {
        let mut canvas = Canvas::default();
        let headline = self.headline().join(" · ");
        let notes = self.notes();
        let title = format!("{} on {}", self.program, self.profile);
        canvas.text([MARGIN, MARGIN + 16], "title", &title);
        canvas.text([MARGIN, MARGIN + 38], "soft", &headline);

        let drawings = self.stores.iter().map(|store| &store.drawing);
        let step = drawings.clone().map(|drawing| (drawing.width + 1) * LETTER + 8).max().unwrap_or(0);
        let heads = drawings.map(|it| it.cells.iter().flat_map(|cell| &cell.heads).collect::<Vec<_>>());
        let heads = heads.max_by_key(Vec::len).unwrap_or_default();
        let captions = MARGIN + GUTTER + heads.len() * step + 10;
        let labels = self.columns().iter().map(|label| label.to_string());
        let grid = captions + widest(self.stores.iter().map(PackStore::caption).chain(labels)) * 7 / LETTER + 12;
        let column = widest(self.kernels.iter().flat_map(|kernel| kernel.figures())).max(28) + 18;
        // The kernels' names rise at 45 degrees.
        let slant = widest(self.kernels.iter().map(|kernel| kernel.name.clone())) * 5 / 7;
        let top = MARGIN + 78 + slant.saturating_sub(4);
        let bottom = top + self.stores.len() * ROW;
        let figures = if self.kernels.is_empty() { &[] } else { self.columns() };
        let foot = bottom + figures.len() * LINE;

        for (at, head) in heads.iter().enumerate() {
            canvas.text([MARGIN + GUTTER + at * step + step / 2 - 2, top - 6], "soft middle", head);
        }
        for (at, store) in self.stores.iter().enumerate() {
            let y = top + at * ROW + (ROW - CELL) / 2;
            canvas.text([MARGIN + GUTTER - 12, y + 24], "soft end", &at.to_string());
            canvas.store([MARGIN + GUTTER, y], step, store);
            canvas.text([captions, y + 24], "soft", &store.caption());
        }
        for (at, label) in figures.iter().enumerate() {
            canvas.text([grid - 10, bottom + at * LINE + 15], "soft end", label);
        }
        for (at, kernel) in self.kernels.iter().enumerate() {
            let x = grid + at * column + column / 2;
            let class = if kernel.is_costly() { "alarm" } else { "" };
            canvas.rect([x - column / 2 + 2, top, column - 4, foot - top + 4], "class='band'");
            canvas.0 += &format!("<g transform='translate({x} {}) rotate(-45)'>", top - 8);
            canvas.text([0, 0], &format!("code {class}"), &kernel.name);
            canvas.0 += &format!("<title>line {}</title></g>\n", escape(&kernel.line().to_string()));
            for store in 0..self.stores.len() {
                let y = top + store * ROW + ROW / 2;
                match kernel.uses(store) {
                    Some(used) => canvas.badge([x, y], used),
                    None => canvas.text([x, y + 4], "soft middle", "·"),
                }
            }
            for (at, figure) in kernel.figures().iter().enumerate() {
                canvas.text([x, bottom + at * LINE + 15], &format!("middle {class}"), figure);
            }
        }

        let mut x = MARGIN;
        let mut y = foot + 36;
        for used in PackUse::ALL {
            canvas.badge([x + 15, y], used);
            canvas.text([x + 38, y + 4], "soft", used.meaning());
            x += 56 + used.meaning().len() * 13 / 2;
        }
        if self.stores.iter().flat_map(|store| &store.drawing.cells).any(|cell| cell.leaf.is_none()) {
            canvas.waste([x, y - 11, 30, 22]);
            canvas.text([x + 38, y + 4], "soft", "unused");
        }
        y += 14;
        for note in &notes {
            y += LINE;
            canvas.text([MARGIN, y], "alarm", note);
        }
        let prose = widest(notes.into_iter().chain([headline])).max(2 * widest([title.clone()]));
        let width = (grid + self.kernels.len() * column + slant).max(MARGIN + prose.max(LEGEND)) + MARGIN;
        document([width, y + MARGIN], &title, &canvas.0)
    }
}

fn document([width, height]: [usize; 2], title: &str, body: &str) -> String {
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' viewBox='0 0 {width} {height}' \
         role='img'>\n<title>{}</title>\n<style>{STYLE}</style>\n\
         <defs><pattern id='waste' width='7' height='7' patternUnits='userSpaceOnUse' patternTransform='rotate(45)'>\
         <path d='M3 0v7' class='rule' stroke-width='2'/></pattern></defs>\n\
         <rect width='{width}' height='{height}' class='paper'/>\n{body}</svg>\n",
        escape(title)
    )
}

/// The room that the longest text needs.
fn widest(texts: impl IntoIterator<Item = String>) -> usize {
    texts.into_iter().map(|text| text.chars().count() * LETTER).max().unwrap_or(0)
}

/// `text` as the content of an element.
fn escape(text: &str) -> String {
    let forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace(forbidden, " ")
}
