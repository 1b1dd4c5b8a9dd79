#include "analysis/summary/rules.h"

const naming_t wait_kind_names[WAIT_KIND_COUNT] = {[WAIT_LATE_SENDER] = {"late_sender", "late sender"},
                                                   [WAIT_LATE_RECEIVER] = {"late_receiver", "late receiver"},
                                                   [WAIT_COLLECTIVE] = {"collective", "collective"}};

static int by_rank(const void *left, const void *right)
{
    const run_t *const a = ((const rank_t *)left)->run, *const b = ((const rank_t *)right)->run;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->index, b->index);
}

static void add_ranks(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    mpi_summary_t *const mpi = &summary->mpi;
    uint64_t first = UINT64_MAX, last = 0, ideal_ns = 0;
    for (size_t i = 0; i < tally->runs.count; i++) {
        const run_sums_t *const sums = &tally->runs.items[i];
        const run_t *const run = input_run(tally->input, i);
        const rank_totals_t *const known = model_rank(tally->model, run);
        if (!known && !(sums->begun && run->rank >= 0))
            continue;
        const rank_totals_t totals = known ? *known : (rank_totals_t){0};
        const uint64_t start = sums->mpi_start ? sums->mpi_start : sums->start,
                       end = sums->mpi_end ? sums->mpi_end : sums->end;
        const rank_t rank = {run, totals.mpi_ns, elapsed(start + totals.mpi_ns + totals.unknown_ns, end),
                             sums->mpi_calls, totals.wait_ns};
        first = min_u64(first, start);
        last = max_u64(last, end);
        ideal_ns = max_u64(ideal_ns, rank.compute_ns + totals.chained_ns);
        mpi->mpi_ns += rank.mpi_ns;
        mpi->compute_ns += rank.compute_ns;
        VECTOR_PUSH(&summary->ranks, rank);
    }
    VECTOR_SORT(&summary->ranks, by_rank);
    for (size_t i = 0; i < summary->ranks.count; i++)
        if (!summary->busiest_rank || summary->ranks.items[i].compute_ns > summary->busiest_rank->compute_ns)
            summary->busiest_rank = &summary->ranks.items[i];
    summary->mpi_share = share_of(mpi->mpi_ns, mpi->mpi_ns + mpi->compute_ns);
    for (size_t i = 1; i < summary->ranks.count; i++)
        mpi->has_several_worlds |= summary->ranks.items[i].run->rank >= 0 &&
                                   summary->ranks.items[i].run->rank == summary->ranks.items[i - 1].run->rank;
    mpi->has_efficiency = mpi->compute_ns && !mpi->has_several_worlds && !summary->totals->lost;
    if (!mpi->has_efficiency || !summary->busiest_rank)
        return;
    const uint64_t most_ns = summary->busiest_rank->compute_ns, length = elapsed(first, last);
    mpi->load_balance = share_of(mpi->compute_ns, most_ns) / (double)summary->ranks.count;
    mpi->serialisation = share_of(most_ns, min_u64(ideal_ns, length));
    mpi->transfer = share_of(min_u64(ideal_ns, length), length);
    mpi->parallel = share_of(mpi->compute_ns, length) / (double)summary->ranks.count;
    summary->imbalance =
        fmax(1 / mpi->load_balance,
             mpi->is_matched ? share_of(summary->totals->steps_most_ns, summary->totals->steps_mean_ns) : 0) -
        1;
}

static delay_t delay_of(const summary_t *summary, uint32_t label, uint32_t rank)
{
    const labels_t *const labels = model_labels(summary->tally->model);
    const site_t *const blamed =
        label < summary->profile.blames.count ? summary->profile.blames.items[label].own : NULL;
    if (blamed)
        return (delay_t){blamed, "", blamed->function, rank};
    if (labels_get(labels, label)->kind == LABEL_BLOCK)
        return (delay_t){labels_own_frame(labels, label), "", NULL, rank};
    return (delay_t){labels_own_frame(labels, label),
                     input_name(summary->tally->input, labels_get(labels, label)->name),
                     label < summary->site_of_label.count ? summary->site_of_label.items[label] : NULL, rank};
}

