"""Clients that send rubbish or scribble on their segments, and the limits. A bystander's run must come through."""

import fcntl
import json
import mmap
import os
import random
import select
import signal
import socket
import struct
from pathlib import Path

import harness
import stage
from harness import wait_for
from stage import SMALL_RINGS

# From shm/segment.h and shm/ring.h.
MAGIC = b"tcktrail"
RING_COUNT, RING_BYTES, START_TICKS, CLOCK, HEADER_BYTES, RING_INDEX_BYTES = 24, 32, 48, 80, 1280, 256
SLOT_BYTES, KIND, SITE = 64, 12, 40
MODULES = 2048
SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW


def hello(version=1, oldest=1):
    return MAGIC + struct.pack("II", version, oldest)


class Case(stage.Case):
    def begin(self, *flags):
        self.daemon = self.collector(*flags)
        self.bystander = self.puppet("mark=10", name="puppet-static")
        self.filed("puppet-static.0", 10)

    def tearDown(self):
        self.tell(self.bystander, "mark=10")
        self.assertEqual(self.dismiss(self.bystander), "")
        self.lossless("puppet-static.0", 20)
        self.stop(self.daemon)

    def segment_of(self, puppet):
        path = next(fd for fd in Path(f"/proc/{puppet.pid}/fd").iterdir() if "memfd:ticktrail" in os.readlink(fd))
        with open(path, "r+b") as file:
            return mmap.mmap(file.fileno(), 0)


class Rubbish(Case):
    def setUp(self):
        super().setUp()
        self.begin()

    def reply_to(self, data, *descriptors):
        with self.connect() as connection, connection.makefile("rb") as lines:
            socket.send_fds(connection, [data], descriptors)
            return lines.readline().decode()

    def forged(self, at=0, patch=b"", seals=SEALS, size=None):
        real = self.segment_of(self.bystander)
        fd = os.memfd_create("forged", os.MFD_ALLOW_SEALING)
        self.addCleanup(os.close, fd)
        os.write(fd, real[:HEADER_BYTES])
        os.pwrite(fd, patch, at)
        os.ftruncate(fd, len(real) if size is None else size)
        fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
        return fd

    def test_requests_that_make_no_sense_get_an_error(self):
        for data in (b"GET / HTTP/1.1\r\n\r\n", b"\0" * 100, b"\xff" * 16, MAGIC, b"[]\n", b'{"request":7}\n',
                     b'{"request":"\xff\\u0000"}\n', b'{"a":' + b"[" * 9000 + b"\n", b"{" + b" " * 16383,
                     b'{"request":"tail","core":[[1]]}\n', b'{"request":"tail","arg":1e999}\n',
                     b'{"request":"set","run":"puppet-static.0"}\n'):
            self.assertIn("error", json.loads(self.reply_to(data)), data[:40])

    def test_segments_that_make_no_sense_are_refused_with_a_reason(self):
        idle = stage.descriptors(self.daemon.pid)
        with open(self.dir / "log") as ordinary:
            self.assertIn("not a sealed memfd", self.reply_to(hello(), *[ordinary.fileno()] * 20))
        for words, fd in (("not a sealed memfd", self.forged(seals=0)),
                          ("too short", self.forged(size=10)),
                          ("too short", self.forged(size=65536)),
                          ("cannot be mapped", self.forged(seals=SEALS | fcntl.F_SEAL_WRITE)),
                          ("no ticktrail header", self.forged(0, b"x")),
                          ("impossible size", self.forged(RING_COUNT, b"\xff" * 4)),
                          ("impossible size", self.forged(RING_BYTES, b"\x01")),
                          ("unknown settings", self.forged(CLOCK, b"\x09")),
                          ("clock is ahead", self.forged(START_TICKS, b"\xff" * 8))):
            self.assertIn(words, self.reply_to(hello(), fd))
        self.assertEqual(self.status()["refused"], 10)
        wait_for(lambda: stage.descriptors(self.daemon.pid) <= idle, "their descriptors to be closed")

    def test_a_version_that_is_too_new(self):
        self.assertRegex(self.reply_to(hello(9, 9), self.forged()), "version 9.*upgrade ticktraild")

    def test_silent_connections_hold_up_nobody(self):
        for connection in [self.connect() for _ in range(50)]:
            connection.send(b"{")
        self.call("puppet", "mark=10")
        self.lossless("puppet.0", 10)


class RubbishOnPlainIo(Rubbish):
    io = "plain"


class Scribbles(Case):
    def test_each_kind_of_damage_ends_the_run_with_its_reason(self):
        self.begin()
        core = min(os.sched_getaffinity(0))
        cases = (("indices were overwritten", "head", 0, b"\x07"), ("indices were overwritten", "head", 6, b"\x01"),
                 ("indices were overwritten", "head", 8, b"\xff" * 8), ("unknown type", "slot", KIND, b"\x3f"),
                 ("clock ran backwards", "slot", 7, b"\x7f"))
        for number, (words, part, offset, patch) in enumerate(cases):
            puppet = self.puppet("mark=10", env={**SMALL_RINGS, "TICKTRAIL_RING_METHOD": "auto"},
                                 preexec_fn=lambda: os.sched_setaffinity(0, {core}))
            self.filed(f"puppet.{number}", 10)
            stage.freeze(self.daemon)
            self.tell(puppet, "mark=10")
            segment = self.segment_of(puppet)
            rings = struct.unpack_from("I", segment, RING_COUNT)[0]
            ring = next(i for i in range(rings) if any(segment[HEADER_BYTES + i * RING_INDEX_BYTES:][:8]))
            at = offset + (HEADER_BYTES + ring * RING_INDEX_BYTES if part == "head" else
                           len(segment) - (rings - ring) * 4096 + 15 * SLOT_BYTES)
            segment[at:at + len(patch)] = patch
            self.dismiss(puppet)
            self.daemon.send_signal(signal.SIGCONT)
            self.assertEqual(stage.marks(self.whole(f"puppet.{number}", "incomplete"))[:10], list(range(10)))
            self.assertIn(words, harness.run_info(self.out / f"puppet.{number}")["reason"])

    def test_random_damage_while_it_is_read(self):
        self.begin()
        self.tail()
        for seed in range(8):
            chance = random.Random(seed)
            puppet = self.puppet("mark=10", env={"TICKTRAIL_RING_SIZE": "64K"})
            self.filed(f"puppet.{seed}", 10)
            segment = self.segment_of(puppet)
            self.ask(puppet, "pace=20000")
            slots = struct.unpack_from("I", segment, RING_COUNT)[0] * 65536
            for _ in range(5000):
                at = chance.randrange(20000) if chance.random() < seed / 20 else -1 - chance.randrange(slots)
                segment[at] = chance.randrange(256)
            stage.kill(puppet)
            self.whole(f"puppet.{seed}", harness.run_info(self.ended(f"puppet.{seed}"))["state"])


