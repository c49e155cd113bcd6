//! What can be seen while a run stands still: its stack, and its values and streams as a debugger shows them.

use std::fmt;
use std::ops::Range;

use cgis_driver::value::abridged;
use cgis_hir::{Database, Scope, Visible};
use cgis_ir::{Access, Constant, Frame, Given, StreamView, Type, shape};

use super::Call;
use super::data::{Data, spell};
use super::map::{Context, Point, SourceMap};

/// A stopped run.
pub(super) struct Stop<'a, 'data> {
    db: &'a Database,
    map: &'a SourceMap,
    /// The step of the run, if it has several.
    run_step: Option<u32>,
    /// The procedures, innermost first, then those of steps, and then CONTROL.
    frames: Vec<(Point, Option<&'a Frame<'a>>)>,
    data: &'a mut Data<'data>,
}

impl<'a, 'data> Stop<'a, 'data> {
    /// A stop in `frame`, or else before the last of `steps`. The others are the calls that lead to that.
    pub(super) fn new(
        db: &'a Database,
        map: &'a SourceMap,
        run_step: Option<u32>,
        steps: &[Point],
        frame: Option<&'a Frame<'a>>,
        data: &'a mut Data<'data>,
    ) -> Self {
        let calls = frame.into_iter().flat_map(Frame::chain).map(|it| (Point::In(it.function, it.statement), Some(it)));
        let steps = steps.iter().rev().map(|&step| (step, None));
        let frames = calls.chain(steps).filter(|(point, _)| map.places.contains_key(point)).collect();
        Self { db, map, run_step, frames, data }
    }

    /// How many procedures are running, of steps or not.
    pub(super) fn depth(&self) -> usize {
        self.frames.iter().filter(|(point, _)| !matches!(point, Point::Step(None, _))).count()
    }

    pub(super) fn stack(&self) -> Vec<Call> {
        let call = |(index, (point, _)): (usize, &(Point, _))| {
            let mut name = match *point {
                Point::In(function, _) => self.map.program.functions[function].name.to_string(),
                Point::Step(Some(expansion), _) => self.map.program.expansions[expansion].name.to_string(),
                Point::Step(None, _) => self.run_step.map_or("CONTROL".into(), |step| format!("CONTROL, step {step}")),
            };
            if Some(index) == self.launching() && !self.data.position().is_empty() {
                name += &format!(", element {}", spell(self.data.position()));
            }
            let place = &self.map.places[point];
            Call { name, source: place.source(self.db), at: place.at }
        };
        self.frames.iter().enumerate().map(call).collect()
    }

    pub(super) fn variables(&mut self, index: usize) -> Vec<Variable> {
        let Some((scope, frame)) = self.scope(index) else { return Vec::new() };
        let variable = |it: &Visible| Some(Variable { name: it.name.to_string(), content: self.content(it, frame)? });
        scope.names.iter().filter_map(variable).collect()
    }

    pub(super) fn evaluate(&mut self, index: usize, text: &str) -> Result<Content, String> {
        let (scope, frame) = self.scope(index).ok_or("there is no such frame")?;
        // A whole stream is no value in the language, but it can be looked at.
        let stream = scope.names.iter().find(|it| it.dimensions > 0 && it.name == text.trim());
        if let Some(content) = stream.and_then(|stream| self.content(stream, frame)) {
            return Ok(content);
        }
        let expression = scope.expression(self.db, text)?;
        let components = self.data.evaluate(&expression, frame)?;
        Ok(Content::Value(Constant::new(expression.ty, components)))
    }

    pub(super) fn elements(&mut self, stream: &Elements, range: Range<usize>) -> Vec<Variable> {
        let element = |number: usize| {
            let value = Constant::new(stream.ty.clone(), self.data.element(&stream.view, number).ok()?);
            Some(Variable { name: stream.position(number), content: Content::Value(value) })
        };
        (range.start..range.end.min(stream.count())).filter_map(element).collect()
    }

