//! Snapshots of shaders. Every one is also validated, in the versions for a small software driver and for a large GPU.

mod values;

use std::sync::Arc;

use cgis_hir::{Database, NoFiles, lower};
use cgis_ir::{Profile, Size, SizeRule};
use cgis_opt::Plan;
use cgis_opt::schedule::{Capacity, Schedule, Target};
use expect_test::{expect, expect_file};
use wgpu::naga;

use crate::{Dialect, Shader};

const NVIDIA: Dialect = Dialect {
    funnel_shifts: true,
    extremes_skip_nan: true,
    loses_negations: true,
    splits_fma: false,
    adds_floats: true,
    is_sliced: false,
};
const GUARDED: Target = Target { is_guarded: true, ..Target::LARGE_GPU };

/// The shader of a program's first kernel on streams, with 8 for each size that is no number.
fn shader_for(target: Target, dialect: Dialect, [interface, code, control]: [&str; 3]) -> String {
    let text = format!("PROGRAM p; INTERFACE {interface} CODE {code} CONTROL {control}");
    let db = Database::new(Arc::new(NoFiles));
    let program = Arc::new(lower(&db, db.scratch("p.cgis", &text), Profile::Wgpu).unwrap()).with_hints(Profile::Wgpu);
    let size = |size: &Size| if let SizeRule::Fixed(value) = size.rule { value } else { 8 };
    let plan = Plan::new(program.clone(), &program.sizes.values().iter().map(size).collect::<Vec<_>>());
    let small = Target { is_software: true, capacity: Capacity { bindings: 4, ..Capacity::AMPLE }, ..target };
    let [_, text] = [small, target].map(|target| {
        let id = program.kernels.ids().find(|&id| plan.kernel(id).scalar_map().is_none()).unwrap();
        let text = Shader::new(&plan, id, &Schedule::propose(&plan, plan.kernel(id), target), dialect).text;
        let module = naga::front::wgsl::parse_str(&text).unwrap_or_else(|it| panic!("{}", it.emit_to_string(&text)));
        naga::valid::Validator::new(Default::default(), naga::valid::Capabilities::all()).validate(&module).unwrap();
        text
    });
    text
}

fn shader(sections: [&str; 3]) -> String {
    shader_for(Target::LARGE_GPU, Dialect::default(), sections)
}

/// The function for a kernel that computes `r`, of the first type, from `a` and `b`, of the second.
fn function_for(dialect: Dialect, [result, operand]: [&str; 2], body: &str) -> String {
    let interface = format!("extern in {operand} A<N>, B<N>; extern out {result} R<N>;");
    let code = format!("procedure k(in {operand} a, in {operand} b, out {result} r) {{ {body} }}");
    let text =
        shader_for(Target::LARGE_GPU, dialect, [&interface, &code, "forall (a in A, b in B, r in R) k(a, b, r);"]);
    let start = text.find("fn k_").unwrap();
    text[start..start + text[start..].find("\n}").unwrap() + 3].to_owned()
}

fn function(types: [&str; 2], body: &str) -> String {
    function_for(Dialect::default(), types, body)
}

#[test]
fn a_stencil_takes_a_column_of_elements() {
    let code = "procedure smooth(inout float cell) { gather cell: above<0,-1>; cell += above; }";
    let text = shader(["extern inout float cells<W,H>;", code, "forall (c in cells) smooth(c);"]);
    expect_file!["snapshots/stencil.wgsl"].assert_eq(&text);
}

#[test]
fn a_guarded_loop_draws_on_a_budget_and_counts_its_operations() {
    let code = "procedure grow(inout int n, in int limit) { while (n < limit) if (n > 0) n *= 3; else n += 3; }";
    let sections = ["extern inout int values<N>; extern in int limit;", code, "forall (v in values) grow(v, limit);"];
    expect_file!["snapshots/guarded.wgsl"].assert_eq(&shader_for(GUARDED, Dialect::default(), sections));
}

#[test]
fn a_sum_reads_neighbouring_values_in_neighbouring_lanes() {
    let code = "procedure add(in float next, reduce float sum) { sum += next; }";
    let text =
        shader(["extern in float values<N>; extern out float total;", code, "forall (v in values) add(v, total);"]);
    expect_file!["snapshots/sum.wgsl"].assert_eq(&text);
}

#[test]
fn a_scan_of_structs_moves_quads() {
    let interface = "struct { float2 v; int n; } Pair; extern in Pair values<N>; extern out Pair sums<N>;";
    let code = "procedure add(in Pair next, reduce Pair sum) { sum.v += next.v; sum.n += next.n; }";
    expect_file!["snapshots/scan.wgsl"].assert_eq(&shader([
        interface,
        code,
        "scan (v in values, s in sums) add(v, s);",
    ]));
}

