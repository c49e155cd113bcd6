struct Args {
    unused: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> values_: array<f32>;
@group(0) @binding(2) var<storage, read_write> status: array<atomic<u32>>;
@group(0) @binding(3) var<storage, read_write> logged: array<atomic<u32>>;

var<private> log_position: u32;

fn next_record_() -> u32 {
    if atomicAdd(&status[2], 1u) == 0xffffffffu {
        atomicAdd(&status[3], 1u);
    }
    if atomicLoad(&status[4]) >= 1000u {
        return 1000u;
    }
    return atomicAdd(&status[4], 1u);
}

fn spread_bits_(rank: u32, number: u32, word: u32) {
    for (var bit = 0u; bit < 32u; bit += 1u) {
        atomicMax(&logged[number * 32u + bit], (rank << 1u) | ((word >> bit) & 1u));
    }
}

fn forall_(given: f32) {
    let v_ = given;
    if v_ > 9.0f {
        let t1 = next_record_();
        if t1 < 1000u {
            let t2 = 64u + t1 * 3u;
            atomicStore(&logged[t2 + 0u], log_position);
            atomicStore(&logged[t2 + 1u], 0u);
            atomicStore(&logged[t2 + 2u], bitcast<u32>(v_));
        }
    }
    if !(v_ >= 0.0f) {
        let t3 = 2100000000u - log_position;
        if atomicMax(&status[5], t3) < t3 {
            spread_bits_(t3, 0u, 1u);
            spread_bits_(t3, 1u, bitcast<u32>(v_));
        }
    }
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    let first = group * 256 + local;
    if first < 8 {
        let t4 = first;
        let t5 = values_[t4];
        log_position = u32(t4);
        forall_(t5);
    }
}
