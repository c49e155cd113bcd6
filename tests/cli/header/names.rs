//! Headers of programs whose names and text are as awkward for C as they can be.

use super::emit;
use crate::common::Folder;
use crate::common::c_hosts::{C99, CPP, compiler, host, link, succeed};

/// Keywords, macros, types, reserved forms, and names that are equal once they are tidied.
const NAMES: &str = "\
    class new this char long auto register restrict typeof namespace operator delete goto enum static NULL EOF errno \
    linux unix stdin I complex asm _Bool __x _x x x_ x__ x_2 x_2_ __ _1 __LINE__ __cplusplus int32_t uint32_t size_t \
    data size alldata nosize which names program CGIS_H CGIS_GPU CGIS_data_T st_mtime sa_handler si_pid M_PI bitand";

/// Includes whatever is likely to define macros, and then the header twice.
const USER: &str = "#include <errno.h>\n#include <math.h>\n#include <signal.h>\n#include <stdio.h>\n#include <iso646.h>\n\
    #include <sys/stat.h>\n#ifndef __cplusplus\n#include <complex.h>\n#endif\n\
    #include \"p.h\"\n#include \"p.h\"\nint main(void) { return 0; }\n";

#[test]
fn any_names_make_valid_c_and_cpp() {
    let names: Vec<_> = NAMES.split(' ').collect();
    let each = |form: &dyn Fn(&str) -> String| names.iter().map(|name| form(name)).collect::<String>();
    let fields = each(&|name| format!("int {name}; "));
    let interfaces = [
        (
            "data",
            format!(
                "struct {{ {fields} uint last; }} T; extern in T t; {}",
                each(&|it| format!("extern in int {it};"))
            ),
        ),
        ("size", each(&|name| format!("extern out bool2 of_{name}<{name}>;"))),
        ("__class", each(&|name| format!("struct {{ bool {name}; }} {name}; extern in {name} a{name};"))),
        ("alldata", "extern in int alldata<(4 /* ??/ */ */*é*/2)>;".into()),
        ("NULL", String::new()),
    ];
    let folder = Folder::with(&[("user.c", USER)]);
    for (name, interface) in interfaces {
        folder.write("p.cgis", format!("PROGRAM {name}; INTERFACE {interface} CODE CONTROL"));
        emit(&folder, "p.cgis", "p.h");
        for language in [C99, CPP, &["cc", "-std=gnu17"], &["c++", "-x", "c++", "-std=gnu++20"]] {
            succeed(compiler(&folder, language).args(["-fsyntax-only", "user.c"]));
        }
    }
}

const PROGRAM: &str = "PROGRAM odd;
//@ no run line = is a host's business
INTERFACE import \"a/same.cgish\"; extern inout Body bodies<2>;
CODE import \"b??-/same.cgish\";
CONTROL forall (b in bodies) step(b);
";

const HOST: &str = r#"#include "odd.h"
int main(void) {
    CGIS_odd_Body bodies[2] = {{{1, 2, 3}, {7, -1}}, {{4, 5, 6}, {0, -2}}};
    bool ok = register_program_odd(get_CGIS_program(CGIS_CPU)) && setup_init_odd();
    ok = ok && set_data_odd(CGIS_odd_bodies, bodies) && run_odd();
    ok = ok && bodies[0].tag.alive == 1 && bodies[0].place[2] > 5.5F && bodies[0].tag.class_ == 41;
    return ok && bodies[1].place[2] < 6.5F && bodies[1].tag.class_ == 40 ? 0 : 1;
}
"#;

#[test]
fn any_text_is_built_in_with_its_imports_and_structs_have_their_layout() {
    let folder = Folder::with(&[
        ("source/a/same.cgish", "struct { bool alive; int class; } Tag; struct { float3 place; Tag tag; } Body;"),
        ("source/b??-/same.cgish", "import \"../a/../c.cgish\";"),
        ("source/c.cgish", "procedure step(inout Body b) { if (b.tag.alive) b.place *= 2.0; b.tag.class += 42; }"),
        ("host.c", HOST),
    ]);
    let long = format!("// {}\r\n", "é1".repeat(3000));
    let comments = b"// \0 \xff\xfe1 \" \\\" ??/ ???) */ /* $name$ \x1b \\\n";
    folder.write("source/o\"dd.cgis", [long.as_bytes(), comments, PROGRAM.as_bytes()].concat());
    emit(&folder, "source/o\"dd.cgis", "odd.h");
    std::fs::remove_dir_all(folder.path("source")).unwrap();
    let header = folder.read("odd.h");
    assert!(header.lines().all(|line| line.len() < 4095 && line.bytes().all(|byte| (b' '..=b'~').contains(&byte))));
    for language in [C99, CPP] {
        link(&folder, language, &["host.c"]);
        succeed(&mut host(&folder, &[]));
    }
}

#[test]
fn a_struct_named_like_one_of_the_library_keeps_its_own_fields() {
    let program = "PROGRAM p; INTERFACE struct { IndexedInt theirs; float weight; } Indexed; extern out Indexed best;
        CODE import \"std/reduce.cgish\"; CONTROL best.theirs.index = indexed(0.5, 7).index;";
    let user = "#include \"p.h\"\nfloat f(CGIS_p_Indexed it) { return it.weight + (float)it.theirs.index; }\n";
    let folder = Folder::with(&[("p.cgis", program), ("user.c", user)]);
    emit(&folder, "p.cgis", "p.h");
    succeed(compiler(&folder, C99).args(["-fsyntax-only", "user.c"]));
}
