"""Bash completes what --help says."""

import re
import shlex

import harness


class Completion(harness.Case):
    def complete(self, program, *words):
        words = [harness.program(program), *words]
        script = (f". {shlex.quote(str(harness.SOURCE))}/completion/ticktrail.bash; COMP_WORDS=({shlex.join(words)}); "
                  f'COMP_CWORD={len(words) - 1}; _ticktrail "$COMP_WORDS"; printf "%s\\n" "${{COMPREPLY[@]}}"')
        result = self.call("bash", "-c", script)
        self.assertEqual(result.stderr, "")
        return set(result.stdout.split())

    def test_every_subcommand_and_option(self):
        names = set(re.findall(r"^  (\w+)  ", self.call("ticktrail", "--help").stdout, re.M))
        self.assertEqual(self.complete("ticktrail", ""), names | {"--help", "--version"})
        for command in [["ticktraild"]] + [["ticktrail", name] for name in names]:
            options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", self.call(*command, "--help").stdout, re.M)
            self.assertEqual(self.complete(*command, "--"), {*options, "--help", "--version"}, command)

    def test_values(self):
        (self.dir / "folder").mkdir()
        (self.dir / "file").touch()
        for line, expected in [("ticktrail set --detail ", "full work spans off"),
                               ("ticktrail set --detail = s", "spans"),
                               ("ticktrail export --format vms", "vms-events vms-records"),
                               ("ticktrail export --stacks ", "samples path units spans"),
                               ("ticktrail units --format ", "csv jsonl text"),
                               ("ticktrail run --format ", "csv jsonl parquet none"),
                               ("ticktraild --io ", "auto io_uring plain"),
                               ("ticktraild --out f", "folder"),
                               ("ticktrail report --rows ", ""),
                               ("ticktrail report --json f", "file folder"),
                               ("ticktrail run --out folder --pthread -- mkfif", "mkfifo"),
                               ("ticktrail run --out = folder --pthread mkfif", "mkfifo"),
                               ("ticktrail run cat fi", "file"),
                               ("ticktrail run cat --o", "")]:
            self.assertEqual(self.complete(*line.split(" ")), set(expected.split()), line)


harness.main()
