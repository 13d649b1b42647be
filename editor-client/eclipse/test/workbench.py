"""Assembles an Eclipse workbench from Debian's loose jars, since Debian packages no Eclipse product.

Usage: workbench.py FOLDER JDTLS_PLUGINS. It fills FOLDER/plugins, and lists all jars there as its bundles.
"""

import re
import shutil
import sys
import zipfile
from pathlib import Path

JAVA = Path("/usr/share/java")
ECLIPSE = Path("/usr/lib/eclipse/plugins")
MANIFEST = "META-INF/MANIFEST.MF"

LIBRARIES = [
    "jna",
    "jna-platform",
    "sac",
    "xz",
    "icu4j",
    "atinject-jsr330-api",
    "geronimo-annotation-1.3-spec",
    "org.sat4j.core",
    "org.sat4j.pb",
]
FROM_JDTLS = ["org.osgi.*", "org.apache.felix.scr_*"]
# Libraries that Debian does not build as bundles: the name and version that Eclipse asks for, and their jars.
WRAPPED = [
    (
        "org.apache.batik.css",
        "1.16.0",
        ["batik-css", "batik-util", "batik-i18n", "batik-constants", "xmlgraphics-commons"],
    ),
    ("org.apache.commons.jxpath", "1.3.0", ["commons-jxpath"]),
    ("org.bouncycastle", "1.72.0", ["bcpg", "bcprov"]),
]
START_LEVELS = {
    "org.eclipse.equinox.simpleconfigurator": 1,
    "org.eclipse.equinox.common": 2,
    "org.eclipse.equinox.event": 2,
    "org.apache.felix.scr": 2,
    "org.eclipse.core.runtime": 4,
}


def headers(jar: Path) -> dict[str, str]:
    with zipfile.ZipFile(jar) as archive:
        text = archive.read(MANIFEST).decode().replace("\r\n", "\n").replace("\n ", "")
    return dict(re.findall(r"^([\w-]+): (.*)$", text.split("\n\n")[0], re.MULTILINE))


def classes(jars: list[Path]) -> dict[str, bytes]:
    files = {}
    for jar in jars:
        with zipfile.ZipFile(jar) as archive:
            names = [name for name in archive.namelist() if not name.startswith("META-INF/")]
            files.update({name: archive.read(name) for name in names})
    return files


def write_bundle(jar: Path, manifest: dict[str, str], files: dict[str, bytes]) -> None:
    lines = (f"{key}: {value}" for key, value in manifest.items())
    folded = ("\n ".join(re.findall(".{1,70}", line)) + "\n" for line in lines)
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr(MANIFEST, "".join(folded))
        for name, data in files.items():
            archive.writestr(name, data)


def gather(plugins: Path, jdtls: Path) -> None:
    borrowed = [jar for pattern in FROM_JDTLS for jar in jdtls.glob(pattern) if "whiteboard" not in jar.name]
    for jar in [*ECLIPSE.glob("*.jar"), *(JAVA / f"{name}.jar" for name in LIBRARIES), *borrowed]:
        shutil.copy(jar, plugins)

    # Debian's SWT understates its version, and hides a package that the GTK theme uses.
    swt = headers(JAVA / "swt4.jar")
    swt["Bundle-Version"] = "3.122.0"
    swt["Export-Package"] += ",org.eclipse.swt.internal.gtk"
    write_bundle(plugins / "org.eclipse.swt.jar", swt, classes([JAVA / "swt4.jar"]))

    for name, version, jars in WRAPPED:
        files = classes([JAVA / f"{jar}.jar" for jar in jars])
        packages = {".".join(Path(file).parent.parts) for file in files if file.endswith(".class")} - {""}
        manifest = {
            "Manifest-Version": "1.0",
            "Bundle-ManifestVersion": "2",
            "Bundle-SymbolicName": name,
            "Bundle-Version": version,
            "Export-Package": ",".join(f"{package};version={version}" for package in sorted(packages)),
            "DynamicImport-Package": "*",
        }
        write_bundle(plugins / f"{name}.jar", manifest, files)


def configure(folder: Path) -> None:
    jars = {}
    rows = ["#version=1"]
    for jar in sorted((folder / "plugins").glob("*.jar")):
        manifest = headers(jar)
        name = manifest["Bundle-SymbolicName"].split(";")[0]
        jars[name] = jar.as_uri()
        starts = str(name in START_LEVELS).lower()
        rows.append(f"{name},{manifest['Bundle-Version']},{jars[name]},{START_LEVELS.get(name, 4)},{starts}")
    configuration = folder / "configuration"
    configuration.mkdir(exist_ok=True)
    (configuration / "bundles.info").write_text("\n".join(rows) + "\n")
    (configuration / "config.ini").write_text(
        "eclipse.application=org.eclipse.ui.ide.workbench\n"
        f"osgi.framework={jars['org.eclipse.osgi']}\n"
        f"osgi.bundles=reference:{jars['org.eclipse.equinox.simpleconfigurator']}@1:start\n"
        "osgi.bundles.defaultStartLevel=4\n"
        f"org.eclipse.equinox.simpleconfigurator.configUrl={(configuration / 'bundles.info').as_uri()}\n"
    )


def main() -> None:
    folder, jdtls = (Path(argument).resolve() for argument in sys.argv[1:])
    (folder / "plugins").mkdir(parents=True, exist_ok=True)
    gather(folder / "plugins", jdtls)
    configure(folder)


if __name__ == "__main__":
    main()
