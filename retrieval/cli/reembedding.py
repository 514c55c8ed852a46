"""The command that changes a store's model."""


def reembed() -> None:
    raise NotImplementedError
