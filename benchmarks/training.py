"""Training each part. The language part also gets ten copies of its data, under other names."""

import gzip
import io
import tarfile

from benchmarks.harness import duration, phonotact, show
from phonotact.formats.folders import files
from phonotact.formats.text import inflate, recording_id

COPIES = 10


def multiply(source, target):
    target.mkdir()
    prefixes = [b"c%d" % k for k in range(COPIES)]
    for path in [source / "utt2lang", *source.glob("*.ctm.gz")]:
        lines = inflate(path.read_bytes()).splitlines(keepends=True)
        copies = b"".join(prefix + line for prefix in prefixes for line in lines)
        (target / path.name).write_bytes(gzip.compress(copies, 1))
    pairs = [line.split() for line in (source / "utt2spk").read_bytes().splitlines()]
    copies = (b"%s%s %s%s\n" % (p, id_, p, speaker) for p in prefixes for id_, speaker in pairs)
    (target / "utt2spk").write_bytes(b"".join(copies))
    with tarfile.open(target / "en-us.lattices.tar", "w") as tar:
        for name, text in files(source / "en-us.lattices.tar.xz"):
            packed = gzip.compress(text, 1)
            for prefix in prefixes:
                member = tarfile.TarInfo(f"{prefix.decode()}{recording_id(name)}.slf.gz")
                member.size = len(packed)
                tar.addfile(member, io.BytesIO(packed))


def main(data, scratch, _options):
    lid, out = data / "lid", ("--out", scratch / "model")
    language = "train", "language", "--dev", lid / "dev", *out
    costs = {"train language": phonotact(*language, lid / "train")}
    costs["train terms"] = phonotact("train", "terms", data / "std/train", *out)
    multiply(lid / "train", scratch / "more")
    costs[f"train language, {COPIES} copies"] = phonotact(*language, scratch / "more")
    rows = [[name, duration(cost.cpu_s), f"{cost.peak_mb:.0f} MB"] for name, cost in costs.items()]
    show("Training", ["", "CPU", "memory"], rows)
