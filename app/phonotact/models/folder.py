"""Loading and saving a model folder.

It has up to one language part, and any number of terms parts, each for its recognizer and language.
The starter also has the CTC part, which serves every folder.
"""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numpy as np

from phonotact.bundled import STARTER
from phonotact.decoded.channel import DecodedChannel
from phonotact.errors import ModelError
from phonotact.gate.inputs import InputType
from phonotact.language.corpus import Reference
from phonotact.language.model import LanguageIdModel
from phonotact.lattice import Origin
from phonotact.models import codec
from phonotact.models.language_schema import LANGUAGE_MODEL, REFERENCES
from phonotact.models.terms_schema import CTC_MODEL, TERMS_MODEL
from phonotact.terms.ctc.model import CtcModel
from phonotact.terms.model import TermsModel

T = TypeVar("T")

FORMAT = 2
"""Format 1 has one terms part where this has a list."""

WITH_DECODER, ALONE = "w", "s"
"""The last letters of the ids of the CTC part's terms parts. No digest has them."""

_MANIFEST = "manifest.json"
_SCHEMAS = {
    "language": LANGUAGE_MODEL,
    "references": REFERENCES,
    "terms": TERMS_MODEL,
    "ctc": CTC_MODEL,
}
_FILES = {"language": ("language", "references"), "terms": ("terms",), "ctc": ("ctc",)}

Manifest = dict[str, Any]


@dataclass(frozen=True)
class ModelPart(Generic[T]):
    """The language part or a terms part. Its file is read when `model` is first used."""

    folder: Path
    name: str
    manifest: Manifest

    @property
    def id(self) -> str:
        """A digest of the content."""
        return str(self.manifest["id"])

    @cached_property
    def model(self) -> T:
        return cast(T, _read(self.folder, self.name, self.id))

    def references(self) -> list[Reference]:
        return cast(list[Reference], _read(self.folder, "references", self.id))


@dataclass(frozen=True)
class _CtcTermsPart(ModelPart[TermsModel]):
    """The CTC part as a terms part, for posteriors with a decoder's words or without."""

    ctc: ModelPart[CtcModel]
    starter: ModelPart[TermsModel]
    has_decoder: bool

    @property
    def id(self) -> str:
        return self.ctc.id[:-1] + (WITH_DECODER if self.has_decoder else ALONE)

    @cached_property
    def model(self) -> TermsModel:
        return self.ctc.model.terms_model(self.starter.model, has_decoder=self.has_decoder)


@dataclass(frozen=True)
class Models:
    folder: Path | None
    language: ModelPart[LanguageIdModel]
    all_terms: tuple[ModelPart[TermsModel], ...]
    ctc: ModelPart[CtcModel]

    def __reduce__(self) -> tuple[object, tuple[Path | None]]:
        """Sent to a worker process, it becomes that process's own."""
        return load_once, (self.folder,)

    @cached_property
    def ctc_terms(self) -> tuple[ModelPart[TermsModel], ...]:
        """The terms parts for posteriors alone, and with a decoder's words."""
        starter = self.terms if self.terms.folder == STARTER else load_once(None).terms
        ctc = self.ctc
        return tuple(
            _CtcTermsPart(ctc.folder, ctc.name, ctc.manifest, ctc, starter, has_decoder)
            for has_decoder in (False, True)
        )

    @property
    def users_recognizers(self) -> set[str]:
        """Those that the folder's own terms parts were trained for."""
        parts = (part for part in self.all_terms if part.folder != STARTER)
        return {name.casefold() for part in parts for name in part.manifest["recognizers"]}

    def is_trained_for(self, words: Origin) -> bool:
        return self.terms_for(words).model.is_for(words.recognizer, words.language)

    def part_for(self, decoded: DecodedChannel) -> ModelPart[TermsModel]:
        if decoded.posteriors:
            return self.ctc_terms[decoded.posteriors.has_decoder]
        return self.terms_for(decoded.lattices[0].origin)

    @property
    def terms(self) -> ModelPart[TermsModel]:
        """The part for output that none was trained on."""
        return self.all_terms[0]

    @property
    def terms_id(self) -> str:
        """A digest of all the terms parts."""
        ids = "".join(part.id for part in self.all_terms)
        return ids if len(self.all_terms) == 1 else hashlib.sha256(ids.encode()).hexdigest()[:12]

    def terms_for(self, origin: Origin) -> ModelPart[TermsModel]:
        """The part trained on these words' recognizer and language, or else for their language."""

        def fit(part: ModelPart[TermsModel]) -> tuple[bool, bool]:
            model = part.model
            return model.is_for(origin.recognizer, origin.language), model.is_in(origin.language)

        return max(self.all_terms, key=fit)


def load(folder: Path | None) -> Models:
    """The folder's parts, with the starter's in place of a kind that it lacks."""
    manifest = _manifest(folder or STARTER)

    def find(name: str) -> tuple[Path, Any]:
        if manifest.get(name):
            return folder or STARTER, manifest[name]
        return STARTER, _manifest(STARTER)[name]

    (language_folder, language), (terms_folder, terms) = find("language"), find("terms")
    return Models(
        folder,
        ModelPart(language_folder, "language", language),
        tuple(ModelPart(terms_folder, "terms", described) for described in terms),
        ModelPart(STARTER, "ctc", _manifest(STARTER).get("ctc", {})),
    )


