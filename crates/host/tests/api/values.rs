//! Arrays, matrices, 64-bit numbers and formats.

use cgis_host::{Format, Number};

use crate::{DEVICES, assert_refused, ints, program, start};

#[test]
fn numbers_of_64_bits_keep_every_digit() {
    for device in &*DEVICES {
        let interface = "extern inout int odd; extern inout double2 d<N>; extern inout long n; extern out ulong u;";
        let mut p = start(device, interface, "n += 1; u = n;");
        p.set("d", &[[0.1, 1e300]; 3]).unwrap();
        p.set("n", &[i64::MIN]).unwrap();
        p.execute().unwrap();
        assert_eq!(p.get::<f64>("d").unwrap(), [0.1, 1e300].repeat(3));
        assert_eq!((p.get("n").unwrap(), p.get("u").unwrap()), (vec![i64::MIN + 1], vec![(1_u64 << 63) + 1]));
        assert_refused(p.get::<[f32; 4]>("d"), "use `[f64; 2]` or `f64`");
        assert_refused(p.set("n", &[1_u64]), "use `i64`");
        assert_refused(p.set::<()>("n", &[()]), "use `i64`");
    }
}

#[test]
fn an_array_or_a_matrix_goes_whole_by_rows_or_by_numbers() {
    for device in &*DEVICES {
        let interface = "extern inout int a[9]<N>, b[9]<N>; extern inout float2x2 m;";
        let mut p = start(device, interface, "swap(a, b); m = m \\ m;");
        p.set("a", &[[1; 9], [0, 1, 2, 3, 4, 5, 6, 7, 8], [3; 9]]).unwrap();
        p.set("m", &[[1_f32, 2.0], [3.0, 4.0]]).unwrap();
        p.execute().unwrap();
        assert_eq!(ints(&mut p, "b")[7..12], [1, 1, 0, 1, 2]);
        assert_eq!(p.get::<[[f32; 2]; 2]>("m").unwrap(), [[[7.0, 10.0], [15.0, 22.0]]]);
        assert_refused(p.get::<[f32; 9]>("a"), "use `[i32; 9]` or `i32`");
        assert_refused(p.set("a", &[[0; 9]; 2]), "needs 3 of `[i32; 9]`, not 2");
    }
}

#[test]
fn a_narrow_stream_is_passed_in_its_stored_form() {
    for device in &*DEVICES {
        let interface = "extern inout int a<N> : int8; extern inout bool b<N> : uint8; extern out float3 c<N> : half;";
        let mut p = start(device, interface, "forall (v in a) add(v, 100);");
        p.set("a", &[-128_i8, 0, 100]).unwrap();
        p.set("b", &[0_u8, 7, 1]).unwrap();
        p.execute().unwrap();
        assert_eq!((p.get("a").unwrap(), p.get("b").unwrap()), (vec![-28_i8, 100, 127], vec![0_u8, 1, 1]));
        assert_eq!((p.byte_len("c").unwrap(), p.get("c").unwrap()), (18, vec![[0_u16; 3]; 3]));
        assert_refused(p.get::<i32>("a"), "holds `int : int8`, which `i32` does not fit; use `i8`");
    }
}

#[test]
fn a_large_stream_of_arrays_is_read_in_place() {
    let mut p = start(&DEVICES[0], "extern inout int a[5]<N>;", "");
    p.resize(&[("N", 30_001)]).unwrap();
    let numbers: Vec<i32> = (0..5 * 30_001).collect();
    p.set("a", &numbers).unwrap();
    assert!(ints(&mut p, "a") == numbers);
}

#[test]
fn only_streams_of_one_length_and_format_are_shared() {
    for device in &*DEVICES {
        let interface = "extern inout int a[2]<N>, b[3]<N>; extern inout int c<N> : int8, d<N> : uint8;";
        let [mut p, mut q] = [(); 2].map(|()| start(device, interface, ""));
        q.attach("a", &p.share("a").unwrap()).unwrap();
        p.set("a", &[1, 2, 3, 4, 5, 6]).unwrap();
        assert_eq!(ints(&mut q, "a"), [1, 2, 3, 4, 5, 6]);
        assert_refused(q.attach("b", &start(device, interface, "").share("a").unwrap()), "`int[2]`");
        assert_refused(q.attach("d", &p.share("c").unwrap()), "one holds `int : uint8` and the other `int : int8`");
    }
}

#[test]
fn a_type_tells_its_number_its_shape_and_its_format() {
    let program = program(
        "struct { int id; double2x2 m; } S; extern in S s[3]; extern in float3 p<N> : unorm16; extern in ulong2 k[5]<N>;",
        "",
    );
    let data: Vec<_> = program.data().collect();
    let declarations: Vec<_> = data.iter().map(ToString::to_string).collect();
    assert_eq!(declarations, ["in S s[3]", "in float3 p<N> : unorm16", "in ulong2 k[5]<N>"]);
    let told = |ty: cgis_host::Type| (ty.number(), ty.shape(), ty.format(), ty.byte_len());
    assert_eq!(told(data[0].ty()), (None, vec![3], None, 108));
    assert_eq!(told(data[1].ty()), (Some(Number::Float), vec![3], Some(Format::Unorm16), 6));
    assert_eq!(told(data[2].ty()), (Some(Number::Ulong), vec![5, 2], None, 80));
    let matrix = data[0].ty().fields()[1];
    assert_eq!((matrix.offset, told(matrix.ty)), (4, (Some(Number::Double), vec![2, 2], None, 32)));
}
