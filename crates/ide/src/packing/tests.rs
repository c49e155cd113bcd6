//! Hovers, hints, notes and the written packing.

use std::sync::Arc;

use expect_test::{Expect, expect};

use crate::fixture::Fixture;
use crate::{ActionKind, FileRange, HoverSection, Options, Profile, TextRange, TextSize};

/// Two streams that are written together, and a third that fits beside neither's size.
const PROGRAM: &str = "PROGRAM p;
INTERFACE
  intern float2 $0speed<N>;
  intern float mass<N>, heat<M>;
CODE
procedure start(out float2 s, out float m) { s = 1; m = 2; }
procedure warm(out float h) { h = 3; }
CONTROL
forall (s in speed, m in mass) start(s, m);
forall (h in heat) warm(h);
";

/// [`PROGRAM`] with `mass` and `heat` in one group.
fn grouped() -> String {
    PROGRAM.replace("mass<N>, heat<M>", "mass<N> : packing(1) R, heat<N> : packing(1) B")
}

/// [`PROGRAM`] with a stream of structs too.
fn with_struct() -> String {
    PROGRAM.replace("CODE", "struct { float3 at, to; } Ray;\nextern in Ray rays<K>;\nCODE")
}

fn fixture(text: &str, profile: Profile) -> Fixture {
    let mut fixture = Fixture::new(text);
    fixture.host.set_options(Options { profile, strict: false });
    fixture
}

#[track_caller]
fn check_hover(text: &str, name: &str, profile: Profile, expected: Expect) {
    let fixture = fixture(&text.replace("$0", "").replacen(name, &format!("$0{name}"), 1), profile);
    let sections = fixture.analysis().hover(fixture.main, fixture.cursor).unwrap().sections;
    let [.., HoverSection::Prose(words), HoverSection::Drawing(lines)] = &sections[..] else { panic!("{sections:?}") };
    expected.assert_eq(&format!("{words}\n{lines}\n"));
}

