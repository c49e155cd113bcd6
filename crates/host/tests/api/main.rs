//! Uses the library as a host does.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail by panicking too")]

mod calls;
mod interface;
mod own_device;
mod sharing;
mod steps;
mod stopping;
mod values;

use std::sync::LazyLock;

use cgis_host::{Backend, Device, ErrorKind, Instance, Program, Result};

/// A device of each back end.
static DEVICES: LazyLock<[Device; 2]> =
    LazyLock::new(|| [Backend::Cpu, Backend::Wgpu].map(|backend| Device::open(backend).unwrap()));

/// The procedures that the tests' programs launch. `shift` needs a second buffer.
const CODE: &str = "
    procedure add(inout int v, in int by) { v += by; }
    procedure shift(inout int v) { gather v: left<-1>; v = left + 1; }";

fn program(interface: &str, control: &str) -> Program {
    Program::from_text(&format!("PROGRAM p; INTERFACE {interface} CODE {CODE} CONTROL {control}")).unwrap()
}

/// An instance with `N` = 3.
fn start(device: &Device, interface: &str, control: &str) -> Instance {
    Instance::new(device, &program(interface, control), &[("N", 3)]).unwrap()
}

#[track_caller]
fn ints(instance: &mut Instance, name: &str) -> Vec<i32> {
    instance.get(name).unwrap()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == ErrorKind::Usage && error.to_string().contains(words), "no {words:?} in: {error}");
}
