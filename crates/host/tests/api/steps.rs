//! Procedures of steps, and what a program prints and asserts.

use cgis_host::{ErrorKind, Instance, Program};

use crate::{DEVICES, assert_refused, ints, program, start};

/// Adds up `values` level by level, and keeps a running total in its own output.
const PYRAMID: &str = "PROGRAM p;
    INTERFACE extern in int values<N>; extern out int totals<2>;
    CODE
    steps fold(in int fine<n>, inout int totals<_>) {
        if (n == 1) { forall (t in totals) t += fine[0]; return; }
        intern int coarse<(n / 2)>, whole<(n / 2 * 2)>;
        forall (f in fine, w in whole) w = f;
        forall (c in coarse) c = whole[2 * indexX(c)] + whole[2 * indexX(c) + 1];
        fold(coarse, totals);
    }
    CONTROL fold(values, totals);";

#[test]
fn resizing_expands_the_steps_again_and_keeps_shared_data() {
    let pyramid = Program::from_text(PYRAMID).unwrap();
    for device in &*DEVICES {
        let mut instance = Instance::new(device, &pyramid, &[("N", 8)]).unwrap();
        let mut other = Instance::new(device, &program("extern out int seen<2>;", ""), &[]).unwrap();
        other.attach("seen", &instance.share("totals").unwrap()).unwrap();
        for (length, total) in [(8, 8), (2, 10), (32, 42)] {
            instance.resize(&[("N", length)]).unwrap();
            instance.set("values", &vec![1; length]).unwrap();
            instance.execute().unwrap();
            assert_eq!(ints(&mut other, "seen"), [total; 2]);
        }
        let times = instance.finish().unwrap();
        assert_eq!(times.iter().map(|it| (it.line, it.launches)).collect::<Vec<_>>(), [(5, 1), (7, 5), (8, 5)]);

        let error = instance.resize(&[("N", 12)]).unwrap_err();
        let fault = &error.diagnostics()[0];
        assert_eq!((error.kind(), fault.code(), fault.line()), (ErrorKind::Usage, "size-mismatch", 11));
        instance.execute().unwrap();
        assert_eq!(ints(&mut instance, "totals"), [74; 2]);
        assert_refused(instance.set("totals", &[0, 0]), "`extern out`");
    }
    assert_eq!(pyramid.inputs().collect::<Vec<_>>(), ["values"]);
}

#[test]
fn printed_lines_are_handed_over_once_and_an_instance_outlives_a_failed_assertion() {
    for device in &*DEVICES {
        let control = "forall (v in a) { assert(v >= 0, v); if (v > 1) print(\"v\", v); v += 1; }";
        let mut instance = start(device, "extern inout int a<N>;", control);
        instance.set("a", &[2, 0, 5]).unwrap();
        instance.execute().unwrap();
        let lines = instance.take_printed().unwrap();
        let parts: Vec<_> = lines.iter().map(|line| (line.element().unwrap(), line.text())).collect();
        assert_eq!(parts, [(&[0][..], "v 2"), (&[2], "v 5")]);
        assert_eq!(lines[0].to_string(), "line 3 [0]: v 2");
        assert_eq!(instance.take_printed().unwrap(), []);

        instance.set("a", &[0, -4, -5]).unwrap();
        let error = instance.execute().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Assert);
        assert_eq!(error.diagnostics()[0].message(), "this assertion failed at element [1]: -4");
        instance.set("a", &[0, 0, 1]).unwrap();
        instance.execute().unwrap();
        assert_eq!(ints(&mut instance, "a"), [1, 1, 2]);
    }
}
