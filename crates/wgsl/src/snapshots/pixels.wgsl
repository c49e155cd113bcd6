struct Args {
    unused: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read_write> photo_: array<vec4<u32>>;

fn invert_(given: vec4<f32>) -> vec4<f32> {
    let pixel_ = given;
    let pixel_x_ = 1.0f - pixel_.x;
    let pixel_y_ = 1.0f - pixel_.y;
    let pixel_z_ = 1.0f - pixel_.z;
    let pixel_w_ = 1.0f - pixel_.w;
    return vec4<f32>(pixel_x_, pixel_y_, pixel_z_, pixel_w_);
}

fn float_from_unorm8_(stored: u32) -> f32 {
    return saturate(f32(stored * 3u) * 0.0013071896f);
}

fn float_to_unorm8_(value: f32) -> u32 {
    let cut = min(max(value, 0.0f), 1.0f);
    return bitcast<u32>(cut * 255.0f + 0x1p23f) & 0xffu;
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let group = i32(id.y * grid.x + id.x);
    let local = i32(thread);
    let first = group * 512 + local;
    if first < 16777216 {
        let t1 = first;
        let t2 = first + 256;
        let t3 = t1 * 4;
        let t4 = t2 * 4;
        let t5 = photo_[t1];
        let t6 = vec4<f32>(float_from_unorm8_(t5.x & 0xffu), float_from_unorm8_((t5.x >> 8u) & 0xffu), float_from_unorm8_((t5.x >> 16u) & 0xffu), float_from_unorm8_((t5.x >> 24u) & 0xffu));
        let t7 = vec4<f32>(float_from_unorm8_(t5.y & 0xffu), float_from_unorm8_((t5.y >> 8u) & 0xffu), float_from_unorm8_((t5.y >> 16u) & 0xffu), float_from_unorm8_((t5.y >> 24u) & 0xffu));
        let t8 = vec4<f32>(float_from_unorm8_(t5.z & 0xffu), float_from_unorm8_((t5.z >> 8u) & 0xffu), float_from_unorm8_((t5.z >> 16u) & 0xffu), float_from_unorm8_((t5.z >> 24u) & 0xffu));
        let t9 = vec4<f32>(float_from_unorm8_(t5.w & 0xffu), float_from_unorm8_((t5.w >> 8u) & 0xffu), float_from_unorm8_((t5.w >> 16u) & 0xffu), float_from_unorm8_((t5.w >> 24u) & 0xffu));
        let t10 = photo_[t2];
        let t11 = vec4<f32>(float_from_unorm8_(t10.x & 0xffu), float_from_unorm8_((t10.x >> 8u) & 0xffu), float_from_unorm8_((t10.x >> 16u) & 0xffu), float_from_unorm8_((t10.x >> 24u) & 0xffu));
        let t12 = vec4<f32>(float_from_unorm8_(t10.y & 0xffu), float_from_unorm8_((t10.y >> 8u) & 0xffu), float_from_unorm8_((t10.y >> 16u) & 0xffu), float_from_unorm8_((t10.y >> 24u) & 0xffu));
        let t13 = vec4<f32>(float_from_unorm8_(t10.z & 0xffu), float_from_unorm8_((t10.z >> 8u) & 0xffu), float_from_unorm8_((t10.z >> 16u) & 0xffu), float_from_unorm8_((t10.z >> 24u) & 0xffu));
        let t14 = vec4<f32>(float_from_unorm8_(t10.w & 0xffu), float_from_unorm8_((t10.w >> 8u) & 0xffu), float_from_unorm8_((t10.w >> 16u) & 0xffu), float_from_unorm8_((t10.w >> 24u) & 0xffu));
        let t15 = invert_(t6);
        let t16 = invert_(t7);
        let t17 = invert_(t8);
        let t18 = invert_(t9);
        let t19 = invert_(t11);
        let t20 = invert_(t12);
        let t21 = invert_(t13);
        let t22 = invert_(t14);
        let t23 = float_to_unorm8_(t15.x) | (float_to_unorm8_(t15.y) << 8u) | (float_to_unorm8_(t15.z) << 16u) | (float_to_unorm8_(t15.w) << 24u);
        let t24 = float_to_unorm8_(t16.x) | (float_to_unorm8_(t16.y) << 8u) | (float_to_unorm8_(t16.z) << 16u) | (float_to_unorm8_(t16.w) << 24u);
        let t25 = float_to_unorm8_(t17.x) | (float_to_unorm8_(t17.y) << 8u) | (float_to_unorm8_(t17.z) << 16u) | (float_to_unorm8_(t17.w) << 24u);
        let t26 = float_to_unorm8_(t18.x) | (float_to_unorm8_(t18.y) << 8u) | (float_to_unorm8_(t18.z) << 16u) | (float_to_unorm8_(t18.w) << 24u);
        photo_[t1] = vec4<u32>(t23, t24, t25, t26);
        let t27 = float_to_unorm8_(t19.x) | (float_to_unorm8_(t19.y) << 8u) | (float_to_unorm8_(t19.z) << 16u) | (float_to_unorm8_(t19.w) << 24u);
        let t28 = float_to_unorm8_(t20.x) | (float_to_unorm8_(t20.y) << 8u) | (float_to_unorm8_(t20.z) << 16u) | (float_to_unorm8_(t20.w) << 24u);
        let t29 = float_to_unorm8_(t21.x) | (float_to_unorm8_(t21.y) << 8u) | (float_to_unorm8_(t21.z) << 16u) | (float_to_unorm8_(t21.w) << 24u);
        let t30 = float_to_unorm8_(t22.x) | (float_to_unorm8_(t22.y) << 8u) | (float_to_unorm8_(t22.z) << 16u) | (float_to_unorm8_(t22.w) << 24u);
        photo_[t2] = vec4<u32>(t27, t28, t29, t30);
    }
}
