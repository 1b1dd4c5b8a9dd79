#include "analysis/read/event.h"
#include "analysis/read/folder.h"
#include "base/alloc.h"
#include "base/format.h"
#include "base/parse.h"
#include "cli/commands.h"
#include "cli/compress/convert.h"
#include "cli/compress/pack.h"
#include "shm/schema.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <string.h>

static const char help[] =
    "Usage: ticktrail compress [--format zstd|parquet] [--level N] FOLDER...\n"
    "Packs event files that are closed with zstd. FOLDER is a run's, or a folder of runs.\n"
    "A file that may still be written is left alone, so this is safe beside a running collector.\n\n"
    "  --format zstd|parquet\n"
    "             with parquet, it replaces all event files of each ended run by Parquet instead\n"
    "  --level N  zstd's level, from 1 (fast) to 19 (small); 3 by default\n";

enum { DEFAULT_LEVEL = 3, HIGHEST_LEVEL = 19 };

typedef struct {
    bool to_parquet;
    int level, status;
    size_t packed, open;
    sizes_t sizes;
} tally_t;

/* An `incomplete` run may yet be resumed by the next collector. */
static bool has_ended(const cJSON *info)
{
    static const char *const ends[] = {"exited", "exec", "died"};
    const char *const state = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(info, "state"));
    return state && tt_parse_choice(state, ends, COUNT_OF(ends)) >= 0;
}

static void compress_parts(tally_t *tally, const char *run, bool ended)
{
    parts_t parts = folder_parts(run);
    for (size_t i = 0; i < parts.count; i++) {
        if (parts.items[i].packed || parts.items[i].format == TT_FORMAT_PARQUET)
            continue;
        char *const path = part_path(run, parts.items[i]);
        const bool is_closed = ended || parts.items[i].number != PART_CURRENT;
        const pack_result_t result = is_closed ? pack_file(path, tally->level, &tally->sizes) : PACK_BUSY;
        tally->packed += result == PACK_DONE;
        tally->open += result == PACK_BUSY;
        if (result == PACK_FAILED)
            tally->status = CLI_FAILED;
        free(path);
    }
    VECTOR_FREE(&parts);
}

/* A collector could not go on with a run whose format had changed, so not even its closed parts are converted. */
static void convert_parts(tally_t *tally, const char *run, const cJSON *info)
{
    const bool is_over = strcmp(run_text(&(run_t){.info = info}, "state", "running"), "running") != 0 &&
                         !cJSON_HasObjectItem(info, "resumable");
    const pack_result_t result =
        is_over ? convert_run(run, info, tally->level, &tally->packed, &tally->sizes) : PACK_BUSY;
    parts_t parts = folder_parts(run);
    tally->open += result == PACK_BUSY ? parts.count : 0;
    tally->status = result == PACK_FAILED ? CLI_FAILED : tally->status;
    VECTOR_FREE(&parts);
}

static void compress_run(tally_t *tally, const char *run)
{
    char *const path = xprintf("%s/run.json", run);
    const char *problem;
    cJSON *const info = folder_read_info(path, &problem);
    const double version = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(info, "format_version"));
    if (!info)
        message("cannot use %s: %s. Skipping that folder", path, problem ? problem : strerror(ENOENT));
    else if (version > TT_FORMAT_VERSION)
        tally->status = cli_fail("%s has format version %g, which is newer than this ticktrail", path, version);
    else if (tally->to_parquet)
        convert_parts(tally, run, info);
    else
        compress_parts(tally, run, has_ended(info));
    cJSON_Delete(info);
    free(path);
}

static void compress_folder(tally_t *tally, const char *folder)
{
    paths_t runs = {0};
    if (!folder_find_runs(folder, &runs))
        tally->status = cli_fail("cannot open %s: %s", folder, strerror(errno));
    else if (runs.count == 0)
        message("%s holds no run", folder);
    for (size_t i = 0; i < runs.count; i++)
        compress_run(tally, runs.items[i]);
    paths_free(&runs);
}

int cmd_compress(int argc, char **argv)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"level", required_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static const char *const formats[] = {"zstd", "parquet"};
    uint64_t level = DEFAULT_LEVEL;
    int format = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return CLI_OK;
        }
        if (option != 'l' && option != 'f')
            return cli_bad_option("compress", option, argv);
        if (option == 'f' && (format = tt_parse_choice(optarg, formats, COUNT_OF(formats))) < 0)
            return cli_wrong_call("compress", "--format takes zstd or parquet, not '%s'", optarg);
        if (option == 'l' && (!tt_parse_count(optarg, &level) || level < 1 || level > HIGHEST_LEVEL))
            return cli_wrong_call("compress", "--level takes a number from 1 to %d, not '%s'", HIGHEST_LEVEL, optarg);
    }
    if (optind == argc)
        return cli_wrong_call("compress", "name a run's folder, or a folder of runs");
    signal(SIGXFSZ, SIG_IGN); /* so that a size limit is an error to clean up after */
    tally_t tally = {.to_parquet = format == 1, .level = (int)level};
    for (int i = optind; i < argc; i++)
        compress_folder(&tally, argv[i]);
    printf("packed %zu file%s, from %s to %s", tally.packed, tally.packed == 1 ? "" : "s",
           format_bytes(tally.sizes.before).text, format_bytes(tally.sizes.after).text);
    if (tally.open)
        printf("; left %zu that may still be written", tally.open);
    putchar('\n');
    return tally.status;
}
