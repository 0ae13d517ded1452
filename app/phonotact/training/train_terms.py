"""From a data folder to the terms part of a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from phonotact.decoded.phones import PhoneLattice
from phonotact.errors import InputError, blame, quoted
from phonotact.formats.folders import parse_file
from phonotact.formats.options import ReadOptions
from phonotact.formats.tables import read_lexicon, read_unigrams
from phonotact.gate.features import PHONES
from phonotact.gate.inputs import GateInput
from phonotact.gate.training import LabelledTurn
from phonotact.ingest.datasets import DatasetReader, MixedRecording, Utterance
from phonotact.language.identify import MIN_SPEECH_S
from phonotact.language.inputs import LidInput
from phonotact.language.training.examples import Example
from phonotact.lattice.labels import phone_keys
from phonotact.lattice.lexicon import MAX_PHONES, Lexicon, WordTable
from phonotact.lattice.phones import UNKNOWN, PhoneSet
from phonotact.models import saving
from phonotact.models.folder import load
from phonotact.progress import Progress, one_step
from phonotact.terms.dictionary import Dictionary
from phonotact.terms.model import TermsModel
from phonotact.terms.training.fit import LabelledRecording, fit_input_models
from phonotact.terms.training.g2p import fit_g2p


@dataclass(frozen=True)
class Sources:
    """What training may use beside the recordings."""

    language: str = "en"
    recognizers: Sequence[str] = ()
    lexicon: Mapping[str, list[list[str]]] | None = None
    unigrams: Mapping[str, float] = field(default_factory=dict)
    more_speech: Sequence[Utterance] = ()
    """From one phone recognizer, for the gate's language scorer."""
    seed: int = 0


@dataclass(frozen=True)
class Files:
    lexicon: Path | None = None
    unigrams: Path | None = None
    language_data: Path | None = None
    language_recognizer: str | None = None
    audio: bool = False


def train_terms(
    train_dir: Path, out: Path, language: str, files: Files, reader: DatasetReader, seed: int
) -> list[str]:
    """Gives lines that describe the result."""
    saving.check_writable(out)
    recordings = reader.terms_folder(train_dir, "beside" if files.audio else "unused")
    charset = reader.options.charset
    more: list[Utterance] = []
    if files.language_data:
        wanted = [files.language_recognizer] if files.language_recognizer else None
        more = replace(reader, options=ReadOptions()).language_folder(files.language_data, wanted)
        if any(len(utterance.decoded.phones) != 1 for utterance in more):
            cause = "name the recognizer that wrote `phones`, with --language-recognizer"
            raise InputError(cause, field=str(files.language_data))
    sources = Sources(
        language,
        sorted({name for r in recordings if (name := r.decoded.origin.recognizer)}),
        parse_file(files.lexicon, read_lexicon, charset) if files.lexicon else None,
        parse_file(files.unigrams, read_unigrams, charset) if files.unigrams else {},
        more,
        seed,
    )
    model, report = fit_recordings(recordings, sources, reader.progress)
    saving.save_terms(out, model, report[0])
    return report


def fit_recordings(
    recordings: Sequence[MixedRecording], sources: Sources, progress: Progress
) -> tuple[TermsModel, list[str]]:
    recordings = [r for r in recordings if r.spans and r.decoded.lattices[0].n_arcs]
    target = sources.language.casefold()
    sides = [span.language.casefold() == target for r in recordings for span in r.spans]
    if min(sides.count(True), sides.count(False)) < 2:
        raise InputError(
            f"the gate needs at least 2 spans in {quoted(sources.language)} (set by --language) "
            f"and 2 in other languages, and there are {sum(sides)} and {sides.count(False)}",
            field="languages.tsv",
        )
    has_phones = all(r.decoded.phones for r in recordings)
    recognized = (
        PhoneSet.of(phones for r in recordings for phones in r.decoded.phones.values())
        if has_phones
        else PhoneSet(())
    )
    with one_step(progress, "Learning the lexicon"):
        dictionary = _dictionary(recognized, sources)
    phone_set = dictionary.lexicon.phone_set

    speakers: dict[str, int] = {}
    labelled = [
        _labelled(
            recording, position, sources.language, phone_set if has_phones else None, speakers
        )
        for position, recording in enumerate(recordings)
    ]
    extra = _other_speakers(sources, phone_set, speakers) if has_phones else []
    by_input = fit_input_models(labelled, dictionary, extra, sources.seed, progress)
    best = next(iter(by_input.values()))
    minutes = sum(r.inputs.duration_s for r in labelled) / 60
    report = [
        f"Trained for {sources.language} on {len(labelled)} recordings, "
        f"{minutes:.0f} minutes in all.",
        f"Default: the {best.gate_mode} gate, with threshold {best.gate_threshold}.",
    ]
    if not has_phones and any(r.decoded.phones for r in recordings):
        report.append("The phones were not used, since some recordings have none.")
    if best.scorers is None:
        report.append("There is no ref.rttm, so a hit's score is its posterior times the gate.")
    elif best.scorers.phonetic is None:
        report.append("There is no --lexicon, so terms are not looked for by sound.")
    return TermsModel(sources.language, tuple(sources.recognizers), dictionary, by_input), report


