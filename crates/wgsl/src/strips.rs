//! A row of a strip of [`Columns`] as one value: how it is loaded, joined and stored.

use cgis_opt::Fold;
use cgis_opt::schedule::{Columns, QUAD};

use crate::map::ElementFunction;
use crate::module::{Module, emit};
use crate::names::plus;
use crate::quads::Quad;
use crate::record::Record;

/// The values of the neighbouring lines or blocks that one thread folds.
pub(crate) struct Strip {
    function: ElementFunction,
    width: u32,
    pub(crate) values: Record,
}

impl Strip {
    /// The value of each line or block in the named `strip`.
    fn split(&self, strip: &str) -> Vec<String> {
        if self.width == 1 {
            return vec![strip.to_owned()];
        }
        let components = self.values.components(strip);
        let each = components.chunks(components.len() / self.width as usize);
        each.map(|own| self.function.results.of_components(own)).collect()
    }

    /// The strip of these named values.
    fn of(&self, values: &[String]) -> String {
        if let [only] = values {
            return only.clone();
        }
        let components = values.iter().flat_map(|value| self.function.results.components(value));
        self.values.of_components(&components.collect::<Vec<_>>())
    }
}

impl Module<'_> {
    /// Adds `join` for strips, and `element`, which computes row `i` of one.
    pub(crate) fn strip_functions(&mut self, fold: &Fold, columns: Columns) -> Strip {
        let width = columns.width;
        let join = if width == 1 { "join" } else { "join_one" };
        let function = self.fold_functions(fold, join);
        let mut strip = Strip { values: function.results.clone(), function, width };
        if width > 1 {
            let plan = self.plan;
            let leaves = (0..width).flat_map(|_| &fold.outputs).map(|output| (output.name(plan), output.ty(plan)));
            strip.values = self.record("Strip", leaves);
            self.function(|m| {
                emit!(m, "fn join(earlier: Strip, later: Strip) -> Strip {{");
                let pairs = strip.split("earlier").into_iter().zip(strip.split("later"));
                let joined: Vec<String> = pairs.map(|(a, b)| m.hold(&format!("{join}({a}, {b})"))).collect();
                emit!(m, "return {};\n}}", strip.of(&joined));
            });
        }
        self.function(|m| {
            emit!(m, "fn element(segment: i32, i: i32) -> {} {{", strip.values.ty);
            let elements = m.row_of_strip(fold, columns, &strip.function);
            let blocks = elements.chunks(columns.block_width as usize).map(|block| {
                block[1..].iter().fold(block[0].clone(), |sum, value| m.hold(&format!("{join}({sum}, {value})")))
            });
            let sums: Vec<String> = blocks.collect();
            emit!(m, "return {};\n}}", strip.of(&sums));
        });
        strip
    }

    /// The named index and the position of the first element in the named row `i` of the strip `segment`.
    fn start_of_row(&mut self, fold: &Fold, width: u32, block_width: u32, i: &str) -> (String, Vec<String>) {
        let row = self.in_direction(fold, i, 1);
        let times =
            |name: &str, factor: u32| if factor == 1 { name.to_owned() } else { format!("({name} * {factor})") };
        self.place_in_segment(fold, &times("segment", width), &times(&row, block_width))
    }

    /// Computes the elements in row `i` of the strip `segment`, and returns their names.
    fn row_of_strip(&mut self, fold: &Fold, columns: Columns, function: &ElementFunction) -> Vec<String> {
        let (first, position) = self.start_of_row(fold, columns.width, columns.block_width, "i");
        let indices: Vec<String> = (0..columns.span()).map(|k| format!("({})", plus(&first, k))).collect();
        let mut inputs = Vec::new();
        if columns.loads_quads {
            for index in indices.iter().step_by(QUAD as usize) {
                let quad = Quad::whole(self.hold(&format!("{index} >> 2u")), index);
                inputs.extend(self.load_quad(function, &quad));
            }
        } else {
            inputs.extend(indices.iter().map(|index| self.load_inputs(function, index)));
        }
        let is_in_one_row = fold.element.domain[0].is_multiple_of(columns.span());
        let mut values = Vec::new();
        for (k, (index, inputs)) in (0u32..).zip(indices.iter().zip(&inputs)) {
            let mut at = position.clone();
            if is_in_one_row {
                at[0] = plus(&position[0], k);
            } else {
                at = self.position_of(index);
            }
            values.push(self.call_at(function, &at, inputs));
        }
        values
    }

    /// Writes the named values `sum` of the strip `segment`. For a scan, they are the prefixes of the named row `i`.
    pub(crate) fn store_strip(&mut self, fold: &Fold, strip: &Strip, i: &str, sum: &str) {
        let first = match fold.scan {
            Some(_) => self.start_of_row(fold, strip.width, 1, i).0,
            None => self.hold(&format!("segment * {}", strip.width)),
        };
        let values: Vec<String> = strip.split(sum).iter().map(|value| self.hold(value)).collect();
        if strip.width == QUAD {
            let quad = Quad::whole(self.hold(&format!("{first} >> 2u")), &first);
            return self.store_quad(&strip.function, &quad, &values);
        }
        for (k, value) in (0u32..).zip(&values) {
            self.store_results(&strip.function, &format!("({})", plus(&first, k)), value);
        }
    }
}
