/* Makes every kind of wrong call between the right ones. */
#include "expect.h"
#include "p.h"

/* Another translation unit, which includes the header too. */
bool run_elsewhere(void);

static void start(CGIS_program *device) {
    FAILS(execute_double(), "`double` is not registered");
    FAILS(cleanup_double(), "not registered");
    FAILS(register_program_double(NULL), "NULL");
    FAILS(cgis_register(NULL, device, NULL), "`key` is NULL");
    FAILS(cgis_register("k", device, NULL), "`files` is NULL");
    WORKS(register_program_double(device));
    FAILS(register_program_double(device), "already");
    FAILS(run_double(), "setup_init");
    FAILS(setup_init_double(), "set `N`");
    FAILS(setup_size_double(CGIS_double_N, 0), "from 1 to");
    FAILS(setup_size_double(CGIS_double_N, (size_t)-1), "from 1 to");
    FAILS(setup_size_double((CGIS_size_double)1, 3), "constants");
    WORKS(setup_size_double(CGIS_double_N, 3) && setup_init_double());
}

int main(int argc, char **argv) {
    int32_t values[4] = {1, 2, 3, 4};
    int32_t doubled[4] = {0};
    int32_t total = 0;
    size_t length = 0;
    unsigned int handle = 0;
    const unsigned char *rgb = NULL;

    WORKS(argc == 2 && cgis_error()[0] == '\0');
    FAILS(get_CGIS_program((CGIS_target)3), "no target");
    CGIS_program *device = get_CGIS_program(strcmp(argv[1], "cpu") == 0 ? CGIS_CPU : CGIS_GPU);
    start(device);
    WORKS(free_CGIS_program(device));
    FAILS(free_CGIS_program(device), "freed");

    FAILS(run_double(), "set `values`");
    FAILS(set_data_double(CGIS_double_values, NULL), "NULL");
    FAILS(set_data_double(CGIS_alldata_double, values), "one datum");
    FAILS(set_data_double((CGIS_data_double)-1, values), "constants");
    FAILS(get_data_double(CGIS_double_total), "no pointer");
    WORKS(set_data_double(CGIS_double_values, values) && set_data_double(CGIS_double_doubled, doubled));
    WORKS(set_data_double(CGIS_double_total, &total));
    FAILS(get_data_double(CGIS_double_values), "`extern in`");
    FAILS(put_data_double(CGIS_double_total), "`extern out`");
    WORKS(run_elsewhere() && total == 6 && doubled[2] == 6 && doubled[3] == 0);

    FAILS(get_picture_double(NULL, &length, &length), "`rgb` is NULL");
    FAILS(get_picture_double(&rgb, &length, &length), "`show`");
    FAILS(get_texture_double(CGIS_double_values, NULL), "`handle` is NULL");
    FAILS(get_texture_double(CGIS_double_total, &handle), "scalar");
    WORKS(get_texture_double(CGIS_double_values, &handle));
    FAILS(set_texture_double(CGIS_double_doubled, handle), "already is that one");

    /* A new size makes the streams' pointers and handles void, but not the scalar's. */
    WORKS(setup_size_double(CGIS_double_N, 4));
    FAILS(execute_double(), "setup_init");
    WORKS(setup_init_double() && get_length_double(CGIS_double_values, &length) && length == 4);
    FAILS(set_texture_double(CGIS_double_values, handle), "no longer");
    FAILS(get_data_double(CGIS_double_doubled), "no pointer");
    WORKS(set_data_double(CGIS_double_values, values) && run_double() && total == 10 && doubled[3] == 0);

    WORKS(cleanup_double());
    start(get_CGIS_program(CGIS_CPU));
    puts("done");
    return EXIT_SUCCESS;
}
