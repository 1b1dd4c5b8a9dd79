#include "daemon/server/server.h"

int main(int argc, char **argv)
{
    static server_t server; /* not on the stack, so that leak checkers see what it holds at exit */
    server_init(&server, options_parse(argc, argv));
    server_run(&server);
    return 0;
}
