/* The planted function's thread or process reaches the end of the program only through the mechanism under test.
 * Under the names planted_stage and decoy_stage, it is a filter that burns first. */
#include "tests/profile/burn.h"

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic int is_done;
static sem_t requested, served, noted;
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;

static void *run_decoy(void *unused)
{
    decoy(DECOY_MS);
    return unused;
}

static void *run_planted(void *unused)
{
    planted(PLANTED_MS);
    is_done = 1;
    syscall(SYS_futex, &is_done, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    pause();
    return unused;
}

static void run_decoys(void)
{
    pthread_t threads[DECOYS];
    for (int i = 0; i < DECOYS; i++)
        pthread_create(&threads[i], NULL, run_decoy, NULL);
    for (int i = 0; i < DECOYS; i++)
        pthread_join(threads[i], NULL);
}

static void start(void *(*body)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, body, NULL);
}

static int on_a_futex(void)
{
    start(run_planted);
    run_decoys();
    while (!is_done)
        syscall(SYS_futex, &is_done, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
    return 0;
}

static void *hold_guard(void *unused)
{
    pthread_mutex_lock(&guard);
    sem_post(&noted);
    planted(PLANTED_MS);
    pthread_mutex_unlock(&guard);
    pause();
    return unused;
}

static int on_a_lock(void)
{
    start(hold_guard);
    sem_wait(&noted);
    run_decoys();
    return pthread_mutex_lock(&guard) != 0;
}

static int in_a_serial_phase(void)
{
    planted(PLANTED_MS);
    run_decoys();
    return 0;
}

static void *fetch(void *unused)
{
    sem_wait(&requested);
    usleep(PLANTED_MS * 1000);
    sem_post(&served);
    return unused;
}

static int after_a_sleep(void)
{
    start(fetch);
    run_decoys();
    sem_post(&requested);
    return sem_wait(&served) != 0;
}

/* The writer stays until the reader has gone, so its exit is no edge. */
static int on_a_pipe(void)
{
    int result[2], farewell[2];
    char byte = 0;
    for (int i = 0; i < DECOYS; i++)
        if (fork() == 0)
            _exit(run_decoy(NULL) != NULL);
    if (pipe(result) != 0 || pipe(farewell) != 0)
        return 1;
    if (fork() == 0) {
        close(farewell[1]);
        planted(PLANTED_MS);
        _exit(write(result[1], &byte, 1) != 1 || read(farewell[0], &byte, 1) != 0);
    }
    for (int i = 0; i < DECOYS; i++)
        wait(NULL);
    return read(result[0], &byte, 1) != 1;
}

static void *serve_requests(void *unused)
{
    while (sem_wait(&requested) == 0) {
        planted(PLANTED_MS / 8);
        sem_post(&served);
    }
    return unused;
}

static void *keep_statistics(void *unused)
{
    while (sem_wait(&noted) == 0)
        decoy(DECOY_MS / 8);
    return unused;
}

/* Answers each byte of standard input, and does not wait for the decoys. */
static int as_a_server(void)
{
    for (int i = 0; i <= DECOYS; i++)
        start(i < DECOYS ? keep_statistics : serve_requests);
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        for (int i = 0; i < DECOYS; i++)
            sem_post(&noted);
        sem_post(&requested);
        if (sem_wait(&served) != 0 || write(STDOUT_FILENO, &byte, 1) != 1)
            return 1;
    }
    return 0;
}

static int as_a_filter(const char *name)
{
    strstr(name, "decoy_stage") ? decoy(DECOY_MS) : planted(PLANTED_MS);
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*play)(void);
    } scenes[] = {{"futex", on_a_futex},    {"lock", on_a_lock}, {"serial", in_a_serial_phase},
                  {"sleep", after_a_sleep}, {"pipe", on_a_pipe}, {"server", as_a_server}};
    sem_init(&requested, 0, 0);
    sem_init(&served, 0, 0);
    sem_init(&noted, 0, 0);
    for (size_t i = 0; argc > 1 && i < sizeof scenes / sizeof *scenes; i++)
        if (strcmp(argv[1], scenes[i].name) == 0)
            return scenes[i].play();
    return as_a_filter(argv[0]);
}
