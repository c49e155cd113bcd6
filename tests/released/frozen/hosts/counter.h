/* The CGiS program counter, for C99 and C++. Link with -lcgis.
 * Written by `cgis emit --target c-header`; do not edit. */
#ifndef CGIS_HEADER_df96367dc874c73b
#define CGIS_HEADER_df96367dc874c73b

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
    CGIS_alldata_counter, /* all data */
    CGIS_counter_values, /* inout int values<N> */
    CGIS_counter_step, /* in int step */
    CGIS_counter_total /* out int total */
} CGIS_data_counter;

typedef enum {
    CGIS_counter_N /* N */
} CGIS_size_counter;

/* These three serve the calls below. */
static inline const char *cgis_key_of_counter(void) {
    return "counter#df96367dc874c73b";
}

static inline const char *cgis_data_of_counter(CGIS_data_counter which) {
    static const char *const names[] = {
        "*",
        "values",
        "step",
        "total",
    };
    return (size_t)which < sizeof names / sizeof *names ? names[which] : NULL;
}

static inline const char *cgis_size_of_counter(CGIS_size_counter which) {
    static const char *const names[] = {
        "N",
    };
    return (size_t)which < sizeof names / sizeof *names ? names[which] : NULL;
}

/* Gives a size its value, which takes effect at the next setup_init. */
static inline bool setup_size_counter(CGIS_size_counter which, size_t size) {
    return cgis_setup_size(cgis_key_of_counter(), cgis_size_of_counter(which), size);
}

/* Sets aside the data and compiles the kernels. After new sizes, a stream whose
 * shape has changed is zero again, is not shared, and has no pointer. */
static inline bool setup_init_counter(void) {
    return cgis_setup_init(cgis_key_of_counter());
}

/* The number of elements in some data; a scalar has one. */
static inline bool get_length_counter(CGIS_data_counter which, size_t *elements) {
    return cgis_get_length(cgis_key_of_counter(), cgis_data_of_counter(which), elements);
}

/* Says where the host keeps some data. It must have room for all elements, and
 * stay there for as long as the calls below copy from it or to it. */
static inline bool set_data_counter(CGIS_data_counter which, void *data) {
    return cgis_set_data(cgis_key_of_counter(), cgis_data_of_counter(which), data);
}

/* Copies one `in` or `inout` datum to the device. */
static inline bool put_data_counter(CGIS_data_counter which) {
    return cgis_put_data(cgis_key_of_counter(), cgis_data_of_counter(which));
}

/* Copies all `in` and `inout` data that has a pointer to the device. */
static inline bool setup_data_counter(void) {
    return put_data_counter(CGIS_alldata_counter);
}

/* Executes CONTROL once. The data stays on the device. */
static inline bool execute_counter(void) {
    return cgis_execute(cgis_key_of_counter());
}

/* Copies one `out` or `inout` datum from the device, or all that have a pointer. */
static inline bool get_data_counter(CGIS_data_counter which) {
    return cgis_get_data(cgis_key_of_counter(), cgis_data_of_counter(which));
}

/* Copies all inputs, executes once, and copies all outputs. */
static inline bool run_counter(void) {
    return setup_data_counter() && execute_counter() && get_data_counter(CGIS_alldata_counter);
}

/* What the last `show` displayed: a red, a green and a blue byte for each pixel,
 * row by row. They last until this is called again, or until cleanup. */
static inline bool get_picture_counter(const unsigned char **rgb, size_t *width, size_t *height) {
    return cgis_get_picture(cgis_key_of_counter(), rgb, width, height);
}

/* A handle to a stream, for another program's set_texture. It is good until this
 * program's next setup_init or cleanup; the sharing outlasts it. */
static inline bool get_texture_counter(CGIS_data_counter which, unsigned int *handle) {
    return cgis_get_texture(cgis_key_of_counter(), cgis_data_of_counter(which), handle);
}

/* Makes a stream, with its whole packing group, the same as another program's. */
static inline bool set_texture_counter(CGIS_data_counter which, unsigned int handle) {
    return cgis_set_texture(cgis_key_of_counter(), cgis_data_of_counter(which), handle);
}

/* Frees all that the program holds. It can then be registered again. */
static inline bool cleanup_counter(void) {
    return cgis_cleanup(cgis_key_of_counter());
}

/* Compiles the program, to run on a device. This comes before setup_init. */
static inline bool register_program_counter(CGIS_program *program) {
    static const char *const files[] = {
        "counter.cgis",
        "// Adds `step` to each value, and sums them. `counter.c` and `../library.rs` are its hosts.\n",
        "PROGRAM counter;\n",
        "\n",
        "INTERFACE\n",
        "\n",
        "extern inout int values<N>;\n",
        "extern in    int step;\n",
        "extern out   int total;\n",
        "\n",
        "CODE\n",
        "\n",
        "procedure advance(inout int value, in int by) { value += by; }\n",
        "procedure add(in int next, reduce int sum) { sum += next; }\n",
        "\n",
        "CONTROL\n",
        "\n",
        "forall (v in values) advance(v, step);\n",
        "show(values);\n",
        "forall (v in values) add(v, total);\n",
        NULL,
        NULL,
    };
    return cgis_register(cgis_key_of_counter(), program, files);
}

#endif
