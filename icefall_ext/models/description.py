"""This module describes a model and its tree in text, as Kaldi's gmm-info and draw-tree do."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from icefall_ext.lang.tree import LEAF, LEFT, POSITION
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.gmm.model import Model

PLACES = ("alone", "first", "last", "inside")  # a phone's positions in its word, by number


def facts_of(model: AcousticModel) -> dict[str, object]:
    """Return a model's sizes, features and training stages, by name."""
    topology, kind, pipeline = model.topology, model.features, model.pipeline
    facts: dict[str, object] = {
        "kind": model.kind,
        "size": model.size,
        "number of phones": len(topology.phones),
        "number of HMM states": int(topology.sizes.sum()),
        "number of pdfs": model.tree.num_pdfs,
        "number of transitions": len(topology.arcs.values),
    }
    if gmm := getattr(model, "gmm", None):
        facts["number of gaussians"] = len(gmm.weights)
    facts |= {
        "context": "triphones" if model.tree.uses_context else "none",
        "front end": kind.front_end,
        "sample rate": kind.sample_rate or "unknown",
        "frame shift": f"{1000 * kind.frame_shift:g} ms",
        "stored dimension": model.stored_dim,
        "feature dimension": pipeline.output_dim(model.stored_dim),
        "transforms": ", ".join(_transforms(model)) or "none",
    }
    if isinstance(model, Model) and model.variants:
        facts[f"variants by {model.variant_field}"] = " ".join(model.variants)
    if model.history:
        facts["training"] = ", ".join(stage["method"] for stage in model.history)
    return facts


def _transforms(model: AcousticModel) -> Iterator[str]:
    pipeline = model.pipeline
    if pipeline.tandem:
        yield "a tandem network"
    if pipeline.cmvn != "none":
        yield f"{'means and variances' if pipeline.norm_vars else 'means'} by {pipeline.cmvn}"
    if pipeline.delta_windows:
        yield f"deltas of order {len(pipeline.delta_windows)}"
    if any(pipeline.splice):
        yield "{} earlier and {} later frames".format(*pipeline.splice)
    if pipeline.matrix is not None:
        yield "a projection"
    if model.is_speaker_adapted:
        yield "fMLLR"


def phone_table(model: AcousticModel) -> list[list[str]]:
    """Return a header, and each phone's states, pdfs, Gaussians and mean duration."""
    topology, gmm = model.topology, getattr(model, "gmm", None)
    rows = [["phone", "states", "pdfs", "gaussians", "ms"]]
    for number, (phone, matrix) in enumerate(zip(topology.phones, topology.matrices, strict=True)):
        pdfs = model.tree.pdfs_under(np.flatnonzero(topology.phone_of_state == number))
        duration = "-"
        if np.allclose(matrix[:-1].sum(axis=1), 1):  # CTC's transitions are no probabilities.
            stays = np.linalg.inv(np.eye(len(matrix) - 2) - matrix[1:-1, 1:-1]).sum(axis=1)
            duration = f"{1000 * model.features.frame_shift * matrix[0, 1:-1] @ stays:.0f}"
        gaussians = str(gmm.sizes[pdfs].sum()) if gmm else "-"
        rows.append([phone, str(len(matrix) - 2), str(pdfs.sum()), gaussians, duration])
    return rows


def _roots(model: AcousticModel, phones: Sequence[str]) -> Iterator[tuple[str, int]]:
    topology = model.topology
    for phone in topology.select(phones or topology.phones, "the model"):
        for state in range(topology.sizes[phone]):
            root = model.tree.root[topology.first_state[phone] + state]
            yield f"{topology.phones[phone]} state {state + 1}", int(root)


def _label(model: AcousticModel, node: int) -> tuple[str, bool]:
    """Return a leaf's pdf or a node's question, and whether that is asked in the negative."""
    key, answers = model.tree.key[node], model.tree.question[node]
    if key == LEAF:
        return f"pdf {model.tree.pdf[node]}", False
    subject, names = "left" if key == LEFT else "right", [*model.topology.phones]
    if key == POSITION:
        subject, names = "place in word", list(PLACES)
    elif not model.topology.silence:
        names.append("<edge>")
    # Of the two sets that a question parts, the smaller is easier to read.
    is_turned = bool(2 * answers[: len(names)].sum() > len(names))
    chosen = [name for name, yes in zip(names, answers, strict=False) if yes != is_turned]
    return f"{subject} is {' '.join(chosen)}?", is_turned


def _walk(model: AcousticModel, root: int) -> Iterator[tuple[int, int, str, str, int]]:
    """Yield each node, its parent or -1, the answer that leads to it, its label and its depth."""
    waiting = [(root, -1, "", 0)]
    while waiting:
        node, parent, answer, depth = waiting.pop()
        label, is_turned = _label(model, node)
        yield node, parent, answer, label, depth
        if model.tree.key[node] != LEAF:
            no, yes = model.tree.children[node].tolist()[:: -1 if is_turned else 1]
            waiting += [(no, node, "no", depth + 1), (yes, node, "yes", depth + 1)]


def tree_as_text(model: AcousticModel, phones: Sequence[str]) -> Iterator[str]:
    for name, root in _roots(model, phones):
        for _, _, answer, label, depth in _walk(model, root):
            yield f"{'  ' * depth}{answer or name}: {label}"


def tree_as_dot(model: AcousticModel, phones: Sequence[str]) -> Iterator[str]:
    """Yield the lines of a drawing for Graphviz."""
    yield "digraph tree {"
    for number, (name, root) in enumerate(_roots(model, phones)):
        yield f"  s{number} [shape=plaintext, label={_quoted(name)}]"
        for node, parent, answer, label, _ in _walk(model, root):
            shape = "ellipse" if model.tree.key[node] == LEAF else "box"
            above = f"s{number}_{parent}" if answer else f"s{number}"
            yield f"  s{number}_{node} [shape={shape}, label={_quoted(label)}]"
            yield f'  {above} -> s{number}_{node} [label="{answer}"]'
    yield "}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