    fn scope(&self, index: usize) -> Option<(Scope, Option<&'a Frame<'a>>)> {
        let &(point, frame) = self.frames.get(index)?;
        let context = match self.launching() {
            Some(step) if index <= step => {
                Context { expansion: self.frames[step].0.expansion(), axes: self.data.domain().len() as u8 }
            }
            Some(_) | None => Context { expansion: point.expansion(), axes: 0 },
        };
        Some((self.map.scope(self.db, point, context), frame))
    }

    /// The place in the stack of the innermost step, which is the one that launches.
    fn launching(&self) -> Option<usize> {
        self.frames.iter().position(|(_, frame)| frame.is_none())
    }

    fn content(&mut self, visible: &Visible, frame: Option<&Frame>) -> Option<Content> {
        let ty = visible.ty.clone();
        Some(match self.data.held(&visible.holder, frame).ok()? {
            Given::Value(components) => Content::Value(Constant::new(ty, components)),
            Given::Stream(view) => {
                // Local streams take turns in their memory, which has the name of the first.
                let is_local = self.map.program.streams[view.global].access == Access::Hidden;
                let name = if is_local { visible.name.to_string() } else { self.map.program.stream_name(&view) };
                let shape = self.data.shape(&view);
                Content::Stream(Elements { name, ty, shape, view })
            }
        })
    }
}

/// The most characters of a value with an array in it. Its parts show the rest.
const MAX_ARRAY_WIDTH: usize = 200;

/// A name with what it stands for.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub content: Content,
}

/// What a name or an expression stands for.
#[derive(Clone, Debug)]
pub enum Content {
    Value(Constant),
    Stream(Elements),
}

/// A stream, whose elements are read on demand.
#[derive(Clone, Debug)]
pub struct Elements {
    /// The global's, which a parameter's need not be.
    name: String,
    ty: Type,
    shape: Vec<u32>,
    view: StreamView,
}

impl Elements {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.shape.iter().map(|&size| size as usize).product()
    }

    /// The position of the element with this number, as an index.
    pub fn position(&self, number: usize) -> String {
        spell(&shape::position(number as u64, &self.shape))
    }

    fn sizes(&self) -> String {
        self.shape.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
    }
}

impl Content {
    /// Its type, as the source spells it.
    pub fn type_name(&self) -> String {
        match self {
            Self::Value(value) => value.ty.to_string(),
            Self::Stream(stream) => format!("{}<{}>", stream.ty, stream.sizes()),
        }
    }

    /// How many parts it has that go by number: the elements of a stream or an array, or the rows of a matrix.
    pub fn indexed(&self) -> Option<usize> {
        match self {
            Self::Value(value) => value.ty.items().map(|items| items.length as usize),
            Self::Stream(stream) => Some(stream.count()),
        }
    }

    /// The components of a vector, the rows of a matrix, the elements of an array, or the fields of a struct.
    pub fn parts(&self) -> Vec<Variable> {
        let Self::Value(value) = self else { return Vec::new() };
        let part = |name, value| Variable { name, content: Self::Value(value) };
        match &value.ty {
            Type::Vector(vector) if vector.width == 1 => Vec::new(),
            Type::Vector(vector) => {
                let components = "xyzw".chars().zip(value.components());
                components.map(|(name, &bits)| part(name.into(), Constant::single(vector.base, bits))).collect()
            }
            Type::Matrix(items) | Type::Array(items) => {
                (0..items.length).map(|index| part(format!("[{index}]"), value.part(index))).collect()
            }
            Type::Struct(definition) => {
                let fields = (0..).zip(&definition.fields);
                fields.map(|(index, field)| part(field.name.to_string(), value.part(index))).collect()
            }
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => f.write_str(&abridged(value, MAX_ARRAY_WIDTH)),
            Self::Stream(stream) => write!(f, "{}<{}>", stream.name, stream.sizes()),
        }
    }
}
