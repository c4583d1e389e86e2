<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1">
      <colorPalette>
        <paletteEntry value="1" color="#88ccee" alpha="255" label="cluster 1" />
        <paletteEntry value="2" color="#ddcc77" alpha="255" label="cluster 2" />
        <paletteEntry value="3" color="#44aa99" alpha="255" label="cluster 3" />
        <paletteEntry value="4" color="#cc6677" alpha="255" label="cluster 4" />
        <paletteEntry value="5" color="#332288" alpha="255" label="cluster 5" />
        <paletteEntry value="6" color="#999933" alpha="255" label="cluster 6" />
        <paletteEntry value="7" color="#117733" alpha="255" label="cluster 7" />
        <paletteEntry value="8" color="#aa4499" alpha="255" label="cluster 8" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>