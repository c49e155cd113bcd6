//! Reading and writing the parts of a value, by fields and by indices.
//!
//! Where the value is a list of components, an index that is not known picks among them, and a write selects the new
//! value for each candidate. Where it lies in locals, the index goes into the address.

use cgis_ir::{Base, BinaryOp, Bits, ExprId, ExprKind, Name, Place, Selector, Swizzle, Type, VariableId};

use super::storage::Region;
use super::{Frame, Lowering, Operand};
use crate::probe::Subject;
use crate::ssa::Value;

/// A [`Selector`] whose index has been evaluated.
#[derive(Clone, Copy)]
pub(super) enum PathStep {
    /// A part, or a component of a vector.
    Fixed(u32),
    /// A `uint` that has been clamped.
    Index(Value),
}

/// A way into a value.
pub(super) struct Path {
    pub(super) steps: Vec<PathStep>,
    /// Each index as it was given, with the number of those that are inside.
    indices: Vec<(Value, u32)>,
}

/// A [`Place`] whose indices have been evaluated.
pub(super) struct Location {
    variable: VariableId,
    path: Path,
}

/// The parts of a list of components that a path may lead to.
struct Candidates {
    /// The first component of each.
    starts: Vec<usize>,
    /// The `uint` that says which it is.
    chosen: Value,
    width: usize,
}

