//! The stack, the variables and expressions of a stopped run.

use std::ops::Range;

use cgis_debug::{Call, Content, Debugger, Elements, Variable};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::adapter::{Adapter, Answer, Handle, NOT_STOPPED, read};

/// The most elements that are listed one by one, unless the client asks for a count. Editors hang on millions.
const MAX_LISTED: usize = 100_000;

/// The number of elements in each of the ranges that stand for a longer list.
const RANGE_LENGTH: usize = 10_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stack {
    start_frame: Option<usize>,
    levels: Option<usize>,
}

/// A frame's id is one more than its place in the stack.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scopes {
    frame_id: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Variables {
    variables_reference: usize,
    filter: Option<String>,
    start: Option<usize>,
    count: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Evaluate {
    expression: String,
    frame_id: Option<usize>,
}

/// The part of a list that is asked for. A count of zero means all.
fn page(start: Option<usize>, count: Option<usize>) -> Range<usize> {
    let start = start.unwrap_or(0);
    start..count.filter(|&count| count > 0).map_or(usize::MAX, |count| start.saturating_add(count))
}

/// The numbers that a page of `all` has.
fn within(all: &Range<usize>, page: &Range<usize>) -> Range<usize> {
    let number = |index| all.start.saturating_add(index).min(all.end);
    number(page.start)..number(page.end)
}

fn cut<T>(all: impl IntoIterator<Item = T>, page: Range<usize>) -> impl Iterator<Item = T> {
    all.into_iter().take(page.end).skip(page.start)
}

impl Adapter {
    fn ask<T>(&self, question: impl FnOnce(&Debugger) -> Option<T>) -> Result<T, String> {
        Ok(self.debugger.as_ref().and_then(question).ok_or(NOT_STOPPED)?)
    }

    pub(crate) fn stack_trace(&mut self, arguments: &Value) -> Answer {
        let Stack { start_frame, levels } = read(arguments)?;
        let calls = self.ask(Debugger::stack)?;
        let frames = (1..).zip(&calls).map(|(id, Call { name, source, at })| {
            let (line, column) = (at.line + self.client.first_line(), at.col + self.client.first_column());
            json!({"id": id, "name": name, "source": self.breakpoints.describe(source), "line": line, "column": column})
        });
        Ok(json!({"stackFrames": Value::from_iter(cut(frames, page(start_frame, levels))), "totalFrames": calls.len()}))
    }

    pub(crate) fn scopes(&mut self, arguments: &Value) -> Answer {
        let Scopes { frame_id } = read(arguments)?;
        let depth = self.ask(Debugger::stack)?.len();
        if !(1..=depth).contains(&frame_id) {
            return Err(format!("there is no frame {frame_id}"));
        }
        self.handles.push(Handle::Frame(frame_id - 1));
        let name = if frame_id == depth { "Data" } else { "Locals" };
        let scope = json!({"name": name, "presentationHint": "locals", "variablesReference": self.handles.len(), "expensive": false});
        Ok(json!({"scopes": [scope]}))
    }

    pub(crate) fn variables(&mut self, arguments: &Value) -> Answer {
        let Variables { variables_reference: reference, filter, start, count } = read(arguments)?;
        let handle = reference.checked_sub(1).and_then(|index| self.handles.get(index));
        let page = page(start, count);
        let filter = filter.as_deref();
        let found = match handle.ok_or(format!("this stop has no variable {reference}"))? {
            Handle::Content(content) if content.indexed().is_some() && filter == Some("named") => Vec::new(),
            Handle::Elements(..) if filter == Some("named") => Vec::new(),
            Handle::Content(Content::Stream(stream)) => return self.elements(stream.clone(), 0..stream.count(), page),
            Handle::Elements(stream, all) => return self.elements(stream.clone(), all.clone(), page),
            Handle::Content(content) if content.indexed().is_some() => cut(content.parts(), page).collect(),
            _ if filter == Some("indexed") => Vec::new(),
            Handle::Content(content) => cut(content.parts(), page).collect(),
            Handle::Frame(frame) => cut(self.ask(|it| it.variables(*frame))?, page).collect(),
        };
        Ok(self.list(found))
    }

    /// A page of the elements whose numbers are in `all`.
    fn elements(&mut self, stream: Elements, all: Range<usize>, page: Range<usize>) -> Answer {
        let wanted = within(&all, &page);
        if page.end < usize::MAX || wanted.len() <= MAX_LISTED {
            let found = self.ask(|debugger| debugger.elements(stream, wanted))?;
            return Ok(self.list(found));
        }
        let ranges = wanted.clone().step_by(RANGE_LENGTH).map(|start| {
            let range = start..wanted.end.min(start + RANGE_LENGTH);
            let name = format!("{} … {}", stream.position(range.start), stream.position(range.end - 1));
            let count = range.len();
            self.handles.push(Handle::Elements(stream.clone(), range));
            json!({"name": name, "value": "", "variablesReference": self.handles.len(), "indexedVariables": count})
        });
        Ok(json!({"variables": Value::from_iter(ranges)}))
    }

    fn list(&mut self, found: Vec<Variable>) -> Value {
        let variables = found.into_iter().map(|Variable { name, content }| {
            let mut variable = self.describe("value", content);
            variable["name"] = name.into();
            variable
        });
        json!({"variables": Value::from_iter(variables)})
    }

    pub(crate) fn evaluate(&mut self, arguments: &Value) -> Answer {
        let Evaluate { expression, frame_id } = read(arguments)?;
        // Without a frame, the protocol means the global scope.
        let frame = frame_id.map_or_else(|| self.ask(Debugger::stack).map(|calls| calls.len()), Ok)?;
        let content = self.ask(|debugger| debugger.evaluate(frame.wrapping_sub(1), expression))??;
        Ok(self.describe("result", content))
    }

    /// What variables and results have in common. The text goes under `key`.
    fn describe(&mut self, key: &str, content: Content) -> Value {
        let mut entry = json!({key: content.to_string(), "variablesReference": 0});
        if self.client.shows_types() {
            entry["type"] = content.type_name().into();
        }
        match content.indexed() {
            Some(count) => entry["indexedVariables"] = count.min(i32::MAX as usize).into(),
            None if content.parts().is_empty() => return entry,
            None => {}
        }
        self.handles.push(Handle::Content(content));
        entry["variablesReference"] = self.handles.len().into();
        entry
    }
}
