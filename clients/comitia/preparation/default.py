"""The default preparation: each step in turn is decided, fitted on a sample and described.

1. Select the most variable features of a very wide table.
2. Turn missing-value codes into gaps, recover normalised counts, and score ordinal answers.
3. Find wild values, normalise row totals and transform skewed columns. Among counts and
   intensities, the search for wild values comes last.
4. Remove the shifts of batches.
5. Fill gaps.
6. Scale.
7. Reduce to one or more views.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from comitia.labelspace.arrays import Floats, Mask, Positions
from comitia.preparation.batches import BatchShifts
from comitia.preparation.block import Block, Step
from comitia.preparation.column_statistics import distinct_counts
from comitia.preparation.depth_bias import DepthBias
from comitia.preparation.imputation import RANK, Imputer
from comitia.preparation.kinds import MANY_FEATURES, Kind, kind_of_values
from comitia.preparation.magnitudes import constant_notices, usable_features
from comitia.preparation.missing_codes import MissingCodes
from comitia.preparation.notices import batch_notices, gap_notices
from comitia.preparation.ordinal import OrdinalScores
from comitia.preparation.prepared import Preparation, PreparedSample
from comitia.preparation.recovered_counts import RecoveredCounts
from comitia.preparation.reduction import VARIABLE_SHARES, Reduction, reduce_assay, reduce_table
from comitia.preparation.row_totals import RowTotals
from comitia.preparation.scales import STANDARDIZED, Scales, choose_scales
from comitia.preparation.scaling import Scaling
from comitia.preparation.selection import MOST_FEATURES, most_variable
from comitia.preparation.skew import Arcsinh, Log1p, is_skewed_assay
from comitia.preparation.wild import WildValues
from comitia.protocol.messages import Notice
from comitia.tables.feature_table import FeatureTable
from comitia.tables.grid import listed

SAMPLE_VALUES, SAMPLE_ROWS = 10**7, (500, 10_000)
"""The steps are fitted on about this many values, within these bounds on the number of rows."""
PILOT_VALUES, FEWEST_PILOT_ROWS = 10**6, 9
FEW_VALUES = 10
"""A feature with at most this many different values is discrete."""


class PreparationOptions(BaseModel, extra="forbid", frozen=True):
    """How the caller overrules the steps. `make_committee` describes each; None means "decide"."""

    find_wild: bool | None = None
    impute: Literal["regression", "mean"] | None = None
    normalize: bool | None = None
    log: bool | None = None
    standardize: bool | None = None
    max_features: NonNegativeInt | None = None
    components: NonNegativeInt | None = None

    @property
    def needs_default_steps(self) -> bool:
        """Whether a step is asked for that the fixed rules of a named generator lack."""
        return any((self.find_wild, self.impute, self.normalize, self.max_features))


@dataclass(frozen=True)
class Prepared:
    preparation: Preparation
    views: list[Positions]
    """The coordinates, among those that `preparation.apply` gives, that belong to each view."""
    sample: PreparedSample
    is_one_assay: bool
    """Whether the numbers are many measurements of one kind, such as gene expression."""
    decisions: list[str]
    notices: list[Notice]


@dataclass
class _Fitting:
    """A sample on its way through the steps, with the steps that have been fitted so far."""

    table: FeatureTable
    block: Block
    options: PreparationOptions
    is_number: Mask
    is_transformed: Mask
    steps: list[Step] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)

    @classmethod
    def start(
        cls, table: FeatureTable, rows: Positions, features: Positions, options: PreparationOptions
    ) -> "_Fitting":
        block, is_number = Block.of(table, rows, features), table.is_number[features]
        return cls(table, block, options, is_number, np.zeros(len(features), np.bool_))

    def add(self, step: Step, decision: str | None = None) -> None:
        """Apply a step to the sample. Wild rows leave at once, so as to affect no later step."""
        step.apply(self.block)
        self.block.keep_rows(~self.block.wild_rows)
        self.steps.append(step)
        if decision:
            self.decisions.append(decision)

    def names(self, features: Mask | Positions) -> str:
        """The caller's names of the columns that these features of the block come from."""
        columns = self.table.columns
        sources = np.unique(self.table.source_columns[self.block.features[features]])
        return listed([columns[source].name for source in sources])


