"""Turns what DAG files define into workflows, for `sluice import airflow`."""
