//! Programs aimed at rules of the optimiser that random programs seldom reach.

use crate::compare::compare;

/// Compares a kernel with this body in every way. It sees its element `e`, its position `x` and `y`, its own stream as
/// `own`, another of the same shape as `other`, and `bins` to add to.
#[track_caller]
fn agrees(body: &str) {
    let text = format!(
        "PROGRAM p; INTERFACE extern inout int a<9,5>, counts<7>; extern in int b<9,5>;
         CODE procedure count(in int at, in int value, inout int bins<_>) {{ writeback bins += value<at>; }}
         procedure k(inout int e, in int x, in int y, in int own<_,_>, in int other<_,_>, inout int bins<_>) {{ {body} }}
         CONTROL forall (e in a) k(e, indexX(e), indexY(e), a, b, counts);"
    );
    for seed in [1, 10] {
        compare(&text, seed).unwrap_or_else(|failure| panic!("{failure}\n{text}"));
    }
}

#[test]
fn lookups_near_the_position_clamp_like_any_other() {
    agrees("e = own[x, y] + 3 * own[x + 1, y - 2] + 5 * other[x - 20, y] + 7 * other[uint(x) + 0x2, y + 9];");
    agrees("e = own[y, x] + 3 * other[-(1 - x), (y << 1) - y] + (e > 0 ? other[x, y] : own[x, y] / 3);");
}

#[test]
fn an_offset_that_wraps_is_no_gather() {
    agrees("e = other[x + 2147483645, y] + 3 * other[x - 2147483647 - 1, y] + 5 * other[x, 65536 * 65536 * y + y];");
}

#[test]
fn counters_may_start_and_end_at_the_ends_of_their_types() {
    agrees(
        "for (int i = 2147483640; i < 2147483647; i++) e += i;
         for (int i = 2147483645; i > 0; i++) e ^= i;
         for (uint i = 0x3; i < 0x9; i--) e = e * 3 + int(i);
         for (uint i = 0xfffffffd; i != 0x2; i++) e = e * 5 + int(i);
         for (int i = -2147483645 - x % 3; i < 0; i -= 2) e += i / 4 + i % 8;",
    );
}

#[test]
fn ranges_decide_only_what_holds_at_every_position() {
    agrees(
        "for (int i = x; i < 12; i += 5) for (int j = i; j > y; j--) e += (j < 12 ? 1 : 2) + (i max 11) + (j - 3) / 2;
         e += (x < 8 ? 1 : 0) + (x <= 8 ? 2 : 0) + (x % 4 == 3 ? 4 : 0) + ((e & 7) > 7 ? 8 : 0) + (x - y) % 4;",
    );
}

#[test]
fn a_thread_runs_no_loop_for_a_row_below_the_last() {
    let text = "PROGRAM p; INTERFACE extern inout int a<64,5>;
        CODE procedure k(inout int e, in int y) { for (int i = y; i != 4; i++) e = e * e + i; }
        CONTROL forall (e in a) k(e, indexY(e));";
    compare(text, 1).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn branches_too_deep_for_a_shader_keep_their_effects() {
    let opening: String =
        (0..30).map(|level| format!("if ((x + y * 9 + i) % 40 != {level}) {{ e += other[e, i];")).collect();
    let innermost = "count(e & 7, x, bins); if (e % 3 == 0) break; if (e % 5 == 0) continue; \
                     for (int j = 0; j < (e & 3); j++) { e += j; if (e % 7 == 0) return; }";
    let closing = "} else e ^= i;".repeat(30);
    agrees(&format!("for (int i = 0; i < x; i++) {{ {opening} {innermost} {closing} e++; }} e = -e;"));
}

#[test]
fn an_array_is_passed_as_if_it_were_copied() {
    let text = "PROGRAM p; INTERFACE extern inout int a[3][4]<37>; extern in int at<37>;
        CODE procedure mix(in int from[4], inout int to[4]) { for (int i = 0; i < 4; i++) to[3 - i] += 2 * from[i]; }
        procedure turn(in int from[4], out int to[4]) { for (int i = 0; i < 4; i++) to[i] += from[(i + 1) % 4]; }
        procedure both(inout int first[4], inout int second[4]) { first[0] += second[1]; second[1] -= first[0]; first[1]++; }
        procedure spoil(in int own[4], out int sum) { own[0] = 9; sum = own[0] + own[1]; }
        procedure k(inout int a[3][4], in int at) {
            mix(a[0], a[0]); mix(a[at % 3], a[1]); turn(a[2], a[2]); turn(a[1], a[at % 5]);
            both(a[at % 3], a[1]); both(a[0], a[at % 4]); both(a[0], a[2]);
            spoil(a[0], a[1][at % 4]);
            a[at % 2] = a[at % 3];
        }
        CONTROL forall (e in a, i in at) k(e, i);";
    compare(text, 1).unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn an_index_finds_its_element_in_every_kind_of_memory() {
    let text = "PROGRAM p; INTERFACE
        struct { int tag; long pair[2]; float3 corner; } item;
        const long TABLE[2][3] = {{1, -2, 1 << 40}, {4, 5, -6}};
        extern in item given[5], items[6]<9,4>; extern in int at<9,4>; extern inout long sum<9,4>; extern inout int2 own[7]<9,4>;
        CODE procedure k(in item given[5], in item here[6], in item all[6]<_,_>, in int2 own[7], in int at, inout long sum) {
            gather here: near<-1,2>, far<2147483647,-2147483647>; gather here wrap: around<-11,5>;
            int i = at % 7, j = at / 7 % 3;
            sum += given[i].pair[j] + 3 * here[i].pair[j] + 5 * all[at, j][i].tag + 7 * TABLE[j][i] + own[i][j];
            sum ^= near[i].tag + far[i].pair[1] + around[i].pair[j] + int(around[j].corner[i]);
        }
        procedure step(inout int2 own[7], in int at) { gather own: left<-1,0>; own[at % 7] += left[at % 5]; }
        CONTROL forall (e in items, o in own, i in at, s in sum) { k(given, e, items, o, i, s); step(o, i); }";
    for seed in [1, 10] {
        compare(text, seed).unwrap_or_else(|failure| panic!("{failure}"));
    }
}

#[test]
fn an_array_starts_as_zeros_in_each_round_and_each_call() {
    let text = "PROGRAM p; INTERFACE extern inout int a<600>;
        CODE procedure kept(in int at, out int r) #HINT(never_inline) { int seen[5]; seen[at % 5]++; r = seen[1] + seen[at % 3]; }
        procedure inlined(in int at, out int r) { int seen[90]; seen[at % 90] += 2; r = seen[1] + seen[at % 3]; }
        procedure k(inout int e) {
            int once[9];
            once[e % 9] += 4;
            for (int i = 0; i < (e & 3); i++) { int round[3]; round[i] += 8; e += 16 * (round[0] + kept(i) + inlined(i)); }
            e += once[2] + kept(e) + kept(e + 1);
        }
        CONTROL forall (e in a) k(e);";
    compare(text, 1).unwrap_or_else(|failure| panic!("{failure}"));
}
