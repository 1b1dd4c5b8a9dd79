/* Prints its pid, and then the number and value of each signal. SIGRTMAX, which comes after any other, ends it. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        setpgid(0, 0);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("%d\n", (int)getpid());
    for (siginfo_t info = {0}; info.si_signo != SIGRTMAX;)
        if (sigwaitinfo(&all, &info) > 0 && info.si_signo != SIGRTMAX)
            printf("%d %d\n", info.si_signo, info.si_code == SI_QUEUE ? info.si_value.sival_int : 0);
    return 0;
}
