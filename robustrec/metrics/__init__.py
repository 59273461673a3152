"""Lists, predictions and flags in, figures with intervals out."""
