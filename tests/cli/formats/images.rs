//! `.png` and `.jpg`.

use serde_json::{Value, json};

use super::{grid, keeper, load, loaded, refused, sample, value};
use crate::assert_says;

#[test]
fn integers_get_the_stored_values_and_floats_go_up_to_one() {
    assert_eq!(loaded("int s<W,H>", "grey.png"), grid());
    assert_eq!(loaded("uint s<W,H>", "deep.png"), json!([[10000, 20000, 30000], [40000, 50000, 60000]]));
    assert_eq!(loaded("int s<W,H>", "mask.png"), json!([[0, 0, 0], [0, 1, 1]]));
    assert_eq!(loaded("float s<W,H>", "mask.png"), json!([[0.0, 0.0, 0.0], [0.0, 1.0, 1.0]]));
    assert_eq!(loaded("bool s<W,H>", "deep.png"), json!([[false, false, false], [true, true, true]]));
    for name in ["rgba.png", "palette.png"] {
        assert_eq!(loaded("float4 s<W,H>", name), json!([[[1.0, 0.0, 0.0, 1.0], [0.0, 0.2, 0.4, 0.0]]]));
    }
}

#[test]
fn any_picture_loads_into_any_width() {
    assert_eq!(loaded("int s<N>", "rgba.png"), json!([76, 42]));
    assert_eq!(loaded("int2 s<N>", "rgba.png"), json!([[76, 255], [42, 0]]));
    assert_eq!(loaded("int3 s<N>", "rgba.png"), json!([[255, 0, 0], [0, 51, 102]]));
    assert_eq!(loaded("int4 s<W,H>", "grey.png")[1][0], json!([4, 4, 4, 255]));
    assert_eq!(loaded("int s<W,1,D>", "grey.png"), json!([[[1, 2, 3]], [[4, 5, 6]]]));
    refused("int s<N>", "s.png", sample("grey.png"), "size-mismatch", "3 × 2 pixels");
    refused("body s<W,H>", "s.png", sample("grey.png"), "bad-data", "a struct");
}

#[test]
fn a_photo_is_turned_upright() {
    let blocks = |y: usize| (0..24).map(|x| (y / 8 * 3 + x / 8 + 1) * 40).collect::<Value>();
    let upright: Value = (0..16).map(blocks).collect();
    for name in (2..=8).map(|orientation| format!("turned-{orientation}.jpg")).chain(["progressive.jpg".into()]) {
        assert_eq!(value("int s<W,H>", "S.JPEG", sample(&name)), upright, "{name}");
    }
}

#[test]
fn a_stream_is_saved_as_a_picture() {
    for (declaration, name, saved) in [
        ("float4 s<W,H>", "rgba.png", "o.png"),
        ("int2 s<W,H>", "deep.png", "o.png"),
        ("bool s<W,H>", "mask.png", "o.png"),
        ("int s<W,H>", "turned-3.jpg", "o.jpg"),
    ] {
        let (outcome, folder) = load(declaration, name, sample(name), &["--save", &format!("s={saved}")]);
        outcome.report();
        let again = value(declaration, saved, std::fs::read(folder.path(saved)).unwrap());
        assert_eq!(again, folder.read_json("out.json")["s"], "{declaration}");
    }
    let folder = keeper("int s<2,2>");
    let error = folder.run(&["--set", "s=-x * y", "--save", "s=o.png"]).error("bad-data");
    assert_says(&error["message"], "-1 at x = 1, y = 1");
    assert!(!folder.path("o.png").exists());
}

#[test]
fn a_picture_that_claims_too_much_is_refused() {
    for (side, code, words) in [(60000_u16, "limit", "2 GiB"), (9000, "bad-data", "9000 × 9000")] {
        let mut png = Vec::new();
        drop(png::Encoder::new(&mut png, side.into(), side.into()).write_header().unwrap());
        refused("float s<W,H>", "s.png", png, code, words);
        let mut jpeg = sample("turned-2.jpg");
        let size = jpeg.windows(2).position(|bytes| bytes == [0xFF, 0xC0]).unwrap() + 5;
        jpeg[size..size + 4].copy_from_slice([side.to_be_bytes(); 2].as_flattened());
        refused("float s<W,H>", "s.jpg", jpeg, code, words);
    }
}
