// Times a workload. Usage: PROGRAM REPEATS SIZE [print]
//
// After a warm-up, prints each repeat's milliseconds on one line. With `print`, the results follow.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// OpenMP directives, which the plain build leaves out.
#ifdef _OPENMP
#define OMP(directive) _Pragma(directive)
#else
#define OMP(directive)
#endif

// Each workload defines these. Only `run` is timed, and `prepare` comes before each.
void allocate(int size);
void prepare(int size);
void run(int size);
void print(int size);

static void *array(size_t count, size_t bytes) {
    void *memory = calloc(count, bytes);
    if (!memory) {
        perror("calloc");
        exit(1);
    }
    return memory;
}

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    int repeats = atoi(argv[1]), size = atoi(argv[2]);
    // Through this pointer, the compiler can neither move nor drop the work.
    void (*volatile work)(int) = run;
    allocate(size);
    for (int i = 0; i <= repeats; i++) {
        prepare(size);
        double start = now_ms();
        work(size);
        if (i > 0) printf("%f ", now_ms() - start);
    }
    printf("\n");
    if (argc > 3) print(size);
    return 0;
}
