//! The tree-sitter grammar against the compiler's parser. Neovim runs the grammar, as the plugin has built it.

use std::collections::BTreeSet;
use std::{env, fs};

use cgis_hir::{Builtin, INDEX_FUNCTIONS};
use cgis_syntax::SyntaxKind as K;
use serde::Deserialize;

use crate::home::{programs_in, repository};
use crate::neovim::Neovim;

/// The nodes and tokens that both parsers have, with tree-sitter's names for them.
const SHARED: &[(&[K], &[&str])] = &[
    (&[K::Header], &["header"]),
    (&[K::Section], &["section"]),
    (&[K::Struct], &["struct"]),
    (&[K::FieldDecl], &["field_declaration"]),
    (&[K::Data], &["data"]),
    (&[K::Declarator], &["declarator"]),
    (&[K::Length], &["length"]),
    (&[K::SizeList], &["sizes"]),
    (&[K::Layout], &["layout"]),
    (&[K::Import], &["import"]),
    (&[K::Hint], &["hint"]),
    (&[K::HintEntry], &["hint_entry"]),
    (&[K::Procedure], &["procedure"]),
    (&[K::TypeParamList], &["type_parameters"]),
    (&[K::ParamList], &["parameters"]),
    (&[K::Param], &["parameter"]),
    (&[K::DimList], &["dimensions"]),
    (&[K::Border], &["border"]),
    (&[K::Instance], &["instance"]),
    (&[K::Block], &["block"]),
    (&[K::EmptyStmt], &["empty_statement"]),
    (&[K::Const, K::VarDecl], &["declaration"]),
    (&[K::Var], &["variable"]),
    (&[K::InitList], &["initializer_list"]),
    (&[K::AssignStmt], &["assignment_statement"]),
    (&[K::Assign], &["assignment"]),
    (&[K::CallStmt], &["call_statement"]),
    (&[K::If], &["if_statement"]),
    (&[K::While], &["while_statement"]),
    (&[K::DoWhile], &["do_statement"]),
    (&[K::For], &["for_statement"]),
    (&[K::Break, K::Continue, K::Return], &["jump_statement"]),
    (&[K::Gather], &["gather_statement"]),
    (&[K::GatherEntry], &["gather_entry"]),
    (&[K::Lookup], &["lookup_statement"]),
    (&[K::Writeback], &["writeback_statement"]),
    (&[K::LookupEntry, K::WritebackEntry], &["positioned_entry"]),
    (&[K::Forall], &["forall_statement", "scan_statement"]),
    (&[K::IteratorDecl], &["iterator"]),
    (&[K::CounterDecl], &["counter"]),
    (&[K::Show], &["show_statement"]),
    (&[K::MatrixStep], &["matrix_statement"]),
    (&[K::Field], &["field_expression"]),
    (&[K::Index], &["index_expression"]),
    (&[K::Call], &["call_expression"]),
    (&[K::ArgList], &["arguments"]),
    (&[K::Vector], &["vector"]),
    (&[K::Paren], &["parenthesized_expression"]),
    (&[K::Prefix], &["unary_expression"]),
    (&[K::Binary], &["binary_expression"]),
    (&[K::Conditional], &["conditional_expression"]),
    (&[K::RunLine], &["run_line"]),
    (&[K::RunName], &["run_name"]),
    (&[K::RunSet], &["run_setting"]),
    (&[K::RunEach], &["run_each"]),
    (&[K::RunLet], &["run_let"]),
    (&[K::RunRequire, K::RunUntil], &["run_condition"]),
    (&[K::RunSteps, K::RunShow], &["run_count"]),
    (&[K::RunSwap], &["run_swap"]),
    (&[K::RunExpect], &["run_expect"]),
    (&[K::Int, K::Hex, K::Float], &["number"]),
    (&[K::TrueKw, K::FalseKw], &["boolean"]),
    (&[K::String], &["string"]),
    (&[K::LineComment, K::BlockComment], &["comment"]),
];

