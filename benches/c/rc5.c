// RC5-32/12, as in rc5.cgis.
#include "harness.h"

enum { ROUNDS = 12, KEYS = 2 * ROUNDS + 2 };

typedef struct {
    uint32_t a, b;
} Block;

static uint32_t keys[KEYS];
static Block *plain, *cipher;

void allocate(int n) {
    plain = array(n, sizeof *plain);
    cipher = array(n, sizeof *cipher);
}

void prepare(int n) {
    for (int i = 0; i < KEYS; i++) keys[i] = 0xB7E15163u + i * 0x9E3779B9u;
    for (int i = 0; i < n; i++) plain[i] = (Block){i * 7919u, i * 104729u + 1};
}

static inline uint32_t rotate(uint32_t word, uint32_t count) { return word << (count & 31) | word >> (-count & 31); }

void run(int n) {
    OMP("omp parallel for")
    for (int i = 0; i < n; i++) {
        uint32_t a = plain[i].a + keys[0], b = plain[i].b + keys[1];
        for (int round = 1; round <= ROUNDS; round++) {
            a = rotate(a ^ b, b) + keys[2 * round];
            b = rotate(b ^ a, a) + keys[2 * round + 1];
        }
        cipher[i] = (Block){a, b};
    }
}

void print(int n) {
    for (int i = 0; i < n; i++) printf("%u %u\n", cipher[i].a, cipher[i].b);
}
