
// Writes one word of each key's rank, in the order so far.
@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    let i = id.y * grid.x * THREADS + id.x;
    if i >= LENGTH || is_halted() {
        return;
    }
    var entry = i;
    if args.numbers_values == 0u {
        entry = load_order(i);
    }
    store_ranks(i, rank_word(entry));
}
