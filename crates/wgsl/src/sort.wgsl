const DIGITS_A_THREAD = DIGITS / THREADS;
const TILE = THREADS * ITEMS;
// A thread counts the 16 values of four bits in the halves of 8 words. With a ninth, the threads that add up
// neighbouring counters read different banks.
const COUNTER_ROWS = 9u;
const SUMS = COUNTER_ROWS * THREADS;

alias Items = array<u32, ITEMS>;

// How often a digit occurs before a tile, in it, and in the whole stream.
struct Counts {
    earlier: u32,
    here: u32,
    total: u32,
}

var<workgroup> bins: array<atomic<u32>, DIGITS>;
// Holds by turns the items of a tile, or the counters and after them two rows of sums.
var<workgroup> stage: array<u32, TILE>;
// By digit, what to add to an item's place in its sorted tile to get its place in the stream.
var<workgroup> offsets: array<u32, DIGITS>;

fn digit_of(key: u32, shift: u32) -> u32 {
    return (rank_of(key) >> shift) % DIGITS;
}

// The sum of the values of all earlier threads, and that of all threads.
fn sums(thread: u32, value: u32) -> vec2<u32> {
    var sum = value;
    for (var round = 0u; round < 4u; round++) {
        let own = SUMS + round % 2u * THREADS + thread;
        let distance = 1u << (2u * round);
        stage[own] = sum;
        workgroupBarrier();
        for (var k = 1u; k < 4u; k++) {
            if thread >= k * distance {
                sum += stage[own - k * distance];
            }
        }
    }
    // The last row has the sum of the 64 values that end at each thread.
    var total = 0u;
    for (var end = 63u; end < THREADS; end += 64u) {
        total += stage[SUMS + THREADS + end];
    }
    return vec2(sum - value, total);
}

// Gives each tile a row of `counts`: how often each digit occurs in the tile's span, up to and including the tile.
@compute @workgroup_size(THREADS)
fn count(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    if is_halted() {
        return;
    }
    let shift = args.shift;
    let span = workgroup_number(id, grid);
    for (var k = 0u; k < DIGITS_A_THREAD; k++) {
        atomicStore(&bins[k * THREADS + thread], 0u);
    }
    for (var tile = span * SPAN; tile < min((span + 1u) * SPAN, TILES); tile++) {
        let first = tile * TILE + thread;
        var keys: Items;
        for (var k = 0u; k < ITEMS; k++) {
            keys[k] = load_keys(min(first + k * THREADS, LENGTH - 1u));
        }
        workgroupBarrier();
        for (var k = 0u; k < ITEMS; k++) {
            if first + k * THREADS < LENGTH {
                atomicAdd(&bins[digit_of(keys[k], shift)], 1u);
            }
        }
        workgroupBarrier();
        for (var k = 0u; k < DIGITS_A_THREAD; k++) {
            let digit = k * THREADS + thread;
            store_counts(tile * DIGITS + digit, atomicLoad(&bins[digit]));
        }
    }
}

// Gives each span a further row: how often each digit occurs before the span. The last row has the totals.
@compute @workgroup_size(THREADS)
fn spread(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    if is_halted() {
        return;
    }
    let digit = workgroup_number(id, grid);
    var before: array<u32, SPANS_A_THREAD>;
    var sum = 0u;
    for (var k = 0u; k < SPANS_A_THREAD; k++) {
        let span = thread * SPANS_A_THREAD + k;
        before[k] = sum;
        sum += select(0u, load_counts((min((span + 1u) * SPAN, TILES) - 1u) * DIGITS + digit), span < SPANS);
    }
    let all = sums(thread, sum);
    for (var k = 0u; k < SPANS_A_THREAD; k++) {
        let span = thread * SPANS_A_THREAD + k;
        if span < SPANS {
            store_counts((TILES + span) * DIGITS + digit, all.x + before[k]);
        }
    }
    if thread == 0u {
        store_counts((TILES + SPANS) * DIGITS + digit, all.y);
    }
}

fn counts_of(tile: u32, digit: u32) -> Counts {
    var counts = Counts(0u, load_counts(tile * DIGITS + digit), 0u);
    if IS_SPREAD {
        let earlier_in_span = select(load_counts((max(tile, 1u) - 1u) * DIGITS + digit), 0u, tile % SPAN == 0u);
        counts.earlier = load_counts((TILES + tile / SPAN) * DIGITS + digit) + earlier_in_span;
        counts.here -= earlier_in_span;
        counts.total = load_counts((TILES + SPANS) * DIGITS + digit);
    } else {
        for (var other = 0u; other < TILES; other++) {
            let there = load_counts(other * DIGITS + digit);
            counts.earlier += select(0u, there, other < tile);
            counts.total += there;
        }
    }
    return counts;
}

