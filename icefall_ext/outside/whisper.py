"""Whisper writes what it hears, or gives the log likelihood of each alternative of a closed set."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from icefall_ext.audio.filters import resampled
from icefall_ext.outside.options import OutsideOptions
from icefall_ext.outside.spellings import Spellings
from icefall_ext.outside.whisper_encoder import Encoded, WhisperEncoder
from icefall_ext.pipeline.errors import UserError

ENDINGS = (".", "!", "?", "...")  # Each ends an answer, as the end of the text does.
# Whisper can repeat itself without end in noise, so it may write only so many subwords.
FEWEST_SUBWORDS, SUBWORDS_PER_SECOND, MOST_SUBWORDS = 12, 8, 440
# A larger tree is searched depth by depth, in at most so many nodes and within a beam in nats.
LARGEST_EXACT_TREE, MOST_ACTIVE, BEAM = 2000, 40, 7.0
PRUNED_COST = 2.0  # nats for each subword past the beam, besides an equal share among its rivals
ROWS_AT_ONCE = 256  # of the output layer, which has 52,000 columns


class PrefixTree(NamedTuple):
    """The subwords of all spellings of a closed set, below a chain that holds Whisper's prompt."""

    subword: np.ndarray  # (nodes,)
    parent: np.ndarray  # (nodes,) The first node is its own.
    depth: np.ndarray  # (nodes,)
    ends: np.ndarray  # (spellings,) the node in which each ends
    owners: np.ndarray  # (spellings,) the alternative that each spells

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]], owners: Sequence[int]) -> "PrefixTree":
        """Return the tree of sequences that all start with the same subword."""
        nodes, ends = [(sequences[0][0], 0, 0)], []
        children: dict[tuple[int, int], int] = {}
        for sequence in sequences:
            node = 0
            for depth, subword in enumerate(sequence[1:], 1):
                if (node, subword) not in children:
                    children[node, subword] = len(nodes)
                    nodes.append((subword, node, depth))
                node = children[node, subword]
            ends.append(node)
        subwords, parents, depths = np.array(nodes).T
        return cls(subwords, parents, depths, np.array(ends), np.array(owners))

    def visible(self, nodes: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Return (nodes, among): whether the second is the first, or lies on the way to it."""
        found = np.zeros((len(nodes), len(among)), bool)
        for _ in range(self.depth[nodes].max() + 1):
            found |= nodes[:, None] == among
            nodes = self.parent[nodes]
        return found


class Whisper:
    def __init__(self, model: Any, extractor: Any, tokenizer: Any, options: OutsideOptions) -> None:
        self._model, self._extractor, self._tokenizer = model, extractor, tokenizer
        self._encode = WhisperEncoder(model.model.encoder, extractor, options.padding_frames)
        self._spellings, self._tree = Spellings(options.spellings), cache(self._spelled)
        self.batch_size = options.batch_size if model.device.type == "cuda" else 1
        config, self._task = model.generation_config, {}
        self._prompt = [config.decoder_start_token_id, config.no_timestamps_token_id]
        if getattr(config, "is_multilingual", False):
            if (language := config.lang_to_id.get(f"<|{options.language}|>")) is None:
                raise UserError(f"--language: Whisper has no '{options.language}'. Give en, de...")
            self._prompt[1:1] = [language, config.task_to_id["transcribe"]]
            self._task = {"language": options.language, "task": "transcribe"}
        self._endings = [tokenizer.eos_token_id, *tokenizer.convert_tokens_to_ids(list(ENDINGS))]

    @torch.inference_mode()
    def answers(
        self, signals: Sequence[tuple[np.ndarray, int]], alternatives: Sequence[str] | None
    ) -> Sequence[str | np.ndarray]:
        rate = self._extractor.sampling_rate
        waves = [resampled(samples, own_rate, rate) for samples, own_rate in signals]
        if max(map(len, waves)) > self._extractor.n_samples:
            if alternatives is not None:
                raise UserError("in a closed set, Whisper takes at most 30 s")
            if waves[1:]:
                return [self.answers([signal], None)[0] for signal in signals]
            return [self._long_text(waves[0])]
        if alternatives is None:
            return self._texts(waves)
        tree = self._tree(tuple(alternatives))
        return [self._likelihoods(encoded, tree) for encoded in self._encode(waves)]

    def _texts(self, waves: Sequence[np.ndarray]) -> list[str]:
        """Decode greedily, which is Whisper's default."""
        states = [own.states.repeat_interleave(own.counts, dim=0) for own in self._encode(waves)]
        seconds = np.array(list(map(len, waves))) / self._extractor.sampling_rate
        limits = np.minimum(FEWEST_SUBWORDS + SUBWORDS_PER_SECOND * seconds, MOST_SUBWORDS)
        found = self._model.generate(
            encoder_outputs=BaseModelOutput(torch.stack(states)),
            max_new_tokens=int(limits.max()),
            **self._task,
        )
        return [self._text(own[: int(most)]) for own, most in zip(found, limits, strict=True)]

    def _long_text(self, wave: np.ndarray) -> str:
        """Transcribe window by window, with Whisper's own time stamps."""
        inputs = self._extractor(
            wave,
            sampling_rate=self._extractor.sampling_rate,
            truncation=False,
            padding="longest",
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self._model.device)
        return self._text(self._model.generate(**inputs, return_timestamps=True, **self._task)[0])

    def _text(self, subwords: torch.Tensor) -> str:
        return " ".join(self._tokenizer.decode(subwords, skip_special_tokens=True).split())

    def _spelled(self, alternatives: tuple[str, ...]) -> PrefixTree:
        """Whisper may write an answer in lower case, with a capital, or all in capitals."""
        spelled = dict.fromkeys(
            (f" {form}", number)
            for number, alternative in enumerate(alternatives)
            for text in self._spellings.of(alternative)
            for form in (text, text.capitalize(), text.upper())
        )
        texts, owners = zip(*spelled, strict=True)
        found = self._tokenizer(list(texts), add_special_tokens=False).input_ids
        return PrefixTree.of([self._prompt + subwords for subwords in found], owners)

    def _likelihoods(self, encoded: Encoded, tree: PrefixTree) -> np.ndarray:
        """Return each alternative's log probability, summed over its spellings and endings."""
        decoding = _Decoding(self._model, encoded, tree, self._endings)
        prompt, is_exact = len(self._prompt), len(tree.subword) <= LARGEST_EXACT_TREE
        decoding.expand(np.flatnonzero(is_exact | (tree.depth < prompt)))
        reached, best = np.zeros(len(tree.subword)), -np.inf
        for depth in range(prompt, tree.depth.max() + 1):
            nodes = np.flatnonzero(tree.depth == depth)
            reached[nodes] = reached[tree.parent[nodes]] + decoding.entering[nodes]
            nodes = nodes[np.isin(tree.parent[nodes], decoding.expanded)]
            nodes = nodes[np.argsort(-reached[nodes], kind="stable")[:MOST_ACTIVE]]
            if not is_exact and len(nodes := nodes[reached[nodes] > best - BEAM]):
                decoding.expand(nodes)
                ends = nodes[np.isin(nodes, tree.ends)]
                best = np.max((reached + decoding.ending)[ends], initial=best)
        scores = np.full(tree.owners[-1] + 1, -np.inf)
        np.logaddexp.at(scores, tree.owners, (reached + decoding.ending)[tree.ends])
        return scores


class _Decoding:
    """This runs the decoder on nodes of a tree. Each attends only to those on the way to it.

    ``entering`` and ``ending`` hold the log probabilities of each node's subword, and of the end
    after it. They are guesses until the node's parent, or the node, has been expanded.
    """

    def __init__(self, model: Any, encoded: Encoded, tree: PrefixTree, endings: list[int]) -> None:
        self._model, self._encoded, self._tree, self._endings = model, encoded, tree, endings
        self._cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        self.expanded = np.zeros(0, int)
        self.ending = -PRUNED_COST - np.log1p(np.bincount(tree.parent, minlength=len(tree.parent)))
        self.entering = self.ending[tree.parent]

    def expand(self, nodes: np.ndarray) -> None:
        tree, decoder, device = self._tree, self._model.model.decoder, self._model.device
        self.expanded = np.concatenate([self.expanded, nodes])
        mask = torch.as_tensor(tree.visible(nodes, self.expanded), device=device).float().log()
        states = decoder.embed_tokens.weight[tree.subword[nodes]]
        states = (states + decoder.embed_positions.weight[tree.depth[nodes]])[None]
        heard, bias = self._encoded.states[None], self._encoded.attention_bias
        for layer in decoder.layers:
            states = layer(states, mask[None, None], heard, bias, self._cache)
        states = decoder.layer_norm(states[0])
        for first in range(0, len(nodes), ROWS_AT_ONCE):
            part = slice(first, first + ROWS_AT_ONCE)
            log_probs = self._model.proj_out(states[part]).log_softmax(1)
            self.ending[nodes[part]] = log_probs[:, self._endings].logsumexp(1).cpu().numpy()
            row = np.full(len(tree.parent), -1)
            row[nodes[part]] = np.arange(len(log_probs))
            children = np.flatnonzero(row[tree.parent] >= 0)
            found = log_probs[row[tree.parent[children]], tree.subword[children]]
            self.entering[children] = found.cpu().numpy()