/// Valid texts that programs seldom have: unreserved keywords as names, odd numbers, and `//@` lines in odd places.
const CORNERS: &[&str] = &[
    "procedure f() { break = 1; continue.x++; return[0] min= 2; scan(a); scan(a < b); steps(1); const = scan; }",
    "procedure f() { break b; const c; const const d = 1; steps e[2], f; scan g = steps + const * return; }",
    "procedure f() { a = 1.xy + 1.e3 + 1. + .5e-3 + 0xFe + 1max 2 + 1.max 2 + 2.5.x + 1.rgba; a = b--c; a:m = 1; }",
    "procedure f() { do a++; while (b) do a--; while (b); if (a) if (b) c = 1; else c = 2; for (;;) #HINT(a) ; }",
    "template<A, B> steps f(in A a<_, n>) #HINT(G80: a = 1, b) { intern B b<(n + 1)>: half; scan y reverse (c in a) g(c); }",
    "extern in float a<2>: packing(1): RG, b[2]<N>: packing(2) A; instance f<int, body> g;",
    "procedure f(inplace int a<_> wrap) { gather a zero: l<-1, +1>; writeback a max e<i>; writeback a += e<i, j>; }",
    "//@ steps = 3\n//@ run.x = 1\n//@ each[0] = 1\n//@ until = 2\n//@ require [1, 2].x > 0\n//@\n//@ swap a b // why",
    "\u{feff}//@ N = 1\r\nconst int a = 1 //@ M = 2 /* é */\r\n    + 2; /* //@ **/ //@ show every 2",
    "procedure f() {\n    if (a) b = 1;\n    //@ expect a = \"b.npy\" within 1e-3\n    else b = 2;\n}\n//@ a = {{1}, {2}}\n",
];

/// What tree-sitter has made of a text.
#[derive(Deserialize)]
struct Tree {
    has_error: bool,
    /// Each node's kind, start and end.
    nodes: Vec<(String, usize, usize)>,
}

/// A node's start and end, and the first name in its row of [`SHARED`].
type Span = (usize, usize, &'static str);

fn parse_all(neovim: &Neovim, texts: &[&str]) -> Vec<Tree> {
    neovim.home.write("texts.json", &serde_json::to_string(texts).unwrap());
    neovim.run("trees.lua", &[]);
    let trees: Vec<Tree> = serde_json::from_str(&neovim.home.read("trees.json")).unwrap();
    assert_eq!(trees.len(), texts.len());
    trees
}

fn our_spans(text: &str) -> BTreeSet<Span> {
    let spans = cgis_syntax::parse(text).syntax().descendants_with_tokens().filter_map(|element| {
        let (_, names) = SHARED.iter().find(|(kinds, _)| kinds.contains(&element.kind()))?;
        Some((element.text_range().start().into(), element.text_range().end().into(), names[0]))
    });
    spans.collect()
}

fn their_spans(tree: &Tree) -> BTreeSet<Span> {
    let spans = tree.nodes.iter().filter_map(|(kind, start, end)| {
        let (_, names) = SHARED.iter().find(|(_, names)| names.contains(&kind.as_str()))?;
        Some((*start, *end, names[0]))
    });
    spans.collect()
}

/// The first point on which the parsers differ.
fn difference(text: &str, tree: &Tree) -> Option<String> {
    let quote =
        |start: usize, end: usize| format!("line {}, `{}`", text[..start].matches('\n').count() + 1, &text[start..end]);
    if tree.has_error {
        let fault = tree.nodes.iter().find(|(kind, ..)| kind == "ERROR" || kind == "MISSING");
        return Some(format!("tree-sitter finds an error: {:?}", fault.map(|&(_, start, end)| quote(start, end))));
    }
    let (ours, theirs) = (our_spans(text), their_spans(tree));
    let span @ &(start, end, name) = ours.symmetric_difference(&theirs).next()?;
    Some(format!(
        "only {} has the {name} in {}",
        if ours.contains(span) { "cgis" } else { "tree-sitter" },
        quote(start, end)
    ))
}

fn is_valid(text: &str) -> bool {
    cgis_syntax::parse(text).errors().is_empty()
}

/// The repository's programs, and those below `CGIS_TEST_PROGRAMS`.
fn programs() -> Vec<(String, String)> {
    let folders = ["examples", "std", "tests/conformance/cases", "benches"].map(String::from);
    let paths = folders.into_iter().chain(env::var("CGIS_TEST_PROGRAMS")).flat_map(programs_in);
    paths.filter_map(|path| Some((path.display().to_string(), fs::read_to_string(path).ok()?))).collect()
}

/// The blocks of CGiS in the manual. One that is no file by itself is taken for a procedure's body.
fn blocks() -> Vec<(String, String)> {
    let docs = walkdir::WalkDir::new(repository().join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let pages = docs.chain(["README.md", "CONTRIBUTING.md"].map(|name| repository().join(name)));
    let mut blocks = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|ending| ending == "md")) {
        for (index, rest) in fs::read_to_string(&page).unwrap().split("\n```cgis").skip(1).enumerate() {
            let code = rest.split_once('\n').unwrap().1.split_once("```").unwrap().0;
            let text = if is_valid(code) { code.into() } else { format!("procedure f() {{\n{code}}}") };
            blocks.push((format!("block {} of {}", index + 1, page.display()), text));
        }
    }
    blocks
}

