// c = a + b, as in add.cgis.
#include "harness.h"

static float *a, *b, *c;

void allocate(int n) {
    a = array(n, sizeof *a);
    b = array(n, sizeof *b);
    c = array(n, sizeof *c);
}

void prepare(int n) {
    for (int i = 0; i < n; i++) {
        a[i] = (i & 1023) * 0.25f;
        b[i] = i & 511;
    }
}

void run(int n) {
    OMP("omp parallel for")
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
}

void print(int n) {
    for (int i = 0; i < n; i++) printf("%.9g\n", c[i]);
}
