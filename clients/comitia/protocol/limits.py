"""How large an input may be. Each limit is a service setting."""

from pydantic import BaseModel, Field, PositiveInt

from comitia.protocol.errors import LimitExceeded

MOST_CLUSTERS = 65_535
"""What a 16-bit code can hold beside "no label"."""


class Limits(BaseModel, frozen=True):
    max_objects: PositiveInt = 20_000_000
    max_members: PositiveInt = 2_000
    max_clusters: int = Field(MOST_CLUSTERS, ge=1, le=MOST_CLUSTERS)
    max_k: PositiveInt = 1_000
    max_body_bytes: PositiveInt = 2 * 2**30
    max_json_bytes: PositiveInt = 32 * 2**20

    def check(self, limit: str, amount: int, what: str) -> None:
        """Refuse `amount` of `what` if it is past the limit of that name."""
        most = getattr(self, limit)
        if amount > most:
            raise LimitExceeded(
                "limit_exceeded",
                f"The limit is {most:,} {what} ({limit}), and this is past it. Send less, or ask "
                f"the operator to raise COMITIA_{limit.upper()}.",
            )

    def check_json(self, size: int) -> None:
        self.check("max_json_bytes", size, "bytes of JSON; CSV and .npy may be larger")

    def check_shape(self, objects: int, members: int) -> None:
        self.check("max_objects", objects, "objects")
        self.check("max_members", members, "members")
