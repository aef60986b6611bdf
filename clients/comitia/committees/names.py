"""A member is named after the generator or kind that made it, as in `kmeans-14`.

The name is all that is left of a member's origin once its labels have been saved in a file.
"""


def member_name(kind: str, number: int) -> str:
    return f"{kind}-{number}"


def kind_of(member: str) -> str:
    """The kind in a name that `member_name` gave."""
    return member.rpartition("-")[0]
