"""One channel through one gate."""

from dataclasses import dataclass

from phonotact.gate.features import FrameFeatures
from phonotact.gate.inputs import GateInput, InputType
from phonotact.gate.model import Detector, Gate
from phonotact.gate.track import LanguageTrack
from phonotact.lattice.lexicon import Lexicon
from phonotact.lazy import lazy


@dataclass(frozen=True)
class GateOptions:
    detector: Detector = "fused"
    window_s: float | None = None
    """The published detector's median filter. By default, the one that training chose."""


@dataclass(frozen=True, eq=False)
class GateAnalysis:
    """Each result is computed when it is first used."""

    gate: Gate
    trained_type: InputType
    """The type of input that the gate was trained on, which `inputs` must cover."""
    lexicon: Lexicon
    inputs: GateInput
    options: GateOptions

    @lazy
    def dense(self) -> GateInput:
        return self.inputs.without_silences()

    @lazy
    def reduced(self) -> GateInput:
        """`dense`, with only as much detail as the gate was trained on."""
        return self.dense.reduced(self.trained_type)

    @lazy
    def features(self) -> FrameFeatures:
        """Of the frames of `dense`."""
        return self.gate.features(self.reduced, self.lexicon)

    @lazy
    def track(self) -> LanguageTrack:
        if self.options.detector == "published":
            probability = self.gate.six_measures(self.reduced, self.options.window_s)
        else:
            probability = self.gate.fused(self.features)
        return LanguageTrack(self.inputs.with_silences(probability), self.inputs.duration_s)
