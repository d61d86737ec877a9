"""SQL, scripts, variables and mail, in the style of Airflow 2."""

import os
from datetime import datetime, timedelta

import numpy_that_nobody_has as missing
from airflow import DAG
from airflow.hooks.base import BaseHook
from airflow.models import Variable
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.sensors.python import PythonSensor

REGION = Variable.get("region", default_var="north")
STAGE = os.environ["STAGE"]


def summarise(prefix, ti, **context):
    ((total,),) = ti.xcom_pull(task_ids="total")
    (count,) = SqliteHook("shop").get_first("SELECT count(*) FROM sales")
    ti.xcom_push(key="count", value=count)
    return f"{prefix} {STAGE} {total} {Variable.get('region')} {BaseHook.get_connection('shop').conn_type}"


def unused():
    return missing.ones(3)


dag = DAG(
    "nightly sales",
    schedule_interval=timedelta(days=1),
    catchup=False,
    default_args={"start_date": datetime(2026, 1, 1), "retries": 2, "retry_delay": 90, "conn_id": "shop"},
    template_searchpath=["/opt/airflow/dags/sql", "scripts"],
    params={"table": "sales", "filter": "amount > 1", "least": 0},
    user_defined_macros={"team": "ops", "shout": lambda word: f"{word.upper()}!"},
)
create = SQLExecuteQueryOperator(
    task_id="create",
    sql=[
        "CREATE TABLE {{ params.table }} (day text, amount integer)",
        "INSERT INTO {{ params.table }} VALUES ('{{ ds }}', 5), ('{{ ds }}', 1), ('1999-01-01', 9)",
    ],
    pool="warehouse",
    dag=dag,
)
landed = SqlSensor(
    task_id="landed",
    sql="SELECT count(*) FROM sales WHERE {{ params.filter }} "
    "AND amount > {{ params.least }} AND day <> %(day)s",
    parameters={"day": "x"},
    dag=dag,
)
total = SQLExecuteQueryOperator(task_id="total", sql="total.sql", dag=dag)
summary = PythonOperator(task_id="summary", python_callable=summarise, op_args=[f"in {REGION}"], dag=dag)
say = BashOperator(task_id="say", bash_command="say.sh", params={"who": "ana"}, dag=dag)
show = BashOperator(
    task_id="show",
    bash_command=f"echo '{REGION}' "
    + "\"{{ ti.xcom_pull('total')[0][0] }} {{ ti.xcom_pull('summary', key='count') }}\"",
    dag=dag,
)
never = PythonSensor(task_id="never", python_callable=lambda: False, timeout=0.2, soft_fail=True, dag=dag)
create >> landed >> total >> summary >> [say, show]
