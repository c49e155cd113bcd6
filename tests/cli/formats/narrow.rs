//! Streams with a format in files.

use serde_json::json;

use super::{assert_reads_back, doubts, grid, loaded, refused, sample, saved, value};
use crate::assert_says;

#[test]
fn each_format_reads_back() {
    assert_reads_back("float3 s<N> : unorm8", &json!([[0.0, 0.2, 1.0]]), None);
    assert_reads_back("float s<N> : unorm16", &json!([0.2, 0.4, 1.0]), None);
    assert_reads_back("float s<N> : half", &json!([-1.5, 65504.0, "inf"]), None);
    assert_reads_back("int s<N> : int8", &json!([-128, 127, 5]), None);
    assert_reads_back("int2 s<N> : int16", &json!([[-32768, 32767]]), None);
    assert_reads_back("uint s<N> : uint16", &json!([65535, 7, 9]), None);
    assert_reads_back("bool s<N> : uint8", &json!([true, false, true]), None);
}

#[test]
fn raw_files_and_numpy_hold_the_stored_form() {
    let levels = json!([0.0, 0.2, 1.0]);
    for (declaration, values, dtype, bytes) in [
        ("float s<N> : unorm8", &levels, "'|u1'", &[0, 51, 255][..]),
        ("float s<N> : unorm16", &levels, "'<u2'", &[0, 0, 51, 51, 255, 255]),
        ("float s<N> : half", &json!([-2.0]), "'<f2'", &[0, 0xc0]),
        ("int s<N> : int8", &json!([-1, 2]), "'|i1'", &[255, 2]),
        ("bool s<N> : uint8", &json!([true, false]), "'|b1'", &[1, 0]),
    ] {
        assert_eq!(saved(declaration, values, "o.bin"), bytes);
        let file = saved(declaration, values, "o.npy");
        assert!(file.ends_with(bytes) && String::from_utf8_lossy(&file).contains(dtype), "{declaration}");
    }
    assert_eq!(loaded("float s<N> : unorm8", "levels.npy"), levels);
    assert_eq!(loaded("float s<N> : half", "levels.npy"), json!([0.0, 51.0, 255.0]));
    assert_eq!(loaded("float s<W,H> : unorm8", "grid-i8.npy"), loaded("float s<W,H> : unorm8", "grey.png"));
    assert_says(&doubts("float s<N> : unorm16", "s.npy", sample("levels.npy"))[0], "where 65535 stands for 1");
    refused("bool s<N> : uint8", "s.bin", [1, 2], "bad-data", "2 at byte 1");
}

#[test]
fn loading_rounds_and_cuts() {
    assert_eq!(value("float s<N> : unorm8", "s.json", r#"[0.201, -3, 1e300, "NaN"]"#), json!([0.2, 0.0, 1.0, 0.0]));
    assert_eq!(value("float s<N> : half", "s.csv", "2049.5\n-1e300\n"), json!([2050.0, "-inf"]));
    assert_eq!(value("uint s<N> : uint8", "s.json", "[-1, 256, 4294967297]"), json!([0, 255, 255]));
    assert_eq!(loaded("int s<N> : int16", "stamps.npy"), json!([32767, -32768]));
    assert_eq!(loaded("float s<W,H> : unorm8", "reals.npy")[1], json!([1.0, 0.0, 0.0]));
    refused("int s<N> : int8", "s.json", "[1.5]", "bad-data", "a whole number");
}

#[test]
fn a_picture_loads_into_any_format() {
    for format in ["unorm8", "unorm16"] {
        let pixels = loaded(&format!("float4 s<W,H> : {format}"), "rgba.png");
        assert_eq!(pixels, json!([[[1.0, 0.0, 0.0, 1.0], [0.0, 0.2, 0.4, 0.0]]]));
    }
    assert_eq!(loaded("float3 s<N> : unorm8", "rgba.png"), json!([[1.0, 0.0, 0.0], [0.0, 0.2, 0.4]]));
    assert_eq!(loaded("float s<W,H> : unorm16", "deep.png"), loaded("float s<W,H>", "deep.png"));
    assert_eq!(loaded("float s<W,H> : unorm8", "mask.png")[1], json!([0.0, 1.0, 1.0]));
    assert_eq!(loaded("uint s<W,H> : uint8", "grey.png"), grid());
    assert_eq!(loaded("uint s<W,H> : uint8", "deep.png")[0], json!([255, 255, 255]));
    assert_eq!(loaded("long s<W,H>", "grey.png"), grid());
    assert_eq!(loaded("double s<W,H>", "deep.png")[0][0], 10000.0 / 65535.0);
}

#[test]
fn a_saved_picture_has_the_depth_of_its_format() {
    let samples = |declaration: &str, values| {
        let file = std::io::Cursor::new(saved(declaration, &values, "o.png"));
        let mut reader = png::Decoder::new(file).read_info().unwrap();
        let mut samples = vec![0; reader.output_buffer_size().unwrap()];
        reader.next_frame(&mut samples).unwrap();
        samples
    };
    assert_eq!(samples("float s<N> : unorm8", json!([0.2, 1.0])), [51, 255]);
    assert_eq!(samples("float s<N> : unorm16", json!([258.0 / 65535.0, 1.0])), [1, 2, 255, 255]);
    assert_eq!(samples("int s<N> : uint16", json!([1, 2])), [0, 1, 0, 2]);
    assert_eq!(samples("bool s<N> : uint8", json!([true, false])), [255, 0]);
    assert_eq!(samples("double s<N>", json!([0.2, 7.0])), [51, 255]);
    let photo = saved("float4 s<N> : unorm16", &json!([[0.2, 0.2, 0.2, 0.0]]), "o.jpg");
    assert_eq!(value("int4 s<N>", "s.jpg", photo), json!([[51, 51, 51, 255]]));
}
