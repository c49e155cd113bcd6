// Twins of the programs whose time goes into a loop or a formula at each position.

KERNEL product_plain(Floats left, Floats right, float *result, int n) {
    float total = 0;
    for (int k = 0; k < n; k++) total += left[GLOBAL_Y * n + k] * right[k * n + GLOBAL_X];
    result[GLOBAL_Y * n + GLOBAL_X] = total;
}

KERNEL nbody_plain(const float4 *__restrict__ bodies, float *result, int n) {
    float4 body = bodies[GLOBAL_X];
    float x = 0, y = 0, z = 0;
    for (int i = 0; i < n; i++) {
        float4 other = bodies[i];
        float dx = other.x - body.x, dy = other.y - body.y, dz = other.z - body.z;
        float squared = dx * dx + dy * dy + dz * dz + 0.01f;
        float pull = other.w / (squared * sqrtf(squared));
        x += dx * pull;
        y += dy * pull;
        z += dz * pull;
    }
    result[3 * GLOBAL_X] = x;
    result[3 * GLOBAL_X + 1] = y;
    result[3 * GLOBAL_X + 2] = z;
}

// Tiles of 128 bodies in shared memory, and two bodies a thread.
KERNEL nbody_tuned(const float4 *__restrict__ bodies, float *result, int n) {
    __shared__ float4 tile[128];
    float4 own[2];
    float x[2] = {}, y[2] = {}, z[2] = {};
    for (int e = 0; e < 2; e++) own[e] = bodies[2 * GLOBAL_X + e];
    for (int start = 0; start < n; start += 128) {
        __syncthreads();
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
#pragma unroll 16
        for (int i = 0; i < 128; i++) {
            for (int e = 0; e < 2; e++) {
                float4 other = tile[i];
                float dx = other.x - own[e].x, dy = other.y - own[e].y, dz = other.z - own[e].z;
                float inverse;
                asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(0.01f + dx * dx + dy * dy + dz * dz));
                float pull = other.w * inverse * inverse * inverse;
                x[e] += dx * pull;
                y[e] += dy * pull;
                z[e] += dz * pull;
            }
        }
    }
    for (int e = 0; e < 2; e++) {
        int first = 3 * (2 * GLOBAL_X + e);
        result[first] = x[e];
        result[first + 1] = y[e];
        result[first + 2] = z[e];
    }
}

__device__ float normal(float d) {
    float k = __fdividef(1, 1 + 0.2316419f * fabsf(d));
    float tail = 0.39894228f * __expf(-0.5f * d * d) * k *
                 (0.31938153f + k * (-0.35656378f + k * (1.7814779f + k * (-1.821256f + k * 1.3302744f))));
    return d > 0 ? 1 - tail : tail;
}

KERNEL options_plain(Floats spot, Floats strike, Floats years, float *result) {
    int i = GLOBAL_X;
    float spread = 0.3f * sqrtf(years[i]);
    float d = __fdividef(__logf(__fdividef(spot[i], strike[i])) + 0.065f * years[i], spread);
    result[i] = spot[i] * normal(d) - strike[i] * __expf(-0.02f * years[i]) * normal(d - spread);
}

KERNEL sparse_plain(Ints starts, Ints columns, Floats entries, Floats vector, float *result) {
    float total = 0;
    for (int e = starts[GLOBAL_X]; e < starts[GLOBAL_X + 1]; e++) total += entries[e] * vector[columns[e]];
    result[GLOBAL_X] = total;
}
