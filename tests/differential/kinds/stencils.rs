//! Filters, chains of them, and sweeps, with each spelling of a neighbour and of a border.

use crate::dice::Dice;

/// The type of the elements, and their format. Integers keep every result exact.
const ELEMENTS: [(&str, &str); 9] = [
    ("int", ""),
    ("int", ""),
    ("int", ""),
    ("uint", ""),
    ("int2", ""),
    ("int3", ""),
    ("int4", ""),
    ("int", " : int8"),
    ("int2", " : int16"),
];
const AXES: [&str; 3] = ["x", "y", "z"];
const STREAMS: [&str; 3] = ["a", "b", "c"];

struct Writer<'a> {
    dice: &'a Dice,
    ty: &'a str,
    extents: Vec<i32>,
    /// Whether the grid lies in streams of one dimension.
    is_flat: bool,
    usual_border: &'a str,
    procedures: String,
}

impl Writer<'_> {
    fn each_axis(&self, text: impl Fn(&str, i32) -> String) -> Vec<String> {
        AXES.iter().zip(&self.extents).map(|(axis, &extent)| text(axis, extent)).collect()
    }

    fn element(&self, stream: &str, at: &[String]) -> String {
        match at {
            [x, y] if self.is_flat => format!("{stream}[({y}) * {} + ({x})]", self.extents[0]),
            _ => format!("{stream}[{}]", at.join(", ")),
        }
    }

    fn own(&self, stream: &str) -> String {
        self.element(stream, &self.each_axis(|axis, _| axis.to_owned()))
    }

    fn offset(&self) -> i32 {
        if self.dice.one_in(8) { self.dice.between(-6, 6) } else { self.dice.between(-1, 1) }
    }

    /// A neighbour in `source`. Without a border of its own, it is sometimes clamped or wrapped by hand.
    fn neighbour(&self, border: &str) -> String {
        let is_by_hand = self.is_flat || self.dice.one_in(4);
        let at = self.each_axis(|axis, extent| match (border, self.offset()) {
            ("wrap", offset) if is_by_hand => format!("({axis} + {}) % {extent}", offset + 6 * extent),
            ("", offset) if is_by_hand => format!("(({axis} + {offset}) max 0) min {}", extent - 1),
            (_, offset) => format!("{axis} + {offset}"),
        });
        self.element("source", &at)
    }

    /// Statements that add neighbours to `sum`.
    fn terms(&self, border: &str) -> String {
        let (dice, ty) = (self.dice, self.ty);
        let along = |step: &str| {
            let moved = AXES[dice.between(0, self.extents.len() as i32 - 1) as usize];
            let at = self.each_axis(|axis, _| if axis == moved { format!("{axis} {step}") } else { axis.to_owned() });
            self.element("source", &at)
        };
        let weight = |index: &str| format!("{}(weights[{index}])", if ty == "uint" { ty } else { "int" });
        match dice.between(0, 15) {
            0 => format!("for (int i = -2; i <= 2; i++) sum += {} * {};", weight("i + 2"), along("+ i")),
            1 => format!("for (int i = 0; i < (radius & 3); i++) sum += {} * {};", weight("i"), along("- i")),
            2 if dice.one_in(4) => {
                format!("for (int i = 0; i < {}; i++) sum += {};", dice.pick(&[66, 140]), along("+ i - 40"))
            }
            3 => format!("for (int i = 0; i < x % 3; i++) sum += {};", self.neighbour(border)),
            4 => format!("if (weights[x % 8] > 0) sum -= {};", self.neighbour(border)),
            5 => format!("if (x == 0) sum += {}; else sum -= {};", self.neighbour(border), self.neighbour(border)),
            6 => format!("if (x > 1) #HINT(no_conversion) sum += {};", self.neighbour(border)),
            7 => format!("sum += {} * {};", weight("x"), self.own("other")),
            _ => format!("sum = 3 * sum + {} - {};", self.neighbour(border), self.neighbour(border)),
        }
    }

    /// A step that filters one stream into another.
    fn filter(&mut self, source: &str, target: &str, hint: &str) -> String {
        let (dice, ty) = (self.dice, self.ty);
        let border = if dice.one_in(12) { dice.pick(&["", "wrap", "mirror"]) } else { self.usual_border };
        let name = format!("f{}", self.procedures.matches("procedure").count());
        let sizes = vec!["_"; if self.is_flat { 1 } else { self.extents.len() }].join(",");
        let terms: String = (0..dice.between(1, 3)).map(|_| self.terms(border) + "\n").collect();
        self.procedures += &format!(
            "procedure {name}({}, in {ty} source<{sizes}> {border}, in {ty} other<{sizes}>, in int weights<_>, \
             in int radius, out {ty} sum) {{\nsum = 0;\n{terms}}}\n",
            self.each_axis(|axis, _| format!("in int {axis}")).join(", ")
        );
        let call = |at: Vec<String>| format!("{name}({}, {source}, d, weights, radius)", at.join(", "));
        let mut counters = self.each_axis(|axis, extent| format!("{axis} < {extent}"));
        let value = call(self.each_axis(|axis, _| axis.to_owned()));
        match dice.between(0, 7) {
            0 => {
                let inside =
                    self.each_axis(|axis, extent| format!("{axis} > 0 and {axis} < {extent} - 1")).join(" and ");
                format!("forall ({}) {hint} if ({inside}) {} = {value};\n", counters.join(", "), self.own(target))
            }
            1 => {
                let counters = self.each_axis(|axis, extent| format!("{axis} < {extent} - 2")).join(", ");
                let at = self.each_axis(|axis, _| format!("{axis} + 1"));
                format!("forall ({counters}) {hint} {} = {};\n", self.element(target, &at), call(at.clone()))
            }
            2 if self.is_flat => {
                let at = ["%", "/"].map(|op| format!("indexX(t) {op} {}", self.extents[0]));
                format!("forall (t in {target}) {hint} t = {};\n", call(at.to_vec()))
            }
            choice => {
                if choice == 3 {
                    counters.reverse();
                }
                format!("forall ({}) {hint} {} = {value};\n", counters.join(", "), self.own(target))
            }
        }
    }
}

