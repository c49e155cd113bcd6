//! A host with a wgpu device of its own, which borrows buffers.

use std::task::{Context, Poll, Waker};

use cgis_host::{Device, ErrorKind, Instance, Program, StreamBuffer, wgpu};

use crate::{DEVICES, assert_refused, ints, program, start};

fn ready<T>(future: impl Future<Output = T>) -> T {
    let Poll::Ready(value) = std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) else {
        panic!("native wgpu answers at once")
    };
    value
}

/// A device with the default limits and no features, whose handler of errors panics.
fn open() -> (wgpu::Device, wgpu::Queue) {
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { flags: wgpu::InstanceFlags::empty(), ..descriptor });
    ready(ready(instance.request_adapter(&Default::default())).unwrap().request_device(&Default::default())).unwrap()
}

/// Reads a stream of `int`s with the host's own commands.
fn read(device: &Device, stream: &StreamBuffer) -> Vec<i32> {
    let ((device, queue), size) = (device.as_wgpu().unwrap(), stream.buffer.size());
    let usage = wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST;
    let copy = device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
    let mut encoder = device.create_command_encoder(&Default::default());
    encoder.copy_buffer_to_buffer(&stream.buffer, 0, &copy, 0, size);
    queue.submit([encoder.finish()]);
    copy.map_async(wgpu::MapMode::Read, .., Result::unwrap);
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    let bytes = copy.get_mapped_range(..).unwrap();
    let elements = bytes[stream.offset as usize..].chunks(stream.stride as usize);
    elements.map(|element| bytemuck::pod_read_unaligned(&element[..4])).collect()
}

#[test]
fn a_borrowed_buffer_stays_the_streams_through_gathers_and_swaps() {
    let (own, queue) = open();
    for device in [&Device::from_wgpu(&own, &queue), &DEVICES[1]] {
        for borrowed in [&["a"][..], &["a", "b"]] {
            let mut p = start(device, "extern inout int a<N>, b<N>;", "forall (x in a) shift(x); swap(a, b);");
            let mut q = start(device, "extern inout int a<N>, b<N>;", "swap(a, b);");
            let buffers: Vec<_> = borrowed.iter().map(|name| p.buffer(name).unwrap()).collect();
            q.attach("a", &p.share("a").unwrap()).unwrap();
            device.as_wgpu().unwrap().1.write_buffer(&buffers[0].buffer, 0, bytemuck::cast_slice(&[10, 20, 30]));
            p.set("b", &[1, 2, 3]).unwrap();
            q.set("b", &[7, 8, 9]).unwrap();
            for expected in [[[1, 2, 3], [11, 11, 21]], [[11, 11, 21], [2, 2, 3]], [[2, 2, 3], [12, 12, 12]]] {
                p.execute().unwrap();
                buffers.iter().zip(expected).for_each(|(buffer, values)| assert_eq!(read(device, buffer), values));
                assert_eq!(ints(&mut p, "b"), expected[1]);
            }
            drop(p);
            q.execute().unwrap();
            assert_eq!([read(device, &buffers[0]), ints(&mut q, "b")], [[7, 8, 9], [2, 2, 3]]);
        }
    }
}

#[test]
fn a_stream_of_a_group_has_an_offset_and_a_stride() {
    let interface = "extern inout int2 a<N> : packing(1) RB; extern inout int b<N> : packing(1) G;
                     struct { int x, y; } S; extern inout S s<N>;";
    let mut p = start(&DEVICES[1], interface, "forall (x in b) shift(x);");
    p.set("b", &[10, 20, 30]).unwrap();
    let b = p.buffer("b").unwrap();
    p.execute().unwrap();
    assert_eq!((b.offset, b.stride, read(&DEVICES[1], &b)), (4, 12, vec![11, 11, 21]));
    assert!(p.buffer("s.y").unwrap().buffer.usage().contains(wgpu::BufferUsages::VERTEX));
    assert_refused(p.buffer("s"), "name one");
    assert_refused(p.buffer("a"), "between its components");
    assert_refused(start(&DEVICES[0], interface, "").buffer("b"), "on the CPU");
}

#[test]
fn a_stream_of_arrays_has_planes_and_a_narrow_one_a_short_stride() {
    let mut p = start(&DEVICES[1], "extern inout int a[2]<N>; extern inout float3 b<N> : unorm8;", "");
    p.set("a", &[[1, 2], [3, 4], [5, 6]]).unwrap();
    let [a, b] = ["a", "b"].map(|name| p.buffer(name).unwrap());
    assert_eq!((a.stride, a.planes, a.plane_stride, read(&DEVICES[1], &a)), (4, 2, 12, vec![1, 3, 5, 2, 4, 6]));
    assert_eq!((b.stride, b.planes), (3, 1));
}

#[test]
fn a_type_that_a_hosts_device_lacks_is_an_error_at_its_first_use() {
    let (own, queue) = open();
    let program = Program::from_text(
        "PROGRAM p; INTERFACE extern inout float a<3>; CODE
         procedure k(inout float v) {
             double d = v;
             v = d * d + 0.1;
         }
         CONTROL forall (v in a) k(v);",
    );
    let error = Instance::new(&Device::from_wgpu(&own, &queue), &program.unwrap(), &[]).unwrap_err();
    assert_eq!((error.kind(), error.diagnostics()[0].line()), (ErrorKind::Device, 3));
    assert!(error.to_string().contains("`double`"), "{error}");
}

#[test]
fn the_limits_and_the_loss_of_a_hosts_device_are_errors() {
    let (own, queue) = open();
    let (device, program) =
        (Device::from_wgpu(&own, &queue), program("extern inout int a<N>;", "forall (x in a) shift(x);"));
    let error = Instance::new(&device, &program, &[("N", 1 << 28)]).unwrap_err();
    assert_eq!((error.kind(), error.diagnostics()[0].code()), (ErrorKind::Device, "limit"));
    let mut p = Instance::new(&device, &program, &[("N", 3)]).unwrap();
    own.destroy();
    assert_eq!(p.execute().and_then(|()| p.get::<i32>("a")).unwrap_err().kind(), ErrorKind::Device);
}
