//! What a run's `//@` lines and options ask for.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use cgis_ir::{Fingerprints, Formula, KernelId, Name, Program, Span, StreamId, StreamView, Target};
use serde::{Deserialize, Serialize};

/// One run of a program. The program also has the kernels, functions and hidden data that the run's lines need.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Runnable {
    pub program: Arc<Program>,
    pub run: Run,
}

/// How to run a program without a host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The name on its `//@ run` line, if it has one.
    pub name: Option<Name>,
    /// Files first, then sizes and scalars, then streams; each needs only earlier ones, and named sizes that no input
    /// sets. Of two that overlap, the later wins. All `extern in` and `inout` data is covered, if only by made-up values.
    pub inputs: Vec<Input>,
    /// What the sizes and scalars must satisfy.
    pub requirements: Vec<Condition>,
    /// How often to execute CONTROL, or at most how often if there is an `until`.
    pub steps: Option<u32>,
    /// Streams to exchange after each step, in order. The program's constraints hold what this needs of their sizes.
    pub swaps: Vec<(StreamView, StreamView)>,
    /// Stop once this holds after a step.
    pub until: Option<Condition>,
    /// Keep the picture of every so many steps.
    pub show_every: Option<u32>,
    /// Empty unless the run was lowered as a test.
    pub expectations: Vec<Expectation>,
}

/// Sets a size or some data before the first step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub target: Target,
    pub source: InputSource,
    pub origin: Origin,
    /// The line, or for made-up data the declaration.
    pub span: Span,
}

/// Where an [`Input`]'s value comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputSource {
    /// For a size or a scalar; the result has its type.
    Formula(Formula),
    /// For a stream: launching the kernel fills it.
    Kernel(KernelId),
    /// A data file, already joined to the folder of the file that names it.
    File(PathBuf),
}

/// Who gave an [`Input`]. Data that the host supplies replaces all but an `Option`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    MadeUp,
    Line,
    Option,
}

/// A `bool` over sizes and scalars.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub formula: Formula,
    pub span: Span,
}

/// An `expect` line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    /// The scalar or stream to look at after the last step.
    pub actual: Target,
    /// Sets a hidden global of the same type and shape; it runs after the inputs and before the first step.
    pub expected: Input,
    pub tolerance: Option<f64>,
}

impl Run {
    /// The streams that the run reads between steps or after the last, so that fusion must keep them stored.
    pub fn observed_streams(&self) -> Vec<StreamId> {
        let mut streams: Vec<StreamId> = self.swaps.iter().flat_map(|(a, b)| [a.global, b.global]).collect();
        for expectation in &self.expectations {
            if let Target::Stream(view) = &expectation.actual {
                streams.push(view.global);
            }
        }
        streams
    }

    /// A hash of the inputs and steps: all that decides which data the first kernel meets, and how often.
    pub fn fingerprint(&self, prints: &Fingerprints) -> u64 {
        let mut state = DefaultHasher::new();
        for input in &self.inputs {
            prints.target(&input.target, &mut state);
            match &input.source {
                InputSource::Formula(formula) => prints.formula(formula, &mut state),
                InputSource::Kernel(kernel) => prints.kernel(*kernel).hash(&mut state),
                InputSource::File(path) => path.hash(&mut state),
            }
        }
        self.steps.hash(&mut state);
        for (a, b) in &self.swaps {
            prints.stream(a, &mut state);
            prints.stream(b, &mut state);
        }
        for condition in self.requirements.iter().chain(&self.until) {
            prints.formula(&condition.formula, &mut state);
        }
        state.finish()
    }
}
