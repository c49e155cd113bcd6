// What all twins share. They are C for OpenMP, without intrinsics. Each takes its inputs, its result, the spare arrays
// that ../c_twins.py lists for it, and the size `n`, which is a multiple of BATCH. Images are squares of side `n`.
// Every array starts a cache line, and has one more before and behind it that may be read.
#include <math.h>
#include <string.h>

// How many elements a loop takes side by side: four of the widest vectors.
enum { BATCH = 64 };

typedef const float *restrict Floats;
typedef const int *restrict Ints;

// The index from 0 to n - 1 that is nearest to `i`.
static inline int nearest(int i, int n) { return i < 0 ? 0 : i < n ? i : n - 1; }

// The nearest row of an image.
static inline const float *row_at(const float *image, int y, int n) { return image + nearest(y, n) * n; }

// A row of an image, between its neighbours.
typedef struct {
    const float *up, *middle, *down;
} Rows;

static inline Rows rows_around(const float *image, int y, int n) {
    return (Rows){row_at(image, y - 1, n), row_at(image, y, n), row_at(image, y + 1, n)};
}

// A column of an image, between its neighbours. A stencil first treats a whole row as inner columns, so that its
// vectors are full and aligned, and then does the two ends again.
typedef struct {
    int left, middle, right;
} Columns;

static inline Columns inner(int x) { return (Columns){x - 1, x, x + 1}; }
static inline Columns first(void) { return (Columns){0, 0, 1}; }
static inline Columns last(int n) { return (Columns){n - 2, n - 1, n - 1}; }

// The sum of the four pixels that share a side with one.
static inline float sides(Rows rows, Columns at) {
    return rows.middle[at.left] + rows.middle[at.right] + rows.up[at.middle] + rows.down[at.middle];
}
