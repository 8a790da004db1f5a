"""Where marks are kept: in the state, which retention leaves alone and recovery carries over."""

from leverframe.core.marks import Case, Mark
from leverframe.journal.reader import Reader

# In the place of a session's id, which is always printable. The key is the decision's id.
MARKS, CASES = "\tmarks", "\tcases"


def saved_marks(journal: Reader) -> list[Mark]:
    return sorted((mark for _, _, mark in journal.state(MARKS)), key=lambda mark: mark["decision"])


def saved_cases(journal: Reader) -> list[Case]:
    cases = (Case(**saved) for _, _, saved in journal.state(CASES))
    return sorted(cases, key=lambda case: case.decision)


def is_marked(journal: Reader, decision: int) -> bool:
    query = "SELECT 1 FROM state WHERE session = ? AND plugin = '' AND key = ?"
    return journal.db.execute(query, (MARKS, str(decision))).fetchone() is not None
