//! Pictures.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::losses::warnings;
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

#[test]
fn pictures_of_other_kinds_are_read_as_their_writers_meant() {
    let floats = json!([[0.5, -1.25, 3.0], [1000.0, "NaN", "-inf"]]);
    for name in ["grey-lzw.tif", "grey-packbits.tif", "turned.tif", "grey.bmp", "grey.webp", "signed.tif"] {
        assert_eq!(loaded("int s<W,H>", name), grid(), "{name}");
    }
    assert_eq!(loaded("float s<W,H>", "signed.tif")[1], json!([4.0, 5.0, 6.0]));
    assert_eq!(loaded("uint s<W,H>", "deep-big.tif"), loaded("uint s<W,H>", "deep.png"));
    assert_eq!(loaded("float s<W,H>", "mask.tif"), loaded("float s<W,H>", "mask.png"));
    for name in ["rgba-planes.tif", "rgba.webp"] {
        assert_eq!(loaded("int4 s<W,H>", name), loaded("int4 s<W,H>", "rgba.png"), "{name}");
    }
    for name in ["reals.tif", "reals-tiled.tif", "reals.exr"] {
        assert_eq!(loaded("float s<W,H>", name), floats, "{name}");
    }
    assert_eq!(loaded("float4 s<N>", "bright.exr"), json!([[8.0, 0.5, 0.25, 1.0], [0.0, 1.0, 2.0, 1.0]]));
    assert_eq!(loaded("float3 s<N>", "bright.hdr"), json!([[8.0, 0.5, 0.25], [0.0, 1.0, 2.0]]));
    let orange = &loaded("int3 s<W,H>", "orange-jpeg.tif")[3][3];
    assert!(
        [250, 120, 20].iter().enumerate().all(|(at, level)| (orange[at].as_i64().unwrap() - level).abs() <= 2),
        "{orange}"
    );
    refused("int s<W,H>", "s.tif", sample("reals.tif"), "bad-data", "0.5 for `s` at x = 0, y = 0");
    refused("int s<W,H>", "s.tif", sample("palette.tif"), "bad-data", "does not read");
}

#[test]
fn the_pages_of_a_tiff_are_planes() {
    assert_eq!(loaded("int s<W,H,D>", "pages.tif"), json!([grid(), [[2, 4, 6], [8, 10, 12]]]));
    let (outcome, folder) = load("int s<W,H>", "s.tif", sample("pages.tif"), &[]);
    assert_says(warnings(&outcome.report())[0], "gets only the first");
    assert_eq!(folder.read_json("out.json")["s"], grid());
}

#[test]
fn a_picture_that_is_cut_short_is_refused() {
    for name in ["reals.tif", "reals.exr", "bright.hdr", "grey.bmp", "rgba.webp"] {
        let bytes = sample(name);
        for length in [12, bytes.len() / 2, bytes.len() - 5] {
            refused("float s<W,H>", name, &bytes[..length], "bad-data", "is not a sound");
        }
    }
}

/// What is read back after `s` is set and saved, and the warnings of saving.
fn saved(declaration: &str, set: &str, name: &str, flags: &[&str]) -> (Value, Value, Vec<String>) {
    let (folder, set, save) = (keeper(declaration), format!("s={set}"), format!("s={name}"));
    let (report, outputs) = folder.results(&[&["--backend", "cpu", "--set", &set, "--save", &save], flags].concat());
    let again = value(declaration, name, std::fs::read(folder.path(name)).unwrap());
    (outputs["s"].clone(), again, warnings(&report).into_iter().map(String::from).collect())
}

#[test]
fn each_kind_keeps_what_it_can_hold() {
    for width in ["", "2", "3", "4"] {
        for (declaration, set, names, flags) in [
            ("float# s<3,2> : unorm8", "random", "s.tif s.webp s.bmp s.exr", &[][..]),
            ("float# s<3,2> : unorm16", "random", "s.tiff s.png", &["--depth", "8"]),
            ("float# s<3,2> : half", "random * 9 - 3", "s.tif s.exr", &[]),
            ("float# s<3,2>", "random * 9 - 3", "s.tif s.exr", &[]),
            ("double# s<3,2,2>", "random / 3", "s.tif", &[]),
            ("uint# s<3,2>", "random * 60000", "s.tif s.png", &["--depth", "16"]),
        ] {
            for name in names.split(' ') {
                let (before, after, warnings) = saved(&declaration.replace('#', width), set, name, flags);
                assert_eq!((after, warnings), (before, vec![]), "{declaration} of {width} as {name}");
            }
        }
    }
    let (before, after, _) = saved("float3 s<2,1>", "[64, 0.5, 3] * (x + 1)", "s.hdr", &[]);
    assert_eq!(after, before);
    let error = keeper("float s<2,1>").run(&["--set", "s=-x", "--save", "s=s.hdr"]).error("bad-data");
    assert_says(&error["message"], "-1.0 at x = 1");
}

#[test]
fn a_depth_that_nobody_chose_is_warned_of_if_it_loses_levels_or_depends_on_the_pixels() {
    let levels = |line: &Value| line.as_array().unwrap().iter().map(Value::to_string).collect::<BTreeSet<_>>().len();
    for (declaration, set, name, flags, kept, words) in [
        ("float s<1024>", "u / 2", "s.png", &[][..], 128, "keep 128 of the 1024 levels"),
        ("float s<1024>", "u / 2", "s.png", &["--depth", "8"], 128, ""),
        ("float s<1024>", "u / 2", "s.png", &["--depth", "16"], 1024, ""),
        ("float s<1024>", "u / 2", "s.tif", &["--depth", "8"], 128, ""),
        ("float s<1024>", "u / 2", "s.bmp", &["--depth", "16"], 128, "BMP cannot have 16"),
        ("float s<256>", "x / 255.0", "s.png", &[], 256, ""),
        ("float s<256>", "x", "s.png", &[], 2, "outside 0…1"),
        ("int s<256>", "x", "s.png", &[], 256, "has 8 bits, since no value"),
        ("int s<257>", "x", "s.png", &[], 257, "has 16 bits, since a value"),
    ] {
        let (_, after, warnings) = saved(declaration, set, name, flags);
        assert_eq!((levels(&after), warnings.len()), (kept, usize::from(!words.is_empty())), "{declaration} {flags:?}");
        warnings.iter().for_each(|warning| assert_says(warning, words));
    }
    keeper("int s<257>").run(&["--set", "s=x", "--save", "s=s.png", "--depth", "8"]).error("bad-data");

    let folder = keeper("float s<1024>");
    folder.write("p.cgis", folder.read("p.cgis") + " show(s);");
    folder.run(&["--set", "s=u", "--show", "s.png", "--depth", "16"]).report();
    assert_eq!(levels(&value("int s<N>", "s.png", std::fs::read(folder.path("s.png")).unwrap())), 1024);
}
