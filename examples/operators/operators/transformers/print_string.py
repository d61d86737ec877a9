def main(string_to_print: str) -> None:
    print(string_to_print)
