// The programs of the GPU benchmark in CUDA. Usage: PROGRAM WORKLOAD FILE
//
// Prints the median milliseconds, and saves the result in the file.
#include <cstring>
#include <cub/cub.cuh>
#include <cublas_v2.h>
#include <utility>

#include "harness.cuh"

constexpr unsigned LONG = 64 << 20;

// The input of the workloads on floats.
float *ramp() {
    return filled<float>(LONG, [] __device__(unsigned i) { return (i & 1023) * 0.25f; });
}

// Applies `f` to four floats a thread.
template <typename F> __global__ void map_kernel(const float4 *__restrict__ from, float4 *__restrict__ to, F f) {
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    float4 v = from[i];
    to[i] = make_float4(f(v.x), f(v.y), f(v.z), f(v.w));
}

template <typename F> void map(const float *from, float *to, F f) {
    map_kernel<<<LONG / 4 / THREADS, THREADS>>>((const float4 *)from, (float4 *)to, f);
}

// CUB's sum, with its scratch memory.
struct Sum {
    float *total = allocate<float>(1);
    size_t bytes = 0;
    char *scratch;

    Sum() {
        check(cub::DeviceReduce::Sum(nullptr, bytes, total, total, int(LONG)));
        scratch = allocate<char>(bytes);
    }

    void operator()(float *values) { check(cub::DeviceReduce::Sum(scratch, bytes, values, total, int(LONG))); }
};

__global__ void add_kernel(const float4 *__restrict__ a, const float4 *__restrict__ b, float4 *__restrict__ c) {
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    float4 p = a[i], q = b[i];
    c[i] = make_float4(p.x + q.x, p.y + q.y, p.z + q.z, p.w + q.w);
}

void add(const char *path) {
    float *a = ramp(), *b = filled<float>(LONG, [] __device__(unsigned i) { return float(i & 511); });
    float *c = allocate<float>(LONG);
    time_device([&] { add_kernel<<<LONG / 4 / THREADS, THREADS>>>((float4 *)a, (float4 *)b, (float4 *)c); });
    save(path, c, LONG);
}

constexpr int PIXELS = 4096;

__global__ void mandelbrot_kernel(int *rounds, int limit) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y, n = 0;
    float a = 3.0f * column / PIXELS - 2, b = 3.0f * (row - PIXELS / 2) / PIXELS, x = 0, y = 0;
    while (n < limit && x * x + y * y <= 4) {
        float next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
        n++;
    }
    rounds[row * PIXELS + column] = n;
}

void mandelbrot(const char *path) {
    int *rounds = allocate<int>(PIXELS * PIXELS);
    time_device([&] { mandelbrot_kernel<<<dim3(PIXELS / 8, PIXELS / 16), dim3(8, 16)>>>(rounds, 1000); });
    save(path, rounds, PIXELS * PIXELS);
}

constexpr int CELLS = 8192, ROWS = 8;

// A thread takes a column of cells, and adds up each row of three once.
__global__ void life_kernel(const int *__restrict__ old, int *__restrict__ next) {
    int x = blockIdx.x * THREADS + threadIdx.x, top = blockIdx.y * ROWS;
    int left = max(x - 1, 0), right = min(x + 1, CELLS - 1), middle[ROWS + 2], three[ROWS + 2];
#pragma unroll
    for (int k = 0; k < ROWS + 2; k++) {
        const int *row = old + min(max(top + k - 1, 0), CELLS - 1) * CELLS;
        middle[k] = row[x];
        three[k] = row[left] + middle[k] + row[right];
    }
#pragma unroll
    for (int k = 1; k <= ROWS; k++) {
        int near = three[k - 1] + three[k] + three[k + 1] - middle[k];
        next[(top + k - 1) * CELLS + x] = near == 3 || (near == 2 && middle[k] == 1);
    }
}

void life(const char *path) {
    int *old = filled<int>(CELLS * CELLS, [] __device__(unsigned i) {
        unsigned x = i % CELLS, y = i / CELLS;
        return int(((x * 7919 + y * 104729) * (x + 3 * y + 1) >> 7 & 7) < 3);
    });
    int *next = allocate<int>(CELLS * CELLS);
    time_device([&] { life_kernel<<<dim3(CELLS / THREADS, CELLS / ROWS), THREADS>>>(old, next); });
    save(path, next, CELLS * CELLS);
}

void sum(const char *path) {
    float *values = ramp();
    Sum sum;
    time_device([&] { sum(values); });
    save(path, sum.total, 1);
}

constexpr unsigned BLOCKS = 16 << 20;

// As a parameter, the keys lie in constant memory.
struct Keys {
    unsigned words[26];
};

__device__ void encrypt(unsigned &a, unsigned &b, const Keys &keys) {
    a += keys.words[0];
    b += keys.words[1];
#pragma unroll
    for (int round = 1; round <= 12; round++) {
        a = __funnelshift_l(a ^ b, a ^ b, b) + keys.words[2 * round];
        b = __funnelshift_l(b ^ a, b ^ a, a) + keys.words[2 * round + 1];
    }
}

__global__ void rc5_kernel(const uint4 *__restrict__ plain, uint4 *__restrict__ cipher, const Keys keys) {
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    uint4 two = plain[i];
    encrypt(two.x, two.y, keys);
    encrypt(two.z, two.w, keys);
    cipher[i] = two;
}

