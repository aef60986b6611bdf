"""Whether a table has its features in rows, and which of its columns only describe them.

Expression matrices have one row for each gene and one column for each sample. A few programs say
so by their header. Otherwise it is only likely, since a user may well want to cluster genes.
"""

import re

from comitia.protocol.errors import InvalidInput
from comitia.protocol.messages import Cure, Notice
from comitia.protocol.tables import TableOptions
from comitia.tables.grid import Grid, is_plain, listed, matches, quoted, strings
from comitia.tables.layout.ids import SAMPLE, numbers_rows
from comitia.tables.layout.proposal import Proposal
from comitia.tables.text import NO_VALUE, is_whole, is_word, number

DECLARING_HEADERS = {
    "a GEO series matrix": {"id_ref"},
    "featureCounts": {"geneid", "chr", "start", "end", "strand", "length"},
    "cBioPortal": {"hugo_symbol", "entrez_gene_id"},
}
"""The names with which each program starts its header."""
FEWEST_VALUES = 20
"""With fewer different values, whole numbers in one column alone may be chance."""

_FEATURE = r"gene|probe|probe_?set|transcript|protein|peptide|otu|asv|taxon|cpg|mirna|metabolite"
_NAMES_FEATURES = re.compile(
    rf"#?({_FEATURE}|feature|ensembl|ensembl_gene|entrez|entrez_gene|hugo|hgnc|target|tracking)"
    r"s?_?(ids?|names?|symbols?)?|symbol|id_ref|composite_element_ref"
)
_ANNOTATES = re.compile(
    rf"{_NAMES_FEATURES.pattern}|name|description|chr|chrom|chromosome|start|end|strand|cytoband"
    r"|(gene_|effective_)?length|width|(gene_)?biotype|locus_id|taxonomy|gweight"
)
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
    names = [_plain(name) for name in grid.names[:8]]
    for program, start in DECLARING_HEADERS.items():
        if set(names[: len(start)]) == start:
            return Proposal.of(options, features_in_rows(program), transpose=True)
    if sign := _sign_of_features_in_rows(grid):
        raise InvalidInput(
            "looks_transposed",
            f"Each row should be an object, but {sign}.",
            Cure("To cluster the columns", "transpose", True),
            Cure("To cluster the rows", "transpose", False),
        )
    return Proposal(options)


def features_in_rows(program: str) -> Notice:
    cause = f"The table is laid out as by {program}, so each column was read as an object."
    return Notice.of("transposed", cause, Cure("To cluster the rows", "transpose", False))


def names_position(grid: Grid) -> int | None:
    """The column that names the rows of a table on its side, if there is one."""
    if grid.bare or not is_plain(grid, 0):
        return None
    if numbers_rows(grid) and _holds_words(grid, 1):
        return 1
    is_named = grid.indexed or names_features(grid.names[0]) or _plain(grid.names[0]) == "id"
    return 0 if is_named or _holds_words(grid, 0) else None


def propose_annotations(grid: Grid, free: list[int], options: TableOptions) -> Proposal:
    """Add to `exclude` those of the `free` columns that describe the rows, and are not objects.

    Such columns stand at either end. They are known by their names, or by holding words or whole
    numbers where the objects do not.
    """
    middle = free[len(free) // 2]
    has_words, has_whole = _holds_words(grid, middle), _holds_whole_numbers(grid, middle)

    def annotates(at: int) -> bool:
        if _ANNOTATES.fullmatch(_plain(grid.names[at])) or not is_plain(grid, at):
            return True
        if has_words or _holds_words(grid, at):
            return not has_words
        is_varied = len(set(_values(grid, at))) >= FEWEST_VALUES
        return is_varied and not has_whole and _holds_whole_numbers(grid, at)

    found = []
    for from_one_end in (free, free[::-1]):
        for at in from_one_end:
            if not annotates(at):
                break
            found.append(at)
    names = [grid.names[at] for at in sorted(set(found)) if grid.names[at] not in options.keep]
    if not names:
        return Proposal(options)
    cause = f"These columns describe the rows, and were not read as objects: {listed(names)}."
    notice = Notice.of("left_out", cause, Cure("If a column is an object", "keep"))
    return Proposal.of(options, notice, exclude=[*options.exclude, *names])


def _sign_of_features_in_rows(grid: Grid) -> str | None:
    at = names_position(grid)
    if at is not None:
        column = grid.columns[at]
        if names_features(grid.names[at]) and not _repeats_mostly(grid, at):
            return f"the column {quoted(grid.names[at])} seems to name genes or other features"
        genes = [*_COMMON_GENES, *map(str.capitalize, _COMMON_GENES)]
        if _most_match(_FEATURE_ID, strings(column[:SAMPLE])) or matches(column, genes).sum() > 2:
            return "the rows are named like genes or probes"
    return "the columns are named like samples" if _most_match(_SAMPLE_ID, grid.names) else None


def _plain(name: str) -> str:
    return re.sub(r"[ .-]+", "_", name.strip().casefold())


def _most_match(pattern: re.Pattern[str], entries: list[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(entry)) for entry in entries) > len(entries)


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
