/* A library whose constructor works and starts a thread, and whose destructor gives that thread work and joins it. */
#include "tests/adapters/plain.h"

#include <semaphore.h>

static pthread_t worker;
static sem_t job;

static void serve(void)
{
    burn_ms(20);
    CHECK(sem_wait(&job) == 0);
    burn_ms(40);
}

__attribute__((constructor)) static void open_pool(void)
{
    burn_ms(30);
    sem_init(&job, 0, 0);
    worker = start(serve);
}

__attribute__((destructor)) static void close_pool(void)
{
    sem_post(&job);
    join(worker);
    burn_ms(10);
}

int main(void)
{
    return 0;
}
