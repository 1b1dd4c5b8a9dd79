/* A library whose constructor waits for a thread, while dlopen() holds the loader's lock. */
#include <pthread.h>
#include <stdio.h>

static void *greet(void *unused)
{
    static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_rwlock_rdlock(&lock);
    puts("loaded");
    pthread_rwlock_unlock(&lock);
    return unused;
}

__attribute__((constructor)) static void set_up(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, greet, NULL) == 0)
        pthread_join(thread, NULL);
}
