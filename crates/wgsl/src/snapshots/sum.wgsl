struct Args {
    segments: i32,
    length: i32,
    lanes: i32,
    chunks: i32,
    source: i32,
    sink: i32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> values_: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> partials: array<u32>;
@group(0) @binding(3) var<storage, read_write> scalars: array<u32>;

var<workgroup> tile: array<u32, 256>;

fn add_(given: f32) -> f32 {
    let v_ = given;
    return v_;
}

fn join(earlier: f32, later: f32) -> f32 {
    let sum_ = earlier + later;
    return sum_;
}

fn get_partial(i: i32) -> f32 {
    return bitcast<f32>(partials[i * 1]);
}

fn set_partial(i: i32, value: f32) {
    partials[i * 1] = bitcast<u32>(value);
}

fn get_tile(i: i32) -> f32 {
    return bitcast<f32>(tile[i]);
}

fn set_tile(i: i32, value: f32) {
    tile[i] = bitcast<u32>(value);
}

fn partial(segment: i32, i: i32) -> f32 {
    return get_partial(args.source + segment * args.length + i);
}

fn quad(segment: i32, i: i32) -> array<f32, 4> {
    let t1 = i * 4;
    let t2 = t1 >> 2u;
    let t3 = values_[t2];
    let t4 = t3.x;
    let t5 = t3.y;
    let t6 = t3.z;
    let t7 = t3.w;
    let t8 = add_(t4);
    let t9 = add_(t5);
    let t10 = add_(t6);
    let t11 = add_(t7);
    return array(t8, t9, t10, t11);
}

fn element(segment: i32, i: i32) -> f32 {
    let four = quad(segment, i);
    return join(join(four[0], four[1]), join(four[2], four[3]));
}

@compute @workgroup_size(256)
fn fold(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    let shift = countTrailingZeros(u32(args.lanes));
    let lane = local & (args.lanes - 1);
    let chunk = group * (256i >> shift) + (local >> shift);
    let segment = i32(u32(chunk) / u32(args.chunks));
    let start = (chunk - segment * args.chunks) * args.lanes * 1;
    let left = select(0, min(args.length - start, args.lanes * 1), (segment < args.segments));
    let first = start + lane;
    let count = (left - lane + args.lanes - 1) >> shift;
    let busy = min(left, args.lanes);
    var sum: f32;
    if count == 1 {
        let v0 = element(segment, first + 0 * args.lanes);
        sum = v0;
    } else {
        for (var k = 0; k < count; k += 1) {
            let value = element(segment, first + k * args.lanes);
            if k == 0 {
                sum = value;
            } else {
                sum = join(sum, value);
            }
        }
    }
    set_tile(local, sum);
    for (var reach = args.lanes >> 1u; reach > 0; reach >>= 1u) {
        workgroupBarrier();
        if (lane < reach) & (lane + reach < busy) {
            sum = join(sum, get_tile(local + reach));
            set_tile(local, sum);
        }
    }
    if (lane == 0) & (left > 0) {
        if args.chunks > 1 {
            set_partial(args.sink + chunk, sum);
        } else {
            scalars[0] = bitcast<u32>(sum);
        }
    }
}
