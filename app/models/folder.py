"""Loading and saving a model folder."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from app.errors import ModelError
from app.gate.evidence import Kind
from app.language.corpus import Reference
from app.language.model import LanguageModel
from app.models import codec
from app.terms.model import TermsModel

T = TypeVar("T")

FORMAT = 1
STARTER = Path(__file__).parents[1] / "starter" / "model"

_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Part(Generic[T]):
    """The language part or the terms part. Its file is read when `model` is first used."""

    folder: Path
    name: str
    kind: type[T]
    manifest: dict[str, Any]

    @property
    def id(self) -> str:
        """A digest of the content."""
        return str(self.manifest["id"])

    @cached_property
    def model(self) -> T:
        return _read(self.folder / f"{self.name}-{self.id}.npz", self.kind)

    def references(self) -> list[Reference]:
        return _read(self.folder / f"references-{self.id}.npz", list[Reference])


@dataclass(frozen=True)
class Models:
    language: Part[LanguageModel]
    terms: Part[TermsModel]


def load(folder: Path | None) -> Models:
    """The folder's parts, with the starter's in place of any that it lacks."""
    manifest = _manifest(folder or STARTER)

    def part(name: str, kind: type[T]) -> Part[T]:
        if name in manifest:
            return Part(folder or STARTER, name, kind, manifest[name])
        return Part(STARTER, name, kind, _manifest(STARTER)[name])

    return Models(part("language", LanguageModel), part("terms", TermsModel))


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
    folder: Path, model: LanguageModel, references: list[Reference], about: str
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
    _save(folder, {"language": model, "references": references}, described)


def save_terms(folder: Path, model: TermsModel, about: str) -> None:
    name, best = next(iter(model.variants.items()))
    described = {
        "about": about,
        "language": model.language,
        "recognizers": model.recognizers,
        "phones": " ".join(model.dictionary.lexicon.phone_set.phones),
        "takes_phones": bool(Kind.named(name).phones),
        "takes_audio": model.takes_logits,
        "calibrates_hits": best.scorers is not None,
        "searches_sounds": best.scorers is not None and best.scorers.sounds is not None,
        "gate": best.gate_mode,
        "gate_threshold": best.gate_threshold,
    }
    _save(folder, {"terms": model}, described)


def _save(folder: Path, contents: dict[str, object], described: dict[str, Any]) -> None:
    """New files get new names, and the manifest changes last, so a crash leaves the old part."""
    check_writable(folder)
    manifest: dict[str, Any] = (
        _manifest(folder) if (folder / _MANIFEST).exists() else {"format": FORMAT}
    )
    files = {name: codec.flatten(content) for name, content in contents.items()}
    part = next(iter(files))
    new_id = codec.digest({f"{name}/{k}": a for name, own in files.items() for k, a in own.items()})
    old_id = manifest.get(part, {}).get("id")
    if new_id != old_id or not all((folder / f"{name}-{new_id}.npz").exists() for name in files):
        for name, arrays in files.items():
            np.savez_compressed(folder / f"{name}-{new_id}.npz", **arrays)
    manifest[part] = {"id": new_id, **described}
    draft = folder / f"{_MANIFEST}.new"
    draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", "utf-8")
    draft.replace(folder / _MANIFEST)
    for name in files if old_id not in (None, new_id) else ():
        (folder / f"{name}-{old_id}.npz").unlink(missing_ok=True)


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = json.loads((folder / _MANIFEST).read_bytes())
        version = manifest["format"]
        if version == FORMAT and not all(
            manifest[p]["id"].isalnum() for p in manifest.keys() & {"language", "terms"}
        ):
            raise ValueError("an id is not a digest")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"this is not a model folder: its {_MANIFEST} cannot be read ({error})"
        raise ModelError(cause, field=str(folder)) from None
    if version != FORMAT:
        cause = f"the model has format {version}, from a newer release; this one reads {FORMAT}"
        raise ModelError(f"{cause}. Upgrade Phonotact", field=str(folder))
    return manifest


def _read(path: Path, kind: type[T]) -> T:
    try:
        return codec.load(path, kind)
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
