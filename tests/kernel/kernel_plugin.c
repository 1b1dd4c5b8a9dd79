static volatile int sink;

void plugin_call(void (*function)(long))
{
    function(50);
    sink++;
}
