//! Each fuzz target holds for its seeds and for some mutants, and gets to its end on a good part of them.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod mutator;
mod targets;

use self::mutator::Mutator;
use self::targets::Target;

/// Tries every `step`th seed, and a mutant of each of those. At least `least` must be sound.
fn check(name: &'static str, step: usize, least: usize) {
    let test = move || {
        let (target, dice) = (Target::named(name), &mut fastrand::Rng::with_seed(0));
        let seeds = (target.seeds)();
        let mutator = Mutator::new(&seeds);
        let inputs = seeds.iter().step_by(step).flat_map(|seed| [seed.clone(), mutator.mutate(seed, dice)]);
        let sound = inputs.filter(|input| {
            let verdict = std::panic::catch_unwind(|| (target.run)(input));
            verdict.unwrap_or_else(|_| panic!("the input was:\n{}", String::from_utf8_lossy(input)))
        });
        let sound = sound.count();
        assert!(sound >= least, "only {sound} inputs got to the end");
    };
    std::thread::Builder::new().stack_size(cgis_syntax::STACK_SIZE).spawn(test).unwrap().join().unwrap();
}

#[test]
fn text() {
    check("text", 7, 20);
}

#[test]
fn lines() {
    check("lines", 1, 40);
}

#[test]
fn data() {
    check("data", 1, 100);
}

#[test]
fn archive() {
    check("archive", 1, 8);
}

#[test]
fn pasted() {
    check("pasted", 7, 10);
}