class ModuleTables(Case):
    def forge(self, puppet, blobs):
        """Fills the end of the module table. Returns the segment, and where the last blob is."""
        segment = self.segment_of(puppet)
        rings = struct.unpack_from("I", segment, RING_COUNT)[0]
        names = HEADER_BYTES + rings * RING_INDEX_BYTES + 2 * (512 + 64 * rings) + 4 * MODULES
        for index, blob in enumerate(blobs, MODULES - len(blobs)):
            name = 0x10000 + index * 1025
            at = names + 4 * name + 4
            segment[at - 4:at + len(blob)] = struct.pack("I", (name * 0x9e3779b1 | 1 << 31) & 0xffff0000 |
                                                         len(blob)) + blob
            struct.pack_into("I", segment, names - 4 * (MODULES - index), name)
        return segment, at

    def test_the_longest_paths_that_all_but_match(self):
        self.begin()
        puppet = self.puppet("mark=10")
        self.filed("puppet.0", 10)
        stage.freeze(self.daemon)
        self.forge(puppet, [bytes(16) + b"\1" * 4000 + b"%d/same" % number for number in range(2000)])
        self.daemon.send_signal(signal.SIGCONT)
        self.dismiss(puppet)
        self.lossless("puppet.0", 10)
        self.assertLess((self.out / "puppet.0/run.json").stat().st_size, 2 << 20)
        names = [module["name"] for module in harness.run_info(self.out / "puppet.0")["modules"]]
        self.assertEqual((names[0], names.count("same"), len(set(names))), ("puppet", 1, len(names)))
        self.assertEqual(self.log().count("module table"), 1)

    def test_a_malformed_entry_is_read_once_however_many_sites_name_it(self):
        self.begin()
        core, count = min(os.sched_getaffinity(0)), 50000
        puppet = self.puppet("mark=1", env={"TICKTRAIL_RING_SIZE": "4M", "TICKTRAIL_COUNTERS": "none"},
                             preexec_fn=lambda: os.sched_setaffinity(0, {core}))
        self.filed("puppet.0", 1)
        stage.freeze(self.daemon)
        self.tell(puppet, f"mark={count - 1}")
        segment, last = self.forge(puppet, [b"\xff" * 16 + b"/mended" * 500] * 2000)
        rings = struct.unpack_from("I", segment, RING_COUNT)[0]
        for ring in range(rings):
            for slot in range(count):
                struct.pack_into("Q", segment, len(segment) - ((rings - ring) << 22) + slot * SLOT_BYTES + SITE,
                                 1 << 62 | (MODULES - 1) << 48 | slot)
        self.daemon.send_signal(signal.SIGCONT)
        self.filed("puppet.0", count)
        segment[last:last + 16] = bytes(16)
        self.dismiss(puppet)
        self.lossless("puppet.0", count)
        self.assertNotIn("mended", (self.out / "puppet.0/run.json").read_text())


class Limits(Case):
    def refusal(self, **options):
        """What a program is told. It runs on."""
        puppet = self.puppet("mark=10", **options)
        wait_for(lambda: self.status()["refused"], "the refusal")
        self.tell(puppet, "mark=10")
        said = self.dismiss(puppet)
        self.assertRegex(said, r"\Aticktrail: the collector refused this run: [^{\n]*Running untraced.\n\Z")
        self.assertIn(f"refused pid {puppet.pid}", self.log())
        return said

    def test_runs(self):
        self.begin("--max-runs", "1")
        self.assertIn("--max-runs", self.refusal())

    def test_segment_size(self):
        self.begin("--max-mapped", "4G")
        self.assertIn("--max-mapped", self.refusal(env={"TICKTRAIL_RING_SIZE": "4G"}))

    def test_readers(self):
        self.begin("--max-readers", "1")
        self.tail()
        self.assertIn("--max-readers", self.call("ticktrail", "tail", status=1).stderr)

    def test_connections(self):
        self.begin("--max-runs", "2", "--max-readers", "1")
        crowd = [self.connect() for _ in range(200)]
        self.assertIn(b"too many connections", crowd[-1].recv(100))
        puppet = self.puppet("mark=10")
        wait_for(lambda: self.tell(puppet, "mark=1") and select.select([puppet.stderr], [], [], 0)[0], "its complaint")
        for connection in crowd:
            connection.close()
        wait_for(lambda: self.call("ticktrail", "status", status=None).returncode == 0, "room")
        count = self.attach(puppet)
        self.assertIn("too many connections", self.dismiss(puppet))
        self.whole("puppet.0", emitted=count)


if __name__ == "__main__":
    harness.main()