// Finds the place of each key once the tile is in order of four bits. Each thread has neighbouring keys.
fn find_places(thread: u32, keys: ptr<function, Items>, shift: u32, places: ptr<function, Items>) {
    workgroupBarrier();
    for (var row = 0u; row < COUNTER_ROWS; row++) {
        stage[row * THREADS + thread] = 0u;
    }
    for (var k = 0u; k < ITEMS; k++) {
        let bits = rank_of((*keys)[k]) >> shift;
        let counter = (bits & 7u) * THREADS + thread;
        (*places)[k] = stage[counter];
        stage[counter] = (*places)[k] + (1u << ((bits & 8u) * 2u));
    }
    workgroupBarrier();
    var before: array<u32, COUNTER_ROWS>;
    var sum = 0u;
    for (var k = 0u; k < COUNTER_ROWS; k++) {
        before[k] = sum;
        sum += stage[thread * COUNTER_ROWS + k];
    }
    let all = sums(thread, sum);
    // The keys that the high halves count come after all that the low halves count.
    let start = all.x + (all.y << 16u);
    for (var k = 0u; k < COUNTER_ROWS; k++) {
        stage[thread * COUNTER_ROWS + k] = start + before[k];
    }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        let bits = rank_of((*keys)[k]) >> shift;
        (*places)[k] = (((*places)[k] + stage[(bits & 7u) * THREADS + thread]) >> ((bits & 8u) * 2u)) & 0xffffu;
    }
}

// Puts a thread's items at their places in the tile, and takes those from `first` on in steps of `stride`.
fn exchange(items: ptr<function, Items>, places: ptr<function, Items>, first: u32, stride: u32) {
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        stage[(*places)[k]] = (*items)[k];
    }
    workgroupBarrier();
    for (var k = 0u; k < ITEMS; k++) {
        (*items)[k] = stage[first + k * stride];
    }
}

// Sorts a tile by one digit, and stores each digit's run after those of the earlier tiles.
@compute @workgroup_size(THREADS)
fn scatter(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) grid: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    if is_halted() {
        return;
    }
    let shift = args.shift;
    let numbers_values = args.numbers_values != 0u;
    let tile = workgroup_number(id, grid);
    if tile >= TILES {
        return;
    }
    let first = tile * TILE + thread;
    var keys: Items;
    var values: Items;
    var places: Items;
    for (var k = 0u; k < ITEMS; k++) {
        let i = first + k * THREADS;
        // The last tile is filled up with keys that stay at its end.
        keys[k] = select(LAST_KEY, load_keys(min(i, LENGTH - 1u)), i < LENGTH);
        values[k] = i;
        places[k] = thread + k * THREADS;
    }
    if HAS_VALUES && !numbers_values {
        for (var k = 0u; k < ITEMS; k++) {
            values[k] = load_values(min(first + k * THREADS, LENGTH - 1u));
        }
    }

    var of_lower_digits = 0u;
    for (var k = 0u; k < DIGITS_A_THREAD; k++) {
        let digit = k * THREADS + thread;
        let counts = counts_of(tile, digit);
        let in_other_tiles = sums(thread, counts.total - counts.here);
        offsets[digit] = of_lower_digits + in_other_tiles.x + counts.earlier;
        of_lower_digits += in_other_tiles.y;
    }

    exchange(&keys, &places, thread * ITEMS, 1u);
    if HAS_VALUES {
        exchange(&values, &places, thread * ITEMS, 1u);
    }
    find_places(thread, &keys, shift, &places);
    exchange(&keys, &places, thread * ITEMS, 1u);
    if HAS_VALUES {
        exchange(&values, &places, thread * ITEMS, 1u);
    }
    find_places(thread, &keys, shift + 4u, &places);
    exchange(&keys, &places, thread, THREADS);
    if HAS_VALUES {
        exchange(&values, &places, thread, THREADS);
    }

    for (var k = 0u; k < ITEMS; k++) {
        if first + k * THREADS < LENGTH {
            let i = offsets[digit_of(keys[k], shift)] + thread + k * THREADS;
            store_sorted_keys(i, keys[k]);
            store_sorted_values(i, values[k]);
        }
    }
}
