//! The crates keep to the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::common::repository;

/// Each crate, by its folder, with those of ours that it may depend on.
const LAYERS: &[(&str, &[&str])] = &[
    ("syntax", &[]),
    ("ir", &[]),
    ("protocol", &[]),
    ("hir", &["syntax", "ir"]),
    ("ide", &["syntax", "ir", "hir"]),
    ("opt", &["ir"]),
    ("wgsl", &["ir", "opt"]),
    ("native", &["ir", "opt"]),
    ("exec", &["ir", "opt", "wgsl", "native"]),
    ("driver", &["syntax", "ir", "hir", "opt", "exec", "protocol"]),
    ("host", &["ir", "hir", "exec", "driver"]),
    ("project", &["syntax", "ir", "hir", "driver"]),
    ("data", &["syntax", "ir", "driver", "project"]),
    ("run", &["ir", "hir", "opt", "exec", "driver", "project", "data", "protocol"]),
    ("debug", &["ir", "hir", "exec", "driver", "run"]),
    ("window", &["ir", "driver", "run"]),
    ("frame", &["syntax"]),
    ("lsp-server", &["ide", "driver", "project", "data", "run", "debug", "window", "frame", "protocol"]),
    ("dap", &["driver", "project", "run", "debug", "frame"]),
    ("c", &["driver", "host"]),
    ("cli", &["driver", "project", "run", "window", "lsp-server", "dap", "protocol"]),
    ("python", &["ir", "hir", "exec", "driver", "host", "data", "cli"]),
];

/// Libraries that bring a concern with them, and the only crates that may depend on them.
const CONCERNS: &[(&str, &[&str], &[&str])] = &[
    ("syntax trees", &["rowan"], &["syntax"]),
    ("queries", &["salsa"], &["hir", "ide"]),
    ("devices", &["wgpu", "naga", "rayon"], &["exec", "driver", "host"]),
    ("machine code", &["iced-x86", "dynasmrt", "memmap2"], &["native"]),
    ("files", &["tempfile", "walkdir", "dunce"], &["driver", "project", "lsp-server", "dap", "cli"]),
    ("data formats", &["csv", "exr", "gif", "image", "npyz", "png", "tiff", "zip"], &["data"]),
    ("Python", &["pyo3"], &["python"]),
    ("JSON", &["serde_json"], &["protocol", "driver", "data", "run", "frame", "lsp-server", "dap", "cli", "python"]),
    ("LSP", &["tower-lsp-server", "ls-types", "lsp-types", "tokio"], &["lsp-server"]),
    ("windows", &["winit", "softbuffer", "embedded-graphics"], &["window"]),
    ("terminals", &["anstream", "ariadne", "clap", "indicatif"], &["cli"]),
];

/// What each crate is built from, on any system, apart from its tests; ours go by their folders.
fn dependencies() -> BTreeMap<String, BTreeSet<String>> {
    let args = ["metadata", "--format-version", "1", "--no-deps", "--offline"];
    let output = Command::new(env!("CARGO")).args(args).current_dir(repository()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let name = |entry: &Value| match entry["name"].as_str().unwrap() {
        "cgis" => "cli".to_owned(),
        name => name.trim_start_matches("cgis-").to_owned(),
    };
    let is_product = |package: &&Value| {
        Path::new(package["manifest_path"].as_str().unwrap())
            .ancestors()
            .nth(2)
            .is_some_and(|it| it.ends_with("crates"))
    };
    let entry = |package: &Value| {
        let all = package["dependencies"].as_array().unwrap().iter();
        (name(package), all.filter(|dependency| dependency["kind"] != "dev").map(name).collect())
    };
    metadata["packages"].as_array().unwrap().iter().filter(is_product).map(entry).collect()
}

#[test]
fn each_crate_has_a_layer_and_a_row_in_the_architecture() {
    let layers: BTreeSet<&str> = LAYERS.iter().map(|(name, _)| *name).collect();
    assert_eq!(dependencies().keys().map(String::as_str).collect::<BTreeSet<_>>(), layers);
    let page = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| crate |")).take_while(|line| !line.is_empty());
    assert_eq!(table.filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect::<BTreeSet<_>>(), layers);
}

#[test]
fn a_crate_depends_only_on_the_layers_below_it() {
    let all = dependencies();
    for (name, below) in LAYERS {
        for used in all[*name].iter().filter(|used| all.contains_key(*used)) {
            assert!(below.contains(&used.as_str()), "`{name}` may depend on {below:?}, but not on `{used}`");
        }
    }
}

#[test]
fn a_library_stays_with_the_crates_whose_concern_it_is() {
    let all = dependencies();
    for (concern, libraries, owners) in CONCERNS {
        let users = all.iter().filter(|(_, used)| libraries.iter().any(|library| used.contains(*library)));
        let (allowed, others): (Vec<_>, Vec<_>) =
            users.map(|(name, _)| name.as_str()).partition(|name| owners.contains(name));
        assert!(others.is_empty(), "{others:?} may know nothing of {concern}, and so cannot use any of {libraries:?}");
        assert!(!allowed.is_empty(), "no crate uses any of {libraries:?}, so the entry for {concern} is stale");
    }
}

#[test]
fn only_the_driver_starts_sessions() {
    let mut pending = vec![repository().join("crates")];
    let mut users = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if fs::read_to_string(&path).is_ok_and(|text| text.contains("Session::new(")) {
            let inside = path.strip_prefix(repository().join("crates")).unwrap();
            users.insert(inside.iter().next().unwrap().to_str().unwrap().to_owned());
        }
    }
    users.remove("exec");
    assert_eq!(users, BTreeSet::from(["driver".to_owned()]));
}
