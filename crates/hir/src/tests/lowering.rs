//! What lowered programs hold.

use cgis_ir::{Branching, Evaluator, Fingerprints, Inlining, StepKind, StmtKind, Target};

use super::{FIXTURES, load};
use crate::{Code, InputSource, Profile, Request, Runnable, lower, lower_run};

const SOUND: &str = FIXTURES[FIXTURES.len() - 1].1;

fn lowered(text: &str, options: &str, request: Request) -> Result<Runnable, Vec<Code>> {
    let (db, root) = load(text);
    let request = Request { options: Some(db.scratch("options", options)), ..request };
    lower_run(&db, root, &request).map_err(|errors| errors.iter().map(|error| error.code).collect())
}

/// Each input's target, and its value where that needs no other.
fn inputs(Runnable { program, run }: &Runnable) -> String {
    let inputs = run.inputs.iter().map(|input| {
        let name = match &input.target {
            Target::Size(size) => program.sizes[*size].name.to_string(),
            Target::Scalar(view) => program.scalar_name(view),
            Target::Stream(view) => program.stream_name(view),
        };
        let InputSource::Formula(formula) = &input.source else { return name };
        if !formula.bindings.is_empty() {
            return name;
        }
        let words = Evaluator::new(&program.functions, 100).value(formula.function, &[]).unwrap();
        let ty = program.functions[formula.function].variables.values().last().unwrap().ty.as_vector().unwrap();
        format!("{name}={}", cgis_ir::Constant::from_fn(ty, |at| words[at]))
    });
    inputs.collect::<Vec<_>>().join(" ")
}

#[test]
fn expressions_follow_the_language() {
    for (ty, expression, value) in [
        ("int", "-7 / 2 + 1 max 0", "0"),
        ("int", "-1.5", "-2"),
        ("int", "2 * ~1 + 1", "-6"),
        ("uint", "abs(-2147483648) >>> 35", "268435456"),
        ("bool", "0xFFFFFFFF < 1", "true"),
        ("float3", "[1, 0, 0] # [0, 2, 0] + [1, 2] \\ 3", "[9.0, 9.0, 11.0]"),
        ("int2", "twice(4) + int2(0.9)", "[8, 8]"),
    ] {
        let text = format!(
            "PROGRAM p; INTERFACE extern in {ty} r; CODE
            procedure twice(in int n, out int r) {{ for (int k = 0; k < 2; k++) r += n; }} CONTROL //@ r = {expression}"
        );
        assert_eq!(inputs(&lowered(&text, "", Request::default()).unwrap()), format!("r={value}"), "{expression}");
    }
}

#[test]
fn what_nobody_gave_is_made_up() {
    let program = lowered(SOUND, "", Request::default()).unwrap();
    assert_eq!(inputs(&program), "reach=0.5 rounds=64.0 N=3 Motes.at Motes.alive Next Heat");
}

#[test]
fn options_override_lines_and_come_before_their_users() {
    let text =
        "PROGRAM p; INTERFACE intern int A<W,H>, B<W,H>; CODE CONTROL\n//@ W = 8\n//@ H = W / 2\n//@ A = 1\n//@ B = A";
    let with = |options| lowered(text, options, Request::default()).map(|program| inputs(&program));
    assert_eq!(with("//@ A = 2\n//@ W = 6"), Ok("W=6 H A B".into()));
    assert_eq!(with("//@ A = A + 1"), Ok("W=8 H A B A".into()));
    assert_eq!(with("//@ W = H"), Err(vec![Code::BadRun]));
    assert_eq!(with("//@ Q = 1"), Err(vec![Code::BadRun]));
}

#[test]
fn runs_are_chosen_by_name() {
    let named = |run: &str, test| lowered(SOUND, "", Request { run: Some(run.into()), test, ..Request::default() });
    assert_eq!(named("small", false).unwrap().run.expectations.len(), 0);
    assert_eq!(named("small", true).unwrap().run.expectations.len(), 1);
    assert_eq!(named("large", false), Err(vec![Code::BadRun]));
}

#[test]
fn hints_follow_the_profile() {
    let (db, root) = load(SOUND);
    let mut program = lower(&db, root, Profile::Cpu).unwrap();
    for (profile, inlining) in [(Profile::Wgpu, Inlining::Never), (Profile::Cpu, Inlining::Always)] {
        program.apply_hints(profile);
        assert_eq!(program, lower(&db, root, profile).unwrap());
        let spread = program.functions.values().iter().find(|function| function.name == "spread").unwrap();
        assert_eq!(spread.inlining, inlining);
        let Some(StmtKind::Loop(repeated)) = spread.body.last().map(|stmt| &stmt.kind) else { panic!("no loop") };
        assert_eq!(repeated.max_count, Some(64));
    }
}