@cache
def load_once(folder: Path | None) -> Models:
    """Each process reads a folder once."""
    return load(folder)


def check_writable(folder: Path) -> None:
    """Fail now, not after the training."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ModelError(
            f"the folder cannot be made: {error.strerror}", field=str(folder)
        ) from None
    if (folder / _MANIFEST).exists():
        _manifest(folder)


def save_language(
    folder: Path, model: LanguageIdModel, references: list[Reference], about: str
) -> None:
    recognizers: dict[str, object] = {
        name: {"phones": " ".join(phone_set.phones), "lattices": name in model.lattice_recognizers}
        for name, phone_set in model.recognizers.phones.items()
    } | {name: {"dimensions": width} for name, width in model.recognizers.vectors.items()}
    described = {
        "about": about,
        "languages": model.languages,
        "recognizers": recognizers,
        "pipeline": model.pipeline,
        "expansion": model.expansion,
        "settings": vars(model.feedback[model.pipeline]),
    }
    manifest = _editable_manifest(folder)
    old = [manifest["language"]] if "language" in manifest else []
    manifest["language"] = {"id": _write_files(folder, language=model, references=references)}
    manifest["language"] |= described
    _commit(folder, manifest, "language", old)


def save_terms(folder: Path, model: TermsModel, about: str) -> None:
    """In place of the part for the same language and recognizer, or else beside the others."""
    name, best = next(iter(model.backends.items()))
    described = {
        "about": about,
        "language": model.language,
        "recognizers": model.recognizers,
        "phones": " ".join(model.dictionary.lexicon.phone_set.phones),
        "takes_phones": bool(InputType.named(name).phones),
        "takes_audio": model.takes_logits,
        "calibrates_hits": best.scorers is not None,
        "searches_sounds": best.scorers is not None and best.scorers.phonetic is not None,
        "gate": best.gate_mode,
        "gate_threshold": best.gate_threshold,
    }
    manifest = _editable_manifest(folder)
    new = {"id": _write_files(folder, terms=model), **described}
    old = manifest.get("terms", [])
    parts = [new if _is_replaced_by(part, model) else part for part in old]
    manifest["terms"] = list({part["id"]: part for part in [*parts, new]}.values())
    _commit(folder, manifest, "terms", old)


def save_ctc(folder: Path, model: CtcModel, about: str) -> None:
    manifest = _editable_manifest(folder)
    old = [manifest["ctc"]] if "ctc" in manifest else []
    manifest["ctc"] = {"id": _write_files(folder, ctc=model), "about": about}
    _commit(folder, manifest, "ctc", old)


def _is_replaced_by(part: Manifest, model: TermsModel) -> bool:
    return any(model.is_for(name, part["language"]) for name in part["recognizers"] or [None])


def _editable_manifest(folder: Path) -> Manifest:
    check_writable(folder)
    return (_manifest(folder) if (folder / _MANIFEST).exists() else {}) | {"format": FORMAT}


def _write_files(folder: Path, **contents: object) -> str:
    """Write a part's files under its id, which is new if their content is; and give the id."""
    files = {name: codec.flatten(content, _SCHEMAS[name]) for name, content in contents.items()}
    id_ = codec.digest(
        {f"{name}/{key}": array for name, arrays in files.items() for key, array in arrays.items()}
    )
    for name, arrays in files.items():
        np.savez_compressed(draft := folder / f"{name}.new.npz", **arrays)
        draft.replace(folder / f"{name}-{id_}.npz")
    return id_


def _commit(folder: Path, manifest: Manifest, kind: str, old: list[Manifest]) -> None:
    """The manifest changes after the new files and before the old, so a crash leaves one whole."""
    draft = folder / f"{_MANIFEST}.new"
    draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", "utf-8")
    draft.replace(folder / _MANIFEST)
    for id_ in {part["id"] for part in old} - {part["id"] for part in _parts(manifest)}:
        for name in _FILES[kind]:
            (folder / f"{name}-{id_}.npz").unlink(missing_ok=True)


def _parts(manifest: Manifest) -> list[Manifest]:
    return [
        *manifest.get("terms", []),
        *(manifest[k] for k in ("language", "ctc") if k in manifest),
    ]


def _manifest(folder: Path) -> Manifest:
    """Read a folder's manifest, and convert it to `FORMAT`."""
    try:
        manifest: Manifest = json.loads((folder / _MANIFEST).read_bytes())
        version = manifest["format"]
        if version == 1 and "terms" in manifest:
            manifest["terms"] = [manifest["terms"]]
        if version <= FORMAT and not all(part["id"].isalnum() for part in _parts(manifest)):
            raise ValueError("an id is not a digest")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"this is not a model folder: its {_MANIFEST} cannot be read ({error})"
        raise ModelError(cause, field=str(folder)) from None
    if version > FORMAT:
        cause = f"the model has format {version}, from a newer release; this one reads {FORMAT}"
        raise ModelError(f"{cause}. Upgrade Phonotact", field=str(folder))
    return manifest


def _read(folder: Path, name: str, id_: str) -> object:
    path = folder / f"{name}-{id_}.npz"
    try:
        return codec.load(path, _SCHEMAS[name])
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ModelError(f"the file is missing or damaged ({error})", field=str(path)) from None
