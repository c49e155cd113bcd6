// Twins that make one image from another.
#include "common.h"

enum { BLUR_REACH = 8, BLUR_TAPS = 2 * BLUR_REACH + 1 };
enum { FILTER_REACH = 3, FILTER_TAPS = 2 * FILTER_REACH + 1 };

// How many rows `convolve` pads at a time, and the side of a tile of `transpose`.
enum { BAND = 32, TILE = 16 };

// Copies a row, with each of its ends repeated `reach` times.
static inline void pad(Floats row, float *restrict padded, int reach, int n) {
    memcpy(padded + reach, row, n * sizeof *row);
    for (int i = 0; i < reach; i++) {
        padded[i] = row[0];
        padded[reach + n + i] = row[n - 1];
    }
}

// The weighted sum of BLUR_TAPS lines.
static inline void blend(const float *lines[], Floats weights, float *restrict blended, int n) {
#pragma omp simd
    for (int x = 0; x < n; x++) {
        float total = 0;
#pragma GCC unroll BLUR_TAPS
        for (int tap = 0; tap < BLUR_TAPS; tap++) total += weights[tap] * lines[tap][x];
        blended[x] = total;
    }
}

void gauss(Floats image, Floats weights, float *restrict result, float *restrict rows, int n) {
#pragma omp parallel for
    for (int y = 0; y < n; y++) {
        float padded[n + 2 * BLUR_REACH];
        const float *lines[BLUR_TAPS];
        pad(image + y * n, padded, BLUR_REACH, n);
#pragma GCC unroll BLUR_TAPS
        for (int tap = 0; tap < BLUR_TAPS; tap++) lines[tap] = padded + tap;
        blend(lines, weights, rows + y * n, n);
    }
#pragma omp parallel for
    for (int y = 0; y < n; y++) {
        const float *lines[BLUR_TAPS];
#pragma GCC unroll BLUR_TAPS
        for (int tap = 0; tap < BLUR_TAPS; tap++) lines[tap] = row_at(rows, y + tap - BLUR_REACH, n);
        blend(lines, weights, result + y * n, n);
    }
}

// Two rows of the filter's result, which share most of their loads. The padded rows lie `pitch` floats apart.
static inline void filter_pair(Floats padded, int pitch, Floats weights, float *restrict result, int n) {
#pragma omp simd
    for (int x = 0; x < n; x++) {
        float upper = 0, lower = 0;
#pragma GCC unroll FILTER_TAPS
        for (int j = 0; j < FILTER_TAPS; j++) {
#pragma GCC unroll FILTER_TAPS
            for (int i = 0; i < FILTER_TAPS; i++) {
                upper += weights[j * FILTER_TAPS + i] * padded[j * pitch + x + i];
                lower += weights[j * FILTER_TAPS + i] * padded[(j + 1) * pitch + x + i];
            }
        }
        result[x] = upper;
        result[n + x] = lower;
    }
}

void convolve(Floats image, Floats weights, float *restrict result, int n) {
    int pitch = n + 2 * FILTER_REACH;
#pragma omp parallel for
    for (int top = 0; top < n; top += BAND) {
        float padded[(BAND + 2 * FILTER_REACH) * pitch];
        for (int y = 0; y < BAND + 2 * FILTER_REACH; y++)
            pad(row_at(image, top + y - FILTER_REACH, n), padded + y * pitch, FILTER_REACH, n);
        for (int y = 0; y < BAND; y += 2) filter_pair(padded + y * pitch, pitch, weights, result + (top + y) * n, n);
    }
}

// A tile is read and written in whole cache lines, and turned in between.
void transpose(Floats image, float *restrict result, int n) {
#pragma omp parallel for
    for (int top = 0; top < n; top += TILE) {
        for (int left = 0; left < n; left += TILE) {
            float tile[TILE][TILE];
            for (int x = 0; x < TILE; x++) memcpy(tile[x], image + (left + x) * n + top, sizeof tile[x]);
            for (int y = 0; y < TILE; y++)
                for (int x = 0; x < TILE; x++) result[(top + y) * n + left + x] = tile[x][y];
        }
    }
}

// Three images with the products of the two slopes.
typedef struct {
    float *xx, *yy, *xy;
} Tensor;

static inline float weighted_row(const float *row, Columns at) {
    return row[at.left] + 2 * row[at.middle] + row[at.right];
}

static inline float weighted_column(Rows rows, int x) { return rows.up[x] + 2 * rows.middle[x] + rows.down[x]; }

static inline void store_slopes(Rows rows, Columns at, Tensor row) {
    float dx = (weighted_column(rows, at.right) - weighted_column(rows, at.left)) / 8;
    float dy = (weighted_row(rows.down, at) - weighted_row(rows.up, at)) / 8;
    row.xx[at.middle] = dx * dx;
    row.yy[at.middle] = dy * dy;
    row.xy[at.middle] = dx * dy;
}

static inline float box(Rows rows, Columns at) {
    float corners = rows.up[at.left] + rows.up[at.right] + rows.down[at.left] + rows.down[at.right];
    return corners + sides(rows, at) + rows.middle[at.middle];
}

static inline float response(Rows xx, Rows yy, Rows xy, Columns at) {
    float across = box(xx, at), down = box(yy, at), mixed = box(xy, at), trace = across + down;
    return across * down - mixed * mixed - 0.04f * trace * trace;
}

void harris(Floats image, float *restrict result, float *all_xx, float *all_yy, float *all_xy, int n) {
#pragma omp parallel for
    for (int y = 0; y < n; y++) {
        Rows rows = rows_around(image, y, n);
        Tensor row = {all_xx + y * n, all_yy + y * n, all_xy + y * n};
#pragma GCC ivdep
        for (int x = 0; x < n; x++) store_slopes(rows, inner(x), row);
        store_slopes(rows, first(), row);
        store_slopes(rows, last(n), row);
    }
#pragma omp parallel for
    for (int y = 0; y < n; y++) {
        Rows xx = rows_around(all_xx, y, n), yy = rows_around(all_yy, y, n), xy = rows_around(all_xy, y, n);
        float *row = result + y * n;
#pragma GCC ivdep
        for (int x = 0; x < n; x++) row[x] = response(xx, yy, xy, inner(x));
        row[0] = response(xx, yy, xy, first());
        row[n - 1] = response(xx, yy, xy, last(n));
    }
}
