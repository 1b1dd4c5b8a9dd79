#include "cli/output/export/export.h"

#include "base/format.h"
#include "base/message.h"

void export_note_gaps(const input_t *input, const model_t *model)
{
    uint64_t lost = 0;
    for (size_t i = 0; i < input_run_count(input); i++)
        lost += input_run(input, i)->lost;
    if (lost)
        message("%s events were lost while recording, so the export has gaps", format_count(lost).text);
    const model_totals_t *const totals = model ? model_totals(model) : NULL;
    const uint64_t unpaired = totals ? totals->unpaired_units + totals->unpaired_spans + totals->broken_spans : 0;
    if (unpaired)
        message("%s units and spans are left out, since their start and end could not be paired",
                format_count(unpaired).text);
}
