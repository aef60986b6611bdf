"""The sizes of a study's clusters."""

from comitia.report.figures.drawing import WIDTH, Drawing, Figure, colour

LEFT, ROW = 84, 24


def sizes(clusters: list[tuple[int, int | None]]) -> Figure:
    """A size that is withheld gets no bar, not even a short one."""
    drawing = Drawing("cluster-sizes", "The objects in each cluster", ROW * len(clusters))
    scale = (WIDTH - LEFT - 80) / max(size or 1 for _, size in clusters)
    for row, (cluster, size) in enumerate(clusters):
        y, length = ROW * (row + 0.5), scale * (size or 0)
        drawing.text(LEFT - 8, y, f"Cluster {cluster}", "end")
        drawing.add("rect", x=LEFT, y=y - 8, width=length, height=16, fill=colour(cluster))
        drawing.text(LEFT + length + 6, y, f"{size:,}" if size else "withheld", "start")
    return drawing.done()
