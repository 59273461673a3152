"""What the figures amount to: harm, verdicts and advice."""
