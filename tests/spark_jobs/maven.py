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


def class_path_with_dependencies(coordinate, folder):
    group, artifact, version = coordinate.split(":")
    own = folder / artifact
    if not (own / "jars").exists():
        own.mkdir(parents=True, exist_ok=True)
        named = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
        (own / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>test</artifactId>"
            f"<version>1</version><dependencies><dependency>{named}</dependency></dependencies></project>"
        )
        subprocess.run(
            ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"], cwd=own, check=True
        )
    return f"{own}/jars/*"
