/* Makes the calls that `pond.c` does not, and prints what they give.
 *
 *     counter wgpu|cpu */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "counter.h"

static void check(bool ok) {
    if (!ok) {
        fprintf(stderr, "counter: %s\n", cgis_error());
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    static int32_t values[3] = {1, 2, 3};
    static int32_t step = 10;
    static int32_t total = 0;
    size_t length = 0;

    CGIS_program *device = get_CGIS_program(argc == 2 && strcmp(argv[1], "cpu") == 0 ? CGIS_CPU : CGIS_GPU);
    check(device != NULL && register_program_counter(device));
    const bool early = execute_counter();
    printf("early: %s\n", !early && cgis_error()[0] != '\0' ? "refused" : "accepted");

    check(setup_size_counter(CGIS_counter_N, 3) && setup_init_counter());
    check(get_length_counter(CGIS_counter_values, &length));
    check(set_data_counter(CGIS_counter_values, values) && set_data_counter(CGIS_counter_step, &step));
    check(set_data_counter(CGIS_counter_total, &total) && run_counter());
    printf("%zu values: %d %d %d, total %d\n", length, (int)values[0], (int)values[1], (int)values[2], (int)total);

    step = 100;
    check(put_data_counter(CGIS_counter_step) && execute_counter() && get_data_counter(CGIS_counter_total));
    printf("first %d, total %d\n", (int)values[0], (int)total);

    check(cleanup_counter() && free_CGIS_program(device));
    return EXIT_SUCCESS;
}