void rc5(const char *path) {
    Keys keys;
    for (unsigned i = 0; i < 26; i++) keys.words[i] = 0xB7E15163 + i * 0x9E3779B9;
    uint2 *plain = filled<uint2>(BLOCKS, [] __device__(unsigned i) { return make_uint2(i * 7919, i * 104729 + 1); });
    uint2 *cipher = allocate<uint2>(BLOCKS);
    time_device([&] { rc5_kernel<<<BLOCKS / 2 / THREADS, THREADS>>>((uint4 *)plain, (uint4 *)cipher, keys); });
    save(path, cipher, BLOCKS);
}

void product(const char *path) {
    constexpr int N = 4096;
    float *a = filled<float>(N * N, [] __device__(unsigned i) { return (i % N * (i / N + 3) >> 2 & 7) - 3.5f; });
    float *b = filled<float>(N * N, [] __device__(unsigned i) { return ((i % N + 5) * (i / N) >> 3 & 7) - 3.5f; });
    float *c = allocate<float>(N * N), one = 1, zero = 0;
    cublasHandle_t blas;
    // This is cuBLAS's default mode, which does not use TF32. It stores by columns, hence `b` before `a`.
    if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) check(cudaErrorInitializationError);
    time_device([&] { cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, b, N, a, N, &zero, c, N); });
    save(path, c, N * N);
}

void scan(const char *path) {
    float *values = ramp(), *sums = allocate<float>(LONG);
    size_t bytes = 0;
    check(cub::DeviceScan::InclusiveSum(nullptr, bytes, values, sums, int(LONG)));
    char *scratch = allocate<char>(bytes);
    time_device([&] { check(cub::DeviceScan::InclusiveSum(scratch, bytes, values, sums, int(LONG))); });
    save(path, sums, LONG);
}

constexpr int KEYS = 16 << 20;

__device__ int scrambled(unsigned i) {
    unsigned mixed = i * 0x9E3779B1u;
    return int((mixed ^ (mixed >> 15)) * 0x85EBCA6Bu);
}

void sort(const char *path) {
    int *keys = filled<int>(KEYS, [] __device__(unsigned i) { return scrambled(i); }), *sorted = allocate<int>(KEYS);
    size_t bytes = 0;
    check(cub::DeviceRadixSort::SortKeys(nullptr, bytes, keys, sorted, KEYS));
    char *scratch = allocate<char>(bytes);
    time_device([&] { check(cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, KEYS)); });
    save(path, sorted, KEYS);
}

void pairs(const char *path) {
    float *keys = filled<float>(KEYS, [] __device__(unsigned i) { return float(scrambled(i) >> 8); });
    int *numbers = filled<int>(KEYS, [] __device__(unsigned i) { return int(i); }), *moved = allocate<int>(KEYS);
    float *sorted = allocate<float>(KEYS);
    size_t bytes = 0;
    check(cub::DeviceRadixSort::SortPairs(nullptr, bytes, keys, sorted, numbers, moved, KEYS));
    char *scratch = allocate<char>(bytes);
    time_device([&] { check(cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted, numbers, moved, KEYS)); });
    save(path, moved, KEYS);
}

void chain_kernels(const float *values, float *first, float *second) {
    map(values, first, [] __device__(float v) { return v * 0.5f + 1; });
    map(first, second, [] __device__(float v) { return sqrtf(v); });
    map(second, first, [] __device__(float v) { return fminf(fmaxf(v, 2), 10); });
    map(first, second, [] __device__(float v) { return v * v; });
}

void chain(const char *path) {
    float *values = ramp(), *first = allocate<float>(LONG), *second = allocate<float>(LONG);
    Sum sum;
    time_device([&] {
        chain_kernels(values, first, second);
        sum(second);
    });
    save(path, sum.total, 1);
}

constexpr int PLATE = 256, STEPS = 10000;

__global__ void diffuse_kernel(const float *__restrict__ old, float *__restrict__ next) {
    int x = threadIdx.x, y = blockIdx.x;
    float across = old[y * PLATE + max(x - 1, 0)] + old[y * PLATE + min(x + 1, PLATE - 1)];
    float down = old[max(y - 1, 0) * PLATE + x] + old[min(y + 1, PLATE - 1) * PLATE + x];
    next[y * PLATE + x] = 0.5f * old[y * PLATE + x] + 0.125f * (across + down);
}

void steps(const char *path) {
    float *start = filled<float>(PLATE * PLATE, [] __device__(unsigned i) { return 1.0f + i % PLATE + i / PLATE; });
    float *heat = allocate<float>(PLATE * PLATE), *spare = allocate<float>(PLATE * PLATE);
    time_wall([&] { check(cudaMemcpy(heat, start, PLATE * PLATE * sizeof(float), cudaMemcpyDeviceToDevice)); },
              [&] {
                  for (int step = 0; step < STEPS; step++) {
                      diffuse_kernel<<<PLATE, PLATE>>>(heat, spare);
                      std::swap(heat, spare);
                  }
              });
    save(path, heat, PLATE * PLATE);
}

int main(int argc, char **argv) {
    const std::pair<const char *, void (*)(const char *)> workloads[] = {
        {"add", add},         {"mandelbrot", mandelbrot}, {"life", life},   {"sum", sum},    {"rc5", rc5},
        {"product", product}, {"scan", scan},             {"chain", chain}, {"steps", steps}, {"sort", sort},
        {"pairs", pairs}};
    for (auto [name, run] : workloads) {
        if (argc == 3 && std::strcmp(argv[1], name) == 0) {
            run(argv[2]);
            return 0;
        }
    }
    std::fprintf(stderr, "usage: %s WORKLOAD FILE\n", argv[0]);
    return 2;
}
