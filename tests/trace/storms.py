"""Many threads and a signal handler record at once: nothing is torn, and emitted = written + lost."""

from harness import BUILD, SANITIZE, Case, main, run_info

SCALE = 20 if SANITIZE else 1
HAS_RSEQ = b"__rseq_offset" in (BUILD / "lib/libticktrail.so").read_bytes()  # not on an old glibc, or under TSan
METHODS = {"rseq": {}, "portable": {"TICKTRAIL_RING_METHOD": "portable"},
           "no rseq in libc": {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}, "monotonic": {"TICKTRAIL_CLOCK": "monotonic"}}


class Storms(Case):
    def storm(self, threads, each, timer_us, **env):
        env.setdefault("TICKTRAIL_BLOCK_TIMEOUT", "200s")
        result = self.trace("storm", threads, each // SCALE, timer_us, flags=["--format", "csv"], env=env)
        written, handled, lost = map(int, self.call("check_storm", result.run / "events.csv").stdout.split())
        self.assertEqual(written + lost, int(result.stdout))
        self.assertEqual(run_info(result.run)["totals"]["lost"], lost)
        (result.run / "events.csv").unlink()
        return result, handled, lost

    def test_every_event_is_written_or_counted(self):
        for method, env in METHODS.items():
            with self.subTest(method):
                result, _, _ = self.storm(200, 10000, 50, TICKTRAIL_ON_FULL="drop", **env)
                is_portable = not HAS_RSEQ or method in ("portable", "no rseq in libc")
                self.assertEqual(run_info(result.run)["rings"]["method"], "portable" if is_portable else "rseq")

    def test_a_tiny_ring_drops_and_counts_exactly(self):
        for method, env in METHODS.items():
            with self.subTest(method):
                result, _, lost = self.storm(200, 10000, 50, TICKTRAIL_ON_FULL="drop", TICKTRAIL_RING_SIZE="4K", **env)
                self.assertGreater(lost, 0)
                self.assertRegex(result.stderr, r"\Aticktrail: raise TICKTRAIL_RING_SIZE.*dropped")

    def test_a_tiny_ring_in_block_mode_loses_nothing(self):
        for method, env in METHODS.items():
            with self.subTest(method):
                result, handled, lost = self.storm(200, 400, 1000, TICKTRAIL_RING_SIZE="16K", **env)
                self.assertEqual(lost, 0)
                self.assertGreater(handled, 0)

    def test_block_mode_loses_none_of_20_million(self):
        _, handled, lost = self.storm(200, 100000, 200)
        self.assertEqual(lost, 0)
        self.assertGreater(handled, 0)


main()
