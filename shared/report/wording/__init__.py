"""What a reader is shown of a report, worded once for all formats: the tables, the grid and the timeline."""
