//! Streams that hold what an expression came to at each position.

use std::sync::Arc;

use cgis_driver::wording::counted;
use cgis_ir::{Bits, Codec, Type};

use super::{Stored, StreamData};

impl StreamData {
    /// A stream for each vector in `elements`, which have the type `ty`. `reached` has a byte for each position, which
    /// is zero where there is no value. `name` makes a stream's name from its path in an element, such as `.pos`.
    pub fn captured(
        name: impl Fn(&str) -> String,
        ty: &Type,
        shape: &[u32],
        elements: &[u8],
        reached: Vec<u8>,
    ) -> Vec<Self> {
        let codec = Codec::new(ty, None);
        let reached = Stored(Arc::new(reached));
        let streams = ty.leaves().into_iter().map(|leaf| {
            let (start, encoding) = codec.components()[leaf.offset as usize];
            let length = encoding.bytes() * usize::from(leaf.ty.width);
            let own = elements.chunks_exact(codec.bytes()).flat_map(|element| &element[start..][..length]);
            let mut stream = Self::new(name(&ty.path_name("", &leaf.path)), leaf.ty, None, shape.to_vec(), None);
            stream.reached = Some(reached.clone());
            stream.fill(own.copied().collect());
            stream
        });
        streams.collect()
    }

    /// Its range, and how many values are not finite or missing, in sentences.
    pub fn explanation(&self) -> String {
        let base = self.ty.base;
        let stored = self.stored.as_ref().map_or(&[][..], |stored| &stored.0);
        let span = |range: Option<[Bits; 2]>| match range {
            Some([least, greatest]) => format!("goes from {} to {}", base.spell(least), base.spell(greatest)),
            None => "has no finite value".into(),
        };
        let mut parts = vec![span(self.range())];
        let count = |wanted: fn(f64) -> bool| {
            let all = (0..self.ty.width.into()).flat_map(|component| self.column(stored, component));
            all.filter(|&bits| wanted(base.real(bits))).count()
        };
        if base.is_floating() {
            parts.push(format!("has {}", counted(count(f64::is_nan), "NaN")));
        }
        let infinite = count(f64::is_infinite);
        if infinite > 0 {
            parts.push(format!("has {}", counted(infinite, "infinite value")));
        }
        let unreached = self.reached.iter().flat_map(|reached| reached.0.iter()).filter(|&&byte| byte == 0).count();
        if unreached > 0 {
            parts.push(format!("is not computed at {}", counted(unreached, "position")));
        }
        let last = parts.pop().expect("the range is a part");
        let listed = if parts.is_empty() { last } else { format!("{}, and {last}", parts.join(", ")) };
        match self.ranges[..] {
            [first, _, ..] => format!("`{}` {listed}. Its first component is drawn, and {}.", self.name, span(first)),
            _ => format!("`{}` {listed}.", self.name),
        }
    }
}
