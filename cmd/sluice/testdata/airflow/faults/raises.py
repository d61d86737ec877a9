from airflow import DAG

dag = DAG(1 / 0)
