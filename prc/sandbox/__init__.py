"""Isolated execution of project code, in Docker, Podman or bubblewrap."""
