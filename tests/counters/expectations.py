"""Checks of a run folder that the host's tests and the emulated machine's share."""

import subprocess

import harness


def stretches(events, opening, closing, counter):
    """(opening event, the counter's change or None) for each pair of such events on one thread."""
    opened = {}
    for event in events:
        if event["type"] == opening:
            opened[event["tid"]] = event
        elif event["type"] == closing:
            start = opened.pop(event["tid"])
            yield start, event[counter] - start[counter] if counter in start and counter in event else None


def notes(run, key):
    return {entry["name"]: entry.get("note", "") for entry in harness.run_info(run).get(key, [])}


def counter_columns(run):
    heading = (run / "events.csv").read_text().partition("\n")[0].split(",")
    return heading[heading.index("arg") + 1:]


def check_thousand_faults(case, run):
    """Of `counted pages`. A ring's page or a page of the library may have its first touch inside the span."""
    faults = [change for start, change in stretches(harness.csv_events(run), "begin", "end", "page-faults")
              if start["arg"] == 1000]
    case.assertTrue(faults and all(1000 <= count <= 1003 for count in faults), faults)


def check_moving_vps(case, run):
    """Of `paging_vps`: each unit shows its own VP's pages, on whichever thread it ran."""
    events = harness.csv_events(run)
    touched = {(event["vp"], event["unit"]): event["arg"] for event in events if event["type"] == "mark"}
    threads = {}
    for start, faults in stretches(events, "work_start", "work_end", "page-faults"):
        pages = touched.pop((start["vp"], start["unit"]), None)
        if pages:
            case.assertTrue(pages <= faults < pages + 20, f"{faults} faults for {pages} pages at {start}")
            threads.setdefault(start["vp"], set()).add(start["tid"])
    case.assertEqual((touched, len(threads)), ({}, 5))
    case.assertTrue(any(len(tids) > 1 for tids in threads.values()), "no VP moved")


def functions(run, site, addr2line="addr2line"):
    """The function that holds each frame of a site, according to binutils."""
    paths = {module["name"]: module["path"] for module in harness.run_info(run)["modules"]}
    names = []
    for frame in site.split(";"):
        module, offset = frame.rsplit("+", 1)
        if module.startswith("libc."):  # the emulated machine's is not at that path here
            names.append(module)
            continue
        lines = subprocess.check_output([addr2line, "-fie", paths[module], hex(int(offset, 16) - 1)], text=True)
        names.append(lines.splitlines()[-2].split(".")[0])
    return names


def check_paths(case, run, addr2line="addr2line"):
    """Of `sited` at call-path grain."""
    paths = [functions(run, event["site"], addr2line) for event in harness.csv_events(run) if "site" in event]
    starts = [["leaf", "left", "main"], ["leaf", "left", "main"], ["leaf", "right", "main"], ["leaf"] + ["deep"] * 9,
              ["leaf", "handle"], ["leaf", "call_back", "main"], ["task", "main"], ["task"]]
    case.assertEqual([path[:len(start)] for path, start in zip(paths, starts)], starts)
    case.assertEqual((len(paths[3]), len(paths[7])), (10, 1))


def check_vp_paths(case, run, addr2line="addr2line"):
    """Of `paging_vps` at call-path grain."""
    sites = {event["site"] for event in harness.csv_events(run)
             if event.get("name") in ("pages", "thread.yield") and event["type"] in ("mark", "work_end")}
    case.assertEqual([functions(run, site, addr2line)[:2] for site in sites], [["touch_and_yield", "pager"]] * 2)
