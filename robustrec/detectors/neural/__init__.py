"""The CNN-LSTM: what it reads, its layers, and how its weights are made."""
