"""A recipe's options, work directory, systems and grid."""