static int by_wait(const void *left, const void *right)
{
    const mpi_wait_row_t *const a = left, *const b = right;
    return a->ns != b->ns ? COMPARE(b->ns, a->ns) : COMPARE(a->cause.rank, b->cause.rank);
}

static uintptr_t place_key(const site_t *frame, const char *call)
{
    return (frame ? (uintptr_t)(*call ? frame->label : frame->function) : 0) ^ (uintptr_t)call << 17;
}

static void add_waits(summary_t *summary)
{
    const tally_t *const tally = summary->tally;
    const labels_t *const labels = model_labels(tally->model);
    map_t rows = MAP_OF(mpi_wait_row_t);
    for (const map_entry_t *entry = NULL; (entry = map_next(&tally->mpi_waits, entry));) {
        const use_sums_t *const sums = entry->value;
        const uint32_t label = (uint32_t)entry->a;
        const mpi_wait_row_t named = {(wait_kind_t)(entry->a >> 32), labels_own_frame(labels, label),
                                      input_name(tally->input, labels_get(labels, label)->name),
                                      .cause = delay_of(summary, (uint32_t)entry->b, (uint32_t)(entry->b >> 32))};
        mpi_wait_row_t *const row =
            map_get(&rows, place_key(named.frame, named.call) * WAIT_KIND_COUNT + named.kind,
                    place_key(named.cause.frame, named.cause.call) * 1000003 + named.cause.rank);
        *row = (mpi_wait_row_t){named.kind,  named.frame,        named.call,
                                named.cause, row->ns + sums->ns, row->count + sums->count};
        summary->mpi.wait_ns[named.kind] += sums->ns;
        summary->mpi.all_wait_ns += sums->ns;
    }
    for (const map_entry_t *entry = NULL; (entry = map_next(&rows, entry));)
        VECTOR_PUSH(&summary->mpi.waits, *(const mpi_wait_row_t *)entry->value);
    VECTOR_SORT(&summary->mpi.waits, by_wait);
    map_free(&rows);
}

static int by_bytes(const void *left, const void *right)
{
    const traffic_t *const a = left, *const b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes)
           : a->from != b->from ? COMPARE(a->from, b->from)
                                : COMPARE(a->to, b->to);
}

void summary_add_mpi(summary_t *summary)
{
    const model_totals_t *const totals = summary->totals;
    summary->mpi.is_matched =
        totals->has_messages && !totals->stopped_matching && totals->unmatched <= totals->dependencies / 100;
    add_ranks(summary);
    add_waits(summary);
    for (const map_entry_t *entry = NULL; (entry = map_next(&summary->tally->traffic, entry));) {
        const use_sums_t *const sums = entry->value;
        VECTOR_PUSH(&summary->mpi.traffic, (traffic_t){(uint32_t)entry->a, (uint32_t)entry->b, sums->ns, sums->count});
    }
    VECTOR_SORT(&summary->mpi.traffic, by_bytes);
}

char *delay_words(const delay_t *cause)
{
    if (!cause->frame)
        return *cause->call ? xprintf("the code before %s", cause->call) : xstrdup("an unknown place");
    return xprintf("%s%s", *cause->call ? "the code before " : "", cause->frame->label);
}

static bool is_same_delay(const mpi_wait_row_t *a, const mpi_wait_row_t *b)
{
    return place_key(a->cause.frame, a->cause.call) == place_key(b->cause.frame, b->cause.call);
}

/* The code with the most waits charged to it, on all ranks together. Returns its longest row. */
static const mpi_wait_row_t *worst_cause(const mpi_summary_t *mpi, uint64_t *ns)
{
    map_t sums = MAP_OF(uint64_t);
    const mpi_wait_row_t *worst = &mpi->waits.items[0];
    for (size_t i = mpi->waits.count; i-- > 0;) {
        const mpi_wait_row_t *const row = &mpi->waits.items[i];
        const uint64_t sum = *(uint64_t *)map_get(&sums, place_key(row->cause.frame, row->cause.call), 0) += row->ns;
        worst = sum >= *ns ? row : worst;
        *ns = max_u64(*ns, sum);
    }
    map_free(&sums);
    return worst;
}