#[test]
fn a_combining_store_of_floats_compares_and_exchanges() {
    let code = "procedure drop(in int at, inout float bins<_>) { float one = 1; writeback bins += one<at>; }";
    let text =
        shader(["extern in int places<N>; extern inout float bins<M>;", code, "forall (p in places) drop(p, bins);"]);
    expect_file!["snapshots/scatter.wgsl"].assert_eq(&text);
}

#[test]
fn the_terms_of_a_matrix_product_are_unrolled_for_a_gpu() {
    let text = shader(["extern inout float m<256,256> : matrix;", "", "matmatmul(m, m, m);"]);
    assert!(text.contains("let k = 15;"), "{text}");
}

#[test]
fn values_keep_the_names_of_their_variables() {
    let body = "float2 gap = a - b; float far = gap \\ gap; if (far > 1) r = sqrt(far) * 2; else r = 0;";
    expect![[r#"
        fn k_(given: Inputs) -> f32 {
            let a_ = given.A_;
            let b_ = given.B_;
            let gap_x_ = a_.x - b_.x;
            let gap_y_ = a_.y - b_.y;
            let far_ = (gap_x_ * gap_x_) + (gap_y_ * gap_y_);
            var r_ = 0.0f;
            if far_ > 1.0f {
                let r_2 = sqrt(far_) * 2.0f;
                r_ = r_2;
            }
            return r_;
        }
    "#]]
    .assert_eq(&function(["float", "float2"], body));
}

#[test]
fn a_loop_that_may_not_end_has_an_exit_that_the_driver_cannot_see_through() {
    expect![[r#"
        fn k_(given: Inputs) -> i32 {
            let a_ = given.A_;
            let b_ = given.B_;
            var r_ = a_;
            var t1 = 0u;
            loop {
                t1 += 2u;
                if (!(b_ != r_)) | ((t1 & bits1) != 0u) {
                    break;
                }
                let r_2 = r_ + 2i;
                r_ = r_2;
            }
            is_cut = is_cut | (t1 == bits1);
            return r_;
        }
    "#]]
    .assert_eq(&function(["int", "int"], "r = a; while (r != b) r += 2;"));
    expect![[r#"
        fn k_(given: Inputs) -> i32 {
            let a_ = given.A_;
            let b_ = given.B_;
            var r_ = 0i;
            var i_ = 0i;
            loop {
                if !(i_ < b_) {
                    break;
                }
                let r_2 = a_ + r_;
                let i_2 = i_ + 1i;
                r_ = r_2;
                i_ = i_2;
            }
            return r_;
        }
    "#]]
    .assert_eq(&function(["int", "int"], "r = 0; for (int i = 0; i < b; i++) r += a;"));
}

#[test]
fn a_hint_keeps_a_procedure_as_one_function() {
    let code = "procedure cube(in float v, out float r) #HINT(never_inline) { r = v * v * v; } \
                procedure k(inout float e) { e = cube(e) + cube(e + 1); }";
    let text = shader(["extern inout float S<N>;", code, "forall (e in S) k(e);"]);
    assert_eq!((text.matches("fn cube_").count(), text.matches("= cube_(").count()), (1, 2), "{text}");
}

#[test]
fn nvidia_gets_no_vector_division_of_integers() {
    expect![[r#"
        fn k_(given: Inputs) -> vec2<i32> {
            let a_ = given.A_;
            let b_ = given.B_;
            let r_x_ = (a_.x / b_.x) + (a_.x % b_.x);
            let r_y_ = (a_.y / b_.y) + (a_.y % b_.y);
            return vec2<i32>(r_x_, r_y_);
        }
    "#]]
    .assert_eq(&function(["int2", "int2"], "r = a / b + a % b;"));
}

#[test]
fn nvidia_gets_no_select_between_bool_vectors() {
    expect![[r#"
        fn k_(given: Inputs) -> vec2<bool> {
            let a_ = given.A_;
            let b_ = given.B_;
            let r_x_ = select(a_.x, a_.y, b_.x);
            let r_y_ = select(a_.y, a_.x, b_.y);
            return vec2<bool>(r_x_, r_y_);
        }
    "#]]
    .assert_eq(&function(["bool2", "bool2"], "r = a; r:b = a.yx;"));
}

#[test]
fn nvidia_gets_no_bools_in_workgroup_memory() {
    let control = "forall (y < 8) #HINT(share_loop=4) {
        bool seen = false;
        for (int x = 0; x < 100; x++) seen = seen or a[x, y] == 7;
        found[y] = seen;
    }";
    let text = shader(["extern in int a<100,8>; extern out bool found<8>;", "", control]);
    let arrays: Vec<&str> = text.lines().filter(|line| line.starts_with("var<workgroup>")).collect();
    assert_eq!(arrays, ["var<workgroup> parts_: array<u32, 256>;"]);
}

#[test]
fn nvidia_gets_no_abs_of_an_int() {
    expect![[r#"
        fn k_(given: Inputs) -> u32 {
            let a_ = given.A_;
            let b_ = given.B_;
            let t1 = bitcast<u32>(a_ + b_);
            let r_ = min(t1, 0u - t1);
            return r_;
        }
    "#]]
    .assert_eq(&function(["uint", "int"], "r = abs(a + b);"));
}

#[test]
fn nvidia_gets_rotations_as_shifts_of_64_bits() {
    let body = "r = (a <<< b) ^ (b >>> a) ^ (a <<< 3);";
    expect![[r#"
        fn k_(given: Inputs) -> u32 {
            let a_ = given.A_;
            let b_ = given.B_;
            let t1 = u32((((u64(a_) << 32u) | u64(a_)) << (b_ & 31u)) >> 32u) ^ u32(((u64(b_) << 32u) | u64(b_)) >> (a_ & 31u));
            let r_ = t1 ^ ((a_ << 3u) | (a_ >> 29u));
            return r_;
        }
    "#]].assert_eq(&function_for(NVIDIA, ["uint", "uint"], body));
    expect![[r#"
        fn k_(given: Inputs) -> u32 {
            let a_ = given.A_;
            let b_ = given.B_;
            let t1 = ((a_ << (b_ & 31u)) | (a_ >> ((32u - b_) & 31u))) ^ ((b_ << ((32u - a_) & 31u)) | (b_ >> (a_ & 31u)));
            let r_ = t1 ^ ((a_ << 3u) | (a_ >> 29u));
            return r_;
        }
    "#]].assert_eq(&function(["uint", "uint"], body));
}

#[test]
fn floats_are_spelt_so_that_no_driver_folds_them() {
    expect![[r#"
        fn k_(given: Inputs) -> f32 {
            let a_ = given.A_;
            let b_ = given.B_;
            let t1 = b_ + bitcast<f32>(bits7f800000);
            var r_ = t1;
            if !(a_ == b_) {
                r_ = a_ / bitcast<f32>(bits0);
            }
            return r_;
        }
    "#]]
    .assert_eq(&function(["float", "float"], "r = a != b ? a / 0 : b + 1e30 * 1e30;"));
}

#[test]
fn a_store_to_one_component_of_a_table_in_place_writes_only_that() {
    let code = "procedure step(inplace float2 table<_>, in int i) { table[i].y = table[i - 1].x; table[i].y *= 2; }";
    let interface = "extern inout float2 table<N>; extern in int count;";
    let text = shader([interface, code, "forall (i < count) step(table, i);"]);
    expect_file!["snapshots/in_place.wgsl"].assert_eq(&text);
}

#[test]
fn printing_and_asserting_write_to_a_log() {
    let control = "forall (v in values) { if (v > 9) print(\"large\", v); assert(v >= 0, v); }";
    expect_file!["snapshots/log.wgsl"].assert_eq(&shader(["extern in float values<N>;", "", control]));
}

#[test]
fn a_scan_along_y_walks_down_columns() {
    let code = "procedure add(in float next, reduce float sum) { sum += next; }";
    let interface = "extern in float values<W,100>; extern out float sums<W,100>;";
    let text = shader([interface, code, "scan y reverse (v in values, s in sums) add(v, s);"]);
    expect_file!["snapshots/columns.wgsl"].assert_eq(&text);
}

#[test]
fn only_the_names_from_the_source_are_left_out_to_compare_shaders() {
    let [first, renamed, other] =
        ["a_ = b_2 + a_ * t1;", "x_3 = y_ + x_3 * t1;", "a_ = b_2 + b_2 * t1;"].map(crate::without_names);
    assert_eq!([first, renamed, other], ["#0 = #1 + #0 * t1;", "#0 = #1 + #0 * t1;", "#0 = #1 + #1 * t1;"]);
}

#[test]
fn what_may_be_a_negation_is_hidden_from_nvidias_min_and_max() {
    let sections = ["extern inout int a<N>, b<N>;", "", "forall (x in a, y in b) x = -x min y max indexX(x) + 1;"];
    let extremes = |dialect| {
        let text = shader_for(Target::LARGE_GPU, dialect, sections);
        text.lines().find(|line| line.contains("max(min(")).unwrap_or_else(|| panic!("{text}")).trim().to_owned()
    };
    expect!["let x_2 = max(min(y_, (-x_) ^ i32(bits0)), position.x + 1i);"].assert_eq(&extremes(NVIDIA));
    assert!(!extremes(Dialect::default()).contains('^'));
}
