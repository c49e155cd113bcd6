//! `--show`.

use crate::common::{Folder, Picture};
use crate::{DOUBLE, assert_says};

/// The picture of the stream `s`, declared and set as given.
fn shown(declaration: &str, value: &str) -> Picture {
    let folder = Folder::program(&format!(
        "//@ s = {value}\nPROGRAM p; INTERFACE extern in {declaration}; CODE CONTROL show(s);"
    ));
    folder.run(&["--show", "p.png"]).report();
    folder.read_png("p.png")
}

#[test]
fn row_zero_is_at_the_top() {
    let picture = shown("float s<3,2>", "0.2 * x + y");
    assert_eq!((picture.width, picture.height), (3, 2));
    assert_eq!(picture.pixels, [0, 51, 102, 255, 255, 255].map(|grey| [grey; 3]));
}

#[test]
fn channel_letters_choose_the_colours() {
    assert_eq!(shown("float2 s<1,1> : GB", "[1, 0.2]").pixels, [[0, 255, 51]]);
}

#[test]
fn a_line_is_one_row_and_planes_stand_below_each_other() {
    let line = shown("bool s<3>", "x == 1");
    assert_eq!((line.height, line.pixels), (1, vec![[0; 3], [255; 3], [0; 3]]));
    let volume = shown("int s<2,3,4>", "1");
    assert_eq!((volume.width, volume.height), (2, 12));
}

#[test]
fn the_picture_is_the_stream_as_it_was_at_the_show() {
    let folder = Folder::program(
        "//@ s = 0\n//@ steps 2\nPROGRAM p; INTERFACE extern inout float s<1,1>;
         CODE procedure lift(inout float e) { e += 0.2; } CONTROL show(s); forall (e in s) lift(e);",
    );
    folder.run(&["--show", "p.png"]).report();
    assert_eq!(folder.read_png("p.png").pixels, [[51; 3]]);
    assert_says(&folder.run(&["--show", "p.bmp"]).error("bad-data")["message"], ".png");
}

#[test]
fn a_program_without_show_has_no_picture() {
    assert_says(&Folder::program(DOUBLE).run(&["--show", "p.png"]).error("bad-run")["message"], "no `show`");
}