static void find_wait_state(summary_t *summary)
{
    static const char *const openings[WAIT_KIND_COUNT][2] = {
        [WAIT_LATE_SENDER] = {"A late sender",
                              "Shorten that work, send earlier, or compute while the message is on its way."},
        [WAIT_LATE_RECEIVER] = {"A late receiver", "Post the receive earlier, or send without blocking."},
        [WAIT_COLLECTIVE] = {"Ranks wait at a collective",
                             "Balance that work over the ranks in each step, or shorten it."}};
    const mpi_summary_t *const mpi = &summary->mpi;
    const double share = share_of(mpi->all_wait_ns, mpi->mpi_ns + mpi->compute_ns);
    if (share < 0.1 || !mpi->waits.count)
        return;
    uint64_t caused_ns = 0, by_rank_ns = 0;
    const mpi_wait_row_t *const row = worst_cause(mpi, &caused_ns);
    for (size_t i = 0; i < mpi->waits.count; i++)
        if (is_same_delay(&mpi->waits.items[i], row) && mpi->waits.items[i].cause.rank == row->cause.rank)
            by_rank_ns += mpi->waits.items[i].ns;
    char *const cause = delay_words(&row->cause);
    char *const who = by_rank_ns >= caused_ns - caused_ns / 4 ? xprintf("on rank %u", row->cause.rank)
                                                              : xstrdup("on one rank or another, by turns");
    /* Ranks that share cores are late for want of one, whatever code they happen to be in. */
    const bool is_crowded = summary->ns[PHASE_OFF_CPU] > mpi->all_wait_ns / 2 && summary->totals->kernel;
    add_finding(summary, wait_kind_names[row->kind].key, 1 + share, row->cause.subject,
                xprintf("%s: the ranks waited for each other for %s, %s of their time, most of all in %s at %s. %s of "
                        "that is due to %s, %s. %s%s",
                        openings[row->kind][0], TIME(mpi->all_wait_ns), SHARE(share), row->call,
                        row->frame ? row->frame->label : "an unknown place",
                        SHARE(share_of(caused_ns, mpi->all_wait_ns)), cause, who, openings[row->kind][1],
                        is_crowded ? " The ranks also waited for cores, which makes them late too." : ""));
    free(cause);
    free(who);
}

static uint64_t communication(const entry_t *entry)
{
    return role_is_mpi_call(entry->role) ? entry->sums.total_ns : 0;
}

void find_mpi(summary_t *summary)
{
    const mpi_summary_t *const mpi = &summary->mpi;
    const entry_t *const call = largest(&summary->spans, communication);
    find_wait_state(summary);
    if (call && summary->ranks.count) {
        char *const split = mpi->is_matched && mpi->has_efficiency
                                ? xprintf(" Of that time, %s was waiting for other ranks, and the rest "
                                          "transfer. The parallel efficiency is %s.",
                                          SHARE(fmin(1, share_of(mpi->all_wait_ns, mpi->mpi_ns))), SHARE(mpi->parallel))
                                : xstrdup("");
        add_finding(summary, "mpi_time", summary->mpi_share, NULL,
                    xprintf("The ranks spent %s of their time in MPI, most of all in %s (%s in %s call%s).%s",
                            SHARE(summary->mpi_share), call->label, TIME(call->sums.total_ns),
                            format_count(call->sums.count).text, call->sums.count == 1 ? "" : "s", split));
        free(split);
    }
    if (summary->imbalance < 0.1)
        return;
    const double overall = 1 / mpi->load_balance - 1;
    add_finding(summary, "mpi_imbalance", fmin(1, summary->imbalance), NULL,
                overall >= summary->imbalance / 2
                    ? xprintf("The ranks are out of balance: rank %d computed for %s, %s longer than the mean, and the "
                              "others wait for it in MPI.",
                              summary->busiest_rank->run->rank, TIME(summary->busiest_rank->compute_ns), SHARE(overall))
                    : xprintf("The ranks are out of balance by turns: in each step between collectives, the slowest "
                              "computes %s longer than the mean, though over the whole run they differ by only %s.",
                              SHARE(summary->imbalance), SHARE(overall)));
}
