//! Renames, refactorings and moves keep a program's results, or are refused.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use crate::actions::actions;
use crate::client::Client;

/// An editor that takes all kinds of code action, and announces moves.
pub(crate) fn editor() -> Client {
    let capabilities = json!({
        "workspace": {
            "workspaceEdit": {"documentChanges": true},
            "fileOperations": {"willRename": true, "didRename": true},
            "didChangeWatchedFiles": {"dynamicRegistration": true},
        },
        "textDocument": {
            "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}, "isPreferredSupport": true},
            "publishDiagnostics": {"versionSupport": true, "relatedInformation": true},
        },
        "general": {"positionEncodings": ["utf-8"]},
    });
    Client::spawn().initialize(capabilities, Value::Null)
}

/// The offset of a position in UTF-8.
pub(crate) fn offset(text: &str, position: &Value) -> usize {
    let [line, column] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
    text.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
}

/// The texts that an edit gives the files on disk, by their names.
pub(crate) fn edited(client: &Client, edit: &Value) -> BTreeMap<String, String> {
    let documents = edit["documentChanges"].as_array().unwrap_or_else(|| panic!("no edit: {edit}")).iter();
    let texts = documents.map(|document| {
        let name = document["textDocument"]["uri"].as_str().unwrap().strip_prefix(&client.uri("")).unwrap();
        let old = std::fs::read_to_string(client.path(name)).unwrap();
        let mut edits: Vec<&Value> = document["edits"].as_array().unwrap().iter().collect();
        edits.sort_by_key(|edit| offset(&old, &edit["range"]["start"]));
        let mut text = old.clone();
        for edit in edits.into_iter().rev() {
            let range = offset(&old, &edit["range"]["start"])..offset(&old, &edit["range"]["end"]);
            text.replace_range(range, edit["newText"].as_str().unwrap());
        }
        (name.to_owned(), text)
    });
    texts.collect()
}

