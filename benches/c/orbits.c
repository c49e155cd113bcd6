// The Mandelbrot set of points that are given, as in orbits.cgis.
#include "harness.h"

enum { HEIGHT = 960 };

static float limit, *real, *imaginary, *escapes;

void allocate(int width) {
    real = array((size_t)width * HEIGHT, sizeof *real);
    imaginary = array((size_t)width * HEIGHT, sizeof *imaginary);
    escapes = array((size_t)width * HEIGHT, sizeof *escapes);
}

void prepare(int width) {
    limit = 500;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < width; x++) {
            real[y * width + x] = (3 * x - 2560) / 1280.0f;
            imaginary[y * width + x] = (3 * y - 1440) / 1280.0f;
        }
    }
}

static inline float follow(float a, float b, float most) {
    float x = a, y = b;
    for (int step = 0; step < most; step++) {
        float next = x * x - y * y + a;
        y = 2 * x * y + b;
        x = next;
        if (x * x + y * y >= 4) return step + 1;
    }
    return 0;
}

void run(int width) {
    OMP("omp parallel for schedule(dynamic, width)")
    for (int i = 0; i < width * HEIGHT; i++) escapes[i] = follow(real[i], imaginary[i], limit);
}

void print(int width) {
    for (int i = 0; i < width * HEIGHT; i++) printf("%.9g\n", escapes[i]);
}
