import io

import numpy as np
import pytest

from phonotact import limits
from phonotact.audio.samples import RATE
from phonotact.recognizers.registry import has_audio_extra
from tests.conftest import need


def test_the_silence_before_the_greatest_offset_is_one_packet_repeated():
    need(has_audio_extra(), "the audio extra")
    import av

    from phonotact.audio.opus import encode

    data = encode([np.zeros(RATE, np.int16)], 16, limits.RECORDING_S)
    with av.open(io.BytesIO(data)) as file:
        assert file.duration / av.time_base == pytest.approx(limits.RECORDING_S + 1, abs=0.02)
        packet = next(file.demux())
        assert float(packet.duration * packet.time_base) == pytest.approx(0.12)
