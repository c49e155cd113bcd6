//! What the optimiser makes of small kernels. That results stay the same is tested on random programs, end to end.

mod analyses;
mod arrays;
mod passes;
mod stores;
mod validator;

use std::cell::Cell;
use std::sync::Arc;

use cgis_hir::{Database, NoFiles, lower};
use cgis_ir::{Profile, Program};

use crate::{Kernel, Plan};

thread_local! {
    /// How often this thread has carried liveness back over a launch.
    pub(crate) static LIVENESS_UPDATES: Cell<usize> = const { Cell::new(0) };
}

/// The program with these three sections, and its sizes: `N` is 8, `BIG` is 4096, and any other is its own number.
fn program(interface: &str, code: &str, control: &str) -> (Arc<Program>, Vec<u32>) {
    let text = format!("PROGRAM p; INTERFACE {interface} CODE {code} CONTROL {control}");
    let db = Database::new(Arc::new(NoFiles));
    let program = Arc::new(lower(&db, db.scratch("p.cgis", &text), Profile::Wgpu).unwrap()).with_hints(Profile::Wgpu);
    let sizes = program.sizes.values().iter().map(|size| match size.name.as_str() {
        "N" => 8,
        "BIG" => 4096,
        number => number.parse().unwrap(),
    });
    let sizes = sizes.collect();
    (program, sizes)
}

fn plan(interface: &str, code: &str, control: &str) -> Plan {
    let (program, sizes) = program(interface, code, control);
    Plan::new(program, &sizes)
}

/// The plan of a map over `S<N>` with this body. It sees `e`, `x`, `T<N>`, `L<BIG>`, the sizes `n` and `big`, and
/// `limit`.
fn map(body: &str) -> Plan {
    plan(
        "extern inout int S<N>; extern in int T<N>, L<BIG>, limit;",
        &format!(
            "procedure twice(in int v, out int r) {{ r = v + v; }} \
             procedure kept(in int v, out int r) #HINT(never_inline) {{ r = v * v; }} \
             procedure k(inout int e, in int x, in int T<_>, in int L<_>, in int n, in int big, in int limit) {{ {body} }}"
        ),
        "forall (e in S) k(e, indexX(e), T, L, N, BIG, limit);",
    )
}

fn first(plan: &Plan) -> &Kernel {
    &plan.kernels[0]
}

/// The text of that map.
fn ssa(body: &str) -> String {
    let plan = map(body);
    first(&plan).print(&plan)
}
