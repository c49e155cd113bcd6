//! Choosing a back end, and what differs between them.

#[cfg(target_os = "linux")]
use serde_json::json;

#[cfg(target_os = "linux")]
use crate::common::Outcome;
use crate::common::{BACKENDS, Folder};
use crate::{DOUBLE, assert_says};

/// Runs `cgis` where Vulkan finds no driver, with one more variable.
#[cfg(target_os = "linux")]
fn without_driver(args: &[&str], variable: Option<(&str, &str)>) -> Outcome {
    let folder = Folder::program(&format!("//@ N = 100\n//@ values = x\n{DOUBLE}"));
    Outcome::of(folder.command(args).env("VK_DRIVER_FILES", folder.path("absent.json")).envs(variable))
}

#[test]
fn reports_name_the_back_end() {
    let folder = Folder::program(DOUBLE);
    for backend in BACKENDS {
        assert_eq!(folder.run(&["--backend", backend]).report()["device"]["backend"], backend);
        assert_says(&folder.cgis(&["run", "p.cgis", "--backend", backend]).stdout, &format!(" · {backend} · "));
    }
}

#[test]
fn auto_takes_the_first_device_and_never_a_software_driver() {
    let folder = Folder::program(DOUBLE);
    let device = folder.run(&[]).report()["device"].take();
    assert_eq!(device, folder.cgis(&["devices", "--format", "json"]).report()["devices"][0]);
    assert_eq!(device["software"], false);
}

#[cfg(target_os = "linux")]
#[test]
fn without_a_driver_the_cpu_runs_and_nothing_is_said_of_it() {
    let Outcome { status, stdout, stderr } = without_driver(&["run", "p.cgis"], None);
    assert_eq!((status, stderr.as_str()), (0, ""));
    assert_says(&stdout, " · cpu · the processor");
    assert_says(&stdout, "4950");
    assert!(["Vulkan", "driver", "timestamps"].iter().all(|word| !stdout.contains(word)), "{stdout}");
    let listed = without_driver(&["devices", "--format", "json"], None).report();
    let backends: Vec<_> = listed["devices"].as_array().unwrap().iter().map(|device| &device["backend"]).collect();
    assert_eq!((json!(backends), &listed["diagnostics"]), (json!(["cpu"]), &json!([])));
}

#[cfg(target_os = "linux")]
#[test]
fn asking_for_wgpu_without_a_driver_says_what_to_install() {
    let error = without_driver(&["run", "p.cgis", "--backend", "wgpu", "--format", "json"], None).error("device");
    assert_says(&error["help"], "mesa-vulkan-drivers");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn asking_for_the_cpu_does_not_load_vulkan() {
    let loads_vulkan = |backend| {
        let outcome = without_driver(&["run", "p.cgis", "--backend", backend], Some(("LD_DEBUG", "libs")));
        outcome.stderr.contains("libvulkan")
    };
    assert_eq!(BACKENDS.map(loads_vulkan), [true, false]);
}
