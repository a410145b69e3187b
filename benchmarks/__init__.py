"""Speed beside HTK and Kaldi. See docs/benchmarks.md."""
