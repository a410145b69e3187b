"""This package holds GMM-HMMs, from whole words to speaker-adapted triphones."""
