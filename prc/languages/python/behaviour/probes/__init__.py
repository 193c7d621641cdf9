"""What runs inside the sandbox, as the package `prc_behaviour`: Python 3.8 or later, and nothing of prc's."""
