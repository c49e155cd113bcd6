//! Compiling, sizes, data and results.

use cgis_host::{Backend, Device, Diagnostic, Error, ErrorKind, Instance, Program, SharedStream};

use crate::{DEVICES, assert_refused, ints, program, start};

#[test]
fn errors_quote_their_place() {
    let error = Program::from_text("PROGRAM p;\nINTERFACE extern in floot x;\nCODE CONTROL").unwrap_err();
    let [fault] = error.diagnostics() else { panic!("{error}") };
    assert_eq!((error.kind(), fault.line(), fault.column()), (ErrorKind::Compile, 2, 21));
    let quoted = "--> program.cgis:2:21\n   | INTERFACE extern in floot x;\n   |                     ^^^^^";
    assert!(format!("{error:?}").contains(quoted), "{error}");
    for end in ["\r", "\r\n"] {
        let error =
            Program::from_text(&["PROGRAM p;", "INTERFACE extern in floot x;", "CODE CONTROL"].join(end)).unwrap_err();
        assert!(error.to_string().contains(quoted), "{error}");
    }
    assert_eq!(Program::from_file("absent.cgis").unwrap_err().diagnostics()[0].code(), "io");
}

#[test]
fn a_file_brings_its_imports_and_a_text_reads_no_disk() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/hosts");
    let ripples = Program::from_file(format!("{path}/ripples.cgis")).unwrap();
    assert_eq!((ripples.name(), ripples.warnings().len()), ("ripples", 0));
    assert_eq!((ripples.inputs().count(), ripples.outputs().collect()), (3, vec!["height", "speed"]));
    let error = Program::from_text(&format!("PROGRAM p; INTERFACE import \"{path}/pond.cgish\"; CODE CONTROL"));
    assert_eq!(error.unwrap_err().diagnostics()[0].code(), "bad-import");
}

#[test]
fn run_lines_play_no_part() {
    let program = program("\n//@ N = 5\n//@ a = 7\n//@ nonsense (\nextern inout int a<N>;", "");
    assert_refused(Instance::new(&DEVICES[0], &program, &[]), "set `N`");
    assert_eq!(ints(&mut Instance::new(&DEVICES[0], &program, &[("N", 2)]).unwrap(), "a"), [0, 0]);
}

#[test]
fn sizes_are_checked_and_a_refused_one_changes_nothing() {
    let mut p = start(&DEVICES[0], "extern inout int a<N>, b<3>, c<(N - 1),2>;", "forall (x in a, y in b) add(x, y);");
    assert_refused(p.resize(&[("M", 1)]), "no size `M`");
    assert_refused(p.resize(&[("N", 0)]), "from 1 to");
    assert_refused(p.resize(&[("N", 1)]), "is 0, but must be at least 1");
    assert_refused(p.resize(&[("N", 4)]), "`N` is 4");
    assert_eq!((p.shape("c").unwrap(), p.byte_len("c").unwrap()), (vec![2, 2], 16));
}

#[test]
fn data_is_checked_for_flow_type_and_length() {
    let mut p = start(&DEVICES[0], "extern in float2 source<N>; extern out int result; intern int hidden<N>;", "");
    assert_refused(p.execute(), "set `source`");
    assert_refused(p.set("sourse", &[0f32; 6]), "did you mean `source`?");
    assert_refused(p.get::<i32>("hidden"), "no `extern` data `hidden`");
    assert_refused(p.share("hidden"), "no `extern` data `hidden`");
    assert_refused(p.set("result", &[1]), "`extern out`");
    assert_refused(p.get::<f32>("source"), "`extern in`");
    assert_refused(p.get::<f32>("result"), "use `i32`");
    assert_refused(p.set("source", &[0f64; 3]), "use `[f32; 2]` or `f32`");
    assert_refused(p.set("source", &[[0f32; 3]; 2]), "does not fit");
    assert_refused(p.set("source", &[0f32; 3]), "needs 6 of `f32`, not 3");
    assert_refused(p.set_bytes("source", &[0; 23]), "needs 24");
    assert_refused(p.get_bytes("result", &mut [0; 5]), "needs 4");
    p.set("source", &[[0f32; 2]; 3]).unwrap();
    p.execute().unwrap();
}

#[test]
fn structs_are_words_without_padding_and_bools_are_0_or_1() {
    for device in &*DEVICES {
        let mut p = start(
            device,
            "struct { float3 at; bool on; int n; } S; extern inout S s<N>;",
            "forall (n in s.n) add(n, 5);",
        );
        let one = 1f32.to_bits();
        assert_refused(p.set("s", &[[0u32; 6]; 3]), "struct of 20 bytes");
        p.set("s", &[[one, 0, 0, 9, 1], [0, one, 0, 0, 2], [0, 0, one, 1, 3]]).unwrap();
        p.execute().unwrap();
        assert_eq!(p.get::<[u32; 5]>("s").unwrap()[0], [one, 0, 0, 1, 6]);
        assert_eq!(p.get::<[f32; 3]>("s.at").unwrap()[1], [0.0, 1.0, 0.0]);
    }
}

#[test]
fn many_executions_are_counted_and_shown() {
    for (device, count) in DEVICES.iter().zip([10_000, 300]) {
        let mut p = start(device, "extern inout int a<N>;", "forall (x in a) add(x, 1); show(a);");
        assert_eq!(p.picture().unwrap(), None);
        p.set("a", &[0, -count, 1]).unwrap();
        (0..count).for_each(|_| p.execute().unwrap());
        let [time] = &p.finish().unwrap()[..] else { panic!("there is one kernel") };
        assert_eq!(
            (time.name.as_str(), time.line, time.launches, time.time.is_zero()),
            ("add", 3, count as u64, false)
        );
        assert_eq!(ints(&mut p, "a"), [count, 0, count + 1]);
        assert_eq!(p.picture().unwrap().unwrap().pixels, [[255; 3], [0; 3], [255; 3]]);
    }
}

#[test]
fn a_small_stack_is_enough_for_a_deep_program() {
    fn can_be_sent<T: Send + Sync>() {}
    can_be_sent::<(Program, Device, Instance, SharedStream, Error, Diagnostic)>();
    let host = || {
        let control = format!("{} n = 1{};", "if (n == 0) ".repeat(300), " + n".repeat(1500));
        let mut p = start(&Device::open(Backend::Cpu).unwrap(), "extern inout int n, a<N>;", &control);
        p.execute().unwrap();
        ints(&mut p, "n")
    };
    assert_eq!(std::thread::Builder::new().stack_size(48 << 10).spawn(host).unwrap().join().unwrap(), [1]);
}
