//! Searches on a generated device, whose times are a formula.

use cgis_ir::Id;

use super::*;

/// A kernel with 256 threads, of at most 512, and 4 positions a thread. It takes tiles only when asked.
struct Formula<F> {
    /// By the settings and the number of the trial; `None` for wrong results.
    time: F,
    trials: u32,
    max_trials: u32,
}

impl<F: FnMut(ScheduleHints, u32) -> Option<f64>> Bench for Formula<F> {
    fn has_time(&self) -> bool {
        self.trials < self.max_trials
    }

    fn measure(&mut self, hints: ScheduleHints) -> Option<Sample> {
        self.trials += 1;
        let is_possible = |&(tunable, value): &(Tunable, u32)| match tunable {
            Tunable::Threads => value <= 512,
            Tunable::PerThread => true,
            Tunable::Tile => value > 0,
            Tunable::PrivateBins | Tunable::ShareLoop | Tunable::Sweeps => false,
        };
        let settings: ScheduleHints =
            hints.iter().filter(is_possible).chain([(Tunable::Threads, 256), (Tunable::PerThread, 4)]).collect();
        let schedule =
            ScheduleReport { description: settings.to_string(), settings, control_loop: None, obstacles: Vec::new() };
        let span = Span { file: Id::new(0), start: 0, end: 0 };
        let ms = (self.time)(settings, self.trials)?;
        Some(Sample { calls: vec![Call { span, name: "kernel".into(), is_own: true, schedule, ms }] })
    }
}

fn search(written: &[(Tunable, u32)], time: impl FnMut(ScheduleHints, u32) -> Option<f64>) -> Found {
    Search::new(Formula { time, trials: 0, max_trials: u32::MAX }).run(written.iter().copied().collect())
}

fn winner(found: Found) -> Option<String> {
    found.winner.map(|winner| winner.hints.to_string())
}

/// How many doublings or halvings lie between a tunable's setting and `best`.
fn distance(settings: ScheduleHints, tunable: Tunable, best: f64) -> f64 {
    (f64::from(settings.get(tunable).unwrap_or(1)) / best).log2().abs()
}

/// Least at `threads=64, per_thread=16, tile=128`.
fn bowl(settings: ScheduleHints) -> f64 {
    let best = [(Tunable::Threads, 64.0), (Tunable::PerThread, 16.0), (Tunable::Tile, 128.0)];
    1.0 + best.into_iter().map(|(tunable, value)| distance(settings, tunable, value)).sum::<f64>()
}

#[test]
fn it_descends_to_the_best_value_of_each_tunable_and_then_stays() {
    let found = search(&[], |settings, _| Some(bowl(settings)));
    let Winner { hints, before_ms, ms, .. } = found.winner.unwrap();
    assert_eq!((&*hints.to_string(), before_ms, ms), ("threads=64, per_thread=16, tile=128", 12.0, 1.0));
    let again = search(&hints.iter().collect::<Vec<_>>(), |settings, _| Some(bowl(settings)));
    assert!(again.winner.is_none() && again.is_complete && again.tried > 0);
}

#[test]
fn hints_that_only_hurt_are_taken_away() {
    let time = |settings, _| Some(1.0 + distance(settings, Tunable::Threads, 256.0));
    assert_eq!(winner(search(&[(Tunable::Threads, 32)], time)).unwrap(), "");
}

#[test]
fn a_value_that_is_not_obeyed_is_not_offered() {
    let time = |settings, _| Some(1.0 + distance(settings, Tunable::Threads, 1024.0));
    assert_eq!(winner(search(&[(Tunable::Sweeps, 4)], time)).unwrap(), "threads=512");
}

#[test]
fn wrong_results_never_win() {
    let found = search(&[], |settings, _| settings.get(Tunable::Tile).is_none().then(|| bowl(settings)));
    assert!(found.refused > 0);
    assert_eq!(winner(found).unwrap(), "threads=64, per_thread=16");
}

#[test]
fn neither_luck_nor_a_small_gain_wins() {
    for lucky in 2..20 {
        assert_eq!(winner(search(&[], |_, trial| Some(if trial == lucky { 0.5 } else { 1.0 }))), None);
    }
    let time = |settings: ScheduleHints, _| Some(if settings.get(Tunable::Threads) == Some(128) { 0.96 } else { 1.0 });
    assert_eq!(winner(search(&[], time)), None);
}

#[test]
fn the_best_so_far_wins_when_the_time_is_up() {
    let bench = Formula { time: |settings, _| Some(bowl(settings)), trials: 0, max_trials: 4 };
    let found = Search::new(bench).run(ScheduleHints::default());
    assert!(!found.is_complete);
    assert_eq!(winner(found).unwrap(), "tile=64");
}
