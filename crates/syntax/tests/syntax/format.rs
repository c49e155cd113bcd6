//! The formatter's style, case by case.

use cgis_syntax::{format, format_edits, parse};
use expect_test::{Expect, expect};

use crate::{in_body, in_control};

/// The formatted text, which must be stable.
#[track_caller]
fn formatted(text: &str) -> String {
    let once = format(text.as_bytes()).unwrap();
    assert_eq!(format(&once).unwrap(), once, "a second pass changes it");
    String::from_utf8(once).unwrap()
}

#[track_caller]
fn check(text: &str, expected: Expect) {
    expected.assert_eq(&formatted(text));
}

#[test]
fn sections_stand_at_the_margin_and_data_lines_up() {
    check(
        "\n\n  PROGRAM  p ; INTERFACE extern in float a < W , H >:packing (1)R; // first\n intern int3 b<( W+1 )>;//second\n\n\n\
         extern out bool c;struct{int i,j;}s; struct {\nint k;} t;\n// Kernels.\nCODE instance k < int,s > m;CONTROL",
        expect![[r#"
            PROGRAM p;

            INTERFACE
            extern in float a<W,H> : packing(1) R;  // first
            intern    int3  b<(W + 1)>;             //second

            extern out bool c;
            struct { int i, j; } s;
            struct {
                int k;
            } t;

            // Kernels.
            CODE
            instance k<int, s> m;

            CONTROL
        "#]],
    );
}

#[test]
fn operators_get_spaces_and_signs_do_not_merge() {
    check(
        &in_body(
            "\na=b- -c;a=- -b;a=+ +b;a=-+b;a=b--c;i ++;v : m=a# HINT;a=not(b)and~c;a=1max 2;a=1 . f;a=s [ i ] . x;",
        ),
        expect![[r#"
            procedure p() {
                a = b - -c;
                a = - -b;
                a = + +b;
                a = -+b;
                a = b - -c;
                i++;
                v:m = a # HINT;
                a = not (b) and ~c;
                a = 1 max 2;
                a = 1 .f;
                a = s[i].x;
            }
        "#]],
    );
}

#[test]
fn only_short_plain_bodies_stay_on_their_line() {
    check(
        "procedure a(){x=1;}procedure b(){\n\n}procedure c(){x=1;x=2;x=3;x=4;}procedure d()#HINT( cpu : never_inline ){\n\n\
         if(x){y=1;}else if(z){y=2;}\nelse\n{y=3;}if(x)y=1;else y=2;while(x)\ny=1;for(;;)if(x)break;do{x=1;}while(x);\n\n}",
        expect![[r#"
            procedure a() { x = 1; }
            procedure b() {}
            procedure c() {
                x = 1;
                x = 2;
                x = 3;
                x = 4;
            }
            procedure d() #HINT(cpu:never_inline) {
                if (x) {
                    y = 1;
                } else if (z) {
                    y = 2;
                } else {
                    y = 3;
                }
                if (x) y = 1;
                else y = 2;
                while (x)
                    y = 1;
                for (;;)
                    if (x) break;
                do { x = 1; } while (x);
            }
        "#]],
    );
}

#[test]
fn long_lines_wrap_at_the_loosest_place() {
    let each =
        |pattern: &str, glue: &str| (0..9).map(|n| pattern.replace('@', &n.to_string())).collect::<Vec<_>>().join(glue);
    let [params, sum] = [each("in float parameter@", ","), each("weight@*sample@", "+")];
    let (choices, iterators) = (each("k==@?first@", ":"), each("item@ in Stream@", ","));
    check(
        &format!("procedure p({params}){{float total={sum};pick={choices}:0;}}"),
        expect![[r#"
        procedure p(in float parameter0, in float parameter1, in float parameter2, in float parameter3, in float parameter4,
                    in float parameter5, in float parameter6, in float parameter7, in float parameter8) {
            float total = weight0 * sample0 + weight1 * sample1 + weight2 * sample2 + weight3 * sample3 + weight4 * sample4
                          + weight5 * sample5 + weight6 * sample6 + weight7 * sample7 + weight8 * sample8;
            pick = k == 0 ? first0 : k == 1 ? first1 : k == 2 ? first2 : k == 3 ? first3 : k == 4 ? first4 : k == 5 ? first5
                   : k == 6 ? first6 : k == 7 ? first7 : k == 8 ? first8 : 0;
        }
    "#]],
    );
    check(
        &in_control(&format!("forall({iterators})k(item0);")),
        expect![[r#"
        PROGRAM p;

        INTERFACE

        CODE

        CONTROL
        forall (item0 in Stream0, item1 in Stream1, item2 in Stream2, item3 in Stream3, item4 in Stream4, item5 in Stream5,
                item6 in Stream6, item7 in Stream7, item8 in Stream8)
            k(item0);
    "#]],
    );
}

#[test]
fn the_authors_breaks_in_lists_and_before_operators_stay() {
    check(
        &in_body("\ngather p:a<-1,0>,\nb<1,0>;x=a+\nb;m t={\n[1,0],\n[0,1]\n};y=\nf(a,\nb\n);z\n.x\n=1\n;"),
        expect![[r#"
            procedure p() {
                gather p: a<-1,0>,
                          b<1,0>;
                x = a
                    + b;
                m t = {
                    [1, 0],
                    [0, 1]
                };
                y =
                    f(a,
                      b);
                z.x = 1;
            }
        "#]],
    );
}

#[test]
fn a_gather_in_rows_shows_its_stencil() {
    check(
        &in_body("gather p:north<0,-1>,\nw<-1,0>,e<+1,0>,\ns<0,1>;gather p:a<0,1>,b<1,1>,\nc<1,-1>;"),
        expect![[r#"
        procedure p() {
            gather p:          north<0,-1>,
                      w<-1,0>,              e<+1,0>,
                               s<0,1>;
            gather p: a<0,1>, b<1,1>,
                      c<1,-1>;
        }
    "#]],
    );
}

#[test]
fn comments_keep_their_lines() {
    check(
        &in_body(
            "// opens\nf( /* a */ a , /* b */ b /* c */ );\n\n\nx=a+ // why\nb;if(x) // so\n{y=1;\n// closes\n}\n//@  faulty(\n",
        ),
        expect![[r#"
            procedure p() {  // opens
                f(/* a */ a, /* b */ b /* c */);

                x = a +  // why
                    b;
                if (x)  // so
                {
                    y = 1;
                    // closes
                }
                //@  faulty(
            }
        "#]],
    );
}

#[test]
fn line_ends_the_mark_and_foreign_bytes_stay() {
    for end in ["\n", "\r\n", "\r"] {
        let bytes = |text: &str| {
            let lines = format!("\u{feff}// \u{fffd}{end}{}", text.replace('\n', end));
            [lines.as_bytes(), b"/* caf\xE9 \xF0\x9F */", end.as_bytes()].concat()
        };
        let found = format(&bytes("const int a=1;const int b=2; \n\n\n")).unwrap();
        assert_eq!(found, bytes("const int a = 1;\nconst int b = 2;\n\n"));
    }
    assert_eq!(formatted(" /*a*/const int a=1;"), "/*a*/ const int a = 1;\n");
    assert_eq!(formatted("//a\r\n //b\n //c"), "//a\r\n//b\n//c\n");
    assert_eq!([formatted(" \n\n"), formatted("\u{feff}")], ["", "\u{feff}"]);
}

#[test]
fn edits_are_minimal_and_never_split_a_crlf() {
    let edits = format_edits(&parse("//a\r\n\r\n\r\n  const int a  =1; \r\n")).unwrap();
    let found: Vec<_> = edits.iter().map(|edit| format!("{:?} {:?}", edit.range, edit.text)).collect();
    assert_eq!(found, ["7..11 \"\"", "23..24 \"\"", "25..25 \" \"", "27..28 \"\""]);
}

#[test]
fn a_syntax_error_stops_it() {
    assert_eq!(*format(b"const int a=;").unwrap_err(), parse("const int a=;").errors()[0]);
}

#[test]
fn lengths_and_extremum_assignments_stay_tight() {
    check(
        "const int A=1,B [ 2 ]={A,-A};struct{float w [A+1] [2],x;}s;intern float f [9] <N>:half;\n\
         procedure p(in float a [2] <_>){const float2x2 m={{1,0},\n{0,1}};a [i] . x   min=-1;}",
        expect![[r#"
            const int A = 1, B[2] = {A, -A};
            struct { float w[A + 1][2], x; } s;
            intern float f[9]<N> : half;
            procedure p(in float a[2]<_>) {
                const float2x2 m = {{1, 0},
                                    {0, 1}};
                a[i].x min= -1;
            }
        "#]],
    );
}
