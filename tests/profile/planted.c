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

static int on_a_futex(void)
{
    pthread_t threads[DECOYS + 1];
    for (int i = 0; i <= DECOYS; i++)
        pthread_create(&threads[i], NULL, i < DECOYS ? run_decoy : run_planted, NULL);
    for (int i = 0; i < DECOYS; i++)
        pthread_join(threads[i], NULL);
    while (!is_done)
        syscall(SYS_futex, &is_done, FUTEX_WAIT_PRIVATE, 0, NULL, NULL, 0);
    return 0;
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
    pthread_t thread;
    sem_init(&requested, 0, 0);
    sem_init(&served, 0, 0);
    sem_init(&noted, 0, 0);
    for (int i = 0; i <= DECOYS; i++)
        pthread_create(&thread, NULL, i < DECOYS ? keep_statistics : serve_requests, NULL);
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
    if (argc < 2)
        return as_a_filter(argv[0]);
    return strcmp(argv[1], "futex") == 0 ? on_a_futex() : strcmp(argv[1], "pipe") == 0 ? on_a_pipe() : as_a_server();
}
