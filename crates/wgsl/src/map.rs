//! Running a function at each position.

use cgis_ir::SlotId;
use cgis_opt::schedule::{Entry, Order, QUAD, Tiling};
use cgis_opt::ssa::Function;
use cgis_opt::{Map, Output};

use crate::function::Parameters;
use crate::module::{Module, emit};
use crate::names::{coordinates, linear, plus};
use crate::quads::Quad;
use crate::tuple::Tuple;

/// The WGSL function that computes one position. Its caller loads the elements that it reads there, and stores its
/// results, so that a thread can do all its loads first.
pub(crate) struct ElementFunction {
    name: String,
    /// The leaves that it is given.
    pub(crate) slots: Vec<SlotId>,
    pub(crate) inputs: Tuple,
    pub(crate) results: Tuple,
    pub(crate) outputs: Vec<Output>,
}

/// One of a thread's elements. Past the end of the domain, it computes on a neighbour's data and stores nothing.
struct Element {
    index: String,
    position: Vec<String>,
    /// Whether it is inside the domain, unless it always is.
    exists: Option<String>,
}

impl Module<'_> {
    /// Adds the function for one position, under the name of the kernel.
    pub(crate) fn element_function(&mut self, function: &Function, outputs: &[Output]) -> ElementFunction {
        let plan = self.plan;
        let read = self.kernel.effects.slots().filter(|(_, used)| used.read_own);
        let slots: Vec<SlotId> = read.map(|(slot, _)| slot).collect();
        let inputs = self.tuple("Inputs", slots.iter().map(|&slot| (plan.slot_name(slot), plan.layout[slot].ty)));
        let results = self.tuple("Outputs", outputs.iter().map(|output| (output.name(plan), output.ty(plan))));
        let parameters = Parameters {
            signature: if inputs.is_empty() { String::new() } else { format!("given: {}", inputs.ty) },
            elements: slots.iter().enumerate().map(|(index, &slot)| (slot, inputs.member("given", index))).collect(),
            values: Vec::new(),
        };
        let name = self.namer.name(&plan.program.kernels[self.id].name);
        self.ssa_function(function, &name, parameters, &results);
        ElementFunction { name, slots, inputs, results, outputs: outputs.to_vec() }
    }

    /// Emits the loads for the position with the named `index`, and returns the function's argument.
    pub(crate) fn load_inputs(&mut self, function: &ElementFunction, index: &str) -> String {
        let leaves: Vec<String> = function.slots.iter().map(|&slot| self.load_leaf(slot, index)).collect();
        self.hold_inputs(function, &leaves)
    }

    /// The function's argument with these leaves.
    pub(crate) fn hold_inputs(&mut self, function: &ElementFunction, leaves: &[String]) -> String {
        if leaves.is_empty() { String::new() } else { self.hold(&function.inputs.of_vectors(leaves)) }
    }

    /// Emits the call at `position`, and returns the name of its results, if it has any.
    pub(crate) fn call_at(&mut self, function: &ElementFunction, position: &[String], inputs: &str) -> String {
        if self.uses_position {
            let axis = |axis: usize| position.get(axis).map_or("0", String::as_str);
            emit!(self, "position = vec3<i32>({}, {}, {});", axis(0), axis(1), axis(2));
        }
        let call = format!("{}({inputs})", function.name);
        if function.results.is_empty() {
            emit!(self, "{call};");
            return String::new();
        }
        self.hold(&call)
    }

    /// Writes the named `results` to the outputs at `index`.
    pub(crate) fn store_results(&mut self, function: &ElementFunction, index: &str, results: &str) {
        for (member, &output) in function.outputs.iter().enumerate() {
            self.store_output(output, index, &function.results.member(results, member));
        }
    }

    /// The position of the element with the named `index`, if the kernel needs it.
    pub(crate) fn position_of(&mut self, index: &str) -> Vec<String> {
        if self.uses_position { coordinates(index, &self.domain()) } else { Vec::new() }
    }

    /// Adds the entry point of a map.
    pub(crate) fn map(&mut self, map: &Map, tiling: Tiling) {
        let function = self.element_function(&map.function, &map.outputs);
        let domain = &map.function.domain;
        self.entry(Entry::Main, tiling.threads, |m| {
            let elements = match tiling.order {
                Order::Linear if m.kernel.bounds.is_some() => m.open_counters(tiling),
                Order::Linear => m.open_linear(tiling, domain.iter().product()),
                Order::Quads => return m.compute_quads(&function, tiling, domain),
                Order::Columns => m.open_columns(tiling, domain),
                Order::Patches { width } => m.open_patch([width, tiling.threads / width], domain),
            };
            m.compute(&function, &elements);
            emit!(m, "}}");
        });
    }

    /// Opens the block for a thread that has some of `count` items. Returns the number of each, and whether it exists
    /// unless it always does.
    fn open_storage_order(&mut self, tiling: Tiling, count: u32) -> Vec<(String, Option<String>)> {
        let per_group = tiling.threads * tiling.elements_per_thread;
        emit!(self, "let first = group * {per_group} + local;\nif first < {count} {{");
        let mut items = Vec::new();
        for k in 0..tiling.elements_per_thread {
            let wanted = plus("first", k * tiling.threads);
            let exists = (k > 0 && !count.is_multiple_of(per_group)).then(|| format!("{wanted} < {count}"));
            let number = self.hold(&if exists.is_some() { format!("min({wanted}, {})", count - 1) } else { wanted });
            items.push((number, exists));
        }
        items
    }

    /// Opens the block for a thread that has work, and returns its elements. The next three do the same.
    fn open_linear(&mut self, tiling: Tiling, count: u32) -> Vec<Element> {
        let items = self.open_storage_order(tiling, count).into_iter();
        items.map(|(index, exists)| Element { position: self.position_of(&index), index, exists }).collect()
    }

    fn open_counters(&mut self, tiling: Tiling) -> Vec<Element> {
        let count = self.domain().join(" * ");
        emit!(self, "let first = group * {} + local;\nif first < {count} {{", tiling.threads);
        vec![Element { index: "first".to_owned(), position: self.position_of("first"), exists: None }]
    }

    fn open_columns(&mut self, tiling: Tiling, domain: &[u32]) -> Vec<Element> {
        let extents = self.domain();
        let height = tiling.elements_per_thread;
        emit!(self, "let first = group * {} + local;\nif first < {} {{", tiling.threads, tiling.column_count(domain));
        let mut grid = extents.clone();
        grid[1] = domain[1].div_ceil(height).to_string();
        let mut top = coordinates("first", &grid);
        top[1] = format!("{} * {height}", top[1]);
        let top: Vec<String> = top.iter().map(|coordinate| self.hold(coordinate)).collect();
        let mut elements = Vec::new();
        for k in 0..height {
            let mut position = top.clone();
            position[1] = plus(&top[1], k);
            // Spelt as in a gather, so that the driver sees the same load.
            let clamped = position.iter().zip(&extents).map(|(at, size)| format!("clamp({at}, 0, {size} - 1)"));
            let index = self.hold(&linear(&clamped.collect::<Vec<_>>(), &extents));
            let is_ragged = k > 0 && !domain[1].is_multiple_of(height);
            let exists = is_ragged.then(|| format!("{} < {}", position[1], extents[1]));
            // Trip counts are proved only for positions inside the domain.
            if is_ragged && self.kernel.has_loop {
                position[1] = format!("min({}, {} - 1)", position[1], extents[1]);
            }
            elements.push(Element { index, position, exists });
        }
        elements
    }

    fn open_patch(&mut self, [width, height]: [u32; 2], domain: &[u32]) -> Vec<Element> {
        let extents = self.domain();
        let rows: u32 = domain[1..].iter().product();
        let across = domain[0].div_ceil(width);
        emit!(self, "let column = group % {across} * {width} + local % {width};");
        emit!(self, "let row = group / {across} * {height} + local / {width};");
        emit!(self, "if (column < {}) & (row < {rows}) {{", extents[0]);
        let position = ["column".to_owned()].into_iter().chain(coordinates("row", &extents[1..])).collect();
        vec![Element { index: self.hold(&format!("row * {} + column", extents[0])), position, exists: None }]
    }

    /// Emits all loads of a thread, then its calls, then its stores.
    fn compute(&mut self, function: &ElementFunction, elements: &[Element]) {
        let inputs: Vec<String> = elements.iter().map(|element| self.load_inputs(function, &element.index)).collect();
        let mut results = Vec::new();
        for (element, inputs) in elements.iter().zip(&inputs) {
            if self.kernel.effects.logs {
                emit!(self, "log_position = u32({});", element.index);
            }
            results.push(self.call_at(function, &element.position, inputs));
        }
        for (element, results) in elements.iter().zip(&results) {
            self.emit_if_any(element.exists.as_deref(), |m| m.store_results(function, &element.index, results));
        }
    }

    /// The same for a thread that takes quads, with the block around them.
    fn compute_quads(&mut self, function: &ElementFunction, tiling: Tiling, domain: &[u32]) {
        let count: u32 = domain.iter().product();
        let in_quads = Tiling { elements_per_thread: tiling.elements_per_thread / QUAD, ..tiling };
        let numbers = self.open_storage_order(in_quads, count.div_ceil(QUAD));
        let quads: Vec<Quad> = numbers.iter().map(|(number, _)| self.quad_within(number, count)).collect();
        let inputs: Vec<Vec<String>> = quads.iter().map(|quad| self.load_quad(function, quad)).collect();
        let mut results: Vec<Vec<String>> = Vec::new();
        for (quad, inputs) in quads.iter().zip(&inputs) {
            let positions = if domain[0].is_multiple_of(QUAD) {
                side_by_side(&self.position_of(&quad.indices[0]))
            } else {
                quad.indices.iter().map(|index| self.position_of(index)).collect()
            };
            results.push(positions.iter().zip(inputs).map(|(at, inputs)| self.call_at(function, at, inputs)).collect());
        }
        for ((quad, results), (_, exists)) in quads.iter().zip(&results).zip(&numbers) {
            self.emit_if_any(exists.as_deref(), |m| m.store_quad(function, quad, results));
        }
        emit!(self, "}}");
    }

    /// The quad with the named `number`, among `count` elements.
    fn quad_within(&mut self, number: &str, count: u32) -> Quad {
        let first = self.hold(&format!("{number} * {QUAD}"));
        let mut quad = Quad::whole(number.to_owned(), &first);
        if !count.is_multiple_of(QUAD) {
            for k in (count % QUAD..QUAD).map(|k| k as usize) {
                quad.exists[k] = Some(format!("{} < {count}", quad.indices[k]));
                quad.indices[k] = self.hold(&format!("min({}, {})", quad.indices[k], count - 1));
            }
        }
        quad
    }
}

/// The positions of a quad that lies in one row, from that of its first element.
pub(crate) fn side_by_side(first: &[String]) -> Vec<Vec<String>> {
    let mut positions = vec![first.to_vec(); QUAD as usize];
    for (k, position) in (0..QUAD).zip(&mut positions) {
        if let Some(x) = position.first_mut() {
            *x = plus(x, k);
        }
    }
    positions
}
