/* Assertions on calls, which print the library's message if they do not hold. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "p.h"

static void expect(bool holds, int line) {
    if (!holds) {
        printf("line %d: %s\n", line, cgis_error());
        exit(EXIT_FAILURE);
    }
}

#define WORKS(call) expect(call, __LINE__)
#define FAILS(call, words) expect(!(call) && strstr(cgis_error(), words) != NULL, __LINE__)
