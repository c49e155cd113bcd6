//! A run's `expect` lines: the values that they ask for, and the verdict on each.

use cgis_data as data;
use cgis_driver::Driver;
use cgis_driver::diagnostic::{Diagnostic, Fallible, Place};
use cgis_driver::loader::DiskLoader;
use cgis_driver::sizes::Solution;
use cgis_driver::target;
use cgis_exec::Result;
use cgis_hir::{Code, Expectation, InputSource, Loader, Runnable};
use cgis_ir::Target;
use cgis_ir::shape::extents;

use super::compare::compare;
use super::job::Job;
use crate::options::RunOptions;
use crate::report::Verdict;

/// An `expect` line that applies to a run.
pub(super) struct ExpectLine {
    line: Expectation,
    /// The expected value in the stored form. That of an expression is known only once the inputs are set.
    bytes: Vec<u8>,
}

impl ExpectLine {
    /// What the line looks at.
    pub(super) fn target(&self) -> &Target {
        &self.line.actual
    }
}

/// The lines to check, with their files read. A line does not apply to other inputs, or if the run saves its file.
pub(super) fn gather(
    Runnable { program, run }: &Runnable,
    options: &RunOptions,
    solution: &Solution,
) -> Fallible<Vec<ExpectLine>> {
    if options.replaces_inputs() {
        return Ok(Vec::new());
    }
    let mut expect_lines = Vec::new();
    for line in &run.expectations {
        let InputSource::File(path) = &line.expected.source else {
            expect_lines.push(ExpectLine { line: line.clone(), bytes: Vec::new() });
            continue;
        };
        if options.files().any(|saved| DiskLoader.identify(saved) == DiskLoader.identify(path)) {
            continue;
        }
        let place = Place::in_program(program, line.expected.span);
        let array = data::read_one(path, &place, program, &line.actual)?.array;
        let shape = extents(target::sizes(program, &line.actual), &solution.sizes);
        if !array.fits(&shape) {
            let [found, needed] = [&array.shape, &shape].map(|shape| joined(shape, " × "));
            let name = target::name(program, &line.actual);
            let message = format!("`{}` holds {found} elements, but `{name}` has {needed} in this run", path.display());
            let help = "the file of an `expect` line sets no sizes; give them in the run's other lines";
            return Err(Diagnostic::error(Code::SizeMismatch, place, message).help(help).into());
        }
        expect_lines.push(ExpectLine { line: line.clone(), bytes: array.bytes });
    }
    Ok(expect_lines)
}

/// The value of each line's expression, when the inputs have just been set.
pub(super) fn compute(job: &Job, driver: &mut Driver) -> Result<Vec<Option<Vec<u8>>>> {
    let program = &job.runnable.program;
    let values = job.expect_lines.iter().map(|ExpectLine { line, .. }| {
        let codec = target::codec(program, &line.actual);
        match &line.expected.source {
            InputSource::File(_) => Ok(None),
            InputSource::Formula(formula) => Ok(Some(codec.encode(&driver.evaluate(formula, line.expected.span)?))),
            InputSource::Kernel(kernel) => {
                driver.launch(*kernel)?;
                let own = target::codec(program, &line.expected.target);
                let bytes = driver.read(&line.expected.target)?;
                Ok(Some(if own == codec { bytes } else { codec.encode(&own.decode(&bytes)) }))
            }
        }
    });
    values.collect()
}

/// Compares the results with the files and with the `computed` values. A line that does not hold has a diagnostic.
pub(super) fn judge(
    job: &Job,
    driver: &mut Driver,
    computed: &[Option<Vec<u8>>],
) -> Result<Vec<(Verdict, Option<Diagnostic>)>> {
    let program = &job.runnable.program;
    let verdicts = job.expect_lines.iter().zip(computed).map(|(ExpectLine { line, bytes }, computed)| {
        let name = target::name(program, &line.actual);
        let span = line.expected.span;
        let found = driver.read_array(&line.actual)?;
        let place = Place::in_program(program, span);
        let expected = computed.as_ref().unwrap_or(bytes);
        let ty = target::ty(program, &line.actual);
        let codec = target::codec(program, &line.actual);
        let difference = compare(ty, &codec, &found.bytes, expected, line.tolerance);
        let verdict = Verdict { name: name.clone(), span, line: place.start.line, passed: difference.is_none() };
        Ok((verdict, difference.map(|difference| difference.explain(&name, &found.shape, place))))
    });
    verdicts.collect()
}

/// Numbers with something between them.
pub(super) fn joined(numbers: &[u32], between: &str) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(between)
}
