void call_back(void (*function)(void))
{
    char room[ROOM];
    function();
    __asm__ __volatile__("" : : "r"(room) : "memory");
}
