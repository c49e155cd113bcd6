//! `.csv` and its kin.

use serde_json::{Value, json};

use super::{bodies, grid, load, loaded, reals, refused, sample, value};

#[test]
fn what_numpy_and_pandas_write_is_read() {
    for name in ["savetxt.txt", "pandas.csv", "pandas-german.csv", "pandas-wide.tsv"] {
        assert_eq!(loaded("float s<W,H>", name), reals(), "{name}");
    }
    assert_eq!(loaded("int s<W,H>", "savetxt.csv"), grid());
    assert_eq!(loaded("body s<N>", "bodies.csv"), bodies());
    refused("float s<W,H>", "s.csv", sample("pandas-gaps.csv"), "bad-data", "column 3 is empty");
    refused("float s<W,H>", "s.csv", sample("pandas-numbered.csv"), "bad-data", "the numbers that pandas gives");
}

#[test]
fn a_first_row_that_may_number_the_columns_is_never_taken_silently() {
    let warnings = |declaration, text: &[u8]| {
        let report = load(declaration, "s.csv", text, &[]).0.report();
        let brief = |found: &Value| json!([found["severity"], found["code"], found["line"]]);
        let in_table = report["diagnostics"].as_array().unwrap().iter().filter(|found| found["file"] == "s.csv");
        in_table.map(brief).collect::<Vec<_>>()
    };
    for (declaration, text) in [
        ("int s<W,H>", &sample("pandas-integers.csv")[..]),
        ("float2 s<N>", b"0,1\n7,0.5\n8,2.0\n"),
        ("int s<N>", b"0\n7\n"),
        ("float s<N>", b"0\n0.5\n"),
    ] {
        assert_eq!(warnings(declaration, text), [json!(["warning", "bad-data", 1])], "{declaration}");
    }
    assert_eq!(loaded("int s<W,H>", "pandas-integers.csv"), json!([[0, 1, 2], [1, 2, 3], [4, 5, 6]]));
    for text in ["0.0,1\n2,3\n", "a,b\n0,1\n2,3\n", "1,2\n3,4\n", "0,1\n", "0\n0.5\n1\n"] {
        assert_eq!(warnings("float s<W,H>", text.as_bytes()), [] as [Value; 0], "{text:?}");
    }
    assert_eq!(warnings("int s<N>", b"0.0\n7\n"), [] as [Value; 0]);
}

#[test]
fn a_table_as_people_save_it_reads_like_a_clean_one() {
    for text in [
        "1.5,2\n-3,4.25",
        "\u{feff}a,b\r\n1.5,2\r\n\r\n-3,4.25\r\n,\r\n",
        "sep=;\r\n1,5;2;\r\n-3;4,25;\r\n",
        "Readings; of 2024, in volts\n\nleft,right\n(V),(V)\n1.5, 2\n-3, 4.25\n",
        "Readings,\n\"a, b\",c\n\"1,5\",\"2\"\n\"-3\",\"4,25\"\n",
        "Two short rows of numbers\n  1,5   2\n  \u{2212}3   4,25\n",
        "+1.5E+00\t2\r-3\t4.25\r",
    ] {
        assert_eq!(value("float s<W,H>", "S.CSV", text), json!([[1.5, 2.0], [-3.0, 4.25]]), "{text:?}");
    }
}

#[test]
fn a_line_is_a_column_or_a_row() {
    for text in [
        "1.5\n2\n",
        "1.5,2\n",
        "Week 3\n\"\"\nvolts\n1.5\n2\n",
        "volts\n1,5\n2\n",
        "time,s\n12:00,1.5\n12:01,2\n",
        ",0\n0,1.5\n1,2\n",
    ] {
        assert_eq!(value("float s<N>", "s.csv", text), json!([1.5, 2.0]), "{text:?}");
    }
    assert_eq!(value("int2 s<N>", "s.csv", "y,x\n1,2\n"), json!([[2, 1]]));
}

#[test]
fn fields_that_a_header_does_not_name_are_set_like_any_other() {
    let (outcome, folder) = load("body s<N>", "s.csv", "Y,X\n2,1\n", &["--set", "s.tag=5"]);
    assert_eq!(outcome.report()["generated"], json!(["s.live"]));
    let body = &folder.read_json("out.json")["s"][0];
    assert_eq!((&body["at"], &body["tag"]), (&json!([1.0, 2.0]), &json!(5)));
}

#[test]
fn a_struct_is_saved_under_a_header() {
    let (_, folder) = load("body s<N>", "s.npy", sample("bodies.npy"), &["--save", "s=o.csv"]);
    assert_eq!(folder.read("o.csv"), "at.x,at.y,tag,live\n1.5,2.5,7,true\n3.5,4.5,-8,false\n");
}

#[test]
fn a_faulty_table_is_refused_at_its_place() {
    for (declaration, text, code, at, words) in [
        ("int s<W,H>", "1,2\r\n\r\n3,1.5\r\n", "bad-data", [3, 3], "`1.5`, which does not fit `int`"),
        ("int s<W,H>", "1,x\n3,4\n", "bad-data", [1, 3], "this cell is `x`"),
        ("int s<W,H>", "1,2\n3\n", "size-mismatch", [2, 1], "1 cell, but the first has 2"),
        ("int s<N>", "#N/A\n3\n", "bad-data", [1, 1], "`#N/A`"),
        ("int s<N>", "a\n1\n\"\"\n3\n", "bad-data", [3, 1], "is empty"),
        ("float s<N>", "a\nabout 1\n2\n", "bad-data", [2, 1], "`about 1`"),
        ("float s<N>", "s\nlost\n2\n", "bad-data", [2, 1], "`lost`"),
        ("float s<N>", "１．５\n2\n", "bad-data", [1, 1], "needs a number"),
        ("int s<W,H>", "1.000;2\n3;4\n", "bad-data", [1, 1], "may separate thousands"),
        ("float s<N>", "1e39\n", "bad-data", [1, 1], "does not fit `float`"),
        ("float s<N>", "1,5\n2,5\n", "size-mismatch", [1, 1], "2 rows of 2 columns"),
        ("float s<W,H>", "\"1,234\",5\n", "bad-data", [1, 2], "may separate thousands"),
        ("float s<W,H>", "1.234;5,5\n", "bad-data", [1, 7], "has a point"),
        ("body s<N>", "x,y,tga,live\n1,2,3,1\n", "bad-data", [1, 1], "lacks `tag` for `s`, but has `tga`"),
        ("body s<N>", "tag,tag\n1,2\n", "bad-data", [1, 1], "two columns"),
        ("float s<N>", "volts\n", "bad-data", [1, 1], "no numbers"),
    ] {
        let error = refused(declaration, "s.csv", text, code, words);
        assert_eq!(json!([error["file"], error["line"], error["column"]]), json!(["s.csv", at[0], at[1]]), "{text:?}");
    }
}