/// The outputs of a run on the CPU in their order, without their names; or the errors.
pub(crate) fn results(client: &Client, name: &str, run: Option<&str>) -> Result<Value, String> {
    fn unnamed(value: Value) -> Value {
        match value {
            Value::Object(fields) => fields.into_iter().map(|(_, field)| unnamed(field)).collect(),
            Value::Array(items) => items.into_iter().map(unnamed).collect(),
            _ => value,
        }
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_cgis"));
    command.current_dir(client.path("")).env("XDG_CACHE_HOME", client.path(".cache"));
    command.args(["run", name, "--backend", "cpu", "--outputs", ".outputs.json"]);
    let output = command.args(run.iter().flat_map(|run| ["--run", run])).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(unnamed(serde_json::from_slice(&std::fs::read(client.path(".outputs.json")).unwrap()).unwrap()))
}

/// An editor with these files on disk, and the first of them open.
fn project(files: &[(&str, &str)]) -> Client {
    let mut client = editor();
    files.iter().for_each(|(name, text)| client.write(name, text));
    client.open(files[0].0, files[0].1);
    client
}

/// Makes an edit on disk, and checks that each of the `programs` gives what it gave.
#[track_caller]
fn keeps_results(client: &Client, edit: &Value, programs: &[&str]) {
    let all = || programs.iter().map(|name| results(client, name, None).unwrap()).collect::<Vec<_>>();
    let before = all();
    edited(client, edit).iter().for_each(|(name, text)| client.write(name, text));
    assert_eq!(all(), before);
}

/// The edit of a rename, or the reason for refusing it.
fn rename(client: &mut Client, name: &str, needle: &str, new_name: &str) -> Result<Value, String> {
    let mut params = client.at(name, needle);
    params["newName"] = new_name.into();
    let id = client.ask("textDocument/rename", params);
    let mut response = client.response(id);
    response["error"]["message"].as_str().map(String::from).map_or_else(|| Ok(response["result"].take()), Err)
}

/// The action for `needle` whose title starts so.
fn action(client: &mut Client, name: &str, needle: &str, title: &str) -> Option<Value> {
    let found = actions(client, name, needle, json!({"diagnostics": []}));
    found.into_iter().find(|action| action["title"].as_str().unwrap().starts_with(title))
}

/// A program that sets the stream `S` by a kernel.
fn program(interface: &str, code: &str, kernel: &str) -> String {
    format!(
        "PROGRAM p;\nINTERFACE {interface}\nextern out float S<4>;\nCODE {code}\nCONTROL forall (s in S) {kernel}\n"
    )
}

#[test]
fn a_field_is_not_renamed_in_a_template_that_serves_another_type_too() {
    let first = "template<T> first(in T a, out float r) { r = a.x; }";
    let structs = "struct { float x; } One; struct { float x, y; } Two;";
    for (other, ty) in [("float2 b = [2, 3];", "float2"), ("Two b = {2, 3};", "Two")] {
        let text = program(structs, first, &format!("{{ One a = {{1}}; {other} s = first(a) + first(b); }}"));
        let refusal = rename(&mut project(&[("a.cgis", &text)]), "a.cgis", "x; } One", "y").unwrap_err();
        assert_eq!(refusal, format!("the template at a.cgis:4 also takes `x` from a `{ty}`, and would take `y`"));
    }
    let text = program(structs, first, "{ One a = {1}; s = first(a); }");
    let mut client = project(&[("a.cgis", &text)]);
    let edit = rename(&mut client, "a.cgis", "x; } One", "y").unwrap();
    keeps_results(&client, &edit, &["a.cgis"]);
}

#[test]
fn a_stream_of_a_procedure_of_steps_is_renamed_without_its_iterators() {
    let code = "steps fill(out float all<_>) { intern float own<4>; forall (o in own, a in all) a = o + 2; }";
    for needle in ["all<", "own<"] {
        let mut client = project(&[("a.cgis", &program("", code, "s = 1; fill(S);"))]);
        let edit = rename(&mut client, "a.cgis", needle, "other").unwrap();
        assert_eq!(edit["documentChanges"][0]["edits"].as_array().unwrap().len(), 2);
        keeps_results(&client, &edit, &["a.cgis"]);
    }
}

#[test]
fn the_target_of_a_store_is_not_extracted() {
    let code = "procedure f(inout float all<_>, in int i) { all[i] += all[0]; }";
    let mut client = project(&[("a.cgis", &program("", code, "f(S, indexX(s));"))]);
    assert_eq!(action(&mut client, "a.cgis", "all[i]", "Extract"), None);
    let extraction = action(&mut client, "a.cgis", "all[0]", "Extract").unwrap();
    keeps_results(&client, &extraction["edit"], &["a.cgis"]);
}

#[test]
fn a_condition_is_not_extracted_if_that_changes_a_made_up_bound() {
    let text = program("extern in float top;", "", "{ s = 0; while (s < top) s += 1; }");
    assert_eq!(action(&mut project(&[("a.cgis", &text)]), "a.cgis", "s < top", "Extract"), None);
    let mut client = project(&[("a.cgis", &format!("//@ top = 5\n{text}"))]);
    let extraction = action(&mut client, "a.cgis", "s < top", "Extract").unwrap();
    keeps_results(&client, &extraction["edit"], &["a.cgis"]);
}

#[test]
fn a_closed_file_is_edited_as_it_is_on_disk_now() {
    let fragment = "procedure fill(in int idle, out float r) { r = 1; }\n\n";
    let text = program("", "import \"a.cgish\";", "fill(1, s);");
    let mut client = project(&[("a.cgis", &text), ("a.cgish", fragment)]);
    client.errors("a.cgis", &[]);
    // Neither the length nor the time tells of this change.
    let file = || std::fs::File::options().write(true).open(client.path("a.cgish")).unwrap();
    let time = file().metadata().unwrap().modified().unwrap() + std::time::Duration::from_secs(3600);
    file().set_modified(time).unwrap();
    rename(&mut client, "a.cgis", "fill", "seed").unwrap();
    client.write("a.cgish", &format!("\n\n{}", fragment.trim_end()));
    std::fs::File::options().write(true).open(client.path("a.cgish")).unwrap().set_modified(time).unwrap();
    client.write("new.cgis", &text);
    let edit = rename(&mut client, "a.cgis", "fill", "seed").unwrap();
    keeps_results(&client, &edit, &["a.cgis", "new.cgis"]);

    let mut client = project(&[("a.cgish", fragment), ("a.cgis", &text)]);
    client.errors("a.cgish", &[]);
    client.write("a.cgis", &format!("// Moved down.\n{text}"));
    let removal = action(&mut client, "a.cgish", "idle", "Remove").unwrap();
    keeps_results(&client, &removal["edit"], &["a.cgis"]);
}

#[test]
fn edits_have_versions_only_for_an_editor_that_takes_them() {
    let text = program("", "import \"a.cgish\";", "fill(s);");
    let mut client = project(&[("a.cgis", &text), ("a.cgish", "procedure fill(out float r) { r = 1; }")]);
    client.replace("a.cgis", "PROGRAM p", "PROGRAM q");
    let edit = rename(&mut client, "a.cgis", "fill", "seed").unwrap();
    let documents: Vec<&Value> =
        edit["documentChanges"].as_array().unwrap().iter().map(|it| &it["textDocument"]).collect();
    let open = json!({"uri": client.uri("a.cgis"), "version": 2});
    assert_eq!(documents, [&open, &json!({"uri": client.uri("a.cgish"), "version": null})]);
    assert_eq!(edit.get("changes"), None);

    let mut plain = Client::spawn().initialize(json!({}), Value::Null);
    plain.open("a.cgis", crate::PROGRAM);
    let edit = rename(&mut plain, "a.cgis", "twice", "double_it").unwrap();
    assert_eq!(edit.as_object().unwrap().keys().collect::<Vec<_>>(), ["changes"]);
    assert_eq!(plain.capabilities["workspace"].get("fileOperations"), None);
}

#[test]
fn a_rename_does_not_change_what_is_read_from_a_file() {
    let text = |data: &str, file: &str, value: &str| {
        format!("//@ given = \"{file}\"\n{}", program(&format!("{data} given<N>;"), "", &format!("s = {value};")))
    };
    let (numbers, bodies) = ("extern in float", "struct { float mass, size; } Body; extern in Body");
    let files = [
        ("columns.csv", "given,other\n1,2\n"),
        ("fields.csv", "mass,size,other\n1,2,3\n"),
        ("fields.json", r#"[{"mass": 1, "size": 2}]"#),
        ("one.csv", "given\n1\n"),
        ("plain.csv", "1,2\n"),
    ];
    let cases = [
        (text(numbers, "columns.csv", "given[0]"), "given<", "other", false),
        (text(numbers, "columns.csv", "given[0] + absent"), "given<", "other", false),
        (text(numbers, "columns.csv", "given[0]"), "given<", "lost", false),
        (text(bodies, "fields.csv", "given[0].mass"), "mass,", "other", false),
        (text(bodies, "fields.json", "given[0].mass"), "mass,", "other", false),
        (text(numbers, "columns.csv", "given[0]"), "given<", "Given", true),
        (text(numbers, "one.csv", "given[0]"), "given<", "other", true),
        (text(bodies, "fields.csv", "given[0].mass"), "given<", "other", true),
        (text(bodies, "plain.csv", "given[0].mass"), "mass,", "other", true),
    ];
    for (text, needle, name, is_safe) in cases {
        let mut client = project(&[&[("a.cgis", text.as_str())], &files[..]].concat());
        match rename(&mut client, "a.cgis", needle, name) {
            Ok(edit) if is_safe => keeps_results(&client, &edit, &["a.cgis"]),
            Err(reason) if !is_safe => assert!(reason.contains("by name, so the line at a.cgis:1"), "{reason}"),
            other => panic!("`{name}` gives {other:?} in\n{text}"),
        }
    }
}

#[test]
fn a_rename_warns_that_random_inputs_change() {
    for (value, warnings) in [("random", 1), ("x", 0)] {
        let text = format!("//@ given = {value}\n{}", program("extern in float given<4>;", "", "s = given[0];"));
        let mut client = project(&[("a.cgis", &text)]);
        rename(&mut client, "a.cgis", "given<", "other").unwrap();
        let shown = client.log.iter().filter(|message| message["method"] == "window/showMessage");
        assert_eq!(shown.filter(|message| message.to_string().contains("other random numbers")).count(), warnings);
    }
}

#[test]
fn an_unused_stream_stays_if_it_decides_a_size() {
    let cases = [
        ("//@ idle = \"three.csv\"", "idle<N>", false),
        ("//@ used = x\n//@ idle = used", "idle<3>", false),
        ("//@ used = x", "idle<N,2>", false),
        ("//@ N = 3\n//@ idle = \"three.csv\"", "idle<N>", true),
        ("//@ N = 2\n//@ idle = \"three.csv\"", "idle<M>", true),
        ("//@ used = \"three.csv\"\n//@ idle = x", "idle<N>", true),
    ];
    for (lines, idle, can_go) in cases {
        let data = format!("extern in float used<N>, {idle};");
        let text = format!("{lines}\n{}", program(&data, "", "s = N + used[0];"));
        let mut client = project(&[("a.cgis", &text), ("three.csv", "1\n2\n3\n")]);
        let removal = action(&mut client, "a.cgis", "idle<", "Remove");
        assert_eq!(removal.is_some(), can_go, "{text}");
        let fix = removal.or_else(|| action(&mut client, "a.cgis", "idle<", "Rename to `_idle`")).unwrap();
        keeps_results(&client, &fix["edit"], &["a.cgis"]);
    }
}

#[test]
fn what_is_unused_stays_if_it_has_an_effect() {
    let checked = "procedure checked(in float a, out float r) { assert(a > 0); r = a; }";
    let cases = [
        program("", checked, "{ float idle = checked(s); s = 1; }"),
        program("", &format!("{checked} procedure f(in float idle, out float r) {{ r = 1; }}"), "f(checked(0), s);"),
        program("", "steps clear(out int idle) {}", "s = 1; int n = 1; clear(n); print(n);"),
        program("extern in int k;", "procedure idle() {\n//@ k = 2\n}", "s = k;"),
    ];
    for text in cases {
        let mut client = project(&[("a.cgis", &text)]);
        assert!(action(&mut client, "a.cgis", "idle", "Rename to `_idle`").is_some(), "{text}");
        assert_eq!(action(&mut client, "a.cgis", "idle", "Remove"), None, "{text}");
    }
}

/// An editor with a fragment open, which `a.cgis` and `b.cgis` import with these declarations and this code.
fn shared(fragment: &str, [first, second]: [(&str, &str); 2]) -> Client {
    let importer = |(interface, code)| program(interface, &format!("import \"a.cgish\"; {code}"), "f(s);");
    project(&[("a.cgish", fragment), ("a.cgis", &importer(first)), ("b.cgis", &importer(second))])
}

#[test]
fn a_new_name_in_a_fragment_is_free_in_every_importer() {
    let fragment = "procedure f(out float r) { float idle, a = 2; r = a * 3; }";
    let taken = ("const int result = 1, _idle = 2;", "procedure extracted() {} procedure made() {}");
    let mut client = shared(fragment, [("", ""), taken]);
    assert_eq!(action(&mut client, "a.cgish", "idle", "Rename"), None);
    let extraction = action(&mut client, "a.cgish", "a * 3", "Extract").unwrap();
    keeps_results(&client, &extraction["edit"], &["a.cgis", "b.cgis"]);

    let mut client = shared("procedure f(out float r) { made(); fresh(); r = 1; }", [("", ""), taken]);
    assert!(action(&mut client, "a.cgish", "fresh", "Create").is_some());
    assert_eq!(action(&mut client, "a.cgish", "made", "Create"), None);
}

#[test]
fn an_expression_is_not_extracted_if_its_type_depends_on_the_importer() {
    let fragment = "procedure f(out float r) { int a = 3; r = a * K + 1; }";
    let mut client = shared(fragment, [("const int K = 2;", ""), ("const float K = 0.5;", "")]);
    assert_eq!(action(&mut client, "a.cgish", "a * K", "Extract"), None);
    let extraction = action(&mut client, "a.cgish", "r = a * K + 1;", "Extract").unwrap();
    keeps_results(&client, &extraction["edit"], &["a.cgis", "b.cgis"]);
}

#[test]
fn no_edit_joins_two_words() {
    let cases = [
        ("if (s > 0) s = 1; else#HINT(no_FBO)s = 2;", "no_FBO", "Remove"),
        ("{ int _n = 1; do #HINT(no_FBO)_n++; while (_n < 3); s = _n; }", "no_FBO", "Remove"),
        ("{ s = 1; s = s max-s*2; }", "-s*2", "Extract"),
        ("{ s = 1; if (s < 0) s = 2; else{ s = 3; } }", "{ s = 3; }", "Extract"),
        ("s = indexX(s)max 2;", "forall", "Turn"),
    ];
    for (kernel, needle, title) in cases {
        let mut client = project(&[("a.cgis", &program("", "", kernel))]);
        let found = action(&mut client, "a.cgis", needle, title).unwrap_or_else(|| panic!("none for {kernel}"));
        keeps_results(&client, &found["edit"], &["a.cgis"]);
    }
}

#[test]
fn moving_a_schedule_into_force_is_not_preferred() {
    let text = program("", "#HINT(never_inline) procedure f(out float r) { r = 1; }", "f(s);");
    let text = text.replace("CONTROL", "CONTROL #HINT(threads=64)");
    let mut client = project(&[("a.cgis", &text)]);
    assert_eq!(action(&mut client, "a.cgis", "never_inline", "Move").unwrap()["isPreferred"], true);
    assert_eq!(action(&mut client, "a.cgis", "threads", "Move").unwrap().get("isPreferred"), None);
}

/// A program in `app/` that reads a data file, and imports a fragment in `lib/` which imports two more.
fn tree() -> Client {
    let code = "import \"../lib/outer.cgish\"; import \"std/math.cgish\";";
    let main = program("extern in float given<N>;", code, "s = outer(given[1]);");
    let main = format!("//@ given = \"data/given.csv\"\n//@ expect S = \"../good.json\"\n{main}");
    project(&[
        ("other.cgis", &program("", "", "s = 1;")),
        ("app/main.cgis", &main),
        ("app/data/given.csv", "1\n2\n"),
        ("good.json", "[7, 7, 7, 7]"),
        (
            "lib/outer.cgish",
            "import \"./inner.cgish\"; import \"../top.cgish\";\nprocedure outer(in float a, out float r) { r = a * K + L; }",
        ),
        ("lib/inner.cgish", "const int K = 3;"),
        ("top.cgish", "const int L = 1;"),
    ])
}

fn moves(client: &Client, pairs: &[(&str, &str)]) -> Value {
    let files = pairs.iter().map(|(from, to)| json!({"oldUri": client.uri(from), "newUri": client.uri(to)}));
    json!({"files": files.collect::<Vec<_>>()})
}

fn move_on_disk(client: &Client, (from, to): (&str, &str)) {
    std::fs::create_dir_all(client.path(to).parent().unwrap()).unwrap();
    std::fs::rename(client.path(from), client.path(to)).unwrap();
}

#[test]
fn imports_and_data_paths_follow_moved_files_and_folders() {
    // The moves, where the program is then, and the files that have to change.
    type Case<'a> = (&'a [(&'a str, &'a str)], &'a str, &'a str);
    let cases: [Case; 8] = [
        (&[("lib/inner.cgish", "lib/core.cgish")], "app/main.cgis", "lib/outer.cgish"),
        (&[("lib/outer.cgish", "outer é.cgish")], "app/main.cgis", "app/main.cgis lib/outer.cgish"),
        (&[("app/main.cgis", "main.cgis")], "main.cgis", "app/main.cgis"),
        (&[("app/data/given.csv", "given.csv")], "app/main.cgis", "app/main.cgis"),
        (&[("lib", "library")], "app/main.cgis", "app/main.cgis"),
        (&[("lib/", "app/deep/lib/")], "app/main.cgis", "app/main.cgis lib/outer.cgish"),
        (&[("app", "all/app"), ("lib", "all/lib")], "all/app/main.cgis", "app/main.cgis lib/outer.cgish"),
        (&[("app", "tool")], "tool/main.cgis", ""),
    ];
    for (pairs, main, changed) in cases {
        let mut client = tree();
        assert!(client.capabilities["workspace"]["fileOperations"]["willRename"].is_object());
        let edit = client.request("workspace/willRenameFiles", moves(&client, pairs));
        let texts = if edit.is_null() { BTreeMap::new() } else { edited(&client, &edit) };
        assert_eq!(texts.keys().cloned().collect::<Vec<_>>().join(" "), changed, "{pairs:?}");
        texts.iter().for_each(|(name, text)| client.write(name, text));
        pairs.iter().for_each(|&pair| move_on_disk(&client, pair));
        assert_eq!(results(&client, main, None), Ok(json!([[7.0, 7.0, 7.0, 7.0]])), "{pairs:?}");
    }
}

#[test]
fn a_path_that_no_string_can_hold_is_reported() {
    let mut client = tree();
    let id = client.ask("workspace/willRenameFiles", moves(&client, &[("top.cgish", "a\"b.cgish")]));
    assert_eq!(client.response(id)["error"]["code"], -32803);
    let shown = client.wait_for_method(0, "window/showMessage");
    assert!(shown["message"].as_str().unwrap().contains("no string in CGiS can hold"), "{shown}");
}

#[test]
fn a_closed_program_shows_the_errors_that_an_edit_gives_it() {
    let fragment = "procedure f(out float r) { r = 1; }";
    let mut client = shared(fragment, [("", ""), ("const int taken = 1;", "")]);
    client.replace("a.cgish", "f(", "g(");
    client.errors("a.cgis", &["unknown-name"]);
    client.errors("b.cgis", &["unknown-name"]);
    client.replace("a.cgish", "g(out float r) {", "f(out float r) { int taken;");
    client.errors("b.cgis", &[]);
    let related = client.errors("a.cgish", &["duplicate-name"])[0]["relatedInformation"].take();
    assert_eq!(related[1]["message"], "as a part of this program");
    assert_eq!(related[1]["location"]["uri"], client.uri("b.cgis"));

    // The errors outlast the document, once it is saved.
    client.write("a.cgish", "");
    client.close("a.cgish");
    client.errors("b.cgis", &["unknown-name"]);
    client.write("a.cgish", fragment);
    client.errors("b.cgis", &[]);
}

#[test]
fn a_closed_program_shows_the_errors_that_a_move_or_a_deletion_gives_it() {
    let mut client = tree();
    move_on_disk(&client, ("lib", "library"));
    client.notify("workspace/didRenameFiles", moves(&client, &[("lib", "library")]));
    client.errors("app/main.cgis", &["bad-import"]);

    let mut client = tree();
    std::fs::remove_file(client.path("top.cgish")).unwrap();
    client.notify("workspace/didChangeWatchedFiles", json!({"changes": [{"uri": client.uri("top.cgish"), "type": 3}]}));
    client.errors("lib/outer.cgish", &["bad-import"]);
}
