// Twins of the programs that relax a grid or solve a system on it.

// A thread makes 8 planes.
KERNEL heat3d_tuned(Floats volume, float *result, int n) {
    int x = GLOBAL_X, y = GLOBAL_Y, first = blockIdx.z * 8, last = n - 1;
    float column[10];
    for (int k = 0; k < 10; k++) column[k] = volume[(min(max(first + k - 1, 0), last) * n + y) * n + x];
#pragma unroll
    for (int k = 0; k < 8; k++) {
        Floats plane = volume + (first + k) * n * n;
        result[((first + k) * n + y) * n + x] =
            0.4f * column[k + 1] + 0.1f * (AT(plane, x - 1, y) + AT(plane, x + 1, y) + AT(plane, x, y - 1) +
                                           AT(plane, x, y + 1) + column[k] + column[k + 2]);
    }
}

KERNEL jacobi_plain(Floats grid, float *result, int n) {
    int x = GLOBAL_X, y = GLOBAL_Y;
    result[y * n + x] =
        0.2f * (grid[y * n + x] + AT(grid, x - 1, y) + AT(grid, x + 1, y) + AT(grid, x, y - 1) + AT(grid, x, y + 1));
}

// Four sweeps a launch. A warp holds 128 x 24 cells in registers, and writes the inner 120 x 16.
KERNEL jacobi_tuned(Floats grid, float *result, int n) {
    int lane = threadIdx.x, x = blockIdx.x * 120 - 4 + lane * 4, top = (blockIdx.y * blockDim.y + threadIdx.y) * 16 - 4;
    float4 rows[24];
#pragma unroll
    for (int j = 0; j < 24; j++) {
        rows[j] = *(const float4 *)(grid + min(max(top + j, 0), n - 1) * n + min(max(x, 0), n - 4));
    }
#pragma unroll
    for (int sweep = 1; sweep <= 4; sweep++) {
        float4 before = rows[sweep - 1];
#pragma unroll
        for (int j = sweep; j < 24 - sweep; j++) {
            float4 c = rows[j], up = top + j == 0 ? c : before, down = top + j == n - 1 ? c : rows[j + 1];
            float left = __shfl_up_sync(~0u, c.w, 1), right = __shfl_down_sync(~0u, c.x, 1);
            if (x == 0) left = c.x;
            if (x == n - 4) right = c.w;
            rows[j] = make_float4(0.2f * (c.x + left + c.y + up.x + down.x), 0.2f * (c.y + c.x + c.z + up.y + down.y),
                                  0.2f * (c.z + c.y + c.w + up.z + down.z), 0.2f * (c.w + c.z + right + up.w + down.w));
            before = c;
        }
    }
    if (lane > 0 && lane < 31 && x < n) {
        for (int j = 4; j < 20; j++) *(float4 *)(result + (top + j) * n + x) = rows[j];
    }
}

// Adds the values of a block of 256 threads to `total`.
__device__ void add_block(float value, float *total) {
    __shared__ float parts[8];
    for (int offset = 16; offset; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int warp = 1; warp < 8; warp++) value += parts[warp];
        atomicAdd(total, value);
    }
}

// Conjugate gradients. `dots[2 * round]` is rest . rest before a round, and the next one is way . pushed in it. The
// host tests nothing: the rounds are counted.
KERNEL poisson_begin(Floats image, float *result, float *rest, float *way, float *dots) {
    result[GLOBAL_X] = 0;
    rest[GLOBAL_X] = way[GLOBAL_X] = image[GLOBAL_X];
    add_block(image[GLOBAL_X] * image[GLOBAL_X], dots);
}

KERNEL poisson_push(Floats way, float *pushed, float *dots, int n, int round) {
    int x = GLOBAL_X % n, y = GLOBAL_X / n;
    float value = 4.01f * way[GLOBAL_X] - AT(way, x - 1, y) - AT(way, x + 1, y) - AT(way, x, y - 1) - AT(way, x, y + 1);
    pushed[GLOBAL_X] = value;
    add_block(value * way[GLOBAL_X], dots + 2 * round + 1);
}

KERNEL poisson_advance(float *result, float *rest, Floats way, Floats pushed, float *dots, int round) {
    float by = dots[2 * round] / dots[2 * round + 1], value = rest[GLOBAL_X] - by * pushed[GLOBAL_X];
    result[GLOBAL_X] += by * way[GLOBAL_X];
    rest[GLOBAL_X] = value;
    add_block(value * value, dots + 2 * round + 2);
}

KERNEL poisson_turn(float *way, Floats rest, Floats dots, int round) {
    way[GLOBAL_X] = rest[GLOBAL_X] + dots[2 * round + 2] / dots[2 * round] * way[GLOBAL_X];
}
