struct Args {
    unused: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> places_: array<i32>;
@group(0) @binding(2) var<storage, read_write> bins_: array<atomic<u32>>;

const M_ = 8i;

fn bins_write_(x: i32, value: f32) {
    if (u32(x) < u32(M_)) {
        let i = x;
        var t1 = atomicLoad(&bins_[i]);
        loop {
            let t3 = bitcast<u32>(bitcast<f32>(t1) + value);
            if t3 == t1 {
                break;
            }
            let t2 = atomicCompareExchangeWeak(&bins_[i], t1, t3);
            if t2.exchanged {
                break;
            }
            t1 = t2.old_value;
        }
    }
}

fn drop_(given: i32) {
    let at_ = given;
    bins_write_(at_, 1.0f);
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
        let t5 = places_[t4];
        drop_(t5);
    }
}
