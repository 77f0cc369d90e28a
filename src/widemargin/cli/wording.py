"""Text for the terminal."""


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def printable(text: str) -> str:
    """Text from a file must not be able to steer the terminal, so controls are escaped."""
    return "".join(c if c.isprintable() else repr(c).strip("'") for c in text)


def one_line(problem: BaseException) -> str:
    """The text of an error or a warning."""
    text = str(problem)
    if isinstance(problem, OSError) and problem.strerror:
        text = f"{problem.filename or 'A file'}: {problem.strerror}."
    elif isinstance(problem, MemoryError):
        text = f"There is not enough memory. {text}"
    return printable(" ".join(text.split()))
