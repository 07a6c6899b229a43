"""Feeds mutated input to sanitized parsers: `python fuzz_parsers.py ROUNDS FRAME`."""

import random
import sys

import numpy as np
import sanitized

SEEDS = [
    b"120,-0.5e-3,53.80000000000000001\r\n",
    b'"1,5";"2";  3,25 ;;\n',
    b"10:02:00.397 -> u:1,y:nan\n",
    b"[2026-03-14 10:02:11.5] (1, 2, ovf)\n",
    b"2026-03-14T10:02:11.5Z\t1\t1,234\n",
    b'{"time":1,"u":true,"a":{"y":[1,2]},"y":"3"}\n',
    b">u:1627:0.5\xc2\xa7V|g\n>y:1\n",
    b"120 u=1 y=2\n",
]
ALPHABET = b"0123456789+-.,;:=|\t \"'{}[]()>#eE\r\n\0\xff\xc2uy"


def mutated(rng, seeds):
    data = bytearray(b"".join(rng.choices(seeds, k=3)))
    for _ in range(rng.randrange(6)):
        at, size = rng.randrange(len(data) + 1), rng.randrange(4)
        piece = rng.choice(
            [rng.randbytes(size), bytes(rng.choices(ALPHABET, k=size)), data[at : at + size]]
        )
        data[at : at + rng.randrange(8)] = (
            piece * rng.choices([1, 30, 600, 20_000], [300, 30, 3, 1])[0]
        )
    return bytes(data)


def fuzz(rng, seeds):
    others = []
    scanner, frames, clock = (
        sanitized.LineScanner(others.append),
        sanitized.FrameScanner(),
        sanitized.Clock(1.5),
    )
    separator = rng.choice([b",", b";", b"\t", b" ", b"", b""])
    labels = rng.choice([(b"u", b"y"), (b"time", b"u", b"y")])
    places = rng.sample(range(len(labels)), len(labels))
    scanner.configure(separator, labels, places, rng.random() < 0.5, rng.choice([b"", b",", b"."]))
    for _ in range(5):
        data = mutated(rng, seeds)
        cut = rng.randrange(len(data) + 1)
        for piece in (data[:cut], data[cut:]):
            scanner.feed(piece)
            frames.feed(piece)
            sanitized.split(piece, separator)
    scanner.mark(0)
    assert scanner.lines == scanner.used + scanner.abandoned + scanner.blank + len(others)
    values, marks = scanner.take()
    clock.check(values, marks)
    noise = np.frombuffer(rng.randbytes(8 * len(marks))).reshape(-1, 1)
    sanitized.format_rows((*sanitized.split_columns(values, 0, 1), noise), marks, (b"ok",) * 256)
    return len(marks), frames.used


if __name__ == "__main__":
    generator, sound_frame = random.Random(0), bytes.fromhex(sys.argv[2])
    found = [fuzz(generator, [*SEEDS, b"\0" + sound_frame]) for _ in range(int(sys.argv[1]))]
    print(*np.sum(found, axis=0))
