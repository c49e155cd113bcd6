enable wgpu_f64;

struct Args {
    rate_low_: u32,
    rate_high_: u32,
    bits0: u32,
    bits7ff00000: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read_write> values_: array<f64>;

var<private> bits0: u32;

var<private> bits7ff00000: u32;

fn is_nan_double_(x: f64) -> bool {
    return (bitcast<u64>(x) & 0x7ffffffffffffffflu) > 0x7ff0000000000000lu;
}

fn settle_double_(x: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(x) ^ u64(bits0));
}

fn scale_(x: f64, exponent: i32) -> f64 {
    let mantissa = bitcast<u64>(x) & 0xffffffffffffflu;
    let biased = i32(bitcast<u64>(x) >> 52u) + exponent;
    if biased >= 0x7ff {
        return bitcast<f64>((u64(bits0) | (u64(bits7ff00000) << 32u)));
    }
    if biased > 0 {
        return bitcast<f64>(mantissa | (u64(biased) << 52u));
    }
    let halves = (mantissa | (1lu << 52u)) >> u32(min(-biased, 63));
    return bitcast<f64>((halves + (halves & u64(mantissa != 0lu))) >> 1u);
}

fn exp_double_(x: f64) -> f64 {
    if is_nan_double_(x) {
        return x;
    }
    let cut = clamp(x, (-762.4618986159398lf), 762.4618986159398lf);
    let whole = floor(cut * 1.4426950408889634lf + 0.5lf);
    var rest = cut;
    rest = settle_double_(fma(whole, (-0.6931471805592082lf), rest));
    rest = settle_double_(fma(whole, (-7.371002565167799e-13lf), rest));
    var power = 1.6059043836821613e-10lf;
    power = power * rest + 2.08767569878681e-9lf;
    power = power * rest + 2.505210838544172e-8lf;
    power = power * rest + 2.755731922398589e-7lf;
    power = power * rest + 2.7557319223985893e-6lf;
    power = power * rest + 2.48015873015873e-5lf;
    power = power * rest + 0.0001984126984126984lf;
    power = power * rest + 0.001388888888888889lf;
    power = power * rest + 0.008333333333333333lf;
    power = power * rest + 0.041666666666666664lf;
    power = power * rest + 0.16666666666666666lf;
    power = power * rest + 0.5lf;
    power = power * rest + 1.0lf;
    power = power * rest + 1.0lf;
    return scale_(power, i32(whole));
}

fn grow_(given: f64) -> f64 {
    let value_ = given;
    let rate_ = bitcast<f64>((u64(args.rate_low_) | (u64(args.rate_high_) << 32u)));
    let value_2 = value_ * exp_double_(rate_);
    return value_2;
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    bits0 = args.bits0;
    bits7ff00000 = args.bits7ff00000;
    let first = group * 256 + local;
    if first < 8 {
        let t1 = first;
        let t2 = values_[t1];
        let t3 = grow_(t2);
        values_[t1] = t3;
    }
}
