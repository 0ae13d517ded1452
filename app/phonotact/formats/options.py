"""What a file cannot say about itself."""

from dataclasses import dataclass, replace
from typing import Literal

from phonotact.errors import InputError
from phonotact.lazy import lazy

Format = Literal[
    "slf",
    "kaldi",
    "sausage",
    "mesh",
    "ctm",
    "htk",
    "textgrid",
    "elan",
    "allosaurus",
    "json",
    "subtitles",
    "tsv",
    "labels",
    "phones",
    "text",
]
NodeTime = Literal["start", "end"]


@dataclass(frozen=True)
class ReadOptions:
    format: Format | None = None
    charset: str | None = None
    recognizer: str | None = None
    symbols: str | None = None
    """The text of a Kaldi `words.txt` or `phones.txt`."""
    segments: str | None = None
    """The text of a Kaldi `segments` file."""
    times: str | None = None
    """The text of the bin times that go with Kaldi sausages."""
    frame_shift: float | None = None
    acoustic_scale: float | None = None
    node_time: NodeTime | None = None
    offset: float = 0.0
    tier: str | None = None
    units: Literal["words", "phones"] = "words"
    """Which level the caller wants from a file that holds both."""
    language: str | None = None
    """That of the words."""

    @lazy
    def of_phones(self) -> "ReadOptions":
        return replace(self, units="phones")

    def need_frame_shift(self) -> float:
        if self.frame_shift is None:
            raise InputError(
                "Kaldi's files count frames and do not say how long one is. Give `frame_shift`: "
                "0.01 for most models, 0.03 for chain models",
                needs="frame_shift",
            )
        return self.frame_shift

    def need_acoustic_scale(self) -> float:
        if self.acoustic_scale is None:
            raise InputError(
                "Kaldi's lattices do not say how to weigh their acoustic scores. Give "
                "`acoustic_scale`: about 0.083 for most models; for chain models 1, or 0.1 if "
                "they were decoded with --post-decode-acwt 10",
                needs="acoustic_scale",
            )
        return self.acoustic_scale


NO_OPTIONS = ReadOptions()
