//! Code from C, CUDA, shader languages and Python, mended by quick fixes and then run.
//!
//! Each expected value is what the text gives in the language that it comes from.

use serde_json::{Value, json};

use crate::actions::apply;
use crate::client::Client;

const NAME: &str = "pasted.cgis";

/// A program whose output is the `r` that `body` leaves. Its other variables are no constants to the compiler.
fn program(code: &str, body: &str) -> String {
    format!(
        "PROGRAM pasted;
INTERFACE
extern in float _x, _y;
extern in int _i, _j;
extern out float result;
intern float results<1>;
CODE
{code}
procedure work(in float x, in float y, in int i, in int j, out float r) {{
    {body}
}}
CONTROL
forall (e in results) work(_x, _y, _i, _j, e);
result = results[0];
//@ _x = -2.5
//@ _y = 0.75
//@ _i = 3
//@ _j = -7
"
    )
}

fn client() -> Client {
    Client::with_settings(json!({"backend": "cpu"}))
}

/// The actions of one kind for all of the open document, whose text is `text`.
fn offered(client: &mut Client, text: &str, kind: &str) -> Vec<Value> {
    let mut params = client.about(NAME);
    params["range"] = json!({"start": {"line": 0, "character": 0}, "end": client.position(text, text.len())});
    params["context"] = json!({"diagnostics": [], "only": [kind]});
    client.request("textDocument/codeAction", params).as_array().unwrap().clone()
}

/// Accepts the first or the last preferred fix, again and again, and returns the text that is left.
fn fix_one_by_one(client: &mut Client, text: &str, from_the_end: bool) -> String {
    let mut text = text.to_owned();
    for _ in 0..40 {
        let mut preferred = offered(client, &text, "quickfix");
        preferred.retain(|action| action["isPreferred"] == true);
        let Some(action) = (if from_the_end { preferred.last() } else { preferred.first() }) else { return text };
        text = apply(client, NAME, &text, action);
    }
    panic!("the fixes do not end:\n{text}");
}

fn fix_all(client: &mut Client, text: &str) -> String {
    match &offered(client, text, "source.fixAll")[..] {
        [] => text.to_owned(),
        [action] => apply(client, NAME, text, action),
        several => panic!("{several:?}"),
    }
}

/// The output of the open program, or the first error that keeps it from running.
fn result(client: &mut Client) -> Result<f64, Value> {
    let id = client.start(NAME, None);
    let response = client.response(id);
    response["result"]["scalars"]["result"]
        .as_f64()
        .ok_or_else(|| response["result"]["diagnostics"][0]["message"].clone())
}

