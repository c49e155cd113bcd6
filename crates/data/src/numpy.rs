//! NumPy's arrays in memory. They follow the rules of `.npy` files.

use std::path::Path;

use cgis_driver::array::Datum;
use cgis_driver::diagnostic::Fallible;
use cgis_ir::{Program, Target};
use npyz::DType;

use crate::data_file::{DataFile, IN_MEMORY};
use crate::npy::{self, Axis, Strided};

/// How NumPy holds the value of some data, or each of its elements.
pub struct Element {
    /// The type of its numbers or structs, as the Python literal that a `.npy` header has.
    pub descr: String,
    /// How those are arranged, the slowest axis first.
    pub axes: Vec<usize>,
    /// Whether its bytes are the stored form, and any bytes are a value. A `bool` rules that out.
    pub is_verbatim: bool,
}

impl Element {
    pub fn of(program: &Program, target: &Target) -> Self {
        let (dtype, axes) = npy::element_type(program, target);
        let axes = axes.into_iter().map(|length| length as usize).collect();
        Self { descr: dtype.descr(), axes, is_verbatim: npy::is_verbatim(program, target) }
    }
}

/// Reads the `bytes` of an array in C order. `descr` is the name of a type, such as `<f8`, or the literal of a
/// structured one, which gives each field by itself.
pub fn read(program: &Program, target: &Target, descr: &str, shape: &[usize], bytes: &[u8]) -> Fallible<Vec<Datum>> {
    let file = DataFile { path: Path::new(IN_MEMORY), program, target };
    let dtype = match descr.parse() {
        Ok(name) => DType::Plain(name),
        Err(_) => npy::parse_type(file, descr)?,
    };
    let mut stride = npy::item_bytes(file, &dtype)?;
    let mut axes = Vec::new();
    for &length in shape.iter().rev() {
        axes.insert(0, Axis { length, stride });
        stride *= length;
    }
    npy::read_values(file, &dtype, Strided { bytes, axes })
}

/// The memory of an array of [`Element`]s, from their `stored` form.
pub fn elements(program: &Program, target: &Target, stored: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    npy::write_elements(&mut bytes, program, target, stored).expect("writing to memory cannot fail");
    bytes
}
