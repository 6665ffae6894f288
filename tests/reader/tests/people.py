"""A few accounts on one server, and the comparison of each one's history with the reader's."""

from pathlib import Path

from product import Device, Lines, read


class People:
    def __init__(self, root: Path, url: str, *names: str) -> None:
        self.root, self.database = root, root / "server" / "server.db"
        self.devices = {name: Device(root / name) for name in names}
        for name, device in self.devices.items():
            self.code(name).write_text(device("init", name, "--server", url)[0]["recovery_code"])

    def code(self, name: str) -> Path:
        return self.root / f"{name}.code"

    def agreed(self, name: str) -> Lines:
        """That person's history, once the reader has given the same one with no problems."""
        history, reading = self.devices[name].history(), read(self.database, self.code(name))
        assert (reading.status, reading.errors) == (0, "")
        assert reading.lines == history
        return history


def texts(lines: Lines) -> list[str]:
    return [line["text"] for line in lines if line["text"] is not None]
