//! `.exr` files. These go to the `exr` crate itself, since `image` reads no single channel and writes no halves.

use std::io::{self, Cursor, Seek, Write};

use cgis_driver::Code;
use cgis_driver::diagnostic::Fallible;
use cgis_driver::wording::listed;
use exr::meta::MetaData;
use exr::prelude::{self as openexr, AnyChannel, AnyChannels, FlatSamples, ReadChannels, ReadLayers, WritableImage};
use half::f16;

use super::{Decoded, Image, Sample};
use crate::deferred::Deferred;
use crate::{DataFile, MAX_DATA_BYTES, data_file};

/// The names of the channels of a picture that has one, two, three or four.
const CHANNELS: [&[&str]; 4] = [&["Y"], &["Y", "A"], &["R", "G", "B"], &["R", "G", "B", "A"]];

/// Decodes the first part of a file, at its full size.
pub(super) fn read(file: DataFile, bytes: &[u8]) -> Fallible<Decoded> {
    let fault = |error| match error {
        openexr::Error::Io(_) => file.damaged("OpenEXR", "it is cut short"),
        openexr::Error::NotSupported(what) => {
            file.fault(Code::BadData, format!("is a kind of OpenEXR that cgis does not read: {what}")).into()
        }
        openexr::Error::Aborted | openexr::Error::Invalid(_) => file.damaged("OpenEXR", error),
    };
    for header in MetaData::read_from_buffered(bytes, false).map_err(fault)?.headers {
        let pixels = (header.layer_size.width() as u64).saturating_mul(header.layer_size.height() as u64);
        file.check_count(pixels)?;
        if pixels.saturating_mul(header.channels.bytes_per_pixel as u64) > MAX_DATA_BYTES {
            return Err(data_file::too_large(file.path));
        }
    }
    let reader = openexr::read().no_deep_data().largest_resolution_level().all_channels().first_valid_layer();
    let image = reader.all_attributes().from_buffered(Cursor::new(bytes)).map_err(fault)?;
    let layer = image.layer_data;
    let window = image.attributes.display_window;
    let channels = colour_channels(file, &layer.channel_data.list)?;
    let pixel = |index| channels.iter().map(move |channel| channel.sample_data.value_by_flat_index(index));
    let values = (0..layer.size.area()).flat_map(pixel);
    let (sample, samples): (_, Vec<u8>) = if channels.iter().any(|it| matches!(it.sample_data, FlatSamples::U32(_))) {
        let exact =
            |value| if let openexr::Sample::U32(whole) = value { f64::from(whole) } else { value.to_f32().into() };
        (Sample::Double, values.flat_map(|value| exact(value).to_le_bytes()).collect())
    } else {
        (Sample::Single, values.flat_map(|value| value.to_f32().to_le_bytes()).collect())
    };
    let size = [layer.size.width() as u32, layer.size.height() as u32];
    let warning = (layer.absolute_bounds() != window).then(|| {
        let start = layer.attributes.layer_position - window.position;
        let shown = window.size;
        let place =
            format!("x = {}, y = {} of a picture of {} × {}", start.x(), start.y(), shown.width(), shown.height());
        file.warning(format!(
            "stores {} × {} pixels at {place}, and `{}` gets just those",
            size[0],
            size[1],
            file.name()
        ))
    });
    Ok(Decoded { pages: vec![Image { size, channels: channels.len(), sample, samples: samples.into() }], warning })
}

/// The channels that make the picture, in our order. One that is alone may have any name.
fn colour_channels<'a>(
    file: DataFile,
    all: &'a [AnyChannel<FlatSamples>],
) -> Fallible<Vec<&'a AnyChannel<FlatSamples>>> {
    let named = |name: &&str| all.iter().find(|channel| channel.name == **name);
    match (CHANNELS.iter().rev().find_map(|names| names.iter().map(named).collect()), all) {
        (Some(channels), _) => Ok(channels),
        (None, [only]) => Ok(vec![only]),
        (None, _) => {
            let names: Vec<String> = all.iter().map(|channel| channel.name.to_string()).collect();
            let problem = format!("has the channels {}, but a picture needs `R`, `G` and `B`, or `Y`", listed(&names));
            Err(file.fault(Code::BadData, problem).into())
        }
    }
}

/// Encodes a picture of halves or floats.
pub(super) fn write(out: impl Write + Seek, image: &Image) -> io::Result<()> {
    let channel = |(index, &name): (usize, &&str)| {
        let samples = image.samples[index * image.sample.bytes()..].chunks(image.pixel_bytes());
        let samples = if image.sample == Sample::Half {
            FlatSamples::F16(samples.map(|it| f16::from_le_bytes([it[0], it[1]])).collect())
        } else {
            FlatSamples::F32(samples.map(|it| f32::from_le_bytes([it[0], it[1], it[2], it[3]])).collect())
        };
        AnyChannel::new(name, samples)
    };
    let channels = AnyChannels::sort(CHANNELS[image.channels - 1].iter().enumerate().map(channel).collect());
    let size = (image.size[0] as usize, image.size[1] as usize);
    let image = openexr::Image::from_encoded_channels(size, openexr::Encoding::SMALL_LOSSLESS, channels);
    let mut out = Deferred::new(out);
    let written = image.write().to_buffered(&mut out);
    out.finish().and(written.map_err(io::Error::other))
}
