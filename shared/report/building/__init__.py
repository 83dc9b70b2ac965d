"""Makes a report from a run's records and the nodes' facts. What is worked out here is stored with the report."""
