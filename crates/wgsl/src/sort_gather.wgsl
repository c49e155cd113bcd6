
// Fills one word from the entries that come to lie in it. Four entries have as many words as one has bytes.
@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let i = workgroup_number(id, grid) * THREADS + thread;
    if i >= WORDS || is_halted() {
        return;
    }
    var word = 0u;
    for (var start = 0u; start < 4u; start += PIECE_BYTES) {
        let in_quad = i % ENTRY_BYTES * 4u + start;
        let byte = in_quad % ENTRY_BYTES;
        var entry = i / ENTRY_BYTES * 4u + in_quad / ENTRY_BYTES;
        if entry < ENTRIES {
            if ((MOVED_BYTES >> byte) & 1u) != 0u {
                entry = entry - entry % LENGTH + load_order(entry % LENGTH);
            }
            word |= piece(entry, byte) << (8u * start);
        }
    }
    store_sorted(i, word);
}
