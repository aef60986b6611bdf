"""The tests of annotations and the survival curves, against R on real cohorts.

    python -m benchmarks.cohorts DATA

DATA/cohorts holds each cohort's expression and clinical table. R needs the packages survival and
jsonlite. R reads the clinical table itself, and is told only the clusters and each test's name.
The script fails if any figure differs by more than rounding.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import comitia

SURVIVAL = {
    "nki_breast": ("t.os", "e.os"),
    "tcga_acc": ("days_to_death+days_to_last_followup", "vital_status"),
    "vdx_breast": ("t.dmfs", "e.dmfs"),
}
TOLERANCE = 1e-9
R = """
library(survival)
asked <- jsonlite::fromJSON(commandArgs(TRUE)[1])
clinical <- read.csv(asked$file, check.names = FALSE, na.strings = c("", "NA"), row.names = 1)
clinical <- clinical[asked$ids, ]
cluster <- factor(ifelse(asked$labels < 0, NA, asked$labels))
p <- mapply(function(name, test) {
  known <- !is.na(clinical[[name]]) & !is.na(cluster)
  values <- clinical[[name]][known]
  groups <- droplevels(cluster[known])
  if (test == "chi-squared") suppressWarnings(chisq.test(table(groups, values))$p.value)
  else kruskal.test(values, groups)$p.value
}, asked$names, asked$tests, USE.NAMES = FALSE)
time <- Reduce(function(a, b) ifelse(is.na(a), b, a), clinical[asked$times])
outcome <- Surv(time, clinical[[asked$event]])
curves <- survfit(outcome ~ cluster)
cat(jsonlite::toJSON(digits = NA, na = "null", list(
  p = p, adjusted = p.adjust(p, "BH"), log_rank = survdiff(outcome ~ cluster)$chisq,
  survival = curves$surv, at_risk = curves$n.risk,
  median = unname(summary(curves)$table[, "median"]))))
"""


def in_r(found, clinical, survival):
    asked = {
        "file": str(clinical),
        "ids": found.ids,
        "labels": found.labels.tolist(),
        "names": [each.name for each in found.annotations],
        "tests": [each.test for each in found.annotations],
        "times": survival[0].split("+"),
        "event": survival[1],
    }
    with tempfile.TemporaryDirectory() as folder:
        script, request = Path(folder, "check.R"), Path(folder, "asked.json")
        script.write_text(R)
        request.write_text(json.dumps(asked))
        done = subprocess.run(["Rscript", script, request], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def differences(folder, name, k):
    """The greatest relative difference from R in each kind of figure."""
    clinical, survival = folder / f"{name}_clinical.csv", SURVIVAL[name]
    expression = folder / f"{name}_expression.csv.gz"
    found = comitia.cluster(expression, k=k, test=False, annotations=clinical, survival=survival)
    curves = found.survival.curves
    ours = {
        "p": [each.p_value for each in found.annotations],
        "adjusted": [each.p_adjusted for each in found.annotations],
        "log_rank": [found.survival.statistic],
        "survival": np.concatenate([curve.survival for curve in curves]),
        "at_risk": np.concatenate([curve.at_risk for curve in curves]),
        "median": [curve.median for curve in curves],
    }
    row = {}
    for kind, theirs in in_r(found, clinical, survival).items():
        # A median that is not reached is missing on both sides.
        own, other = (np.nan_to_num(np.array(each, float), nan=-1) for each in (ours[kind], theirs))
        row[kind] = np.max(np.abs(own - other) / np.maximum(np.abs(other), 1e-300))
    return row, len(found.annotations)


def main():
    rows, tests = {}, 0
    for name in SURVIVAL:
        for k in (2, 3, 5):
            rows[f"{name}, k = {k}"], count = differences(Path(sys.argv[1]) / "cohorts", name, k)
            tests += count
    table = pd.DataFrame(rows).T
    print(table.to_string(float_format="{:.0e}".format), f"\n{tests} tests of annotations")
    sys.exit(int(not (table <= TOLERANCE).all(axis=None)))


if __name__ == "__main__":
    main()
