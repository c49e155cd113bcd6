/* Stops an endless kernel with a deadline, from a thread and from a signal handler. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "expect.h"
#include "p.h"

static CGIS_token *token;
static int32_t values[2];

static void *cancel_soon(void *unused) {
    const struct timespec pause = {0, 100000000};
    nanosleep(&pause, NULL);
    WORKS(cgis_cancel(token));
    return unused;
}

static void on_alarm(int number) {
    (void)number;
    cgis_cancel(token);
}

/* The kernel counts down by twos, so it ends only for even numbers. */
static bool run_from(int32_t start) {
    values[0] = values[1] = start;
    return run_p();
}

int main(int argc, char **argv) {
    pthread_t thread;
    CGIS_program *device = get_CGIS_program(argc > 1 && strcmp(argv[1], "cpu") == 0 ? CGIS_CPU : CGIS_GPU);
    FAILS(get_cancel_token_p(), "not registered");
    WORKS(!cgis_cancel(NULL) && !cgis_reset_token(NULL));
    WORKS(register_program_p(device) && setup_init_p() && set_data_p(CGIS_p_values, values));

    FAILS(set_deadline_p(NAN), "NaN");
    WORKS(set_deadline_p(INFINITY) && run_from(8));
    WORKS(set_deadline_p(-1.0));
    FAILS(execute_p(), "ran out of time");
    WORKS(set_deadline_p(0.3));
    FAILS(run_from(7), "[timeout]");
    WORKS(clear_deadline_p());

    WORKS((token = get_cancel_token_p()) != NULL);
    WORKS(pthread_create(&thread, NULL, cancel_soon, NULL) == 0);
    FAILS(run_from(7), "cancelled");
    WORKS(pthread_join(thread, NULL) == 0);
    FAILS(execute_p(), "cancelled");
    WORKS(cgis_reset_token(token) && run_from(8) && values[1] == 4);

    if (argc > 1 && strcmp(argv[1], "cpu") == 0) {
        signal(SIGALRM, on_alarm);
        alarm(1);
        FAILS(run_from(7), "cancelled");
    }

    WORKS(cleanup_p() && register_program_p(device) && setup_init_p() && set_data_p(CGIS_p_values, values));
    WORKS(get_cancel_token_p() == token && run_from(6) && values[0] == 3);
    WORKS(cleanup_p() && free_CGIS_program(device) && cgis_cancel(token));
    puts("done");
    return 0;
}
