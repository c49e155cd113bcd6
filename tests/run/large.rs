//! Streams that are too large for one dispatch row, or for one binding of a software driver.

use serde_json::json;

use crate::common::Folder;

#[test]
fn a_stream_of_more_than_128_mib_is_iterated_gathered_and_reduced() {
    let folder = Folder::program(
        "PROGRAM p;
         INTERFACE
         extern out int total;
         intern int marks<40000003>;
         CODE
         procedure mark(in int at, out int m) #HINT(never_inline) { m = at; }
         procedure step(inout int m) { gather m: before<-1>; m -= before; }
         procedure add(in int m, reduce int sum) { sum += m; }
         CONTROL
         forall (m in marks) { mark(indexX(m), m); step(m); add(m * m, total); }",
    );
    assert_eq!(folder.run(&["--backend", "wgpu"]).report()["scalars"], json!({"total": 40_000_002}));
}
