//! Rectangles, text and pictures, drawn into the window's pixels.

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_7X13;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::{DrawTarget, Drawable, IntoStorage, OriginDimensions, Pixel, Point, Size};
use embedded_graphics::text::{Baseline, Text};

/// The width and the height of a letter, before it is zoomed.
pub(crate) const LETTER: [u32; 2] = [FONT_7X13.character_size.width, FONT_7X13.character_size.height];

/// A rectangle of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Area {
    pub(crate) origin: [u32; 2],
    pub(crate) size: [u32; 2],
}

/// The pixels of a window, each as `0xRRGGBB`.
pub(crate) struct Canvas<'a> {
    pixels: &'a mut [u32],
    pub(crate) size: [u32; 2],
    /// How many pixels a side of one of the font's has.
    pub(crate) zoom: u32,
}

/// Puts the pixels of a text that starts at `origin` on a canvas.
struct Lettering<'a, 'b> {
    canvas: &'a mut Canvas<'b>,
    origin: [u32; 2],
}

impl Area {
    /// Where a point lies in it, from 0 to 1 along each axis; less or more if it is outside.
    pub(crate) fn locate(&self, point: [f64; 2]) -> [f64; 2] {
        [0, 1].map(|axis| (point[axis] - f64::from(self.origin[axis])) / f64::from(self.size[axis].max(1)))
    }

    pub(crate) fn contains(&self, point: [f64; 2]) -> bool {
        !self.size.contains(&0) && self.locate(point).iter().all(|part| (0.0..1.0).contains(part))
    }

    /// The largest area in its middle with the proportions of `shape`.
    pub(crate) fn fitting(&self, shape: [u32; 2]) -> Self {
        let scale = [0, 1].map(|axis| f64::from(self.size[axis]) / f64::from(shape[axis]));
        let size = [0, 1].map(|axis| {
            // A picture of one row would otherwise be too thin to see.
            let least = self.size[axis] / 8;
            ((f64::from(shape[axis]) * scale[0].min(scale[1])).round() as u32).clamp(least, self.size[axis])
        });
        Self { origin: [0, 1].map(|axis| self.origin[axis] + (self.size[axis] - size[axis]) / 2), size }
    }
}

impl<'a> Canvas<'a> {
    pub(crate) fn new(pixels: &'a mut [u32], size: [u32; 2], zoom: u32) -> Self {
        Self { pixels, size, zoom }
    }

    pub(crate) fn fill(&mut self, area: Area, colour: u32) {
        self.rows(area).for_each(|row| row.fill(colour));
    }

    /// Writes one line, whose top left corner is at `origin`.
    pub(crate) fn write(&mut self, origin: [u32; 2], text: &str, colour: u32) {
        let [_, red, green, blue] = colour.to_be_bytes();
        let style = MonoTextStyle::new(&FONT_7X13, Rgb888::new(red, green, blue));
        let line = text.replace('\n', " ");
        let Ok(_) = Text::with_baseline(&line, Point::zero(), style, Baseline::Top)
            .draw(&mut Lettering { canvas: self, origin });
    }

    /// Stretches a picture of this `size` over an area. Each pixel takes the colour of the nearest one.
    pub(crate) fn stretch(&mut self, area: Area, picture: &[[u8; 3]], size: [u32; 2]) {
        let nearest = |at: usize, axis: usize| (2 * at + 1) * size[axis] as usize / (2 * area.size[axis] as usize);
        let columns: Vec<usize> = (0..area.size[0] as usize).map(|x| nearest(x, 0)).collect();
        for (y, row) in self.rows(area).enumerate() {
            let source = &picture[nearest(y, 1) * size[0] as usize..];
            for (pixel, &column) in row.iter_mut().zip(&columns) {
                let [red, green, blue] = source[column];
                *pixel = u32::from_be_bytes([0, red, green, blue]);
            }
        }
    }

    /// The rows of an area, as far as it lies on the canvas.
    fn rows(&mut self, Area { origin, size }: Area) -> impl Iterator<Item = &mut [u32]> {
        let width = self.size[0];
        let columns = origin[0].min(width) as usize..(origin[0] + size[0]).min(width) as usize;
        let rows = self.pixels.chunks_exact_mut(width as usize).skip(origin[1] as usize).take(size[1] as usize);
        rows.map(move |row| &mut row[columns.clone()])
    }
}

impl OriginDimensions for Lettering<'_, '_> {
    fn size(&self) -> Size {
        Size::new(self.canvas.size[0], self.canvas.size[1])
    }
}

impl DrawTarget for Lettering<'_, '_> {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let zoom = self.canvas.zoom;
        for Pixel(Point { x, y }, colour) in pixels {
            let origin = [self.origin[0] + x as u32 * zoom, self.origin[1] + y as u32 * zoom];
            self.canvas.fill(Area { origin, size: [zoom; 2] }, colour.into_storage());
        }
        Ok(())
    }
}
