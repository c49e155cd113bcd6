//! The trees of valid text, and the typed views of them.

use cgis_syntax::ast::{self, AssignOp, BinaryOp, Callee, Flow, RunDirective, Stmt};
use cgis_syntax::{AstNode, Cgis, is_reserved};
use expect_test::{Expect, expect};

use crate::{TOUR, all, first, in_body, in_control, sketch};

fn texts<N: AstNode<Language = Cgis>>(views: impl IntoIterator<Item = N>) -> Vec<String> {
    views.into_iter().map(|view| view.syntax().to_string()).collect()
}

fn check(nodes: impl IntoIterator<Item = impl AstNode<Language = Cgis>>, expect: Expect) {
    expect.assert_eq(&nodes.into_iter().map(|node| sketch(node.syntax()) + "\n").collect::<String>());
}

fn check_exprs(exprs: &[&str], expect: Expect) {
    check(exprs.iter().filter_map(|expr| first::<ast::Var>(&format!("const int c = {expr};")).init()), expect);
}

#[test]
fn the_whole_grammar() {
    check(
        first::<ast::SourceFile>(TOUR).items(),
        expect![[r#"
            Header[PROGRAM tour ;]
            Section[INTERFACE]
            Import[import "shapes.cgish" ;]
            Struct[struct { FieldDecl[float2 at , speed ;] FieldDecl[uint id ;] } mote ;]
            Const[const int Var[SIDE = 0x10] ;]
            Data[extern inout float Declarator[Heat SizeList[< W , H >] : Layout[packing ( 1 ) R]] , Declarator[Next SizeList[< W , H >] : Layout[packing ( 1 ) : G]] ;]
            Data[extern in mote Declarator[Motes SizeList[< Paren[( Binary[SIDE * 2] )] >]] ;]
            Data[intern float Declarator[M SizeList[< 4 , 4 >] : Layout[matrix]] , Declarator[V SizeList[< 4 >] : Layout[vector]] , Declarator[total] ;]
            Hint[#HINT ( HintEntry[no_texture_reuse] )]
            Section[CODE]
            Procedure[procedure spread ParamList[( Param[in float c] , Param[out float r] )] Hint[#HINT ( HintEntry[force_inline] )] Block[{ Gather[gather c Border[wrap] : GatherEntry[up < Offset[0] , Offset[- 1] >] , GatherEntry[down < Offset[0] , Offset[+ 1] >] ;] AssignStmt[Assign[r = Binary[Binary[Paren[( Binary[up + down] )] * .5] max 0.]] ;] }]]
            Procedure[template TypeParamList[< T , U >] keep ParamList[( Param[in T a] , Param[inout U table DimList[< Dim[_] , Dim[n] >]] , Param[in int i] )] Block[{ Lookup[lookup table : LookupEntry[old PositionList[< i , i >]] ;] VarDecl[mote Var[m = InitList[{ Vector[[ 1 , 2.5e1 ]] , Prefix[- Field[Index[table [ i , 0 ]] . xy]] , 0x1 }]] ;] For[for ( VarDecl[int Var[k = 0]] ; Binary[k < n] ; AssignStmt[Assign[k + +]] ) Hint[#HINT ( HintEntry[NV40 : max_count = 8] )] Block[{ RunLine[//@ RunUntil[until Binary[total > 3]]] If[if ( Binary[Prefix[not Paren[( Binary[Binary[k % 2] == 0] )]] and true] ) Continue[continue ;] else If[if ( Binary[Binary[k >>> 1] > 9] ) Break[break ;]]] AssignStmt[Assign[Field[m . at] : flags = Call[float2 ArgList[( k )]]] , Assign[i <<= 1] ;] }]] DoWhile[do AssignStmt[Assign[i -= Conditional[Binary[Call[abs ArgList[( i )]] > 2] ? 2 : 1]] ;] while ( Binary[i > 0] )] While[while ( false ) Return[return ;]] Writeback[writeback table += WritebackEntry[old PositionList[< i , i >]] ;] }]]
            Instance[instance keep < float , int > keep_float ;]
            Const[const double2x2 Var[TURN = InitList[{ InitList[{ 0 , Prefix[- 1] }] , InitList[{ 1 , 0 }] }]] , Var[BOTH Length[[ 2 ]] = InitList[{ TURN , Prefix[- TURN] }]] ;]
            Procedure[procedure least ParamList[( Param[in long keys Length[[ Binary[SIDE / 4] ]] Length[[ 2 ]]] , Param[inout float rows Length[[ 3 ]] DimList[< Dim[_] >]] , Param[out long low Length[[ 2 ]]] )] Block[{ VarDecl[const int Var[last = 3] , Var[ends Length[[ 2 ]] = InitList[{ 0 , last }]] ;] For[for ( VarDecl[int Var[k = 0]] ; Binary[k < 2] ; AssignStmt[Assign[k + +]] ) AssignStmt[Assign[Index[low [ k ]] min = Index[Index[keys [ Index[ends [ k ]] ]] [ k ]]] ;]] }]]
            Procedure[procedure add ParamList[( Param[in float e] , Param[reduce float s] )] Block[{ AssignStmt[Assign[s += e] ;] }]]
            Procedure[procedure mark ParamList[( Param[inplace int seen DimList[< Dim[_] >] Border[wrap]] , Param[in float from DimList[< Dim[w] , Dim[h] >] Border[mirror]] , Param[in int i] )] Block[{ AssignStmt[Assign[Index[seen [ Binary[i + 1] ]] max = Call[int ArgList[( Index[from [ i , h ]] )]]] ;] CallStmt[Call[assert ArgList[( Binary[i >= 0] , StringLiteral["at"] , i )]] ;] }]]
            Procedure[template TypeParamList[< T >] steps halve ParamList[( Param[inout T fine DimList[< Dim[n] >]] )] Block[{ If[if ( Binary[n < 2] ) Return[return ;]] LocalData[Data[intern T Declarator[coarse SizeList[< Paren[( Binary[n / 2] )] >]] ;]] Forall[forall ( CounterDecl[i < Binary[n / 2]] , CounterDecl[j < 2] ) Hint[#HINT ( HintEntry[tile = 8] )] AssignStmt[Assign[Index[coarse [ i ]] += Index[fine [ Binary[Binary[2 * i] + j] ]]] ;]] CallStmt[Call[halve ArgList[( coarse )]] ;] }]]
            Procedure[steps reset ParamList[( Param[out float all DimList[< Dim[_] >]] )] Block[{ Forall[forall ( IteratorDecl[a in all] ) Block[{ VarDecl[float Var[one = 1] ;] AssignStmt[Assign[a = one] ;] }]] }]]
            Section[CONTROL]
            VarDecl[int Var[round = 0] ;]
            While[while ( Binary[round < 3] ) Block[{ Forall[forall ( IteratorDecl[float h in Heat] , IteratorDecl[n in Next] ) Block[{ CallStmt[Call[spread ArgList[( h , n )]] ;] CallStmt[Call[add ArgList[( Binary[h * Call[indexX ArgList[( h )]]] , total )]] ;] }]] CallStmt[Call[swap ArgList[( Heat , Next )]] ;] AssignStmt[Assign[round + +] ;] }]]
            Forall[scan ( IteratorDecl[h in Heat] , IteratorDecl[n in Next] ) CallStmt[Call[add ArgList[( h , n )]] ;]]
            Forall[scan y reverse ( IteratorDecl[h in Heat] , IteratorDecl[n in Next] ) Block[{ CallStmt[Call[add ArgList[( h , n )]] ;] }]]
            CallStmt[Call[print ArgList[( StringLiteral["total"] , total )]] ;]
            MatrixStep[matvecmul ( M , V , V ) ;]
            Show[show ( Field[Motes . at] ) ;]
        "#]],
    );
}

#[test]
fn precedence_is_not_that_of_c() {
    check_exprs(
        &[
            "a - b - c * d # e \\ f",
            "a or b xor c and d | e ^ f & g max h == i < j << k + l",
            "a * ~b + c & d",
            "not a min b and c",
            "-a.x * b",
            "a ? b : c ? d : e",
        ],
        expect![[r#"
            Binary[Binary[a - b] - Binary[Binary[Binary[c * d] # e] \ f]]
            Binary[a or Binary[b xor Binary[c and Binary[d | Binary[e ^ Binary[f & Binary[g max Binary[h == Binary[i < Binary[j << Binary[k + l]]]]]]]]]]]
            Binary[Binary[a * Prefix[~ Binary[b + c]]] & d]
            Binary[Prefix[not Binary[a min b]] and c]
            Binary[Prefix[- Field[a . x]] * b]
            Conditional[a ? b : Conditional[c ? d : e]]
        "#]],
    );
}

#[test]
fn signs_and_dots_split_as_in_2007() {
    check_exprs(
        &["a--b", "a+++b", "4.+.5", "1.xy", "1.e2", "2max 3", "v.x", "a#HINTS", "a<-1", "a<<<b>>c"],
        expect![[r#"
        Binary[a - Prefix[- b]]
        Binary[a + Prefix[+ Prefix[+ b]]]
        Binary[4. + .5]
        Field[1 . xy]
        1.e2
        Binary[2 max 3]
        Field[v . x]
        Binary[a # HINTS]
        Binary[a < Prefix[- 1]]
        Binary[Binary[a <<< b] >> c]
    "#]],
    );
}

#[test]
fn new_words_are_still_names() {
    let text = in_body("return x; break = 1; continue(x); return--; const c = {1}; return; gather wrap wrap: l<1>;");
    check(
        first::<ast::Block>(&text).statements(),
        expect![[r#"
            VarDecl[return Var[x] ;]
            AssignStmt[Assign[break = 1] ;]
            CallStmt[Call[continue ArgList[( x )]] ;]
            AssignStmt[Assign[return - -] ;]
            VarDecl[const Var[c = InitList[{ 1 }]] ;]
            Return[return ;]
            Gather[gather wrap Border[wrap] : GatherEntry[l < Offset[1] >] ;]
        "#]],
    );
    let text = in_control("scan(a, b); scan (a in A) scan(a); swap(A, B); const c;");
    check(
        first::<ast::SourceFile>(&text).items().skip(4),
        expect![[r#"
        CallStmt[Call[scan ArgList[( a , b )]] ;]
        Forall[scan ( IteratorDecl[a in A] ) CallStmt[Call[scan ArgList[( a )]] ;]]
        CallStmt[Call[swap ArgList[( A , B )]] ;]
        VarDecl[const Var[c] ;]
    "#]],
    );
    assert!(["max", "float3", "exp2", "_", "indexXY", "CODE"].into_iter().all(is_reserved));
    assert!(!["break", "scan", "const", "indexZ", "float5", "packing", "+", ""].into_iter().any(is_reserved));
}

#[test]
fn run_lines() {
    let text = "//@ steps = 3\n//@ run.x = \"a.png\"\n//@\n//@ require -x < 0 //@ why\n//@ show every 5\n\
                //@ expect a.b = \"b.npy\" within 2\n// @ no\n///@ no\n/*\n//@ no\n*/ const int c = 1 //@ run a\n + 2;";
    let lines: Vec<_> = first::<ast::SourceFile>(text).run_lines().collect();
    check(
        lines.clone(),
        expect![[r#"
        RunLine[//@ RunSet[steps = 3]]
        RunLine[//@ RunSet[Field[run . x] = "a.png"]]
        RunLine[//@]
        RunLine[//@ RunRequire[require Binary[Prefix[- x] < 0]]]
        RunLine[//@ RunShow[show every 5]]
        RunLine[//@ RunExpect[expect Field[a . b] = "b.npy" within 2]]
        RunLine[//@ RunName[run a]]
    "#]],
    );
    let Some(RunDirective::RunExpect(expectation)) = lines[5].directive() else { panic!("not an `expect` line") };
    assert_eq!(texts(expectation.target()), ["a.b"]);
    assert_eq!((expectation.file().as_deref(), expectation.value()), (Some("b.npy"), None));
    assert_eq!(expectation.tolerance().unwrap().text(), "2");
    assert_eq!(texts(first::<ast::Binary>(&text[text.find("const").unwrap()..]).rhs()), ["2"]);
}

#[test]
fn hints_belong_to_their_branch() {
    let view: ast::If = first(&in_body("if (c) #HINT(a) #HINT(G80:b=2) x = 1; else #HINT(d) x = 2;"));
    assert_eq!(texts(view.then_hints()), ["#HINT(a)", "#HINT(G80:b=2)"]);
    assert_eq!(texts(view.else_hints()), ["#HINT(d)"]);
    assert_eq!(texts(view.then_branch().into_iter().chain(view.else_branch())), ["x = 1;", "x = 2;"]);
    let entry: ast::HintEntry = first("#HINT(G80:b=2)");
    assert_eq!(
        [entry.profile(), entry.name(), entry.value()].map(|token| token.unwrap().to_string()),
        ["G80", "b", "2"]
    );
}

#[test]
fn a_loop_header_may_lack_any_part() {
    let parts = |text: &str| {
        let view: ast::For = first(&in_body(text));
        [texts(view.init()), texts(view.condition()), texts(view.step()), texts(view.body())].map(|part| part.concat())
    };
    assert_eq!(parts("for (a = 0; a < 1; a++) b = 1;"), ["a = 0", "a < 1", "a++", "b = 1;"]);
    assert_eq!(parts("for (;;) b = 1;"), ["", "", "", "b = 1;"]);
    assert_eq!(parts("for (;; a--) #HINT(h) ;"), ["", "", "a--", ";"]);
}

#[test]
fn views_of_the_tour() {
    let layouts = all::<ast::Layout>(TOUR).into_iter().map(|layout| {
        [layout.shape(), layout.group(), layout.channels()].map(|token| token.map_or("-".into(), |t| t.to_string()))
    });
    let layouts: Vec<_> = layouts.map(|parts| parts.join(" ")).collect();
    assert_eq!(layouts, ["- 1 R", "- 1 G", "matrix - -", "vector - -"]);

    let template = all::<ast::Procedure>(TOUR).into_iter().find(ast::Procedure::is_template).unwrap();
    assert_eq!(template.name().unwrap().text(), "keep");
    assert_eq!(texts(template.type_params()), ["T", "U"]);
    let flows: Vec<_> = template.params().filter_map(|param| param.flow()).collect();
    assert_eq!(flows, [Flow::In, Flow::Inout, Flow::In]);
    let Some(Stmt::Writeback(writeback)) = template.body().unwrap().statements().last() else { panic!("no writeback") };
    assert_eq!(writeback.combine(), Some(BinaryOp::Add));

    let assigns = all::<ast::Assign>(TOUR);
    let masked = assigns.iter().find(|assign| assign.mask().is_some()).unwrap();
    assert_eq!((masked.op(), texts(masked.value()).concat()), (Some(AssignOp::Set), "float2(k)".into()));
    assert_eq!(assigns.last().unwrap().op(), Some(AssignOp::Increment));

    let callees: Vec<_> = all::<ast::Call>(TOUR).iter().filter_map(ast::Call::callee).collect();
    let kind = |callee: &Callee| match callee {
        Callee::Conversion(_) => "conversion",
        Callee::Builtin(_) => "builtin",
        Callee::Name(_) => "name",
        Callee::Index(_) => "index",
    };
    expect!["conversion builtin conversion name name name name index name name name name"]
        .assert_eq(&callees.iter().map(kind).collect::<Vec<_>>().join(" "));
    assert_eq!(texts(first::<ast::Index>(TOUR).positions()), ["i", "0"]);
    let choice: ast::Conditional = first(TOUR);
    assert_eq!(texts(choice.then_value().into_iter().chain(choice.else_value())), ["2", "1"]);
    assert_eq!(
        all::<ast::Forall>(TOUR).iter().map(ast::Forall::is_scan).collect::<Vec<_>>(),
        [false, false, false, true, true]
    );
}

#[test]
fn marks_and_old_comments_are_trivia() {
    let text = cgis_syntax::decode(b"\xEF\xBB\xBF// caf\xE9\xE8\rconst int c = 1;");
    assert_eq!(text, "\u{feff}// caf\u{fffd}\u{fffd}\rconst int c = 1;");
    assert!(first::<ast::SourceFile>(&text).is_fragment());
    assert_eq!(texts(all::<ast::Const>(&text)), ["const int c = 1;"]);
}
