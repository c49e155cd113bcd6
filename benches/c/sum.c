// A sum, as in sum.cgis.
#include "harness.h"

static float *values;
static double total;

void allocate(int n) { values = array(n, sizeof *values); }

void prepare(int n) {
    for (int i = 0; i < n; i++) values[i] = (i & 1023) * 0.25f;
}

void run(int n) {
    // A float would stop growing long before the end.
    double sum = 0;
    OMP("omp parallel for simd reduction(+:sum)")
    for (int i = 0; i < n; i++) sum += values[i];
    total = sum;
}

void print(int n) {
    (void)n;
    printf("%.17g\n", total);
}
