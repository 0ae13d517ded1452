"""How far a Whisper's short padding moves its words from those of its whole 30 s window.

    python -m recipes.whisper_padding DATA whisper-small --clips 12

Each clip of `mixed/dev` is transcribed greedily from the whole window. The decoder then reads that
text again with the short padding, and the tokens for which it now prefers another are counted.
"Half" keeps about every second position of the window, which shows what a slight change does.
"""

import argparse
import csv
import time
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.clips import recordings
from phonotact.audio.mel import log_mel
from phonotact.audio.samples import RATE
from phonotact.recognizers.whisper.checkpoint import Checkpoint
from phonotact.recognizers.whisper.decoder import Decoder, _Steps
from phonotact.recognizers.whisper.encoder import Encoder
from phonotact.recognizers.whisper.padding import POSITIONS, WHOLE_WINDOW, EvenPadding

MAX_TOKENS = 100


def sentences(folder):
    """(samples, language) for the first sentence of each recording."""
    with (folder / "sentences.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    for id_, samples in recordings(folder):
        row = next(row for row in rows if row["recording"] == id_)
        start, end = (round(float(row[key]) * RATE) for key in ("start", "end"))
        yield samples[start:end], row["language"]


def next_tokens(steps, tokens, n_new):
    """The best token after each of the last `n_new` tokens. `steps` has been fed the others."""
    new = np.arange(len(tokens) - n_new, len(tokens))
    ancestry = np.arange(len(tokens)) <= new[:, None]
    _, best = steps(0 * new, np.array(tokens)[new], new, ancestry, np.arange(n_new))
    return best[:, 0].tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("name")
    parser.add_argument("--clips", type=int, default=12)
    arguments = parser.parse_args()
    checkpoint = Checkpoint(arguments.name)
    encoder, decoder, config = Encoder(checkpoint), Decoder(checkpoint), checkpoint.config
    task = config["task_to_id"]["transcribe"], config["no_timestamps_token_id"]
    half = EvenPadding(POSITIONS // 2, getattr(encoder.padding, "sinks", ()))
    paddings = {"whole": WHOLE_WINDOW, "half": half, "short": encoder.padding}
    n_tokens, n_changed, cpu_s = 0, dict.fromkeys(paddings, 0), dict.fromkeys(paddings, 0.0)
    for samples, language in islice(sentences(arguments.data / "mixed/dev"), arguments.clips):
        mel, encoded = log_mel(samples, encoder.n_mels), {}
        for name, padding in paddings.items():
            started = time.process_time()
            encoded[name], _ = encoder.run(mel, *padding.after(len(mel) // 2))
            cpu_s[name] += time.process_time() - started
        prompt = [config["decoder_start_token_id"], checkpoint.language_tokens[language], *task]
        steps = _Steps(decoder, [encoded["whole"]])
        text = next_tokens(steps, prompt, len(prompt))[-1:]
        while text[-1] != config["eos_token_id"] and len(text) < MAX_TOKENS:
            text += next_tokens(steps, prompt + text, 1)
        n_tokens += len(text)
        read = prompt + text[:-1]
        best = {
            name: next_tokens(_Steps(decoder, [states]), read, len(read))[-len(text) :]
            for name, states in encoded.items()
        }
        for name in paddings:
            n_changed[name] += np.count_nonzero(np.not_equal(best[name], best["whole"]))
    for name in paddings:
        each_s = cpu_s[name] / arguments.clips
        print(f"{name}: {n_changed[name]} of {n_tokens} tokens change, {each_s:.2f} s a clip")


if __name__ == "__main__":
    main()
