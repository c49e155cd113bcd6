//! What can be seen while a run stands still.

use std::ops::Range;

use cgis_hir::{Database, Scope, Visible};
use cgis_ir::{Constant, Frame, Given, World, shape};

use super::data::{Data, spell};
use super::map::{Map, Point};
use super::{Call, Content, Elements, Variable};

/// A stopped run.
pub(super) struct Stop<'a, 'data> {
    db: &'a Database,
    map: &'a Map,
    /// The procedures, innermost first, and then CONTROL.
    frames: Vec<(Point, Option<&'a Frame<'a>>)>,
    data: &'a mut Data<'data>,
}

impl<'a, 'data> Stop<'a, 'data> {
    /// A stop in `frame`, or else before `step`.
    pub(super) fn new(
        db: &'a Database,
        map: &'a Map,
        step: Point,
        frame: Option<&'a Frame<'a>>,
        data: &'a mut Data<'data>,
    ) -> Self {
        let calls = frame.into_iter().flat_map(Frame::chain).map(|it| (Point::In(it.function, it.statement), Some(it)));
        let frames = calls.chain([(step, None)]).filter(|(point, _)| map.spots.contains_key(point)).collect();
        Self { db, map, frames, data }
    }

    /// How many procedures are running.
    pub(super) fn depth(&self) -> usize {
        self.frames.iter().filter(|(_, frame)| frame.is_some()).count()
    }

    pub(super) fn stack(&self) -> Vec<Call> {
        let call = |(point, _): &(Point, _)| {
            let name = match (point.function(), self.data.position()) {
                (Some(function), _) => self.map.program.functions[function].name.to_string(),
                (None, []) => "CONTROL".into(),
                (None, position) => format!("CONTROL, element {}", spell(position)),
            };
            let spot = &self.map.spots[point];
            Call { name, source: spot.source(self.db), at: spot.at }
        };
        self.frames.iter().map(call).collect()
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
        let probe = scope.probe(self.db, text, false)?;
        let components = self.data.probe(&probe, frame)?;
        Ok(Content::Value(Constant::new(probe.ty, components)))
    }

    pub(super) fn elements(&mut self, stream: &Elements, range: Range<usize>) -> Vec<Variable> {
        let element = |number: usize| {
            let value = Constant::new(stream.ty.clone(), self.data.element(&stream.view, number).ok()?);
            Some(Variable {
                name: spell(&shape::position(number as u64, &stream.shape)),
                content: Content::Value(value),
            })
        };
        (range.start..range.end.min(stream.count())).filter_map(element).collect()
    }

    fn scope(&self, index: usize) -> Option<(Scope, Option<&'a Frame<'a>>)> {
        let &(point, frame) = self.frames.get(index)?;
        Some((self.map.scope(self.db, point, self.data.domain().len() as u8), frame))
    }

    fn content(&mut self, visible: &Visible, frame: Option<&Frame>) -> Option<Content> {
        let ty = visible.ty.clone();
        Some(match self.data.held(&visible.holder, frame).ok()? {
            Given::Value(components) => Content::Value(Constant::new(ty, components)),
            Given::Stream(view) => {
                let (name, shape) = (self.map.program.stream_name(&view), self.data.shape(&view));
                Content::Stream(Elements { name, ty, shape, view })
            }
        })
    }
}