def _labelled(
    recording: MixedRecording,
    position: int,
    language: str,
    phone_set: PhoneSet | None,
    speakers: dict[str, int],
) -> LabelledRecording:
    """New speakers are numbered in `speakers`."""
    part, turns = recording.decoded, []
    if not all(lattice.origin.timed for lattice in part.lattices):
        raise InputError("this output has no times", field=part.origin.recording)
    for span in recording.spans:
        speaker = speakers.setdefault(span.speaker or f"{position}/{span.language}", len(speakers))
        is_target = span.language.casefold() == language.casefold()
        turns.append(LabelledTurn(span.start_s, span.end_s, is_target, speaker))
    phones = PhoneLattice.of(next(iter(part.phones.values())), phone_set) if phone_set else None
    inputs = GateInput.of(part.lattices[0], phones, part.language_logits, language)
    return LabelledRecording(inputs, turns, recording.transcript)


def _other_speakers(
    sources: Sources, phone_set: PhoneSet, speakers: dict[str, int]
) -> list[Example]:
    """More examples for the phonotactic scorer, from speakers that the gate is not trained on."""
    examples = []
    unseen = [utterance for utterance in sources.more_speech if utterance.speaker not in speakers]
    for utterance in unseen:
        (lattice,) = utterance.decoded.phones.values()
        with blame(utterance.id):
            speech = LidInput({PHONES: PhoneLattice.of(lattice, phone_set)})
        if speech.speech_s >= MIN_SPEECH_S and speech.form != "string":
            is_target = utterance.language.casefold() == sources.language.casefold()
            speaker = speakers.setdefault(utterance.speaker, len(speakers))
            examples.append(Example(speech, int(is_target), speaker))
    return examples


def _dictionary(recognized: PhoneSet, sources: Sources) -> Dictionary:
    """The lexicon's phones take the names of the phone recognizer's where they can."""
    unigrams = WordTable.of(sources.unigrams)
    if sources.lexicon is None:
        starter = load(None).terms.model
        lexicon = starter.dictionary.lexicon
        if sources.language.casefold() == starter.language and set(recognized.phones) <= set(
            lexicon.phone_set.phones
        ):
            return Dictionary(lexicon, starter.dictionary.g2p, unigrams)
    entries = sources.lexicon or {}
    symbols = {symbol for variants in entries.values() for said in variants for symbol in said}
    more = sorted(
        phone_keys([symbol for symbol in symbols if recognized.number(symbol) == UNKNOWN])
    )
    phone_set = PhoneSet((*recognized.phones, *more))
    if len(phone_set.phones) > MAX_PHONES:
        raise InputError(f"the lexicon and the phone output have over {MAX_PHONES} phones")
    number = {
        s: phone_set.number(s) if recognized.number(s) == UNKNOWN else recognized.number(s)
        for s in symbols
    }
    said = {
        word: list(
            dict.fromkeys(filter(None, (bytes(filter(None, map(number.get, v))) for v in variants)))
        )
        for word, variants in entries.items()
    }
    lexicon = Lexicon.of(phone_set, {word: variants for word, variants in said.items() if variants})
    return Dictionary(lexicon, fit_g2p(lexicon, sources.seed), unigrams)
