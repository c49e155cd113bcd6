/* The CGiS program $name$, for C99 and C++. Link with -lcgis.
 * Written by `cgis emit --target c-header`; do not edit. */
#ifndef CGIS_HEADER_$hash$
#define CGIS_HEADER_$hash$

$library$

/* The program's data has no padding. It is made of float, double, int32_t for
 * int, uint32_t for uint and bool, int64_t for long and uint64_t for ulong. A
 * stream with a format holds that instead: uint8_t for unorm8, uint16_t for
 * unorm16 and for the bits of a half, and the integer type of any other's name.
 * Streams, arrays and matrices are stored row by row. */
$structs$
typedef enum {
$data$
} CGIS_data_$name$;

typedef enum {
$sizes$
} CGIS_size_$name$;

/* These three serve the calls below. */
static inline const char *cgis_key_of_$name$(void) {
    return $key$;
}

static inline const char *cgis_data_of_$name$(CGIS_data_$name$ which) {
    static const char *const names[] = {
$data_names$
    };
    return (size_t)which < sizeof names / sizeof *names ? names[which] : NULL;
}

static inline const char *cgis_size_of_$name$(CGIS_size_$name$ which) {
    static const char *const names[] = {
$size_names$
    };
    return (size_t)which < sizeof names / sizeof *names ? names[which] : NULL;
}

/* Gives a size its value, which takes effect at the next setup_init. */
static inline bool setup_size_$name$(CGIS_size_$name$ which, size_t size) {
    return cgis_setup_size(cgis_key_of_$name$(), cgis_size_of_$name$(which), size);
}

/* Sets aside the data and compiles the kernels. After new sizes, a stream whose
 * shape has changed is zero again, is not shared, and has no pointer. */
static inline bool setup_init_$name$(void) {
    return cgis_setup_init(cgis_key_of_$name$());
}

/* The number of elements in some data; a scalar has one. */
static inline bool get_length_$name$(CGIS_data_$name$ which, size_t *elements) {
    return cgis_get_length(cgis_key_of_$name$(), cgis_data_of_$name$(which), elements);
}

/* Says where the host keeps some data. It must have room for all elements, and
 * stay there for as long as the calls below copy from it or to it. */
static inline bool set_data_$name$(CGIS_data_$name$ which, void *data) {
    return cgis_set_data(cgis_key_of_$name$(), cgis_data_of_$name$(which), data);
}

/* Copies one `in` or `inout` datum to the device. */
static inline bool put_data_$name$(CGIS_data_$name$ which) {
    return cgis_put_data(cgis_key_of_$name$(), cgis_data_of_$name$(which));
}

/* Copies all `in` and `inout` data that has a pointer to the device. */
static inline bool setup_data_$name$(void) {
    return put_data_$name$(CGIS_alldata_$name$);
}

/* Executes CONTROL once. The data stays on the device. */
static inline bool execute_$name$(void) {
    return cgis_execute(cgis_key_of_$name$());
}

/* Copies one `out` or `inout` datum from the device, or all that have a pointer. */
static inline bool get_data_$name$(CGIS_data_$name$ which) {
    return cgis_get_data(cgis_key_of_$name$(), cgis_data_of_$name$(which));
}

/* Copies all inputs, executes once, and copies all outputs. */
static inline bool run_$name$(void) {
    return setup_data_$name$() && execute_$name$() && get_data_$name$(CGIS_alldata_$name$);
}

/* What the last `show` displayed: a red, a green and a blue byte for each pixel,
 * row by row. They last until this is called again, or until cleanup. */
static inline bool get_picture_$name$(const unsigned char **rgb, size_t *width, size_t *height) {
    return cgis_get_picture(cgis_key_of_$name$(), rgb, width, height);
}

/* A handle to a stream, for another program's set_texture. It is good until this
 * program's next setup_init or cleanup; the sharing outlasts it. */
static inline bool get_texture_$name$(CGIS_data_$name$ which, unsigned int *handle) {
    return cgis_get_texture(cgis_key_of_$name$(), cgis_data_of_$name$(which), handle);
}

/* Makes a stream, with its whole packing group, the same as another program's. */
static inline bool set_texture_$name$(CGIS_data_$name$ which, unsigned int handle) {
    return cgis_set_texture(cgis_key_of_$name$(), cgis_data_of_$name$(which), handle);
}

/* Lets cgis_cancel stop the program, from now until cleanup. On a GPU this slows
 * the kernels whose loops are not proved to end, and so does a deadline. */
static inline CGIS_token *get_cancel_token_$name$(void) {
    return cgis_get_cancel_token(cgis_key_of_$name$());
}

/* Makes executions fail from so many seconds after this call. */
static inline bool set_deadline_$name$(double seconds) {
    return cgis_set_deadline(cgis_key_of_$name$(), seconds);
}

/* Lets executions take any time again. */
static inline bool clear_deadline_$name$(void) {
    return cgis_clear_deadline(cgis_key_of_$name$());
}

/* Frees all that the program holds. It can then be registered again. */
static inline bool cleanup_$name$(void) {
    return cgis_cleanup(cgis_key_of_$name$());
}

/* Compiles the program, to run on a device. This comes before setup_init. */
static inline bool register_program_$name$(CGIS_program *program) {
    static const char *const files[] = {
$files$
        NULL,
    };
    return cgis_register(cgis_key_of_$name$(), program, files);
}

#endif
