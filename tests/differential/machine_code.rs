//! The CPU's machine code gives the bits of its interpreter, with each instruction set and on any number of threads.
//!
//! The two round alike, so the inputs need not be tame. Only which NaN a result is may differ.

use std::sync::Arc;

use cgis_exec::InstructionSet;
use cgis_ir::{Access, Base, Bits, Program, scalar};
use cgis_opt::Plan;
use fastrand::Rng;

use crate::compare::{Failure, attempt};
use crate::devices::{POOLS, Trial};
use crate::memory::Memory;

/// Floating numbers at which operations change their ways.
pub(crate) const SPECIAL: [f64; 22] = [
    0.0,
    -0.0,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    1e-40,
    -1e-310,
    3.4e38,
    -1e300,
    1.0,
    -1.0,
    0.5,
    -2.5,
    0.1,
    7.0,
    65_520.0,
    600_000.25,
    16_777_217.0,
    2_147_483_648.0,
    -2_147_483_904.0,
    4_294_967_296.0,
    1e19,
];

/// Checks one program. The seed says whether its floating inputs stay tame, need rounding, or are also special.
pub(crate) fn compare(program: &Arc<Program>, trial: &Trial, seed: u64) -> Result<(), Failure> {
    let mut rng = Rng::with_seed(seed);
    // A loop that counts up to an infinity would never end.
    let always_ends = !Plan::new(program.clone(), &trial.sizes).kernels.iter().any(|kernel| kernel.cost.may_run_long());
    let mut rough = |base: Base, tame: Bits| {
        let real = match seed % 3 {
            0 => return tame,
            2 if always_ends && rng.u8(..16) == 0 => SPECIAL[rng.usize(..SPECIAL.len())],
            _ => base.real(tame) + rng.f64() / 4.0,
        };
        scalar::convert(Base::Double, base, real.to_bits())
    };
    let mut inputs = trial.inputs.clone();
    for (stream, components) in program.streams.values().iter().zip(&mut inputs.streams) {
        let floating =
            stream.element.bases().into_iter().cycle().zip(components).filter(|(base, _)| base.is_floating());
        floating.for_each(|(base, bits)| *bits = rough(base, *bits));
    }
    compare_on(program, &Trial { inputs, sizes: trial.sizes.clone(), ..*trial }, seed)
}

/// The same with the inputs as they are. The seed says which sets run on several threads, and whether the code counts.
pub(crate) fn compare_on(program: &Arc<Program>, trial: &Trial, seed: u64) -> Result<(), Failure> {
    let counts = seed.is_multiple_of(5);
    let run = |what: &str, set: Option<InstructionSet>, pool: usize| {
        POOLS[pool % 2].install(|| attempt(what, || trial.run_as(set, program, counts)))
    };
    let expected: Memory = run("the interpreter", None, 0)?;
    let sets = InstructionSet::available();
    assert!(!sets.is_empty(), "this machine runs no machine code, so there is nothing to compare");
    for (pool, set) in (seed as usize..).zip(sets) {
        let got = run(set.name(), Some(set), pool)?;
        if let Some(found) = expected.difference_in_bits(&got, program, |access| access != Access::Hidden) {
            return Err(Failure::Differs(format!("{}, against the interpreter: {found}", set.name())));
        }
    }
    Ok(())
}
