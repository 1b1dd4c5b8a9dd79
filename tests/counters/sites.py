"""Sites at each grain, checked with addr2line."""

import shutil

import expectations
import harness


class Sites(harness.Case):
    def setUp(self):
        super().setUp()
        harness.need(shutil.which("addr2line"), "addr2line")

    def run_with(self, **env):
        return self.trace("sited", harness.program("libframe-256.so"), env=env).run

    @staticmethod
    def sites(run):
        return [event["site"] for event in harness.csv_events(run) if "site" in event]

    def test_a_call_site_is_one_frame(self):
        run = self.run_with()
        self.assertEqual([expectations.functions(run, site) for site in self.sites(run)],
                         [["leaf"]] * 6 + [["task"]] * 2)

    def test_call_paths_tell_callers_apart(self):
        expectations.check_paths(self, self.run_with(TICKTRAIL_SITES="call-path"))

    def test_call_paths_work_on_a_vps_stack(self):
        run = self.trace("paging_vps", env={"TICKTRAIL_SITES": "call-path", "TICKTRAIL_DETAIL": "work"}).run
        expectations.check_vp_paths(self, run)

    def test_function_grain_names_what_was_called(self):
        sites = self.sites(self.run_with(TICKTRAIL_SITES="function"))
        self.assertEqual(sites[:7], ["leaf"] * 6 + ["toy.suspend"])
        self.assertRegex(sites[7], r"^sited\+0x")

    def test_vertex_grain_gives_the_same_sites_wherever_modules_are_loaded(self):
        for number, grain in enumerate(("call-site", "call-path", "function")):
            run = self.run_with(VERTEX_GRAIN=str(number))
            self.assertEqual(harness.run_info(run)["sites"], grain)
            self.assertEqual(self.sites(run), self.sites(self.run_with(TICKTRAIL_SITES=grain)))


harness.main()
