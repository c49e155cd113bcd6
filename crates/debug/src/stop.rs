//! What can be seen while a run stands still.

use std::ops::Range;

use cgis_hir::{Database, Scope, Visible};
use cgis_ir::{Access, Constant, Frame, Given, World};

use super::data::{Data, spell};
use super::map::{Map, Point, Setting};
use super::{Call, Content, Elements, Variable};

/// A stopped run.
pub(super) struct Stop<'a, 'data> {
    db: &'a Database,
    map: &'a Map,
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
        map: &'a Map,
        run_step: Option<u32>,
        steps: &[Point],
        frame: Option<&'a Frame<'a>>,
        data: &'a mut Data<'data>,
    ) -> Self {
        let calls = frame.into_iter().flat_map(Frame::chain).map(|it| (Point::In(it.function, it.statement), Some(it)));
        let steps = steps.iter().rev().map(|&step| (step, None));
        let frames = calls.chain(steps).filter(|(point, _)| map.spots.contains_key(point)).collect();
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
            let spot = &self.map.spots[point];
            Call { name, source: spot.source(self.db), at: spot.at }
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
        let probe = scope.expression(self.db, text)?;
        let components = self.data.probe(&probe, frame)?;
        Ok(Content::Value(Constant::new(probe.ty, components)))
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
        let launching = self.launching().filter(|&step| index <= step);
        let setting = match launching {
            Some(step) => Setting { expansion: self.frames[step].0.expansion(), axes: self.data.domain().len() as u8 },
            None => Setting { expansion: point.expansion(), axes: 0 },
        };
        Some((self.map.scope(self.db, point, setting), frame))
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
