"""From a file's bytes to a tree of today's keys. Nothing here knows what a value means."""
