#include "runtime/counters/reader.h"

const char *const tt_method_names[] = {"user", "read", "papi", "auto"};

static void check(tt_reader_t *reader, uint32_t columns, tt_trouble_t trouble, tt_on_trouble_t *on_trouble)
{
    if (__builtin_expect(trouble != TT_NO_TROUBLE, 0)) {
        reader->working &= ~columns;
        on_trouble(columns, trouble);
    }
}

void tt_reader_open(tt_reader_t *reader, const tt_plan_t *plan, tt_on_trouble_t *on_trouble)
{
    const uint32_t user = plan->columns[TT_METHOD_USER], read = plan->columns[TT_METHOD_READ];
    const uint32_t papi = plan->columns[TT_METHOD_PAPI];
    reader->working = user | read | papi;
    check(reader, papi, tt_papi_open(&reader->papi, plan->counters, papi), on_trouble);
    check(reader, read, tt_group_open(&reader->read, plan->counters, read, TT_GROUP_DESCRIPTOR), on_trouble);
    check(reader, user, tt_group_open(&reader->user, plan->counters, user, TT_GROUP_PAGES), on_trouble);
}

uint32_t tt_reader_read(tt_reader_t *reader, uint64_t *values, tt_on_trouble_t *on_trouble)
{
    if (reader->working & reader->user.columns)
        check(reader, reader->user.columns, tt_group_read_pages(&reader->user, values), on_trouble);
    if (reader->working & reader->read.columns)
        check(reader, reader->read.columns, tt_group_read(&reader->read, values), on_trouble);
    if (reader->working & reader->papi.columns)
        check(reader, reader->papi.columns, tt_papi_read(&reader->papi, values), on_trouble);
    return reader->working;
}

void tt_reader_close(tt_reader_t *reader, tt_closer_t closer)
{
    void (*const close_group)(tt_group_t *) =
        closer == TT_CLOSED_BY_FORKED_CHILD ? tt_group_close_inherited : tt_group_close;
    if (closer == TT_CLOSED_BY_OWNER)
        tt_papi_close(&reader->papi);
    close_group(&reader->papi.witness);
    close_group(&reader->read);
    close_group(&reader->user);
    *reader = (tt_reader_t){0};
}
