//! How the positions of a map are divided among threads.

use std::fmt;

use super::{THREADS, counted, is_small};
use crate::Kernel;

/// The elements that a thread takes when each is little work. It loads them all before it stores any.
const SMALL_ELEMENTS: u32 = 4;
/// The width and height of a patch. The 32 threads that run in step are then 8 × 4 positions, which tend to loop alike
/// and to read the same data.
const PATCH: [u32; 2] = [8, 16];

/// Which positions each thread of a map takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub threads: u32,
    pub elements_per_thread: u32,
    pub order: Order,
}

/// How the positions of a workgroup lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// In storage order. A thread's elements are a workgroup's threads apart.
    Linear,
    /// A thread's elements lie below each other, so that their gathers share loads.
    Columns,
    /// A workgroup is a rectangle of this width, with one element a thread. The planes of a volume count as more rows.
    Patches { width: u32 },
}

impl Tiling {
    pub(super) fn propose(kernel: &Kernel, domain: &[u32]) -> Self {
        let count: u32 = domain.iter().product();
        let linear = Self { threads: THREADS, elements_per_thread: 1, order: Order::Linear };
        if count == 1 {
            return Self { threads: 1, ..linear };
        }
        if is_small(kernel) {
            let has_columns = kernel.uses_position() && domain.get(1).is_some_and(|&rows| rows >= SMALL_ELEMENTS);
            let order = if has_columns { Order::Columns } else { Order::Linear };
            return Self { elements_per_thread: SMALL_ELEMENTS, order, ..linear };
        }
        let [width, height] = PATCH;
        let holds_patches = domain.len() > 1 && domain[0] >= width && count / domain[0] >= height;
        if holds_patches && (kernel.diverges || kernel.cost.may_run_long()) {
            return Self { threads: width * height, order: Order::Patches { width }, ..linear };
        }
        linear
    }

    /// The threads that a domain needs when each takes a column.
    pub fn column_count(self, domain: &[u32]) -> u32 {
        domain.iter().product::<u32>() / domain[1] * domain[1].div_ceil(self.elements_per_thread)
    }

    pub(super) fn workgroups(self, domain: &[u32]) -> u32 {
        let count: u32 = domain.iter().product();
        match self.order {
            Order::Linear => count.div_ceil(self.threads * self.elements_per_thread),
            Order::Columns => self.column_count(domain).div_ceil(self.threads),
            Order::Patches { width } => domain[0].div_ceil(width) * (count / domain[0]).div_ceil(self.threads / width),
        }
    }
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "workgroups of {}, {} a thread",
            counted(self.threads, "thread"),
            counted(self.elements_per_thread, "element")
        )?;
        match self.order {
            Order::Linear => write!(f, ", in storage order"),
            Order::Columns => write!(f, ", below each other"),
            Order::Patches { width } => write!(f, ", in patches of {width} by {}", self.threads / width),
        }
    }
}
