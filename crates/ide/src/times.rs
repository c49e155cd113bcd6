//! Keeps measured times with their calls through edits, and tells when they no longer hold.
//!
//! A [`Baseline`] records two things of each call. Its *keys* are made from its text, and find the call again after an
//! edit. Its *fingerprint* is a hash of the run's inputs, of the lowered kernels before it and of its own, and tells
//! whether its time can have changed. So an edit of a comment leaves all times fresh, and one of a later kernel leaves
//! those before it.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

use cgis_hir::{Database, File, Profile, Run, Runnable, TextRange, files_of};
use cgis_ir::{Fingerprints, Name, Program, Span, StepKind, flatten};
use rustc_hash::FxHashMap;

use crate::{Analysis, CallSite};

/// A program as it was when it ran.
#[derive(Clone, Debug)]
pub struct Baseline {
    file: File,
    run: Option<Name>,
    profile: Profile,
    texts: Vec<(File, Arc<str>)>,
    /// Changes with anything that could change the total time.
    whole: u64,
    calls: Vec<Call>,
}

#[derive(Clone, Debug)]
struct Call {
    site: CallSite,
    span: Span,
    /// Changes with anything that could change this call's time.
    fingerprint: u64,
}

/// Which times of a [`Baseline`] still hold for the text as it is now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Staleness {
    /// Whether the total may have changed.
    pub stale: bool,
    /// The measured calls that are still there, by file and in text order.
    pub calls: Vec<TimedCall>,
}

/// A measured call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimedCall {
    /// The span of its kernel, or of its call of steps, in the program that ran.
    pub span: Span,
    /// The program's file, or one that it imports.
    pub file: File,
    /// Where it is now.
    pub range: TextRange,
    /// Whether its time may have changed.
    pub stale: bool,
}

impl Baseline {
    /// The program's own file.
    pub fn file(&self) -> File {
        self.file
    }

    /// The name on the `//@ run` line.
    pub fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// Whether this is that run of that program.
    pub fn is_of(&self, file: File, run: Option<&str>) -> bool {
        (self.file, self.run()) == (file, run)
    }

    /// The program's file and all that it imported.
    pub fn files(&self) -> impl Iterator<Item = File> {
        self.texts.iter().map(|(file, _)| *file)
    }

    /// For the span of each call, that of the same call in an older baseline.
    pub fn old_spans(&self, old: &Self) -> FxHashMap<Span, Span> {
        let sites: Vec<CallSite> = self.calls.iter().map(|call| call.site.clone()).collect();
        let pairs = self.calls.iter().zip(match_calls(&sites, &old.calls));
        pairs.filter_map(|(new, old)| Some((new.span, old?.span))).collect()
    }

    /// Whether the two were taken from the same texts.
    pub fn has_texts_of(&self, other: &Self) -> bool {
        self.texts == other.texts
    }

    /// Whether all those files still have the same text.
    pub fn is_untouched(&self, db: &Database) -> bool {
        self.texts.iter().all(|(file, text)| file.text(db) == text)
    }
}

impl Analysis {
    /// Records a run that was lowered from `file` in this snapshot, as it is with the hints for `profile`.
    pub fn baseline(&self, file: File, Runnable { program, run }: &Runnable, profile: Profile) -> Baseline {
        let program = &program.with_hints(profile);
        let (whole, fingerprints) = fingerprints(program, run);
        let files = files_of(&self.db, file);
        let spans = timed_spans(program);
        let mut calls = Vec::new();
        for spans in spans.chunk_by(|a, b| a.file == b.file) {
            // The library's calls have no place in the user's text.
            let path = &program.sources.files[spans[0].file].path;
            let Some(&holder) = files.iter().find(|file| file.path(&self.db) == path) else { continue };
            let sites = self.calls(holder);
            calls.extend(spans.iter().filter_map(|&span| {
                let site = sites.get(sites.partition_point(|site| site.range.end() <= span.start.into()))?;
                Some(Call { site: site.clone(), span, fingerprint: *fingerprints.get(&span).unwrap_or(&whole) })
            }));
        }
        let texts = files.iter().map(|&file| (file, file.text(&self.db).clone())).collect();
        Baseline { file, run: run.name.clone(), profile, texts, whole, calls }
    }

