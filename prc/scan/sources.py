"""Which files are the project's own source, and why the others are not."""

import posixpath

from prc.model.tree import Tree
from prc.paths import name_of, parents_of, suffix_of
from prc.scan.settings import Settings
from prc.tree import traits
from prc.tree.walk import GIT_DATA


def words(text: str) -> tuple[str, ...]:
    """A table of names, written compactly."""
    return tuple(text.split())


VENDORED, SUBMODULE, GENERATED, MINIFIED = "vendored", "submodule", "generated", "minified"
FIXTURE, BINARY, LINK = "snapshot or fixture", "binary", "link checked out as a file"

SOURCE_EXTENSIONS = words(
    "bash c cc cjs cpp cs cts cxx go h hh hpp java js jsx kt kts mjs mts php py pyi rb rs scala sh svelte "
    "swift ts tsx vue"
)
TEST_FOLDERS = frozenset(words("test tests __tests__ spec specs e2e"))

_FOLDERS = {
    **dict.fromkeys(words("vendor vendors vendored _vendor _vendored third_party third-party"), VENDORED),
    **dict.fromkeys(words("thirdparty 3rdparty 3rd_party 3rd-party node_modules bower_components"), VENDORED),
    **dict.fromkeys(words("site-packages .yarn"), VENDORED),
    **dict.fromkeys(words("generated _generated __generated__ generated-sources dist"), GENERATED),
    **dict.fromkeys(words("fixture fixtures __fixtures__ __testfixtures__ test-fixtures"), FIXTURE),
    **dict.fromkeys(words("test_fixtures testdata test-data test_data snapshots __snapshots__"), FIXTURE),
    **dict.fromkeys(words("__file_snapshots__ tap-snapshots golden goldens"), FIXTURE),
}
_VENDORED_AT_ROOT = frozenset(words("deps extern external externals pods"))
_DATA_OF_TESTS = frozenset(words("data resources expected baselines samples snapshot corpus inputs outputs"))
_ENDINGS = {
    MINIFIED: words(".min.js .min.mjs .min.css -min.js .bundle.js"),
    GENERATED: words("_pb2.py _pb2.pyi _pb2_grpc.py .pb.go .pb.cc .pb.h _pb.js .g.cs .designer.cs"),
    FIXTURE: words(".snap .golden"),
}


class Sources:
    """Answers for one tree. Keep it while asking about many paths."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.settings = Settings(tree)
        self._submodules = {path.rpartition("/")[0] for path in tree.inventory.omitted.get(GIT_DATA, ())}

    def left_out(self, path: str) -> str | None:
        """Why a file is not the project's own editable source, or None if it is."""
        return self.by_place(path) or self._by_content(path)

    def by_place(self, path: str) -> str | None:
        """The part of `left_out` that does not depend on the file's bytes."""
        if not self._submodules.isdisjoint(parents_of(path)):
            return SUBMODULE
        attributes = self.settings.attributes(path)
        declared = {reason: attributes.get(f"linguist-{reason}") for reason in (VENDORED, GENERATED)}
        reasons = [reason for reason, value in declared.items() if value] + _reasons_in_name(path.lower())
        return next((reason for reason in reasons if declared.get(reason) is not False), None)

    def _by_content(self, path: str) -> str | None:
        inventory = self._tree.inventory
        if path in inventory.git_links:
            return LINK
        if not inventory.has_file(path):
            return None
        if inventory.traits.get(path, 0) & traits.BINARY:
            return BINARY
        data = self._tree.read(path)
        if traits.is_generated(data):
            return GENERATED
        if suffix_of(path) != ".json" and traits.is_minified(data):
            return MINIFIED
        return LINK if inventory.git_commit is None and self._names_a_path(path, data) else None

    def _names_a_path(self, path: str, data: bytes) -> bool:
        """Without Git's index, this is the only sign of a link that was checked out as a plain file."""
        if not 0 < len(data) < 1024 or b"\n" in data:
            return False
        target = posixpath.normpath(posixpath.join(path, "..", data.decode(errors="surrogateescape")))
        return target != path and target in self._tree.inventory.entries


def left_out(tree: Tree, path: str) -> str | None:
    """Why a file is not the project's own editable source, or None if it is."""
    return Sources(tree).left_out(path)


def _reasons_in_name(path: str) -> list[str]:
    # Below a source root of the JVM, folders are package names: `com/shop/vendor` is about vendors.
    for root in ("src/main/java/", "src/main/kotlin/", "src/test/java/", "src/test/kotlin/"):
        if root in path:
            path = path[: path.index(root)] + name_of(path)
    *folders, name = path.split("/")
    reasons = [VENDORED] if folders and folders[0] in _VENDORED_AT_ROOT else []
    in_tests = False
    for folder in folders:
        if folder in _FOLDERS or (in_tests and folder in _DATA_OF_TESTS):
            reasons.append(_FOLDERS.get(folder, FIXTURE))
        in_tests = in_tests or folder in TEST_FOLDERS
    reasons += [reason for reason, endings in _ENDINGS.items() if name.endswith(endings)]
    return [*reasons, GENERATED] if ".generated." in name else reasons
