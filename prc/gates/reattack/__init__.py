"""Whether a patch removed a weakness or only silenced the scanner, judged without running any code."""
