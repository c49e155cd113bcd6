//! What the runner does with devices that no test of the binary can have.

use std::sync::Arc;

use cgis_hir::{Database, NoFiles, Request};

use super::*;

#[test]
fn a_job_that_stays_silent_past_its_deadline_is_left_behind() {
    let mut runner = Runner::new();
    let (events, receiver) = mpsc::channel();
    events.send(Event::Deadline(Some(Instant::now()))).unwrap();
    assert!(
        runner
            .supervise(&Program::default(), &receiver, (Backend::Auto, None), |_| {}, &mut Report::default())
            .is_none()
    );
    assert!(runner.is_stuck());
}

/// A runner that has already opened, for `backend`, a device without any optional feature.
fn with_plain_device(backend: Backend) -> Runner {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { flags: wgpu::InstanceFlags::empty(), ..descriptor });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    Runner { open: Some(((backend, None), Device::from_wgpu(device, queue))), ..Runner::new() }
}

/// The report of a program that adds up three halves of type `ty`, which it first names on line 2.
fn sum_halves(runner: &mut Runner, backend: Backend, ty: &str) -> Report {
    let text = format!(
        "PROGRAM p; INTERFACE
         extern in {ty} halves<3>; extern out {ty} total;
         CODE procedure add(in {ty} next, reduce {ty} sum) {{ sum += next; }}
         CONTROL forall (h in halves) add(h, total);
         //@ halves = 0.5"
    );
    let db = Database::new(Arc::new(NoFiles));
    let runnable = cgis_hir::lower_run(&db, db.scratch("p.cgis", &text), &Request::default()).unwrap();
    runner.run(&runnable, &RunOptions { backend, ..RunOptions::default() }, drop)
}

#[test]
fn auto_takes_the_cpu_for_a_type_that_the_device_lacks_and_only_then() {
    let mut runner = with_plain_device(Backend::Auto);
    let report = sum_halves(&mut runner, Backend::Auto, "double").to_json();
    assert_eq!((&report["device"]["backend"], &report["scalars"]["total"]), (&"cpu".into(), &1.5.into()));
    let warning = &report["diagnostics"][0];
    assert_eq!([&warning["severity"], &warning["code"]], ["warning", "device"]);
    assert!(warning["line"] == 2 && warning["message"].as_str().unwrap().contains("`double`"), "{warning}");

    let next = sum_halves(&mut runner, Backend::Auto, "float");
    assert_eq!((next.device.unwrap().backend.as_str(), next.diagnostics), ("wgpu", Vec::new()));
}

#[test]
fn wgpu_refuses_a_type_that_the_device_lacks() {
    let report = sum_halves(&mut with_plain_device(Backend::Wgpu), Backend::Wgpu, "double").to_json();
    let error = &report["diagnostics"][0];
    assert_eq!([&error["severity"], &error["code"]], ["error", "device"]);
    assert!(error["line"] == 2 && error["message"].as_str().unwrap().contains("`double`"), "{error}");
}
