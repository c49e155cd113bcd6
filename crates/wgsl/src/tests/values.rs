//! Formats, arrays and 64-bit types.

use super::*;

#[test]
fn pixels_of_four_bytes_move_sixteen_bytes_at_a_time() {
    let code = "procedure invert(inout float4 pixel) { pixel = 1 - pixel; }";
    let sections = ["extern inout float4 photo<8192,8192> : unorm8;", code, "forall (p in photo) invert(p);"];
    expect_file!["../snapshots/pixels.wgsl"].assert_eq(&shader_for(Target::LARGE_GPU, NVIDIA, sections));
}

#[test]
fn a_stencil_on_pixels_of_three_bytes_needs_no_atomics() {
    let code = "procedure smooth(inout float3 pixel) { gather pixel: above<0,-1>; pixel = (pixel + above) / 2; }";
    let text = shader(["extern inout float3 photo<7,5> : unorm8;", code, "forall (p in photo) smooth(p);"]);
    assert!(!text.contains("atomic"), "{text}");
}

#[test]
fn a_scatter_into_bytes_compares_and_exchanges() {
    let code = "procedure mark(in int at, out int marks<_>) { writeback marks: at<at>; }";
    let interface = "extern in int places<N>; extern out int marks<M> : uint8;";
    expect_file!["../snapshots/bytes.wgsl"].assert_eq(&shader([
        interface,
        code,
        "forall (p in places) mark(p, marks);",
    ]));
}

#[test]
fn a_double_comes_as_two_words_of_the_uniform_block() {
    let code = "procedure grow(inout double value, in double rate) { value *= exp(rate); }";
    let sections =
        ["extern inout double values<N>; extern in double rate;", code, "forall (v in values) grow(v, rate);"];
    expect_file!["../snapshots/doubles.wgsl"].assert_eq(&shader(sections));
}

#[test]
fn a_local_is_read_before_it_is_overwritten() {
    let body = "int seen[100] = 0; r = 0; while (r < 9) { int old = seen[a]; seen[b] = r; r += old + 1; }";
    let text = function(["int", "int"], body);
    assert!(text.contains("var seen_: array<i32, 100>;"), "{text}");
    assert!(text.find("= seen_[").unwrap() < text.rfind("] = r_").unwrap(), "{text}");
}

#[test]
fn a_constant_array_lies_in_a_buffer() {
    let entries: Vec<String> = (0..100).map(|n| (n * n).to_string()).collect();
    let interface = format!("const int SQUARES[100] = {{{}}}; extern inout int S<N>;", entries.join(", "));
    let text = shader([&interface, "procedure k(inout int e) { e = SQUARES[e]; }", "forall (e in S) k(e);"]);
    assert!(text.contains("var<storage, read> tables") && !text.contains("9801"), "{text}");
}

#[test]
fn only_nvidia_gets_the_bare_minimum_of_floats() {
    assert!(function_for(NVIDIA, ["float", "float"], "r = a min b;").contains("= min(a_, b_)"));
    assert!(function(["float", "float"], "r = a min b;").contains("= min_float_(a_, b_)"));
}

#[test]
fn the_factors_of_a_long_product_are_hidden_from_the_driver() {
    let text = function(["ulong", "ulong"], "r = a * b;");
    assert!(text.contains("(a_ ^ u64(bits0)) * (b_ ^ u64(bits0))"), "{text}");
}

#[test]
fn only_an_angle_that_may_be_large_is_reduced() {
    let is_reduced = |value: &str| function(["float", "float"], &format!("r = {value};")).contains("small_angle_");
    for small in ["sin(6.28 * frc(a))", "tan(a % 3)", "cos(0.01 * (int(a) & 255))"] {
        assert!(!is_reduced(small), "{small}");
    }
    for large in ["cos(a)", "sin(65 * frc(a))", "tan(frc(a) / b)"] {
        assert!(is_reduced(large), "{large}");
    }
}

#[test]
fn only_a_long_loop_without_effects_is_started_without_reduction() {
    let speculates = |body: &str| function(["float", "float"], &format!("r = 0; {body}")).contains("was_large");
    assert!(speculates("for (int i = 0; i < 400; i++) r += sin(a * i);"));
    assert!(speculates("for (int i = 0; i < 40; i++) r += sin(a * i);"));
    assert!(speculates("while (r < b) r += 2 + cos(a * r);"));
    for other in [
        "for (int i = 0; i < 400; i++) r += sin(frc(a * i));",
        "for (int i = 0; i < 40; i++) r += sin(a * i) * exp(-0.1 * i);",
        "for (int i = 0; i < 12; i++) r += sin(a * i);",
        "float sums[99]; for (int i = 0; i < 400; i++) sums[i % 99] += sin(a * i); r = sums[int(b)];",
    ] {
        assert!(!speculates(other), "{other}");
    }
}
