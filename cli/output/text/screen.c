#include "cli/output/text/screen.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, without a cursor or line wrapping; and back. */
static const char enter[] = "\033[?1049h\033[?25l\033[?7l", leave[] = "\033[?7h\033[?25h\033[?1049l";

static volatile sig_atomic_t is_open;
static int keyboard = -1; /* standard input may be the events */
static struct termios before;

/* Signal-safe. */
void screen_close(void)
{
    if (!is_open)
        return;
    is_open = false;
    if (keyboard >= 0)
        tcsetattr(keyboard, TCSANOW, &before);
    const ssize_t written = write(STDOUT_FILENO, leave, sizeof leave - 1);
    (void)written;
}

static void close_and_die(int number)
{
    screen_close();
    raise(number);
}

bool screen_open(void)
{
    if (!isatty(STDOUT_FILENO))
        return false;
    keyboard = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (keyboard >= 0 && tcgetattr(keyboard, &before) != 0) {
        close(keyboard);
        keyboard = -1;
    }
    is_open = true;
    atexit(screen_close);
    const struct sigaction action = {.sa_handler = close_and_die, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    if (keyboard >= 0) {
        /* Without ISIG, Ctrl-C comes as a key. */
        struct termios raw = before;
        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO | ISIG);
        tcsetattr(keyboard, TCSANOW, &raw);
    }
    fputs(enter, stdout);
    fflush(stdout);
    return true;
}

/* How many bytes of UTF-8 make that many characters. */
static size_t bytes_within(const char *text, size_t length, size_t columns)
{
    size_t at = 0;
    for (size_t column = 0; at < length; at++)
        if ((text[at] & 0xc0) != 0x80 && column++ == columns)
            break;
    return at;
}

void screen_show(const char *text)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    fputs("\033[H", stdout);
    for (size_t row = 0; row < size.ws_row && *text; row++) {
        const size_t length = strcspn(text, "\n");
        const size_t shown = bytes_within(text, length, size.ws_col - 1u);
        printf("%s\033[K%.*s%s", row ? "\n" : "", (int)shown, text, shown < length ? ">" : "");
        text += length + (text[length] == '\n');
    }
    fputs("\033[J", stdout);
    fflush(stdout);
}

char screen_key(void)
{
    char key;
    if (keyboard < 0 || read(keyboard, &key, 1) != 1)
        key = 0;
    return key;
}
