"""Writing one part of a model folder. The other parts stay, and a crash leaves the folder whole."""

import json
from pathlib import Path

import numpy as np

from phonotact.errors import ModelError
from phonotact.gate.inputs import InputType
from phonotact.language.corpus import Reference
from phonotact.language.model import LanguageIdModel
from phonotact.models import codec
from phonotact.models.folder import FORMAT, MANIFEST, SCHEMAS, Manifest, parts_of, read_manifest
from phonotact.terms.model import CtcModel, TermsModel, TranscriptModel
from phonotact.terms.taught.model import TaughtLanguage


def check_writable(folder: Path) -> None:
    """Fail now, not after the training."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ModelError(
            f"the folder cannot be made: {error.strerror}", field=str(folder)
        ) from None
    if (folder / MANIFEST).exists():
        read_manifest(folder)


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
        "audio_weights": model.audio_weights is not None,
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
    name, best = next(iter(model.by_input.items()))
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
    _save_only(folder, "ctc", model, about)


def save_transcripts(folder: Path, model: TranscriptModel, about: str) -> None:
    _save_only(folder, "transcripts", model, about)


def save_taught(
    folder: Path,
    model: TaughtLanguage,
    references: list[Reference],
    about: str,
    mistaken_for: list[str],
) -> None:
    """In place of the part for the same language, or else beside the others."""
    manifest = _editable_manifest(folder)
    new = {
        "id": _write_files(folder, taught=model, references=references),
        "about": about,
        "language": model.language,
        "letters": model.speller.alphabet.letters if model.speller else None,
        "mistaken_for": mistaken_for,
    }
    old = manifest.get("taught", [])
    manifest["taught"] = [*(part for part in old if part["language"] != model.language), new]
    _commit(folder, manifest, "taught", old)


def _save_only(folder: Path, kind: str, model: object, about: str) -> None:
    """Write a part of which a folder has one."""
    manifest = _editable_manifest(folder)
    old = [manifest[kind]] if kind in manifest else []
    manifest[kind] = {"id": _write_files(folder, **{kind: model}), "about": about}
    _commit(folder, manifest, kind, old)


def _is_replaced_by(part: Manifest, model: TermsModel) -> bool:
    return any(model.is_for(name, part["language"]) for name in part["recognizers"] or [None])


def _editable_manifest(folder: Path) -> Manifest:
    check_writable(folder)
    return (read_manifest(folder) if (folder / MANIFEST).exists() else {}) | {"format": FORMAT}


def _write_files(folder: Path, **contents: object) -> str:
    """Write a part's files under its id, which is new if their content is; and give the id."""
    files = {name: codec.flatten(content, SCHEMAS[name]) for name, content in contents.items()}
    id_ = codec.digest(
        {f"{name}/{key}": array for name, arrays in files.items() for key, array in arrays.items()}
    )
    for name, arrays in files.items():
        np.savez_compressed(draft := folder / f"{name}.new.npz", **arrays)
        draft.replace(folder / f"{name}-{id_}.npz")
    return id_


def _commit(folder: Path, manifest: Manifest, kind: str, old: list[Manifest]) -> None:
    """Switch the manifest to the new files, and only then delete the `old` parts' files."""
    draft = folder / f"{MANIFEST}.new"
    draft.write_text(json.dumps(manifest, indent=2, ensure_ascii=False) + "\n", "utf-8")
    draft.replace(folder / MANIFEST)
    for id_ in {part["id"] for part in old} - {part["id"] for part in parts_of(manifest)}:
        for name in [kind, "references"] if kind in ("language", "taught") else [kind]:
            (folder / f"{name}-{id_}.npz").unlink(missing_ok=True)
