"""A live channel's latest audio, as one step of recognition sees it."""

from dataclasses import dataclass, field

from phonotact.arrays import FloatArray, IntArray
from phonotact.audio.activity import VoiceActivity
from phonotact.audio.samples import Samples
from phonotact.decoded.embeddings import Embeddings
from phonotact.recognizers.whisper.embedder import Embedder
from phonotact.recognizers.whisper.encoder import Encoded

_Encoding = tuple[Encoded, list[FloatArray]]


@dataclass(frozen=True)
class OpenSpeech:
    """Frames are numbered from the start of the call. The encoder runs once for the same frames."""

    embedder: Embedder
    samples: Samples
    activity: VoiceActivity
    """Both are of the last few seconds, which begin at `first_frame`."""
    first_frame: int
    frames: IntArray
    """The speech whose words are not final yet."""
    _encodings: dict[bytes, _Encoding] = field(default_factory=dict)

    @property
    def stop_frame(self) -> int:
        return self.first_frame + self.activity.n_frames

    def cut(self, usual_s: float) -> list[IntArray]:
        """The open frames in windows, as `VoiceActivity.cut` divides them."""
        windows = self.activity.cut(self.frames - self.first_frame, usual_s)
        return [window + self.first_frame for window in windows]

    def window(self, frames: IntArray) -> Embeddings:
        return self.embedder.table([frames], self.embedder.embed(*self.encoding(frames)))

    def encoding(self, frames: IntArray) -> _Encoding:
        if (key := frames.tobytes()) not in self._encodings:
            encode = self.embedder.encoder.encode
            self._encodings[key] = encode(self.samples, frames - self.first_frame)
        return self._encodings[key]

    def encoded(self, _samples: Samples, own_frames: IntArray) -> Encoded:
        """For a `Transcriber`, which numbers frames from the start of the samples."""
        return self.encoding(own_frames + self.first_frame)[0]
