"""Findings from reports that other programs wrote."""
