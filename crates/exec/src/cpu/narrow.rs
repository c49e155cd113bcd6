//! Turns the cells of a narrow stream into lanes and back, a row at a time.

use cgis_ir::{Base, Format};
use half::f16;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};

use super::machine::vectorised;

/// Calls `$body` with a format that the compiler knows, so that its loop becomes vector instructions.
macro_rules! with_format {
    ($format:expr, |$known:ident| $body:expr) => {
        with_format!($format, $known, $body, Unorm8 Unorm16 Half Uint8 Uint16 Int8 Int16)
    };
    ($format:expr, $known:ident, $body:expr, $($name:ident)*) => {
        match $format {
            $(Format::$name => {
                let $known = Format::$name;
                $body
            })*
        }
    };
}

vectorised! {
    /// Sets `words` to what kernels see for as many `cells`.
    #[inline(never)]
    pub(super) fn widen(format: Format, cells: &[u16], words: &mut [u32]) {
        if format == Format::Half {
            return cells.reinterpret_cast::<f16>().convert_to_f32_slice(bytemuck::cast_slice_mut(words));
        }
        with_format!(format, |known| for (word, &cell) in words.iter_mut().zip(cells) {
            *word = known.widen(cell);
        });
    }
}

vectorised! {
    /// Sets `cells` to the stored form of as many `words` of type `base`.
    #[inline(never)]
    pub(super) fn narrow(format: Format, base: Base, words: &[u32], cells: &mut [u16]) {
        if format == Format::Half {
            return cells.reinterpret_cast_mut::<f16>().convert_from_f32_slice(bytemuck::cast_slice(words));
        }
        with_format!(format, |known| for (cell, &word) in cells.iter_mut().zip(words) {
            *cell = known.narrow(base, word);
        });
    }
}
