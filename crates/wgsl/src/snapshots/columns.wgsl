struct Args {
    segments: i32,
    length: i32,
    lanes: i32,
    chunks: i32,
    source: i32,
    sink: i32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> values_: array<f32>;
@group(0) @binding(2) var<storage, read_write> sums_: array<f32>;
@group(0) @binding(3) var<storage, read_write> partials: array<u32>;

const W_ = 8i;

const n100_ = 100i;

var<workgroup> tile: array<u32, 250>;

fn add_(given: f32) -> f32 {
    let v_ = given;
    return v_;
}

fn join(earlier: f32, later: f32) -> f32 {
    let sum_ = earlier + later;
    return sum_;
}

fn element(segment: i32, i: i32) -> f32 {
    let t1 = 99 - i;
    let t2 = segment % 8 * 1 + t1 % 1;
    let t3 = segment / 8 * 100 + t1 / 1;
    let t4 = t3 * W_ + t2;
    let t5 = values_[(t4)];
    let t6 = add_(t5);
    return t6;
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

fn partial_index(segment: i32, i: i32) -> i32 {
    return args.source + (segment / 8 * args.length + i) * 8 + segment % 8;
}

fn partial(segment: i32, i: i32) -> f32 {
    return get_partial(partial_index(segment, i));
}

@compute @workgroup_size(250)
fn scan(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    let lane = local / 10;
    let wanted = group * 10 + local % 10;
    let chunk = min(wanted, args.segments * args.chunks - 1);
    let row = chunk / 8;
    let segment = row / args.chunks * 8 + chunk % 8;
    let rounds = (args.length - 1) / args.chunks / 100 + 1;
    let start = row % args.chunks * rounds * 100;
    let end = select(start, min(start + rounds * 100, args.length), (chunk == wanted));
    var sum: f32;
    if start > 0 {
        sum = get_partial(args.sink + chunk - 8);
    }
    var carry = sum;
    for (var pass_number = 0; pass_number < rounds; pass_number += 1) {
        let top = start + pass_number * 100;
        let first = top + lane * 4;
        var v0 = element(segment, min(first, args.length - 1));
        var v1 = element(segment, min(first + 1, args.length - 1));
        var v2 = element(segment, min(first + 2, args.length - 1));
        var v3 = element(segment, min(first + 3, args.length - 1));
        v1 = join(v0, v1);
        v2 = join(v1, v2);
        v3 = join(v2, v3);
        sum = v3;
        set_tile(local, sum);
        for (var reach = 1; reach < 25; reach *= 2) {
            workgroupBarrier();
            let earlier = get_tile(max(local - reach * 10, 0));
            workgroupBarrier();
            if (lane >= reach) & (true) {
                sum = join(earlier, sum);
                set_tile(local, sum);
            }
        }
        workgroupBarrier();
        var before = get_tile(max(local - 10, 0));
        if top > 0 {
            if lane > 0 {
                before = join(carry, before);
            } else {
                before = carry;
            }
        }
        let t7 = first;
        if t7 < end {
            if first > 0 {
                v0 = join(before, v0);
            }
            let t8 = 99 - t7;
            let t9 = segment % 8 * 1 + t8 % 1;
            let t10 = segment / 8 * 100 + t8 / 1;
            let t11 = t10 * W_ + t9;
            let t12 = v0;
            sums_[(t11)] = t12;
        }
        let t13 = first + 1;
        if t13 < end {
            if first > 0 {
                v1 = join(before, v1);
            }
            let t14 = 99 - t13;
            let t15 = segment % 8 * 1 + t14 % 1;
            let t16 = segment / 8 * 100 + t14 / 1;
            let t17 = t16 * W_ + t15;
            let t18 = v1;
            sums_[(t17)] = t18;
        }
        let t19 = first + 2;
        if t19 < end {
            if first > 0 {
                v2 = join(before, v2);
            }
            let t20 = 99 - t19;
            let t21 = segment % 8 * 1 + t20 % 1;
            let t22 = segment / 8 * 100 + t20 / 1;
            let t23 = t22 * W_ + t21;
            let t24 = v2;
            sums_[(t23)] = t24;
        }
        let t25 = first + 3;
        if t25 < end {
            if first > 0 {
                v3 = join(before, v3);
            }
            let t26 = 99 - t25;
            let t27 = segment % 8 * 1 + t26 % 1;
            let t28 = segment / 8 * 100 + t26 / 1;
            let t29 = t28 * W_ + t27;
            let t30 = v3;
            sums_[(t29)] = t30;
        }
        let total = get_tile(local % 10 + 240);
        workgroupBarrier();
        if top > 0 {
            carry = join(carry, total);
        } else {
            carry = total;
        }
    }
}
