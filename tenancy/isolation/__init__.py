"""The one analysis: who reaches what and by which route, for a planned estate and a live one alike.

    planned.planned(plan, ids=None)                           -> (Estate, Ownership)
    planned.live_ids(live_estate)                             -> LiveIds, for a plan to name things as the account does
    ownership_file.parse_ownership(text, file)                -> Ownership
    pools.mapping_tables(estate, ownership)                   -> set[Ref], whose rows a reader must fetch
    analysis.analyse(estate, ownership, deployed=None)        -> findings.Analysis
    explain.who_can(estate, ownership, ref)                   -> list[explain.Access]
    explain.why(estate, ownership, principal, ref)            -> explain.Explanation
    explain.direct_select(estate, ownership, principal, ref)  -> explain.Selection
    drift.drift(planned_estate, live_estate, ownership, environments=None) -> list[drift.Difference]
    review.access_review(estate, ownership)                   -> Iterator[explain.Access]
    review.access_changes(before, after)                      -> list[review.AccessChange]; each is (Estate, Ownership)

Nothing here does I/O, and sqlglot is imported only when there is SQL to judge.
"""
