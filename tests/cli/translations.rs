//! naga translates the shaders for Metal and DirectX 12, with the options that wgpu gives it on those systems.
//!
//! No compiler of Apple's or Microsoft's sees the result here.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs;

use naga::back::{hlsl, msl, pipeline_constants};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Module, ResourceBinding, ShaderStage, StorageAccess};
use rayon::prelude::*;

use crate::common::{Folder, Outcome, repository};

type Translation = Result<String, Box<dyn Error>>;

#[derive(Clone, Copy, Debug)]
enum Language {
    /// That of macOS 12.
    Metal,
    /// Shader model 5.1, for the compiler that comes with Windows.
    HlslForFxc,
    /// Shader model 6.0, for the newer compiler, which wgpu takes if it finds one.
    HlslForDxc,
}

impl Language {
    const ALL: [Self; 3] = [Self::Metal, Self::HlslForFxc, Self::HlslForDxc];

    /// What every device of this kind lets a shader use. None has `f64`.
    fn capabilities(self) -> Capabilities {
        match self {
            Self::Metal | Self::HlslForDxc => Capabilities::SHADER_INT64,
            Self::HlslForFxc => Capabilities::empty(),
        }
    }

    /// Translates each entry point by itself, as wgpu does for a pipeline.
    fn translate(self, whole: &Module) -> Translation {
        let whole_info = Validator::new(ValidationFlags::all(), self.capabilities()).validate(whole)?;
        let mut text = String::new();
        for entry in &whole.entry_points {
            let name = entry.name.as_str();
            let stage = Some((ShaderStage::Compute, name));
            let (module, info) = pipeline_constants::process_overrides(whole, &whole_info, stage, &Default::default())?;
            // Matrix products are compiled without bounds checks, and all other kernels with them.
            for checks in [BoundsCheckPolicy::Restrict, BoundsCheckPolicy::Unchecked] {
                text += &match self {
                    Self::Metal => to_metal(&module, &info, name, checks)?,
                    Self::HlslForFxc => to_hlsl(&module, &info, name, checks, hlsl::ShaderModel::V5_1)?,
                    Self::HlslForDxc => to_hlsl(&module, &info, name, checks, hlsl::ShaderModel::V6_0)?,
                };
            }
        }
        Ok(text)
    }
}