/// Each pair of operators around an operand, with each prefix before that operand and before the first.
fn operator_pairs() -> String {
    let infixes = "or,xor,and,|,^,&,max,min,==,!=,<,<=,>,>=,<<,>>,<<<,>>>,+,-,*,/,%,#,\\,? t :";
    let mut text = String::new();
    for first in infixes.split(',') {
        for second in infixes.split(',') {
            for prefix in ["", "- ", "+ ", "not ", "~ "] {
                text += &format!("const int v = {prefix}a {first} {prefix}b.x[i] {second} c;\n");
            }
        }
    }
    text
}

#[test]
fn both_parsers_find_the_same_nodes_in_every_valid_text() {
    let Some(neovim) = Neovim::with_plugin() else { return };
    let mut texts = [programs(), blocks()].concat();
    texts.retain(|(_, text)| is_valid(text));
    for text in CORNERS.iter().map(ToString::to_string).chain([operator_pairs()]) {
        assert_eq!(cgis_syntax::parse(&text).errors(), [], "{text}");
        texts.push(("a corner".into(), text));
    }
    let trees = parse_all(&neovim, &texts.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>());
    let compared = texts.iter().zip(&trees);
    let differences: Vec<String> =
        compared.filter_map(|((name, text), tree)| Some(format!("{name}: {}", difference(text, tree)?))).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));

    let spans: Vec<Span> = trees.iter().flat_map(their_spans).collect();
    println!("{} nodes agree in {} texts", spans.len(), texts.len());
    for (_, names) in SHARED {
        assert!(spans.iter().any(|span| span.2 == names[0]), "no text has a {}", names[0]);
    }
}

#[test]
fn a_half_typed_run_line_leaves_the_code_below_it_alone() {
    let Some(neovim) = Neovim::with_plugin() else { return };
    let code = "procedure f(out int a) { a = 1; }";
    let lines = ["//@ expect a[1] = (b + 2) * f(3) within 1", "//@ run small", "//@ let a = b ? [1, 2] : 3"];
    let starts = lines.iter().flat_map(|line| (3..line.len()).map(|end| &line[..end]));
    let texts: Vec<String> = starts.map(|start| format!("{start}\n{code}\n")).collect();
    for (text, tree) in texts.iter().zip(parse_all(&neovim, &texts.iter().map(String::as_str).collect::<Vec<_>>())) {
        let start = text.find(code).unwrap();
        assert!(their_spans(&tree).contains(&(start, start + code.len(), "procedure")), "{text}{:?}", tree.nodes);
    }
}

#[test]
fn every_editor_knows_every_built_in_function() {
    let lists =
        ["neovim/queries/cgis/highlights.scm", "helix/runtime/queries/cgis/highlights.scm", "emacs/cgis-mode.el"];
    for list in lists {
        let text = fs::read_to_string(repository().join("editors").join(list)).unwrap();
        for name in Builtin::ALL.iter().map(|builtin| builtin.name).chain(INDEX_FUNCTIONS.map(|(name, _)| name)) {
            assert!(text.contains(&format!("\"{name}\"")), "editors/{list} lacks {name}");
        }
    }
}
