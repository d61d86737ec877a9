import os

from airflow import DAG, Dataset
from airflow.operators.bash import BashOperator
from airflow.providers.amazon.aws.hooks.s3 import S3Hook
from airflow.providers.docker.operators.docker import DockerOperator

with DAG("partly", schedule=[Dataset("orders")], on_failure_callback=lambda context: S3Hook()):
    first = DockerOperator(task_id="build", image="busybox")
    first >> BashOperator(task_id="push", bash_command=f"push {os.environ['API_TOKEN']}", colour="red")
