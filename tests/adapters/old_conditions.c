/* A program as it was linked before glibc 2.3.2, whose condition variable is one pointer wide. */
#include "tests/check.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

__asm__(".symver pthread_cond_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver pthread_cond_signal, pthread_cond_signal@GLIBC_2.2.5");
__asm__(".symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");

int main(void)
{
    pthread_cond_t condition;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    memset(&condition, 0x55, sizeof condition);
    pthread_cond_init(&condition, NULL);
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){0}) == ETIMEDOUT);
    pthread_cond_signal(&condition);
    for (size_t i = sizeof(void *); i < sizeof condition; i++)
        CHECK(((const unsigned char *)&condition)[i] == 0x55);
    return 0;
}
