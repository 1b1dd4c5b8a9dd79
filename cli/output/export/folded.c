/* Folded stacks for flame graphs: "outer;inner NANOSECONDS". */
#include "base/alloc.h"
#include "cli/output/export/stacks.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    char *stack;
    uint64_t ns;
} line_t;

typedef VECTOR(char) letters_t;

static void add_name(letters_t *text, const char *name)
{
    if (text->count)
        VECTOR_PUSH(text, ';');
    for (; *name; name++)
        VECTOR_PUSH(text, *name == ';' ? (char)':' : *name);
}

static line_t fold(const stack_list_t *list, const timed_stack_t *stack)
{
    letters_t text = {0};
    if (stack->program)
        add_name(&text, stack->program);
    for (size_t i = stack->end; i-- > stack->first;)
        add_name(&text, list->frames.items[i].name);
    VECTOR_PUSH(&text, '\0');
    return (line_t){text.items, stack->ns};
}

static int by_stack(const void *a, const void *b)
{
    return strcmp(((const line_t *)a)->stack, ((const line_t *)b)->stack);
}

/* Two addresses can be one source line, so equal stacks are summed. */
static void write_lines(const export_t *export, const stack_list_t *list)
{
    VECTOR(line_t) lines = {0};
    for (size_t i = 0; i < list->stacks.count; i++)
        VECTOR_PUSH(&lines, fold(list, &list->stacks.items[i]));
    VECTOR_SORT(&lines, by_stack);
    for (size_t i = 0; i < lines.count; i++) {
        line_t *const line = &lines.items[i];
        if (i + 1 < lines.count && by_stack(line, line + 1) == 0)
            line[1].ns += line->ns;
        else
            fprintf(export->out, "%s %" PRIu64 "\n", line->stack, line->ns);
        free(line->stack);
    }
    VECTOR_FREE(&lines);
}

const format_t folded_format = {
    "folded", "stacks", "folded", stacks_start, .finish = stacks_finish, .write_stacks = write_lines};
