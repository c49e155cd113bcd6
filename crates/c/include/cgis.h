/* The C library of CGiS. Link with -lcgis.
 *
 * A host includes the header that `cgis emit --target c-header` writes for each
 * of its programs, which holds a copy of this file. A call that fails returns
 * false or NULL, and cgis_error() says why. Any thread may call; the calls take
 * turns, except for those that take a CGIS_token. */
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

/* A switch that stops one program. get_cancel_token in the program's header
 * returns it, and it stays valid for as long as the process. */
typedef struct CGIS_token CGIS_token;

/* Makes the program's execution fail, and all later ones until the token is
 * reset. This does not wait for the call under way, and a signal handler may
 * call it. It returns false if `token` is NULL, and leaves cgis_error() alone. */
bool cgis_cancel(CGIS_token *token);

/* Lets the program work again, in the same manner. A stopped execution leaves
 * the data unspecified, so put it again. */
bool cgis_reset_token(CGIS_token *token);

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
CGIS_token *cgis_get_cancel_token(const char *key);
bool cgis_set_deadline(const char *key, double seconds);
bool cgis_clear_deadline(const char *key);
bool cgis_cleanup(const char *key);

#ifdef __cplusplus
}
#endif

#endif