#[test]
fn a_kernels_fingerprint_survives_edits_elsewhere() {
    let of_spread = |text: &str| {
        let program = lowered(text, "", Request::default()).unwrap().program;
        let (kernel, _) = program.kernels.iter().find(|(_, kernel)| kernel.name == "spread").unwrap();
        Fingerprints::new(&program).kernel(kernel)
    };
    let elsewhere = SOUND.replace("INTERFACE", "INTERFACE intern int More<7>, more;").replace("n % 2", "n % 3");
    assert_eq!(of_spread(SOUND), of_spread(&elsewhere.replace("next = h;", "next  =  h; // the start")));
    assert_ne!(of_spread(SOUND), of_spread(&SOUND.replace("next > 9", "next > 8")));
}

#[test]
fn a_hint_with_a_prefix_beats_one_without_and_leaves_other_targets_alone() {
    let (db, root) = load(
        "PROGRAM p; INTERFACE extern inout int n<N>;
         CODE procedure k(inout int v) { if (v > 0) #HINT(force_conversion, CPU:no_conversion) v = 1; }
         CONTROL for (int i = 0; i < 2; i++) #HINT(cpu:max_count=2) forall (v in n) k(v);",
    );
    let mut program = lower(&db, root, Profile::Wgpu).unwrap();
    for (profile, branching, count) in
        [(Profile::Cpu, Branching::Jump, Some(2)), (Profile::Wgpu, Branching::Select, None)]
    {
        program.apply_hints(profile);
        let function = program.functions.values().iter().find(|function| function.name == "k").unwrap();
        let StmtKind::If { accept, .. } = &function.body[0].kind else { panic!("no `if`") };
        let StepKind::Loop { max_count, .. } = program.control[1].kind else { panic!("no loop") };
        assert_eq!((accept.branching, max_count), (branching, count));
    }
}

#[test]
fn each_step_has_its_own_id_and_its_text() {
    let (db, root) = load(
        "PROGRAM p; INTERFACE extern inout int a<N>, b<N>, n; CODE
         CONTROL while (n < 3) { swap(a, b); if (n == 1) break; else continue; } show(a); return;",
    );
    let program = lower(&db, root, Profile::Wgpu).unwrap();
    let steps = cgis_ir::flatten(&program.control);
    let texts: Vec<_> = steps.iter().map(|step| program.sources.text(step.span).trim_end_matches(';')).collect();
    let expected = "while (n < 3)|n < 3|n < 3|swap(a, b)|if (n == 1)|if (n == 1)|break|continue|show(a)|return";
    assert_eq!(texts.join("|"), expected);
    assert_eq!(steps.iter().map(|step| step.id).collect::<std::collections::HashSet<_>>().len(), steps.len());
}

#[test]
fn a_call_in_the_index_of_a_target_happens_once() {
    for statement in ["a[told()] += 1;", "s[told()] *= 2;", "s[told()]:mask = 0;"] {
        let (db, root) = load(&format!(
            "PROGRAM p; INTERFACE intern int2 S<4>; CODE procedure told(out int i) {{ print(i); }}
             procedure k(inplace int2 s<_>) {{ int a[2]; bool2 mask; {statement} }} CONTROL forall (i < 1) k(S);"
        ));
        let program = lower(&db, root, Profile::Cpu).unwrap();
        let function = program.functions.values().iter().find(|function| function.name == "k").unwrap();
        let calls = function.exprs.values().iter().filter(|expr| matches!(expr.kind, cgis_ir::ExprKind::Call(_)));
        assert_eq!(calls.count(), 1, "{statement}");
    }
}

#[test]
fn a_text_in_no_folder_imports_the_library_itself() {
    let text = "PROGRAM p; INTERFACE extern out float r; CODE import \"std/math.cgish\"; CONTROL r = PI;";
    let (db, saved) = load(&format!("{text}\n//- std/math.cgish\nconst float OTHER = 1;"));
    assert_eq!(crate::check(&db, saved)[0].code, crate::Code::UnknownName);
    assert_eq!(crate::check(&db, db.scratch("untitled:Untitled-1", text)), []);
}
