//! An edit costs what it touches, and a test what is its own.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use salsa::Database as _;

use super::loader;
use crate::{Database, check, lower_tests, runs};

/// How many bodies and steps of a program of 50 kernels are checked again after this replacement.
fn rechecked(from: &str, to: &str) -> (usize, usize) {
    let kernels: String = (0..50).map(|n| format!("procedure k{n}(inout float e{n}) {{ e{n} += 10{n}; }}\n")).collect();
    let steps: String = (0..50).map(|n| format!("forall (s{n} in S) k{n}(s{n});\n")).collect();
    let text = format!(
        "PROGRAM p;\nINTERFACE\nconst float A = 1;\nconst float B = 2;\nintern float T<8>;\nintern float S<N>;\nCODE\n{kernels}\
         procedure uses_b(inout float e) {{ e *= B; }}\n\
         steps inner(inout float a<n>) {{ forall (x in a) x += n; }}\n\
         steps outer(inout float b<_>) {{ inner(b); }}\nCONTROL\n{steps}outer(T);\n"
    );
    let executed = Arc::new(Mutex::new(Vec::new()));
    let log = executed.clone();
    let storage = salsa::Storage::new(Some(Box::new(move |event: salsa::Event| {
        if let salsa::EventKind::WillExecute { database_key } = event.kind {
            log.lock().unwrap().push(database_key.ingredient_index());
        }
    })));
    let mut db = Database::with_storage(loader(&text), storage);
    let root = db.file("main.cgis".as_ref());
    check(&db, root);
    executed.lock().unwrap().clear();
    assert!(text.contains(from));
    db.set_text(root, &text.replacen(from, to, 1));
    check(&db, root);
    let count = |query| executed.lock().unwrap().iter().filter(|&&it| db.ingredient_debug_name(it) == query).count();
    (count("body") + count("steps_body"), count("step"))
}

#[test]
fn an_edit_in_a_body_rechecks_that_body() {
    assert_eq!(rechecked("+= 107;", "+= 107 * 2;"), (1, 0));
    assert_eq!(rechecked("+= 107;", "+= ;"), (1, 0));
}

#[test]
fn an_edit_in_a_signature_rechecks_its_callers() {
    assert_eq!(rechecked("inout float e7", "inout int e7"), (1, 1));
}

#[test]
fn an_edit_in_a_step_rechecks_that_step() {
    assert_eq!(rechecked("k7(s7)", "k8(s7)"), (0, 1));
}

#[test]
fn an_edit_in_a_procedure_of_steps_rechecks_no_caller() {
    assert_eq!(rechecked("x += n;", "x -= n;"), (1, 0));
    assert_eq!(rechecked("float a<n>", "float a<n>, in int more"), (2, 0));
}

#[test]
fn a_constant_reaches_only_its_users() {
    assert_eq!(rechecked("B = 2", "B = 3"), (1, 0));
}

#[test]
fn a_global_reaches_only_its_users() {
    assert_eq!(rechecked("S<N>;\n", "S<N>;\nintern int more<N>;\n"), (0, 0));
    assert_eq!(rechecked("float S<N>", "int S<N>"), (0, 50));
}

#[test]
fn moving_text_rechecks_nothing() {
    assert_eq!(rechecked("INTERFACE\n", "// A remark.\nINTERFACE\n\n"), (0, 0));
}

#[test]
fn a_new_procedure_is_checked_alone() {
    assert_eq!(rechecked("CODE\n", "CODE\nprocedure first() {}\n"), (1, 0));
}

/// How often a query is asked while all tests of a program with this many runs are lowered.
fn queries_for_tests(count: usize) -> usize {
    let lines: String = (0..count).map(|n| format!("//@ run r{n}\n//@ a = {n}\n//@ expect b = {n}\n")).collect();
    let text = format!("PROGRAM p; INTERFACE extern in int a; extern out int b; CODE CONTROL b = a;\n{lines}");
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = asked.clone();
    // Salsa looks for a cancellation whenever a query is asked, even if it knows the answer.
    let storage = salsa::Storage::new(Some(Box::new(move |event: salsa::Event| {
        if matches!(event.kind, salsa::EventKind::WillCheckCancellation) {
            counter.fetch_add(1, Ordering::Relaxed);
        }
    })));
    let db = Database::with_storage(loader(&text), storage);
    let root = db.file("main.cgis".as_ref());
    let tests = lower_tests(&db, root, &runs(&db, root));
    let names = tests.into_iter().map(|test| test.unwrap().run.name.unwrap().to_string());
    assert!(names.eq((0..count).map(|n| format!("r{n}"))));
    asked.load(Ordering::Relaxed)
}

#[test]
fn tests_cost_in_proportion_to_their_number() {
    let (few, many) = (queries_for_tests(20), queries_for_tests(80));
    assert!(few < many && many <= 4 * few, "{few} queries for 20 runs, and {many} for 80");
}
