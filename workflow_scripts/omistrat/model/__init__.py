"""The saved model: its format, feature alignment and prediction."""
