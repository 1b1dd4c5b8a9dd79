/* A stranger's program, both C and C++, that needs only libticktrail. */
#include <ticktrail/trace.h>

int main(void)
{
    tt_mark(tt_name("here"), 7);
    return 0;
}
