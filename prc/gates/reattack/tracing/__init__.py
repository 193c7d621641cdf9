"""What functions do, found by following them with symbolic values. It knows no class of weakness.

`sources` parses files and cuts them into functions and steps; `lowering` first turns other languages into
Python's syntax tree. `trace.Trace` follows a function and lists its `events`. It is built in layers:
`machine` holds the state, and `calls`, `expressions` and `trace` each add their part of the language.

The rest are functions: `values` builds and reads symbolic values, `folding` knows operators and common
library functions, and `facts` knows what a test shows about its operands. `aliases` ties together the
versions of one list or dict.
"""
