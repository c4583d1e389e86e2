"""A picture of cells on a map's axes. Matplotlib's own `imshow` goes through floats, and is several times slower."""

from typing import Any

import numpy as np
from affine import Affine
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import Affine2D
from PIL import Image

from slipmap.core.compiled import Array


def draw_cells(axes: Axes, colours: Array, transform: Affine) -> None:
    """`colours` are uint8 greys or RGB, and `transform` takes their (column, row) to the map. The limits stay."""
    picture = _CellPicture(Image.fromarray(colours).convert("RGBA"))
    picture.set_transform(Affine2D(np.reshape([*transform], (3, 3))) + axes.transData)
    axes.add_artist(picture)


class _CellPicture(Artist):
    def __init__(self, image: Image.Image) -> None:
        super().__init__()
        self._image = image

    def draw(self, renderer: Any) -> None:
        """Each pixel of the axes takes the cell under its centre. The renderer counts rows from the bottom."""
        assert self.axes is not None
        left, bottom, right, top = np.round(self.axes.bbox.extents).astype(int).tolist()
        to_cells = Affine2D().translate(left, bottom) + self.get_transform().inverted()
        pixels = self._image.transform(
            (right - left, top - bottom), Image.Transform.AFFINE, to_cells.get_matrix()[:2].ravel().tolist()
        )
        renderer.draw_image(renderer.new_gc(), left, bottom, np.array(pixels))
