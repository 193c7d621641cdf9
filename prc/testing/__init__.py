"""Test runs, flakiness, coverage by test and mutation."""
