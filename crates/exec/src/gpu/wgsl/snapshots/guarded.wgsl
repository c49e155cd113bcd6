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
var<private> tally_word: u32;

fn each_(given_n_: i32, limit_2: i32) -> i32 {
    var n_ = given_n_;
    var t3 = 0u;
    loop {
        t3 += 1u;
        if out_of_fuel(0u, t3) {
            break;
        }
        tally += 1u;
        if !(n_ < limit_2) {
            break;
        }
        tally += 1u;
        let t4 = n_ > 0i;
        tally += select(0u, 1u, t4);
        n_ = select(n_, n_ * 3i, t4);
        tally += select(0u, 1u, !t4);
        n_ = select(n_, n_ + 3i, !t4);
    }
    return n_;
}

fn hand_in() {
    let before = atomicAdd(&status[3u + tally_word % 256u], tally);
    if before + tally < before {
        atomicAdd(&status[2], 1u);
    }
    tally = 0u;
}

fn out_of_fuel(which: u32, rounds: u32) -> bool {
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
        atomicMax(&status[259u + which], rounds);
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
    tally_word = thread;
    let first = group * 256 + local;
    if first < 8 {
        let t1 = first;
        let t2 = values_[t1];
        let t5 = each_(t2, args.limit_);
        values_[t1] = t5;
    }
    hand_in();
}
