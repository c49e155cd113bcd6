//! Reductions and scans along any axis, transposes, and thin products, against results that formulas give.

use crate::common::{BACKENDS, Folder};

/// A folder with a program that has these globals, steps and `//@` lines.
fn folder(globals: &str, control: &str, directives: &[&str]) -> Folder {
    let lines: String = directives.iter().map(|line| format!("//@ {line}\n")).collect();
    let code = "import \"std/reduce.cgish\";\nprocedure last_odd(in int e, reduce int r) { if (e % 2 == 1) r = e; }";
    Folder::program(&format!("PROGRAM p;\nINTERFACE\n{globals}\nCODE\n{code}\nCONTROL\n{control}\n{lines}"))
}

/// Asserts that the schedules have these phrases in turn, and that the program's expectations hold on each back end.
#[track_caller]
fn check(folder: &Folder, phrases: &[&str]) {
    let listing = folder.cgis(&["emit", "p.cgis", "--target", "ssa"]);
    let schedules: Vec<&str> = listing.stdout.lines().filter(|line| line.starts_with("schedule:")).collect();
    assert_eq!(schedules.len(), phrases.len(), "{schedules:?} {}", listing.stderr);
    for (schedule, phrase) in schedules.iter().zip(phrases) {
        assert!(schedule.contains(phrase), "{schedule}");
    }
    for backend in BACKENDS {
        folder.run(&["--backend", backend]).report();
    }
}

#[test]
fn columns_and_small_blocks_are_walked_down() {
    let globals = "extern in int a<64,2100>; extern out int columns<64,1>, odd<64,3>, pooled<32,1050>, wide<4,21>;";
    let control = "forall (v in a) sum(v, columns);\nforall (v in a) last_odd(v, odd);
        forall (v in a) sum(v, pooled);\nforall (v in a) maximum(v, wide);";
    let directives = [
        "a = x + y",
        "expect columns = 2100 * x + 2203950",
        "expect odd = x + 700 * y + 699 - x % 2",
        "expect pooled = 8 * (x + y) + 4",
        "expect wide = 16 * x + 100 * y + 114",
    ];
    let phrases = ["down 4 lines", "join theirs in workgroup memory", "down 4 blocks", "a tree"];
    check(&folder(globals, control, &directives), &phrases);
}

#[test]
fn a_narrow_and_tall_stream_is_shared_among_many_threads() {
    let globals = "extern in int a<3,50001>; extern out int sums<3,1>, odd<3,1>, running<3,50001>;";
    let control = "forall (v in a) sum(v, sums);\nforall (v in a) last_odd(v + 2 * indexY(v), odd);
        scan y reverse (v in a, r in running) sum(v, r);";
    let directives = [
        "a = 2 * x + 1",
        "expect sums = 50001 * (2 * x + 1)",
        "expect odd = 2 * x + 100001",
        "expect running = (50001 - y) * (2 * x + 1)",
    ];
    check(&folder(globals, control, &directives), &["and 85 threads join"; 3]);
}

#[test]
fn a_scan_of_many_lines_carries_its_prefix_along_each() {
    let globals = "extern inout int a<150,260>; extern out int b<150,260>;";
    let control = "scan x reverse (v in a, r in b) #HINT(threads=16, per_thread=3) sum(v, r);
        scan y (v in a) #HINT(tile=8, threads=64, per_thread=2) sum(v, v);";
    let directives = ["a = 2 * y + 1", "expect b = (150 - x) * (2 * y + 1)", "expect a = (y + 1) * (y + 1)"];
    let phrases =
        ["one walk along each line in workgroups of 16 threads, 3 elements", "2 rows at a time, and 8 threads"];
    check(&folder(globals, control, &directives), &phrases);
}

#[test]
fn every_spelling_of_a_transpose_gets_tiles() {
    let globals = "extern in int a<70,37>, flat<2590>; extern out int loaded<37,70>, stored<37,70>, line<2590>;";
    let control = "forall (r in loaded) #HINT(tile=16) r = a[indexY(r) + 1, 36 - indexX(r)];
        forall (x < 70, y < 37) #HINT(tile=32) stored[y, x] = a[x, y];
        forall (i < 2590) #HINT(tile=8) line[i] = flat[i % 37 * 70 + i / 37];";
    let directives = [
        "a = 100 * y + x",
        "flat = x",
        "expect loaded = 100 * (36 - x) + (y < 69 ? y + 1 : 69)",
        "expect stored = 100 * x + y",
        "expect line = x % 37 * 70 + x / 37",
    ];
    let phrases = ["16 × 16, transposed", "32 × 32, transposed", "8 × 8, transposed"];
    check(&folder(globals, control, &directives), &phrases);
}

