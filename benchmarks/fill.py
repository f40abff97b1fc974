"""Accuracy, grain and speed of the fill compared with other inpainters, on six kinds of damage."""

from functools import partial

from benchmarks import damage, peers, photos
from benchmarks.measuring import Report, create_parser
from inpaint_studio import inpaint

BASELINES = {
    "Telea": peers.inpaint_telea,
    "Biharmonic": peers.inpaint_with_biharmonic,
    "FSR fast": peers.inpaint_fsr_fast,
}
PRESETS = {
    "Quick": partial(inpaint, effort="quick", texture=0),
    "Balanced": partial(inpaint, texture=0),
    "Best": partial(inpaint, effort="best", texture=0),
    "Defaults": inpaint,
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--kinds", nargs="+", choices=damage.FILL_DAMAGE_KINDS, default=damage.FILL_DAMAGE_KINDS
    )
    parser.add_argument("--limit", type=int, help="the maximum number of photos")
    parser.add_argument(
        "--fsr-best", action="store_true", help="include FSR best (minutes per photo)"
    )
    options = parser.parse_args()
    report = Report()
    clean_photos = photos.load_small_photos(options.photos)[: options.limit]
    baselines = BASELINES | ({"FSR best": peers.inpaint_fsr_best} if options.fsr_best else {})
    warm_up_cases = damage.create_cases(clean_photos[:1], "holes", 0)
    peers.score_inpainter(inpaint, warm_up_cases)  # compiles the kernels
    report.print_header("dB, seconds", *baselines, *PRESETS, "Grain")
    for kind in options.kinds:
        cases = damage.create_cases(clean_photos, kind, options.seed)
        scores = {
            name: peers.score_inpainter(inpainter, cases)
            for name, inpainter in (baselines | PRESETS).items()
        }
        default = scores["Defaults"]
        untextured = scores["Balanced"]
        best = scores["Best"]
        cells = (f"{score.psnr:.2f}, {score.seconds:.2f}" for score in scores.values())
        report.print_row(kind, *cells, default.grain_ratio)
        baseline_psnr = max(scores[name].psnr for name in baselines)
        report.check_minimum(f"{kind}: lead, dB", untextured.psnr - baseline_psnr, 1)
        report.check_minimum(f"{kind}: lead of best, dB", best.psnr - baseline_psnr, 1.5)
        report.check_minimum(f"{kind}: speed-up", scores["FSR fast"].seconds / default.seconds, 2)
        report.check_maximum(f"{kind}: cost of texture, dB", untextured.psnr - default.psnr, 0.8)
        if kind != "scattered":  # it leaves no intact source patch for texture
            report.check_maximum(
                f"{kind}: grain, off by a factor",
                max(default.grain_ratio, 1 / default.grain_ratio),
                1.25,
            )
        if options.fsr_best:
            report.check_minimum(
                f"{kind}: best's speed-up", scores["FSR best"].seconds / best.seconds, 3
            )
    report.finish()


if __name__ == "__main__":
    main()
