"""Confusable words in normal and in Lombard speech."""

COMMANDS = {
    "synthesise-lombard": "Write a synthetic stand-in for the Lombard corpus.",
    "cut-an4-words": "Cut the Lombard paper's words from AN4, and simulate the Lombard style.",
    "check-lombard": "Check a folder of normal and Lombard words.",
    "prepare-lombard": "Write the manifests of the two teams, the lexicons and the closed set.",
    "analyse-lombard": "Write the Lombard recipe's own tables and figure.",
}
