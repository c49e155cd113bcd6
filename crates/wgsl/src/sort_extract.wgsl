
// Writes one word of each key's rank, in the order so far.
@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let i = workgroup_number(id, grid) * THREADS + thread;
    if i >= LENGTH || is_halted() {
        return;
    }
    var entry = i;
    if args.numbers_values == 0u {
        entry = load_order(i);
    }
    store_ranks(i, rank_word(entry));
}
