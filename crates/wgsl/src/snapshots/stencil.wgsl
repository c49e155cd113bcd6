struct Args {
    unused: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> old_cells_: array<f32>;
@group(0) @binding(2) var<storage, read_write> cells_: array<f32>;

var<private> position: vec3<i32>;

const W_ = 8i;

const H_ = 8i;

fn cells_at_(x: i32, y: i32) -> f32 {
    let i = clamp(y, 0, H_ - 1) * W_ + clamp(x, 0, W_ - 1);
    return old_cells_[i];
}

fn smooth_(given: f32) -> f32 {
    let cell_ = given;
    let above_ = cells_at_(position.x, position.y - 1);
    let cell_2 = cell_ + above_;
    return cell_2;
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
    if first < 16 {
        let t1 = first % W_;
        let t2 = first / W_ * 4;
        let t3 = clamp(t2, 0, H_ - 1) * W_ + clamp(t1, 0, W_ - 1);
        let t4 = clamp(t2 + 1, 0, H_ - 1) * W_ + clamp(t1, 0, W_ - 1);
        let t5 = clamp(t2 + 2, 0, H_ - 1) * W_ + clamp(t1, 0, W_ - 1);
        let t6 = clamp(t2 + 3, 0, H_ - 1) * W_ + clamp(t1, 0, W_ - 1);
        let t7 = old_cells_[t3];
        let t8 = old_cells_[t4];
        let t9 = old_cells_[t5];
        let t10 = old_cells_[t6];
        position = vec3<i32>(t1, t2, 0);
        let t11 = smooth_(t7);
        position = vec3<i32>(t1, t2 + 1, 0);
        let t12 = smooth_(t8);
        position = vec3<i32>(t1, t2 + 2, 0);
        let t13 = smooth_(t9);
        position = vec3<i32>(t1, t2 + 3, 0);
        let t14 = smooth_(t10);
        cells_[t3] = t11;
        cells_[t4] = t12;
        cells_[t5] = t13;
        cells_[t6] = t14;
    }
}
