"""Whisper's files: where they come from, whether they are sound, and what they hold."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

from safetensors import SafetensorError, safe_open

from phonotact.arrays import FloatArray
from phonotact.audio import runtime
from phonotact.errors import ModelError
from phonotact.lazy import lazy

BASE = "whisper-base"
WEIGHTS, CONFIG, VOCABULARY = "model.safetensors", "generation_config.json", "vocab.json"

_REVISIONS = {
    "whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    BASE: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
_BASE_SHA256 = {
    WEIGHTS: "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    CONFIG: "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4",
}
FINGERPRINT = _BASE_SHA256[WEIGHTS][:12]

# The vocabulary writes printable bytes as themselves, and the others from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(code): byte for code, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}), 256)
}


@cache
def token_bytes(text: str) -> bytes:
    """A token's part of the UTF-8 text, from its entry in the vocabulary."""
    return bytes(_BYTE_OF[character] for character in text)


class _Weights(Mapping[str, FloatArray]):
    """Each array is read when it is asked for, so that the whole file is never in memory."""

    def __init__(self, path: Path) -> None:
        self._file = cast(Any, safe_open(path, "numpy"))
        names = self._file.keys()
        self._names = {name.removeprefix("model."): name for name in names}

    def __getitem__(self, name: str) -> FloatArray:
        array: FloatArray = self._file.get_tensor(self._names[name])
        return array

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Checkpoint:
    """A multilingual Whisper in the layout of Hugging Face: one of OpenAI's, a folder, or both."""

    name: str | None
    """Such as `whisper-base`."""
    folder: Path | None = None

    @property
    def _setting(self) -> str:
        return "PHONOTACT_WHISPER" if self.name == BASE else "PHONOTACT_RECOGNIZER"

    def path(self, file: str) -> Path:
        if self.folder and (self.folder / file).is_file():
            return self.folder / file
        # Language identification needs no vocabulary, so a folder made for it may have none.
        if self.folder and not (self.name and file == VOCABULARY):
            cause = (
                f"{self.folder} has no {file}. It must hold {WEIGHTS}, {CONFIG} and {VOCABULARY}"
            )
            raise ModelError(f"{cause} of openai/{self.name or 'whisper-SIZE'}", self._setting)
        try:
            return runtime.fetch(
                f"openai/{self.name}", _REVISIONS.get(str(self.name), "main"), file
            )
        except Exception as error:  # its HTTP client's errors have no common class
            raise ModelError(
                f"{file} of openai/{self.name} could not be fetched from Hugging Face "
                f"({type(error).__name__}). Put its {WEIGHTS}, {CONFIG} and {VOCABULARY} in a "
                f"folder, and name that in {self._setting}"
            ) from None

    @property
    def identity(self) -> str:
        """Which checkpoint this is, whatever its files hold now."""
        return f"{self.name} {self.folder and self.folder.resolve()}"

    @lazy
    def stamp(self) -> str:
        """It changes when the weights or the configuration do, and is quicker than their digest."""
        files = (self.path(file).stat() for file in (WEIGHTS, CONFIG))
        return str([(file.st_size, file.st_mtime_ns) for file in files])

    @lazy
    def _is_base(self) -> bool:
        """Our own models were trained on exactly these weights."""
        for file, expected in _BASE_SHA256.items():
            path = self.path(file)
            try:
                digest = runtime.sha256(path)
            except OSError as error:
                raise ModelError(f"{path} cannot be read: {error.strerror}") from None
            if digest != expected:
                raise ModelError(
                    f"{path} is damaged, or is not that of openai/{BASE} at revision "
                    f"{_REVISIONS[BASE][:7]}: its SHA-256 differs. Delete it and fetch it again"
                )
        return True

    @property
    def weights(self) -> Mapping[str, FloatArray]:
        if self.name == BASE:
            _ = self._is_base
        try:
            weights = _Weights(path := self.path(WEIGHTS))
            weights["encoder.layer_norm.weight"]
        except (OSError, KeyError, TypeError, SafetensorError) as error:
            cause = f"{path} does not hold Whisper's weights in 16- or 32-bit floats ({error})"
            raise ModelError(cause, self._setting) from None
        return weights

    @lazy
    def config(self) -> dict[str, Any]:
        config = self._json(CONFIG)
        if not config.get("lang_to_id"):
            cause = f"{self.path(CONFIG)} lists no languages. Use a multilingual Whisper"
            raise ModelError(cause, self._setting)
        return config

    @lazy
    def language_tokens(self) -> dict[str, int]:
        return {name.strip("<|>"): token for name, token in self.config["lang_to_id"].items()}

    def token_texts(self) -> list[str]:
        """Each token up to the end token, which is empty. `token_bytes` decodes one."""
        texts = {token: text for text, token in self._json(VOCABULARY).items()}
        in_order = [texts.get(token, " ") for token in range(self.config["eos_token_id"])]
        if not set("".join(in_order)) <= _BYTE_OF.keys():
            cause = f"{self.path(VOCABULARY)} is not the vocabulary of this Whisper"
            raise ModelError(cause, self._setting)
        return [*in_order, ""]

    def _json(self, file: str) -> dict[str, Any]:
        path = self.path(file)
        try:
            return dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"{path} cannot be read ({error})", self._setting) from None
