//! Expands the procedures of steps for one run's sizes.
//!
//! First [`variants`] follows the calls with sizes alone, and [`packings`] checks the formats of their streams. No
//! variant can be open twice at once, so each gets fixed scalars and local streams. Then its steps and kernels are
//! copied for each list of streams that it is called with. Calls with equal lists enter the same copy.
//!
//! Local streams of one type and shape are used as a stack: a variant takes those just above the ones that its callees
//! take. So calls that follow each other reuse their memory, and an open caller keeps its own.

mod packings;
mod renaming;
mod variants;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::packings::Packings;
use self::renaming::Renaming;
use self::variants::{Variant, VariantId, Variants};
use crate::steps::step_calls;
use crate::{
    Arena, Expansion, ExpansionId, Id, MAX_EXPANSIONS, Name, Packing, Program, ScalarId, Size, SizeId, SizeRule, Span,
    Step, StepCall, StepId, StepKind, StepProcedure, Stream, StreamId, StreamView, Target, Type, flatten,
};

/// Why a call of steps cannot run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExpansionFault {
    pub kind: ExpansionFaultKind,
    pub message: String,
    /// The call in CONTROL.
    pub call: Span,
    /// The step that fails, which may be that call.
    pub place: Span,
}

/// The kinds of [`ExpansionFault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpansionFaultKind {
    SizeMismatch,
    Limit,
    /// A kernel combines values in a stream that has a format.
    BadWriteback,
    /// A kernel takes a stream that has a format `inplace`.
    Flow,
    /// Streams of different formats are swapped.
    TypeMismatch,
    /// An operand of a matrix step is not declared as one.
    BadMatrix,
}

fn too_many(call: Span, place: Span) -> ExpansionFault {
    let message = format!("this leads to more than {MAX_EXPANSIONS} different calls of steps");
    ExpansionFault { kind: ExpansionFaultKind::Limit, message, call, place }
}

/// The faults that the known `sizes` show in CONTROL's calls of steps, at most one for each.
pub fn check_calls(program: &Program, sizes: &[Option<u32>]) -> Vec<ExpansionFault> {
    let mut variants = Variants::new(program);
    let mut packings = Packings::new(program);
    let check = |(step, call): (&Step, &StepCall)| {
        let callee = variants.called(call, step.span, &program.streams, sizes)?;
        packings.check(&variants.list, callee, call, step.span)
    };
    step_calls(&program.control).map(check).filter_map(Result::err).collect()
}

/// The program with expansions in the place of its procedures of steps, and the values of its sizes.
///
/// Sizes, data and kernels are only added, so all their ids stay good. A program without such procedures stays as it
/// is.
pub fn expand(program: &Arc<Program>, sizes: &[u32]) -> Result<(Arc<Program>, Vec<u32>), ExpansionFault> {
    if program.procedures.is_empty() {
        return Ok((program.clone(), sizes.to_vec()));
    }
    let known: Vec<Option<u32>> = sizes.iter().copied().map(Some).collect();
    let mut variants = Variants::new(program);
    let mut packings = Packings::new(program);
    let mut callees = FxHashMap::default();
    for (step, call) in step_calls(&program.control) {
        let callee = variants.called(call, step.span, &program.streams, &known)?;
        packings.check(&variants.list, callee, call, step.span)?;
        callees.insert(step.id, callee);
    }
    let mut expander = Expander::new(program, sizes, &variants.list);
    expander.control(&callees)?;
    Ok((Arc::new(expander.expanded), expander.sizes))
}

/// What local streams must have in common to share their memory.
type Kind = (Type, Vec<SizeId>, Packing);

/// The data of a variant.
struct Storage {
    /// It has no streams for the parameters.
    renaming: Renaming,
    /// By kind, how many local streams the variant and its callees take.
    heights: FxHashMap<Kind, usize>,
}

struct Expander<'a> {
    source: &'a Program,
    variants: &'a Arena<Variant>,
    expanded: Program,
    sizes: Vec<u32>,
    /// By value, the size that has been added for it.
    numbers: FxHashMap<u32, SizeId>,
    stacks: FxHashMap<Kind, Vec<StreamId>>,
    /// By variant.
    storage: Vec<Storage>,
    known: FxHashMap<(VariantId, Vec<StreamView>), ExpansionId>,
    next_step: usize,
}

