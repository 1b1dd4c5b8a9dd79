"""What the collector's tests share: a reader of the live stream, and a program that records when told to."""

import subprocess

from harness import Case, read_jsonl, wait_for


class LiveCase(Case):
    def tail(self, *flags, wait=True):
        """Returns a function that gives the stream so far."""
        path = self.dir / f"tail{len(list(self.dir.glob('tail*')))}"
        readers = self.status()["readers"] if wait else 0
        with open(path, "wb") as output:
            self.start("ticktrail", "tail", *flags, stdout=output, stderr=subprocess.DEVNULL)
        if wait:
            wait_for(lambda: self.status()["readers"] > readers, "the reader")
        return lambda: read_jsonl(path)

    @staticmethod
    def until(stream, **fields):
        """The stream, once it has a line with these fields."""
        def arrived():
            lines = stream()
            return any(fields.items() <= line.items() for line in lines) and lines
        return wait_for(arrived, fields)

    def ticker(self, *wrapper, **env):
        return self.start(*(wrapper or ["ticker"]), env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def tick(self, ticker, name, count):
        ticker.stdin.write(f"{name} {count}\n")
        ticker.stdin.flush()
        self.assertEqual(ticker.stdout.readline(), f"{name} {count}\n")