    /// Compares a baseline with the text. This lowers the program if it was edited; while it has errors, all is stale.
    pub fn staleness(&self, old: &Baseline) -> Staleness {
        let new = if old.is_untouched(&self.db) {
            Some(old.clone())
        } else {
            self.lower(old.file, old.run(), old.profile)
                .ok()
                .map(|program| self.baseline(old.file, &program, old.profile))
        };
        let place = |site: &CallSite| (site.file, site.range);
        let calls = new.iter().flat_map(|new| &new.calls);
        let fingerprints: FxHashMap<_, u64> = calls.map(|call| (place(&call.site), call.fingerprint)).collect();
        let sites: Vec<CallSite> = old.files().flat_map(|file| self.calls(file)).collect();
        let calls = sites.iter().zip(match_calls(&sites, &old.calls)).filter_map(|(site, call)| {
            let stale = fingerprints.get(&place(site)) != Some(&call?.fingerprint);
            Some(TimedCall { span: call?.span, file: site.file, range: site.range, stale })
        });
        Staleness { stale: new.is_none_or(|new| new.whole != old.whole), calls: calls.collect() }
    }
}

/// The spans of all that a run's report can have an entry for, by file and in text order.
fn timed_spans(program: &Program) -> Vec<Span> {
    let procedures = program.procedures.values().iter().map(|procedure| (&procedure.kernels, &procedure.body));
    let mut spans = Vec::new();
    for (kernels, body) in procedures.chain([(&program.kernels, &program.control)]) {
        spans.extend(kernels.values().iter().filter(|kernel| kernel.reported).map(|kernel| kernel.span));
        let calls = flatten(body).into_iter().filter(|step| matches!(step.kind, StepKind::Call(_)));
        spans.extend(calls.map(|step| step.span));
    }
    spans.sort_by_key(|span| (span.file, span.start));
    // The instances of a template share their spans.
    spans.dedup();
    spans
}

/// For each site, the measured call that it is: by the most telling key that they share, and among equals in order.
fn match_calls<'a>(sites: &'a [CallSite], calls: &'a [Call]) -> Vec<Option<&'a Call>> {
    let mut paired = vec![None; sites.len()];
    let mut left = calls.iter().collect::<Vec<_>>();
    for key in 0..3 {
        let mut waiting: FxHashMap<(File, &str), VecDeque<&Call>> = FxHashMap::default();
        for &call in &left {
            waiting.entry((call.site.file, &call.site.keys[key])).or_default().push_back(call);
        }
        for (site, slot) in sites.iter().zip(&mut paired).filter(|(_, slot)| slot.is_none()) {
            *slot = waiting.get_mut(&(site.file, &*site.keys[key])).and_then(VecDeque::pop_front);
        }
        left = waiting.into_values().flatten().collect();
        left.sort_by_key(|call| (call.span.file, call.span.start));
    }
    paired
}

