"""The sinks and the sound remedies of each class of weakness."""
