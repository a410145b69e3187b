"""A model with a CTC output layer, such as wav2vec 2.0."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from icefall_ext.audio.filters import fitted, resampled
from icefall_ext.outside.options import OutsideOptions
from icefall_ext.outside.spellings import Spellings
from icefall_ext.pipeline.errors import refuse

SHORTEST = 0.1  # seconds; the convolutions of these models fail on much less
SPELLINGS_AT_ONCE = 1024


class CtcModel:
    def __init__(self, model: Any, extractor: Any, tokenizer: Any, options: OutsideOptions) -> None:
        self._model, self._extractor, self._tokenizer = model, extractor, tokenizer
        self._spellings, self._blank = Spellings(options.spellings), model.config.pad_token_id
        self._space = tokenizer.get_vocab().get(getattr(tokenizer, "word_delimiter_token", None))
        self._targets = cache(self._spelled)
        self.batch_size = options.batch_size if model.device.type == "cuda" else 1

    @torch.inference_mode()
    def answers(
        self, signals: Sequence[tuple[np.ndarray, int]], alternatives: Sequence[str] | None
    ) -> Sequence[str | np.ndarray]:
        """Return each signal's best path as text, or the log likelihood of each alternative."""
        frames = self._log_probs(signals)
        if alternatives is None:
            texts = (self._tokenizer.decode(own.argmax(1).tolist()) for own in frames)
            return [" ".join(text.split()) for text in texts]
        return [self._likelihoods(own, tuple(alternatives)) for own in frames]

    def _log_probs(self, signals: Sequence[tuple[np.ndarray, int]]) -> list[torch.Tensor]:
        """Return (frames, labels) for each signal.

        Padding would change the output of a model that takes no attention mask, so only signals
        of one length share a batch there.
        """
        rate = self._extractor.sampling_rate
        waves = [resampled(samples, own_rate, rate) for samples, own_rate in signals]
        waves = [fitted(wave, max(len(wave), round(SHORTEST * rate))) for wave in waves]
        count_frames = getattr(self._model, "_get_feat_extract_output_lengths", None)
        count_frames = count_frames if self._extractor.return_attention_mask else None
        batches, found = defaultdict(list), {}
        for item, wave in enumerate(waves):
            batches[0 if count_frames else len(wave)].append(item)
        for items in batches.values():
            inputs = self._extractor(
                [waves[item] for item in items],
                sampling_rate=rate,
                padding=True,
                return_tensors="pt",
            ).to(self._model.device)
            log_probs = self._model(**inputs).logits.log_softmax(-1)
            for row, item in enumerate(items):
                count = count_frames(inputs.attention_mask[row].sum()) if count_frames else None
                found[item] = log_probs[row, :count]
        return [found[item] for item in range(len(waves))]

    def _spelled(self, alternatives: tuple[str, ...]) -> tuple[torch.Tensor, ...]:
        """Return the labels (spellings, longest), their counts, and each one's alternative."""
        labels, owners, unknown = [], [], []
        for number, alternative in enumerate(alternatives):
            texts = [t for own in self._spellings.of(alternative) for t in (own, own.upper())]
            found = self._tokenizer(texts, add_special_tokens=False).input_ids
            known = dict.fromkeys(
                tuple(label for label in own if label != self._space)
                for own in found
                if self._tokenizer.unk_token_id not in own
            )
            unknown += [] if known else [alternative]
            labels += [torch.tensor(own, dtype=torch.long) for own in known]
            owners += [number] * len(known)
        refuse(unknown, "the model lacks letters of these alternatives. Give their --spellings:")
        padded = torch.nn.utils.rnn.pad_sequence(labels, batch_first=True).to(self._model.device)
        return padded, torch.tensor(list(map(len, labels))), torch.tensor(owners)

    def _likelihoods(self, frames: torch.Tensor, alternatives: tuple[str, ...]) -> np.ndarray:
        """Sum over each alternative's spellings and alignments. A space counts as a blank."""
        labels, counts, owners = self._targets(alternatives)
        if self._space is not None:
            frames[:, self._blank] = frames[:, [self._blank, self._space]].logsumexp(1)
        # A token with too few frames for some alternative is followed by frames of blanks.
        blanks = frames.new_full((max(2 * labels.shape[1] - len(frames), 0), frames.shape[1]), -50)
        blanks[:, self._blank] = 0
        frames = torch.cat([frames, blanks])
        losses = [
            torch.nn.functional.ctc_loss(
                frames[:, None].expand(-1, len(own), -1),
                own,
                torch.full_like(sizes, len(frames)),
                sizes,
                blank=self._blank,
                reduction="none",
            )
            for own, sizes in zip(
                labels.split(SPELLINGS_AT_ONCE), counts.split(SPELLINGS_AT_ONCE), strict=True
            )
        ]
        scores = np.full(len(alternatives), -np.inf)
        np.logaddexp.at(scores, owners.numpy(), -torch.cat(losses).cpu().numpy())
        return scores
