"""Branches, groups, mapping and values, in the style of Airflow 3."""

import datetime
from decimal import Decimal

import pendulum
from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator, ShortCircuitOperator
from airflow.sdk import BaseOperator, Label, Param, TaskGroup, cross_downstream, dag, task


class Greet(BaseOperator):
    template_fields = ("name",)

    def __init__(self, name, **kwargs):
        super().__init__(**kwargs)
        self.name = name

    def execute(self, context):
        return f"hello {self.name}"


def refuse():
    raise AirflowFailException("never again")


@dag(
    schedule="0 5 * * *",
    start_date=pendulum.datetime(2026, 1, 1, tz="Asia/Tokyo"),
    params={"size": Param(3, type="integer", minimum=1), "flags": "-n a"},
)
def flow(word="tea"):
    @task
    def facts(word) -> dict:
        return {"word": word, "pair": (1, 2), "day": datetime.date(2026, 3, 1), "price": Decimal("1.10")}

    @task
    def describe(pair, day, price, size, when, ds=None, logical_date=None):
        return (
            f"{pair} {day:%d.%m} {price} {size!r} {when.year} {ds} {logical_date.add(days=1).format('MMM D')}"
        )

    @task.branch
    def pick(params):
        return "big.first" if params["size"] > 2 else "small"

    @task
    def numbers():
        return [1, 2, 3]

    @task
    def product(a, b):
        return None if a == 2 else a * b

    @task
    def odd(n):
        if n == 20:
            raise AirflowSkipException
        return n

    @task(trigger_rule="none_failed")
    def total(values):
        return list(values)

    found = facts(word)
    describe(found["pair"], found["day"], found["price"], "{{ params.size }}", datetime.date(2020, 1, 1))
    listed = numbers()
    total(product.expand(a=listed, b=[10, 100]))
    total(odd.expand(n=listed.map(lambda n: n * 10)))
    BashOperator.partial(task_id="each").expand(bash_command=["echo one", "echo two"])
    Greet(task_id="greet", name="{{ params.word }}")

    BashOperator(task_id="env", bash_command='echo "$NOTE"', env={"NOTE": "{{ dag_run.conf.get('note') }}"})

    small = BashOperator(task_id="small", bash_command="echo small")
    with TaskGroup("big") as big:
        BashOperator(task_id="first", bash_command="echo big") >> EmptyOperator(task_id="second")
    join = EmptyOperator(task_id="join", trigger_rule="none_failed_min_one_success")
    pick() >> Label("by size") >> [small, big]
    small >> join
    big >> join
    join >> BashOperator(
        task_id="tell",
        bash_command="echo {{ params.flags }} \"{{ ti.xcom_pull('small') }} "
        "{{ ti.xcom_pull('big.first') }} {{ ds }}\"",
    )
    join >> PythonOperator(
        task_id="größe", python_callable=lambda ti: [ti.xcom_pull(task_ids=f"big.{n}") for n in ["first"]]
    )

    closed = ShortCircuitOperator(task_id="closed", python_callable=lambda: 0)
    cross_downstream([closed], [EmptyOperator(task_id=name) for name in ("left", "right")])
    closed >> EmptyOperator(task_id="next") >> EmptyOperator(task_id="even_so", trigger_rule="all_done")

    make = BashOperator(task_id="make", bash_command="exit 3", skip_on_exit_code=3)
    make >> EmptyOperator(task_id="work") >> EmptyOperator(task_id="remove").as_teardown(setups=make)
    PythonOperator(task_id="refuse", python_callable=refuse, retries=3) >> EmptyOperator(task_id="after")


flow()