#[test]
fn a_hover_draws_the_texture_or_buffer_with_the_neighbours() {
    check_hover(
        PROGRAM,
        "mass",
        Profile::Nv30,
        expect![[r#"
        On NV30 it shares a texture with `speed`.
        texture 0 <N>
        ┌─ R ───── G ───┬─ B ───┬─ A ───┐
        │     speed     │ mass  │░░░░░░░│
        └───────────────┴───────┴───────┘
    "#]],
    );
    check_hover(
        &grouped(),
        "heat",
        Profile::Wgpu,
        expect![[r#"
        On wgpu it shares a buffer with `mass`.
        buffer group1 <N>
        ┌─ +0 ──┬─ +4 ──┐
        │ mass  │ heat  │
        └───────┴───────┘
    "#]],
    );
    check_hover(
        &with_struct(),
        "rays",
        Profile::G80,
        expect![[r#"
        On G80 it has 2 textures to itself.
        texture 2 <K>
        ┌─ R ───── G ───── B ───┬─ A ───┐
        │        rays.at        │░░░░░░░│
        └───────────────────────┴───────┘
        texture 3 <K>
        ┌─ R ───── G ───── B ───┬─ A ───┐
        │        rays.to        │░░░░░░░│
        └───────────────────────┴───────┘
    "#]],
    );
}

#[test]
fn a_hint_names_each_streams_place() {
    let labels = |text: &str, profile| {
        let fixture = fixture(text, profile);
        let hints = fixture.analysis().packing_hints(fixture.main, TextRange::up_to(TextSize::of(text)));
        hints.into_iter().map(|hint| hint.label).collect::<Vec<_>>()
    };
    assert_eq!(labels(&with_struct(), Profile::Nv30), ["texture 0 RG", "texture 0 B", "texture 1 R", "2 textures"]);
    assert_eq!(labels(&grouped(), Profile::Cpu), ["own buffer", "buffer group1 +0", "buffer group1 +4"]);
    assert!(labels(&PROGRAM.replace("= 3", "= nothing"), Profile::Nv30).is_empty());
}

/// Each note, after the text that it stands at.
fn notes(fixture: &Fixture) -> String {
    let notes = fixture.analysis().packing_notes();
    notes.iter().map(|note| format!("{} {}\n", fixture.text(note.primary.place), note.message)).collect()
}

#[test]
fn notes_say_why_and_stay_with_their_calls_until_the_next_review() {
    let mut fixture = fixture(&grouped(), Profile::Nv30);
    let review = fixture.analysis().review_packings();
    fixture.host.set_packing_notes(review.notes);
    let before = notes(&fixture);
    expect![[r#"
        start(s, m); `start` needs copy kernels on NV30: it writes 2 textures, and a kernel can write 1
        start(s, m); `start` needs a compensation copy on NV30: it writes texture 1, and must keep `heat`, and the free `GA` of group 1, which another program may use
        warm(h); `warm` needs a compensation copy on NV30: it writes texture 1, and must keep `mass`, and the free `GA` of group 1, which another program may use
    "#]].assert_eq(&before);
    fixture.replace("main.cgis", "CONTROL", "CONTROL // moved\n");
    assert_eq!(notes(&fixture), before);
    fixture.replace("main.cgis", "forall (h in heat) warm(h);", "");
    assert_eq!(notes(&fixture).lines().collect::<Vec<_>>(), before.lines().take(2).collect::<Vec<_>>());
    fixture.host.set_options(Options::default());
    assert_eq!(notes(&fixture), "");
}

#[test]
fn only_an_edit_that_matters_packs_again() {
    let mut fixture = fixture(PROGRAM, Profile::Nv40);
    let packed = |fixture: &Fixture| fixture.analysis().packing(fixture.main, Profile::Nv40).unwrap().packed.unwrap();
    let first = packed(&fixture);
    fixture.replace("main.cgis", "m = 2;", "float t = sqrt(5.0);\n m = t * t;");
    fixture.replace("main.cgis", "INTERFACE", "// more\nINTERFACE");
    assert!(Arc::ptr_eq(&first, &packed(&fixture)));
    fixture.replace("main.cgis", "out float h", "inout float h");
    assert_ne!(first, packed(&fixture));
}

/// The INTERFACE after the action, if it is offered. The new text packs as the old did, and has nothing left to write.
fn written(text: &str, profile: Profile) -> Option<String> {
    let mut fixture = fixture(text, profile);
    let action = |fixture: &Fixture| {
        let at = fixture.main.text(fixture.analysis().db()).find("speed").unwrap();
        let cursor = FileRange { file: fixture.main, range: TextRange::empty(TextSize::new(at as u32)) };
        fixture.analysis().actions(cursor, |kind| kind == ActionKind::Generate).pop()
    };
    let packed = |fixture: &Fixture| {
        let packed = fixture.analysis().packing(fixture.main, profile).unwrap().packed.unwrap();
        (packed.textures.iter().map(|it| it.leaves.clone()).collect::<Vec<_>>(), packed.badness())
    };
    let (before, old) = (packed(&fixture), text.replace("$0", ""));
    let mut new = old.clone();
    for (place, text) in action(&fixture)?.edits.iter().rev() {
        new.replace_range(std::ops::Range::<usize>::from(place.range), text);
    }
    fixture.replace("main.cgis", &old, &new);
    assert_eq!((packed(&fixture), action(&fixture)), (before, None), "{new}");
    Some(new[new.find("INTERFACE")?..new.find("CODE")?].into())
}

#[test]
fn the_written_packing_has_the_same_textures() {
    expect![[r#"
        INTERFACE
          #HINT(no_texture_reuse)
          intern float2 speed<N> : packing(1) RG;
          intern float mass<N> : packing(1) B, heat<M> : packing(2) R;
        struct { float3 at, to; } Ray;
        extern in Ray rays<K>;
    "#]]
    .assert_eq(&written(&with_struct(), Profile::Nv30).unwrap());
}

#[test]
fn writing_makes_no_promise_for_the_users_groups() {
    expect![[r#"
        INTERFACE
          intern float2 speed<N> : RG;
          intern float mass<N> : packing(1) R, heat<N> : packing(1) B;
    "#]]
    .assert_eq(&written(&grouped(), Profile::Nv40).unwrap());
}

#[test]
fn writing_keeps_a_grey_picture_grey() {
    expect![[r#"
        INTERFACE
          #HINT(no_texture_reuse)
          intern float2 speed<N> : RG;
          intern float mass<N>, heat<M> : packing(1) R;
    "#]]
    .assert_eq(&written(&format!("{PROGRAM}show(mass);"), Profile::Nv30).unwrap());
}

#[test]
fn imported_declarations_are_left_alone() {
    let program = PROGRAM.replace("$0", "").replace("intern float mass<N>, heat<M>;", "import \"data.cgish\";");
    let text = format!("//- main.cgis\n{program}//- data.cgish\nintern float mass<N>, heat<M>;");
    let fixture = fixture(&text, Profile::Nv30);
    let edits = |name| {
        let (analysis, file) = (fixture.analysis(), fixture.file(name));
        let range = TextRange::up_to(TextSize::of(&**file.text(analysis.db())));
        let fix = analysis.write_packing(FileRange { file, range })?;
        Some(fix.edits.into_iter().map(|(_, text)| text).collect::<Vec<_>>())
    };
    assert_eq!((edits("main.cgis"), edits("data.cgish")), (Some(vec![" : RG".into()]), None));
}

#[test]
fn random_declarations_are_written_soundly() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..40 {
        let (mut data, mut code, mut control) = ("intern float speed<N>;\n".to_owned(), String::new(), String::new());
        for n in 0..6 {
            let (ty, letters) =
                random.choice([("float", "G"), ("int", "A"), ("float2", "RB"), ("float3", "RGB")]).unwrap();
            let layout = [String::new(), String::new(), format!(" : {letters}"), format!(" : packing({n}) {letters}")];
            let access = random.choice(["intern", "intern", "extern out"]).unwrap();
            data += &format!("{access} {ty} s{n}<N>{};\n", random.choice(layout).unwrap());
            code += &format!("procedure p{n}(out {ty} a, out float b) {{ a = 1; b = 2; }}\n");
            control += &format!("forall (a in s{n}, b in speed) p{n}(a, b);\n");
        }
        let text = format!("PROGRAM p; INTERFACE\n{data}CODE\n{code}CONTROL\n{control}");
        let profile = random.choice([Profile::Nv30, Profile::Nv40, Profile::G80]).unwrap();
        assert!(written(&text, profile).is_some(), "{text}");
    }
}
