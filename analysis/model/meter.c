/* Measures what a thread's counters and clocks advanced by while one VP ran. A VP has a single meter for its unit and
 * all its open spans, so suspending it takes the same time however many there are. */
#include "analysis/model/state.h"

#include "base/alloc.h"

/* CPU time is read again after 100 us. An event much later than that without it was not meant to have it. */
enum { CPU_READING_LASTS_NS = 1000000 };

/* Between two close readings the thread can only have run, so time off the CPU belongs just before a reading. */
void odometer_advance(const model_t *model, thread_t *thread, const event_t *event)
{
    odometer_t *const odometer = &thread->odometer;
    cpu_clock_t *const cpu = &thread->odometer_cpu;
    const uint64_t ns = elapsed(odometer->ns, event->ts), passed = elapsed(cpu->ts, event->ts);
    odometer->breaks += event->ts < odometer->ns || event->type == TT_STALL;
    odometer->ns += ns;
    if (has_cpu_reading(model, event) && !thread->after_stall) {
        const uint64_t reading = event->counters[model->cpu_counter];
        if (cpu->is_known && reading >= cpu->ns)
            odometer->off_ns += min_u64(ns, elapsed(reading - cpu->ns, passed));
        else
            odometer->no_cpu_time++;
        *cpu = (cpu_clock_t){true, event->ts, reading};
    } else {
        cpu->is_known &= passed <= CPU_READING_LASTS_NS && !thread->after_stall;
        odometer->no_cpu_time += !cpu->is_known;
    }
    /* The event after a stall took its reading before it. */
    thread->after_stall = event->type == TT_STALL;
}

/* `sign` is 1 or -1, and the sums wrap. */
static void odometer_add(odometer_t *sum, const odometer_t *part, uint64_t sign)
{
    sum->ns += sign * part->ns;
    sum->off_ns += sign * part->off_ns;
    sum->seen_ns += sign * part->seen_ns;
    sum->claimed_ns += sign * part->claimed_ns;
    sum->no_cpu_time += sign * part->no_cpu_time;
    sum->breaks += sign * part->breaks;
}

static void pass_edge(const run_state_t *run, const thread_t *thread, meter_t *meter, const event_t *event,
                      uint64_t sign)
{
    const uint32_t counted = event ? counters_of(event) : 0;
    for (size_t i = 0; i < INPUT_MAX_COUNTERS; i++) {
        if (counted >> i & 1)
            meter->skipped[i] += sign * event->counters[i];
        else
            meter->spoiled_at[i] = run->position;
    }
    odometer_add(&meter->skipped_odometer, &thread->odometer, sign);
    meter->skipped_odometer.breaks -= !event;
}

void meter_pause(const run_state_t *run, const thread_t *thread, vp_t *vp, bool unit_goes_on, const event_t *event)
{
    meter_t **const meter = &vp->owner.meter;
    if (!unit_goes_on && !vp->owner.top && !vp->owner.fragment) {
        free(*meter);
        *meter = NULL;
        return;
    }
    if (!*meter)
        *meter = xcalloc(1, sizeof **meter);
    if (!(*meter)->paused)
        pass_edge(run, thread, *meter, event, UINT64_MAX);
    (*meter)->paused = true;
}

void meter_resume(const run_state_t *run, const thread_t *thread, vp_t *vp, const event_t *event)
{
    if (vp->owner.meter && vp->owner.meter->paused) {
        pass_edge(run, thread, vp->owner.meter, event, 1);
        vp->owner.meter->paused = false;
        vp->owner.meter->tid = thread->lane.tid;
    } else if (vp->owner.top) { /* they began before it is known to have run */
        meter_pause(run, thread, vp, true, NULL);
        meter_resume(run, thread, vp, event);
    }
}

void meter_read(const run_state_t *run, const thread_t *thread, const meter_t *meter, const event_t *event,
                reading_t *reading)
{
    reading->position = run->position;
    reading->losses = run->losses;
    reading->ts = event->ts;
    reading->tid = event->tid;
    reading->is_paused = meter && meter->paused;
    reading->counters.measured = reading->is_paused ? 0 : counters_of(event);
    for (uint32_t i = 0; reading->counters.measured >> i; i++)
        if (reading->counters.measured >> i & 1)
            reading->counters.value[i] = event->counters[i] - (meter ? meter->skipped[i] : 0);
    if (!run->model->options.on_piece)
        return;
    reading->odometer = thread->odometer;
    if (meter)
        odometer_add(&reading->odometer, &meter->skipped_odometer, UINT64_MAX);
}

/* Readings only compare with the same thread's, unless the meter saw the VP move. */
static bool is_comparable(const meter_t *meter, const reading_t *start, const event_t *event)
{
    return !start->is_paused && (meter ? !meter->paused && meter->tid == event->tid : start->tid == event->tid);
}

void meter_since(const meter_t *meter, const reading_t *start, const event_t *event, deltas_t *deltas)
{
    deltas->measured = event && is_comparable(meter, start, event) ? start->counters.measured & counters_of(event) : 0;
    for (uint32_t i = 0; event && deltas->measured >> i; i++) {
        if (!(deltas->measured >> i & 1))
            continue;
        deltas->value[i] = event->counters[i] - (meter ? meter->skipped[i] : 0) - start->counters.value[i];
        if (deltas->value[i] >> 63 || (meter && meter->spoiled_at[i] > start->position))
            deltas->measured &= ~(1u << i);
    }
}

void piece_report(run_state_t *run, thread_t *thread, const meter_t *meter, const reading_t *start,
                  const event_t *event, piece_t *piece)
{
    const model_options_t *const options = &run->model->options;
    odometer_t reading = thread->odometer, *const used = &reading;
    if (meter)
        odometer_add(used, &meter->skipped_odometer, UINT64_MAX);
    odometer_add(used, &start->odometer, UINT64_MAX);
    if (!is_comparable(meter, start, event)) /* all that is known is the wall time */
        *used = (odometer_t){.ns = elapsed(start->ts, event->ts), .no_cpu_time = 1, .breaks = meter != NULL};
    meter_since(meter, start, event, &piece->counters);
    piece->end = event;
    piece->ns = min_u64(used->ns, event->ts);
    piece->off_ns = min_u64(used->off_ns, piece->ns);
    piece->has_cpu_time = !used->no_cpu_time;
    piece->is_sound = !used->breaks && start->losses == run->losses;
    piece->unseen_ns = elapsed(used->seen_ns, piece->ns);
    piece->unclaimed_ns = elapsed(used->claimed_ns, piece->ns);
    thread->odometer.seen_ns += piece->unseen_ns;
    thread->odometer.claimed_ns += options->on_piece(options->context, piece) ? piece->unclaimed_ns : 0;
}
