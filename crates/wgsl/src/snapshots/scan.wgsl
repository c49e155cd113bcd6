struct Args {
    segments: i32,
    length: i32,
    lanes: i32,
    chunks: i32,
    source: i32,
    sink: i32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> values_v_: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> values_n_: array<vec4<i32>>;
@group(0) @binding(3) var<storage, read_write> sums_v_: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read_write> sums_n_: array<vec4<i32>>;
@group(0) @binding(5) var<storage, read_write> partials: array<u32>;

struct Inputs {
    values_v_: vec2<f32>,
    values_n_: i32,
}

struct Outputs {
    sums_v_: vec2<f32>,
    sums_n_: i32,
}

var<workgroup> tile: array<u32, 768>;

fn add_(given: Inputs) -> Outputs {
    let v_v_ = given.values_v_;
    let v_n_ = given.values_n_;
    return Outputs(vec2<f32>(v_v_.x, v_v_.y), v_n_);
}

fn join(earlier: Outputs, later: Outputs) -> Outputs {
    let sum_v_x_ = earlier.sums_v_.x + later.sums_v_.x;
    let sum_v_y_ = earlier.sums_v_.y + later.sums_v_.y;
    let sum_n_ = later.sums_n_ + earlier.sums_n_;
    return Outputs(vec2<f32>(sum_v_x_, sum_v_y_), sum_n_);
}

fn get_partial(i: i32) -> Outputs {
    return Outputs(vec2<f32>(bitcast<f32>(partials[i * 3]), bitcast<f32>(partials[i * 3 + 1])), bitcast<i32>(partials[i * 3 + 2]));
}

fn set_partial(i: i32, value: Outputs) {
    partials[i * 3] = bitcast<u32>(value.sums_v_.x);
    partials[i * 3 + 1] = bitcast<u32>(value.sums_v_.y);
    partials[i * 3 + 2] = bitcast<u32>(value.sums_n_);
}

fn get_tile(i: i32) -> Outputs {
    return Outputs(vec2<f32>(bitcast<f32>(tile[i]), bitcast<f32>(tile[i + 256])), bitcast<i32>(tile[i + 512]));
}

fn set_tile(i: i32, value: Outputs) {
    tile[i] = bitcast<u32>(value.sums_v_.x);
    tile[i + 256] = bitcast<u32>(value.sums_v_.y);
    tile[i + 512] = bitcast<u32>(value.sums_n_);
}

fn partial(segment: i32, i: i32) -> Outputs {
    return get_partial(args.source + segment * args.length + i);
}

fn quad(segment: i32, i: i32) -> array<Outputs, 4> {
    let t1 = i * 4;
    let t2 = t1 >> 2u;
    let t3 = values_v_[t2 * 2];
    let t4 = values_v_[t2 * 2 + 1];
    let t5 = values_n_[t2];
    let t6 = Inputs(vec2<f32>(t3.x, t3.y), t5.x);
    let t7 = Inputs(vec2<f32>(t3.z, t3.w), t5.y);
    let t8 = Inputs(vec2<f32>(t4.x, t4.y), t5.z);
    let t9 = Inputs(vec2<f32>(t4.z, t4.w), t5.w);
    let t10 = add_(t6);
    let t11 = add_(t7);
    let t12 = add_(t8);
    let t13 = add_(t9);
    return array(t10, t11, t12, t13);
}

fn element(segment: i32, i: i32) -> Outputs {
    let four = quad(segment, i);
    return join(join(four[0], four[1]), join(four[2], four[3]));
}

@compute @workgroup_size(256)
fn scan(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    var carry: Outputs;
    let shift = countTrailingZeros(u32(args.lanes));
    let lane = local & (args.lanes - 1);
    let chunk = group * (256i >> shift) + (local >> shift);
    let segment = i32(u32(chunk) / u32(args.chunks));
    let start = (chunk - segment * args.chunks) * args.lanes * 1;
    if (start > 0) & (segment < args.segments) {
        carry = get_partial(args.sink + chunk - 1);
    }
    let first = start + lane * 1;
    let count = select(0, args.length - first, (segment < args.segments));
    var sum: Outputs;
    let line = min(segment, args.segments - 1);
    let item0 = quad(line, min(first, args.length - 1));
    sum = item0[0];
    var v0 = sum;
    sum = join(sum, item0[1]);
    var v1 = sum;
    sum = join(sum, item0[2]);
    var v2 = sum;
    sum = join(sum, item0[3]);
    var v3 = sum;
    set_tile(local, sum);
    for (var reach = 1; reach < args.lanes; reach *= 2) {
        workgroupBarrier();
        let earlier = get_tile(max(local - reach * 1, 0));
        workgroupBarrier();
        if (lane >= reach) & (count > 0) {
            sum = join(earlier, sum);
            set_tile(local, sum);
        }
    }
    workgroupBarrier();
    if count > 0 {
        var before = get_tile(max(local - 1, 0));
        if start > 0 {
            if lane > 0 {
                before = join(carry, before);
            } else {
                before = carry;
            }
        }
        if count > 0 {
            if first > 0 {
                v0 = join(before, v0);
                v1 = join(before, v1);
                v2 = join(before, v2);
                v3 = join(before, v3);
            }
            let t14 = first;
            let t15 = segment * args.length + t14;
            sums_v_[t15 * 2] = vec4<f32>(v0.sums_v_.x, v0.sums_v_.y, v1.sums_v_.x, v1.sums_v_.y);
            sums_v_[t15 * 2 + 1] = vec4<f32>(v2.sums_v_.x, v2.sums_v_.y, v3.sums_v_.x, v3.sums_v_.y);
            sums_n_[t15] = vec4<i32>(v0.sums_n_, v1.sums_n_, v2.sums_n_, v3.sums_n_);
        }
    }
}
