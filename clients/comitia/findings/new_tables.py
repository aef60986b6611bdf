"""Reading new objects for a model, and telling which of the model's tables each input is."""

import os
from collections.abc import Mapping

from comitia.committees.fitted import Labeller
from comitia.protocol.errors import InvalidInput
from comitia.protocol.tables import TableOptions
from comitia.tables.arrangement.overlap import naming
from comitia.tables.feature_table import FeatureTable
from comitia.tables.features.several import ONLY, FeatureTables, read_where_applicable
from comitia.tables.grid import listed, quoted
from comitia.tables.layout.several import by_file_name, named_feature_tables
from comitia.tables.source import Source


def read_new_tables(
    source: Source, labellers: Mapping[str, Labeller], options: TableOptions
) -> FeatureTables:
    """The inputs, each under the name of the model's table that it is.

    An input is the table of the same name, or else the only one whose features it has. Two assays
    may have the same genes, so if that leaves a doubt, all tables must be given in their order.
    """
    sources = named_feature_tables(source)
    if ONLY in labellers:
        if sources is not None and len(sources) > 1:
            cause = f"The model was fitted on one table, and {len(sources)} were given."
            raise InvalidInput("features_differ", cause)
        only = source if sources is None else next(iter(sources.values()))
        return FeatureTables.join({ONLY: labellers[ONLY].read(only, options)})

    if sources is None:
        is_path = isinstance(source, str | os.PathLike)
        sources = by_file_name([source], [source]) if is_path else {"the table": source}
    tables: dict[str, FeatureTable] = {}
    for position, (given, each) in enumerate(sources.items()):
        with naming(quoted(given)):
            # Tables in a list are named by their positions, which say nothing of what they are.
            is_named = given in labellers and not (
                given.isdecimal() and len(sources) < len(labellers)
            )
            fits = _fitting(each, {given: labellers[given]} if is_named else labellers, options)
            if len(sources) == 1 and _share_no_feature(fits):
                return FeatureTables.join(fits)
            in_order = list(labellers)[position] if len(sources) == len(labellers) else None
            name = next(iter(fits)) if len(fits) == 1 else in_order
            if name not in fits or name in tables:
                cause = (
                    f"Its features are those of {listed(list(fits))}, so it is unclear which of "
                    "the model's tables it is. Give each table once, under the model's name for it."
                )
                raise InvalidInput("features_differ", cause)
        tables[name] = fits[name]
    return FeatureTables.join(tables)


def _share_no_feature(tables: dict[str, FeatureTable]) -> bool:
    """Whether one input can be all of these tables side by side."""
    names = [name for table in tables.values() for name in table.names]
    return len(set(names)) == len(names)


def _fitting(
    source: Source, labellers: Mapping[str, Labeller], options: TableOptions
) -> dict[str, FeatureTable]:
    """The source as each of the tables whose features it has. It must have those of one."""
    fits, causes = {}, []
    for name, labeller in labellers.items():
        try:
            fits[name] = read_where_applicable(source, options, labeller.read)[0]
        except InvalidInput as error:
            if error.code != "features_differ" or len(labellers) == 1:
                raise
            causes.append(f"As {quoted(name)}: {error.message.cause}")
    if not fits:
        cause = " ".join(["It has the features of none of the model's tables.", *causes])
        raise InvalidInput("features_differ", cause)
    return fits
