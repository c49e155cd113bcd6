// The Game of Life, as in life.cgis. Beyond the edge stands the nearest cell inside.
#include "harness.h"

enum { HEIGHT = 2048, STEPS = 20 };

static int *cells, *spare;

void allocate(int width) {
    cells = array((size_t)width * HEIGHT, sizeof *cells);
    spare = array((size_t)width * HEIGHT, sizeof *spare);
}

void prepare(int width) {
    for (unsigned y = 0; y < HEIGHT; y++)
        for (unsigned x = 0; x < (unsigned)width; x++)
            cells[y * width + x] = ((x * 7919 + y * 104729) * (x + 3 * y + 1) >> 7 & 7) < 3;
}

static inline int fate(const int *up, const int *row, const int *down, int left, int x, int right) {
    int neighbours = up[left] + up[x] + up[right] + row[left] + row[right] + down[left] + down[x] + down[right];
    return (neighbours == 3) | ((neighbours == 2) & (row[x] == 1));
}

void run(int width) {
    for (int step = 0; step < STEPS; step++) {
        OMP("omp parallel for")
        for (int y = 0; y < HEIGHT; y++) {
            const int *row = cells + y * width;
            const int *up = y > 0 ? row - width : row, *down = y < HEIGHT - 1 ? row + width : row;
            int *next = spare + y * width;
            next[0] = fate(up, row, down, 0, 0, 1);
            for (int x = 1; x < width - 1; x++) next[x] = fate(up, row, down, x - 1, x, x + 1);
            next[width - 1] = fate(up, row, down, width - 2, width - 1, width - 1);
        }
        int *old = cells;
        cells = spare;
        spare = old;
    }
}

void print(int width) {
    for (int i = 0; i < width * HEIGHT; i++) printf("%d\n", cells[i]);
}
