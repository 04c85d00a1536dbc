"""Each night, add the day to the model and then score that day's rows.

It needs two Airflow variables, and the connection spark_default:
    gdspark_home  a checkout on the Airflow worker in which `make dist` has run
    gdspark_data  a URI with the table at sales/, and room for moments/, model/ and predictions/
"""

from datetime import UTC, datetime, timedelta

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, CronDataIntervalTimetable

HOME = "{{ var.value.gdspark_home }}"
DATA = "{{ var.value.gdspark_data }}"


def submit(command: str, *arguments: str) -> SparkSubmitOperator:
    return SparkSubmitOperator(
        task_id=command,
        name=f"gdspark {command} {{{{ ds }}}}",
        application=f"{HOME}/jobs/{command}.py",
        py_files=f"{HOME}/dist/gdspark.zip",
        application_args=[
            f"--config={HOME}/conf/nightly.toml",
            f"--input={DATA}/sales",
            "--start={{ ds }}",
            "--end={{ macros.ds_add(ds, 1) }}",
            "--as-of={{ ds }}",
            *arguments,
        ],
    )


with DAG(
    "gdspark_nightly",
    # A run starts once its day is over. With "@daily", Airflow 3 dates it by the day just begun.
    schedule=CronDataIntervalTimetable("0 0 * * *", timezone="UTC"),
    start_date=datetime(2024, 1, 1, tzinfo=UTC),
    catchup=False,
    # A backfill's days may still run in any order. One that comes before an earlier day fails
    # and is retried, and whichever is last publishes the whole model.
    max_active_runs=1,
    default_args={"retries": 2, "retry_delay": timedelta(minutes=10)},
):
    train = submit("train", f"--moments={DATA}/moments", f"--output={DATA}/model")
    predict = submit("predict", f"--model={DATA}/model", f"--output={DATA}/predictions")
    train >> predict
