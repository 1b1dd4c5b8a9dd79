#include "daemon/io/crew.h"

#include "daemon/io/log.h"

#include <string.h>

void crew_init(crew_t *crew, uint32_t threads)
{
    *crew = (crew_t){.wanted = threads,
                     .started = 1,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .has_work = PTHREAD_COND_INITIALIZER,
                     .has_progress = PTHREAD_COND_INITIALIZER};
}

static bool can_claim(const crew_t *crew)
{
    return crew->claimed < crew->round.jobs && crew->claimed < crew->finished + crew_ahead(crew);
}

/* Called with the lock, which it lets go meanwhile. */
static void work_on_next(crew_t *crew)
{
    const round_t round = crew->round;
    const size_t job = crew->claimed++;
    crew->working++;
    pthread_mutex_unlock(&crew->lock);
    round.work(round.owner, job);
    pthread_mutex_lock(&crew->lock);
    crew->working--;
    crew->is_worked[job % crew_ahead(crew)] = true;
    pthread_cond_signal(&crew->has_progress);
}

static void *help(void *argument)
{
    crew_t *const crew = argument;
    pthread_setname_np(pthread_self(), "tt-helper");
    pthread_mutex_lock(&crew->lock);
    for (;;)
        can_claim(crew) ? work_on_next(crew) : (void)pthread_cond_wait(&crew->has_work, &crew->lock);
    return NULL;
}

static void start_threads(crew_t *crew)
{
    for (; crew->started < crew->wanted; crew->started++) {
        pthread_t thread;
        const int error = pthread_create(&thread, NULL, help, crew);
        if (error) {
            log_warning("cannot start a helper thread: %s. Going on with fewer.", strerror(error));
            crew->wanted = crew->started;
            return;
        }
        pthread_detach(thread);
    }
}

void crew_run(crew_t *crew, round_t round)
{
    start_threads(crew);
    pthread_mutex_lock(&crew->lock);
    crew->round = round;
    crew->claimed = crew->finished = 0;
    memset(crew->is_worked, 0, sizeof crew->is_worked);
    pthread_cond_broadcast(&crew->has_work);
    while (crew->finished < crew->round.jobs || crew->working) {
        bool *const is_worked = &crew->is_worked[crew->finished % crew_ahead(crew)];
        if (crew->finished < crew->round.jobs && *is_worked) {
            *is_worked = false;
            pthread_mutex_unlock(&crew->lock);
            const size_t jobs = round.finish(round.owner, crew->finished);
            pthread_mutex_lock(&crew->lock);
            crew->round.jobs = jobs;
            crew->finished++;
            pthread_cond_broadcast(&crew->has_work);
        } else if (can_claim(crew)) {
            work_on_next(crew);
        } else {
            pthread_cond_wait(&crew->has_progress, &crew->lock);
        }
    }
    crew->round.jobs = 0;
    pthread_mutex_unlock(&crew->lock);
}