impl<'a> Expander<'a> {
    fn new(source: &'a Program, sizes: &[u32], variants: &'a Arena<Variant>) -> Self {
        let bodies = source.procedures.values().iter().map(|procedure| &procedure.body).chain([&source.control]);
        let last_step = bodies.flat_map(|body| flatten(body)).map(|step| step.id.index()).max();
        let mut expander = Self {
            source,
            variants,
            expanded: Program { procedures: Arena::default(), ..source.clone() },
            sizes: sizes.to_vec(),
            numbers: FxHashMap::default(),
            stacks: FxHashMap::default(),
            storage: Vec::new(),
            known: FxHashMap::default(),
            next_step: last_step.map_or(0, |last| last + 1),
        };
        for variant in variants.values() {
            let storage = expander.allocate(variant);
            expander.storage.push(storage);
        }
        expander
    }

    fn number(&mut self, value: u32, span: Span) -> SizeId {
        *self.numbers.entry(value).or_insert_with(|| {
            self.sizes.push(value);
            self.expanded.sizes.push(Size { name: value.to_string().into(), rule: SizeRule::Fixed(value), span })
        })
    }

    /// Adds the data of a variant, after that of its callees.
    fn allocate(&mut self, variant: &Variant) -> Storage {
        let procedure = &self.source.procedures[variant.procedure];
        let values = procedure.sizes.values().iter().zip(&variant.sizes);
        let sizes: Vec<_> = values.map(|(size, value)| value.map(|value| self.number(value, size.span))).collect();

        let stand_ins = self.stand_ins(&variant.body, &variant.callees);
        let scalars = procedure.scalars.iter().map(|(id, scalar)| match stand_ins.get(&id) {
            Some(&parameter) => parameter,
            None => self.expanded.scalars.push(scalar.clone()),
        });
        let scalars = scalars.collect();

        let mut heights: FxHashMap<Kind, usize> = FxHashMap::default();
        for (kind, &height) in variant.callees.values().flat_map(|callee| &self.storage[callee.index()].heights) {
            let highest = heights.entry(kind.clone()).or_default();
            *highest = height.max(*highest);
        }
        let mut streams = vec![None; procedure.streams.len()];
        for step in flatten(&variant.body) {
            let StepKind::Clear(id) = step.kind else { continue };
            let local = &procedure.streams[id];
            let shape: Vec<SizeId> =
                local.shape.iter().map(|size| sizes[size.index()].expect("a local stream has its sizes")).collect();
            let kind = (local.element.clone(), shape.clone(), local.packing);
            let height = heights.entry(kind.clone()).or_default();
            let stack = self.stacks.entry(kind).or_default();
            if *height == stack.len() {
                stack.push(self.expanded.streams.push(Stream { shape, ..local.clone() }));
            }
            streams[id.index()] = Some(stack[*height].into());
            *height += 1;
        }
        Storage { renaming: Renaming { sizes, streams, scalars }, heights }
    }

    /// By each scalar that stands for a value parameter in a call among `steps`, that parameter.
    fn stand_ins(&self, steps: &[Step], callees: &FxHashMap<StepId, VariantId>) -> FxHashMap<ScalarId, ScalarId> {
        let pairs = step_calls(steps).flat_map(|(step, call)| {
            let parameters = &self.storage[callees[&step.id].index()].renaming.scalars;
            call.values.iter().copied().zip(parameters.iter().copied())
        });
        pairs.collect()
    }

    /// Turns CONTROL's calls into entries, and lets its kernels set and read the parameters themselves.
    fn control(&mut self, callees: &FxHashMap<StepId, VariantId>) -> Result<(), ExpansionFault> {
        let source = self.source;
        let stand_ins = self.stand_ins(&source.control, callees);
        let renaming = Renaming {
            sizes: source.sizes.ids().map(Some).collect(),
            streams: source.streams.ids().map(|id| Some(id.into())).collect(),
            scalars: source.scalars.ids().map(|id| stand_ins.get(&id).copied().unwrap_or(id)).collect(),
        };
        for (id, kernel) in source.kernels.iter() {
            self.expanded.kernels[id] = renaming.kernel(kernel);
        }
        let mut control = source.control.clone();
        self.enter_calls(&mut control, callees)?;
        self.expanded.control = control;
        Ok(())
    }

