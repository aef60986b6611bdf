"""Whether a table has its features in rows, and which of its columns only describe them.

Expression matrices have one row for each gene and one column for each sample. A few programs say
so by their header. Otherwise it is only likely, since a user may well want to cluster genes.
"""

import re
from collections.abc import Collection
from typing import TypeVar

import numpy as np
import pyarrow.compute as pc

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import Grid, as_text, is_plain, listed, matches, quoted, strings
from comitia.tables.layout.ids import SAMPLE, numbers_rows
from comitia.tables.layout.proposal import Proposal
from comitia.tables.text import NO_VALUE, is_whole, is_word, most_match, names_ids, number

Item = TypeVar("Item")

DECLARING_HEADERS = {
    "a GEO series matrix": {"id_ref"},
    "the output of featureCounts": {"geneid", "chr", "start", "end", "strand", "length"},
    "a cBioPortal matrix": {"hugo_symbol", "entrez_gene_id"},
}
"""The names that each program has in its header."""
END_COLUMNS = 12
"""Names that tell the layout are looked for among this many columns at either end."""
MOST_UNKNOWN = 2
"""This many columns in a row may describe the rows without being recognised."""
FEWEST_VALUES = 20
"""With fewer different values, whole numbers in one column alone may be chance."""

_FEATURE = r"gene|probe|probe_?set|transcript|protein|peptide|otu|asv|taxon|cpg|mirna|metabolite"
_NAMES_FEATURES = re.compile(
    rf"#?({_FEATURE}|feature|ensembl|ensembl_gene|entrez|entrez_gene|hugo|hgnc|target|tracking)"
    r"s?_?(ids?|names?|symbols?)?|symbol|id_ref|composite_element_ref"
)
_ANNOTATES = re.compile(
    rf"{_NAMES_FEATURES.pattern}|name|description|chr|chrom|chromosome|start|end|strand|cytoband"
    r"|(gene|effective|sequence)?_?length|width|(gene_?)?(bio)?type|locus_id|taxonomy|gweight|id"
    r"|total|sum|mean|median|average|base_?mean|log2?_?f(old_?)?c(hange)?|p_?adj|[pq]_?value|fdr"
    r"|score|mol_weight.*"
)
_SUMMARY_ROW = r"^(__\w+|N_(unmapped|multimapping|noFeature|ambiguous))$"
"""The rows in which HTSeq and STAR count the reads that belong to no gene."""
_FEATURE_ID = re.compile(r"ENS[A-Z]*[GTP]\d{9,}.*|.+_at|cg\d{8}|ILMN_\d+|[a-z]{3}-(mi[Rr]|let)-.+")
_SAMPLE_ID = re.compile(r"(GSM|[SED]RR)\d{4,}.*|TCGA[-.].+|[ACGT]{14,}(\W\d+)?")
_COMMON_GENES = ["A2M", "ACTB", "B2M", "CD44", "EGFR", "ESR1", "GAPDH", "MYC", "TP53", "VIM"]


def names_features(name: str) -> bool:
    """Whether a header, such as `Gene symbol`, says that its column names features."""
    return _NAMES_FEATURES.fullmatch(_plain(name)) is not None


def propose_orientation(grid: Grid, options: TableOptions) -> Proposal:
    """Settle `transpose` where the header declares it, and refuse where it is only likely."""
    if options.transpose is not None or grid.bare or len(grid.names) < 3:
        return Proposal(options)
    at, names = names_position(grid, []), set(map(_plain, _ends(grid.names)))
    for program, declaring in DECLARING_HEADERS.items():
        # A list of mutations has the header of a matrix, but repeats its genes.
        if declaring <= names and at is not None and not _repeats_mostly(grid, at):
            return Proposal.of(options, features_in_rows(program), transpose=True)
    if sign := _sign_of_features_in_rows(grid, at):
        raise InvalidInput(
            "looks_transposed",
            f"Each row should be an object, but {sign}.",
            Cure("To cluster the columns", "transpose", True),
            Cure("To cluster the rows", "transpose", False),
        )
    return Proposal(options)


def features_in_rows(program: str) -> Notice:
    cause = f"The table has the layout of {program}, so each column was read as an object."
    return Notice.of("transposed", cause, Cure("To cluster the rows", "transpose", False))


