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

fn element(segment: i32, i: i32) -> f32 {
    let t1 = 99 - i;
    let t2 = segment % 8 * 1 + t1 % 1;
    let t3 = segment / 8 * 100 + t1 / 1;
    let t4 = t3 * W_ + t2;
    let t5 = values_[t4];
    let t6 = add_(t5);
    return t6;
}

fn partial_index(segment: i32, i: i32) -> i32 {
    return args.source + (segment / 8 * args.length + i) * 8 + segment % 8;
}

fn partial(segment: i32, i: i32) -> f32 {
    return get_partial(partial_index(segment, i));
}

@compute @workgroup_size(256)
fn fold(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    let chunk = group * 256 + local;
    let row = chunk / 8;
    let segment = row / args.chunks * 8 + chunk % 8;
    let run = (args.length - 1) / args.chunks + 1;
    let first = row % args.chunks * run;
    let end = min(first + run, args.length);
    var sum: f32;
    if chunk < args.segments * args.chunks {
        for (var at = first; at < end; at += 4) {
            let i0 = min(at, end - 1);
            let v0 = element(segment, i0);
            let i1 = min(at + 1, end - 1);
            let v1 = element(segment, i1);
            let i2 = min(at + 2, end - 1);
            let v2 = element(segment, i2);
            let i3 = min(at + 3, end - 1);
            let v3 = element(segment, i3);
            if at == first {
                sum = v0;
            } else {
                sum = join(sum, v0);
            }
            if at + 1 < end {
                sum = join(sum, v1);
            }
            if at + 2 < end {
                sum = join(sum, v2);
            }
            if at + 3 < end {
                sum = join(sum, v3);
            }
        }
        set_partial(args.sink + chunk, sum);
    }
}

@compute @workgroup_size(256)
fn spread(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    let chunk = group * 256 + local;
    let row = chunk / 8;
    let segment = row / args.chunks * 8 + chunk % 8;
    let run = (args.length - 1) / args.chunks + 1;
    let first = row % args.chunks * run;
    let end = min(first + run, args.length);
    var sum: f32;
    if chunk < args.segments * args.chunks {
        if first > 0 {
            sum = get_partial(args.sink + chunk - 8);
        }
        for (var at = first; at < end; at += 4) {
            let i0 = min(at, end - 1);
            let v0 = partial(segment, i0);
            let i1 = min(at + 1, end - 1);
            let v1 = partial(segment, i1);
            let i2 = min(at + 2, end - 1);
            let v2 = partial(segment, i2);
            let i3 = min(at + 3, end - 1);
            let v3 = partial(segment, i3);
            if at == 0 {
                sum = v0;
            } else {
                sum = join(sum, v0);
            }
            set_partial(partial_index(segment, i0), sum);
            if at + 1 < end {
                sum = join(sum, v1);
                set_partial(partial_index(segment, i1), sum);
            }
            if at + 2 < end {
                sum = join(sum, v2);
                set_partial(partial_index(segment, i2), sum);
            }
            if at + 3 < end {
                sum = join(sum, v3);
                set_partial(partial_index(segment, i3), sum);
            }
        }
    }
}

@compute @workgroup_size(256)
fn scan(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    let chunk = group * 256 + local;
    let row = chunk / 8;
    let segment = row / args.chunks * 8 + chunk % 8;
    let run = (args.length - 1) / args.chunks + 1;
    let first = row % args.chunks * run;
    let end = min(first + run, args.length);
    var sum: f32;
    if chunk < args.segments * args.chunks {
        if first > 0 {
            sum = get_partial(args.sink + chunk - 8);
        }
        for (var at = first; at < end; at += 4) {
            let i0 = min(at, end - 1);
            let v0 = element(segment, i0);
            let i1 = min(at + 1, end - 1);
            let v1 = element(segment, i1);
            let i2 = min(at + 2, end - 1);
            let v2 = element(segment, i2);
            let i3 = min(at + 3, end - 1);
            let v3 = element(segment, i3);
            if at == 0 {
                sum = v0;
            } else {
                sum = join(sum, v0);
            }
            let t7 = 99 - i0;
            let t8 = segment % 8 * 1 + t7 % 1;
            let t9 = segment / 8 * 100 + t7 / 1;
            let t10 = t9 * W_ + t8;
            sums_[t10] = sum;
            if at + 1 < end {
                sum = join(sum, v1);
                let t11 = 99 - i1;
                let t12 = segment % 8 * 1 + t11 % 1;
                let t13 = segment / 8 * 100 + t11 / 1;
                let t14 = t13 * W_ + t12;
                sums_[t14] = sum;
            }
            if at + 2 < end {
                sum = join(sum, v2);
                let t15 = 99 - i2;
                let t16 = segment % 8 * 1 + t15 % 1;
                let t17 = segment / 8 * 100 + t15 / 1;
                let t18 = t17 * W_ + t16;
                sums_[t18] = sum;
            }
            if at + 3 < end {
                sum = join(sum, v3);
                let t19 = 99 - i3;
                let t20 = segment % 8 * 1 + t19 % 1;
                let t21 = segment / 8 * 100 + t19 / 1;
                let t22 = t21 * W_ + t20;
                sums_[t22] = sum;
            }
        }
    }
}
