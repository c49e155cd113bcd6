//! Running a function at each position.

use cgis_ir::{Binding, Launch, StreamView};

use super::names::plus;
use super::storage::{coordinates, linear};
use super::writer::{Writer, emit};
use super::{Schedule, THREADS};

/// The elements that a thread takes when each is little work. It loads them all before it stores any.
const ELEMENTS: u32 = 4;
/// The most operations that count as little work.
const MAX_SMALL_COST: u64 = 320;
/// The most buffers that count as little work.
const MAX_SMALL_BUFFERS: usize = 12;
/// The width and height of a workgroup whose loops differ in length. The 32 threads that run in step are then 8 × 4
/// positions, and likely to agree.
const PATCH: [u32; 2] = [8, 16];

/// The arguments for one position.
pub(super) struct Loaded {
    values: Vec<String>,
    streams: Vec<StreamView>,
}

/// One of a thread's elements. Past the end of the domain, it computes on a neighbour's data and stores nothing.
struct Place {
    index: String,
    position: Vec<String>,
    /// Whether it is inside the domain, unless it always is.
    exists: Option<String>,
}

impl Writer<'_> {
    /// Whether the kernel is short enough to be written several times over, and harmless to run on any values.
    pub(super) fn is_small(&self) -> bool {
        let traits = self.task.traits;
        let harmless = !(traits.unbounded || traits.scatters || traits.single_copy);
        harmless && traits.cost <= MAX_SMALL_COST && self.task.buffers.len() <= MAX_SMALL_BUFFERS
    }

    /// Emits the loads for the position with the named `index`.
    pub(super) fn load_arguments(&mut self, launch: &Launch, index: &str) -> Loaded {
        let (function, task) = (&self.plan.program.functions[launch.function], self.task);
        let mut loaded = Loaded { values: Vec::new(), streams: Vec::new() };
        for ((binding, &param), used) in launch.bindings.iter().zip(&function.params).zip(&task.params) {
            match binding {
                Binding::Stream(view) => loaded.streams.push(view.clone()),
                _ if !function.flow(param).reads() => {}
                Binding::Element(view) => {
                    let value = self.load(view, index, &used.read);
                    loaded.values.push(self.hold(&value));
                }
                Binding::Scalar(view) => loaded.values.push(self.load_scalar(view, &used.read)),
                Binding::Size(size) => loaded.values.push(self.size(*size)),
            }
        }
        loaded
    }

    /// Emits the call at `position`, and returns the parameters that it changes.
    pub(super) fn call_at(&mut self, launch: &Launch, position: &[String], loaded: &Loaded) -> Vec<(usize, String)> {
        if self.task.traits.positional {
            let axis = |axis: usize| position.get(axis).map_or("0", String::as_str);
            emit!(self, "position = vec3<i32>({}, {}, {});", axis(0), axis(1), axis(2));
        }
        self.invoke(launch.function, &loaded.values, &loaded.streams)
    }

    /// The sizes of the domain, if the kernel needs its positions.
    pub(super) fn domain(&mut self, launch: &Launch) -> Vec<String> {
        let needed = self.task.traits.positional;
        launch.domain.iter().filter(|_| needed).map(|&size| self.size(size)).collect()
    }

    /// Adds the entry point of a map.
    pub(super) fn map(&mut self, launch: &Launch) -> Schedule {
        self.bind_streams(|_| false);
        let (domain, traits) = (self.values(&launch.domain), self.task.traits);
        let count: u32 = domain.iter().product();
        let elements = if self.is_small() && count > 1 { ELEMENTS } else { 1 };
        let flat = domain.len() < 2 || domain[0] < PATCH[0] || count / domain[0] < PATCH[1];
        let groups = if traits.unbounded && !flat {
            self.patches(launch, &domain)
        } else if traits.positional && elements > 1 && domain.len() > 1 && domain[1] >= elements {
            self.columns(launch, &domain, elements)
        } else {
            self.spread(launch, count, elements)
        };
        Schedule::single(groups)
    }

    /// Gives each thread positions that are a workgroup apart. Returns the number of workgroups, as the next two do.
    fn spread(&mut self, launch: &Launch, count: u32, elements: u32) -> u32 {
        let (extents, threads) = (self.domain(launch), if count == 1 { 1 } else { THREADS });
        let per_group = threads * elements;
        self.entry("main", threads, |w| {
            emit!(w, "let first = group * {per_group} + local;");
            w.under(&format!("first < {count}"), |w| {
                let places = (0..elements).map(|k| {
                    let wanted = plus("first", k * threads);
                    let exists = (k > 0 && !count.is_multiple_of(per_group)).then(|| format!("{wanted} < {count}"));
                    let index =
                        w.hold(&if exists.is_some() { format!("min({wanted}, {})", count - 1) } else { wanted });
                    Place { position: coordinates(&index, &extents), index, exists }
                });
                let places: Vec<_> = places.collect();
                w.compute(launch, &places);
            });
        });
        count.div_ceil(per_group)
    }

    /// Gives each thread positions below each other, so that their gathers share loads.
    fn columns(&mut self, launch: &Launch, domain: &[u32], elements: u32) -> u32 {
        let (extents, strips) = (self.domain(launch), domain[1].div_ceil(elements));
        let count = domain.iter().product::<u32>() / domain[1] * strips;
        self.entry("main", THREADS, |w| {
            emit!(w, "let first = group * {THREADS} + local;");
            w.under(&format!("first < {count}"), |w| {
                let mut grid = extents.clone();
                grid[1] = strips.to_string();
                let mut top = coordinates("first", &grid);
                top[1] = format!("{} * {elements}", top[1]);
                let top: Vec<String> = top.iter().map(|coordinate| w.hold(coordinate)).collect();
                let places = (0..elements).map(|k| {
                    let (mut position, mut clamped) = (top.clone(), top.clone());
                    position[1] = plus(&top[1], k);
                    // Spelt as in a gather, so that the driver sees the same load.
                    for ((clamped, at), size) in clamped.iter_mut().zip(&position).zip(&extents) {
                        *clamped = format!("clamp({at}, 0, {size} - 1)");
                    }
                    let ragged = k > 0 && !domain[1].is_multiple_of(elements);
                    let exists = ragged.then(|| format!("{} < {}", position[1], extents[1]));
                    Place { index: w.hold(&linear(&clamped, &extents)), position, exists }
                });
                let places: Vec<_> = places.collect();
                w.compute(launch, &places);
            });
        });
        count.div_ceil(THREADS)
    }

    /// Gives each thread one position, and each workgroup a patch of them. The planes of a volume count as more rows.
    fn patches(&mut self, launch: &Launch, domain: &[u32]) -> u32 {
        let extents: Vec<String> = launch.domain.iter().map(|&size| self.size(size)).collect();
        let (rows, [width, height]) = (domain[1..].iter().product::<u32>(), PATCH);
        let across = domain[0].div_ceil(width);
        self.entry("main", width * height, |w| {
            emit!(w, "let column = group % {across} * {width} + local % {width};");
            emit!(w, "let row = group / {across} * {height} + local / {width};");
            w.under(&format!("(column < {}) & (row < {rows})", extents[0]), |w| {
                let position = ["column".to_owned()].into_iter().chain(coordinates("row", &extents[1..])).collect();
                let index = w.hold(&format!("row * {} + column", extents[0]));
                w.compute(launch, &[Place { index, position, exists: None }]);
            });
        });
        across * rows.div_ceil(height)
    }

    /// Emits all loads of a thread, then its calls, then its stores.
    fn compute(&mut self, launch: &Launch, places: &[Place]) {
        let loaded: Vec<_> = places.iter().map(|place| self.load_arguments(launch, &place.index)).collect();
        let calls = places.iter().zip(&loaded).map(|(place, loaded)| self.call_at(launch, &place.position, loaded));
        let results: Vec<_> = calls.collect();
        for (place, results) in places.iter().zip(results) {
            match &place.exists {
                Some(exists) => self.under(exists, |w| w.store_results(launch, &place.index, &results)),
                None => self.store_results(launch, &place.index, &results),
            }
        }
    }

    fn store_results(&mut self, launch: &Launch, index: &str, results: &[(usize, String)]) {
        for (param, value) in results {
            let mask = Some(&self.task.params[*param].written[..]);
            match &launch.bindings[*param] {
                Binding::Element(view) => self.store(view, index, value, mask),
                Binding::Scalar(view) => self.store_scalar(view, value, mask),
                Binding::Size(_) | Binding::Stream(_) => {}
            }
        }
    }
}
