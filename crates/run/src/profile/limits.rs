//! Measures how fast a device can copy and compute, with two short programs.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fmt, thread};

use cgis_driver::loader::DiskLoader;
use cgis_driver::{Driver, Setup};
use cgis_exec::{Backend, Device, DeviceInfo, Watch};
use cgis_hir::{Database, Profile, STACK_SIZE};
use cgis_ir::Program;
use cgis_protocol as protocol;
use serde::{Deserialize, Serialize};

use super::{Limit, cache};

/// A launch that takes so many milliseconds is long enough to tell the rate.
const ENOUGH_MS: f64 = 5.0;

/// The factor from one size to the next.
const GROWTH: u32 = 4;

/// The most launches at one size. The quickest counts.
const LAUNCHES: usize = 8;

/// There are no more launches at a size once they have taken so many milliseconds.
const SIZE_MS: f64 = 60.0;

/// Measuring is given up after this long.
const TIMEOUT: Duration = Duration::from_secs(8);

/// Its largest streams, of 512 MiB, are far beyond any cache.
const COPY: Benchmark = Benchmark { text: include_str!("copy.cgis"), work: 8.0, first: 1 << 17, last: 1 << 27 };

const ARITHMETIC: Benchmark =
    Benchmark { text: include_str!("arithmetic.cgis"), work: 2.0 * 16.0 * 256.0, first: 1 << 6, last: 1 << 24 };

/// The most that a device was seen to do.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// Read plus written.
    pub bytes_per_second: f64,
    /// A multiply-add is two.
    pub operations_per_second: f64,
}

/// A program of one kernel and one size.
struct Benchmark {
    text: &'static str,
    /// The bytes or operations of one element.
    work: f64,
    /// The sizes to try.
    first: u32,
    last: u32,
}

impl Limits {
    /// A device's limits from the cache; or else `announce` is called, and they are measured.
    pub(crate) fn of(device: &Device, announce: impl FnOnce()) -> Option<Self> {
        cache::read(&cache::key(device)).or_else(|| {
            announce();
            Self::measure(device)
        })
    }

    /// The same as reports have them.
    pub fn to_protocol(self) -> protocol::Limits {
        protocol::Limits { bytes_per_second: self.bytes_per_second, operations_per_second: self.operations_per_second }
    }

    /// Whether they can be divided by.
    pub(super) fn are_sound(&self) -> bool {
        [self.bytes_per_second, self.operations_per_second].iter().all(|rate| rate.is_finite() && *rate >= 1.0)
    }

    /// Measures them, and puts them into the cache.
    fn measure(device: &Device) -> Option<Self> {
        let watch = Watch::default().with_deadline(Some(Instant::now() + TIMEOUT));
        let both = || {
            let operations_per_second = ARITHMETIC.rate(device, &watch)?.round();
            Some(Self { bytes_per_second: COPY.rate(device, &watch)?.round(), operations_per_second })
        };
        let thread = thread::Builder::new().stack_size(STACK_SIZE);
        let limits = thread::scope(|scope| thread.spawn_scoped(scope, both).ok()?.join().ok()?);
        limits.filter(Self::are_sound).inspect(|&limits| cache::write(&cache::key(device), limits))
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let copy = Limit::Bandwidth.rate(self.bytes_per_second);
        write!(f, "copy {copy} · arithmetic {}", Limit::Arithmetic.rate(self.operations_per_second))
    }
}

/// Every device, with its limits measured afresh.
pub fn measure_devices() -> Vec<(DeviceInfo, Option<Limits>)> {
    let measure = |info: DeviceInfo| {
        let backend = if info.backend == "cpu" { Backend::Cpu } else { Backend::Wgpu };
        let limits = Device::open(backend, Some(&info.name)).ok().and_then(|device| Limits::measure(&device));
        (info, limits)
    };
    cgis_exec::devices().into_iter().map(measure).collect()
}

impl Benchmark {
    /// The work a second at the first size that takes long enough, or else at the largest that fits.
    fn rate(&self, device: &Device, watch: &Watch) -> Option<f64> {
        let db = Database::new(Arc::new(DiskLoader));
        let file = db.scratch("probe.cgis", self.text);
        let program =
            Arc::new(cgis_hir::lower(&db, file, Profile::default()).expect("the measuring programs are sound"));
        let mut size = self.first;
        let mut rate = None;
        loop {
            let ms = match quickest(device, &program, size, watch) {
                Ok(ms) => ms,
                Err(error) if error.kind == cgis_exec::ErrorKind::Limit => return rate,
                Err(error) => {
                    tracing::debug!(%error, "the device could not be measured");
                    return None;
                }
            };
            rate = Some(self.work * f64::from(size) / ms * 1e3);
            if ms >= ENOUGH_MS || size >= self.last {
                return rate;
            }
            size *= GROWTH;
        }
    }
}

/// The milliseconds of the quickest of some launches.
fn quickest(device: &Device, program: &Arc<Program>, size: u32, watch: &Watch) -> cgis_exec::Result<f64> {
    let setup = Setup { watch: watch.clone(), ..Setup::default() };
    let mut driver = Driver::new(device, program, &vec![size; program.sizes.len()], setup)?;
    let mut launch = || -> cgis_exec::Result<f64> {
        driver.execute()?;
        Ok(driver.finish()?.kernels.iter().map(|kernel| kernel.ms).sum())
    };
    // The first launch finds its memory untouched.
    launch()?;
    let mut times = Vec::new();
    while times.len() < 2 || (times.len() < LAUNCHES && times.iter().sum::<f64>() < SIZE_MS) {
        times.push(launch()?);
    }
    Ok(times.into_iter().fold(f64::INFINITY, f64::min))
}
