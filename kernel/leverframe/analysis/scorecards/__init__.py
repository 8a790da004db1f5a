"""Is this hook helping? Figures for each hook and rule, worked out from the journal.

`tally` counts what one record shows, and `story` what takes a session's records in order.
`rollups` keeps both on disk, and `cards` adds them up.
"""
