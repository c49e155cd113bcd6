//! What an installed user starts with: `cgis new`, and completions for the shell.

use std::fs;

use crate::assert_says;
use crate::common::Folder;

/// Runs a script in Bash, with `cgis` on its path, and returns what it printed.
#[cfg(unix)]
fn bash(folder: &Folder, script: &str) -> String {
    let mut bash = std::process::Command::new("bash");
    let script = format!("set -e; PATH=${{CGIS%/*}}:$PATH\n{script}");
    bash.args(["-c", &script]).current_dir(folder.path("")).env("CGIS", env!("CARGO_BIN_EXE_cgis"));
    let outcome = crate::common::Outcome::of(bash.env("XDG_CACHE_HOME", folder.path("cache")));
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{script}");
    outcome.stdout
}

#[test]
fn a_new_program_is_clean_formatted_and_passes_its_test() {
    let folder = Folder::with(&[]);
    assert_says(&folder.cgis(&["new", "p"]).stdout, "created p.cgis");
    assert_eq!(folder.cgis(&["check", "p.cgis"]).stderr, "checked 1 file: no errors\n");
    assert_eq!(folder.cgis(&["fmt", "--check", "p.cgis"]).status, 0);
    assert_eq!(folder.cgis(&["test", "p.cgis", "--backend", "all", "--format", "json"]).report()["passed"], 2);
    let report = folder.run(&["--set", "W=32", "--set", "H=16", "--show", "p.png"]).report();
    assert_eq!((&report["program"], &report["generated"]), (&"p".into(), &serde_json::json!([])));
    let picture = folder.read_png("p.png");
    assert_eq!((picture.width, picture.height, picture.pixels[8 * 32 + 16]), (32, 16, [255, 196, 74]));
}

#[test]
fn any_file_name_gives_a_sound_program() {
    let folder = Folder::with(&[("filters/notes.txt", "")]);
    for (given, file, name) in [
        ("blur.cgis", "blur.cgis", "blur"),
        ("Loud.CGIS", "Loud.CGIS", "Loud"),
        ("filters/edge-v1.2", "filters/edge-v1.2.cgis", "edge_v1_2"),
        ("my first (try)", "my first (try).cgis", "my_first_try"),
        ("3d", "3d.cgis", "program_3d"),
        ("forall", "forall.cgis", "program_forall"),
        ("float3", "float3.cgis", "program_float3"),
        ("shade", "shade.cgis", "shade"),
        ("_", "_.cgis", "program"),
        ("波", "波.cgis", "program"),
    ] {
        assert_eq!(folder.cgis(&["new", given]).status, 0, "{given}");
        assert_says(&folder.read(file), &format!("PROGRAM {name};"));
    }
    assert_eq!(folder.cgis(&["check", "."]).stderr, "checked 10 files: no errors\n");
}

#[test]
fn nothing_is_replaced_and_a_refusal_writes_nothing() {
    let folder = Folder::with(&[("p.cgis", "mine"), ("folder.cgis/a", "")]);
    for (given, status, says) in [
        ("p", 1, "exists already"),
        ("folder", 1, "cannot create `folder.cgis`"),
        ("absent/p", 1, "its folder does not exist"),
        ("parts.cgish", 2, "is a fragment"),
        ("folder.cgis/", 2, "must end in the program's name"),
        ("..", 2, "must end in the program's name"),
        (".cgis", 2, "must end in the program's name"),
    ] {
        let outcome = folder.cgis(&["new", given]);
        assert_eq!((outcome.status, outcome.stdout.as_str()), (status, ""), "{given}");
        assert_says(&outcome.stderr, says);
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("nowhere", folder.path("link.cgis")).unwrap();
        assert_says(&folder.cgis(&["new", "link"]).stderr, "exists already");
        fs::remove_file(folder.path("link.cgis")).unwrap();
    }
    assert_eq!((folder.read("p.cgis").as_str(), fs::read_dir(folder.path("")).unwrap().count()), ("mine", 2));
}

#[cfg(unix)]
#[test]
fn the_next_steps_can_be_pasted() {
    let folder = Folder::with(&[]);
    let advice = folder.cgis(&["new", "--", "-it's $new"]).stdout;
    let commands: Vec<_> = advice.lines().filter(|line| line.starts_with("  cgis ")).collect();
    assert_says(&bash(&folder, &commands.join("\n")), "1 passed");
    assert_eq!(folder.read_png("-it's $new.png").width, 512);
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_flags_and_values() {
    let offers = |words: &str| {
        let script = format!(
            r#"eval "$(cgis completions bash)"
            [[ $(complete -p cgis) =~ -F\ ([^ ]+) ]]
            COMP_WORDS=(cgis {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            "${{BASH_REMATCH[1]}}" cgis "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}" || true
            echo -n "${{COMPREPLY[*]}}""#
        );
        bash(&Folder::with(&[]), &script)
    };
    assert_eq!(offers("ne"), "new");
    assert_eq!(offers("run p.cgis --rep"), "--repeat");
    assert_eq!(offers("test --backend ''"), "auto wgpu cpu all");
    assert_eq!(offers("wor"), "");
}

#[test]
fn every_shell_has_completions() {
    let folder = Folder::with(&[]);
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert_says(&folder.cgis(&["completions", shell]).stdout, "repeat");
    }
    assert_says(&folder.cgis(&["completions", "cmd"]).stderr, "possible values: bash");
}
