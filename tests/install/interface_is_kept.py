"""Nothing that the baseline has is gone or changed. Additions pass; scripts/refresh-baseline takes them in."""

import re

import harness
import installing
import interface
import json_keys


class Interface(harness.Case):
    def differences(self, old, new):
        (self.dir / "old").write_text(old)
        (self.dir / "new").write_text(new)
        result = self.call("abidiff", "--no-added-syms", "--no-default-suppression", "--suppressions",
                           interface.BASELINE / "allowed.abignore", "old", "new", status=None)
        return f"status {result.returncode}\n{result.stdout}{result.stderr}" if result.returncode else ""

    def test_libraries_keep_their_abi(self):
        installing.need_programs("abidw", "abidiff")
        for library in interface.LIBRARIES:
            now = interface.abi(library)
            self.assertIn("<function-decl", now, "the library has no debug information")
            differences = self.differences((interface.BASELINE / f"{library}.abi").read_text(), now)
            self.assertFalse(differences, differences)

    def test_the_comparison_minds_all_but_additions(self):
        installing.need_programs("abidiff")
        whole = (interface.BASELINE / "libticktrail-runtime.abi").read_text()
        one_call = r"(?s)<elf-symbol name='tt_wake'.*?/>|<function-decl name='tt_wake'.*?</function-decl>"
        fewer = re.sub(one_call, "", whole)
        self.assertEqual(self.differences(fewer, whole), "")
        self.assertIn("tt_wake", self.differences(whole, fewer))
        grown = whole.replace("name='tt_mutex' size-in-bits='", "name='tt_mutex' size-in-bits='1")
        self.assertIn("tt_mutex", self.differences(whole, grown))
        self.assertIn("tt_run", self.differences(whole, whole.replace("TICKTRAIL_0.1", "TICKTRAIL_0.2")))

    def test_names_and_constants_stay(self):
        promised = (interface.BASELINE / "names.txt").read_text().splitlines()
        self.assertIn("flag ticktrail run --out", promised)
        self.assertEqual(set(promised) - set(interface.names()), set())

    def test_json_keys_stay(self):
        promised = set((interface.BASELINE / "keys.txt").read_text().splitlines())
        self.assertLessEqual({"path run.json .totals.lost", "key variance cause"}, promised)
        self.assertEqual(promised - set(json_keys.keys()), set())


harness.main()
