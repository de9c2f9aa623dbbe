"""The report's images, and the second process that draws some of them."""

import base64
import subprocess
import sys
import time
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import occ
from occ.report import figures, painter
from occ.report.images import axes_image
from occ.report.painter import Painter


def darkness(image):
    return 255 - np.asarray(Image.open(BytesIO(base64.b64decode(image))).convert("L"))


@pytest.mark.parametrize("largest", [1, 0.00012])
@pytest.mark.parametrize("title", ["", "A title\nof three\nlines"])
def test_no_label_is_cut_off(largest, title):
    def draw(ax):
        ax.set(ylim=(0, largest), xlabel="Across", ylabel="Up", title=title)

    picture = darkness(axes_image(draw))
    assert picture[1:-1, 1:-1].sum() == picture.sum() > 0
    assert (picture.shape == (546, 728)) == (largest == 1 and not title)


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(painter, "thread_count", lambda workers: 2)


@pytest.mark.usefixtures("two_cores")
class TestThePainter:
    def test_draws_the_same_images_and_its_owner_uses_them(self, analysis_file, monkeypatch):
        with Painter(is_wanted=True) as other:
            analysis = occ.run(analysis_file())
            other.begin(analysis)
            alone = figures.draw_all(analysis, {})
            while other._courier.is_alive():
                time.sleep(0.05)
        monkeypatch.delattr(figures.Panel, "image")
        assert figures.draw_all(analysis, other.images) == alone

    @pytest.mark.parametrize("has_died", [False, True])
    def test_may_fail_without_a_word(self, analysis_file, monkeypatch, capfd, has_died):
        if not has_died:
            monkeypatch.setattr(sys, "executable", "no-such-python")
        with Painter(is_wanted=True) as other:
            if has_died:
                other._process.kill()
            other.begin(occ.run(analysis_file()))
        assert not other.images
        assert not capfd.readouterr().err

    def test_does_without_an_analysis_that_cannot_be_sent(self, analysis_file):
        analysis = occ.run(analysis_file())
        analysis.input_paths.append(lambda: None)
        with Painter(is_wanted=True) as other:
            other.begin(analysis)
        assert other._courier is None

    def test_ends_with_its_block(self):
        with pytest.raises(KeyboardInterrupt), Painter(is_wanted=True) as other:
            raise KeyboardInterrupt
        assert other._process.poll() is not None

    def test_is_left_idle_by_one_worker(self, analysis_file):
        with Painter(is_wanted=True) as other:
            other.begin(occ.run(analysis_file("[stars]", "workers = 1\n[stars]")))
        assert other._courier is None


def test_a_run_without_a_report_imports_no_slow_library_that_it_can_spare(analysis_file, tmp_path):
    arguments = ["run", str(analysis_file()), "--out", str(tmp_path / "out"), "--no-report"]
    code = f"""
import sys
from occ.cli import main
assert main({arguments!r}) == 0
slow = {{"matplotlib", "scipy.stats", "scipy.signal", "emcee", "arviz_stats"}} & {{*sys.modules}}
assert not slow, slow
"""
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)
