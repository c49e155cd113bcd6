//! A run's `expect` lines: the values that they ask for, and the verdict on each.

use cgis_exec::{Result, Session};
use cgis_hir::{Code, Loader};
use cgis_ir::shape::extents;
use cgis_ir::{Expectation, InputSource, Program};

use super::compare::compare;
use super::job::Job;
use super::pass::evaluate;
use crate::data;
use crate::diagnostic::{Diagnostic, Fallible, Place};
use crate::loader::DiskLoader;
use crate::options::RunOptions;
use crate::report::Verdict;
use crate::sizes::Solution;
use crate::target;

/// An `expect` line that applies to a run.
pub(super) struct Wanted {
    line: Expectation,
    /// The expected value. That of an expression is known only once the inputs are set.
    words: Vec<u32>,
}

/// The lines to check, with their files read. A line does not apply to other inputs, or while its file is being renewed.
pub(super) fn gather(program: &Program, options: &RunOptions, solution: &Solution) -> Fallible<Vec<Wanted>> {
    let mut wanted = Vec::new();
    for line in program.run.expectations.iter().filter(|_| options.inputs.is_none()) {
        let InputSource::File(path) = &line.expected.source else {
            wanted.push(Wanted { line: line.clone(), words: Vec::new() });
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
        wanted.push(Wanted { line: line.clone(), words: array.words });
    }
    Ok(wanted)
}

/// The value of each line's expression, when the inputs have just been set.
pub(super) fn compute(job: &Job, session: &mut Session) -> Result<Vec<Option<Vec<u32>>>> {
    let values = job.wanted.iter().map(|Wanted { line, .. }| match &line.expected.source {
        InputSource::File(_) => Ok(None),
        InputSource::Formula(formula) => evaluate(job, session, formula, line.expected.span).map(Some),
        InputSource::Kernel(kernel) => {
            session.launch(*kernel)?;
            job.read(session, &line.expected.target).map(|array| Some(array.words))
        }
    });
    values.collect()
}

/// Compares the results with the files and with the `computed` values. A line that does not hold has a diagnostic.
pub(super) fn judge(
    job: &Job,
    session: &mut Session,
    computed: &[Option<Vec<u32>>],
) -> Result<Vec<(Verdict, Option<Diagnostic>)>> {
    let program = job.variants.any();
    let verdicts = job.wanted.iter().zip(computed).map(|(Wanted { line, words }, computed)| {
        let (name, span) = (target::name(program, &line.actual), line.expected.span);
        let (found, place) = (job.read(session, &line.actual)?, Place::in_program(program, span));
        let expected = computed.as_ref().unwrap_or(words);
        let difference = compare(target::ty(program, &line.actual), &found.words, expected, line.tolerance);
        let verdict = Verdict { name: name.clone(), span, line: place.start.line, passed: difference.is_none() };
        Ok((verdict, difference.map(|difference| difference.explain(&name, &found.shape, place))))
    });
    verdicts.collect()
}

/// Numbers with something between them.
pub(super) fn joined(numbers: &[u32], between: &str) -> String {
    numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(between)
}
