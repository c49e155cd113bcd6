//! What is left of broken text.

use cgis_syntax::{AstNode, Parse, SyntaxKind, TextRange, ast, has_error, parse};
use expect_test::expect;

use crate::{TOUR, in_body, sketch};

/// The names that the items declare.
fn declared(parse: &Parse) -> Vec<String> {
    use SyntaxKind::{Const, Declarator, Instance, LocalData, Name, Procedure, Struct, Var};
    let names = parse.syntax().descendants().filter_map(ast::Name::cast);
    let in_item = |name: &ast::Name| {
        let holder = name.syntax().ancestors().find(|node| !matches!(node.kind(), Name | Var));
        let is_local = name.syntax().ancestors().any(|node| node.kind() == LocalData);
        !is_local
            && holder.is_some_and(|item| matches!(item.kind(), Const | Declarator | Instance | Procedure | Struct))
    };
    names.filter(in_item).map(|name| name.text().to_owned()).collect()
}

#[test]
fn any_one_missing_token_costs_one_error_and_no_other_name() {
    let whole = parse(TOUR);
    let tokens = whole.syntax().descendants_with_tokens().filter_map(|element| element.into_token());
    let mut faults = Vec::new();
    for token in tokens.filter(|token| !token.kind().is_trivia() && token.kind() != SyntaxKind::RunMarker) {
        let broken = whole.reparse(token.text_range(), " ");
        let kept = declared(&broken);
        let lost: Vec<_> =
            declared(&whole).into_iter().filter(|name| !kept.contains(name) && name != token.text()).collect();
        if broken.errors().len() > 1 || !lost.is_empty() {
            faults.push(format!("without {token:?}: lost {lost:?}, {:?}", broken.errors().get(1)));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn half_typed_statements_keep_their_shape() {
    let sketches = ["v.", "f(a, ", "float x = ", "if (a < ", "x = g(v."].map(|start| {
        let parse = parse(&in_body(&format!("{start}\n float next;")));
        assert_eq!(parse.errors().len(), 1);
        sketch(&parse.syntax().descendants().find(|node| node.kind() == SyntaxKind::Block).unwrap()) + "\n"
    });
    expect![[r#"
        Block[{ AssignStmt[Assign[Field[v . Error[]] Error[]] Error[]] VarDecl[float Var[next] ;] }]
        Block[{ CallStmt[Call[f ArgList[( a , Error[] Error[]]] Error[]] VarDecl[float Var[next] ;] }]
        Block[{ VarDecl[float Var[x = Error[]] Error[]] VarDecl[float Var[next] ;] }]
        Block[{ If[if ( Binary[a < Error[]] Error[] VarDecl[float Var[next] ;]] }]
        Block[{ AssignStmt[Assign[x = Call[g ArgList[( Field[v . Error[]] Error[]]]] Error[]] VarDecl[float Var[next] ;] }]
    "#]].assert_eq(&sketches.concat());
}

#[test]
fn foreign_items_still_declare_their_names() {
    let text = "#define N 4\nstruct S { int i; };\nfloat gain;\nfloat f(float x) { return x * 2; }\nintern int a[], b;";
    let parse = parse(text);
    assert_eq!(declared(&parse), ["N", "S", "gain", "f", "a", "b"]);
    assert_eq!(parse.errors().len(), 5);
}

#[test]
fn plain_slips_are_each_reported_but_a_real_fault_silences_the_rest() {
    let count = |statements| parse(&in_body(statements)).errors().len();
    assert_eq!(count("a = b && c && d; x = 1.0f; y = max(x, 1);"), 3);
    assert_eq!(count("a = b c; x = 1.0f; y = ;"), 1);
}

#[test]
fn only_the_broken_item_is_marked() {
    let parse = parse("intern int a\nprocedure p() { //@ steps\n}\nprocedure q() { x = ; }\nprocedure r() {}");
    let marks: Vec<_> = parse.syntax().children().map(|item| has_error(&item.green())).collect();
    assert_eq!(marks, [true, false, true, false]);
    assert!(parse.tree().run_lines().next().unwrap().has_error());
}

#[test]
fn an_edit_keeps_the_other_items_even_when_it_breaks_its_own() {
    let before = parse(TOUR);
    for (old, new) in [("up + down", "up"), ("up + down", "(up +"), ("0.;\n}", "0.;\n"), ("gather c", "{ gather c")] {
        let start = u32::try_from(TOUR.find(old).unwrap()).unwrap();
        let after = before.reparse(TextRange::at(start.into(), cgis_syntax::TextSize::of(old)), new);
        let items = |parse: &Parse| parse.syntax().children().map(|item| std::ptr::from_ref(&*item.green())).collect();
        let (old_items, new_items): (Vec<_>, Vec<_>) = (items(&before), items(&after));
        assert_eq!(new_items.iter().filter(|item| !old_items.contains(item)).count(), 1, "{new}");
    }
}

#[test]
fn a_constant_at_the_margin_is_local_unless_the_body_is_left_open() {
    let closed = parse("procedure p() {\n    int a;\nconst int B = 1;\n}");
    assert_eq!((declared(&closed), closed.errors().len()), (vec!["p".to_owned()], 0));
    let open = parse("procedure p() {\n    int a;\nconst int B = 1;\nprocedure q() {}");
    assert_eq!(declared(&open), ["p", "B", "q"]);
    assert_eq!(open.errors().len(), 1);
}
