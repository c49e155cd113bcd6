//! Devices that lack a type or a feature.

use wgpu::Features;

use super::*;
use crate::ErrorKind;

fn device_with(required_features: Features) -> Device {
    let request = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(crate::gpu::adapters()[0].request_device(&request)).unwrap();
    Device::from_wgpu(device, queue)
}

/// The end of the message with which a session refuses a program, and the text at which that stands.
fn refusal(device: &Device, text: &str) -> (String, String) {
    let program = program(text);
    let error = start(device, &program).err().unwrap();
    assert_eq!((error.kind, Err(&error)), (ErrorKind::Device, device.check_types(&program).as_ref()));
    let lacking = error.message.split_once(" lacks ").unwrap().1;
    (lacking.to_owned(), program.sources.text(error.span.unwrap()).to_owned())
}

#[test]
fn a_missing_type_is_named_at_its_first_use() {
    let device = device_with(Features::empty());
    let code = "CODE procedure k(inout float a) { a += 1; a = double(a) / 3; } CONTROL forall (a in A) k(a);";
    let (lacking, place) = refusal(&device, &format!("extern inout float A<4>; {code}"));
    assert_eq!((&*lacking, place.trim_end_matches(';')), ("the type `double`", "a = double(a) / 3"));
    let globals = "struct { ulong2 ids[2]; } Tag; extern inout float A<4>; extern in Tag tags<4>;";
    assert_eq!(refusal(&device, &format!("{globals} {code}")), ("the type `ulong`".into(), "tags".into()));
}

#[test]
fn a_type_inside_an_imported_procedure_counts_at_its_call() {
    let text = "extern inout float A<4>; CODE import \"third.cgish\";
        procedure k(inout float a) { a += 1; a = 2 * third(a); } CONTROL forall (a in A) k(a);";
    let (lacking, place) = refusal(&device_with(Features::SHADER_INT64), text);
    assert_eq!((&*lacking, place.trim_end_matches(';')), ("the type `double`", "a = 2 * third(a)"));
}

#[test]
fn a_device_without_64_bits_runs_formats_and_the_library() {
    let text = "extern inout float3 A<5> : half;
        CODE import \"std/math.cgish\"; procedure k(inout float3 a) { a = clamp(a + 2, 0, 1); }
        CONTROL forall (a in A) k(a);";
    assert_agrees(&[&device_with(Features::empty())], text, &[]);
}

#[test]
fn doubles_need_no_atomics_until_stores_combine() {
    let device = device_with(Features::SHADER_F64 | Features::SHADER_INT64);
    let text = "extern inout double A<4>;
        CODE procedure k(inout double a) { a = (ld(exp2(a + 40)) + cos(a)) % 7 min 100; }
        CONTROL forall (a in A) k(a);";
    assert_eq!(run(&device, &program(text), &[]), [[6.0_f64.to_bits(); 4]]);
    let text = "extern in double A<4>; extern inout double Sum<1>;
        CODE procedure k(in double a, inout double sum<_>) { int at = 0; writeback sum += a<at>; }
        CONTROL forall (a in A) k(a, Sum);";
    let (lacking, place) = refusal(&device, text);
    assert_eq!(lacking, "combining writebacks of `double`");
    assert!(place.contains("a<at>"), "{place}");
}

#[test]
fn floats_combine_without_native_atomics() {
    let text = "extern in int Keys<700>; extern inout float2 Sums<40>; extern inout float Tops<40>;
        CODE CONTROL forall (k in Keys) { Sums[k % 43] += [k, -0.5]; Tops[k % 41] max= k; }";
    let plain = Device::open_plain(Backend::Wgpu, None).unwrap();
    assert!(!plain.as_wgpu().unwrap().0.features().intersects(crate::gpu::features::OPTIONAL));
    assert_agrees(&[&device_with(Features::empty()), &plain], text, &[noise(700, 1000)]);
}
