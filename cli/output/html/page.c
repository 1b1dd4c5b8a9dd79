#include "cli/output/html/page.h"

#include "analysis/read/snapshot.h"
#include "base/alloc.h"
#include "cli/output/html/gather.h"
#include "cli/output/json/report.h"
#include "cli/output/json/span.h"

#include <string.h>

enum { MOST_TRIGGERS = 5 };

typedef struct {
    const char *name;
    const unsigned char *text;
} module_t;

#include "parts.inc"

/* A name must not be able to end the script element, or to open a comment in it. */
static void write_data(const char *json, FILE *out)
{
    for (const char *at = json; *at; at++) {
        if (at[0] == '<' && (at[1] == '/' || at[1] == '!'))
            fputs("\\u003c", out);
        else
            putc_unlocked(*at, out);
    }
}

/* An import map gives each module a `data:` address, so that they import each other within the one file. */
static void write_modules(FILE *out)
{
    fputs("<script type=\"importmap\">{\"imports\": {", out);
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        fprintf(out, "%s\n\"#%s\": \"data:text/javascript,", i ? "," : "", modules[i].name);
        for (const unsigned char *at = modules[i].text; *at; at++) {
            if (*at < ' ' || *at > '~' || strchr("\"#%<?\\", *at))
                fprintf(out, "%%%02x", *at);
            else
                putc_unlocked(*at, out);
        }
        fputc('"', out);
    }
    fputs("}}</script>\n<script type=\"module\">import \"#main\";</script>\n", out);
}

static void add_window(cJSON *root, window_t window)
{
    if (!window.from && window.to == UINT64_MAX)
        return;
    cJSON *const item = cJSON_AddObjectToObject(root, "page_window");
    json_add_if(item, "from_ns", window.from, window.from);
    json_add_integer(item, "to_ns", window.to);
}

static void add_triggers(cJSON *root, const summary_t *summary)
{
    const run_t *const run = summary_snapshot_run(summary);
    cJSON *const list = cJSON_AddArrayToObject(root, "triggers");
    const cJSON *trigger = run ? snapshot_triggers(snapshot_in(run->info)) : NULL;
    for (size_t count = 0; trigger && count < MOST_TRIGGERS; trigger = trigger->next, count++) {
        cJSON *const item = json_add_item(list);
        char *const words = trigger_words(trigger);
        json_add_integer(item, "at_ns", snapshot_number(trigger, "ts") + (uint64_t)run->offset_ns);
        cJSON_AddStringToObject(item, "text", words);
        free(words);
    }
}

void html_write(html_t *html, const summary_t *summary, const explanation_t *explanation, FILE *out)
{
    gather_finish(html);
    cJSON *const root = summary_json(summary, MOST_ROWS);
    pack_t pack = {.summary = summary, .input = html->input, .labels = model_labels(summary->tally->model)};
    cJSON_AddStringToObject(root, "title", summary->title);
    json_add_integer(root, "most_rows", MOST_ROWS);
    add_window(root, html->window);
    add_triggers(root, summary);
    if (explanation)
        json_add_explanation(root, explanation);
    add_path(root, &pack);
    add_flame(root, html, &pack);
    add_timeline(root, html, &pack);
    add_variance(root, html);
    add_matrix(root, &pack);
    pack_finish(&pack, root);
    char *const json = xchecked(cJSON_PrintUnformatted(root));
    cJSON_Delete(root);
    fprintf(out, "%s<style>\n%s</style>\n<script id=\"data\" type=\"application/json\">", markup, style);
    write_data(json, out);
    fputs("</script>\n", out);
    write_modules(out);
    free(json);
}
