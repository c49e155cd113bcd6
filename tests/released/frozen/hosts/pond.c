/* A C host with two CGiS programs: `ripples` simulates a pond, and `water` draws
 * it. The pond never leaves the device. docs/hosts.md says how to build this.
 *
 *     pond PICTURE.ppm [auto|wgpu|cpu] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ripples.h"
#include "water.h"

enum { WIDTH = 240, HEIGHT = 160, STEPS = 120, STEPS_PER_DROP = 30 };

static void check(bool ok) {
    if (!ok) {
        fprintf(stderr, "pond: %s\n", cgis_error());
        exit(EXIT_FAILURE);
    }
}

/* Starts both programs on one device, and gives them the same pond. */
static void start(CGIS_program *device) {
    unsigned int pond = 0;
    check(setup_size_ripples(CGIS_ripples_W, WIDTH) && setup_size_ripples(CGIS_ripples_H, HEIGHT));
    check(setup_size_water(CGIS_water_W, WIDTH) && setup_size_water(CGIS_water_H, HEIGHT));
    check(register_program_ripples(device) && register_program_water(device));
    check(setup_init_ripples() && setup_init_water());

    /* `speed` is in the same packing group, so it comes along. */
    check(get_texture_ripples(CGIS_ripples_height, &pond));
    check(set_texture_water(CGIS_water_height, pond));
}

static void rain(void) {
    static const float places[STEPS / STEPS_PER_DROP][2] = {{70, 60}, {165, 100}, {175, 40}, {60, 125}};
    static CGIS_ripples_Drop drop;
    check(set_data_ripples(CGIS_ripples_drop, &drop));
    for (int step = 0; step < STEPS; step++) {
        /* A push down and then a pull up leave the pond's level as it was. */
        const int age = step % STEPS_PER_DROP;
        drop.place[0] = places[step / STEPS_PER_DROP][0];
        drop.place[1] = places[step / STEPS_PER_DROP][1];
        drop.depth = age == 0 ? 1.0F : age == 6 ? -1.0F : 0.0F;
        check(setup_data_ripples() && execute_ripples());
    }
}

/* Draws the pond, and says whether the file could be written. */
static bool save(const char *path) {
    const unsigned char *rgb = NULL;
    size_t width = 0;
    size_t height = 0;
    check(execute_water() && get_picture_water(&rgb, &width, &height));

    FILE *file = fopen(path, "wb");
    if (file == NULL) {
        return false;
    }
    fprintf(file, "P6\n%zu %zu\n255\n", width, height);
    const bool whole = fwrite(rgb, 3 * width, height, file) == height;
    return fclose(file) == 0 && whole;
}

int main(int argc, char **argv) {
    const char *backend = argc == 3 ? argv[2] : "auto";
    const CGIS_target target = strcmp(backend, "cpu") == 0 ? CGIS_CPU : strcmp(backend, "wgpu") == 0 ? CGIS_GPU : CGIS_AUTO;
    if (argc < 2 || argc > 3 || (target == CGIS_AUTO && strcmp(backend, "auto") != 0)) {
        fprintf(stderr, "usage: pond PICTURE.ppm [auto|wgpu|cpu]\n");
        return EXIT_FAILURE;
    }

    CGIS_program *device = get_CGIS_program(target);
    check(device != NULL);
    start(device);
    rain();
    const bool saved = save(argv[1]);
    if (!saved) {
        perror(argv[1]);
    }
    check(cleanup_water() && cleanup_ripples() && free_CGIS_program(device));
    return saved ? EXIT_SUCCESS : EXIT_FAILURE;
}