#[test]
fn only_a_large_transpose_gets_tiles_by_itself() {
    let globals = "extern inout int large<600,600>, small<60,60>, straight<600,600>;";
    let control = "forall (x < 600, y < 600) large[x, y] = large[y, x];
        forall (x < 60, y < 60) small[x, y] = small[y, x];
        forall (x < 600, y < 600) straight[x, y] = large[599 - x, y];";
    let directives = ["large = y", "small = y", "straight = 0", "expect small = x", "expect straight = 599 - x"];
    check(&folder(globals, control, &directives), &["transposed in workgroup memory", "a thread", "a thread"]);
}

#[test]
fn a_long_sum_of_products_is_cut_into_chunks_and_stays_accurate() {
    let globals = "extern in float rows<K,3> : matrix, columns<3,K> : matrix, ones<K> : vector;
        extern out float gram<3,3> : matrix, sums<3> : vector;";
    let control = "matmatmul(rows, columns, gram);\nmatvecmul(rows, ones, sums);";
    let directives = [
        "K = 300000",
        "rows = 0.1",
        "columns = x + 1",
        "ones = 1",
        "expect gram = 30000 * (x + 1) within 3",
        "expect sums = 30000 within 3",
    ];
    check(&folder(globals, control, &directives), &["the terms cut into"; 2]);
}

#[test]
fn millions_of_terms_stay_accurate_in_every_kind_of_sum_that_cgis_orders() {
    let globals = "extern in float row<K,1> : matrix, ones<K> : vector, tall<2,K>;
        extern out float product<1> : vector, total, columns<2,1>, so_far<K>;";
    let control = "matvecmul(row, ones, product);\nforall (v in row) sum(v, total);
        forall (v in tall) sum(v, columns);\nscan (v in ones, s in so_far) sum(v, s);";
    let directives = [
        "K = 2000000",
        "row = 0.1",
        "ones = 0.3",
        "tall = 0.1",
        "expect product = 60000 within 1",
        "expect total = 200000 within 1",
        "expect columns = 200000 within 1",
        "expect so_far = 0.3 * (x + 1) within 2",
    ];
    check(&folder(globals, control, &directives), &["the terms cut into", "", "", ""]);
}

#[test]
fn long_sums_are_cut_even_where_tiles_are_many_but_never_those_of_square_matrices() {
    let globals = "extern in float a<K,N> : matrix, b<N,K> : matrix; extern out float c<N,N> : matrix;";
    for (side, terms, ending) in
        [(4096, 8192, "workgroup memory"), (10_000, 10_000, "workgroup memory"), (4096, 80_000, "into 10 chunks")]
    {
        let folder = folder(globals, "matmatmul(a, b, c);", &[&format!("N = {side}"), &format!("K = {terms}")]);
        let listing = folder.cgis(&["emit", "p.cgis", "--target", "ssa"]).stdout;
        assert!(listing.lines().any(|line| line.starts_with("schedule:") && line.ends_with(ending)), "{listing}");
    }
}

#[test]
fn a_product_with_one_row_shares_its_terms_among_threads() {
    let globals = "extern in float a<K,1> : matrix, b<12,K> : matrix; extern out float c<12,1> : matrix;";
    let directives = ["K = 30000", "a = x % 3", "b = x", "expect c = 30000 * x"];
    check(&folder(globals, "matmatmul(a, b, c);", &directives), &["64 threads for each sum, with the terms cut into"]);
}

#[test]
fn square_tiles_share_the_terms_where_they_are_few() {
    let globals = "extern in float a<1001,40> : matrix, b<50,1001> : matrix; extern out float c<50,40> : matrix;";
    let directives = ["a = y", "b = x + y % 2", "expect c = y * (1001 * x + 500)"];
    let phrase = "64 × 64 in workgroup memory, with the terms cut into 3 chunks";
    check(&folder(globals, "matmatmul(a, b, c);", &directives), &[phrase]);
}
