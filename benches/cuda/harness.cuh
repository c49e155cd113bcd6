// Memory, timing and results for the CUDA workloads.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int REPEATS = 21;
constexpr int THREADS = 256;

inline void check(cudaError_t status) {
    if (status != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

// Device memory that lives until the process ends.
template <typename T> T *allocate(size_t count) {
    T *memory = nullptr;
    check(cudaMalloc(&memory, count * sizeof(T)));
    return memory;
}

template <typename T, typename F> __global__ void fill_kernel(T *values, unsigned count, F value) {
    unsigned i = blockIdx.x * THREADS + threadIdx.x;
    if (i < count) values[i] = value(i);
}

// An array whose element `i` is `value(i)`.
template <typename T, typename F> T *filled(unsigned count, F value) {
    T *values = allocate<T>(count);
    fill_kernel<<<(count + THREADS - 1) / THREADS, THREADS>>>(values, count, value);
    return values;
}

// Prints the median of what `measure` returns, after a warm-up.
template <typename F> void print_median(F measure) {
    std::vector<double> times;
    measure();
    for (int i = 0; i < REPEATS; i++) times.push_back(measure());
    check(cudaGetLastError());
    std::sort(times.begin(), times.end());
    std::printf("%f\n", times[REPEATS / 2]);
}

// Prints the milliseconds that the device spends on `work`.
template <typename F> void time_device(F work) {
    cudaEvent_t start, end;
    check(cudaEventCreate(&start));
    check(cudaEventCreate(&end));
    print_median([&] {
        float ms = 0;
        // With the device busy, the timed launches are queued before it reaches them.
        work();
        check(cudaEventRecord(start));
        work();
        check(cudaEventRecord(end));
        check(cudaEventSynchronize(end));
        check(cudaEventElapsedTime(&ms, start, end));
        return double(ms);
    });
}

// Prints the milliseconds from the call of `work` until the device is done. `prepare` comes before each.
template <typename P, typename F> void time_wall(P prepare, F work) {
    print_median([&] {
        prepare();
        check(cudaDeviceSynchronize());
        auto start = std::chrono::steady_clock::now();
        work();
        check(cudaDeviceSynchronize());
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    });
}

// Writes an array's bytes to a file.
template <typename T> void save(const char *path, const T *values, size_t count) {
    std::vector<T> copy(count);
    check(cudaMemcpy(copy.data(), values, count * sizeof(T), cudaMemcpyDeviceToHost));
    std::FILE *file = std::fopen(path, "wb");
    if (!file || std::fwrite(copy.data(), sizeof(T), count, file) != count || std::fclose(file) != 0) {
        std::perror(path);
        std::exit(1);
    }
}
