import runpy
from pathlib import Path

import numpy as np
from PIL import Image

EXAMPLE = Path(__file__).parents[2] / "examples" / "renderer" / "render.py"


def tone_mapped(colour, exposure):
    x = np.array(colour) * 2.0**exposure
    x = np.clip(x * (2.4 * x + 0.04) / (x * (2.3 * x + 0.6) + 0.15), 0, 1)
    return 255 * (1.055 * x ** (1 / 2.4) - 0.055)


def test_the_example_renderer_draws_what_its_source_says(tmp_path, capsys):
    runpy.run_path(str(EXAMPLE))["main"](tmp_path)
    assert capsys.readouterr().out == "2 frames, 2 translations\n"
    for name, exposure in (("dusk", -2), ("noon", 1)):
        pixel = np.asarray(Image.open(tmp_path / f"{name}.png"))[56, 72]
        np.testing.assert_allclose(pixel, tone_mapped([72 / 128, 56 / 128, 0.25], exposure), atol=1)
