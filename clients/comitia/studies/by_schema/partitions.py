"""The committee that every owner derives: Montalvão and Canuto's random partitions, under a key.

It depends on nobody's data, and on no library's random numbers. docs/study-bytes.md gives the
bytes.
"""

import hashlib
import hmac
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from comitia.committees.rules import Points
from comitia.studies.agreed.schema import Schema

Coordinates = NDArray[np.float32]

MEMBERS = 256
CENTRES = (32, 64, 128, 256)
"""The members' numbers of centres, which vary because the groups' distances are unknown."""
STEPS = 52
"""Half the standard deviation of the difference of two random bytes."""


@dataclass(frozen=True)
class Partitions:
    seed: bytes
    public: Coordinates
    """The points of the reference rows, in the order sent. A schema alone has no rows here."""

    @classmethod
    def of(cls, key: bytes, schema: Schema, public: ArrayLike = ()) -> Self:
        points = np.asarray(public, np.float32).reshape(-1, len(schema.centre))
        return cls(hmac.digest(key, b"committee-v1", "sha256"), points)

    @property
    def width(self) -> int:
        return int(self.public.shape[1])

    def digest(self, schema: Schema) -> str:
        """A digest of everything that decides a label, by which owners see that they agree.

        It includes the secret centres, so it cannot be used to test a guess at the schema.
        """
        digest = hashlib.sha256()
        for steps in self._steps():
            digest.update(steps.astype("<i2").data)
        digest.update(np.array(_stated(schema), "<f8").data)
        for column in schema.columns:
            digest.update("".join(f"{name}\n" for name in column.names).encode())
        return digest.hexdigest()

    def label(self, points: Coordinates) -> NDArray[np.int16]:
        """Points x members: the nearest of each member's centres."""
        nearest = [Points(centres).nearest(points) for centres in self.centres]
        return np.array(nearest, np.int16).T

    def mean_centre(self, rows: NDArray[np.int16]) -> Coordinates:
        """For each row of labels, the mean of the centres that it names. -1 names none."""
        sums = np.zeros((len(rows), self.width), np.float32)
        for centres, labels in zip(self.centres, rows.T, strict=True):
            sums += centres[labels] * (labels >= 0)[:, None]
        return np.asarray(sums / np.maximum((rows >= 0).sum(axis=1, keepdims=True), 1), np.float32)

    @cached_property
    def centres(self) -> list[Coordinates]:
        return list(self._centres())

    def _centres(self) -> Iterator[Coordinates]:
        """Each member's centres, which are random with a standard deviation of 2 / width^(1/4).

        In few dimensions the centres must reach the outlying groups. In many dimensions, a wide
        spread would let the few centres nearest to the origin win every point. Where there are
        reference rows, each centre is a random reference row plus half that noise, since in many
        dimensions most of the space is empty.
        """
        unit = np.float32(1 / (STEPS * math.sqrt(math.sqrt(self.width))))
        for member, steps in enumerate(self._steps()):
            centres = steps.astype(np.float32) * unit
            if len(self.public):
                stream = hashlib.shake_256(self.seed + member.to_bytes(2, "big") + b"rows")
                drawn = np.frombuffer(stream.digest(4 * len(steps)), ">u4") % len(self.public)
                centres = self.public[drawn] + centres / 2
            yield centres

    def _steps(self) -> Iterator[NDArray[np.int16]]:
        for member in range(MEMBERS):
            stream = hashlib.shake_256(self.seed + member.to_bytes(2, "big"))
            count = CENTRES[member % len(CENTRES)]
            draws = np.frombuffer(stream.digest(2 * count * self.width), np.uint8)
            yield (draws[0::2].astype(np.int16) - draws[1::2]).reshape(count, self.width)


def _stated(schema: Schema) -> list[float]:
    """The numbers that fix the points.

    For format 2 those are the ones that the schema states, since a logarithm may differ in its last
    digit from one machine to another.
    """
    if schema.format == 1:
        return [*(schema.centre + 0.0), *schema.axes.factors]
    return [
        number + 0.0
        for each in schema.features
        for number in (each.centre or 0, each.spread or 0, each.weight, each.scale == "log")
    ]