def prepare(
    table: FeatureTable,
    options: PreparationOptions,
    rng: np.random.Generator,
    *,
    several_views: bool = True,
) -> Prepared:
    """Decide, fit and describe the preparation of a table. The table itself is never copied."""
    varies = usable_features(table)
    notices = constant_notices(table, varies)
    order = rng.permutation(len(table))
    candidates = np.flatnonzero(varies | ~table.is_number | ~varies.any())
    features = _select_features(table, order, candidates, options)
    rows = order[: int(np.clip(SAMPLE_VALUES // len(features), *SAMPLE_ROWS))]
    fitting = _Fitting.start(table, rows, features, options)
    if len(features) < len(candidates):
        selected = f"Selected the {len(features):,} most variable of {len(candidates):,} features."
        fitting.decisions.append(selected)

    kind = _restore_values(fitting)
    _score_ordinal_answers(fitting)
    is_one_assay = kind != "measurements" or bool(fitting.is_number.sum() > MANY_FEATURES)
    if kind == "measurements":
        _find_wild_values(fitting, is_one_assay=is_one_assay)
    _normalise_and_transform(fitting, kind, is_one_assay=is_one_assay)
    if kind != "measurements":
        # On the linear scale, every abundant gene and every deep sample would look wild.
        _find_wild_values(fitting, is_one_assay=True)
    if len(fitting.block.rows) < len(rows) or len(fitting.block.wild_cells):
        fitting.decisions.append("Set wild values aside.")
    _remove_batch_shifts(fitting)

    # Imputed values have too little spread, so the scales are chosen while the gaps are open.
    block = fitting.block
    scales = choose_scales(
        block.values,
        table.source_columns[block.features],
        fitting.is_number,
        fitting.is_transformed,
        standardize=options.standardize,
        is_one_assay=is_one_assay,
    )
    if not several_views:
        scales = scales._replace(alternative=None)
    gaps, discrete = np.isnan(block.values), distinct_counts(block.values) <= FEW_VALUES
    imputer = _fill_gaps(fitting)
    scaling = Scaling(False, block.values.mean(axis=0), scales.usual)
    scaled = scaling.rescale(block.values)
    reduction = _reduce(fitting, scaled, scales, rng, as_assay=is_one_assay and several_views)

    used = np.isfinite(scales.usual)
    sample = PreparedSample(
        scaled[:, used],
        gaps[:, used],
        discrete[used],
        table.source_columns[block.features[used]],
        block.rows,
        imputer.after_scaling(scaling, used),
    )
    preparation = Preparation(
        replace(scaling, axes=reduction.axes),
        fitting.steps,
        None if len(features) == table.shape[1] else features,
    )
    notices += gap_notices(table, block.rows, features) + batch_notices(table, preparation)
    return Prepared(preparation, reduction.views, sample, is_one_assay, fitting.decisions, notices)


def _select_features(
    table: FeatureTable, order: Positions, candidates: Positions, options: PreparationOptions
) -> Positions:
    """The features to use. Variances are compared after a provisional fit on a few rows."""
    most = MOST_FEATURES if options.max_features is None else options.max_features
    if not 0 < most < table.is_number[candidates].sum():
        return candidates
    rows = order[: max(PILOT_VALUES // len(candidates), FEWEST_PILOT_ROWS)]
    pilot = _Fitting.start(table, rows, candidates, options)
    kind = _restore_values(pilot)
    # Whether measurements are skewed cannot be judged yet, since wild rows are still among them.
    if kind != "measurements" or options.log or options.normalize:
        _normalise_and_transform(pilot, kind, is_one_assay=True)
    # The bias of depth adds little variance, and would take longer than all the rest to remove.
    steps = [step for step in pilot.steps if not isinstance(step, DepthBias)]
    return most_variable(table, order[: SAMPLE_VALUES // MOST_FEATURES], pilot.block, steps, most)


def _restore_values(fitting: _Fitting) -> Kind:
    """Undo what would hide the kind of the values, and then tell that kind."""
    options, values, is_number = fitting.options, fitting.block.values, fitting.is_number
    codes = MissingCodes.fit(values, is_number)
    if codes.finds_any and options.find_wild is not False:
        fitting.add(codes)
    if options.normalize is not False and options.log is None:
        counts = RecoveredCounts.find(fitting.block.values, is_number)
        if counts is not None:
            fitting.add(counts, "Recovered the counts from their normalised values.")
            return "counts"
    return kind_of_values(fitting.block.values[:, is_number])


def _score_ordinal_answers(fitting: _Fitting) -> None:
    block = fitting.block
    step = OrdinalScores.fit(fitting.table, block.features)
    if len(step.starts):
        scored = block.features[step.starts]
        fitting.add(step, f"Scored the answers in {fitting.names(step.starts)} in their order.")
        fitting.is_number = fitting.table.is_number[block.features] | np.isin(
            block.features, scored
        )
        fitting.is_transformed = np.zeros(len(block.features), np.bool_)
    if not fitting.is_number.all():
        fitting.decisions.append(f"Read {fitting.names(~fitting.is_number)} as categories.")


def _find_wild_values(fitting: _Fitting, *, is_one_assay: bool) -> None:
    if fitting.options.find_wild is not False:
        values = fitting.block.values
        fitting.add(WildValues.fit(values, fitting.is_number, is_one_assay=is_one_assay))


def _normalise_and_transform(fitting: _Fitting, kind: Kind, *, is_one_assay: bool) -> None:
    options, block = fitting.options, fitting.block
    # The scores of ordinal answers are neither amounts nor skewed.
    amounts = fitting.table.is_number[block.features]
    if not (np.abs(block.values[:, amounts]) > 0).any():
        return
    is_linear = kind != "measurements"
    normalises = is_linear if options.normalize is None else options.normalize
    if normalises:
        totals = RowTotals.fit(block.values, amounts, finds_wild=options.find_wild is not False)
        fitting.add(totals, "Divided each row by its total.")

    if options.log is False:
        return
    if options.log and not (block.values[:, amounts] < 0).any():
        fitting.add(Log1p(amounts), "Took log(1 + x) of each feature.")
        fitting.is_transformed = amounts
    elif (
        options.log
        or is_linear
        or (is_one_assay and is_skewed_assay(block.values, amounts, block.batches))
    ):
        step = Arcsinh.for_one_assay(block.values, amounts)
        cofactor = float(step.cofactors[amounts][0])
        bias = DepthBias.fit(block.values, amounts, cofactor)
        fitting.add(step, f"Took arcsinh(x / {cofactor:.3g}) of each feature.")
        fitting.is_transformed = amounts
        if kind == "counts" and normalises:
            fitting.add(bias, "Removed the bias that low depth gives to counts.")
    elif not is_one_assay:
        step = Arcsinh.for_skewed_columns(block.values, amounts, block.batches)
        if step.columns.any():
            fitting.add(step, f"Took the arcsinh of the skewed {fitting.names(step.columns)}.")
            fitting.is_transformed = step.columns


def _remove_batch_shifts(fitting: _Fitting) -> None:
    block = fitting.block
    if block.batches is not None:
        step = BatchShifts.fit(block.values, block.batches, fitting.is_number)
        fitting.add(step, f"Removed the shifts of {len(step.names):,} batches.")


def _fill_gaps(fitting: _Fitting) -> Imputer:
    """The imputer is fitted even on a table without gaps, since new rows may have some."""
    values = fitting.block.values
    by_mean = fitting.options.impute == "mean"
    imputer = Imputer.fit(values, 0 if by_mean else RANK)
    how = "with their columns' means" if by_mean else "by regression on the other features"
    fitting.add(imputer, f"Filled the gaps {how}." if np.isnan(values).any() else None)
    return imputer


def _reduce(
    fitting: _Fitting,
    scaled: Floats,
    scales: Scales,
    rng: np.random.Generator,
    *,
    as_assay: bool,
) -> Reduction:
    weightings = [np.ones(scaled.shape[1], np.float32)]
    if scales.alternative is not None:
        used = np.isfinite(scales.usual)
        weights = np.divide(scales.usual, scales.alternative, np.zeros(len(used)), where=used)
        weightings.append(weights.astype(np.float32))
        fitting.decisions.append(
            "Gave each feature the same spread for half of the members, and kept the features' "
            "own spreads for the others."
        )
    elif scales.is_standardized:
        fitting.decisions.append(STANDARDIZED)
    elif fitting.is_number.any():
        fitting.decisions.append("Kept the features' own spreads.")

    components = fitting.options.components
    if as_assay and components != 0:
        # Standardised features all have the same variance, so none is more variable than another.
        shares = (1,) if scales.is_standardized else VARIABLE_SHARES
        reduction = reduce_assay(scaled, fitting.is_number, shares, components, rng)
    else:
        reduction = reduce_table(scaled, weightings, components)
    if reduction.decision:
        fitting.decisions.append(reduction.decision)
    return reduction