/// Each program gives its value after the preferred fixes, in either order, and after fixing all at once.
#[track_caller]
fn check(cases: impl IntoIterator<Item = (String, f64)>) {
    let mut client = client();
    let mut faults = Vec::new();
    for (pasted, expected) in cases {
        let mut seen = Vec::new();
        for way in ["forwards", "backwards", "all at once"] {
            client.open(NAME, &pasted);
            let fixed = match way {
                "all at once" => fix_all(&mut client, &pasted),
                _ => fix_one_by_one(&mut client, &pasted, way == "backwards"),
            };
            if !seen.contains(&fixed) {
                let found = result(&mut client);
                if !found.as_ref().is_ok_and(|found| (found - expected).abs() <= 1e-5 * expected.abs().max(1.0)) {
                    let code = |text: &str| text[text.find("CODE").unwrap()..text.find("CONTROL").unwrap()].to_owned();
                    faults.push(format!(
                        "{}fixed {way} to {}gives {found:?}, not {expected}\n",
                        code(&pasted),
                        code(&fixed)
                    ));
                }
                seen.push(fixed);
            }
            client.close(NAME);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// With `x` = -2.5, `y` = 0.75, `i` = 3 and `j` = -7.
#[track_caller]
fn check_expressions(cases: &[(&str, f64)]) {
    check(cases.iter().map(|(text, value)| (program("", &format!("r = {text};")), *value)));
}

#[track_caller]
fn check_bodies(cases: &[(&str, f64)]) {
    check(cases.iter().map(|(body, value)| (program("", body), *value)));
}

/// Each case is what stands in CODE, an expression that uses it, and its value.
#[track_caller]
fn check_code(cases: &[(&str, &str, f64)]) {
    check(cases.iter().map(|(code, text, value)| (program(code, &format!("r = {text};")), *value)));
}

/// The titles of the quick fixes for a program, with a `*` before the preferred ones.
fn titles(code: &str, body: &str) -> Vec<String> {
    let (mut client, text) = (client(), program(code, &format!("{body} r += x + y + i + j;")));
    client.open(NAME, &text);
    let title =
        |it: &Value| format!("{}{}", if it["isPreferred"] == true { "*" } else { "" }, it["title"].as_str().unwrap());
    offered(&mut client, &text, "quickfix").iter().map(title).collect()
}

#[test]
fn constructors_convert_their_arguments() {
    check_expressions(&[
        ("(vec2(i, j) / 4).x", 0.75),
        ("(vec2(1, 3) / i).x", 1.0 / 3.0),
        ("(float2(i, j) / 4).y", -1.75),
        ("(make_float3(i, j, 1) / 2).y", -3.5),
        ("(vec3(i) / 2).z", 1.5),
        ("vec2(i > 0, y).x", 1.0),
        ("vec2(vec3(x, y, 1)).y", 0.75),
        ("(ivec2(x, y) / 3).x", 0.0),
        ("ivec2(vec2(x, y)).x", -2.0),
        ("ivec2(floor(x), 1).x", -3.0),
        ("uvec2(j, i).x >> 28", 15.0),
        ("vec4(vec2(i, 1), fract(x), 2).z", 0.5),
        ("i32(x)", -2.0),
        ("(vec2(2).xy * vec3(1, 2, 3).zy).x + vec2(4, 5).y", 11.0),
    ]);
}

#[test]
fn functions_keep_their_values() {
    check_expressions(&[
        ("tanh(y)", 0.75_f64.tanh()),
        ("sinhf(y) + __expf(y)", 0.75_f64.sinh() + 0.75_f64.exp()),
        ("mod(x, 2.0)", 1.5),
        ("fmod(x, 2.0)", -0.5),
        ("fmodf(j, 4) / 2", -1.5),
        ("fmax(i, 0) / 2", 1.5),
        ("fminf(-1, i) / 2", -0.5),
        ("-fabs(j) / 2", -3.5),
        ("roundf(x)", -3.0),
        ("roundf(0.49999997 * (i - 2))", 0.0),
        ("2 * roundf(y + 1.75)", 6.0),
        ("rintf(x)", -2.0),
        ("lroundf(x) / 2", -1.0),
        ("fmaf(i * 100000, 100000, y) / 1e10", 3.0),
        ("atan(y, x)", 0.75_f64.atan2(-2.5)),
        ("powf(x, 2)", 6.25),
        ("log(y) + log2(8) + log10f(100)", 0.75_f64.ln() + 5.0),
        ("inversesqrt(4 * y + 1)", 0.5),
        ("2 * dot(vec2(x, y) + 1, vec2(i, 0))", -9.0),
        ("mul(2, float2(x, y)).y", 1.5),
        ("mul(float2x2(1, 2, 3, 4), float2(x, y)).x", -1.0),
        ("all(lessThan(vec2(x, y), vec2(0, 1))) ? 1 : 2", 1.0),
        ("max(min(i, 2), j) + max(x, i > 0 ? y : 0)", 2.75),
        ("M_PI * M_SQRT2", std::f64::consts::PI * std::f64::consts::SQRT_2),
    ]);
}

#[test]
fn casts_and_numbers_keep_the_rules_of_c() {
    check_expressions(&[
        ("(int)x", -2.0),
        ("(int)(x * y) + (int)floor(x)", -4.0),
        ("(int)(i * 100000000 + 1) % 2", 1.0),
        ("(int)max(x, -9.5f)", -2.0),
        ("fmax((int)x, -9) / 4", -0.5),
        ("(float)i / 2", 1.5),
        ("(unsigned)j / 0x10000000", 15.0),
        ("(unsigned int)j / 268435456", 15.0),
        ("3000000000 > i ? 1 : 0", 1.0),
        ("3000000000u > i ? 1 : 0", 1.0),
        ("(j * 1u) >> 28", 15.0),
        ("(1L << 40) / 1099511627776.0", 1.0),
        ("!i + 1", 1.0),
        ("!(i > 5) && j ? 1 : 0", 1.0),
        ("x * (i > j)", -2.5),
        ("(x > 0) == (j > 0) && (x > 0) != (y > 0) ? 1 : 0", 1.0),
    ]);
}

#[test]
fn powers_bind_as_in_mathematics() {
    check_expressions(&[
        ("x ** 2", 6.25),
        ("-x ** 2", -6.25),
        ("2 * (x + 1) ** 3", -6.75),
        ("2 ** i ** 2", 512.0),
        ("4 ** -y", 4_f64.powf(-0.75)),
        ("i ** 2 / 2", 4.5),
        ("(i + 5000) ** 2 % 2", 1.0),
        ("x ^ 2", 6.25),
        ("1 + 2 * x ^ 2 - y ^ 2", 12.9375),
        ("-y ^ -1 * 3", -4.0),
    ]);
}

#[test]
fn matrices_of_glsl_hold_columns() {
    check_bodies(&[
        ("mat2 m = mat2(1, 2, 3, 4); r = (m * vec2(x, y)).x;", -0.25),
        ("mat2 m = mat2(1, 2, 3, 4); r = (vec2(x, y) * m).x;", -1.0),
        ("mat2 m = mat2(vec2(x, y), vec2(i, j)); r = m[0][1] + 10 * m[1].x;", 30.75),
        ("vec2 a = vec2(x, y); mat2 m = mat2(a, 2 * a); vec2 c = m[1]; r = c.y + c.x;", -3.5),
        ("mat2 m = mat2(1, 2, 3, 4), n = mat2(0, 1, 1, y); r = (m * n)[0][0];", 3.0),
        ("mat2 m = mat2(1, 2, 3, 4); m *= mat2(0, 1, 1, y); r = m[0][1];", 4.0),
        ("mat3 m = mat3(y); m[2] = vec3(x, i, 1); r = (m * vec3(1, 1, 1)).x;", -1.75),
        ("vec3 p = vec3(x, y, i); p.zx *= mat2(1, 2, 3, 4); r = p.z + 100 * p.x;", -102.0),
        ("r = inverse(mat2(1, 0, y, 1))[1][0];", -0.75),
        ("float3x3 m = float3x3(1, 2, 3, 4, 5, 6, 7, 8, x); r = m[0][1] + mul(m, float3(0, 0, 1)).z;", -0.5),
    ]);
}

#[test]
fn statements_keep_their_paths() {
    check_bodies(&[
        ("r = 0; switch (i) { case 1: r = 1; break; case 2: case 3: r = 2; break; default: r = 3; }", 2.0),
        ("r = 0; switch (i) { case 3: r += 1; case 4: r += 10; break; case 5: r += 100; }", 11.0),
        ("r = 0; switch (j) { default: r += 1; case 4: r += 10; break; case -7: r += 100; }", 100.0),
        ("r = 0; switch (i & 1) { case 1: { if (x < 0) break; r = 5; break; } default: r = 7; }", 0.0),
        (
            "r = 0; for (int k = 0; k < 4; ++k) { switch (k) { case 1: continue; case 2: break; default: r += 1; } r += 10; }",
            32.0,
        ),
        (
            "r = 0; switch (i) { case 3: for (int k = 0; k < 9; k++) if (k > 1) break; else r += 1; case 4: r += 10; }",
            12.0,
        ),
        ("r = 0; if (x > 0) switch (i) { case 1: r = 1; } else r = 2;", 2.0),
        ("r = 0; switch (i) { case 3: if (x > 0) { break; } case 4: r = 4; break; }", 4.0),
        ("if (x < 0) return y; return 2 * x;", 0.75),
        ("for (int k = 0; k < 9; k++) { if (k == i) return (k); } return -1;", 3.0),
        ("float w[] = {1, 2, x}; float[2] v = float[](y, 4); r = w[2] + v[0];", -1.75),
        ("vec3 p = vec3(0); p.zx = vec2(x, y); r = p.stp.s + 10 * p.z;", -24.25),
        ("r = 0; if (vec2(x, y) == vec2(x, 1)) r = 1; if (vec2(x, y) != vec2(x, 1)) r += 2; if (i) r += 4;", 6.0),
        ("for (int k = 0; k < i; k++) r += y;", 2.25),
        ("int k = x * .5f; k += fmaxf(x, -0.5); r = k;", -1.0),
        ("r = int(dot(vec2(x, y), vec2(1))) + int((float)j / 2);", -4.0),
    ]);
}

#[test]
fn macros_and_enumerations_become_constants() {
    check_code(&[
        ("#define N 4", "N / 8 + x", -2.5),
        ("#define HALF .5f // of it\n#define GAIN (3 * HALF)", "i / GAIN", 2.0),
        ("#define TWO 2.\n#define SIX 3 * TWO", "x * SIX", -15.0),
        ("#define TINT vec3(1, 2, 3)", "(TINT / i).x", 1.0 / 3.0),
        ("#define MASK 0xFF\n#define SEED 7u", "(j & MASK) + SEED", 256.0),
        ("#version 330\nprecision highp float;\n#include <math.h>\n#define LOW \\\n    -1", "i - LOW", 4.0),
        ("enum { RED, GREEN = 5, BLUE };", "RED + BLUE + i", 9.0),
        (
            "enum class Mode {\n    A = 1 << 2, // first\n    B,\n};\nint next(Mode m) { return m + 1; }",
            "next(Mode::B)",
            6.0,
        ),
        ("typedef enum { OFF, ON } State;\nprocedure f(in State s, out int n) { n = s; }", "f(ON)", 1.0),
        ("procedure f(float a, int n, out float b) { b = a * n; }", "f(x, i)", -7.5),
    ]);
}

#[test]
fn functions_of_c_keep_the_rules_of_c() {
    check_code(&[
        ("float f(float a) { if (a < 0.) return -a; else return 2. * a; }", "f(x) + f(y)", 4.0),
        ("float f(float);\nstatic inline float f(const float result) { return result * 2; }", "f(i)", 6.0),
        ("int f(void) { for (int k = 0;; k++) { if (k > 2) { return k; } } }", "f()", 3.0),
        ("int f(float a) { return a; }", "f(x)", -2.0),
        ("int f(int k) { return max(~(0x1F), k) % 4 - (k < 0) % 2; }", "f(j)", -4.0),
        ("int hash(int k) { return k; }\nint hash(ivec2 k) { return hash(k.y); }", "hash([i, j])", -7.0),
        ("float f(float a) { return a; }\nfloat f(vec2 a) { return f(a.y) + f(2); }", "f(vec2(x, y)) * f(i)", 8.25),
        ("float half_pi = 1.5;\nfloat f(float a) { return a * half_pi; }", "f(x)", -3.75),
        ("struct Ray { vec2 at; int n; };\nRay f(float a) { return Ray(vec2(a, 1), 2); }", "f(x).at.x", -2.5),
        ("int f(float a) { int k = a; k *= 0.75f; return k + int(a); }", "f(x)", -3.0),
        ("float f(int k) { return -abs(k) / 2 + (abs(k) - abs(9)); }", "f(j)", -5.0),
        ("unsigned int f(unsigned int h) { h /= 2; return (h * 2 + 1) >> 28; }", "f(j)", 15.0),
        ("int f(int k) { return ~k + 010 - (0x1 << 2 > k ? 0 : 100); }", "f(j)", 14.0),
        ("__device__ float f(float a) { return round(a); }", "f(x)", -3.0),
        ("float f(int k) { return mod(k, 4) / 2 + clamp(k, -0.5, 0.5); }", "f(j)", 0.0),
        ("float f(vec2 a) { return (a == vec2(a.x, 0) ? a : 2. * a).x; }", "f([x, y])", -5.0),
        ("float f(float a) { float out = a, max = 1; { float a = 3; out += a; } return out + max + a; }", "f(x)", -1.0),
        ("void grow(float &a) { a *= 2; }\nfloat f(float a) { grow(a); return a; }", "f(x)", -5.0),
        ("void fill(float w[2]) { w[1] = 4; }\nfloat f() { float w[2] = {0, 0}; fill(w); return w[1]; }", "f()", 4.0),
        ("const mat2 M = mat2(1, 2, 3, 4);\nmat2 twice() { return M * M; }", "twice()[0][1] + M[1][0]", 13.0),
    ]);
}

const SHADER: &str = "
#define STEPS 24
#define FAR 20.0

mat2 turn(float a) {
    float c = cos(a), s = sin(a);
    return mat2(c, -s, s, c);
}

// The distance to a twisted box, and to a floor.
float scene(vec3 p, int shape) {
    p.xz *= turn(0.5 * p.y);
    switch (shape) {
        case 0:
            return length(p) - 1.0; // a ball
        case 1:
        case 3: {
            vec3 q = abs(p) - vec3(0.8, 1, 0.5);
            return length(max(q, 0.0)) + min(max(q.x, max(q.y, q.z)), 0.0);
        }
    }
    return p.y + 1.;
}

vec3 shade(in vec2 uv, int shape) {
    vec3 from = vec3(0, 0, -3), way = normalize(vec3(uv, 4));
    float t = 0.0;
    for (int n = 0; n < STEPS; ++n) {
        float d = scene(from + t * way, shape);
        if (d < 1e-3 || t > FAR) break;
        t += 0.5f * d;
    }
    if (t > FAR) return vec3(0);
    vec3 p = from + t * way;
    ivec2 cell = ivec2(p.xy * 4.);
    float stripe = mod(float(cell.x + cell.y), 3.0) / 2.;
    float angle = atan(p.y, p.x) / 6.2831853;
    vec3 colour = mix(vec3(0.9, 0.4, 0.1), vec3(fract(angle)), stripe);
    colour *= smoothstep(FAR, 0., t) * tanh(dot(way, -p));
    return pow(clamp(colour, 0., 1.), vec3(1. / 2.2));
}
";

/// What GLSL gives for `shade(uv, 3).x`.
fn shaded(uv: [f64; 2]) -> f64 {
    let length = |v: [f64; 3]| v.iter().map(|it| it * it).sum::<f64>().sqrt();
    let way = [uv[0], uv[1], 4.0].map(|it| it / length([uv[0], uv[1], 4.0]));
    let at = |t: f64| [t * way[0], t * way[1], t * way[2] - 3.0];
    let mut t = 0.0;
    for _ in 0..24 {
        let [x, y, z] = at(t);
        let (s, c) = (0.5 * y).sin_cos();
        let q = [(x * c - z * s).abs() - 0.8, y.abs() - 1.0, (x * s + z * c).abs() - 0.5];
        let distance = length(q.map(|it| it.max(0.0))) + q[0].max(q[1]).max(q[2]).min(0.0);
        if distance < 1e-3 {
            break;
        }
        t += 0.5 * distance;
    }
    let p = at(t);
    let stripe = ((p[0] * 4.0).trunc() + (p[1] * 4.0).trunc()).rem_euclid(3.0) / 2.0;
    let angle = (p[1].atan2(p[0]) / std::f64::consts::TAU).rem_euclid(1.0);
    let near = 1.0 - t / 20.0;
    let facing = -(0..3).map(|axis| way[axis] * p[axis]).sum::<f64>();
    ((0.9 + (angle - 0.9) * stripe) * near * near * (3.0 - 2.0 * near) * facing.tanh()).powf(1.0 / 2.2)
}

#[test]
fn a_pasted_shader_works_by_fixes_alone() {
    let expected = shaded([-0.625, -0.75]);
    assert!(expected > 0.3, "the ray hits the box: {expected}");
    let text = program(SHADER, "r = shade([x / 4, -y], i).x;");
    check([(text.clone(), expected), (text.replace('\n', "\r\n"), expected)]);
}

#[test]
fn the_manual_shows_what_a_translation_writes() {
    let page = include_str!("../../docs/pasting.md");
    let block = |start: &str| page.split(start).nth(1).unwrap().split("\n```").next().unwrap();
    let (mut client, text) = (client(), program(block("```glsl\n"), "r = stripes([x, y], i + j);"));
    client.open(NAME, &text);
    let fixed = fix_one_by_one(&mut client, &text, false);
    assert!(fixed.contains(block("```cgis extended\n")), "{fixed}");
}

#[test]
fn a_guess_is_offered_but_not_preferred() {
    assert_eq!(titles("", "float level = 1; r = levle;"), ["Change to `level`"]);
    assert_eq!(titles("", "r = i // 2;\n"), ["Insert `;`"]);
    assert_eq!(titles("", "r = 4 / 9;"), ["Divide as `float`s"]);
    assert_eq!(titles("", "r = x ^ y;"), ["Write it as `pow(x, y)`"]);
    assert_eq!(titles("", "short n = 1; r = n;"), ["Change to `int`"]);
    assert_eq!(titles("", "r = rand(1, 2);"), ["Change to `random`, and import `std/random.cgish`"]);
    assert_eq!(titles("", "float2x2 m = 0; r = (m * m)[0].x;"), ["Change to `\\`"]);
    assert_eq!(titles("#define N 1 + 2", "r = N * 2;"), ["Declare the constant `N`"]);
    assert_eq!(
        titles("procedure f(float a) { a = 1; }", "r = 1; f(r);"),
        ["Insert `in`", "Insert `out`", "Insert `inout`"]
    );
    let unfinished = titles("float f(int k) { return k++; }", "r = f(i);");
    assert_eq!(unfinished, ["Translate this file's C to CGiS, as far as that goes"]);
}

#[test]
fn an_accumulator_starts_at_zero_and_not_as_the_old_value() {
    assert_eq!(titles("", ""), ["*Start with `r = 0`", "Declare `r` as `inout`"]);
    assert_eq!(titles("procedure f(out float sum) { sum += 1; }", "r = f();"), ["*Start with `sum = 0`"]);
}

#[test]
fn a_foreign_name_is_not_taken_for_a_slip() {
    for call in ["modff(x, y)", "sinpi(x)", "logb(x)", "texture(x, y)", "select(x, y, true)", "mul(x)"] {
        assert_eq!(
            titles("import \"std/complex.cgish\";\nimport \"std/math.cgish\";", &format!("r = {call};")),
            [""; 0]
        );
    }
    let mut client = Client::with_settings(json!({"strict": true}));
    let text = program("", "r = tanh(x);");
    client.open(NAME, &text);
    assert!(offered(&mut client, &text, "quickfix").iter().all(|action| !action["title"].to_string().contains("tan")));
}

#[test]
fn built_in_variables_get_help() {
    let mut client = client();
    client.open(NAME, &program("", "r = threadIdx.x + gl_FragCoord.y;"));
    let errors = client.errors(NAME, &["unknown-name", "unknown-name"]);
    assert!(errors[0]["message"].as_str().unwrap().contains("forall (i < n)"), "{errors:?}");
    assert!(errors[1]["message"].as_str().unwrap().contains("H - indexY(p) - 0.5"), "{errors:?}");
}

#[test]
fn fixing_all_leaves_guesses_and_stands_beside_a_sure_fix() {
    let (mut client, text) = (client(), program("", "float level = floor(x); r = levle + fract(y) + i + j;"));
    client.open(NAME, &text);
    assert_eq!(fix_all(&mut client, &text), text.replace("floor", "flr").replace("fract", "frc"));
    assert_eq!(titles("", "r = floor(x);"), ["*Write it as `flr(x)`"]);
    assert_eq!(titles("", "r = floor(x) + fract(x);").last().unwrap(), "Fix all in this file");
}

#[test]
fn a_conversion_of_an_unknown_value_stays_an_error() {
    let (mut client, text) = (client(), program("int f() { return int(iTime); }", "r = f() + x + y + i + j;"));
    client.open(NAME, &text);
    let fixed = fix_all(&mut client, &text).replace("iTime", "-1.5");
    client.change(NAME, json!([{"text": fixed}]), fixed.clone());
    fix_all(&mut client, &fixed);
    assert_eq!(result(&mut client), Ok(-1.0 - 2.5 + 0.75 + 3.0 - 7.0));
}
