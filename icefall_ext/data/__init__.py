"""Utterances, manifests, Kaldi directories, audio loading, mixtures and splits."""
