//! The released hosts build against today's libraries, and give the released results.

use cgis_host::Backend;

use crate::frozen::pond;
#[cfg(unix)]
use crate::{
    common::c_hosts::{C99, host, link, succeed},
    common::{BACKENDS, Folder},
    frozen_folder,
};

/// Builds a C host. It includes the released headers that lie beside it.
#[cfg(unix)]
fn build(source: &str) -> Folder {
    let folder = Folder::with(&[]);
    link(&folder, C99, &[frozen_folder().join("hosts").join(source).to_str().unwrap()]);
    folder
}

/// Compares a PPM file with the released picture, of which every eighth pixel of every eighth row is kept.
#[track_caller]
fn assert_is_pond(file: &[u8]) {
    let pixels: &[[u8; 3]] = file.strip_prefix(b"P6\n240 160\n255\n").unwrap().as_chunks().0;
    let got: Vec<u8> = pixels.chunks(240).step_by(8).flat_map(|row| row.iter().step_by(8)).flatten().copied().collect();
    let expected: Vec<u8> = serde_json::from_str(include_str!("frozen/results/pond.json")).unwrap();
    assert_eq!(got.len(), expected.len());
    assert_eq!(got.iter().zip(&expected).position(|(a, b)| a.abs_diff(*b) > 1), None);
}

#[cfg(unix)]
#[test]
fn the_c_host_draws_the_pond() {
    let folder = build("pond.c");
    for backend in BACKENDS {
        let name = format!("{backend}.ppm");
        succeed(&mut host(&folder, &[&name, backend]));
        assert_is_pond(&std::fs::read(folder.path(&name)).unwrap());
    }
}

#[cfg(unix)]
#[test]
fn the_other_calls_of_a_header_work() {
    let folder = build("counter.c");
    for backend in BACKENDS {
        let said = succeed(&mut host(&folder, &[backend])).stdout;
        assert_eq!(said, "early: refused\n3 values: 11 12 13, total 36\nfirst 11, total 336\n");
    }
}

#[test]
fn the_rust_host_draws_the_pond() {
    for backend in [Backend::Cpu, Backend::Wgpu] {
        assert_is_pond(&pond::draw(backend).unwrap());
    }
}
