/* write_table FILE: turns lines of seven tab-separated cells, one of each type, into a Parquet file. "-" is null. */
#include "base/alloc.h"
#include "parquet/writer.h"
#include "tests/check.h"

#include <fcntl.h>

int main(int argc, char **argv)
{
    static const parquet_field_t fields[] = {
        {"flag", PARQUET_BOOLEAN}, {"small", PARQUET_INT32},  {"large", PARQUET_INT64},     {"count", PARQUET_UINT64},
        {"share", PARQUET_DOUBLE}, {"label", PARQUET_STRING}, {"moment", PARQUET_TIMESTAMP}};
    CHECK(argc == 2);
    parquet_writer_t *const writer = parquet_writer_new(creat(argv[1], 0644), fields, COUNT_OF(fields));
    for (char line[8192]; fgets(line, sizeof line, stdin); parquet_end_row(writer)) {
        char *rest = line;
        for (size_t column = 0; column < COUNT_OF(fields); column++) {
            const char *const cell = strsep(&rest, "\t\n");
            CHECK(cell);
            if (!strcmp(cell, "-"))
                continue;
            if (fields[column].type == PARQUET_STRING)
                parquet_put_text(writer, column, cell);
            else if (fields[column].type == PARQUET_DOUBLE)
                parquet_put_double(writer, column, strtod(cell, NULL));
            else if (fields[column].type == PARQUET_UINT64)
                parquet_put_uint(writer, column, strtoull(cell, NULL, 10));
            else
                parquet_put_int(writer, column, strtoll(cell, NULL, 10));
        }
    }
    parquet_annotate(writer, "origin", "a test");
    const int error = parquet_writer_close(writer);
    if (error)
        puts(strerror(error));
    return error != 0;
}
