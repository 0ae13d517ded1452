"""Loading and saving a model folder.

It has up to one language part, and any number of terms parts, each for its recognizer and language.
"""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numpy as np

from phonotact.bundled import STARTER
from phonotact.errors import ModelError
from phonotact.gate.inputs import InputType
from phonotact.language.corpus import Reference
from phonotact.language.model import LanguageIdModel
from phonotact.lattice import Origin
from phonotact.models import codec
from phonotact.models.language_schema import LANGUAGE_MODEL, REFERENCES
from phonotact.models.terms_schema import TERMS_MODEL
from phonotact.terms.model import TermsModel

T = TypeVar("T")

FORMAT = 2
"""Format 1 has one terms part where this has a list."""

_MANIFEST = "manifest.json"
_SCHEMAS = {"language": LANGUAGE_MODEL, "references": REFERENCES, "terms": TERMS_MODEL}
_FILES = {"language": ("language", "references"), "terms": ("terms",)}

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
class Models:
    language: ModelPart[LanguageIdModel]
    all_terms: tuple[ModelPart[TermsModel], ...]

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
        ModelPart(language_folder, "language", language),
        tuple(ModelPart(terms_folder, "terms", described) for described in terms),
    )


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
    return [*manifest.get("terms", []), *([manifest["language"]] if "language" in manifest else [])]


def _manifest(folder: Path) -> Manifest:
    """In today's format."""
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
