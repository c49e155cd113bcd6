//! Data on its way to or from a program.

use cgis_ir::Target;

use crate::diagnostic::{Diagnostic, Place};

/// The value of a size, a scalar or a stream.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// The fastest-running size first; empty for a single value. If a file does not tell all of a stream's sizes
    /// apart, this is too short, and ends in the product of the rest.
    pub shape: Vec<u32>,
    /// Element after element, in the stored form.
    pub bytes: Vec<u8>,
}

impl Array {
    /// Its width and height as a picture. A 1-D stream is one row, and the planes of a 3-D one stand below each other.
    pub fn picture_size(&self) -> [u32; 2] {
        [self.shape.first().copied().unwrap_or(1), self.shape.iter().skip(1).product()]
    }

    /// Whether it could be the data of a stream with these sizes.
    pub fn fits(&self, sizes: &[u32]) -> bool {
        let Some((&last, first)) = self.shape.split_last() else { return sizes.is_empty() };
        let product = |rest: &[u32]| rest.iter().try_fold(1, |product: u32, &size| product.checked_mul(size));
        sizes.strip_prefix(first).and_then(product) == Some(last)
    }
}

/// What a file gives for one target.
#[derive(Debug)]
pub struct Datum {
    pub target: Target,
    pub array: Array,
    pub place: Place,
    /// The warnings that the file may have meant something else.
    pub warnings: Vec<Diagnostic>,
}

impl Datum {
    /// A value without warnings.
    pub fn new(target: Target, array: Array, place: Place) -> Self {
        Self { target, array, place, warnings: Vec::new() }
    }
}
