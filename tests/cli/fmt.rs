//! `cgis fmt`.

use std::fs;

use crate::assert_says;
use crate::common::{Folder, Outcome, repository};

const UNTIDY: &str = "const int a=1;";
const TIDY: &str = "const int a = 1;\n";
const BROKEN: &str = "const int a=1;\nconst int b=;";

#[test]
fn the_examples_are_formatted() {
    let outcome = Folder::with(&[]).cgis(&["fmt", "--check", repository().join("examples").to_str().unwrap()]);
    assert_eq!((outcome.status, &*outcome.stdout), (0, ""), "{}", outcome.stderr);
}

#[test]
fn check_names_what_would_change_and_fmt_changes_only_that() {
    let folder = Folder::with(&[("a.cgish", UNTIDY), ("lib/b.cgish", TIDY), ("notes.txt", UNTIDY)]);
    let outcome = folder.cgis(&["fmt", "--check", "a.cgish", "lib", "."]);
    assert_eq!((outcome.status, &*outcome.stdout, &*folder.read("a.cgish")), (1, "a.cgish\n", UNTIDY));
    let tidy = fs::File::options().write(true).open(folder.path("lib/b.cgish")).unwrap();
    tidy.set_modified(std::time::UNIX_EPOCH).unwrap();
    drop(tidy);
    let outcome = folder.cgis(&["fmt", "."]);
    assert_eq!((outcome.status, &*outcome.stdout), (0, "a.cgish\n"));
    assert_eq!([folder.read("a.cgish"), folder.read("notes.txt")], [TIDY, UNTIDY]);
    assert_eq!(fs::metadata(folder.path("lib/b.cgish")).unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
    assert_eq!(folder.cgis(&["fmt", "--check", "."]).status, 0);
    assert_eq!(folder.cgis(&["fmt"]).status, 2);
}

#[test]
fn a_faulty_file_is_left_alone_and_the_others_are_formatted() {
    let folder = Folder::with(&[("a.cgish", BROKEN), ("b.cgish", UNTIDY)]);
    let outcome = folder.cgis(&["fmt", "a.cgish", "absent.cgis", "b.cgish"]);
    assert_eq!((outcome.status, &*folder.read("a.cgish"), &*folder.read("b.cgish")), (1, BROKEN, TIDY));
    for part in ["error[syntax]", "a.cgish:2", "the file is left as it is", "error[io]", "absent.cgis"] {
        assert_says(&outcome.stderr, part);
    }
}

#[test]
fn a_dash_is_a_filter_that_loses_nothing() {
    let folder = Folder::with(&[]);
    let filter = |input: &[u8], flags: &[&str]| {
        folder.write("input", input);
        let mut command = folder.command(&[&["fmt", "-"], flags].concat());
        let output = command.stdin(fs::File::open(folder.path("input")).unwrap()).output().unwrap();
        (output.status.code().unwrap(), output.stdout)
    };
    let latin1 = b"\xEF\xBB\xBF// caf\xE9\r\nconst int a=1;";
    assert_eq!(filter(latin1, &[]), (0, b"\xEF\xBB\xBF// caf\xE9\r\nconst int a = 1;\r\n".into()));
    for faulty in [BROKEN.as_bytes(), b"\xFF\xFEc\0"] {
        assert_eq!(filter(faulty, &[]), (1, faulty.into()));
    }
    assert_eq!([UNTIDY, TIDY].map(|text| filter(text.as_bytes(), &["--check"]).0), [1, 0]);
    assert_eq!(Outcome::of(&mut folder.command(&["fmt", "-", "input"])).status, 2);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with(&[("real.cgish", UNTIDY), ("locked.cgish", UNTIDY)]);
    symlink("real.cgish", folder.path("link.cgish")).unwrap();
    for (name, mode) in [("real.cgish", 0o640), ("locked.cgish", 0o444)] {
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    assert_eq!(folder.cgis(&["fmt", "link.cgish"]).status, 0);
    assert!(folder.path("link.cgish").is_symlink() && folder.read("real.cgish") == TIDY);
    assert_eq!(fs::metadata(folder.path("real.cgish")).unwrap().permissions().mode() & 0o777, 0o640);
    let outcome = folder.cgis(&["fmt", "locked.cgish"]);
    assert_eq!((outcome.status, &*folder.read("locked.cgish")), (1, UNTIDY));
    assert_says(&outcome.stderr, "read-only");
}
