# A one-directory bundle: `pyinstaller packaging/bundle.spec` makes dist/inpaint-studio/.

import runpy
import shutil
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_dynamic_libs, collect_submodules, copy_metadata
from PySide6.QtGui import QImage

SPEC_DIRECTORY = Path(SPECPATH)
PACKAGE_DIRECTORY = SPEC_DIRECTORY.parent / "inpaint_studio"
ICON_PATH = PACKAGE_DIRECTORY / "resources" / "icon.svg"
PYTHON_LIBRARIES = tuple(f"lib{name}.so" for name in ("crypto", "expat", "ffi", "lzma", "ssl", "z", "zstd"))

# These import their submodules dynamically, and jpeglib also loads its libraries by name.
# PyInstaller's hook for skimage.metrics collects that package's lazily imported modules.
modules = [module for name in ("inpaint_studio", "imagecodecs", "jpeglib") for module in collect_submodules(name)]
jpeg_libraries = [f"cjpeglib_{name}.*" for name in ("6b", "turbo210", "mozjpeg403")]

analysis = Analysis(
    [str(PACKAGE_DIRECTORY / "__main__.py")],
    pathex=[str(SPEC_DIRECTORY.parent)],
    binaries=collect_dynamic_libs("jpeglib", search_patterns=jpeg_libraries),
    datas=[
        (str(PACKAGE_DIRECTORY / "resources"), "inpaint_studio/resources"),
        (str(PACKAGE_DIRECTORY / "__init__.pyi"), "inpaint_studio"),
        *copy_metadata("inpaint-studio"),
    ],
    hiddenimports=modules,
    # readline is under the GPL. The others are optional imports of our libraries.
    excludes=["readline", "tkinter", "cv2", "matplotlib", "mypy", "pytest", "sklearn", "torch"],
)
if sys.platform == "linux":
    # Some Python distributions ship, and require, newer libraries than the system's.
    python_lib = Path(sys.base_prefix, "lib")
    analysis.binaries = [
        (name, str(python_lib / name) if name.startswith(PYTHON_LIBRARIES) and (python_lib / name).exists() else source, kind)
        for name, source, kind in analysis.binaries
    ]
    # Every desktop system has the other libraries, in the versions that its drivers require.
    analysis.exclude_system_libraries(list_of_exceptions=["libxcb-cursor*"])
icon_png_path = Path(workpath, "icon.png")
QImage(str(ICON_PATH)).save(str(icon_png_path))
archive = PYZ(analysis.pure)
executable_options = {"exclude_binaries": True, "icon": str(icon_png_path)}
executables = [EXE(archive, analysis.scripts, name="inpaint-studio", **executable_options)]
if sys.platform == "win32":  # a Windows executable either always or never opens a console
    executables.append(EXE(archive, analysis.scripts, name="Inpaint Studio", console=False, **executable_options))
bundle_directory = Path(COLLECT(*executables, analysis.binaries, analysis.datas, name="inpaint-studio").name)

shutil.copy(ICON_PATH, bundle_directory / "inpaint-studio.svg")
shutil.copy(SPEC_DIRECTORY / "inpaint-studio.desktop", bundle_directory)
shutil.copy(SPEC_DIRECTORY / "debian-packages.txt", bundle_directory)
shutil.copy(SPEC_DIRECTORY.parent / "LICENSE", bundle_directory)
shutil.copy(PACKAGE_DIRECTORY / "resources" / "CREDITS.md", bundle_directory)
licence_texts = runpy.run_path(str(SPEC_DIRECTORY / "licences.py"))["collect_licence_texts"]()
(bundle_directory / "THIRD-PARTY-LICENCES.txt").write_text(licence_texts, "utf-8")
