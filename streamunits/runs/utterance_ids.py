"""Give each utterance or recording of a run an id that no other has."""

import re

from streamunits.files import plain_id

_NUMBERED = re.compile(r"(.*?)([0-9]{2})((?:~[0-9]+)?)")
_MOST_REPEATS_SEARCHED = 8


class UsedIds:
    """The ids that have been given out, which are compared without regard to case, as some file systems do.

    They are kept in `record`, which is saved with a run. Most ids are numbered, like the lines of a transcript, and
    those that differ only in their last two digits share one entry: its key has a space in place of those digits, and
    its value has one bit for each of them. Any other key is an id, and its value is the highest `~N` given to it.
    """

    def __init__(self, record: dict[str, int]) -> None:
        self._record = record

    def __contains__(self, name: str) -> bool:
        key, bit = _key_and_bit(name := plain_id(name).casefold())
        return name in self._record or bool(self._record.get(key, 0) & bit)

    def claim(self, name: str) -> str:
        """Return the name without spaces, with `~2`, `~3` and so on after it if it has been used before."""
        unique = name = plain_id(name)
        repeat = self._record.get(name.casefold(), 1)
        while not self._add(unique.casefold()):
            unique = f"{name}~{(repeat := repeat + 1)}"
        if repeat > _MOST_REPEATS_SEARCHED:  # searching from ~2 every time would take quadratic time
            self._record[name.casefold()] = repeat
        return unique

    def _add(self, name: str) -> bool:
        """Mark an id as used, and tell whether it was new."""
        key, bit = _key_and_bit(name)
        if name in self._record or (bits := self._record.get(key, 0)) & bit:
            return False
        self._record[key] = bits | bit
        return True


def _key_and_bit(name: str) -> tuple[str, int]:
    parts = _NUMBERED.fullmatch(name)
    return (f"{parts[1]} {parts[3]}", 1 << int(parts[2])) if parts else (name, 1)
