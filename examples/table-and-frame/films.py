import pandas as pd


def releases() -> pd.DataFrame:
    return pd.DataFrame({"title": ["Tin Orchard", "Moss and Marrow"], "rating": [8.3, 7.4]})


def best(films: pd.DataFrame, count: int) -> list[str]:
    print(films)
    return list(films.nlargest(count, "rating")["title"])
