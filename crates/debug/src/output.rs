//! Printed lines and failed assertions, as the debugger tells of them.

use cgis_driver::Driver;
use cgis_driver::printing::{PrintedLine, Printer, assertion_error, left_out};
use cgis_exec::{Line, LinePart, MAX_PRINTED_LINES};
use cgis_ir::{Constant, Frame, Piece, Program, StmtKind, walk};

use super::controller::Controller;
use super::data::Data;
use super::{Event, Reason};

/// The lines of a run so far.
pub(super) struct Output {
    printer: Printer,
    /// Those that stepped elements of this launch have shown already. The launch prints them again.
    shown: Vec<PrintedLine>,
    /// The element in which the run has stopped at an assertion.
    pub(super) failed_at: Option<Vec<u32>>,
}

impl Output {
    pub(super) fn new(program: &Program) -> Self {
        Self { printer: Printer::new(program), shown: Vec::new(), failed_at: None }
    }

    /// Where a line comes from, as in `line 9 [3, 0]`.
    pub(super) fn origin(&self, line: &Line) -> String {
        self.printer.spell(line).origin()
    }

    /// Makes room for as many lines again as a run may show.
    pub(super) fn start_again(&mut self) {
        self.printer.start_again();
    }

    /// What to say of the lines that were not shown, if there are any.
    pub(super) fn left_out(&self) -> Option<String> {
        let count = self.printer.left_out();
        (count > 0).then(|| left_out(count))
    }
}

impl Controller {
    /// Shows the lines that launches have printed since the last call.
    pub(super) fn show_printed(&mut self, driver: &mut Driver) {
        let Output { printer, shown, .. } = &mut self.output;
        let mut lines = printer.take(driver);
        for line in shown.drain(..) {
            if let Some(index) =
                lines.iter().position(|other| (other.span, &other.element) == (line.span, &line.element))
            {
                lines.remove(index);
            }
        }
        if !lines.is_empty() {
            (self.tell)(Event::Printed(lines));
        }
    }

    /// Shows the line of a stepped element, before its launch prints it.
    pub(super) fn show_early(&mut self, line: &Line) {
        if !self.output.printer.is_full() && self.output.shown.len() < MAX_PRINTED_LINES {
            let line = self.output.printer.spell(line);
            self.output.shown.push(line.clone());
            (self.tell)(Event::Printed(vec![line]));
        }
    }

    /// Stops in `frame`, whose assertion has failed with this line.
    pub(super) fn stop_at_failure(&mut self, line: &Line, frame: &Frame, data: &mut Data) {
        self.output.failed_at = Some(data.position().to_vec());
        // This fails only if the run is to end, which the watch then reports.
        let _ = self.stop(Reason::Assertion(assertion_error(line).message), Some(frame), data);
    }
}

/// The line of the `print` or `assert` that `frame` is at, and whether it is the latter.
pub(super) fn line(program: &Program, frame: &Frame, values: Vec<Constant>, position: &[u32]) -> (Line, bool) {
    let id = frame.statement.expect("a line comes from a statement");
    let mut found = None;
    walk(&program.functions[frame.function].body, &mut |stmt| {
        if stmt.id == id
            && let StmtKind::Print(pieces) | StmtKind::Assert { pieces, .. } = &stmt.kind
        {
            found = Some((pieces, matches!(stmt.kind, StmtKind::Assert { .. })));
        }
    });
    let (pieces, is_assertion) = found.expect("only a `print` or an `assert` has a line");
    let mut values = values.into_iter();
    let parts = pieces.iter().map(|piece| match piece {
        Piece::Text(text) => LinePart::Text(text.clone()),
        Piece::Value(_) => LinePart::Value(values.next().expect("each value of a line has been evaluated")),
    });
    let element = (!position.is_empty()).then(|| position.to_vec());
    (Line { span: program.sources.statement(frame.function, id), element, parts: parts.collect() }, is_assertion)
}
