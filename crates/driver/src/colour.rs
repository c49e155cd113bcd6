//! The colours that `show` gives to elements.

use cgis_ir::{Base, Bits, Channels, Encoding, Program, Show};

use crate::array::Array;

/// The number of the alpha channel.
const ALPHA: u8 = 3;

/// The colour of each element of the shown stream, with 8 bits.
pub fn pixels(program: &Program, show: &Show, array: &Array) -> Vec<[u8; 3]> {
    let ty = program.element_type(&show.stream).as_vector().expect("a shown stream holds vectors");
    let is_plain = ty.base == Base::Float && program.streams[show.stream.global].format().is_none();
    match (is_plain && show.channels.is_none(), ty.width) {
        (true, 1) => plain_pixels::<1>(&array.bytes),
        (true, 3) => plain_pixels::<3>(&array.bytes),
        (true, 4) => plain_pixels::<4>(&array.bytes),
        _ => colours(program, show, array).map(levels).collect(),
    }
}

/// The same for the usual pictures, of `float`s. With the width known, this is fast enough for every frame of a play.
fn plain_pixels<const WIDTH: usize>(bytes: &[u8]) -> Vec<[u8; 3]> {
    let (elements, _) = bytes.as_chunks::<4>().0.as_chunks::<WIDTH>();
    let pixel = |element: &[[u8; 4]; WIDTH]| {
        let shares = element.map(|stored| f32::from_le_bytes(stored).clamp(0.0, 1.0));
        let alpha = shares.get(usize::from(ALPHA)).copied().unwrap_or(1.0);
        levels(std::array::from_fn(|channel| shares[channel.min(WIDTH - 1)] * alpha))
    };
    elements.iter().map(pixel).collect()
}

/// The same from 0 to 1, or NaN.
pub fn colours(program: &Program, show: &Show, array: &Array) -> impl Iterator<Item = [f32; 3]> {
    let ty = program.element_type(&show.stream).as_vector().expect("a shown stream holds vectors");
    let encoding = Encoding { base: ty.base, format: program.streams[show.stream.global].format() };
    let elements = array.bytes.chunks_exact(encoding.bytes() * usize::from(ty.width));
    elements.map(move |element| exact_colour(encoding, show.channels, element))
}

/// The red, green and blue of an element in its stored form, over black.
pub fn stored_colour(encoding: Encoding, channels: Option<Channels>, element: &[u8]) -> [u8; 3] {
    levels(exact_colour(encoding, channels, element))
}

/// A NaN becomes black here.
fn levels(colour: [f32; 3]) -> [u8; 3] {
    // This rounds as `round` does, which is a call of the C library on some processors.
    colour.map(|share| (share * 255.0 + 0.5_f32.next_down()) as u8)
}

fn exact_colour(encoding: Encoding, channels: Option<Channels>, element: &[u8]) -> [f32; 3] {
    let mut components = [0; 4];
    for (bits, stored) in components.iter_mut().zip(element.chunks_exact(encoding.bytes())) {
        *bits = encoding.read(stored);
    }
    colour(encoding.base, channels, &components[..element.len() / encoding.bytes()])
}

fn colour(base: Base, channels: Option<Channels>, element: &[Bits]) -> [f32; 3] {
    let level = |bits| (base.real(bits) as f32).clamp(0.0, 1.0);
    let mut rgba = [0.0, 0.0, 0.0, 1.0];
    match (channels, element) {
        (None, &[grey]) => rgba[..3].fill(level(grey)),
        (Some(channels), &[grey]) if channels.iter().eq([ALPHA]) => rgba[..3].fill(level(grey)),
        _ => {
            let channels = channels.unwrap_or(Channels(0b1111)).iter();
            channels.zip(element).for_each(|(channel, &bits)| rgba[usize::from(channel)] = level(bits));
        }
    }
    std::array::from_fn(|i| rgba[i] * rgba[usize::from(ALPHA)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(channels: Option<u8>, element: &[f32]) -> [u8; 3] {
        let components: Vec<Bits> = element.iter().map(|x| x.to_bits().into()).collect();
        levels(colour(Base::Float, channels.map(Channels), &components))
    }

    #[test]
    fn the_width_gives_the_colours_unless_there_are_letters() {
        assert_eq!(floats(None, &[0.2]), [51, 51, 51]);
        assert_eq!(floats(None, &[0.2, 1.0]), [51, 255, 0]);
        assert_eq!(floats(None, &[1.0, 0.4, 0.0, 0.5]), [128, 51, 0]);
        assert_eq!(floats(Some(0b0100), &[0.2]), [0, 0, 51]);
        assert_eq!(floats(Some(0b1000), &[0.2]), [51, 51, 51]);
        assert_eq!(floats(Some(0b1010), &[1.0, 0.2]), [0, 51, 0]);
    }

    #[test]
    fn plain_floats_get_the_same_colours_by_the_fast_way() {
        let element = [0.5_f32, 7.0, f32::NAN, 0.3];
        let bytes = element.map(f32::to_le_bytes).as_flattened().to_vec();
        assert_eq!(plain_pixels::<1>(&bytes[..4]), [floats(None, &element[..1])]);
        assert_eq!(plain_pixels::<3>(&bytes[..12]), [floats(None, &element[..3])]);
        assert_eq!(plain_pixels::<4>(&bytes), [floats(None, &element)]);
    }

    #[test]
    fn values_are_cut() {
        assert_eq!(floats(None, &[7.0, -1.0, f32::NAN]), [255, 0, 0]);
        assert_eq!(colour(Base::Int, None, &[5, (-5i32).cast_unsigned().into(), 0]), [1.0, 0.0, 0.0]);
        assert_eq!(colour(Base::Bool, None, &[1]), [1.0; 3]);
    }
}
