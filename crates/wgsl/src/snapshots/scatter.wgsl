struct Args {
    unused: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> places_: array<i32>;
@group(0) @binding(2) var<storage, read_write> bins_: array<atomic<u32>>;

const M_ = 8i;

var<private> draws: u32;

fn round_term_(term: f32, sum: f32, chance: f32) -> f32 {
    let exponent = (bitcast<u32>(sum) >> 23u) & 0xffu;
    let least = max(((bitcast<u32>(term) >> 23u) & 0xffu) + 12u, 24u);
    if (exponent < least) | (exponent >= 254u) {
        return term;
    }
    let places = term * bitcast<f32>((277u - exponent) << 23u);
    let whole = floor(places) + select(0.0, 1.0, (chance < places - floor(places)));
    return whole * bitcast<f32>((exponent - 23u) << 23u);
}

fn draw_() -> f32 {
    draws = draws * 747796405u + 2891336453u;
    return f32(((draws ^ (draws >> 16u)) * 0x7feb352du) >> 8u) * 0x1p-24f;
}

fn bins_write_(x: i32, value: f32) {
    if (u32(x) < u32(M_)) {
        let i = x;
        let t1 = draw_();
        var t2 = atomicLoad(&bins_[i]);
        loop {
            let t4 = bitcast<f32>(t2);
            let t5 = bitcast<u32>(t4 + round_term_(value, t4, t1));
            if t5 == t2 {
                break;
            }
            let t3 = atomicCompareExchangeWeak(&bins_[i], t2, t5);
            if t3.exchanged {
                break;
            }
            t2 = t3.old_value;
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
    draws = u32(group) * 1024u + thread;
    let first = group * 256 + local;
    if first < 8 {
        let t6 = first;
        let t7 = places_[t6];
        drop_(t7);
    }
}
