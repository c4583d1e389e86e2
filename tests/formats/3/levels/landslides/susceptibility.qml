<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="1">
      <colorPalette>
        <paletteEntry value="1" color="#008000" alpha="255" label="baja: 10% of landslides expected, 9% of unseen" />
        <paletteEntry value="2" color="#ffff00" alpha="255" label="media: 20% of landslides expected, 22% of unseen" />
        <paletteEntry value="3" color="#ff0000" alpha="255" label="alta: 70% of landslides expected, 68% of unseen" />
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>