import pandas as pd
from airflow import DAG
from astro import sql as aql
from astro.files import File
from astro.table import Table


@aql.transform
def of_genre(films: Table, genre: str):
    return "SELECT title, rating FROM {{ films }} WHERE genre = {{ genre }};"


@aql.dataframe(columns_names_capitalization="lower")
def best(films: pd.DataFrame):
    return films.nlargest(1, "rating")


@aql.run_raw_sql(results_format="list")
def titles(films: Table):
    return "SELECT title FROM {{ films }} ORDER BY title"


with DAG("films", schedule=None):
    loaded = aql.load_file(File("films.csv"), output_table=Table(conn_id="local"))
    drawn = of_genre(loaded, "Animation")
    top = best(drawn, output_table=Table(name="best_films", conn_id="local"))
    titles(aql.transform_file("both.sql", parameters={"one": top, "other": drawn}))
    aql.cleanup()
