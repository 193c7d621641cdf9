"""Static audits of a change: what it may not touch, silence, fake or carry."""
