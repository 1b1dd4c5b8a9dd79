/* On a glibc where finding an object takes the loader's lock, a child must not inherit that lock held. */
#include "runtime/trace/object.h"
#include "tests/check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool done;

static bool find_libc(void)
{
    tt_object_t object;
    return tt_find_object((uintptr_t)getpid, &object) && object.eh_frame;
}

static void *search(void *unused)
{
    while (!done)
        find_libc();
    return unused;
}

int main(void)
{
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, search, NULL), 0);
    for (int i = 0, status; i < 300; i++) {
        const pid_t child = fork();
        if (child == 0)
            _exit(!find_libc());
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    done = true;
    CHECK_EQ(pthread_join(thread, NULL), 0);
    CHECK(find_libc());
    return 0;
}
