"""The Debian 12 packages that supply fonts and some of the photos."""

import subprocess
from pathlib import Path

PHOTO_PATTERNS = {
    "gnome-control-center-data": ["pixmaps/faces/*.jpg"],
    "kphotoalbum": ["kphotoalbum/demo/*.jpg"],
    "libjxl-testdata": ["libjxl-testdata/external/wesaturate/500px/*srgb8.png"],
    "lomiri-wallpapers-16.04": ["backgrounds/*.jpg"],
    "lomiri-wallpapers-20.04": ["backgrounds/*.jpg"],
    "mate-backgrounds": ["backgrounds/mate/nature/*.jpg"],
    "opencv-doc": [
        "doc/opencv-doc/examples/text/scenetext0?.jpg",
        *(
            f"doc/opencv-doc/examples/data/{name}.*"
            for name in ("aero?", "board", "building", "graf1", "home", "leuven?", "sudoku")
        ),
    ],
    "palapeli-data": ["palapeli/collection/*.jpg"],
    "plasma-workspace-wallpapers": ["wallpapers/*/contents/images/2560x1600.jpg"],
    "tuxpaint-data": ["tuxpaint/templates/*.jpg"],
}
# By font class: a package without its "fonts-" prefix, and optionally a pattern for its files.
# DejaVu, Liberation and DSEG Classic are left out, to stand for unseen fonts in benchmarks.
FONT_FAMILIES = {
    "sans": (
        *("adf-gillius", "b612", "bebas-neue", "cabin", "cantarell", "clear-sans", "comfortaa"),
        *("crosextra-carlito", "freefont-ttf/FreeSans*", "go", "inter", "jura", "lato"),
        *("league-spartan", "noto-core/NotoSans-*", "open-sans", "oxygen", "paratype/PTS*"),
        *("play", "quicksand", "roboto-unhinted", "roboto-unhinted/Roboto-[RMB]*", "tuffy"),
        *("sil-andika", "urw-base35/NimbusSans*", "urw-base35/NimbusSans-*"),
        *("urw-base35/URWGothic*", "yanone-kaffeesatz", "open-sans/OpenSans-*Bold.*"),
    ),
    "serif": (
        *("cmu/cmun[rb]*", "crosextra-caladea", "ebgaramond/EBGaramond??-*", "vollkorn"),
        *("freefont-ttf/FreeSerif*", "noto-core/NotoSerif-*", "urw-base35/NimbusRoman*"),
        *("urw-base35/[CP]05*", "urw-base35/URWBookman*"),
    ),
    "mono": (
        *("3270", "anonymous-pro", "firacode", "freefont-ttf/FreeMono*", "hack", "inconsolata"),
        *("ocr-a/OCRA.*", "ocr-b/OCRB.*", "terminus"),
    ),
    "script": (
        *("breip", "comic-neue", "dancingscript", "dkg-handwriting", "ecolier-court", "havana"),
        *("humor-sans", "joscelyn", "kaushanscript", "kristi", "leckerli-one", "lobster"),
        *("lobstertwo", "rufscript", "urw-base35/Z003*"),
    ),
    "cjk": ("wqy-microhei", "wqy-microhei/*", "arphic-ukai", "ipafont-gothic/ipagp*"),
    "arabic": ("hosny-amiri/Amiri-*", "noto-core/NotoNaskhArabic-*", "noto-core/NotoSansArabic-*"),
    "cyrillic": ("open-sans", "paratype"),
    "indic": ("noto-core/NotoSansDevanagari-*", "noto-core/NotoSansThai-*"),
    "segment": ("dseg/DSEG7Modern*", "dseg/DSEG14Modern-*"),
    "icon": ("font-awesome", "material-design-icons-iconfont"),
}


def unpack_package(package: str, cache_directory: Path) -> Path:
    """Download and unpack a package, once. Returns its usr/share directory."""
    directory = cache_directory / package
    if not directory.exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", package], cwd=cache_directory, check=True)
        archive = next(cache_directory.glob(f"{package}_*.deb"))
        subprocess.run(["dpkg", "-x", archive, directory], check=True)
    return directory / "usr" / "share"


def list_debian_photos(cache_directory: Path) -> list[Path]:
    return sorted(
        path
        for package, patterns in PHOTO_PATTERNS.items()
        for pattern in patterns
        for path in unpack_package(package, cache_directory).glob(pattern)
    )


def list_font_files(family: str, cache_directory: Path) -> list[Path]:
    package, _, pattern = family.partition("/")
    paths = unpack_package(f"fonts-{package}", cache_directory).rglob(pattern or "*")
    suffixes = (".otf", ".ttf", ".ttc")
    return sorted(path for path in paths if path.suffix in suffixes and not path.is_symlink())
