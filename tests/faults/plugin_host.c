/* Knows nothing of ticktrail. Loads, calls and unloads each plugin named, while a thread that called it lives on. */
#include "tests/check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t turn;
static void (*work)(uint64_t round);
static uint64_t rounds;

static void *call_and_linger(void *unused)
{
    work(rounds++);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    usleep(1000); /* the kernel now follows the thread's pointer to its last restartable sequence */
    return unused;
}

int main(int argc, char **argv)
{
    pthread_barrier_init(&turn, NULL, 2);
    for (int i = 1; i < argc; i++) {
        void *const plugin = dlopen(argv[i], RTLD_NOW);
        CHECK(plugin && (work = (void (*)(uint64_t))dlsym(plugin, "plugin_work")));
        work(rounds++);
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, call_and_linger, NULL) == 0);
        pthread_barrier_wait(&turn);
        CHECK(dlclose(plugin) == 0);
        pthread_barrier_wait(&turn);
        pthread_join(thread, NULL);
        int status = -1;
        if (fork() == 0) /* runs whatever fork handlers are left */
            exit(0);
        CHECK(wait(&status) > 0 && status == 0);
    }
    return 0;
}
