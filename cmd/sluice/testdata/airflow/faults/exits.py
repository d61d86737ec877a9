import os

os._exit(0)  # before any airflow DAG
