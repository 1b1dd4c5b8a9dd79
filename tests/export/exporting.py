"""What the tests of exports in other people's viewers share."""

import sys

import harness

sys.path += [str(harness.SOURCE / "tests" / area) for area in ("adapters", "profile", "report")]
import adapted  # noqa: E402, F401
import made  # noqa: E402
import profiling  # noqa: E402

HOSTILE = "a\"b\\c;<img src=x>é,'d"


class Case(made.Case, profiling.Case):
    def export(self, form, run, *flags):
        path = self.dir / f"{len(list(self.dir.glob('*.export')))}.{form}.export"
        self.call("ticktrail", "export", "--format", form, "--out", path, *flags, run)
        return path

    def record_planted(self):
        self.need_full_events()
        self.profile(*profiling.PINNED, self.build("gcc", "planted.c"), "futex")
        return self.out


def relay(**info):
    """Thread 11 wakes 12, which main joins. Thread 13 preempts 11, and is not on the path. Core = thread % 2."""
    events = made.Kernel(cpus=2).program(0, 10).fork(1, 10, 11).fork(1, 10, 12).fork(1, 10, 13)
    events.block(2, 10, "futex", "main;join").at(2, "switch_in", 12).block(3, 12, "read", "stage;fetch")
    events.work(3, 33, 11, "stage;first").preempt(33, 11).work(33, 78, 13, "decoy").block(78, 13, "pause")
    events.work(78, 88, 11, "stage;first").wake(88, 11, 12).block(89, 11, "pause")
    events.work(90, 110, 12, "stage;second").exit(110, 12)
    events.info.update(info)
    events.at(112, "switch_in", 10).exit(113, 10)
    return events.at(113, "switch_in", 11).exit(113, 11).at(113, "switch_in", 13).exit(113, 13)
