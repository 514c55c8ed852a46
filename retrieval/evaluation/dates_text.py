"""The scores of time phrases as text."""

from retrieval.evaluation.dates import DatesReport
from retrieval.evaluation.tables import figure, table


def render_dates(report: DatesReport) -> str:
    parts = {"all": report.overall, "even": report.even, "odd": report.odd}
    rows = [
        [
            label,
            str(each.total),
            *map(figure, (each.right_share, each.wrong_share, each.none_share)),
        ]
        for label, each in parts.items()
    ]
    title = "Past dates and ranges, by the window that they got (wrong ones are in the JSON)"
    return table(title, ["", "n", "right", "wrong", "none"], rows)
