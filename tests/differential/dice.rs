//! The random choices that make a program's text, schedule hints among them.

use std::cell::RefCell;

use fastrand::Rng;

/// Each schedule hint that takes a number, with values that make sense for it.
const KNOBS: [(&str, &[u32]); 6] = [
    ("threads", &[32, 64, 128, 256, 512, 1024]),
    ("per_thread", &[1, 2, 4, 8, 16]),
    ("tile", &[8, 16, 32, 64, 128]),
    ("private_bins", &[1, 2, 4, 8, 32]),
    ("share_loop", &[1, 2, 8, 32, 256]),
    ("sweeps", &[1, 2, 3, 4, 8]),
];
/// The hints that take none, each with the one that it excludes.
const SWITCHES: [(&str, &str); 2] = [("no_tiles", "tile"), ("no_private_bins", "private_bins")];
/// Values that no strategy can obey as they are.
const ABSURD: [u32; 8] = [1, 3, 7, 33, 100, 1000, 65_537, i32::MAX as u32];

/// A seeded source of choices. It needs no `mut`, so that one `format!` can make several.
pub(crate) struct Dice(RefCell<Rng>);

impl Dice {
    pub(crate) fn new(seed: u64) -> Self {
        Self(RefCell::new(Rng::with_seed(seed)))
    }

    /// A number from `low` to `high`, both included.
    pub(crate) fn between(&self, low: i32, high: i32) -> i32 {
        self.0.borrow_mut().i32(low..=high)
    }

    pub(crate) fn one_in(&self, n: i32) -> bool {
        self.between(1, n) == 1
    }

    pub(crate) fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.0.borrow_mut().usize(..choices.len())].clone()
    }

    /// A `#HINT(…)` that has each of the `wanted` hints, and perhaps others. A wanted one such as `tile` gets a random
    /// value, which is sometimes absurd, and one such as `tile=16` stays as it is.
    pub(crate) fn hint(&self, wanted: &[&str]) -> String {
        let mut hints: Vec<String> = wanted.iter().filter(|it| it.contains('=')).map(|&it| it.to_owned()).collect();
        let has = |hints: &[String], name: &str| hints.iter().any(|it| it.split('=').next() == Some(name));
        for (name, sensible) in KNOBS {
            let switch = SWITCHES.iter().find(|(_, excluded)| *excluded == name).map(|&(switch, _)| switch);
            if has(&hints, name) {
                continue;
            }
            if let Some(switch) = switch.filter(|it| wanted.contains(it) || !wanted.contains(&name) && self.one_in(12))
            {
                hints.push(switch.to_owned());
            } else if wanted.contains(&name) || self.one_in(4) {
                let value = if self.one_in(6) { self.pick(&ABSURD) } else { self.pick(sensible) };
                hints.push(format!("{name}={value}"));
            }
        }
        if hints.is_empty() { String::new() } else { format!("#HINT({})", hints.join(", ")) }
    }

    /// A program with random hints after the heads of some of its `forall`s and procedures, which each start a line.
    pub(crate) fn with_hints(&self, program: &str) -> String {
        let line = |line: &str| {
            let is_head = line.starts_with("forall (") || line.starts_with("procedure ") && self.one_in(3);
            let Some(end) = end_of_parentheses(line).filter(|_| is_head) else { return format!("{line}\n") };
            let (head, rest) = line.split_at(end);
            let wanted = [self.pick(&KNOBS).0, self.pick(&KNOBS).0];
            format!("{head} {}{rest}\n", self.hint(&wanted))
        };
        program.lines().map(|it| if it.contains("#HINT") { format!("{it}\n") } else { line(it) }).collect()
    }
}

/// The offset after the parenthesis that closes the first one of a line.
fn end_of_parentheses(line: &str) -> Option<usize> {
    let mut open = 0;
    for (at, letter) in line.char_indices() {
        match letter {
            '(' => open += 1,
            ')' if open == 1 => return Some(at + 1),
            ')' => open -= 1,
            _ => {}
        }
    }
    None
}

#[test]
fn hints_stand_after_the_head_of_a_forall() {
    let hinted = Dice::new(1).with_hints("forall (i < (N - 1)) p(i);\nif (a) b;");
    assert!(hinted.starts_with("forall (i < (N - 1)) #HINT(") && hinted.ends_with(") p(i);\nif (a) b;\n"), "{hinted}");
}