def names_position(grid: Grid, excluded: Collection[int]) -> int | None:
    """The column that names the rows of a table on its side, if there is one."""
    free = [at for at in range(len(grid.names)) if at not in excluded]
    if grid.bare or len(free) < 2 or not is_plain(grid, free[0]):
        return None
    first = free[0]
    if first == 0 and numbers_rows(grid) and _holds_words(grid, free[1]):
        return free[1]
    # R calls a first column without a header X.
    is_marked = (first == 0 and grid.indexed) or grid.names[first] == "X"
    if is_marked or _holds_words(grid, first):
        return first
    named = [at for at in _ends(free) if names_features(grid.names[at]) and is_plain(grid, at)]
    named += [first] if names_ids(grid.names[first]) else []
    with_words = [at for at in named if _holds_words(grid, at)]
    return next(iter(with_words or [at for at in named if _holds_whole_numbers(grid, at)]), None)


def without_summary_rows(grid: Grid, names_at: int) -> Grid:
    """The grid without the rows that count reads of no gene."""
    names = as_text(grid.columns[names_at])
    is_summary = np.asarray(pc.match_substring_regex(names, _SUMMARY_ROW))
    if is_summary.any():
        summaries = listed(strings(names.filter(is_summary)))
        cause = f"These rows are not features, and were left out: {summaries}."
        grid = grid.with_rows(~is_summary).noting("left_out", cause)
    return grid


def propose_annotations(grid: Grid, free: list[int], options: TableOptions) -> Proposal:
    """Add to `exclude` those of the `free` columns that describe the rows, and are not objects.

    Such a column is known by its name, or by holding words or whole numbers where the objects do
    not. The objects stand side by side, so the few columns beyond such a column are none either.
    """
    unnamed = [at for at in free if not _ANNOTATES.fullmatch(_plain(grid.names[at]))] or free
    middle = unnamed[len(unnamed) // 2]
    has_words, has_whole = _holds_words(grid, middle), _holds_whole_numbers(grid, middle)

    def annotates(at: int) -> bool:
        if _ANNOTATES.fullmatch(_plain(grid.names[at])) or not is_plain(grid, at):
            return True
        if has_words or _holds_words(grid, at):
            return not has_words
        is_varied = len(set(_values(grid, at))) >= FEWEST_VALUES
        return is_varied and not has_whole and _holds_whole_numbers(grid, at)

    found: set[int] = set()
    for from_one_end in (free, free[::-1]):
        unknown: list[int] = []
        for at in from_one_end:
            if annotates(at):
                found |= {*unknown, at}
                unknown = []
            elif at == middle or len(unknown := [*unknown, at]) > MOST_UNKNOWN:
                break
    names = [grid.names[at] for at in sorted(found) if grid.names[at] not in options.keep]
    if not names:
        return Proposal(options)
    cause = f"These columns describe the rows, and were not read as objects: {listed(names)}."
    notice = Notice.of("left_out", cause, Cure("If they are objects", "keep", names))
    return Proposal.of(options, notice, exclude=[*options.exclude, *names])


def _ends(columns: list[Item]) -> list[Item]:
    return columns[:END_COLUMNS] + columns[END_COLUMNS:][-END_COLUMNS:]


def _sign_of_features_in_rows(grid: Grid, at: int | None) -> str | None:
    if at is not None:
        column = grid.columns[at]
        # Whole numbers under `protein` are more likely to be grams than names.
        is_named = names_features(grid.names[at]) and _holds_words(grid, at)
        if (is_named or "entrez" in _plain(grid.names[at])) and not _repeats_mostly(grid, at):
            return f"the column {quoted(grid.names[at])} seems to name genes or other features"
        genes = [*_COMMON_GENES, *map(str.capitalize, _COMMON_GENES)]
        if most_match(_FEATURE_ID, strings(column[:SAMPLE])) or matches(column, genes).sum() > 2:
            return "the rows are named like genes or probes"
    return "the columns are named like samples" if most_match(_SAMPLE_ID, grid.names) else None


def _plain(name: str) -> str:
    return re.sub(r"[ .-]+", "_", name.strip().casefold())


def _values(grid: Grid, position: int) -> list[str]:
    return [entry for entry in strings(grid.columns[position][:SAMPLE]) if entry not in NO_VALUE]


def _repeats_mostly(grid: Grid, position: int) -> bool:
    """Whether the column is a category of the objects, such as the gene that each has lost."""
    values = _values(grid, position)
    return 2 * len(set(values)) < len(values)


def _holds_words(grid: Grid, position: int) -> bool:
    values = _values(grid, position)
    return 2 * sum(map(is_word, values)) > len(values)


def _holds_whole_numbers(grid: Grid, position: int) -> bool:
    numbers = map(number, _values(grid, position))
    return all(each is not None and is_whole(each) for each in numbers)
