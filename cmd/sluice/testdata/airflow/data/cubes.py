from airflow import DAG
from airflow_provider_iris.operators.iris_operator import IrisSQLOperator
from airflow_provider_iris.sensors.iris_sensor import IrisSensor
from TM1_bedrock_py.airflow_executor import async_executor as bedrock

SLICES = {"param_set_mdx_list": ["{[Period].[Q1].Children}"]}
READ = {
    **SLICES,
    "data_mdx_template": "SELECT {[Measure].[Amount]} ON 0 FROM [Sales] WHERE ([Period].[$Period])",
}
WRITE = {"target_cube_name": "Plan", "target_clear_set_mdx_list": ["{[Period].[Q1]}"]}

with DAG("cubes"):
    (
        IrisSensor(
            task_id="ready",
            sql="SELECT COUNT(*) FROM Shop.Sales WHERE sold >= :since",
            params={"since": "{{ ds }} 00:00:00"},
            expected_result=10,
            tolerance=2,
        )
        >> IrisSQLOperator(task_id="purge", iris_conn_id="erp", sql="DELETE FROM Shop.Old")
        >> bedrock.tm1_dynamic_executor_task_group.override(group_id="copy")("tm1", {**READ, **WRITE})
        >> bedrock.sql_to_tm1_dynamic_executor_task_group(
            "tm1", "erp", {**SLICES, **WRITE, "sql_query_template": "SELECT * FROM s WHERE p = '$Period'"}
        )
        >> bedrock.tm1_to_sql_dynamic_executor_task_group("tm1", "erp", {**READ, "target_table_name": "s"})
        >> bedrock.tm1_to_csv_dynamic_executor_task_group("tm1", {**READ, "target_csv_output_dir": "/out"})
        >> bedrock.csv_to_tm1_dynamic_executor_task_group("tm1", {**WRITE, "source_directory": "/out"}, True)
        >> bedrock.copy_cube_data_on_elements("tm1", ["Sales"], {**SLICES, "clear_target": False})
    )
