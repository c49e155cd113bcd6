//! The names that a debugger sees where a program has stopped, and where their values are.

use std::sync::Arc;

use cgis_ir::{Base, Binding, FunctionId, Name, Program, Span, StreamParam, StreamParamId, Type, VariableId, Vector};
use cgis_syntax::TextSize;

use crate::library::home;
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
    Global(Binding),
}

impl Scope {
    /// What the statement at `span` sees before it runs, in `function` or else in CONTROL. `axes` is the number of
    /// dimensions of the running launch, or zero.
    pub fn at(db: &dyn Db, root: File, program: &Program, function: Option<FunctionId>, span: Span, axes: u8) -> Self {
        let file = db.file_at(&program.sources.files[span.file].path);
        let (root, offset) = (home(db, root, file), TextSize::new(span.end.saturating_sub(1)));
        let mut names = Vec::new();
        let mut constants = Vec::new();
        if let Some(facts) = facts(db, root, file, offset) {
            let base = facts.item.range(db).start();
            let mut outer = outer_values(db, root, &facts.item);
            outer.sort_by_key(|symbol| (symbol.site.item.file, symbol.site.resolve(db).range.start()));
            names.extend(outer.iter().filter_map(|symbol| global(db, program, symbol)));
            constants = outer;
            for (symbol, scope) in facts.scopes.iter().filter(|(_, scope)| (*scope + base).contains(offset)) {
                constants.push(symbol.clone());
                names.extend(match function {
                    Some(function) => local(program, function, symbol, (scope.start() + base).into()),
                    None => global(db, program, symbol).filter(|_| axes > 0 || symbol.iterated().is_none()),
                });
            }
        }
        if axes > 0 && names.iter().all(|known| known.name != POSITION) {
            let ty = Base::Int.times(axes).into();
            names.insert(0, Visible { name: POSITION.into(), ty, dimensions: 0, holder: Holder::Position });
        }
        constants.retain(|symbol| symbol.kind == SymbolKind::LocalConstant && symbol.value().is_some());
        Self { root, names, constants }
    }
}

/// A name of a procedure, whose scope begins at `start`. The types are the function's, since a template has none.
fn local(program: &Program, id: FunctionId, symbol: &Symbol, start: u32) -> Option<Visible> {
    let (function, scopes) = (&program.functions[id], &program.sources.functions[id.index()].scopes);
    let (ty, holder) = match symbol.storage {
        Storage::Variable(_) => {
            let mut variables = function.variables.iter();
            let (id, found) = variables.find(|(id, it)| it.name == symbol.name && scopes[id.index()].start == start)?;
            (found.ty.clone(), Holder::Variable(id))
        }
        Storage::StreamParam { id, .. } => (function.streams[id].element.clone(), Holder::Stream(id)),
        Storage::Extent(id, axis) => (Vector::INT.into(), Holder::Extent(id, function.streams[id].clone(), axis)),
        _ => return None,
    };
    Some(Visible { name: symbol.name.clone(), ty, dimensions: symbol.dimensions(), holder })
}

/// A name of INTERFACE or of CONTROL.
fn global(db: &dyn Db, program: &Program, symbol: &Symbol) -> Option<Visible> {
    let binding = match &symbol.storage {
        Storage::Size(id) => Binding::Size(*id),
        Storage::Scalar(id) => Binding::Scalar((*id).into()),
        Storage::Stream(id, _) => Binding::Stream((*id).into()),
        Storage::Element(view, _) => Binding::Element(view.clone()),
        Storage::ControlVariable => {
            let start = u32::from(symbol.site.resolve(db).range.start());
            let (id, _) = program.scalars.iter().rfind(|(_, it)| it.name == symbol.name && it.span.start == start)?;
            Binding::Scalar(id.into())
        }
        _ => return None,
    };
    let (name, ty) = (symbol.name.clone(), symbol.ty.clone()?);
    Some(Visible { name, ty, dimensions: symbol.dimensions(), holder: Holder::Global(binding) })
}
