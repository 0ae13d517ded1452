"""The recipes of the starter, on a slice of the benchmark."""

from importlib.util import find_spec

from phonotact.library import Service
from phonotact.settings import Settings
from tests.builders import EXAMPLES
from tests.conftest import need


def test_one_command_builds_every_part_of_a_model_that_serves(shared, whisper, tmp_path):
    need(find_spec("jax") and find_spec("pocketsphinx"), "the extras teach and sphinx")
    from phonotact.models import folder
    from recipes import starter

    starter.main([str(shared / "data"), "--out", str(tmp_path), "--every", "50"])
    assert len(folder.parts_of(folder.read_manifest(tmp_path))) == len(starter.PARTS)
    service = Service(Settings(model=tmp_path))
    assert service.identify(audio=EXAMPLES / "spanish.mp3").language == "es"
    hits = service.find(["password"], words=EXAMPLES / "call.words.ctm").hits
    assert [round(hit.start) for hit in hits if hit.match == "words"] == [20]
    assert service.find(["password"], audio=EXAMPLES / "call.mp3", transcript=True).transcript
