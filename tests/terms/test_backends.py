"""What a stored channel keeps of the backend and the model parts that scored it."""

from dataclasses import replace

from sqlalchemy import select

from phonotact.models import folder, saving
from phonotact.store.schema import channels
from tests.builders import ctm
from tests.conftest import serving

RECORDINGS = "/v1/collections/calls/recordings"


def test_new_weights_for_transcripts_apply_and_show_as_needing_rescoring(database_url, tmp_path):
    def smith(client):
        asked = {"terms": ["Smyth"], "min_score": 0}
        hits = client.post("/v1/collections/calls/search", json=asked).json()["hits"]
        return next(hit["score"] for hit in hits if hit["recording"] == "vosk")

    with serving() as client:
        for name in ("pocketsphinx", "vosk"):
            words = {"data": ctm("ask smith today"), "recognizer": name}
            client.put(f"{RECORDINGS}/{name}", json={"words": words}).raise_for_status()
        with client.app.state.services.database.read() as connection:
            stored = connection.execute(select(channels.c.recognizer, channels.c.backend)).all()
        before = smith(client)
    assert dict(stored) == {"pocketsphinx": "lattice", "vosk": "transcript"}

    model = folder.load(None).transcripts.model
    keener = replace(model.sound_alikes, biases=[model.sound_alikes.biases[0] + 1])
    saving.save_transcripts(tmp_path / "model", replace(model, sound_alikes=keener), "Keener")
    with serving(model=tmp_path / "model") as client:
        stale = {name: client.get(f"{RECORDINGS}/{name}").json() for name in dict(stored)}
        assert smith(client) > before
    assert [name for name, found in stale.items() if found["needs_rescoring"]] == ["vosk"]
