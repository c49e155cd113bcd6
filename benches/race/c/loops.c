// Twins with much arithmetic for each element, or with a loop along a row or a column.
#include "common.h"

// Rows of the sparse matrix differ in length, so threads take so many at a time.
enum { SPARSE_ROWS = 512 };

// The sums of a batch stay in registers, and its strip of `right` stays in the cache from row to row.
void product(Floats left, Floats right, float *restrict result, int n) {
#pragma omp parallel for collapse(2)
    for (int column = 0; column < n; column += BATCH) {
        for (int y = 0; y < n; y++) {
            float totals[BATCH] = {0};
            for (int k = 0; k < n; k++)
                for (int i = 0; i < BATCH; i++) totals[i] += left[y * n + k] * right[k * n + column + i];
            memcpy(result + y * n + column, totals, sizeof totals);
        }
    }
}

typedef struct {
    float x, y, z, mass;
} Body;

// The components of a batch are laid out in rows, so that a vector holds one component of many bodies.
void nbody(const Body *restrict bodies, float (*restrict result)[3], int n) {
#pragma omp parallel for
    for (int start = 0; start < n; start += BATCH) {
        float xs[BATCH], ys[BATCH], zs[BATCH], totals[3][BATCH] = {{0}};
        for (int i = 0; i < BATCH; i++) {
            xs[i] = bodies[start + i].x;
            ys[i] = bodies[start + i].y;
            zs[i] = bodies[start + i].z;
        }
        for (const Body *other = bodies; other < bodies + n; other++) {
            for (int i = 0; i < BATCH; i++) {
                float dx = other->x - xs[i], dy = other->y - ys[i], dz = other->z - zs[i];
                float squared = fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, 0.01f)));
                float pull = other->mass / (squared * sqrtf(squared));
                totals[0][i] += pull * dx;
                totals[1][i] += pull * dy;
                totals[2][i] += pull * dz;
            }
        }
        for (int i = 0; i < BATCH; i++)
            for (int c = 0; c < 3; c++) result[start + i][c] = totals[c][i];
    }
}

// The normal distribution's share below `d`.
static inline float share_below(float d) {
    float k = 1 / (1 + 0.2316419f * fabsf(d));
    float series = (((1.3302744f * k - 1.821256f) * k + 1.7814779f) * k - 0.35656378f) * k + 0.31938153f;
    float tail = 0.39894228f * expf(-0.5f * d * d) * k * series;
    return d > 0 ? 1 - tail : tail;
}

void options(Floats spot, Floats strike, Floats years, float *restrict result, int n) {
#pragma omp parallel for simd
    for (int i = 0; i < n; i++) {
        float spread = 0.3f * sqrtf(years[i]);
        float discounted = strike[i] * expf(-0.02f * years[i]);
        float d = (logf(spot[i] / strike[i]) + 0.065f * years[i]) / spread;
        result[i] = spot[i] * share_below(d) - discounted * share_below(d - spread);
    }
}

void softmax(Floats image, float *restrict result, int n) {
#pragma omp parallel for
    for (int y = 0; y < n; y++) {
        const float *row = image + y * n;
        float *raised = result + y * n;
        float top = row[0], total = 0;
        for (int x = 0; x < n; x++) top = row[x] > top ? row[x] : top;
        for (int x = 0; x < n; x++) {
            raised[x] = expf(row[x] - top);
            total += raised[x];
        }
        float scale = 1 / total;
        for (int x = 0; x < n; x++) raised[x] *= scale;
    }
}

// Four rows at a time keep more loads in flight than one.
void columns(Floats image, float *restrict result, int n) {
    memset(result, 0, n * sizeof *result);
#pragma omp parallel for reduction(+ : result[ : n])
    for (int y = 0; y < n; y += 4) {
        const float *rows = image + y * n;
        for (int x = 0; x < n; x++) result[x] += rows[x] + rows[n + x] + rows[2 * n + x] + rows[3 * n + x];
    }
}

void sparse(Ints starts, Ints places, Floats entries, Floats vector, float *restrict result, int n) {
#pragma omp parallel for schedule(dynamic, SPARSE_ROWS)
    for (int row = 0; row < n; row++) {
        float total = 0;
        for (int entry = starts[row]; entry < starts[row + 1]; entry++) total += entries[entry] * vector[places[entry]];
        result[row] = total;
    }
}
