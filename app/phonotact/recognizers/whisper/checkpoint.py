"""Whisper's files: where they come from, whether they are sound, and what they hold."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from phonotact.arrays import FloatArray
from phonotact.audio import runtime
from phonotact.errors import ModelError
from phonotact.lazy import lazy

BASE = "whisper-base"
WEIGHTS, CONFIG, VOCABULARY = "model.safetensors", "generation_config.json", "vocab.json"
_SHARDS, _TOKENIZER, _ADDED = f"{WEIGHTS}.index.json", "tokenizer.json", "added_tokens.json"

_REVISIONS = {
    "whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    BASE: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
}
_BASE_SHA256 = {
    WEIGHTS: "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    CONFIG: "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4",
}
FINGERPRINT = _BASE_SHA256[WEIGHTS][:12]

_TELLING_WEIGHTS = (
    "encoder.layers.0.self_attn.v_proj.weight",
    "decoder.layers.0.encoder_attn.v_proj.weight",
)
"""Fine-tuning changes at least one of these, even with a frozen encoder or with LoRA."""
_NAME_OF_DIGEST = {
    "7e4488b27659": BASE,
    "2d7848d405b2": "whisper-small",
    "352b5a3c7b6d": "whisper-large-v3-turbo",
}

_PROMPT_FIELDS = {"decoder_start_token_id", "lang_to_id", "no_timestamps_token_id", "task_to_id"}
_LANGUAGE_TOKEN = re.compile(r"<\|[a-z]{2,3}\|>")
_ENGLISH_ONLY_END = 50256
_NOT_SPEECH = re.compile(
    rb" ?-?[]\"#()*+/:;<=>@[\\^_`{|}~]+'?| [-']| ?--+"
    rb"| ?(\xe2\x99[\xa9-\xaf]?|\xe3\x80[\x8c-\x8f])+"  # in UTF-8, notes and corner brackets
)
"""Brackets, dashes and musical notes, with which subtitles describe sounds and name speakers."""

# The vocabulary writes printable bytes as themselves, and the others from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(code): byte for code, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}), 256)
}


@cache
def token_bytes(text: str) -> bytes:
    """A token's part of the UTF-8 text, from its entry in the vocabulary."""
    return bytes(_BYTE_OF[character] for character in text)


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
            mend = f"It must hold {WEIGHTS}, {CONFIG} and {VOCABULARY} of openai/{self.name}"
            if not self.name:
                mend = (
                    "Merge any adapter, and save the model and its processor there with "
                    "save_pretrained(), as safetensors"
                )
            raise ModelError(f"{self.folder} has no {file}. {mend}", self._setting)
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

    def _has(self, file: str) -> bool:
        """Whether a user's own folder has it."""
        return bool(not self.name and self.folder and (self.folder / file).is_file())

    @lazy
    def _shards(self) -> list[Path]:
        if self._has(WEIGHTS) or not self._has(_SHARDS):
            return [self.path(WEIGHTS)]
        names = {*self._json(_SHARDS).get("weight_map", {}).values()}
        return [self.path(name) for name in sorted(names)]

    @property
    def identity(self) -> str:
        """Which checkpoint this is, whatever its files hold now."""
        return f"{self.name} {self.folder and self.folder.resolve()}"

    @lazy
    def stamp(self) -> str:
        """It changes when the weights or the configuration do, and is quicker than their digest."""
        files = [path.stat() for path in self._shards]
        return str([self.config, *((file.st_size, file.st_mtime_ns) for file in files)])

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
        from phonotact.recognizers.whisper.weights import Weights  # noqa: PLC0415

        if self.name == BASE:
            _ = self._is_base
        try:
            weights = Weights(self._shards)
            for name in _TELLING_WEIGHTS:
                weights[name]
        except (OSError, KeyError, TypeError, SafetensorError) as error:
            place = self.folder or self._shards[0]
            cause = f"{place} does not hold Whisper's weights in 16- or 32-bit floats ({error})"
            raise ModelError(cause, self._setting) from None
        return weights

    @property
    def original(self) -> str | None:
        """The name of OpenAI's model that this is, if it is known, even as a copy in a folder."""
        if self.name:
            return self.name
        weights = self.weights
        telling = b"".join(weights[name].tobytes() for name in _TELLING_WEIGHTS)
        return _NAME_OF_DIGEST.get(hashlib.sha256(telling).hexdigest()[:12])

    @lazy
    def config(self) -> dict[str, Any]:
        """`generation_config.json` as OpenAI's is, whatever Transformers left out of it."""
        saved = self._json(CONFIG) if self.name or self._has(CONFIG) else {}
        config = {key: value for key, value in saved.items() if value not in (None, [], {})}
        if not config.keys() >= _PROMPT_FIELDS:
            config = self._prompt_tokens() | config
        # Whisper's end token comes just before its start token. The file may list several.
        end = config["eos_token_id"] = config.get("decoder_start_token_id", 0) - 1
        if end == _ENGLISH_ONLY_END or not config.keys() >= _PROMPT_FIELDS:
            cause = f"{self.folder} lists no languages. Use a multilingual Whisper"
            raise ModelError(f"{cause}, with its {CONFIG} or {_TOKENIZER}", self._setting)
        if "suppress_tokens" not in config:
            pieces = enumerate(map(token_bytes, self._texts_before(end)))
            config["suppress_tokens"] = [k for k, piece in pieces if _NOT_SPEECH.fullmatch(piece)]
        return config

    def _prompt_tokens(self) -> dict[str, Any]:
        """`_PROMPT_FIELDS` from the tokenizer's files; or nothing."""
        ids = self._json(_ADDED) if self._has(_ADDED) else {}
        if self._has(_TOKENIZER):
            added = self._json(_TOKENIZER).get("added_tokens", [])
            ids |= {token["content"]: token["id"] for token in added}
        if not ids.keys() >= {"<|startoftranscript|>", "<|notimestamps|>", "<|transcribe|>"}:
            return {}
        return {
            "decoder_start_token_id": ids["<|startoftranscript|>"],
            "lang_to_id": {text: ids[text] for text in ids if _LANGUAGE_TOKEN.fullmatch(text)},
            "no_timestamps_token_id": ids["<|notimestamps|>"],
            "task_to_id": {"transcribe": ids["<|transcribe|>"]},
        }

    @lazy
    def language_tokens(self) -> dict[str, int]:
        return {name.strip("<|>"): token for name, token in self.config["lang_to_id"].items()}

    def token_texts(self) -> list[str]:
        """Each token up to the end token, which is empty. `token_bytes` decodes one."""
        return [*self._texts_before(self.config["eos_token_id"]), ""]

    def _texts_before(self, end_token: int) -> list[str]:
        if self._has(_TOKENIZER) and not self._has(VOCABULARY):
            file, ids = _TOKENIZER, self._json(_TOKENIZER).get("model", {}).get("vocab", {})
        else:
            file, ids = VOCABULARY, self._json(VOCABULARY)
        texts = {token: text for text, token in ids.items()}
        in_order = [texts.get(token, " ") for token in range(end_token)]
        if not set("".join(in_order)) <= _BYTE_OF.keys():
            cause = f"{self.path(file)} is not the vocabulary of this Whisper"
            raise ModelError(cause, self._setting)
        return in_order

    def _json(self, file: str) -> dict[str, Any]:
        path = self.path(file)
        try:
            return dict(json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"{path} cannot be read ({error})", self._setting) from None
