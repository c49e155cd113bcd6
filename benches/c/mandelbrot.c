// The Mandelbrot set, as in mandelbrot.cgis.
#include "harness.h"

enum { HEIGHT = 960, LIMIT = 500 };

static int *rounds;

void allocate(int width) { rounds = array((size_t)width * HEIGHT, sizeof *rounds); }

void prepare(int width) { (void)width; }

void run(int width) {
    OMP("omp parallel for schedule(dynamic)")
    for (int row = 0; row < HEIGHT; row++) {
        for (int column = 0; column < width; column++) {
            float a = 3.0f * column / width - 2, b = 3.0f * (row - HEIGHT / 2) / width;
            float x = 0, y = 0;
            int n = 0;
            while (n < LIMIT && x * x + y * y <= 4) {
                float next = x * x - y * y + a;
                y = 2 * x * y + b;
                x = next;
                n++;
            }
            rounds[row * width + column] = n;
        }
    }
}

void print(int width) {
    for (int i = 0; i < width * HEIGHT; i++) printf("%d\n", rounds[i]);
}
