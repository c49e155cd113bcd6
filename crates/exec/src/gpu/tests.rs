//! Shaders against the CPU, bit for bit, on devices of several capacities.

mod arithmetic;
mod counters;
mod features;
mod log;
mod memory;
mod scans;
mod sort;
mod speculation;
mod stores;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use cgis_hir::{Database, Loader, lower};
use cgis_ir::{Bits, Profile, Program, SizeRule, StreamView};
use fastrand::Rng;

use crate::fixture::DEVICE;
use crate::{Backend, Device, Result, Session};

static CPU: LazyLock<Device> = LazyLock::new(|| Device::open(Backend::Cpu, None).unwrap());

/// Offers the file `third.cgish`, whose procedure hides a `double`.
struct Third;

impl Loader for Third {
    fn identify(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        if !path.ends_with("third.cgish") {
            return Err("there is no such file".to_owned());
        }
        Ok("procedure third(in float a, out float r) { r = double(a) / 3; }".to_owned())
    }
}

/// A program, given from its first global on.
pub(super) fn program(text: &str) -> Arc<Program> {
    let db = Database::new(Arc::new(Third));
    let lowered = lower(&db, db.scratch("p.cgis", &format!("PROGRAM p; INTERFACE {text}")), Profile::Wgpu);
    Arc::new(lowered.unwrap_or_else(|errors| panic!("{errors:?} in {text}"))).with_hints(Profile::Wgpu)
}

/// A session of a program whose sizes are all numbers.
fn start(device: &Device, program: &Arc<Program>) -> Result<Session> {
    let sizes = program.sizes.values().iter().map(|size| match size.rule {
        SizeRule::Fixed(value) => value,
        SizeRule::Named | SizeRule::Derived(_) => panic!("`{}` is no number", size.name),
    });
    let (program, sizes) = cgis_ir::expand(program, &sizes.collect::<Vec<_>>()).unwrap();
    Session::new(device, program, &sizes)
}

/// The components of each stream after one execution, in which the first streams start as `inputs`.
fn run(device: &Device, program: &Arc<Program>, inputs: &[Vec<Bits>]) -> Vec<Vec<Bits>> {
    let mut session = start(device, program).unwrap();
    let views: Vec<StreamView> = program.streams.ids().map(StreamView::from).collect();
    for (view, components) in views.iter().zip(inputs) {
        session.write_stream(view, &program.element_codec(view).encode(components)).unwrap();
    }
    session.execute().unwrap();
    views.iter().map(|view| program.element_codec(view).decode(&session.read_stream(view).unwrap())).collect()
}

/// Asserts that each device leaves all streams as the CPU does.
#[track_caller]
fn assert_agrees(devices: &[&Device], text: &str, inputs: &[Vec<Bits>]) {
    let program = program(text);
    let expected = run(&CPU, &program, inputs);
    for (number, device) in devices.iter().enumerate() {
        for ((stream, actual), expected) in
            program.streams.values().iter().zip(run(device, &program, inputs)).zip(&expected)
        {
            if let Some(at) = actual.iter().zip(expected).position(|(a, b)| a != b) {
                let (name, actual, expected) = (&stream.name, actual[at], expected[at]);
                panic!("device {number} has {actual:#x} for {expected:#x} in component {at} of `{name}`: {text}");
            }
        }
    }
}

/// So many numbers below `end`.
fn noise(count: u32, end: u64) -> Vec<Bits> {
    let mut random = Rng::with_seed(count.into());
    (0..count).map(|_| random.u64(..end)).collect()
}

/// Compares the software driver, a large GPU, one with small windows, and one with few bindings, with the CPU.
#[track_caller]
fn assert_agrees_everywhere(text: &str, inputs: &[Vec<Bits>]) {
    static DEVICES: LazyLock<[Device; 3]> = LazyLock::new(|| {
        [(usize::MAX, u64::MAX), (usize::MAX, 2500), (5, u64::MAX)]
            .map(|(slots, bytes)| Device::imitating(slots, bytes))
    });
    assert_agrees(&[&DEVICE, &DEVICES[0], &DEVICES[1], &DEVICES[2]], text, inputs);
}