fn program(dice: &Dice) -> String {
    let (ty, format) = dice.pick(&ELEMENTS);
    let width = dice.pick(&[3, 4, 8, 12, 13, 20, 22, 32]);
    let extents = match dice.between(0, 5) {
        0 => vec![width * dice.pick(&[1, 9, 50])],
        1 => vec![width, dice.between(2, 7), dice.between(2, 9)],
        2 if dice.one_in(3) => vec![dice.pick(&[124, 128]), dice.between(130, 140)],
        _ => vec![width, dice.between(2, 19)],
    };
    let is_flat = extents.len() == 2 && dice.one_in(5);
    let sizes: Vec<String> = extents.iter().map(i32::to_string).collect();
    let sizes = if is_flat { (extents[0] * extents[1]).to_string() } else { sizes.join(",") };
    let usual_border = dice.pick(&["", "", "wrap", "mirror", "zero"]);
    let mut writer = Writer { dice, ty, extents, is_flat, usual_border, procedures: String::new() };

    let tile = dice.pick(&[1, 2, 4]);
    let block = [format!("tile={tile}"), format!("per_thread={}", tile * dice.pick(&[1, 4, 4, 4, 8]))];
    let sweeps = format!("sweeps={}", dice.between(2, 3));
    let hint =
        if dice.one_in(6) { dice.hint(&["tile", "sweeps"]) } else { dice.hint(&[&block[0], &block[1], &sweeps]) };
    let mut filter = |source, target| writer.filter(source, target, &hint);
    let repeat = format!("for (int round = 0; round < {}; round++)", dice.between(2, 7));
    let control = match dice.between(0, 5) {
        0 => filter("a", dice.pick(&STREAMS)),
        1 => filter("a", "b") + &filter("b", dice.pick(&["a", "c"])),
        2 => filter("a", "b") + &filter("b", "c") + &filter("c", "a"),
        3 => format!("{repeat} {{\n{}}}\n", filter("a", "a")),
        4 => format!("{repeat} {{\n{}swap(a, b);\n}}\n", filter("a", "b")),
        _ => format!("{repeat} {{\n{}{}}}\n", filter("a", "b"), filter("b", "a")),
    };
    let between = dice.pick(&["intern", "extern inout"]);
    format!(
        "PROGRAM p;\nINTERFACE\nextern inout {ty} a<{sizes}>{format};\n{between} {ty} b<{sizes}>{format};\n\
         extern inout {ty} c<{sizes}>{format};\nextern in {ty} d<{sizes}>;\n\
         extern in int weights<8>, radius;\nCODE\n{}CONTROL\n{control}",
        writer.procedures
    )
}

#[test]
fn random_programs_agree() {
    super::check(program, &["in each thread's registers", "through 2 calls", "sweeps a launch"]);
}
