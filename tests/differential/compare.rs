//! Runs one program on both back ends, in this process, and compares all its data.

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook, take_hook};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Once};
use std::time::{Duration, Instant};

use cgis_exec::{Backend, Device, ErrorKind, Session, Watch};
use cgis_hir::{Database, Loader, Request};
use cgis_ir::{Access, Base, Flow, Fusion, Program, ScalarId, StreamId, Type};
use fastrand::Rng;

use crate::generate::{INEXACT, SIZE};

/// How far an inexact result may be off, relative to its size plus one.
const TOLERANCE: f32 = 1e-3;
/// How long a program may take on one device.
const PATIENCE: Duration = Duration::from_secs(60);

/// The bindings of a cramped device.
const CRAMPED_SLOTS: u32 = 12;

/// The CPU and the GPU, which stay open.
pub(crate) static DEVICES: LazyLock<[Device; 2]> =
    LazyLock::new(|| [Backend::Cpu, Backend::Wgpu].map(|backend| Device::open(backend, None).unwrap()));

/// How many programs had calls to fuse.
pub(crate) static FUSED: AtomicU64 = AtomicU64::new(0);

/// The GPU again, with few bindings of so many bytes, so that streams need windows and pools.
static CRAMPED: LazyLock<[Device; 3]> = LazyLock::new(|| {
    [256, 2048, 32768].map(|bytes| {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::all()));
        let adapter = adapters.iter().find(|adapter| adapter.get_info().name == DEVICES[1].info().name).unwrap();
        let required_limits = wgpu::Limits {
            max_storage_buffer_binding_size: bytes,
            max_storage_buffers_per_shader_stage: CRAMPED_SLOTS,
            ..Default::default()
        };
        let request = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
        let (device, queue) = pollster::block_on(adapter.request_device(&request)).unwrap();
        Device::from_wgpu(device, queue)
    })
});

/// Why a program failed, with the details.
#[derive(Debug)]
pub(crate) enum Failure {
    Rejected(String),
    Crashed(String),
    Differs(String),
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Rejected(text) | Self::Crashed(text) | Self::Differs(text)) = self;
        f.write_str(text)
    }
}

/// A global, or the picture, after a run.
pub(crate) struct Data {
    pub(crate) name: String,
    /// The type of each word of an element.
    bases: Vec<Base>,
    pub(crate) words: Vec<u32>,
    /// Whether it is a stream that fusion need not store.
    is_intern: bool,
}

struct OneFile(String);

impl Loader for OneFile {
    fn identify(&self, path: &Path) -> PathBuf {
        path.into()
    }

    fn read(&self, _: &Path) -> Result<String, String> {
        Ok(self.0.clone())
    }
}

/// Checks that the back ends agree on a program, with inputs made from `seed`, and returns the CPU's data.
pub(crate) fn compare(text: &str, seed: u64) -> Result<Vec<Data>, Failure> {
    let program = Arc::new(guarded("the front end", || lower(text))??);
    let on = |backend, run: &dyn Fn() -> cgis_exec::Result<Vec<Data>>| {
        guarded(backend, run)?.map_err(|error| Failure::Crashed(format!("{backend}: {error}")))
    };
    let cpu = on("cpu", &|| run(&DEVICES[0], &program, seed))?;
    let fused = Arc::new(guarded("fusion", || Fusion::new(&program, &[]).apply(&program))?);
    if fused.control != program.control {
        FUSED.fetch_add(1, Relaxed);
        for device in DEVICES.iter() {
            let data = on("a fused program", &|| run(device, &fused, seed))?;
            let mut seen = cpu.iter().zip(&data).filter(|(data, _)| !data.is_intern);
            if let Some(found) = seen.find_map(|(cpu, fused)| difference(cpu, fused)) {
                return Err(Failure::Differs(format!(
                    "fused on {}, in the place of wgpu: {found}",
                    device.info().backend
                )));
            }
        }
    }
    let gpu = on("wgpu", &|| {
        // Every fourth program gets the most cramped device that can hold it.
        let cramped = if seed % 4 == 3 { &CRAMPED[..] } else { &[] };
        let mut results = cramped.iter().map(|device| run(device, &program, seed));
        let held = results.find(|result| !result.as_ref().is_err_and(|error| error.kind == ErrorKind::Limit));
        held.unwrap_or_else(|| run(&DEVICES[1], &program, seed))
    })?;
    cpu.iter().zip(&gpu).find_map(|(cpu, gpu)| difference(cpu, gpu)).map_or(Ok(cpu), |it| Err(Failure::Differs(it)))
}

/// Turns a panic into a failure, so that a batch goes on. It prints nothing, since shrinking repeats it many times.
fn guarded<T>(what: &str, work: impl FnOnce() -> T) -> Result<T, Failure> {
    static HOOK: Once = Once::new();
    thread_local!(static CAUGHT: RefCell<Option<String>> = const { RefCell::new(None) });
    HOOK.call_once(|| {
        let usual = take_hook();
        set_hook(Box::new(move |panic| {
            CAUGHT.with_borrow_mut(|caught| caught.as_mut().map_or_else(|| usual(panic), |it| *it = panic.to_string()));
        }));
    });
    CAUGHT.set(Some("panicked on another thread".into()));
    let (result, message) = (catch_unwind(AssertUnwindSafe(work)), CAUGHT.take().unwrap_or_default());
    result.map_err(|_| Failure::Crashed(format!("{what} {message}")))
}

