struct Args {
    extent_x: i32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read_write> table_: array<f32>;

var<private> position: vec3<i32>;

const N_ = 8i;

fn table_at_(x: i32) -> vec2<f32> {
    let i = clamp(x, 0, N_ - 1);
    return vec2<f32>(table_[i * 2], table_[i * 2 + 1]);
}

fn table_write_(x: i32, value: f32) {
    if (u32(x) < u32(N_)) {
        let i = x;
        table_[i * 2 + 1] = value;
    }
}

fn step_() {
    let i_ = position.x;
    let t1 = table_at_(i_ - 1i);
    table_write_(i_, t1.x);
    let t2 = table_at_(i_);
    table_write_(i_, t2.y * 2.0f);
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
    if first < args.extent_x {
        position = vec3<i32>(first, 0, 0);
        step_();
    }
}
