//! A Rust host with two CGiS programs: `ripples` simulates a pond, and `water` draws it.

use cgis_host::{Backend, Device, Instance, Program};

const SIZES: [(&str, usize); 2] = [("W", 240), ("H", 160)];
const PLACES: [[f32; 2]; 4] = [[70.0, 60.0], [165.0, 100.0], [175.0, 40.0], [60.0, 125.0]];
const STEPS_PER_DROP: usize = 30;

/// What both programs import. With the texts built in, the host needs no files.
const POND: (&str, &str) = ("pond.cgish", include_str!("hosts/pond.cgish"));
const RIPPLES: (&str, &str) = ("ripples.cgis", include_str!("hosts/ripples.cgis"));
const WATER: (&str, &str) = ("water.cgis", include_str!("hosts/water.cgis"));

/// The picture, as a PPM file.
pub(crate) fn draw(backend: Backend) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let device = Device::open(backend)?;
    let mut ripples = Instance::new(&device, &Program::from_texts(&[RIPPLES, POND])?, &SIZES)?;
    let mut water = Instance::new(&device, &Program::from_texts(&[WATER, POND])?, &SIZES)?;
    // `speed` is in the same packing group, so it comes along.
    water.attach("height", &ripples.share("height")?)?;

    for place in PLACES {
        ripples.set("drop.place", &[place])?;
        for age in 0..STEPS_PER_DROP {
            // A push down and then a pull up leave the pond's level as it was.
            let depth: f32 = match age {
                0 => 1.0,
                6 => -1.0,
                _ => 0.0,
            };
            ripples.set("drop.depth", &[depth])?;
            ripples.execute()?;
        }
    }
    for kernel in ripples.finish()? {
        println!("{}: {} launches in {:.1?} on {}", kernel.name, kernel.launches, kernel.time, device.name());
    }

    water.execute()?;
    let picture = water.picture()?.ok_or("`water` has shown nothing")?;
    let head = format!("P6\n{} {}\n255\n", picture.width, picture.height);
    Ok([head.as_bytes(), picture.pixels.as_flattened()].concat())
}
