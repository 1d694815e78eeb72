"""Running a job's driver on the cluster."""
