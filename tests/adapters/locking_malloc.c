/* A preloaded allocator with one pthread mutex, which it takes from before any constructor until after exit. */
#include <pthread.h>
#include <sched.h>
#include <stddef.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *unlock(void *result)
{
    static unsigned calls;
    if (++calls % 64 == 0)
        sched_yield(); /* so that others do wait */
    pthread_mutex_unlock(&mutex);
    return result;
}

void *malloc(size_t size)
{
    pthread_mutex_lock(&mutex);
    return unlock(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    pthread_mutex_lock(&mutex);
    return unlock(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
    pthread_mutex_lock(&mutex);
    return unlock(__libc_realloc(block, size));
}

void free(void *block)
{
    pthread_mutex_lock(&mutex);
    __libc_free(block);
    unlock(NULL);
}
