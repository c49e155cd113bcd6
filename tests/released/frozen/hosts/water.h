/* The CGiS program water, for C99 and C++. Link with -lcgis.
 * Written by `cgis emit --target c-header`; do not edit. */
#ifndef CGIS_HEADER_d6593950c39a90c1
#define CGIS_HEADER_d6593950c39a90c1

/* The C library of CGiS. Link with -lcgis.
 *
 * A host includes the header that `cgis emit --target c-header` writes for each
 * of its programs, which holds a copy of this file. A call that fails returns
 * false or NULL, and cgis_error() says why. Any thread may call; the calls take
 * turns. */
#ifndef CGIS_H
#define CGIS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where programs run. */
typedef enum {
    CGIS_AUTO = 0, /* a real GPU, or else the CPU */
    CGIS_GPU = 1,  /* a GPU, or else a software driver */
    CGIS_CPU = 2
} CGIS_target;

/* The program object: an open device. Programs that are registered with the
 * same one can share streams. */
typedef struct CGIS_program CGIS_program;

/* Opens a device. */
CGIS_program *get_CGIS_program(CGIS_target target);

/* Gives up a device, which closes once its programs are cleaned up. */
bool free_CGIS_program(CGIS_program *program);

/* Why this thread's last failed call failed, in UTF-8, or "" if none has. The
 * text lasts until the thread's next failure. */
const char *cgis_error(void);

/* The rest is what the generated headers call, and they describe each call.
 *
 * `key` tells a host's programs apart; messages show what precedes its first
 * '#'. `name` is that of a size or of `extern` data, and "*" stands for all
 * data. `files` lists, for the program's own file and then each import, its
 * name, the pieces of its text and NULL; one more NULL ends the list. */
bool cgis_register(const char *key, CGIS_program *program, const char *const *files);
bool cgis_setup_size(const char *key, const char *name, size_t size);
bool cgis_setup_init(const char *key);
bool cgis_get_length(const char *key, const char *name, size_t *elements);
bool cgis_set_data(const char *key, const char *name, void *data);
bool cgis_put_data(const char *key, const char *name);
bool cgis_execute(const char *key);
bool cgis_get_data(const char *key, const char *name);
bool cgis_get_picture(const char *key, const unsigned char **rgb, size_t *width, size_t *height);
bool cgis_get_texture(const char *key, const char *name, unsigned int *handle);
bool cgis_set_texture(const char *key, const char *name, unsigned int handle);
bool cgis_cleanup(const char *key);

#ifdef __cplusplus
}
#endif

#endif

/* The program's data is made of 32-bit words, with no padding: float, int32_t
 * for int, and uint32_t for uint and bool. A stream is stored row by row. */

typedef enum {
    CGIS_alldata_water, /* all data */
    CGIS_water_height, /* inout float height<W,H> */
    CGIS_water_speed /* inout float speed<W,H> */
} CGIS_data_water;

typedef enum {
    CGIS_water_W, /* W */
    CGIS_water_H /* H */
} CGIS_size_water;

/* These three serve the calls below. */
static inline const char *cgis_key_of_water(void) {
    return "water#d6593950c39a90c1";
}

static inline const char *cgis_data_of_water(CGIS_data_water which) {
    static const char *const names[] = {
        "*",
        "height",
        "speed",
    };
    return (size_t)which < sizeof names / sizeof *names ? names[which] : NULL;
}

static inline const char *cgis_size_of_water(CGIS_size_water which) {
    static const char *const names[] = {
        "W",
        "H",
    };
    return (size_t)which < sizeof names / sizeof *names ? names[which] : NULL;
}

/* Gives a size its value, which takes effect at the next setup_init. */
static inline bool setup_size_water(CGIS_size_water which, size_t size) {
    return cgis_setup_size(cgis_key_of_water(), cgis_size_of_water(which), size);
}

/* Sets aside the data and compiles the kernels. After new sizes, a stream whose
 * shape has changed is zero again, is not shared, and has no pointer. */
static inline bool setup_init_water(void) {
    return cgis_setup_init(cgis_key_of_water());
}

