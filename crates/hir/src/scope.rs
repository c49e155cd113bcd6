//! The names that a debugger sees where a program has stopped, and where their values are.

use std::sync::Arc;

use cgis_ir::{
    Base, Binding, Border, ExpansionId, FunctionId, Name, Param, Program, Span, StepKind, StreamParam, StreamParamId,
    Target, Type, VariableId, Vector, flatten,
};
use cgis_syntax::TextSize;

use crate::items::ItemKind;
use crate::library::root_for;
use crate::symbol::Storage;
use crate::{Db, File, Symbol, SymbolKind, facts, outer_values};

/// The name of the element's position, unless the program uses it for something else.
const POSITION: &str = "element";

/// The values that are visible at one place, but for the constants, in the order of their declarations.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The file whose procedures and constants are visible.
    pub(crate) root: File,
    pub names: Vec<Visible>,
    /// The constants of the procedure or of CONTROL, which expressions may use too.
    pub(crate) constants: Vec<Arc<Symbol>>,
}

/// One name of a [`Scope`].
#[derive(Clone, Debug)]
pub struct Visible {
    pub name: Name,
    /// Its type, or that of its elements.
    pub ty: Type,
    /// The number of a stream's dimensions; zero for a value.
    pub dimensions: usize,
    /// The one that a stream parameter names.
    pub border: Option<Border>,
    pub holder: Holder,
}

/// Where the value of a name is.
#[derive(Clone, Debug)]
pub enum Holder {
    Variable(VariableId),
    Stream(StreamParamId),
    /// A size of this stream parameter.
    Extent(StreamParamId, StreamParam, u8),
    /// The element's position.
    Position,
    /// Its component along this axis.
    Counter(u8),
    Global(Binding),
}

/// A place at which a program can stop.
#[derive(Clone, Copy, Debug)]
pub struct Location {
    /// The statement or the step that is next.
    pub span: Span,
    /// The procedure or the kernel that it is in, unless it is a step.
    pub function: Option<FunctionId>,
    /// That of the step, or of the step that has launched the function. CONTROL has none.
    pub expansion: Option<ExpansionId>,
    /// The number of dimensions of the running launch, or zero.
    pub axes: u8,
}

impl Scope {
    /// What the statement at `location` sees before it runs. `program` is expanded.
    pub fn at(db: &dyn Db, root: File, program: &Program, location: Location) -> Self {
        let file = db.file_at(&program.sources.files[location.span.file].path);
        let root = root_for(db, root, file);
        let offset = TextSize::new(location.span.end.saturating_sub(1));
        let mut names = Vec::new();
        let mut constants = Vec::new();
        if let Some(facts) = facts(db, root, file, offset) {
            let base = facts.item.range(db).start();
            let finder = Finder { db, program, location };
            let mut outer = outer_values(db, root, &facts.item);
            outer.sort_by_key(|symbol| (symbol.site.item.file, symbol.site.resolve(db).range.start()));
            names.extend(outer.iter().filter_map(|symbol| finder.visible(symbol, 0)));
            constants = outer;
            for (symbol, scope) in facts.scopes.iter().filter(|(_, scope)| (*scope + base).contains(offset)) {
                constants.push(symbol.clone());
                names.extend(finder.visible(symbol, (scope.start() + base).into()));
            }
        }
        if location.axes > 0 && names.iter().all(|known| known.name != POSITION) {
            let ty = Base::Int.times(location.axes).into();
            names.insert(
                0,
                Visible { name: POSITION.into(), ty, dimensions: 0, border: None, holder: Holder::Position },
            );
        }
        constants.retain(|symbol| symbol.kind == SymbolKind::LocalConstant && symbol.value().is_some());
        Self { root, names, constants }
    }
}

/// Finds where the values of names are. The types are the program's, since a template has none.
struct Finder<'a> {
    db: &'a dyn Db,
    program: &'a Program,
    location: Location,
}

