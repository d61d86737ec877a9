from airflow.sdk import DAG, Variable, task

with DAG("shards"):
    for shard in range(int(Variable.get("shards"))):
        task(print, task_id=f"shard_{shard}")()
