/* The critical path's programs, functions, lines and waits, and the locks. */
#include "cli/output/text/report.h"

enum { HOT_FUNCTIONS = 3, SHOWN_USERS = 2 };

static void print_programs(const page_t *page, const summary_t *summary, uint64_t path_ns)
{
    const profile_t *const profile = &summary->profile;
    if (profile->programs.count < 2)
        return;
    fprintf(page->out, "%12s %6s %8s  program\n", "on the path", "share", "all CPU");
    for (size_t i = 0; i < profile->programs.count && i < page->rows; i++) {
        const program_row_t *const row = &profile->programs.items[i];
        if (share_of(row->work_ns[ON_PATH], path_ns) >= 0.005 || row->work_ns[IN_ALL] > summary->ns[PHASE_WORK] / 20)
            fprintf(page->out, "%12s %6s %8s  %s\n", TIME(row->work_ns[ON_PATH]), SHARE(row->work_ns[ON_PATH], path_ns),
                    SHARE(row->work_ns[IN_ALL], summary->ns[PHASE_WORK]), row->name);
    }
}

static void print_code(const page_t *page, const summary_t *summary, const code_row_t *row, const char *name,
                       uint64_t path_ns)
{
    const bool has_programs = summary->profile.programs.count > 1;
    fprintf(page->out, "%12s %6s %8s  %s%s%s%s\n", TIME(row->self_ns[ON_PATH]), SHARE(row->self_ns[ON_PATH], path_ns),
            SHARE(row->self_ns[IN_ALL], summary->profile.sampled_ns[IN_ALL]), name, has_programs ? " in " : "",
            has_programs ? row->program : "", has_few_samples(summary, row, ON_PATH) ? " (few samples)" : "");
}

static bool is_among(const code_rows_t *rows, size_t count, const code_row_t *row)
{
    for (size_t i = 0; i < count; i++)
        if (rows->items[i] == row)
            return true;
    return false;
}

static size_t count_worth_showing(const code_rows_t *rows, size_t most, uint64_t path_ns)
{
    size_t count = 0;
    while (count < rows->count && count < most && share_of(rows->items[count]->self_ns[ON_PATH], path_ns) >= 0.005)
        count++;
    return count;
}

void print_path_code(const page_t *page, const summary_t *summary)
{
    const profile_t *const profile = &summary->profile;
    const code_rows_t *const on_path = &profile->functions[ON_PATH], *const all = &profile->functions[IN_ALL];
    const uint64_t path_ns = summary->path->end - summary->path->start;
    print_programs(page, summary, path_ns);
    if (!all->count)
        return;
    fprintf(page->out, "%12s %6s %8s  function, by self time\n", profile->is_weighted ? "weighted" : "on the path",
            "share", "all CPU");
    const size_t shown = count_worth_showing(on_path, page->rows, path_ns);
    for (size_t i = 0; i < shown; i++)
        print_code(page, summary, on_path->items[i], on_path->items[i]->frame->function, path_ns);
    for (size_t i = 0; i < all->count && i < HOT_FUNCTIONS; i++)
        if (!is_among(on_path, shown, all->items[i]) &&
            all->items[i]->self_ns[IN_ALL] > profile->sampled_ns[IN_ALL] / 20)
            print_code(page, summary, all->items[i], all->items[i]->frame->function, path_ns);
    if (profile->unsampled_ns > path_ns / 20)
        fprintf(page->out, "%12s %6s %8s  (work with no sample)\n", TIME(profile->unsampled_ns),
                SHARE(profile->unsampled_ns, path_ns), "");
    const size_t lines = count_worth_showing(&profile->lines, page->rows, path_ns);
    if (lines)
        fprintf(page->out, "%28s  line of your own code, with the libraries that it calls\n", "");
    for (size_t i = 0; i < lines; i++)
        print_code(page, summary, profile->lines.items[i], profile->lines.items[i]->frame->label, path_ns);
}

void print_path_waits(const page_t *page, const summary_t *summary)
{
    const profile_t *const profile = &summary->profile;
    const uint64_t path_ns = summary->path->end - summary->path->start;
    size_t shown = 0;
    for (size_t i = 0; i < profile->waits.count && shown < page->rows && profile->waits.items[i].ns > path_ns / 100;
         i++) {
        const wait_row_t *const wait = &profile->waits.items[i];
        if (wait->reason == REASON_NO_CORE && summary->totals->has_scheduler) /* the sites above have those */
            continue;
        const bool names_program = *wait->program && (profile->programs.count > 1 || !wait->frame);
        if (shown++ == 0)
            fprintf(page->out, "%12s %6s  %-15s  where\n", "waits", "share", "reason");
        fprintf(page->out, "%12s %6s  %-15s ", TIME(wait->ns), SHARE(wait->ns, path_ns), reason_titles[wait->reason]);
        fprintf(page->out, "%s%s%s%s%s%s\n", wait->frame ? " " : "", wait->frame ? wait->frame->label : "",
                *wait->call ? " " : "", wait->call, names_program ? " in " : "", names_program ? wait->program : "");
    }
}

static void print_users(const page_t *page, const lock_users_t *users, const char *deed)
{
    for (size_t i = 0; i < users->count && i < SHOWN_USERS && users->items[i].ns > users->items[0].ns / 50; i++)
        fprintf(page->out, "%37s%s %s at %s\n", "", deed, TIME(users->items[i].ns),
                users->items[i].frame ? users->items[i].frame->label : "an unknown place");
}

void print_locks(const page_t *page, const summary_t *summary)
{
    size_t shown = 0;
    for (; shown < summary->locks.count && shown < page->rows; shown++) {
        const lock_row_t *const lock = &summary->locks.items[shown];
        if (lock->wait_ns <= summary->wall_ns / 200)
            break;
        if (shown == 0)
            fprintf(page->out, "\nLocks waited %11s %8s  lock\n", "waits", "held");
        fprintf(page->out, "%12s %11s %8s  %s\n", TIME(lock->wait_ns), COUNT(lock->waits),
                lock->holders.count ? TIME(lock->held_ns) : "-", lock->label);
        print_users(page, &lock->holders, "held");
        print_users(page, &lock->waiters, "waited");
    }
    print_hidden(page, shown ? summary->locks.count - shown : 0);
}