impl Finder<'_> {
    /// A name whose scope begins at `start`, unless it has no value here.
    fn visible(&self, symbol: &Symbol, start: u32) -> Option<Visible> {
        let holder = self.holder(symbol, start)?;
        let function = self.location.function.map(|id| &self.program.functions[id]);
        let mut border = None;
        let ty = match &holder {
            Holder::Variable(id) => function?.variables[*id].ty.clone(),
            Holder::Stream(id) => {
                border = function?.streams[*id].border;
                function?.streams[*id].element.clone()
            }
            Holder::Global(Binding::Scalar(view)) => self.program.scalar_type(view).clone(),
            Holder::Global(Binding::Element(view) | Binding::Stream(view)) => self.program.element_type(view).clone(),
            Holder::Extent(..) | Holder::Counter(_) | Holder::Global(Binding::Size(_)) => Vector::INT.into(),
            Holder::Position => unreachable!("no symbol stands for the position"),
        };
        Some(Visible { name: symbol.name.clone(), ty, dimensions: symbol.dimensions(), border, holder })
    }

    fn holder(&self, symbol: &Symbol, start: u32) -> Option<Holder> {
        let function = self.location.function.map(|id| &self.program.functions[id]);
        match &symbol.storage {
            Storage::Variable(_) => self.variable(symbol, start),
            Storage::StreamParam { id, .. } => Some(Holder::Stream(*id)),
            Storage::Extent(id, axis) => Some(Holder::Extent(*id, function?.streams[*id].clone(), *axis)),
            Storage::Counter(_) | Storage::Element(..) if self.location.axes == 0 => None,
            Storage::Counter(axis) => Some(Holder::Counter(*axis)),
            Storage::Element(part, stream) => self.iterator_variable(symbol).or_else(|| {
                let Binding::Stream(mut view) = self.global(stream)? else { return None };
                view.fields.extend(&part.fields);
                Some(Holder::Global(Binding::Element(view)))
            }),
            Storage::Stream(..) => {
                // A search for a breakpoint can read only those streams that a kernel in a `forall` has itself.
                let own = function.and_then(|it| it.streams.iter().find(|(_, stream)| stream.name == symbol.name));
                own.map(|(id, _)| Holder::Stream(id)).or_else(|| self.global(symbol).map(Holder::Global))
            }
            _ => self.global(symbol).map(Holder::Global),
        }
    }

    /// The function's variable of that name whose scope begins at `start`.
    fn variable(&self, symbol: &Symbol, start: u32) -> Option<Holder> {
        let id = self.location.function?;
        let scopes = &self.program.sources.functions[id.index()].scopes;
        let mut variables = self.program.functions[id].variables.iter();
        let found = variables.find(|(id, it)| it.name == symbol.name && scopes[id.index()].start == start);
        found.map(|(id, _)| Holder::Variable(id))
    }

    /// The parameter that holds an iterator in a kernel that mentions it, and so has its latest assignment.
    fn iterator_variable(&self, symbol: &Symbol) -> Option<Holder> {
        let function = &self.program.functions[self.location.function?];
        function.params.iter().find_map(|param| match *param {
            Param::Value(id, _) => (function.variables[id].name == symbol.name).then_some(Holder::Variable(id)),
            Param::Stream(_) => None,
        })
    }

    /// The size, scalar or stream behind a name of INTERFACE, of CONTROL or of a procedure of steps.
    fn global(&self, symbol: &Symbol) -> Option<Binding> {
        let start = u32::from(symbol.site.resolve(self.db).range.start());
        if symbol.site.item.kind == ItemKind::Procedure {
            return self.in_expansion(&symbol.name, start);
        }
        Some(match &symbol.storage {
            Storage::Size(id) => Binding::Size(*id),
            Storage::Scalar(id) => Binding::Scalar((*id).into()),
            Storage::Stream(id, _) => Binding::Stream((*id).into()),
            Storage::ControlVariable => {
                let mut scalars = self.program.scalars.iter();
                let is_declared_here = |span: Span| span.file.index() == 0 && span.start == start;
                let (id, _) = scalars.rfind(|(_, it)| it.name == symbol.name && is_declared_here(it.span))?;
                Binding::Scalar(id.into())
            }
            _ => return None,
        })
    }

    /// What a name of a procedure of steps stands for. Its declaration at `start` tells those of sibling blocks apart.
    fn in_expansion(&self, name: &Name, start: u32) -> Option<Binding> {
        let expansion = &self.program.expansions[self.location.expansion?];
        let is_declared_here = |target: &&Target| match target {
            Target::Size(_) => true,
            Target::Scalar(view) => self.program.scalars[view.global].span.start == start,
            Target::Stream(view) => flatten(&expansion.body).iter().any(|step| {
                step.kind == StepKind::Clear(view.global) && (step.span.start..step.span.end).contains(&start)
            }),
        };
        let mut same = expansion.names.iter().filter(|(known, _)| known == name).map(|(_, target)| target);
        Some(match same.clone().find(is_declared_here).or_else(|| same.next())?.clone() {
            Target::Size(id) => Binding::Size(id),
            Target::Scalar(view) => Binding::Scalar(view),
            Target::Stream(view) => Binding::Stream(view),
        })
    }
}
