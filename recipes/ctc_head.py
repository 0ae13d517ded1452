"""Training the CTC head on Whisper's frozen encoder. Only this needs PyTorch."""

from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from phonotact.decoded.ctc import N_LETTER_UNITS, between_boundaries
from phonotact.terms.ctc.head import PHONE_LANGUAGE, Block, CtcHead
from phonotact.terms.ctc.targets import word_targets

WIDTH, HIDDEN, N_TAPS, N_BLOCKS = 192, 256, 7, 2
EPOCHS, BATCH_FRAMES, RATE = 12, 2000, 4e-3


class Network(nn.Module):
    """As `CtcHead`, on standardised input, with whole channels and frames dropped in training."""

    def __init__(self, n_inputs, n_units):
        super().__init__()
        centre = torch.eye(N_TAPS)[N_TAPS // 2][:, None]
        self.input = nn.Linear(n_inputs, WIDTH)
        self.taps = nn.ParameterList(
            0.2 * torch.randn(N_TAPS, WIDTH) + 0.5 * centre for _ in range(N_BLOCKS)
        )
        self.hidden = nn.ModuleList(nn.Linear(WIDTH, HIDDEN) for _ in range(N_BLOCKS))
        self.back = nn.ModuleList(nn.Linear(HIDDEN, WIDTH) for _ in range(N_BLOCKS))
        self.output = nn.Linear(WIDTH, n_units)

    def forward(self, x):
        x = self.input(_drop_channels(x * (torch.rand(*x.shape[:2], 1) > 0.08), 0.15))
        for taps, hidden, back in zip(self.taps, self.hidden, self.back, strict=True):
            by_channel = functional.layer_norm(x, (WIDTH,)).transpose(1, 2)
            mixed = functional.conv1d(by_channel, taps.T[:, None], padding="same", groups=WIDTH)
            x = x + back(_drop_channels(hidden(mixed.transpose(1, 2)).relu(), 0.1))
        return self.output(functional.layer_norm(x, (WIDTH,)))

    def as_head(self, mean, deviation):
        def arrays(layer):
            return layer.weight.detach().numpy().T.copy(), layer.bias.detach().numpy()

        weight, bias = arrays(self.input)
        weight /= deviation[:, None]
        blocks = [
            Block(taps.detach().numpy(), *arrays(hidden), *arrays(back))
            for taps, hidden, back in zip(self.taps, self.hidden, self.back, strict=True)
        ]
        return CtcHead(weight, bias - mean @ weight, blocks, *arrays(self.output))


def train(examples, dictionary, epochs=EPOCHS):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    labelled = [triple for example in examples if (triple := _labelled(example, dictionary))]
    frames = np.concatenate([encoded for encoded, _, _ in labelled[::5]]).astype(np.float32)
    mean, deviation = frames.mean(axis=0), frames.std(axis=0)
    network = Network(len(mean), N_LETTER_UNITS + 1 + dictionary.lexicon.phone_set.size)
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.1)
    for epoch in range(epochs):
        batches, total = _batches(labelled, rng), 0.0
        for number, batch in enumerate(batches):
            done = (epoch + number / len(batches)) / epochs
            optimiser.param_groups[0]["lr"] = RATE * min(
                done / 0.05 + 0.01, 1, (1 - done) / 0.7 + 0.01
            )
            encodings, letters, phones = zip(*batch, strict=True)
            padded = nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, encodings)), True)
            logits = network((padded.float() - torch.tensor(mean)) / torch.tensor(deviation))
            loss = _loss(logits[..., :N_LETTER_UNITS], encodings, letters)
            loss = loss + _loss(logits[..., N_LETTER_UNITS:], encodings, phones)
            optimiser.zero_grad()
            (loss / 600).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            total += loss.item()
        print(f"Epoch {epoch + 1}: loss {total:,.0f}", flush=True)
    return network.as_head(mean, deviation)


def _labelled(example, dictionary):
    """Its encoding, letters and phones; or None if it has digits or too many letters to align."""
    targets = word_targets(example.words, dictionary)
    letters = between_boundaries([target.letters for target in targets])
    if (
        not targets
        or not all(t.letters for t in targets)
        or len(letters) >= 0.7 * len(example.encoded)
    ):
        return None
    has_phones = example.language == PHONE_LANGUAGE and all(target.phones for target in targets)
    phones = between_boundaries([target.phones[0] for target in targets]) if has_phones else None
    return example.encoded, letters, phones


def _batches(labelled, rng):
    """Of about equal lengths, in random order."""
    ordered = sorted(labelled, key=lambda triple: len(triple[0]) * rng.uniform(0.9, 1.1))
    edges = [0]
    for stop, (encoded, _, _) in enumerate(ordered, 1):
        if (stop - edges[-1]) * len(encoded) > BATCH_FRAMES or stop == len(ordered):
            edges.append(stop)
    batches = [ordered[first:stop] for first, stop in pairwise(edges)]
    return [batches[k] for k in rng.permutation(len(batches))]


def _loss(logits, encodings, units):
    if not (rows := [k for k, sequence in enumerate(units) if sequence is not None]):
        return 0.0
    return functional.ctc_loss(
        logits[rows].log_softmax(-1).transpose(0, 1),
        torch.from_numpy(np.concatenate([units[k] for k in rows])).long(),
        [len(encodings[k]) for k in rows],
        [len(units[k]) for k in rows],
        reduction="sum",
        zero_infinity=True,
    )


def _drop_channels(x, share):
    return x * (torch.rand(len(x), 1, x.shape[2]) > share) / (1 - share)
