//! `.npy`, `.npz` and `.bin`.

use serde_json::json;

use super::{bodies, grid, keeper, load, loaded, reals, refused, sample, value};
use crate::assert_says;

#[test]
fn any_number_type_byte_order_and_layout_is_read() {
    for kind in ["i1", "u2", "i8", "u8", "f2", "f8", "big", "fortran"] {
        assert_eq!(loaded("int s<W,H>", &format!("grid-{kind}.npy")), grid(), "{kind}");
    }
    assert_eq!(loaded("uint3 s<N>", "grid.npz"), grid());
    assert_eq!(loaded("float s<W,H>", "reals.npy"), reals());
    assert_eq!(loaded("bool s<W,H>", "mask.npy"), json!([[false, false, false], [false, true, true]]));
    assert_eq!(loaded("int2 s<W,H,D>", "block.npy"), json!([[[[0, 1], [2, 3], [4, 5]]], [[[6, 7], [8, 9], [10, 11]]]]));
    assert_eq!(loaded("float2 s<N>", "complex.npy"), json!([[1.0, 2.0], [3.0, -4.0]]));
    assert_eq!(loaded("float s", "single.npy"), json!(0.25));
}

#[test]
fn fields_go_by_name() {
    assert_eq!(loaded("body s<N>", "bodies.npy"), bodies());
    assert_eq!(loaded("body s<N>", "fields.npz"), bodies());
}

#[test]
fn an_archive_holds_all_inputs_or_outputs() {
    let folder = keeper("int s<W,H>");
    folder.write("in.npz", sample("inputs.npz"));
    folder.run(&["--inputs", "in.npz", "--outputs", "out.npz"]).report();
    assert_eq!(folder.results(&["--inputs", "out.npz"]).1, json!({"s": grid()}));
    folder.write("in.npz", sample("grid.npz"));
    assert_says(&folder.run(&["--inputs", "in.npz"]).error("bad-data")["message"], "called `arr_0`");
}

#[test]
fn an_array_that_does_not_fit_is_refused() {
    for (declaration, name, code, words) in [
        ("int s<W,H>", "reals.npy", "bad-data", "0.5 for `s` at [0, 0]"),
        ("int s<W,H>", "huge.npy", "bad-data", "1099511627776 for `s` at [1, 0]"),
        ("bool s<W,H>", "grid-i1.npy", "bad-data", "2 for `s` at [0, 1]"),
        ("float s<N>", "complex.npy", "bad-data", "`<c16`"),
        ("float s<N>", "objects.npy", "bad-data", "Python objects"),
        ("float s<N>", "bodies.npy", "bad-data", "has the fields `live`, `tag` and `at`"),
        (
            "int2 s<W,H>",
            "grid-i1.npy",
            "size-mismatch",
            "(2, 3), but `s` is a 2-D stream of `int2` and needs (H, W, 2)",
        ),
        ("int s<2,3>", "grid-i1.npy", "size-mismatch", "3 columns"),
        ("int4 s<N>", "grid.bin", "size-mismatch", "24 bytes"),
        ("bool s<N>", "grid.bin", "bad-data", "2 at byte 4"),
        ("int s<W,H>", "grid.bin", "size-mismatch", "does not say what `W` and `H` are"),
        ("int s<N,N>", "grid.bin", "size-mismatch", "cannot be N × N"),
        ("int s<4,H>", "grid.bin", "size-mismatch", "cannot be 4 × H"),
    ] {
        refused(declaration, name, sample(name), code, words);
    }
}

#[test]
fn raw_words_take_their_sizes_from_elsewhere() {
    assert_eq!(loaded("int s<N>", "grid.bin"), json!([1, 2, 3, 4, 5, 6]));
    let (outcome, folder) = load("int s<W,H>", "s.bin", sample("grid.bin"), &["--set", "H=2"]);
    assert_eq!(outcome.report()["sizes"], json!({"W": 3, "H": 2}));
    assert_eq!(folder.read_json("out.json")["s"], grid());
    assert_eq!(super::value("int s<N,N>", "s.bin", &sample("grid.bin")[..16]), json!([[1, 2], [3, 4]]));
}

#[test]
fn a_header_that_claims_too_much_is_refused() {
    let npy = |shape: &str| {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n");
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat()
    };
    refused("float s<W,H>", "s.npy", npy("(99999999999, 99999999999)"), "limit", "2 GiB");
    refused("float s<W,H>", "s.npy", npy("(20000, 20000)"), "bad-data", "cut short");
    refused("float s<W,H>", "s.npy", npy(&"(".repeat(9000)), "bad-data", "nests too deep");
    refused("float s<W,H>", "s.npy", npy(&"{".repeat(11)), "bad-data", "nests too deep");
    let hidden = format!("('{}', {}", ")".repeat(60), "(".repeat(60));
    refused("float s<W,H>", "s.npy", npy(&hidden), "bad-data", "nests too deep");
    refused("float s<W,H>", "s.npy", npy("(0, 3)"), "size-mismatch", "no elements");
    let mut zip = sample("grid.npz");
    let size = zip.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap() + 24;
    zip[size..size + 4].copy_from_slice(&0xF000_0000_u32.to_le_bytes());
    refused("int s<W,H>", "s.npz", zip, "limit", "2 GiB");
}

#[test]
fn a_header_of_the_first_version_is_in_latin_1() {
    let header = b"{'descr': [('gr\xf6\xdfe', '<i4'), ('s', '<i4')], 'fortran_order': False, 'shape': (1,), }\n";
    let file = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header, &[1, 0, 0, 0, 7, 0, 0, 0]].concat();
    assert_eq!(value("int s<N>", "a.npy", file), json!([7]));
}
