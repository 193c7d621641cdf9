"""What `prc doctor` found, as text for a person."""

from prc.model.diagnosis import Checkup
from prc.text import printable


def checkup_text(checkup: Checkup) -> str:
    """Each outside program, with its version or the way to get it."""
    families = {"Sandboxes": checkup.sandboxes, "Scanners": checkup.scanners, "Providers": checkup.providers}
    lines = []
    for heading, items in families.items():
        lines.append(heading)
        for item in items:
            state = "usable" if item.usable else "missing"
            lines.append(f"  {state:<7}  {item.name:<11} {printable(item.detail)}")
    return "\n".join(lines)