fn lower(text: &str) -> Result<Program, Failure> {
    let db = Database::new(Arc::new(OneFile(text.into())));
    cgis_hir::lower(&db, db.file("random.cgis".as_ref()), &Request::default()).map_err(|errors| {
        Failure::Rejected(format!(
            "does not check: {}, at `{}`",
            errors[0].message, &text[errors[0].primary.place.range]
        ))
    })
}

/// Runs a program whose sizes end in their values. The seed also says how often, and whether with loop guards.
fn run(device: &Device, program: &Arc<Program>, seed: u64) -> cgis_exec::Result<Vec<Data>> {
    let sizes = program.sizes.values().iter().map(|size| size.name.trim_start_matches(SIZE).parse().unwrap());
    let mut session = Session::new(device, program.clone(), &sizes.collect::<Vec<u32>>())?;
    session.set_watch(Watch::default().with_deadline(Some(Instant::now() + PATIENCE)));
    session.set_guard(seed.is_multiple_of(5).then_some(PATIENCE));
    let scalars = program.scalars.values().iter().enumerate().map(|(i, it)| (ScalarId::new(i).into(), it));
    let streams = program.streams.values().iter().enumerate().map(|(i, it)| (StreamId::new(i).into(), it));
    let is_input = |access| matches!(access, Access::Extern(Flow::In | Flow::InOut));
    for (view, scalar) in scalars.clone().filter(|(_, it)| is_input(it.access)) {
        session.write_scalar(&view, &input(seed, &scalar.name, &scalar.ty, 1))?;
    }
    for (view, stream) in streams.clone().filter(|(_, it)| is_input(it.access)) {
        session.write_stream(&view, &input(seed, &stream.name, &stream.element, session.len(&view)))?;
    }
    for _ in 0..1 + u8::from(seed % 3 == 2) {
        session.execute()?;
    }
    let mut all = Vec::new();
    let mut keep = |name: &str, ty: &Type, is_intern, words| {
        all.push(Data { name: name.into(), bases: ty.bases(), words, is_intern })
    };
    for (view, scalar) in scalars.filter(|(_, it)| it.access != Access::Hidden) {
        keep(&scalar.name, &scalar.ty, false, session.read_scalar(&view)?);
    }
    for (view, stream) in streams {
        keep(&stream.name, &stream.element, stream.access == Access::Intern, session.read_stream(&view)?);
    }
    if let Some(show) = &program.show {
        keep("the picture", program.element_type(&show.stream), false, session.picture()?.unwrap_or_default());
    }
    session.finish().map(|_| all)
}

/// Tame data for a global. It depends on the name, so it stays the same while a program shrinks.
fn input(seed: u64, name: &str, ty: &Type, elements: usize) -> Vec<u32> {
    let mut hasher = DefaultHasher::new();
    (seed, name).hash(&mut hasher);
    let mut rng = Rng::with_seed(hasher.finish());
    let word = |base| match (base, rng.u8(..8)) {
        (Base::Bool, _) => rng.u32(..2),
        (Base::Float, _) => (f32::from(rng.i8(-32..=32)) / 4.0).to_bits(),
        (_, 0) => [0, u32::MAX, u32::MAX >> 1, 1 << 31][rng.usize(..4)],
        (_, 1..=3) => rng.u32(..),
        _ => rng.i32(-9..40).cast_unsigned(),
    };
    ty.bases().repeat(elements).into_iter().map(word).collect()
}

/// Describes the first element in which the two differ.
fn difference(cpu: &Data, gpu: &Data) -> Option<String> {
    let (name, width) = (&cpu.name, cpu.bases.len());
    if cpu.words.len() != gpu.words.len() {
        return Some(format!("`{name}` has {} words on cpu, {} on wgpu", cpu.words.len(), gpu.words.len()));
    }
    let tolerance = if name.starts_with(INEXACT) { TOLERANCE } else { 0.0 };
    cpu.words.iter().zip(&gpu.words).enumerate().find_map(|(i, (&a, &b))| {
        let (x, y) = (f32::from_bits(a), f32::from_bits(b));
        let (a, b) = match cpu.bases[i % width] {
            Base::Float if (x - y).abs() <= tolerance * (1.0 + x.abs()) => return None,
            Base::Float => (x.to_string(), y.to_string()),
            _ if a == b => return None,
            Base::Int => (a.cast_signed().to_string(), b.cast_signed().to_string()),
            Base::Uint | Base::Bool => (format!("{a:#x}"), format!("{b:#x}")),
        };
        Some(format!("`{name}`, element {}, word {}: {a} on cpu, {b} on wgpu", i / width, i % width))
    })
}

#[test]
fn only_inexact_streams_have_a_tolerance() {
    let differ = |name: &str, base, values: [f32; 2]| {
        let [cpu, gpu] =
            values.map(|it| Data { name: name.into(), bases: vec![base], words: vec![it.to_bits()], is_intern: false });
        difference(&cpu, &gpu).is_some()
    };
    assert!(differ("v1", Base::Float, [1.0, 1.0001]) && differ("v1", Base::Int, [0.0, -0.0]));
    assert!(differ(INEXACT, Base::Float, [1.0, 1.01]) && differ(INEXACT, Base::Float, [1.0, f32::NAN]));
    assert!(!differ(INEXACT, Base::Float, [1.0, 1.0001]) && !differ("v1", Base::Float, [0.0, -0.0]));
}
