"""The scanner programs that prc runs, one adapter each."""
