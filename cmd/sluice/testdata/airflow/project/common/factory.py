from airflow.sdk import DAG, task


def scale(factor):
    return lambda n: n * factor


def make_dag(name, factor):
    with DAG(f"scale_{name}") as dag:
        multiply = scale(factor)

        @task
        def scaled(n):
            return multiply(n)

        scaled(7)
    return dag
