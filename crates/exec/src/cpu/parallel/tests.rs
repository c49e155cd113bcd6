//! Spreading jobs, in pools with more threads than most machines that run the tests have cores.

use std::sync::Barrier;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use cgis_ir::Id;

use super::*;

const THREADS: usize = 4;

fn in_pool<T: Send>(test: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(THREADS).build().unwrap().install(test)
}

/// Checks that both ways of spreading do each job once, and make no more workers than they need.
fn check_launch(threads: usize, jobs: usize) {
    for is_ordered in [false, true] {
        let workers = AtomicUsize::new(0);
        let done: Vec<_> = (0..jobs).map(|_| AtomicUsize::new(0)).collect();
        let worker = || workers.fetch_add(1, Relaxed);
        let job = |_: &mut usize, number: usize| {
            done[number].fetch_add(1, Relaxed);
            Ok(())
        };
        let result =
            if is_ordered { spread_in_order(threads, jobs, worker, job) } else { spread(threads, jobs, worker, job) };
        assert!(result.is_ok() && workers.into_inner() <= threads.min(jobs));
        assert!(done.iter().all(|times| times.load(Relaxed) == 1), "{jobs} jobs on {threads} threads");
    }
}

fn check_launches(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..500 {
        check_launch(random.usize(1..=THREADS + 2), random.usize(..40));
    }
}

/// Runs one job on each thread, all at the same time.
fn on_each_thread(job: impl Fn(usize) -> Result<(), Stopped> + Sync) -> Result<(), Stopped> {
    let all = Barrier::new(THREADS);
    spread(THREADS, THREADS, || all.wait(), |_, number| job(number))
}

#[test]
fn each_job_is_done_once() {
    in_pool(|| check_launches(1));
}

#[test]
fn several_threads_launch_at_once() {
    in_pool(|| rayon::broadcast(|context| check_launches(context.index() as u64)));
    thread::scope(|scope| (0..3).for_each(|seed| drop(scope.spawn(move || check_launches(seed)))));
}

#[test]
fn a_job_may_launch() {
    in_pool(|| for_each(THREADS, 0..20, |jobs| check_launch(THREADS, jobs)));
}

#[test]
fn helpers_come_back_after_any_pause() {
    in_pool(|| {
        for pause in (0..600).step_by(10) {
            assert!(on_each_thread(|_| Ok(())).is_ok());
            thread::sleep(std::time::Duration::from_micros(pause));
        }
    });
}

#[test]
fn jobs_in_order_may_wait_for_earlier_ones() {
    let turn = AtomicUsize::new(0);
    let job = |(): &mut (), number| {
        while turn.compare_exchange(number, number + 1, SeqCst, SeqCst).is_err() {
            thread::yield_now();
        }
        Ok(())
    };
    assert!(in_pool(|| spread_in_order(THREADS, 100, || (), job)).is_ok());
    assert_eq!(turn.into_inner(), 100);
}

#[test]
fn a_thread_starts_no_job_after_its_error() {
    let started = AtomicUsize::new(0);
    let job = |(): &mut (), _| {
        started.fetch_add(1, Relaxed);
        Err(Stopped(None))
    };
    assert!(in_pool(|| spread(THREADS, 100, || (), job)).is_err());
    assert!(started.into_inner() <= THREADS);
}

#[test]
fn the_error_with_the_most_iterations_is_returned() {
    let iterations = [None, Some(3), Some(7), Some(5)];
    let stop = |number: usize| Stopped(iterations[number].map(|iterations| ((Id::new(0), Id::new(0)), iterations)));
    assert!(matches!(in_pool(|| on_each_thread(|number| Err(stop(number)))), Err(Stopped(Some((_, 7))))));
}

#[test]
fn a_panic_on_any_thread_reaches_the_caller() {
    in_pool(|| {
        for faulty in 0..THREADS {
            let job = |number| if number == faulty { resume_unwind(Box::new(number)) } else { Ok(()) };
            let panic = catch_unwind(|| on_each_thread(job)).err().unwrap();
            assert_eq!(panic.downcast_ref(), Some(&faulty));
        }
    });
}

#[test]
fn more_work_gets_more_threads() {
    let cycles = [Some(0), Some(MIN_SHARED_CYCLES - 1), Some(u64::MAX), None];
    assert_eq!(in_pool(|| cycles.map(threads_for)), [1, 1, THREADS, THREADS]);
}
