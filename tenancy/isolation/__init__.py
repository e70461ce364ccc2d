"""The one analysis: who reaches what and by which route, for a planned estate and a live one alike.

    estate, ownership = planned.planned(plan)                    # or a live estate and ownership_file.parse_ownership
    analysis.analyse(estate, ownership)                          # -> findings.Analysis
    explain.who_can(estate, ownership, ref)                      # -> list[explain.Access]
    explain.why(estate, principal, ref)                          # -> explain.Explanation
    explain.direct_select(estate, ownership, principal, ref)     # -> explain.Selection
    drift.drift(planned_estate, live_estate, ownership)          # -> list[drift.Difference]
    review.access_review(estate, ownership)                      # -> Iterator[explain.Access]
    review.access_changes(before, after)                         # -> list[review.AccessChange]; each side is a pair

Nothing here does I/O, and sqlglot is imported only when there is SQL to judge.
"""
