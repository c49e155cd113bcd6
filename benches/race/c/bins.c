// Twins whose elements add to places that they choose. Each thread has its own copy of those places.
#include "common.h"

enum { BINS = 256, CLUSTERS = 32, GRID_SIDE = 512, GRID_CELLS = GRID_SIDE * GRID_SIDE };

// How many points are summed in floats. A longer sum would drift, so it goes on in doubles.
enum { PIECE = 4096 };

void histogram(Ints values, int *restrict result, int n) {
    int counts[BINS] = {0}, quarter = n / 4;
    // Four quarters at a time keep more loads in flight than one.
#pragma omp parallel for reduction(+ : counts)
    for (int i = 0; i < quarter; i++)
        for (int part = 0; part < 4; part++) counts[values[part * quarter + i]] += 1;
    memcpy(result, counts, sizeof counts);
}

typedef struct {
    float x, y, z;
} Point;

typedef float Floats4 __attribute__((vector_size(16)));

// Finds the nearest centre for each point of a batch.
static inline void assign(const Point *restrict points, const Point *restrict centres, int *restrict clusters) {
    float xs[BATCH], ys[BATCH], zs[BATCH], least[BATCH];
    for (int i = 0; i < BATCH; i++) {
        xs[i] = points[i].x;
        ys[i] = points[i].y;
        zs[i] = points[i].z;
        least[i] = 1e30f;
        clusters[i] = 0;
    }
    for (int k = 0; k < CLUSTERS; k++) {
        for (int i = 0; i < BATCH; i++) {
            float dx = centres[k].x - xs[i], dy = centres[k].y - ys[i], dz = centres[k].z - zs[i];
            float squared = dx * dx + dy * dy + dz * dz;
            clusters[i] = squared < least[i] ? k : clusters[i];
            least[i] = fminf(squared, least[i]);
        }
    }
}

// Adds each point of a batch, with a 1 behind it, to the sum of its cluster.
static inline void add_points(const Point *restrict points, Ints clusters, Floats4 *restrict sums) {
    for (int i = 0; i < BATCH; i++) {
        // This reads one float beyond the point, so that the load is one vector.
        Floats4 share;
        memcpy(&share, points + i, sizeof share);
        share[3] = 1;
        sums[clusters[i]] += share;
    }
}

void kmeans(const Point *restrict points, const Point *restrict centres, float (*restrict result)[4], int n) {
    double totals[CLUSTERS][4] = {{0}};
#pragma omp parallel for reduction(+ : totals)
    for (int piece = 0; piece < n; piece += PIECE) {
        Floats4 sums[CLUSTERS] = {{0}};
        for (int start = piece; start < piece + PIECE && start < n; start += BATCH) {
            int clusters[BATCH];
            assign(points + start, centres, clusters);
            add_points(points + start, clusters, sums);
        }
        for (int k = 0; k < CLUSTERS; k++)
            for (int c = 0; c < 4; c++) totals[k][c] += sums[k][c];
    }
    for (int k = 0; k < CLUSTERS; k++)
        for (int c = 0; c < 4; c++) result[k][c] = totals[k][c];
}

// The first of the three cells that a particle reaches along one axis, and their shares of its mass.
typedef struct {
    int base;
    float weights[3];
} Spline;

static inline Spline spline(float place) {
    int base = place - 0.5f;
    float off = place - (base + 1);
    return (Spline){base, {0.5f * (0.5f - off) * (0.5f - off), 0.75f - off * off, 0.5f * (0.5f + off) * (0.5f + off)}};
}

void splat(const float (*restrict places)[2], float *restrict result, int n) {
    memset(result, 0, GRID_CELLS * sizeof *result);
#pragma omp parallel for reduction(+ : result[ : GRID_CELLS])
    for (int particle = 0; particle < n; particle++) {
        Spline across = spline(places[particle][0]), down = spline(places[particle][1]);
        float *corner = result + down.base * GRID_SIDE + across.base;
        for (int j = 0; j < 3; j++)
            for (int i = 0; i < 3; i++) corner[j * GRID_SIDE + i] += down.weights[j] * across.weights[i];
    }
}
