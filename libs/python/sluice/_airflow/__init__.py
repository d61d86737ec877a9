"""A stand-in for Airflow's authoring API. It records what a DAG file defines, and runs its Python tasks."""
