//! A Rust host that uses every public item of `cgis-host` 0.1.0, with its types written out.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::path::Path;
use std::time::Duration;

use cgis_host::{
    Backend, Device, Diagnostic, Error, ErrorKind, Instance, KernelTime, Picture, Program, Result, SharedStream,
    StreamBuffer, wgpu,
};

const COUNTER: &str = include_str!("hosts/counter.cgis");
const BACKENDS: [Backend; 2] = [Backend::Cpu, Backend::Wgpu];

// A type that loses a trait fails to compile here.
const _: () = {
    const fn is_handle<T: Debug + Send + Sync + Unpin + 'static>() {}
    const fn is_shared<T: Clone + Debug + Send + Sync + Unpin + 'static>() {}
    const fn is_value<T: Clone + Debug + Eq + Send + Sync + Unpin + 'static>() {}
    const fn is_choice<T: Copy + Debug + Eq + Hash + Send + Sync + Unpin + 'static>() {}
    const fn is_text<T: Display>() {}
    const fn is_error<T: std::error::Error>() {}
    is_handle::<Instance>();
    is_shared::<(Device, Program, SharedStream, Error, Diagnostic)>();
    is_value::<(Picture, KernelTime, StreamBuffer)>();
    is_choice::<(Backend, ErrorKind)>();
    is_text::<Diagnostic>();
    is_error::<Error>();
};

/// An instance of `counter` with the values 1, 2 and 3, and a step of 10.
fn counter(device: &Device) -> Result<Instance> {
    let mut counter = Instance::new(device, &Program::from_text(COUNTER)?, &[("N", 3_usize)])?;
    counter.set::<i32>("values", &[1, 2, 3])?;
    counter.set_bytes("step", &10_i32.to_ne_bytes())?;
    Ok(counter)
}

#[test]
fn a_program_comes_from_a_file_or_from_texts() -> Result<(), Error> {
    let path = crate::frozen_folder().join("hosts/counter.cgis");
    let programs: [Program; 4] = [
        Program::from_file(&path)?,
        Program::from_file(path.to_str().unwrap())?,
        Program::from_text(COUNTER)?,
        Program::from_texts(&[("counter.cgis", COUNTER)])?,
    ];
    for program in programs {
        let name: &str = program.name();
        let warnings: &[Diagnostic] = program.warnings();
        assert_eq!((name, warnings.len()), ("counter", 0));
        assert_eq!(sorted(program.inputs()), ["step", "values"]);
        assert_eq!(sorted(program.outputs()), ["total", "values"]);
    }
    Ok(())
}

fn sorted<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut names: Vec<&str> = names.collect();
    names.sort_unstable();
    names
}

#[test]
fn an_error_has_a_kind_and_places() {
    let error: Error = Program::from_texts(&[("p.cgis", &COUNTER.replace("+= by", "+= true"))]).unwrap_err();
    let kind: ErrorKind = error.kind();
    let found: &Diagnostic = &error.diagnostics()[0];
    let (code, message): (&str, &str) = (found.code(), found.message());
    let (file, line, column): (&Path, u32, u32) = (found.file(), found.line(), found.column());
    assert_eq!((kind, code, line), (ErrorKind::Compile, "type-mismatch", 12));
    assert!(file.ends_with("p.cgis") && column > 1, "{found}");
    assert!(found.to_string().contains(message) && error.to_string().contains(message), "{error:?}");

    let mut counter = counter(&Device::open(Backend::Cpu).unwrap()).unwrap();
    assert_eq!(counter.get::<f32>("total").unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn an_instance_executes_and_is_resized() -> Result<()> {
    assert_eq!(Backend::default(), Backend::Auto);
    for backend in BACKENDS {
        let mut counter = counter(&Device::open(backend)?)?;
        let (shape, bytes): (Vec<usize>, usize) = (counter.shape("values")?, counter.byte_len("values")?);
        assert_eq!((shape, bytes), (vec![3], 12));
        assert_eq!(counter.picture()?, None::<Picture>);

        let () = counter.execute()?;
        let values: Vec<i32> = counter.get::<i32>("values")?;
        let mut total = [0_u8; 4];
        let () = counter.get_bytes("total", &mut total)?;
        assert_eq!((values, i32::from_ne_bytes(total)), (vec![11, 12, 13], 36));

        let Picture { width, height, pixels, .. } = counter.picture()?.unwrap();
        let picture: (usize, usize, Vec<[u8; 3]>) = (width, height, pixels);
        assert_eq!(picture, (3, 1, vec![[255; 3]; 3]));

        let times: Vec<KernelTime> = counter.finish()?;
        let KernelTime { name, line, launches, time, .. } = times[0].clone();
        let (name, line, launches, _): (String, u32, u64, Duration) = (name, line, launches, time);
        assert_eq!((name.split('+').next(), line, launches), (Some("advance"), 17, 1));

        let () = counter.resize(&[("N", 2_usize)])?;
        counter.execute()?;
        assert_eq!(counter.get::<i32>("values")?, [10, 10]);
    }
    Ok(())
}

#[test]
fn two_instances_share_a_stream() -> Result<()> {
    for backend in BACKENDS {
        let device = Device::open(backend)?;
        let (mut first, mut second) = (counter(&device)?, counter(&device)?);
        let shared: SharedStream = first.share("values")?;
        let () = second.attach("values", &shared)?;
        first.execute()?;
        second.execute()?;
        assert_eq!(first.get::<i32>("values")?, [21, 22, 23]);
    }
    Ok(())
}

#[test]
fn a_host_brings_its_own_device_and_borrows_a_buffer() -> Result<()> {
    assert!(Device::open(Backend::Cpu)?.as_wgpu().is_none());
    let descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor { flags: wgpu::InstanceFlags::empty(), ..descriptor });
    let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    let (own, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    let device: Device = Device::from_wgpu(&own, &queue);
    let name: &str = device.name();
    assert_eq!(name, adapter.get_info().name);
    let (_, queue): (&wgpu::Device, &wgpu::Queue) = device.as_wgpu().unwrap();

    let mut counter = counter(&device)?;
    let StreamBuffer { buffer, offset, stride, .. } = counter.buffer("values")?;
    let (buffer, offset, stride): (wgpu::Buffer, u64, u64) = (buffer, offset, stride);
    queue.write_buffer(&buffer, offset + stride, &90_i32.to_ne_bytes());
    counter.execute()?;
    assert_eq!(counter.get::<i32>("values")?, [11, 100, 13]);

    assert_eq!(counter.resize(&[("N", 1 << 28)]).unwrap_err().kind(), ErrorKind::Device);
    Ok(())
}
