/* Linked into a copy of the collector, this plants a bug: a run with a mark named "poison" crashes it, and one
 * named "poison-for-helpers" crashes a helper thread. */
#include "daemon/source/labels.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

const label_t *real_add_name(labels_t *labels, tt_name_t name) __asm__("__real_labels_add_name");
const label_t *fragile_add_name(labels_t *labels, tt_name_t name) __asm__("__wrap_labels_add_name");

const label_t *fragile_add_name(labels_t *labels, tt_name_t name)
{
    const label_t *const label = real_add_name(labels, name);
    const bool is_for_helpers = label && !strcmp(label->plain, "poison-for-helpers");
    if (is_for_helpers && gettid() == getpid())
        pause();
    if (is_for_helpers || (label && !strcmp(label->plain, "poison")))
        raise(SIGABRT);
    return label;
}
