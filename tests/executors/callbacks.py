"""Pass callbacks over a plain list."""

from dataclasses import replace

from planner import Request, plan

NOW = "2026-03-10T12:00Z"


def planned(question, **options):
    return plan(Request(question, **{"now": NOW, **options}))


def over(candidates, *, filters=True, asked=None):
    """Scores by shared words. Without `filters` it ignores each pass's filter."""

    def run_pass(p):
        if asked is not None:
            asked.append(p)
        wanted = set(p.query.lower().split())
        scored = [
            replace(each, score=len(wanted & set(each.text.lower().split())))
            for each in candidates
            if not filters or p.filter.matches(each)
        ]
        return sorted(scored, key=lambda each: -each.score)[: p.limit]

    return run_pass


def ids(response):
    return [hit.id for hit in response.hits]
