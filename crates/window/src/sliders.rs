//! A slider for each number of the input scalars.

use cgis_ir::{Base, Constant};

/// The most sliders that the window has room for.
const MAX_SLIDERS: usize = 10;

/// How many places a slider for a `float` has, about.
const PLACES: f64 = 1000.0;

/// One component of an input.
#[derive(Clone, Debug)]
pub(crate) struct Slider {
    pub(crate) input: String,
    value: Constant,
    base: Base,
    component: usize,
    /// The values at its two ends.
    range: [f64; 2],
}

/// The sliders for these inputs. One that `earlier` has too keeps its range, as long as its value fits.
pub(crate) fn sliders(inputs: &[(String, Constant)], earlier: &[Slider]) -> Vec<Slider> {
    let mut all = Vec::new();
    for (input, value) in inputs {
        let Some(vector) = value.ty.as_vector() else { continue };
        for (component, &bits) in value.components().iter().enumerate() {
            let base = vector.base;
            let number = vector.base.real(bits);
            let same = earlier.iter().find(|old| old.input == *input && old.component == component && old.base == base);
            let kept = same.map(|old| old.range).filter(|[low, high]| (*low..=*high).contains(&number));
            let range = kept.unwrap_or_else(|| range_around(base, number));
            all.push(Slider { input: input.clone(), value: value.clone(), base, component, range });
        }
    }
    all.retain(|slider| slider.range.iter().all(|end| end.is_finite()));
    all.truncate(MAX_SLIDERS);
    all
}

/// A range with the value in its middle, if that can be.
fn range_around(base: Base, value: f64) -> [f64; 2] {
    let far = match base {
        Base::Bool => 1.0,
        Base::Float | Base::Double if value == 0.0 => 1.0,
        Base::Float | Base::Double => 2.0 * value,
        Base::Int | Base::Uint | Base::Long | Base::Ulong if value.abs() < 5.0 => 10_f64.copysign(value),
        Base::Int => (2.0 * value).clamp(i32::MIN.into(), i32::MAX.into()),
        Base::Uint => (2.0 * value).min(u32::MAX.into()),
        Base::Long | Base::Ulong => 2.0 * value,
    };
    if far.is_nan() { [far; 2] } else { [far.min(0.0), far.max(0.0)] }
}

impl Slider {
    /// Its name and its value.
    pub(crate) fn label(&self) -> String {
        let letter = if self.value.components().len() > 1 { [".x", ".y", ".z", ".w"][self.component] } else { "" };
        format!("{}{letter} = {}", self.input, self.base.spell(self.value.components()[self.component]))
    }

    /// How far along its value is, from 0 to 1.
    pub(crate) fn share(&self) -> f64 {
        let [low, high] = self.range;
        (self.base.real(self.value.components()[self.component]) - low) / (high - low)
    }

    /// The expression for the whole input, with this component so far along.
    pub(crate) fn expression_at(&self, share: f64) -> String {
        let [low, high] = self.range;
        let exact = low + share.clamp(0.0, 1.0) * (high - low);
        let moved = match self.base {
            Base::Bool => (exact >= 0.5).to_string(),
            Base::Float | Base::Double => {
                let decimals = (PLACES / (high - low)).log10().floor().max(1.0);
                let rounded = format!("{exact:.0$}", decimals as usize);
                // Rounding must not leave the range, which would then change under the pointer.
                if rounded.parse().is_ok_and(|it: f64| low < it && it < high) { rounded } else { format!("{exact:?}") }
            }
            Base::Int | Base::Long => (exact.round() as i64).to_string(),
            Base::Uint | Base::Ulong => format!("{:#x}", exact.round() as u64),
        };
        let mut parts: Vec<String> = self.value.components().iter().map(|&bits| self.base.spell(bits)).collect();
        parts[self.component] = moved;
        if parts.len() == 1 { parts.remove(0) } else { format!("[{}]", parts.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slider(value: Constant, earlier: &[Slider]) -> Vec<Slider> {
        sliders(&[("gain".into(), value)], earlier)
    }

    #[test]
    fn a_value_starts_in_the_middle_and_keeps_its_range() {
        let first = slider(Constant::float(0.25), &[]);
        assert_eq!((first[0].share(), first[0].expression_at(0.3337)), (0.5, "0.167".into()));
        assert_eq!(slider(Constant::float(0.125), &first)[0].share(), 0.25);
        assert_eq!(slider(Constant::float(4.0), &first)[0].share(), 0.5);
    }

    #[test]
    fn the_other_components_of_a_vector_stay() {
        let all = slider(Constant::new(Base::Int.times(2), [7, 20]), &[]);
        assert_eq!((all[1].label(), all[1].expression_at(2.0)), ("gain.y = 20".into(), "[7, 40]".into()));
    }

    #[test]
    fn a_value_that_is_not_finite_has_no_slider() {
        assert!(slider(Constant::float(f32::NAN), &[]).is_empty());
        assert!(slider(Constant::float(f32::INFINITY), &[]).is_empty());
    }
}
