from tests.check.support import shop  # noqa: F401
