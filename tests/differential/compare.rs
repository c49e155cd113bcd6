//! Runs one program in every way, and compares all its data with the reference's.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::sync::{Arc, Once};

use cgis_exec::Probes;
use cgis_hir::{Database, NoFiles};
use cgis_ir::{Access, Program};
use cgis_opt::Fusion;

use crate::devices::{CPU, GPU, LAPTOPS, POOLS, Trial};
use crate::memory::{Memory, sizes};
use crate::{batch, machine_code, reference};

/// Why a program failed, with the details.
#[derive(Debug)]
pub(crate) enum Failure {
    Rejected(String),
    Crashed(String),
    Differs(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Rejected(text) | Self::Crashed(text) | Self::Differs(text)) = self;
        f.write_str(text)
    }
}

/// What a program came to, and which of the runs that not every program gets it had.
#[derive(Default)]
pub(crate) struct Agreement {
    pub(crate) memory: Memory,
    pub(crate) fused: bool,
    pub(crate) cramped: bool,
    /// Whether a checked run found a fault.
    pub(crate) faulty: bool,
    /// The descriptions of the schedules that it ran under on a GPU.
    pub(crate) schedules: String,
}

/// Checks that all ways to run a program agree. The seed makes the inputs, and says how often the program is executed,
/// on which GPU, whether with loop guards, and with which probes.
pub(crate) fn compare(text: &str, seed: u64) -> Result<Agreement, Failure> {
    let program = Arc::new(guarded("the front end", || lower(text))??);
    let expanded = guarded("expanding", || cgis_ir::expand(&program, &sizes(&program)))?;
    let (program, sizes) =
        expanded.map_err(|fault| Failure::Rejected(format!("does not expand: {}", fault.message)))?;
    let trial = Trial {
        inputs: Memory::new(&program, &sizes, seed),
        sizes,
        executions: if seed % 3 == 2 { 2 } else { 1 },
        has_guards: seed.is_multiple_of(5),
    };
    let fused_program = Arc::new(guarded("fusion", || Fusion::new(&program, &trial.sizes, &[]).apply(&program))?);
    machine_code::compare(if seed % 4 == 3 { &fused_program } else { &program }, &trial, seed)?;
    if batch::is_for_machine_code() {
        return Ok(Agreement::default());
    }
    let memory = guarded("the reference", || reference::run(&program, &trial))?;
    let agrees = |what: &str, got: &Memory, compared| match memory.difference(got, &program, compared) {
        Some(found) => Err(Failure::Differs(format!("{what}: {found}"))),
        None => Ok(()),
    };
    let declared: fn(Access) -> bool = |access| access != Access::Hidden;

    let on_cpu = attempt("cpu", || trial.run(&CPU, &program))?;
    agrees("cpu", &on_cpu, declared)?;
    let (gpu_name, gpu) = match seed % 4 {
        2 => ("wgpu as a laptop with 128 threads", &LAPTOPS[0]),
        3 => ("wgpu as a laptop with 256 threads", &LAPTOPS[1]),
        _ => ("wgpu", &*GPU),
    };
    let mut schedules = String::new();
    agrees(gpu_name, &attempt(gpu_name, || trial.run_noting(gpu, &program, &mut schedules))?, declared)?;
    let faulty = compare_probed(&trial, &program, seed, &on_cpu)?;

    let fused = fused_program.all_steps() != program.all_steps();
    // A GPU may merge the launches of a program whose steps stay apart.
    if fused || program.all_steps().len() > 1 {
        for (name, device) in [("cpu", &*CPU), (gpu_name, gpu)] {
            let what = format!("{name}, fused");
            let got = attempt(&what, || trial.run_noting(device, &fused_program, &mut schedules))?;
            // Fusion need not store an `intern` stream.
            agrees(&what, &got, |it| matches!(it, Access::Extern(_)))?;
        }
    }

    let mut cramped = false;
    if seed % 2 == 1
        && let Some(got) = attempt("wgpu, cramped", || trial.run_cramped(&program))?
    {
        agrees("wgpu, cramped", &got, declared)?;
        cramped = true;
    }
    Ok(Agreement { memory, fused, cramped, faulty, schedules })
}

/// Checks that probes change no result of the `plain` run, and that they find the same on one thread as on several.
/// Returns whether they found a fault.
fn compare_probed(trial: &Trial, program: &Arc<Program>, seed: u64, plain: &Memory) -> Result<bool, Failure> {
    let (what, probes) = match seed % 7 {
        0..=3 => ("checked", Probes { faults: true, counts: false }),
        4 => ("counted", Probes { faults: false, counts: true }),
        _ => ("checked and counted", Probes { faults: true, counts: true }),
    };
    let mut all = Vec::new();
    for pool in POOLS.iter() {
        let what = format!("{what} on {} threads", pool.current_num_threads());
        let (got, findings) = attempt(&what, || trial.run_probed(program, probes, pool))?;
        if let Some(found) = plain.difference(&got, program, |access| access != Access::Hidden) {
            return Err(Failure::Differs(format!("{what}: {found}")));
        }
        all.push(findings);
    }
    let (one, several) = (format!("{:#?}", all[0]), format!("{:#?}", all[1]));
    if let Some((one, several)) = one.lines().zip(several.lines()).find(|(one, several)| one != several) {
        let (one, several) = (one.trim(), several.trim());
        return Err(Failure::Differs(format!("{what}: one thread finds `{one}`, and several find `{several}`")));
    }
    Ok(!all[0].faults.is_empty())
}

/// Turns an error or a panic of a run into a failure.
pub(crate) fn attempt<T>(what: &str, run: impl FnOnce() -> cgis_exec::Result<T>) -> Result<T, Failure> {
    guarded(what, run)?.map_err(|error| Failure::Crashed(format!("{what}: {error}")))
}

/// Turns a panic into a failure, so that a batch goes on. It prints nothing, since shrinking repeats it many times.
fn guarded<T>(what: &str, work: impl FnOnce() -> T) -> Result<T, Failure> {
    static HOOK: Once = Once::new();
    thread_local!(static CAUGHT: RefCell<Option<String>> = const { RefCell::new(None) });
    HOOK.call_once(|| {
        let usual = take_hook();
        set_hook(Box::new(move |panic| {
            CAUGHT.with_borrow_mut(|caught| caught.as_mut().map_or_else(|| usual(panic), |it| *it = panic.to_string()));
        }));
    });
    CAUGHT.set(Some("panicked on another thread".into()));
    let (result, message) = (catch_unwind(AssertUnwindSafe(work)), CAUGHT.take().unwrap_or_default());
    result.map_err(|_| Failure::Crashed(format!("{what} {message}")))
}

pub(crate) fn lower(text: &str) -> Result<Program, Failure> {
    let db = Database::new(Arc::new(NoFiles));
    cgis_hir::lower(&db, db.scratch("random.cgis", text), cgis_ir::Profile::Wgpu).map_err(|errors| {
        Failure::Rejected(format!(
            "does not check: {}, at `{}`",
            errors[0].message, &text[errors[0].primary.place.range]
        ))
    })
}
