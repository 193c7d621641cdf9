"""Python, JavaScript and Go in one shape: a syntax tree that knows what its names refer to.

`names.Program` is the way in. The audits and the mutants use it, since they need every place in a file, as it is
spelled. Re-attack needs the values on each path instead, and has its own `tracing`.
"""