    fn enter_calls(
        &mut self,
        steps: &mut [Step],
        callees: &FxHashMap<StepId, VariantId>,
    ) -> Result<(), ExpansionFault> {
        for step in steps {
            if let StepKind::Call(call) = &step.kind {
                let expansion = self.expansion(callees[&step.id], call.streams.clone());
                step.kind = StepKind::Enter(expansion.ok_or_else(|| too_many(step.span, step.span))?);
            }
            for block in step.kind.blocks_mut() {
                self.enter_calls(block, callees)?;
            }
        }
        Ok(())
    }

    /// The expansion of a variant for these streams, unless there are too many.
    fn expansion(&mut self, id: VariantId, arguments: Vec<StreamView>) -> Option<ExpansionId> {
        let key = (id, arguments);
        if let Some(&known) = self.known.get(&key) {
            return Some(known);
        }
        if self.known.len() >= MAX_EXPANSIONS {
            return None;
        }
        let variant = &self.variants[id];
        let procedure = &self.source.procedures[variant.procedure];
        let mut renaming = self.storage[id.index()].renaming.clone();
        for (stream, argument) in renaming.streams.iter_mut().zip(&key.1) {
            *stream = Some(argument.clone());
        }
        let mut body = variant.body.clone();
        self.rename(&mut body, variant, &renaming)?;
        let names = names(procedure, &renaming);
        let expansion = Expansion { name: procedure.name.clone(), span: procedure.span, names, body };
        let expansion = self.expanded.expansions.push(expansion);
        self.known.insert(key, expansion);
        Some(expansion)
    }

    /// Makes a copy of a variant's steps name the program's data, and gives them kernels and ids of their own.
    fn rename(&mut self, steps: &mut [Step], variant: &Variant, renaming: &Renaming) -> Option<()> {
        let kernels = &self.source.procedures[variant.procedure].kernels;
        for step in steps {
            match &mut step.kind {
                StepKind::Launch(kernel) => *kernel = self.expanded.kernels.push(renaming.kernel(&kernels[*kernel])),
                StepKind::Swap(a, b) => (*a, *b) = (renaming.stream(a), renaming.stream(b)),
                StepKind::If { condition, .. } | StepKind::BreakUnless(condition) => {
                    *condition = renaming.scalar(*condition);
                }
                StepKind::Clear(stream) => *stream = renaming.whole_stream(*stream),
                StepKind::Call(call) => {
                    let arguments = call.streams.iter().map(|view| renaming.stream(view)).collect();
                    step.kind = StepKind::Enter(self.expansion(variant.callees[&step.id], arguments)?);
                }
                StepKind::Loop { .. } | StepKind::Break | StepKind::Continue | StepKind::Return => {}
                StepKind::Show
                | StepKind::Enter(_)
                | StepKind::Choose(_)
                | StepKind::Require(_)
                | StepKind::Refuse(_) => {
                    unreachable!("a variant has no {:?}", step.kind)
                }
            }
            let id = Id::new(self.next_step);
            self.next_step += 1;
            if let Some(hints) = self.source.hints.control_loops.get(&step.id) {
                self.expanded.hints.control_loops.insert(id, hints.clone());
            }
            step.id = id;
            for block in step.kind.blocks_mut() {
                self.rename(block, variant, renaming)?;
            }
        }
        Some(())
    }
}

/// What the names of a procedure stand for in one expansion.
fn names(procedure: &StepProcedure, renaming: &Renaming) -> Vec<(Name, Target)> {
    let mut names = Vec::new();
    for (size, id) in procedure.sizes.values().iter().zip(&renaming.sizes) {
        if size.rule == SizeRule::Named && size.name != "_" {
            names.extend(id.map(|id| (size.name.clone(), Target::Size(id))));
        }
    }
    for (scalar, &id) in procedure.scalars.values().iter().zip(&renaming.scalars) {
        names.push((scalar.name.clone(), Target::Scalar(id.into())));
    }
    for (stream, view) in procedure.streams.values().iter().zip(&renaming.streams) {
        names.extend(view.clone().map(|view| (stream.name.clone(), Target::Stream(view))));
    }
    names
}
