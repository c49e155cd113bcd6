// Twins of the programs with combining stores.

KERNEL histogram_plain(Ints values, int *result, int n) { atomicAdd(result + values[GLOBAL_X], 1); }

// Each block of 256 threads has bins of its own.
KERNEL histogram_tuned(const int4 *__restrict__ values, int *result, int n) {
    __shared__ int bins[256];
    bins[threadIdx.x] = 0;
    __syncthreads();
    for (int i = GLOBAL_X; i < n / 4; i += gridDim.x * 256) {
        int4 quad = values[i];
        atomicAdd(bins + quad.x, 1);
        atomicAdd(bins + quad.y, 1);
        atomicAdd(bins + quad.z, 1);
        atomicAdd(bins + quad.w, 1);
    }
    __syncthreads();
    atomicAdd(result + threadIdx.x, bins[threadIdx.x]);
}

__device__ int nearest(Floats point, Floats centres, int count) {
    int best = 0;
    float least = 1e30f;
    for (int i = 0; i < count; i++) {
        float x = centres[3 * i] - point[0], y = centres[3 * i + 1] - point[1], z = centres[3 * i + 2] - point[2];
        float squared = x * x + y * y + z * z;
        if (squared < least) least = squared, best = i;
    }
    return best;
}

KERNEL kmeans_plain(Floats points, Floats centres, float *result, int n) {
    points += 3 * GLOBAL_X;
    result += 4 * nearest(points, centres, 32);
    atomicAdd(result, points[0]);
    atomicAdd(result + 1, points[1]);
    atomicAdd(result + 2, points[2]);
    atomicAdd(result + 3, 1.f);
}

// The 32 centres lie in shared memory, and each warp has sums of its own there.
KERNEL kmeans_tuned(Floats points, Floats centres, float *result, int n) {
    __shared__ float sums[8][128], means[96];
    for (int i = threadIdx.x; i < 1024; i += 256) sums[i / 128][i % 128] = 0;
    if (threadIdx.x < 96) means[threadIdx.x] = centres[threadIdx.x];
    __syncthreads();
    for (int i = GLOBAL_X; i < n; i += gridDim.x * 256) {
        Floats point = points + 3 * i;
        float *sum = sums[threadIdx.x / 32] + 4 * nearest(point, means, 32);
        atomicAdd(sum, point[0]);
        atomicAdd(sum + 1, point[1]);
        atomicAdd(sum + 2, point[2]);
        atomicAdd(sum + 3, 1.f);
    }
    __syncthreads();
    if (threadIdx.x < 128) {
        float total = 0;
        for (int warp = 0; warp < 8; warp++) total += sums[warp][threadIdx.x];
        atomicAdd(result + threadIdx.x, total);
    }
}

__device__ float weight(float off) {
    off = fabsf(off);
    return off < 0.5f ? 0.75f - off * off : 0.5f * (1.5f - off) * (1.5f - off);
}

KERNEL splat_plain(const float2 *__restrict__ places, float *result) {
    float2 place = places[GLOBAL_X];
    int x = floorf(place.x - 0.5f), y = floorf(place.y - 0.5f);
    for (int j = 0; j < 3; j++) {
        for (int i = 0; i < 3; i++) {
            atomicAdd(result + (y + j) * 512 + x + i, weight(x + i - place.x) * weight(y + j - place.y));
        }
    }
}