/// The buffers of a module, each with whether it is writable.
fn buffers(module: &Module) -> impl Iterator<Item = (ResourceBinding, bool)> {
    module.global_variables.iter().filter_map(|(_, variable)| {
        let is_writable =
            matches!(variable.space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
        Some((variable.binding?, is_writable))
    })
}

fn to_metal(module: &Module, info: &ModuleInfo, entry: &str, checks: BoundsCheckPolicy) -> Translation {
    let mut resources = msl::BindingMap::new();
    for (buffer, mutable) in buffers(module) {
        let slot = buffer.binding.try_into()?;
        resources.insert(buffer, msl::BindTarget { buffer: Some(slot), mutable, ..Default::default() });
    }
    // The lengths of the buffers come in one more.
    let sizes_buffer = resources.values().filter_map(|target| target.buffer).max().map(|last| last + 1);
    let resources = msl::EntryPointResources { resources, sizes_buffer, immediates_buffer: None };
    let options = msl::Options {
        lang_version: (2, 4),
        per_entry_point_map: BTreeMap::from([(entry.to_owned(), resources)]),
        fake_missing_bindings: false,
        bounds_check_policies: BoundsCheckPolicies {
            index: checks,
            buffer: checks,
            image_load: checks,
            binding_array: BoundsCheckPolicy::Unchecked,
        },
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let pipeline = msl::PipelineOptions {
        entry_point: Some((ShaderStage::Compute, entry.to_owned())),
        vertex_pulling_transform: true,
        ..Default::default()
    };
    let (text, mut written) = msl::write_string(module, info, &options, &pipeline)?;
    written.entry_point_names.remove(0)?;
    Ok(text)
}

fn to_hlsl(
    module: &Module,
    info: &ModuleInfo,
    entry: &str,
    checks: BoundsCheckPolicy,
    shader_model: hlsl::ShaderModel,
) -> Translation {
    let register = |register| hlsl::BindTarget { register, ..Default::default() };
    let options = hlsl::Options {
        shader_model,
        binding_map: buffers(module).map(|(buffer, _)| (buffer, register(buffer.binding))).collect(),
        fake_missing_bindings: false,
        // The number of workgroups comes in a second uniform block.
        special_constants_binding: Some(register(1)),
        zero_initialize_workgroup_memory: false,
        restrict_indexing: checks == BoundsCheckPolicy::Restrict,
        force_loop_bounding: false,
        ..Default::default()
    };
    let pipeline =
        hlsl::PipelineOptions { entry_point: Some((ShaderStage::Compute, entry.to_owned())), multisampled: false };
    let mut text = String::new();
    let mut written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?;
    written.entry_point_names.remove(0)?;
    Ok(text)
}

/// The shaders of a program, plain and fused, each with the name of its call.
fn shaders(file: &str) -> BTreeMap<String, String> {
    let mut shaders = BTreeMap::new();
    for flags in [&[][..], &["--fuse"]] {
        let outcome = Outcome::of(Folder::with(&[]).command(&["emit", file, "--target", "wgsl"]).args(flags));
        assert_eq!(outcome.status, 0, "{file}: {}", outcome.stderr);
        for section in outcome.stdout.split("// ---- ").skip(1) {
            let (call, text) = section.split_once(" ----\n").unwrap();
            shaders.insert(text.trim().to_owned(), call.to_owned());
        }
    }
    assert!(!shaders.is_empty(), "{file} has no shader");
    shaders
}

#[track_caller]
fn assert_translates(text: &str, place: &str, languages: &[Language]) {
    let module = naga::front::wgsl::parse_str(text).unwrap();
    for language in languages {
        let translated =
            language.translate(&module).unwrap_or_else(|error| panic!("{place} in {language:?}: {error:?}"));
        let entry = match language {
            Language::Metal => "kernel void ",
            Language::HlslForFxc | Language::HlslForDxc => "[numthreads(",
        };
        assert!(translated.contains(entry), "{place} in {language:?} has no entry point:\n{translated}");
    }
}

#[test]
fn every_example_translates_unless_it_has_doubles() {
    let examples = fs::read_dir(repository().join("examples")).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = examples.filter(|path| path.extension().is_some_and(|it| it == "cgis")).collect();
    let with_doubles: BTreeSet<&str> = examples
        .par_iter()
        .flat_map_iter(|path| {
            let name = path.file_name().unwrap().to_str().unwrap();
            let (wide, plain): (Vec<_>, Vec<_>) =
                shaders(path.to_str().unwrap()).into_iter().partition(|(text, _)| text.contains("f64"));
            for (text, call) in plain {
                assert_translates(&text, &format!("{name}, {call}"), &Language::ALL);
            }
            wide.into_iter().map(move |_| name)
        })
        .collect();
    // These two declare `double`s, so Metal and DirectX refuse them before any shader is made.
    assert_eq!(with_doubles, BTreeSet::from(["cg.cgis", "multigrid.cgis"]));
}

#[test]
fn longs_translate_for_all_but_the_old_compiler() {
    let folder = Folder::program(
        "PROGRAM p; INTERFACE extern inout long values<1000>; extern out long total; CODE
         procedure mix(inout long v) { v = (v << 33) / (v % 7 + 9) + abs(v); }
         procedure add(in long v, reduce long sum) { sum += v; }
         CONTROL forall (v in values) mix(v); forall (v in values) add(v, total);",
    );
    for (text, call) in shaders(folder.path("p.cgis").to_str().unwrap()) {
        assert_translates(&text, &call, &[Language::Metal, Language::HlslForDxc]);
        assert!(Language::HlslForFxc.translate(&naga::front::wgsl::parse_str(&text).unwrap()).is_err());
    }
}
