struct Args {
    limit_: i32,
    budget: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read_write> values_: array<i32>;
@group(0) @binding(2) var<storage, read_write> status: array<atomic<u32>>;

var<private> fuel: u32;
var<private> skipped: bool;
var<private> tally: u32;
var<private> tally_index: u32;

fn grow_(given: i32) -> i32 {
    let n_ = given;
    let limit_ = args.limit_;
    var n_2 = n_;
    var t1 = 0u;
    loop {
        t1 += 1u;
        if out_of_fuel(0u, t1) {
            break;
        }
        tally += 1u;
        if !(n_2 < limit_) {
            break;
        }
        let n_3 = n_2 * 3i;
        let n_4 = n_2 + 3i;
        let n_5 = select(n_4, n_3, n_2 > 0i);
        tally += 3u;
        n_2 = n_5;
        tally += 1u;
        if !(n_2 < limit_) {
            break;
        }
        let n_6 = n_2 * 3i;
        let n_7 = n_2 + 3i;
        let n_8 = select(n_7, n_6, n_2 > 0i);
        tally += 3u;
        n_2 = n_8;
        tally += 1u;
        if !(n_2 < limit_) {
            break;
        }
        let n_9 = n_2 * 3i;
        let n_10 = n_2 + 3i;
        let n_11 = select(n_10, n_9, n_2 > 0i);
        tally += 3u;
        n_2 = n_11;
        tally += 1u;
        if !(n_2 < limit_) {
            break;
        }
        let n_12 = n_2 * 3i;
        let n_13 = n_2 + 3i;
        let n_14 = select(n_13, n_12, n_2 > 0i);
        tally += 3u;
        n_2 = n_14;
        tally += 1u;
        if !(n_2 < limit_) {
            break;
        }
        let n_15 = n_2 * 3i;
        let n_16 = n_2 + 3i;
        let n_17 = select(n_16, n_15, n_2 > 0i);
        tally += 3u;
        n_2 = n_17;
        tally += 1u;
        if !(n_2 < limit_) {
            break;
        }
        let n_18 = n_2 * 3i;
        let n_19 = n_2 + 3i;
        let n_20 = select(n_19, n_18, n_2 > 0i);
        tally += 3u;
        n_2 = n_20;
        tally += 1u;
        if !(n_2 < limit_) {
            break;
        }
        let n_21 = n_2 * 3i;
        let n_22 = n_2 + 3i;
        let n_23 = select(n_22, n_21, n_2 > 0i);
        tally += 3u;
        n_2 = n_23;
        tally += 1u;
        if !(n_2 < limit_) {
            break;
        }
        let n_24 = n_2 * 3i;
        let n_25 = n_2 + 3i;
        let n_26 = select(n_25, n_24, n_2 > 0i);
        tally += 3u;
        n_2 = n_26;
    }
    return n_2;
}

fn hand_in() {
    let before = atomicAdd(&status[7u + tally_index % 256u], tally);
    if before + tally < before {
        atomicAdd(&status[6], 1u);
    }
    tally = 0u;
}

fn out_of_fuel(which: u32, iterations: u32) -> bool {
    if fuel % 4096u != 0u {
        fuel -= 1u;
        return false;
    }
    if fuel > 0u {
        hand_in();
        fuel -= 1u;
        return false;
    }
    if !skipped {
        atomicStore(&status[1], 1u);
        atomicMax(&status[263u + which], iterations);
    }
    return true;
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    skipped = (atomicLoad(&status[1]) | atomicLoad(&status[0])) != 0u;
    fuel = select(args.budget, 0u, skipped);
    tally_index = thread;
    let first = group * 256 + local;
    if first < 8 {
        let t2 = first;
        let t3 = values_[t2];
        let t4 = grow_(t3);
        values_[t2] = t4;
    }
    hand_in();
}
