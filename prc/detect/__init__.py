"""What is wrong with a tree: catalog checks, scanner adapters and imported findings."""
