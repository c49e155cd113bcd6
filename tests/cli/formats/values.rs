//! Arrays, matrices and 64-bit numbers in files.

use serde_json::{Value, json};

use super::{assert_reads_back, doubts, loaded, refused, sample, saved, value};
use crate::assert_says;

fn edges() -> Value {
    json!([
        {"ends": [{"id": 1, "at": [0.0, 1.0]}, {"id": 2, "at": [2.0, 3.0]}], "live": true},
        {"ends": [{"id": 3, "at": [4.0, 5.0]}, {"id": u64::MAX, "at": [6.0, 7.0]}], "live": false},
    ])
}

#[test]
fn every_digit_reads_back() {
    assert_reads_back("double s<N>", &json!([0.1, -0.0, 5e-324, f64::MAX, 1.0 / 3.0, "NaN", "-inf"]), None);
    assert_reads_back("long2 s<N>", &json!([[i64::MIN, i64::MAX], [(1_i64 << 53) + 1, -1]]), None);
    assert_reads_back("ulong s", &json!(u64::MAX), None);
}

#[test]
fn arrays_and_matrices_read_back() {
    assert_reads_back("int s[3]<N>", &json!([[0, 1, 2], [3, 4, 5]]), None);
    assert_reads_back("bool2 s[2][1]", &json!([[[true, false]], [[false, false]]]), None);
    assert_reads_back(
        "double2x2 s<W,H>",
        &json!([[[[1.5, 2.0], [3.0, 4.0]]], [[[5.0, 6.0], [7.0, 0.1]]]]),
        Some("W=1"),
    );
    assert_reads_back("edge s<N>", &edges(), None);
    assert_reads_back("edge s[2]<N>", &json!([edges(), edges(), edges()]), None);
}

#[test]
fn numpy_has_them_on_the_last_axes() {
    assert_eq!(loaded("long s<N>", "stamps.npy"), json!([(1_i64 << 53) + 1, i64::MIN]));
    let matrices = json!([[[0.0, 1.0], [2.0, 3.0]], [[4.0, 5.0], [6.0, 7.0]]]);
    for declaration in ["float2x2 s<N>", "double2x2 s[2]", "float s[2][2]<N>", "float s[2]<W,H>"] {
        assert_eq!(loaded(declaration, "matrices.npy"), matrices, "{declaration}");
    }
    assert_eq!(loaded("edge s<N>", "edges.npy"), edges());
    assert_eq!(loaded("double2 s<N>", "complex.npy"), json!([[1.0, 2.0], [3.0, -4.0]]));
    let file = saved("double2x2 s<N>", &matrices, "o.npy");
    let header = String::from_utf8_lossy(&file).replace(' ', "");
    assert!(header.contains("'<f8'") && header.contains("(2,2,2"), "{header}");
    assert!(file.ends_with(&[6.0, 7.0].map(f64::to_le_bytes).concat()));
}

#[test]
fn a_table_names_the_elements_of_an_array() {
    let table = saved("int2 s[2]<N>", &json!([[[1, 2], [3, 4]]]), "o.csv");
    assert_eq!(table, b"s[0].x,s[0].y,s[1].x,s[1].y\n1,2,3,4\n");
    assert_eq!(value("int s[2]<N>", "s.csv", "s_1,note,s_0\n2,hello,1\n"), json!([[1, 2]]));
    assert_eq!(value("long s<N>", "s.txt", "9.007199254740993000e+15\n"), json!([(1_i64 << 53) + 1]));
}

#[test]
fn what_does_not_fit_is_refused() {
    refused(
        "float s[3]<N>",
        "s.json",
        "[[1, 2, 3], [4, 5]]",
        "bad-data",
        "`s[1]` should be a `float[3]`, an array of 3",
    );
    refused("float2x2 s", "s.json", "[[1, 2], [3, true]]", "bad-data", "`s[1][1]` should be a number");
    refused("long s", "s.json", "9223372036854775808", "bad-data", "does not fit `long`");
    refused("long s", "s.json", "9007199254740993.5", "bad-data", "a whole number");
    refused("double s<N>", "s.csv", "1\n1e999\n", "bad-data", "does not fit `double`");
    refused("ulong s<N>", "s.npy", sample("stamps.npy"), "bad-data", "-9223372036854775808 for `s` at [1]");
    refused("float3x3 s<N>", "s.npy", sample("matrices.npy"), "size-mismatch", "needs (N, 3, 3)");
    refused("edge s[3]", "s.npy", sample("edges.npy"), "size-mismatch", "needs (3,)");
    refused("double s<N>", "s.bin", [0; 12], "size-mismatch", "a multiple of 8");
    refused("float s[3]<W,H>", "s.png", sample("rgba.png"), "bad-data", "which is an array");
}

#[test]
fn a_whole_number_that_loses_digits_gets_a_warning() {
    for (name, content) in [("s.json", "[1, 16777217]"), ("s.csv", "1\n16777217\n")] {
        assert_says(&doubts("float s<N>", name, content)[0], "16777217 for `s`, which becomes 16777216 as a `float`");
        assert_eq!(doubts("double s<N>", name, content), [""; 0]);
    }
    assert_says(&doubts("double s<N>", "s.npy", sample("stamps.npy"))[0], "becomes 9007199254740992");
    assert_eq!(doubts("float s<N>", "s.json", "[1000000000000, 16777216.5, 0.1]"), [""; 0]);
}
