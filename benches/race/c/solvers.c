// Twins that relax a grid, or solve for one.
#include "common.h"

enum { SWEEPS = 100, POISSON_ROUNDS = 200 };

static inline float heat(Rows rows, Floats front, Floats back, Columns at) {
    return 0.4f * rows.middle[at.middle] + 0.1f * (sides(rows, at) + front[at.middle] + back[at.middle]);
}

void heat3d(Floats volume, float *restrict result, int n) {
#pragma omp parallel for
    for (int z = 0; z < n; z++) {
        for (int y = 0; y < n; y++) {
            Rows rows = rows_around(volume + z * n * n, y, n);
            const float *front = volume + (nearest(z - 1, n) * n + y) * n;
            const float *back = volume + (nearest(z + 1, n) * n + y) * n;
            float *row = result + (z * n + y) * n;
#pragma GCC ivdep
            for (int x = 0; x < n; x++) row[x] = heat(rows, front, back, inner(x));
            row[0] = heat(rows, front, back, first());
            row[n - 1] = heat(rows, front, back, last(n));
        }
    }
}

static inline float mean(Rows rows, Columns at) { return 0.2f * (rows.middle[at.middle] + sides(rows, at)); }

void jacobi(const float *start, float *result, float *spare, int n) {
#pragma omp parallel
    {
        const float *source = start;
        for (int left = SWEEPS - 1; left >= 0; left--) {
            float *target = left % 2 ? spare : result;
#pragma omp for
            for (int y = 0; y < n; y++) {
                Rows rows = rows_around(source, y, n);
                float *row = target + y * n;
#pragma GCC ivdep
                for (int x = 0; x < n; x++) row[x] = mean(rows, inner(x));
                row[0] = mean(rows, first());
                row[n - 1] = mean(rows, last(n));
            }
            source = target;
        }
    }
}

static inline float laplacian(Rows rows, Columns at) { return 4.01f * rows.middle[at.middle] - sides(rows, at); }

// Applies the matrix to `way`, and returns the dot product of the two vectors.
static float push(Floats way, float *restrict pushed, int n) {
    float along = 0;
#pragma omp parallel for reduction(+ : along)
    for (int y = 0; y < n; y++) {
        Rows rows = rows_around(way, y, n);
        float *row = pushed + y * n;
#pragma GCC ivdep
        for (int x = 0; x < n; x++) row[x] = laplacian(rows, inner(x));
        row[0] = laplacian(rows, first());
        row[n - 1] = laplacian(rows, last(n));
        for (int x = 0; x < n; x++) along += rows.middle[x] * row[x];
    }
    return along;
}

void poisson(Floats image, float *restrict result, float *restrict rest, float *restrict way,
             float *restrict pushed, int n) {
    int cells = n * n;
    float now = 0;
#pragma omp parallel for reduction(+ : now)
    for (int i = 0; i < cells; i++) {
        result[i] = 0;
        rest[i] = image[i];
        way[i] = image[i];
        now += image[i] * image[i];
    }
    for (int i = 0; i < POISSON_ROUNDS && now > 1e-30f; i++) {
        float before = now, step = before / push(way, pushed, n);
        now = 0;
#pragma omp parallel for reduction(+ : now)
        for (int cell = 0; cell < cells; cell++) {
            result[cell] += step * way[cell];
            rest[cell] -= step * pushed[cell];
            now += rest[cell] * rest[cell];
        }
        float turn = now / before;
#pragma omp parallel for
        for (int cell = 0; cell < cells; cell++) way[cell] = rest[cell] + turn * way[cell];
    }
}
