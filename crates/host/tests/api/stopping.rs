//! Cancel tokens and deadlines.

use std::io::Write;
use std::time::{Duration, Instant};

use cgis_host::{Backend, CancelToken, Device, Error, ErrorKind, Instance, Program};

use crate::{DEVICES, ints, start};

/// Its kernel counts down by twos, so it ends only for even numbers.
const HALVE: &str = "PROGRAM p; INTERFACE extern inout int a<N>;
CODE procedure halve(inout int v) { int n = 0; while (v != 0) { v -= 2; n++; } v = n; }
CONTROL forall (v in a) halve(v);";

const MOMENT: Duration = Duration::from_millis(100);

/// An instance of [`HALVE`] on each back end, with devices that no other test waits for.
fn halvers() -> Vec<Instance> {
    let program = Program::from_text(HALVE).unwrap();
    let devices = [Backend::Cpu, Backend::Wgpu].map(|backend| Device::open(backend).unwrap());
    // Mesa 22 ends every long loop by itself, which is an error of the device.
    let cuts_loops =
        |it: &Device| it.as_wgpu().is_some_and(|(it, _)| it.adapter_info().driver_info.starts_with("Mesa 22."));
    if devices.iter().any(cuts_loops) {
        assert!(std::env::var_os("CI").is_none(), "CI must test on a driver that runs long loops");
        // The test harness would hide `eprintln!`.
        std::io::stderr().write_all(b"SKIPPED on wgpu: this driver cuts long loops short\n").unwrap();
    }
    let sound = devices.iter().filter(|device| !cuts_loops(device));
    sound.map(|device| Instance::new(device, &program, &[("N", 2)]).unwrap()).collect()
}

#[track_caller]
fn assert_halves(instance: &mut Instance) {
    instance.set("a", &[8, 40_000]).unwrap();
    instance.execute().unwrap();
    assert_eq!(ints(instance, "a"), [4, 20_000]);
}

/// Executes, and cancels `token` from another thread meanwhile.
fn cancel_during(instance: &mut Instance, token: &CancelToken) -> Error {
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(MOMENT);
            token.cancel();
        });
        instance.execute().unwrap_err()
    })
}

#[test]
fn a_token_stops_an_endless_kernel_until_it_is_reset() {
    for mut instance in halvers() {
        let token = CancelToken::new();
        instance.set_cancel_token(Some(&token)).unwrap();
        assert_halves(&mut instance);
        instance.set("a", &[8, 7]).unwrap();
        let error = cancel_during(&mut instance, &token);
        assert_eq!(error.kind(), ErrorKind::Cancelled, "{error}");
        assert!(token.is_cancelled() && error.to_string().contains("`halve`"), "{error}");
        assert_eq!(instance.execute().unwrap_err().kind(), ErrorKind::Cancelled);
        token.reset();
        assert_halves(&mut instance);
    }
}

#[test]
fn a_deadline_stops_an_endless_kernel_also_after_a_resize() {
    for mut instance in halvers() {
        instance.set_deadline(Some(Instant::now() + 20 * MOMENT)).unwrap();
        instance.resize(&[("N", 1)]).unwrap();
        instance.set("a", &[7]).unwrap();
        let error = instance.execute().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Timeout, "{error}");
        assert!(error.diagnostics()[0].message().contains("`halve`"), "{error}");
        instance.set_deadline(None).unwrap();
        instance.resize(&[("N", 2)]).unwrap();
        assert_halves(&mut instance);
    }
}

#[test]
fn an_endless_loop_of_control_is_stopped_too() {
    for device in &*DEVICES {
        let mut instance = start(device, "extern inout int a<N>, n;", "while (n == 0) forall (v in a) add(v, 1);");
        let token = CancelToken::new();
        instance.set_cancel_token(Some(&token)).unwrap();
        assert_eq!(cancel_during(&mut instance, &token).kind(), ErrorKind::Cancelled);
        instance.set_cancel_token(None).unwrap();
        instance.set_deadline(Some(Instant::now() + MOMENT)).unwrap();
        assert_eq!(instance.execute().unwrap_err().kind(), ErrorKind::Timeout);
    }
}
