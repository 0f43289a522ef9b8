"""Jars from Maven Central. Only recording needs them: the suite reads the recorded logs."""

import subprocess


def class_path(coordinates, folder):
    jars = []
    for coordinate in coordinates:
        _, artifact, version = coordinate.split(":")
        jars.append(folder / f"{artifact}-{version}.jar")
        if not jars[-1].exists():
            command = ["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={coordinate}", f"-DoutputDirectory={folder}"]
            subprocess.run(command, cwd=folder.parent, check=True)
    return ":".join(map(str, jars))
