//! Any text is checked without a panic, and what has no error is lowered.

use cgis_syntax::SyntaxKind;

use super::{FIXTURES, load};
use crate::{Code, Diagnostic, Request, check, lower_run};

/// Set `CGIS_MUTATIONS` for a longer search.
fn iterations() -> u64 {
    std::env::var("CGIS_MUTATIONS").ok().and_then(|count| count.parse().ok()).unwrap_or(600)
}

fn tokens(text: &str) -> Vec<(SyntaxKind, String)> {
    let tree = cgis_syntax::parse(text).syntax();
    tree.descendants_with_tokens().filter_map(|it| it.into_token()).map(|it| (it.kind(), it.text().into())).collect()
}

#[test]
fn mutated_programs() {
    let fixtures = FIXTURES.map(|(_, text)| tokens(text));
    let (mut db, root) = load("");
    let mut lowered = 0;
    for seed in 0..iterations() {
        let mut random = fastrand::Rng::with_seed(seed);
        // Half of all mutants come from the sound program, so that many get as far as lowering.
        let mut mutant = fixtures[random.usize(..2 * fixtures.len()).min(fixtures.len() - 1)].clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..mutant.len());
            let alike: Vec<_> = mutant.iter().filter(|other| other.0 == mutant[at].0).cloned().collect();
            match random.usize(..6) {
                0 => _ = mutant.remove(at),
                1 => mutant.insert(at, mutant[random.usize(..mutant.len())].clone()),
                _ => mutant[at] = random.choice(alike).unwrap(),
            }
        }
        let text: String = mutant.into_iter().map(|(_, text)| text).collect();
        db.set_text(root, &text);
        let edited = check(&db, root);
        for label in edited.iter().flat_map(|it| it.secondary.iter().chain([&it.primary])) {
            let range = std::ops::Range::<usize>::from(label.place.range);
            assert!(label.place.file.text(&db).get(range).is_some(), "seed {seed}: {text}");
        }
        let summary = |all: &[Diagnostic]| -> Vec<_> {
            all.iter().map(|it| (it.primary.place.range, it.message.clone())).collect()
        };
        let (fresh, fresh_root) = load(&text);
        assert_eq!(summary(edited), summary(check(&fresh, fresh_root)), "seed {seed}: {text}");
        if !edited.iter().any(Diagnostic::is_error) {
            match lower_run(&db, root, &Request { test: true, ..Request::default() }) {
                Ok(_) => lowered += 1,
                Err(errors) => {
                    assert!(errors.iter().all(|it| it.code == Code::BadRun), "seed {seed}: {errors:?} {text}")
                }
            }
        }
    }
    assert!(lowered > iterations() / 20, "only {lowered} mutants were lowered");
}