/* The number of elements in some data; a scalar has one. */
static inline bool get_length_water(CGIS_data_water which, size_t *elements) {
    return cgis_get_length(cgis_key_of_water(), cgis_data_of_water(which), elements);
}

/* Says where the host keeps some data. It must have room for all elements, and
 * stay there for as long as the calls below copy from it or to it. */
static inline bool set_data_water(CGIS_data_water which, void *data) {
    return cgis_set_data(cgis_key_of_water(), cgis_data_of_water(which), data);
}

/* Copies one `in` or `inout` datum to the device. */
static inline bool put_data_water(CGIS_data_water which) {
    return cgis_put_data(cgis_key_of_water(), cgis_data_of_water(which));
}

/* Copies all `in` and `inout` data that has a pointer to the device. */
static inline bool setup_data_water(void) {
    return put_data_water(CGIS_alldata_water);
}

/* Executes CONTROL once. The data stays on the device. */
static inline bool execute_water(void) {
    return cgis_execute(cgis_key_of_water());
}

/* Copies one `out` or `inout` datum from the device, or all that have a pointer. */
static inline bool get_data_water(CGIS_data_water which) {
    return cgis_get_data(cgis_key_of_water(), cgis_data_of_water(which));
}

/* Copies all inputs, executes once, and copies all outputs. */
static inline bool run_water(void) {
    return setup_data_water() && execute_water() && get_data_water(CGIS_alldata_water);
}

/* What the last `show` displayed: a red, a green and a blue byte for each pixel,
 * row by row. They last until this is called again, or until cleanup. */
static inline bool get_picture_water(const unsigned char **rgb, size_t *width, size_t *height) {
    return cgis_get_picture(cgis_key_of_water(), rgb, width, height);
}

/* A handle to a stream, for another program's set_texture. It is good until this
 * program's next setup_init or cleanup; the sharing outlasts it. */
static inline bool get_texture_water(CGIS_data_water which, unsigned int *handle) {
    return cgis_get_texture(cgis_key_of_water(), cgis_data_of_water(which), handle);
}

/* Makes a stream, with its whole packing group, the same as another program's. */
static inline bool set_texture_water(CGIS_data_water which, unsigned int handle) {
    return cgis_set_texture(cgis_key_of_water(), cgis_data_of_water(which), handle);
}

/* Frees all that the program holds. It can then be registered again. */
static inline bool cleanup_water(void) {
    return cgis_cleanup(cgis_key_of_water());
}

/* Compiles the program, to run on a device. This comes before setup_init. */
static inline bool register_program_water(CGIS_program *program) {
    static const char *const files[] = {
        "water.cgis",
        "// Draws the pond of `ripples.cgis`, straight from the streams that the two share.\n",
        "PROGRAM water;\n",
        "\n",
        "INTERFACE\n",
        "\n",
        "import \"pond.cgish\";\n",
        "intern float3 picture<W,H>;\n",
        "\n",
        "CODE\n",
        "\n",
        "// Slopes that face the top left catch the light, and fast water foams.\n",
        "procedure shade(in float level, in float velocity, out float3 colour) {\n",
        "    gather level: north<0,-1>, west<-1,0>, east<1,0>, south<0,1>;\n",
        "    float light = east - west + south - north;\n",
        "    colour = [0.1, 0.35, 0.5] + light * [0.5, 0.6, 0.6] + velocity * velocity;\n",
        "}\n",
        "\n",
        "CONTROL\n",
        "\n",
        "forall (h in height, s in speed, p in picture) shade(h, s, p);\n",
        "show(picture);\n",
        NULL,
        "pond.cgish",
        "// What the simulation and its renderer share. Both import it, so they agree on its layout.\n",
        "// Streams with one packing number lie together, and are shared together.\n",
        "extern inout float height<W,H> : packing(1) R;\n",
        "extern inout float speed<W,H> : packing(1) G;\n",
        NULL,
        NULL,
    };
    return cgis_register(cgis_key_of_water(), program, files);
}

#endif
