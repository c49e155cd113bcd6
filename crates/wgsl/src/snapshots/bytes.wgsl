struct Args {
    unused: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> places_: array<i32>;
@group(0) @binding(2) var<storage, read_write> marks_: array<atomic<u32>>;

const M_ = 8i;

fn int_to_uint8_(value: i32) -> u32 {
    return u32(clamp(value, 0, 255));
}

fn marks_write_(x: i32, value: i32) {
    if (u32(x) < u32(M_)) {
        let i = x;
        let t1 = u32(i);
        let t2 = 0xffu << ((t1 & 3u) * 8u);
        let t3 = (int_to_uint8_(value)) << ((t1 & 3u) * 8u);
        var t4 = atomicLoad(&marks_[(t1 >> 2u)]);
        loop {
            let t6 = (t4 & ~t2) | t3;
            if t6 == t4 {
                break;
            }
            let t5 = atomicCompareExchangeWeak(&marks_[(t1 >> 2u)], t4, t6);
            if t5.exchanged {
                break;
            }
            t4 = t5.old_value;
        }
    }
}

fn mark_(given: i32) {
    let at_ = given;
    marks_write_(at_, at_);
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
        let t7 = first;
        let t8 = places_[t7];
        mark_(t8);
    }
}
