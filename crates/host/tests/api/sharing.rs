//! Streams that several programs have in common.

use cgis_host::{Device, Instance};

use crate::{DEVICES, assert_refused, ints, program, start};

const PAIR: &str = "extern inout int a<N>, b<N>;";
const GROUP: &str = "extern inout int a<N> : packing(1) R; extern inout int b<N> : packing(1) G;";

/// Two instances that share `a`, which starts as 10, 20, 30.
fn linked(device: &Device, interface: &str, controls: [&str; 2]) -> [Instance; 2] {
    let [mut p, mut q] = controls.map(|control| start(device, interface, control));
    p.set("a", &[10, 20, 30]).unwrap();
    q.attach("a", &p.share("a").unwrap()).unwrap();
    [p, q]
}

#[test]
fn both_sides_follow_a_stream_through_gathers_and_swaps() {
    for device in &*DEVICES {
        let [mut p, mut q] = linked(device, PAIR, ["forall (x in a) shift(x);", "swap(a, b);"]);
        q.set("b", &[1, 2, 3]).unwrap();
        p.execute().unwrap();
        q.execute().unwrap();
        p.execute().unwrap();
        assert_eq!([ints(&mut q, "a"), ints(&mut q, "b"), ints(&mut p, "b")], [[2, 2, 3], [11, 11, 21], [0; 3]]);
        q.execute().unwrap();
        assert_eq!(ints(&mut p, "a"), [11, 11, 21]);
        drop(q);
        p.execute().unwrap();
        assert_eq!(ints(&mut p, "a"), [12, 12, 12]);
    }
}

#[test]
fn a_group_is_shared_whole_and_outlives_its_first_owner() {
    for device in &*DEVICES {
        let [mut p, mut q] = linked(device, GROUP, ["swap(a, b);", "forall (x in b) shift(x);"]);
        p.execute().unwrap();
        drop(p);
        q.execute().unwrap();
        assert_eq!([ints(&mut q, "a"), ints(&mut q, "b")], [[0; 3], [11, 11, 21]]);
    }
}

#[test]
fn a_picture_stays_as_it_was_shown() {
    for device in &*DEVICES {
        let [mut p, mut q] = linked(device, PAIR, ["show(a);", "forall (x in a) add(x, -99);"]);
        p.execute().unwrap();
        q.execute().unwrap();
        assert_eq!(p.picture().unwrap().unwrap().pixels, [[255; 3]; 3]);
    }
}

#[test]
fn a_resize_parts_only_the_streams_whose_shape_changes() {
    let program = program("extern inout int a<N>, b<M>, c<N>; extern in int by;", "forall (x in a) add(x, by);");
    for device in &*DEVICES {
        let [mut p, mut q] = [(); 2].map(|()| Instance::new(device, &program, &[("N", 2), ("M", 2)]).unwrap());
        for (name, values) in [("a", &[1, 2][..]), ("b", &[3, 4]), ("c", &[5, 6]), ("by", &[10])] {
            p.set(name, values).unwrap();
        }
        ["a", "b"].iter().for_each(|name| q.attach(name, &p.share(name).unwrap()).unwrap());
        p.resize(&[("M", 1)]).unwrap();
        p.execute().unwrap();
        assert_eq!([ints(&mut q, "a"), ints(&mut q, "b"), ints(&mut p, "c")], [[11, 12], [3, 4], [5, 6]]);
        assert_eq!(ints(&mut p, "b"), [0]);
    }
}

#[test]
fn threads_take_turns_with_a_shared_stream() {
    for device in &*DEVICES {
        let [mut p, mut q] = linked(device, PAIR, ["forall (x in a) add(x, 1);"; 2]);
        std::thread::scope(|scope| {
            for instance in [&mut p, &mut q] {
                scope.spawn(|| (0..50).for_each(|_| instance.execute().unwrap()));
            }
        });
        assert_eq!(ints(&mut p, "a"), [110, 120, 130]);
    }
}

#[test]
fn streams_that_differ_are_not_shared() {
    let shared = start(&DEVICES[0], GROUP, "").share("a").unwrap();
    let attach = |device, interface: &str, name| start(&DEVICES[device], interface, "").attach(name, &shared);
    assert_refused(attach(1usize, GROUP, "a"), "different devices");
    assert_refused(attach(0, GROUP, "b"), "(int, *int) and the other in (*int, int)");
    assert_refused(attach(0, PAIR, "a"), "shared whole");
    assert_refused(attach(0, &GROUP.replace("int a", "float a"), "a"), "one holds `float` and the other `int`");
    assert_refused(attach(0, &GROUP.replace("<N>", "<N,1>"), "a"), "[3, 1] and [3]");
    assert_refused(attach(0, &GROUP.replace("extern inout int b", "intern int b"), "a"), "`b` in it is `intern`");
    attach(0, &GROUP.replace("(1)", "(7)").replace("inout", "in"), "a").unwrap();
}
