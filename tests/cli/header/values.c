/* Passes structs with 64-bit fields, arrays, a matrix and bytes through a program. */
#include "expect.h"

int main(int argc, char **argv) {
    static CGIS_p_Cell cells[3];
    uint8_t photo[3][3] = {{0, 1, 2}, {3, 4, 5}, {6, 7, 255}};
    int64_t steps[2] = {0, (INT64_C(1) << 60) + 1};
    CGIS_program *device = get_CGIS_program(argc > 1 && strcmp(argv[1], "cpu") == 0 ? CGIS_CPU : CGIS_GPU);
    WORKS(sizeof(CGIS_p_Grain) == 12 && sizeof(CGIS_p_Cell) == 52);

    cells[2].grains[0].id = 3;
    cells[2].grains[1].mass = 0.1;
    cells[2].turn[0][1] = 7;
    cells[2].count = 2;
    WORKS(register_program_p(device) && setup_init_p());
    WORKS(set_data_p(CGIS_p_cells, cells) && set_data_p(CGIS_p_photo, photo) && set_data_p(CGIS_p_steps, steps));
    WORKS(run_p());
    WORKS(cells[2].grains[1].mass == 0.1 + 3 && cells[2].turn[1][0] == 7 && cells[1].turn[1][0] == 0);
    WORKS(cells[2].count == (UINT64_C(1) << 60) + 3);
    WORKS(photo[0][0] == 255 && photo[1][1] == 251 && photo[2][2] == 0);
    WORKS(cleanup_p() && free_CGIS_program(device));
    puts("done");
    return 0;
}
