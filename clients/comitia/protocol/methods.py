"""The answer to `GET /v1/methods`."""

from pydantic import BaseModel, Field, JsonValue


class MethodInfo(BaseModel):
    name: str
    description: str
    paper: str
    cost: str = Field(description="For n cells, B members, M base clusters and k clusters.")
    takes_k: bool
    tree: bool = Field(description="It can return a dendrogram.")
    exact_cells: int | None = Field(description="Exact by default up to this many cells.")
    max_exact_cells: int | None = Field(description="The same with `exact: true`; null: no limit.")
    options: dict[str, JsonValue] = Field(description="A JSON Schema.")


class Methods(BaseModel):
    methods: list[MethodInfo]
