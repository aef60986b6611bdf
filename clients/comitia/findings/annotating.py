"""Adding the comparisons with annotations to a result, once its clusters are final."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from comitia.client.result import Result
from comitia.protocol.errors import InvalidInput
from comitia.protocol.keywords import TableChoices
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions, table_options
from comitia.tables.annotations.matching import Objects
from comitia.tables.annotations.read import Annotations, AnnotationSource
from comitia.tables.features.read import read_with_roles
from comitia.tables.features.several import ONLY, FeatureTables
from comitia.tables.formats.opening import contents
from comitia.tables.grid import listed
from comitia.tables.label_table import LabelTable
from comitia.tables.labels.read import read_labels
from comitia.tables.layout.several import named_feature_tables, named_parts
from comitia.tables.names import without_term
from comitia.tables.source import ANY_SIZE, FEATURES, Purpose, Source

AnyResult = TypeVar("AnyResult", bound=Result)
Columns = Sequence[str] | str | None


def read_annotated_labels(
    labels: Source,
    table: TableChoices,
    annotations: Source | None,
    annotate: Columns,
    survival: Columns,
) -> tuple[LabelTable, Annotations]:
    """A committee, without the columns that are annotations, and its objects' annotations."""
    options = table_options(table)
    if annotations is None and not (annotate or survival):
        return read_labels(labels, options, ANY_SIZE), Annotations()
    labels = _readable_twice(labels)
    inputs = list((named_parts(labels, options) or {ONLY: labels}).values())
    source = AnnotationSource.open(
        annotations, annotate, survival, inputs, options, Purpose("labels")
    )
    committee = read_labels(labels, source.input_options, ANY_SIZE)
    read = source.read(Objects(len(committee), committee.ids, committee.id_column, committee.index))
    return committee, _warning_of_inputs(read, committee.members)


def read_annotated_features(
    features: Source,
    options: TableOptions,
    batch: Any,
    annotations: Source | None,
    annotate: Columns,
    survival: Columns,
) -> tuple[FeatureTables, Annotations]:
    """Features, without the columns that are annotations, and their objects' annotations."""
    if annotations is None and not (annotate or survival):
        return read_with_roles(features, options, batch), Annotations()
    if isinstance(batch, str):
        options, batch = table_options(options, batch=batch), None
    features = _readable_twice(features)
    inputs = list((named_feature_tables(features) or {ONLY: features}).values())
    source = AnnotationSource.open(annotations, annotate, survival, inputs, options, FEATURES)
    data = _read_beside(source, features, source.input_options, batch)
    read = source.read(Objects(len(data), data.ids, data.id_column, data.index))
    names = [column.name for table in data.tables.values() for column in table.columns]
    return data, _warning_of_inputs(read, names)


def _read_beside(
    source: AnnotationSource, features: Source, options: TableOptions, batch: Any
) -> FeatureTables:
    """The features. A name in `categories` that is only an annotation's is passed over."""
    try:
        return read_with_roles(features, options, batch)
    except InvalidInput as error:
        rest = without_term(options.categories, error.column or "")
        is_annotation = error.code == "unknown_column" and error.column in source.categories
        if not is_annotation or rest == options.categories:
            raise
    return _read_beside(source, features, options.model_copy(update={"categories": rest}), batch)


def _readable_twice(source: Source) -> Source:
    """Standard input can be read only once, so its bytes are kept."""
    return bytes(contents("-")) if isinstance(source, str) and source == "-" else source


def _warning_of_inputs(read: Annotations, inputs: list[str]) -> Annotations:
    """Warn of annotations that are also clustered. Columns that have no names cannot be told."""
    folded = {name.casefold() for name in inputs if not name.isdecimal()}
    variables = [*read.variables, *(read.follow_up or [])]
    if not (both := [each.name for each in variables if each.name.casefold() in folded]):
        return read
    cause = (
        f"The clusters were found from columns with the same names as the annotations "
        f"{listed(both)}. If those hold the same values, their tests are circular."
    )
    notice = Notice.of("circular_annotations", cause, Cure("To leave them out", "exclude", both))
    return replace(read, notices=[*read.notices, notice])


def with_annotations(result: AnyResult, annotations: Annotations) -> AnyResult:
    result.summary.warnings += annotations.notices
    if annotations.variables:
        # SciPy's statistics are slow to import, and most calls have no annotations.
        from comitia.findings.associations import associations

        result = replace(result, annotations=associations(annotations.variables, result.labels))
        tested = {each.name for each in result.annotations}
        if untested := [each.name for each in annotations.variables if each.name not in tested]:
            cause = f"Fewer than two clusters have values to compare in {listed(untested)}."
            result.summary.warnings.append(Notice.of("untested_annotations", cause))
    if annotations.follow_up:
        from comitia.findings.survival import compare_survival

        result = replace(result, survival=compare_survival(annotations.follow_up, result.labels))
    return result
