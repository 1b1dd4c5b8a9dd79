#include "daemon/run/blame.h"

#include <signal.h>

#define MOST_CRASHES 3
#define FORGIVEN_AFTER_S 600

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

/* A signal handler takes no argument. The actions are set once. Helper threads work only on the suspect. */
static struct sigaction former_actions[NSIG];
static tt_header_t *_Atomic suspect;

static void note_crash(int number, siginfo_t *cause, void *context)
{
    (void)context;
    tt_header_t *const header = suspect;
    if (header) {
        const uint32_t now_s = (uint32_t)(tt_host_ns() / TT_NS_PER_S);
        header->crashes = now_s - header->crashed_s < FORGIVEN_AFTER_S ? header->crashes + 1 : 1;
        header->crashed_s = now_s;
    }
    sigaction(number, &former_actions[number], NULL);
    if (cause->si_code <= 0) /* it was sent; a fault comes again by itself */
        raise(number);
}

void blame_init(void)
{
    const struct sigaction action = {.sa_sigaction = note_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof fatal_signals / sizeof fatal_signals[0]; i++)
        sigaction(fatal_signals[i], &action, &former_actions[fatal_signals[i]]);
}

void blame_set(const source_t *source)
{
    suspect = source ? source->header : NULL;
}

const char *blame_verdict(const source_t *source)
{
    return source->header->crashes >= MOST_CRASHES ? "it has crashed the collector again and again" : NULL;
}
