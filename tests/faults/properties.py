"""Seeded random tests of the ring and the encoders. TT_SEEDS makes them longer."""

import itertools
import os
import re

import harness
import judges

SEEDS = range(int(os.environ.get("TT_SEEDS", 5)))


def printable(raw):
    """What docs/formats.md says becomes of a name, by Python's idea of UTF-8."""
    def escaped(match):
        return "".join(f"\\x{byte:02x}" for byte in match[0].encode(errors="surrogateescape"))
    return re.sub("[\0-\x1f\x7f-\x9f\udc80-\udcff]+", escaped, raw.decode(errors="surrogateescape"))


class Properties(harness.Case):
    def test_the_ring_gives_back_what_went_in_or_counts_it(self):
        for seed, method, clock in itertools.product(SEEDS, ("auto", "portable"), ("auto", "monotonic")):
            with self.subTest(seed=seed, method=method, clock=clock):
                self.call("ring_walk", seed,
                          env={"TICKTRAIL_RING_SIZE": "4K", "TICKTRAIL_RING_METHOD": method, "TICKTRAIL_CLOCK": clock,
                               "TICKTRAIL_COUNTERS": "page-faults,minor-faults,major-faults" if seed % 2 else "none"})

    def test_other_readers_get_back_what_was_encoded(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.call("encode_randomly", seed)
                events = harness.json_events(self.dir)
                names = (self.dir / "names").read_text().splitlines()
                rows = harness.csv_events(self.dir)
                self.assertEqual((len(rows), len(events)), (len(names), len(names)))
                for event, row, name in zip(events, rows, names):
                    self.assertEqual(row, event)
                    self.assertEqual(event.get("name", ""), printable(bytes.fromhex(name)))
                self.assertEqual({len(str(event["ts"])) for event in events}, set(range(1, 21)))
                self.assertNotRegex((self.dir / "events.csv").read_text(), r'(?m)^([^,\n]*,){7}"?[-=+@]')

    def test_duckdb_gets_from_parquet_what_the_text_has(self):
        # The signed columns wrap around, where no real event reaches.
        bits = {"seq": 64, "ts": 64, "tid": 32}
        for seed in SEEDS:
            self.call("encode_randomly", seed)
            rows = [{key: value % 2**bits[key] if key in bits else value for key, value in row.items()
                     if value is not None} for row in judges.duckdb("FROM 'events.parquet'", cwd=self.dir)]
            self.assertTrue(rows == harness.json_events(self.dir), seed)


if __name__ == "__main__":
    harness.main()