impl Lowering<'_> {
    pub(super) fn path(&mut self, frame: &Frame, mut ty: Type, selectors: &[Selector]) -> Path {
        let mut path = Path { steps: Vec::new(), indices: Vec::new() };
        for &selector in selectors {
            let step = match selector {
                Selector::Part(number) => PathStep::Fixed(number),
                Selector::Index(index) => {
                    let index = self.expr(frame, index)[0];
                    path.indices.push((index, ty.indices()));
                    let clamped = self.builder.clamp(index, ty.indices());
                    let clamped = self.builder.convert(Base::Uint, clamped);
                    self.builder
                        .function
                        .constant(clamped)
                        .map_or(PathStep::Index(clamped), |at| PathStep::Fixed(at as u32))
                }
            };
            path.steps.push(step);
            ty = ty.step(if let PathStep::Fixed(number) = step { number } else { 0 }).1;
        }
        path
    }

    pub(super) fn locate(&mut self, frame: &Frame, place: &Place) -> Location {
        let ty = frame.function.variables[place.variable].ty.clone();
        Location { variable: place.variable, path: self.path(frame, ty, &place.path) }
    }

    /// Whether no index along a path is outside.
    pub(super) fn is_inside(&mut self, path: &Path) -> Value {
        let (indices, lengths): (Vec<Value>, Vec<u32>) = path.indices.iter().copied().unzip();
        self.builder.is_inside(&indices, &lengths)
    }

    pub(super) fn probe_path(&mut self, path: &Path, name: Option<&Name>, subject: fn(Option<Name>, u32) -> Subject) {
        for &(index, length) in &path.indices {
            self.probe_index(subject(name.cloned(), length), index, length);
        }
    }

    fn candidates(&mut self, mut ty: Type, steps: &[PathStep]) -> Candidates {
        let mut starts = vec![0];
        let mut chosen = self.builder.constant(Base::Uint, 0);
        for &step in steps {
            let (numbers, length) = match step {
                PathStep::Fixed(number) => (number..number + 1, 1),
                PathStep::Index(_) => (0..ty.indices(), ty.indices()),
            };
            let offsets: Vec<usize> = numbers.clone().map(|number| ty.step(number).0).collect();
            starts = starts.iter().flat_map(|start| offsets.iter().map(move |offset| start + offset)).collect();
            if let PathStep::Index(index) = step {
                let first = self.builder.binary_with(BinaryOp::Multiply, chosen, length.into());
                chosen = self.builder.binary(BinaryOp::Add, first, index);
            }
            ty = ty.step(numbers.start).1;
        }
        Candidates { starts, chosen, width: ty.components() as usize }
    }

    /// Follows `steps` into a region. An index into a vector cannot be followed, and is returned.
    fn descend(&mut self, mut region: Region, steps: &[PathStep]) -> (Region, Option<Value>) {
        for &step in steps {
            region = match (&region.ty, step) {
                (Type::Vector(_), PathStep::Fixed(number)) => region.component(number),
                (Type::Vector(_), PathStep::Index(index)) => return (region, Some(index)),
                (Type::Matrix(_) | Type::Array(_), PathStep::Fixed(number)) => {
                    let index = self.builder.constant(Base::Uint, number.into());
                    region.item(&mut self.builder, index)
                }
                (Type::Matrix(_) | Type::Array(_), PathStep::Index(index)) => region.item(&mut self.builder, index),
                (Type::Struct(_), PathStep::Fixed(number)) => region.field(number),
                (Type::Struct(_), PathStep::Index(_)) => unreachable!("a struct takes no index"),
            };
        }
        (region, None)
    }

    /// What `steps` lead to in a value of type `ty`. It stays in its locals only if it has an array in it.
    pub(super) fn follow(&mut self, whole: Operand, ty: &Type, steps: &[PathStep]) -> Operand {
        match whole {
            Operand::Components(components) => {
                let Candidates { starts, chosen, width } = self.candidates(ty.clone(), steps);
                let pick = |offset| {
                    let options: Vec<Value> = starts.iter().map(|start| components[start + offset]).collect();
                    self.builder.pick(chosen, &options)
                };
                Operand::Components((0..width).map(pick).collect())
            }
            Operand::Stored(region) => match self.descend(region, steps) {
                (part, _) if part.ty.has_array() => Operand::Stored(part),
                (part, None) => Operand::Components(part.read(&mut self.builder)),
                (vector, Some(index)) => {
                    let components = vector.read(&mut self.builder);
                    Operand::Components(vec![self.builder.pick(index, &components)])
                }
            },
        }
    }

    /// Lowers a chain of fields and indices at once, so that nested indices make one choice. If it leads to a vector,
    /// the source may go on to name only some components.
    pub(super) fn part_of(&mut self, frame: &Frame, mut id: ExprId, named: Option<Swizzle>) -> Operand {
        let exprs = &frame.function.exprs;
        let mut selectors = Vec::new();
        loop {
            let (whole, selector) = match exprs[id].kind {
                ExprKind::Field(whole, number) => (whole, Selector::Part(number)),
                ExprKind::Index(whole, index) => (whole, Selector::Index(index)),
                _ => break,
            };
            selectors.insert(0, selector);
            id = whole;
        }
        if let ExprKind::Lookup(stream, positions) = &exprs[id].kind {
            return Operand::Components(self.lookup(frame, *stream, positions, &selectors, named));
        }
        let whole = self.operand(frame, id);
        let path = self.path(frame, exprs[id].ty.clone(), &selectors);
        let name = if let ExprKind::Variable(variable) = exprs[id].kind { Some(frame.name(variable)) } else { None };
        self.probe_path(&path, name, Subject::IndexRead);
        self.follow(whole, &exprs[id].ty, &path.steps)
    }

    pub(super) fn read(&mut self, frame: &Frame, Location { variable, path }: &Location) -> Operand {
        self.probe_path(path, Some(frame.name(*variable)), Subject::IndexRead);
        self.follow(frame.value(*variable), &frame.function.variables[*variable].ty, &path.steps)
    }

    /// The locals that a location lies in, if it lies in any.
    pub(super) fn enclosing_region(&mut self, frame: &Frame, Location { variable, path }: &Location) -> Option<Region> {
        Some(self.descend(frame.regions[variable.index()].clone()?, &path.steps).0)
    }

    /// The locals that a location is, if it has an array in it and is surely inside.
    pub(super) fn region(&mut self, frame: &Frame, location: &Location) -> Option<Region> {
        let region = self.enclosing_region(frame, location)?;
        let inside = self.is_inside(&location.path);
        (region.ty.has_array() && self.builder.function.constant(inside) == Some(1)).then_some(region)
    }

    /// Assigns to a location, or to the components of it that `mask` names.
    pub(super) fn write(&mut self, frame: &mut Frame, location: &Location, mask: Option<Swizzle>, value: Operand) {
        let Location { variable, path } = location;
        self.probe_path(path, Some(frame.name(*variable)), Subject::IndexWrite);
        let inside = self.is_inside(path);
        match frame.regions[variable.index()].clone() {
            Some(region) => self.write_stored(region, &path.steps, inside, mask, value),
            None => {
                let values = self.components_of(value);
                self.write_state(frame, location, inside, mask, &values);
            }
        }
    }

    fn write_state(
        &mut self,
        frame: &mut Frame,
        at: &Location,
        inside: Value,
        mask: Option<Swizzle>,
        values: &[Value],
    ) {
        let ty = frame.function.variables[at.variable].ty.clone();
        let Candidates { starts, chosen, width } = self.candidates(ty, &at.path.steps);
        let offsets: Vec<usize> = match mask {
            Some(mask) => mask.components().iter().map(|&component| component.into()).collect(),
            None => (0..width).collect(),
        };
        for (number, start) in (0..).zip(starts) {
            let condition = self.is_chosen(inside, chosen, number);
            for (offset, &value) in offsets.iter().zip(values) {
                let index = frame.starts[at.variable.index()] + start + offset;
                let value = self.builder.select(condition, value, frame.state[index]);
                self.set(frame, index, value);
            }
        }
    }

    fn write_stored(
        &mut self,
        whole: Region,
        steps: &[PathStep],
        inside: Value,
        mask: Option<Swizzle>,
        value: Operand,
    ) {
        match (self.descend(whole, steps), mask) {
            ((part, None), None) => self.fill(&part, inside, value),
            ((vector, None), Some(mask)) => {
                for (&component, value) in mask.components().iter().zip(self.components_of(value)) {
                    vector.component(component.into()).write(&mut self.builder, inside, &[value]);
                }
            }
            ((vector, Some(index)), _) => {
                let value = self.components_of(value);
                for component in 0..vector.ty.indices() {
                    let condition = self.is_chosen(inside, index, component.into());
                    vector.component(component).write(&mut self.builder, condition, &value);
                }
            }
        }
    }

    /// Sets a whole region, if `condition` holds.
    pub(super) fn fill(&mut self, region: &Region, condition: Value, value: Operand) {
        match value {
            Operand::Components(components) => region.write(&mut self.builder, condition, &components),
            Operand::Stored(source) => region.copy_from(&mut self.builder, condition, &source),
        }
    }

    pub(super) fn is_chosen(&mut self, inside: Value, chosen: Value, number: Bits) -> Value {
        let is_equal = self.builder.binary_with(BinaryOp::Equal, chosen, number);
        self.builder.and(inside, is_equal)
    }
}
