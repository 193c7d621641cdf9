"""The `behaviour` gate: prc's own evidence that a fix keeps behaviour, or an input on which it does not."""