/// A hash of the whole run; and for each call in CONTROL, one of the inputs, of all that runs before it, and of itself.
fn fingerprints(program: &Program, run: &Run) -> (u64, FxHashMap<Span, u64>) {
    let prints = Fingerprints::new(program);
    let mut chain = run.fingerprint(&prints);
    let mut calls = FxHashMap::default();
    let whole = hash((chain, prints.control()));
    // In a repetition, anything can run before anything else. A call without an entry depends on the whole.
    if run.until.is_none() && run.steps.is_none_or(|steps| steps <= 1) {
        for step in &program.control {
            match &step.kind {
                StepKind::Launch(kernel) => {
                    chain = hash((chain, prints.kernel(*kernel)));
                    calls.insert(program.kernels[*kernel].span, chain);
                }
                StepKind::Call(call) => {
                    let streams: Vec<_> = call.streams.iter().map(|view| program.stream_name(view)).collect();
                    chain = hash((chain, prints.procedure(call.procedure), streams));
                    calls.insert(step.span, chain);
                }
                StepKind::Swap(a, b) => chain = hash((chain, program.stream_name(a), program.stream_name(b))),
                StepKind::Show => {}
                StepKind::If { .. }
                | StepKind::Loop { .. }
                | StepKind::BreakUnless(_)
                | StepKind::Break
                | StepKind::Continue
                | StepKind::Return
                | StepKind::Clear(_)
                | StepKind::Enter(_)
                | StepKind::Choose(_)
                | StepKind::Require(_)
                | StepKind::Refuse(_) => break,
            }
        }
    }
    (whole, calls)
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[cfg(test)]
mod tests {
    use crate::fixture::Fixture;
    use crate::{FileRange, Profile};

    const FILES: &str = r#"
//- main.cgis
//@ A = 8
PROGRAM p;
INTERFACE extern inout float A<N>, B<N>;
CODE
import "lib.cgish";
procedure grow(inout float x) { x += 1; }
procedure shrink(inout float x) { x -= half(x); }
procedure idle(out float x) { x = 7; }
CONTROL
forall (a in A) grow(a);
forall (a in A) shrink(a);
forall (a in B) grow(a);
//- lib.cgish
procedure half(in float x, out float y) { y = x / 2; }
"#;

    /// After a run of `files` and the edit, each timed call as `number:text`, and `total`; a `?` marks what is stale.
    #[track_caller]
    fn check(files: &str, [name, from, to]: [&str; 3], expected: &str) {
        let mut fixture = Fixture::new(files);
        let file = fixture.main;
        let program = fixture.analysis().lower(file, None, Profile::Cpu).unwrap();
        let baseline = fixture.analysis().baseline(file, &program, Profile::Cpu);
        fixture.replace(name, from, to);
        let staleness = fixture.analysis().staleness(&baseline);
        let key = |stale| if stale { "?" } else { "" };
        let calls = staleness.calls.iter().map(|call| {
            let text = fixture.text(FileRange { file: call.file, range: call.range });
            let number = baseline.calls.iter().position(|old| old.span == call.span).unwrap();
            format!("{number}:{text}{} ", key(call.stale))
        });
        assert_eq!(calls.collect::<String>() + "total" + key(staleness.stale), expected);
    }

    const FRESH: &str = "0:grow(a); 1:shrink(a); 2:grow(a); total";
    const STALE: &str = "0:grow(a);? 1:shrink(a);? 2:grow(a);? total?";

    #[test]
    fn comments_and_unused_code_change_nothing() {
        check(FILES, ["main.cgis", "CODE", "// more\n\nCODE /* still more */"], FRESH);
        check(FILES, ["main.cgis", "x = 7;", "x = 8 * 9;"], FRESH);
    }

    #[test]
    fn an_edit_spoils_its_kernel_and_what_follows() {
        let later = "0:grow(a); 1:shrink(a);? 2:grow(a);? total?";
        check(FILES, ["main.cgis", "x -= half", "x *= half"], later);
        check(FILES, ["lib.cgish", "x / 2", "x / 3"], later);
    }

    #[test]
    fn only_the_hints_of_the_back_end_that_ran_count() {
        let files = FILES.replace("x += 1;", "if (x > 0) #HINT(G80:force_conversion) x += 1;");
        check(&files, ["main.cgis", "G80", "wgpu"], FRESH);
        check(&files, ["main.cgis", "G80", "cpu"], STALE);
    }

    #[test]
    fn in_a_repetition_it_spoils_everything() {
        check(&FILES.replace("//@ A = 8", "//@ A = 8\n//@ steps 2"), ["lib.cgish", "x / 2", "x / 3"], STALE);
    }

    #[test]
    fn other_inputs_and_errors_spoil_everything() {
        check(FILES, ["main.cgis", "A = 8", "A = 9"], STALE);
        check(FILES, ["main.cgis", "x += 1", "x += "], STALE);
    }

    const STEPS: &str = r#"
//- main.cgis
PROGRAM p;
INTERFACE extern inout float A<N>;
CODE import "lib.cgish";
CONTROL
forall (a in A) a += 1;
clear(A);
//- lib.cgish
steps clear(out float S<n>) { forall (i < n) S[i] = 0; }
"#;

    #[test]
    fn kernels_in_a_forall_and_calls_of_steps_keep_their_times_in_any_file() {
        let inner = "2:forall (i < n) S[i] = 7;? total?";
        check(STEPS, ["lib.cgish", "= 0", "= 7"], &format!("0:forall (a in A) a += 1; 1:clear(A);? {inner}"));
        let edited = "0:forall (a in A) a -= 1;? 1:clear(A);? 2:forall (i < n) S[i] = 0;? total?";
        check(STEPS, ["main.cgis", "+=", "-="], edited);
    }

    #[test]
    fn times_stay_with_their_calls() {
        check(FILES, ["main.cgis", "forall (a in A) grow(a);", ""], "1:shrink(a);? 2:grow(a);? total?");
        check(
            FILES,
            ["main.cgis", "(a in B) grow(a)", "(b in A) grow(b)"],
            "0:grow(a); 1:shrink(a); 2:grow(b);? total?",
        );
        check(FILES, ["main.cgis", "B) grow(a);", "B) grow(a); forall (a in A) idle(a);"], &format!("{FRESH}?"));
    }
}
