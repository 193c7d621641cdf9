"""Isolated execution of project code: Docker, bubblewrap and the test runners."""
